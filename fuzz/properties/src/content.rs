use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use hostward_content::{Admission, Boundary, FieldRule, Masker, Path, Projection, Provenance, clean};
use hostward_wire::json::{self, RawValue};
use serde_json::{Value, json};

use crate::{assert_inert, pieces};

const SECRET: &str = "made-up-secret";
static MASKER: LazyLock<Masker> = LazyLock::new(|| Masker::new([SECRET]).unwrap());

/// A path prints as text that parses to the same path, and a singular one reaches at most one value.
/// The input is a path, then a document.
pub fn path(input: &[u8]) -> bool {
    let Some([text, document]) = pieces(input) else { return false };
    let Ok(path) = Path::parse(text) else { return false };
    assert_eq!(Path::parse(&path.to_string()).unwrap(), path);
    json::parse(document).is_ok_and(|document| {
        let reached = path.select(&document);
        assert!(reached.len() <= 1 || !path.is_singular());
        true
    })
}

/// Whatever the server sends, the result is JSON; and nothing outside the kept paths is in it, as judged by
/// selecting from a whole parse. The input is two paths, kept as text and as numbers, then a document.
pub fn projection(input: &[u8]) -> bool {
    let Some([text, number, document]) = pieces(input) else { return false };
    let (Ok(text), Ok(number)) = (Path::parse(text), Path::parse(number)) else { return false };
    let keep = vec![(text.clone(), FieldRule::Text), (number.clone(), FieldRule::Number)];
    let Ok(projection) = Projection::new(Some(keep), None, None) else { return false };
    let projected = Boundary { projection: projection.map(Arc::new), ..Boundary::default() };

    let in_text = json!({ "content": [{ "type": "text", "text": document }] }).to_string();
    let structured = RawValue::from_string(document.to_owned())
        .map(|document| format!(r#"{{"content":[],"structuredContent":{document}}}"#));
    let tree = json::parse(document).ok();
    for result in structured.into_iter().chain([in_text]) {
        let unprojected = admit(&Boundary { max_result: 64, ..Boundary::default() }, &result);
        unprojected.iter().flat_map(leaves).filter_map(Value::as_str).for_each(assert_no_escape);
        let admitted = admit(&projected, &result).unwrap();
        // JSON inside a wrapper's one string is opened, and then the paths apply to another document.
        let Some(tree) = tree.as_ref().filter(|tree| !may_wrap(tree)) else { continue };
        let (texts, numbers) = (text.select(tree), number.select(tree));
        for kept in leaves(&admitted["structuredContent"]) {
            let allowed = match kept {
                Value::String(kept) => texts.iter().any(|source| shows(kept, source)),
                Value::Number(_) => numbers.contains(&kept),
                other => other.is_null(),
            };
            assert!(allowed, "{kept} of {admitted}");
        }
    }
    tree.is_some()
}

/// `None` if the server's duplicate keys or depth, which pass where nothing is projected, prevent a strict parse.
fn admit(boundary: &Boundary, result: &str) -> Option<Value> {
    let admission = Admission {
        boundary,
        masker: &MASKER,
        provenance: Provenance::default(),
        carried: None,
        now: SystemTime::UNIX_EPOCH,
        is_given: &|_| false,
        random: &|| [0; 16],
        resource: &|_| None,
    };
    let admitted = admission.tool_result(&RawValue::from_string(result.to_owned()).unwrap(), None);
    let body = admitted.body().unwrap().get();
    assert!(
        serde_json::from_str::<&serde_json::value::RawValue>(body).is_ok() && !body.contains(SECRET),
        "{body}"
    );
    json::parse(body).ok()
}

/// Content keeps its own line and page breaks.
fn assert_no_escape(text: &str) {
    assert_inert(&text.replace(['\r', '\x0c'], ""));
}

/// Whether `kept` is `source` as text, once cleaned and masked.
fn shows(kept: &str, source: &Value) -> bool {
    assert_no_escape(kept);
    match source {
        Value::String(source) => kept == MASKER.mask(&clean(source)),
        Value::Number(_) | Value::Bool(_) => json::parse(kept).is_ok_and(|kept| kept == *source),
        _ => false,
    }
}

fn may_wrap(tree: &Value) -> bool {
    tree.is_string()
        || tree.as_object().is_some_and(|all| all.len() == 1 && all.values().all(Value::is_string))
}

fn leaves(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(members) => members.values().flat_map(leaves).collect(),
        leaf => vec![leaf],
    }
}

/// No text around a secret hides it, as it is, percent-encoded or in JSON's escapes. The input is the secret, then the text.
pub fn mask(input: &[u8]) -> bool {
    let Some([secret, text]) = pieces(input) else { return false };
    let secret = secret.trim();
    if Masker::is_weak(secret) || Masker::MARKER.contains(secret) {
        return false;
    }
    let masker = Masker::new([secret]).unwrap();
    assert_eq!(masker.finds(text), masker.mask(text) != text);
    assert_eq!(Masker::for_one_text([secret]).unwrap().mask(text), masker.mask(text));
    let percent: String = secret.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let escaped: String = secret.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
    for spelling in [secret, &percent, &escaped] {
        let around = format!("{text} {spelling} {text}");
        assert!(masker.finds(&around) && !masker.mask(&around).contains(spelling), "{spelling:?}");
    }
    true
}

/// A pattern that is said to spell no words matches nothing long. The input is a pattern, then a value.
pub fn pattern(input: &[u8]) -> bool {
    let Some([source, value]) = pieces(input) else { return false };
    let Ok(pattern) = hostward_content::Pattern::new(source) else { return false };
    for value in [value, &value.repeat(40)].into_iter().filter(|value| pattern.matches(value)) {
        assert!(pattern.can_spell_words() || value.chars().count() <= 64);
        assert!(!pattern.is_bounded_word() || !value.contains(char::is_whitespace));
    }
    pattern.matches(value)
}
