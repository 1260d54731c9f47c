use hostward_wire::{Capabilities, Frame, Id, Malformed, Message, Revision, code, json};
use serde_json::json;

fn one(text: &str) -> Result<Message, Malformed> {
    Frame::parse(text.as_bytes(), 128)?.into_messages().next().unwrap()
}

#[test]
fn ids_and_payloads_come_back_exactly() {
    for id in [r#""1""#, "1", "0", "-7", "9007199254740993", "123456789012345678901234567890"] {
        let text = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"m","params":{{"n":1.50,"big":{id}}}}}"#);
        assert_eq!(String::from_utf8(one(&text).unwrap().to_vec()).unwrap(), text);
    }
}

#[test]
fn a_pretty_printed_payload_is_encoded_on_one_line() {
    let message = one("{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{\r\n\"a\":\"x\\ny\"\n}}").unwrap();
    assert_eq!(message.to_vec(), br#"{"jsonrpc":"2.0","id":1,"result":{  "a":"x\ny" }}"#);
}

#[test]
fn what_is_not_a_message_is_refused_with_its_id_where_there_is_one() {
    for (text, expected, id) in [
        ("starting...", code::PARSE_ERROR, None),
        ("7", code::INVALID_REQUEST, None),
        ("[]", code::INVALID_REQUEST, None),
        (r#"[["2.0",1,"m",{},null,null]]"#, code::INVALID_REQUEST, None),
        (r#"{"id":4,"method":"m"}"#, code::INVALID_REQUEST, Some(4)),
        (r#"{"jsonrpc":"2.0","id":4,"method":5}"#, code::INVALID_REQUEST, Some(4)),
        (r#"{"jsonrpc":"2.0","id":4}"#, code::INVALID_REQUEST, Some(4)),
        (r#"{"jsonrpc":"2.0","id":null,"method":"m"}"#, code::INVALID_REQUEST, None),
        (r#"{"jsonrpc":"2.0","id":4,"method":"a","method":"b"}"#, code::INVALID_REQUEST, None),
    ] {
        let refused = one(text).unwrap_err();
        assert_eq!((refused.code, refused.id), (expected, id.map(Id::Small)), "{text}");
    }
}

#[test]
fn depth_is_refused_by_the_limits_name_and_brackets_in_strings_do_not_count() {
    let nested =
        |depth| format!(r#"{{"jsonrpc":"2.0","id":1,"result":{}{}}}"#, "[".repeat(depth), "]".repeat(depth));
    assert!(one(&nested(127)).is_ok());
    for depth in [128, 100_000] {
        let refused = one(&nested(depth)).unwrap_err();
        assert!(refused.reason.contains("limits.max_depth") && refused.id == Some(Id::Small(1)));
    }
    assert!(json::depth_within(br#"["\"[[[[", "[[[["]"#, 1));
}

#[test]
fn a_string_ends_at_its_closing_quote_whatever_its_length() {
    for unit in ["a", "#", "é", "\"", "\\", "\\\""] {
        for length in 0..80 {
            let string = serde_json::to_string(&unit.repeat(length)).unwrap();
            let text = format!(r#"{string},"a second string, which is longer""#);
            assert_eq!(json::string_end(text.as_bytes(), 1), string.len(), "{text}");
        }
    }
}

#[test]
fn strict_parsing_refuses_duplicates_and_keeps_data_as_it_is() {
    assert!(
        json::parse(r#"{"a":[{"to":1,"t\u006f":2}]}"#).unwrap_err().to_string().contains("duplicate key")
    );
    let text = r#"{"z":123456789012345678901234567890,"":-1.50,"m":{"$serde_json::private::Number":"1"}}"#;
    assert_eq!(json::parse(text).unwrap().to_string(), text);
}

#[test]
fn canonical_text_ignores_key_order_but_no_digit() {
    let canonical = |text| json::canonical(&json::parse(text).unwrap());
    assert_eq!(canonical(r#"{"b":[{"y":1,"x":2}],"a":1}"#), canonical(r#"{"a":1,"b":[{"x":2,"y":1}]}"#));
    assert_ne!(canonical("9007199254740993"), canonical("9007199254740992"));
}

#[test]
fn capabilities_keep_only_what_can_be_relayed() {
    let declared =
        json!({"elicitation": {}, "sampling": {"tools": {}, "context": {}}, "experimental": {"x": {}}});
    let read = Capabilities::from_value(&declared);
    assert_eq!(read.to_value(), json!({"elicitation": {"form": {}}, "sampling": {"tools": {}}}));
    assert_eq!(read.within(Revision::V2025_03_26), Capabilities::SAMPLING);
    assert_eq!(Capabilities::from_value(&json!({"elicitation": {"url": {}}})), Capabilities::URL);
}
