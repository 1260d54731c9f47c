//! Exact arithmetic on JSON numbers. It costs as much as their text is long, whatever their exponents.

use std::cmp::Ordering;
use std::fmt;

use serde_json::{Number, Value};

/// How `value` compares with `bound`, digit for digit. `None` when it is not a number, or an exponent
/// does not fit in 64 bits.
pub(crate) fn compare(value: &Value, bound: &Number) -> Option<Ordering> {
    Some(Decimal::new(value.as_number()?.as_str())?.compare(&Decimal::new(bound.as_str())?))
}

/// Equality in which `1`, `1.0` and `1e0` are one number.
pub(crate) fn same_value(a: &Value, b: &Value) -> bool {
    a == b || b.as_number().and_then(|b| compare(a, b)) == Some(Ordering::Equal)
}

/// A number as `sign × 0.digits × 10^exponent`.
pub(crate) struct Decimal {
    sign: i8,
    exponent: i64,
    /// Without leading or trailing zeros, so that text order is numeric order.
    digits: String,
}

/// A positive number as `whole × 10^scale`, where `whole` does not end in zero.
pub(crate) struct Divisor {
    whole: u128,
    scale: i128,
}

impl Decimal {
    /// Reads a valid JSON number. `None` if its exponent does not fit in 64 bits.
    pub(crate) fn new(text: &str) -> Option<Self> {
        let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let mut digits = [whole, fraction].concat();
        digits.drain(..digits.len() - digits.trim_start_matches('0').len());
        if digits.is_empty() {
            return Some(Self { sign: 0, exponent: 0, digits });
        }
        let shift = i64::try_from(digits.len()).ok()? - i64::try_from(fraction.len()).ok()?;
        let exponent = exponent.parse::<i64>().ok()?.checked_add(shift)?;
        digits.truncate(digits.trim_end_matches('0').len());
        Some(Self { sign, exponent, digits })
    }

    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        let magnitude = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        self.sign.cmp(&other.sign).then(if self.sign < 0 { magnitude.reverse() } else { magnitude })
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.scale() >= 0
    }

    /// `None` unless it is positive and has at most 37 digits, which leaves room for one more in 128 bits.
    pub(crate) fn to_divisor(&self) -> Option<Divisor> {
        let whole = self.digits.parse().ok().filter(|_| self.sign > 0 && self.digits.len() <= 37)?;
        Some(Divisor { whole, scale: self.scale() })
    }

    pub(crate) fn is_multiple_of(&self, divisor: &Divisor) -> bool {
        let Ok(zeros) = u128::try_from(self.scale() - divisor.scale) else { return self.sign == 0 };
        let zeros = std::iter::repeat_n(b'0', zeros.min(divisor.zeros_that_matter() as u128) as usize);
        let remainder = |so_far: u128, digit: u8| (so_far * 10 + u128::from(digit - b'0')) % divisor.whole;
        self.digits.bytes().chain(zeros).fold(0, remainder) == 0
    }

    /// The power of ten of its last digit.
    fn scale(&self) -> i128 {
        i128::from(self.exponent) - self.digits.len() as i128
    }
}

impl Divisor {
    /// Each zero that a number ends in adds a factor of 2 and one of 5, and this has no more of either.
    pub(crate) fn zeros_that_matter(&self) -> usize {
        self.whole.ilog2() as usize
    }
}

/// One spelling for each number.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}0.{}e{}", if self.sign < 0 { "-" } else { "" }, self.digits, self.exponent)
    }
}
