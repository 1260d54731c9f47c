//! Exact comparison of JSON numbers.

use std::cmp::Ordering;

use serde_json::{Number, Value};

/// How `value` compares with `bound`, digit for digit. `None` when it is not a number, or an exponent
/// does not fit in 64 bits.
pub(crate) fn compare(value: &Value, bound: &Number) -> Option<Ordering> {
    let (a, b) = (Decimal::new(value.as_number()?)?, Decimal::new(bound)?);
    let magnitude = (a.exponent, a.digits).cmp(&(b.exponent, b.digits));
    Some(a.sign.cmp(&b.sign).then(if a.sign < 0 { magnitude.reverse() } else { magnitude }))
}

/// Equality in which `1`, `1.0` and `1e0` are one number.
pub(crate) fn same_value(a: &Value, b: &Value) -> bool {
    a == b || b.as_number().and_then(|b| compare(a, b)) == Some(Ordering::Equal)
}

/// A number as `sign × 0.digits × 10^exponent`.
struct Decimal {
    sign: i8,
    exponent: i64,
    /// Without leading or trailing zeros, so that text order is numeric order.
    digits: String,
}

impl Decimal {
    fn new(number: &Number) -> Option<Self> {
        let text = number.as_str();
        let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        let significant = all.trim_start_matches('0');
        if significant.is_empty() {
            return Some(Self { sign: 0, exponent: 0, digits: String::new() });
        }
        let shift = i64::try_from(significant.len()).ok()? - i64::try_from(fraction.len()).ok()?;
        let exponent = exponent.parse::<i64>().ok()?.checked_add(shift)?;
        Some(Self { sign, exponent, digits: significant.trim_end_matches('0').to_owned() })
    }
}
