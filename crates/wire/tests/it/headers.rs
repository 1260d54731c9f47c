use hostward_wire::header::{InvalidAnnotation, ParamHeaders, decode, encode};
use serde_json::{Value, json};

#[test]
fn values_that_would_not_survive_go_in_base64() {
    assert_eq!(encode("us west"), "us west");
    assert_eq!(encode(" padded "), "=?base64?IHBhZGRlZCA=?=");
    for value in ["Zoë", "a\r\nX-Other: b", "=?base64?AAAA?=", ""] {
        assert!(encode(value).bytes().all(|byte| byte.is_ascii_graphic()));
        assert_eq!(decode(encode(value).as_bytes()).unwrap(), value);
    }
    assert_eq!(decode(b"=?base64?not base64?="), None);
}

#[test]
fn annotations_are_refused_where_they_cannot_be_mirrored() {
    let marked = |kind: &str, name: &str| json!({"type": kind, "x-mcp-header": name});
    for (properties, expected) in [
        (json!({"a": marked("string", "")}), InvalidAnnotation::Name),
        (json!({"a": marked("string", "A B")}), InvalidAnnotation::Name),
        (json!({"a": marked("number", "A")}), InvalidAnnotation::Type),
        (json!({"a": marked("string", "A"), "b": marked("string", "a")}), InvalidAnnotation::Repeated),
        (json!({"a": {"items": marked("string", "A")}}), InvalidAnnotation::Place),
        (json!({"a": {"anyOf": [marked("string", "A")]}}), InvalidAnnotation::Place),
    ] {
        assert_eq!(ParamHeaders::from_schema(&json!({"properties": properties})).unwrap_err(), expected);
    }
    let plain = json!({"properties": {"x-mcp-header": {"default": {"x-mcp-header": 1}}}});
    assert!(ParamHeaders::from_schema(&plain).unwrap().is_empty());
}

#[test]
fn headers_are_built_from_arguments_and_compared_with_them() {
    let schema =
        json!({"properties": {"a": {"properties": {"n": {"type": "integer", "x-mcp-header": "N"}}}}});
    let mirrored = ParamHeaders::from_schema(&schema).unwrap();
    let arguments = |n: Value| json!({"a": {"n": n}}).as_object().unwrap().clone();
    assert_eq!(mirrored.headers(&arguments(json!(42.0))), [("mcp-param-n".to_owned(), "42".to_owned())]);
    assert_eq!(mirrored.headers(&arguments(Value::Null)), []);
    for (argument, sent, agrees) in [
        (json!(42), Some("42.0"), true),
        (json!(42), Some("43"), false),
        (json!(42), None, false),
        (Value::Null, Some("42"), false),
        (Value::Null, None, true),
    ] {
        assert_eq!(mirrored.mismatch(&arguments(argument), |_| sent.map(str::as_bytes)).is_none(), agrees);
    }
}
