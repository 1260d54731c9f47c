use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use hostward_content::{
    Admission, Admitted, Boundary, Carried, Extract, FieldRule, Masker, OutputSchema, Path, Projection,
    Provenance, Template,
};
use hostward_wire::json::{Raw, RawValue, raw};
use serde_json::{Value, json};

pub(crate) const SECRET: &str = "s3cr3t/\"tökén";

/// Stands wherever a server's words must not get through.
pub(crate) const PLANTED: &str = "PLANTED words";

/// One server, with a configured secret. A URI is open if it starts with a prefix in `resources`.
#[derive(Default)]
pub(crate) struct Server {
    pub(crate) boundary: Boundary,
    pub(crate) carried: Option<Carried>,
    /// The tokens that the operator or the user gave.
    pub(crate) given: Vec<&'static str>,
    pub(crate) resources: Vec<(&'static str, Boundary)>,
}

impl Server {
    pub(crate) fn with(boundary: Boundary) -> Self {
        Self { boundary, ..Self::default() }
    }

    pub(crate) fn keeping(keep: &[(&str, FieldRule)]) -> Self {
        Self::with(projected(keep, None, None))
    }

    /// The time is 2026-01-01T00:00:00Z.
    pub(crate) fn admit<T>(&self, admit: impl FnOnce(&Admission<'_>) -> T) -> T {
        static HANDLES: AtomicU64 = AtomicU64::new(0);
        static MASKER: std::sync::LazyLock<Masker> =
            std::sync::LazyLock::new(|| Masker::new([SECRET, "made-up-key"]).unwrap());
        admit(&Admission {
            boundary: &self.boundary,
            masker: &MASKER,
            provenance: Provenance { server: "tracker", name: "search", call: "c1" },
            carried: self.carried,
            now: SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_225_600),
            is_given: &|token| self.given.contains(&&*token.value),
            random: &|| u128::from(HANDLES.fetch_add(1, Ordering::Relaxed)).to_be_bytes(),
            resource: &|uri| {
                self.resources
                    .iter()
                    .find(|(prefix, _)| uri.starts_with(prefix))
                    .map(|(_, open)| open.clone())
            },
        })
    }

    pub(crate) fn result(&self, result: &Value) -> Admitted {
        self.admit(|admission| admission.tool_result(&raw(result), None))
    }

    pub(crate) fn result_under(&self, schema: &Value, result: &Value) -> Admitted {
        let judge = |json: &str| jsonschema::is_valid(schema, &serde_json::from_str(json).unwrap()).into();
        let pinned = OutputSchema { schema, judge: &judge };
        self.admit(|admission| admission.tool_result(&raw(result), Some(pinned)))
    }

    /// Admits JSON text as `structuredContent`, exactly as it is spelled.
    pub(crate) fn structured(&self, json: impl std::fmt::Display) -> Admitted {
        let result = literal(&format!(r#"{{"content":[],"structuredContent":{json}}}"#));
        self.admit(|admission| admission.tool_result(&result, None))
    }

    pub(crate) fn text(&self, text: &str) -> Admitted {
        self.result(&text_result(text))
    }
}

pub(crate) fn projected(
    keep: &[(&str, FieldRule)],
    extract: Option<&str>,
    template: Option<&str>,
) -> Boundary {
    let keep = keep.iter().map(|(path, rule)| (Path::parse(path).unwrap(), rule.clone())).collect();
    let extract = extract.map(|source| Extract::new(source).unwrap());
    let template = template.map(|source| Template::new(source).unwrap());
    let projection = Projection::new(Some(keep), extract, template).unwrap().map(Arc::new);
    Boundary { projection, ..Boundary::default() }
}

pub(crate) fn literal(json: &str) -> Raw {
    RawValue::from_string(json.to_owned()).unwrap()
}

pub(crate) fn text_result(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

/// Every byte that would be emitted.
pub(crate) fn bytes(admitted: &Admitted) -> String {
    admitted.body().map_or_else(|error| raw(error).get().to_owned(), |json| json.get().to_owned())
}

/// Refuses duplicate keys too.
pub(crate) fn body(admitted: &Admitted) -> Value {
    hostward_wire::json::parse(&bytes(admitted)).unwrap()
}

pub(crate) fn kept(admitted: &Admitted) -> Value {
    body(admitted)["structuredContent"].take()
}

pub(crate) fn first_text(admitted: &Admitted) -> String {
    body(admitted)["content"][0]["text"].as_str().unwrap().to_owned()
}

#[track_caller]
pub(crate) fn assert_says(admitted: &Admitted, words: &str) {
    assert!(bytes(admitted).contains(words), "{words:?} is not in {}", bytes(admitted));
}

#[track_caller]
pub(crate) fn assert_stopped(admitted: &Admitted) {
    assert!(!bytes(admitted).contains("PLANTED"), "{}", bytes(admitted));
}
