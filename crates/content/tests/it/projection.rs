use hostward_content::FieldRule::{Number, Text};
use hostward_content::{Boundary, Errors, Extract, Path, Projection, Reply, Template};
use hostward_wire::json::raw;
use serde_json::json;

use crate::support::*;

#[test]
fn both_copies_come_from_one_value_and_other_blocks_are_dropped() {
    let admitted = Server::keeping(&[("$.issues[:1].n", Number)]).result(&json!({
        "content": [{ "type": "text", "text": PLANTED }, { "type": "resource_link", "uri": PLANTED }],
        "structuredContent": { "issues": [{ "n": 1, "note": PLANTED }, { "n": 2 }], PLANTED: 1 },
    }));
    assert_eq!(body(&admitted)["content"], json!([{ "type": "text", "text": r#"{"issues":[{"n":1}]}"# }]));
    assert_eq!(kept(&admitted), json!({ "issues": [{ "n": 1 }] }));
    assert_stopped(&admitted);
}

#[test]
fn json_is_found_in_text_and_inside_a_wrapper() {
    let (server, json) =
        (Server::keeping(&[("$.n", Number)]), "\u{feff}{\r\n \"n\" : 1,\r\n \"m\": 2\r\n}\r\n");
    let wrapper = json!({ "result": json });
    for admitted in [server.text(json), server.structured(&wrapper), server.text(&wrapper.to_string())] {
        assert_eq!(kept(&admitted), json!({ "n": 1 }));
    }
}

#[test]
fn a_named_field_may_hold_json_as_text() {
    let file = json!({ "content": "{\"a\": 1}" });
    assert_eq!(kept(&Server::keeping(&[("$.content", Text)]).structured(&file)), file);
}

#[test]
fn a_second_member_of_one_name_is_not_read() {
    let admitted = Server::keeping(&[("$.a", Text)]).structured(r#"{"a":"x","\u0061":"PLANTED"}"#);
    assert_eq!(kept(&admitted), json!({ "a": "x" }));
}

#[test]
fn an_empty_list_fits_and_an_error_in_disguise_does_not() {
    let server = Server::keeping(&[("$.issues[*].n", Number)]);
    assert_eq!(kept(&server.structured(r#"{"issues":[]}"#)), json!({ "issues": [] }));
    for admitted in [server.structured(json!({ "status": 401, "message": PLANTED })), server.text(PLANTED)] {
        assert!(admitted.is_error() && admitted.withheld().unwrap().contains(PLANTED));
        assert_says(&admitted, "fits none of the `keep` paths");
        assert_stopped(&admitted);
    }
}

#[test]
fn an_error_is_withheld_unless_errors_says_otherwise() {
    let error = json!({ "content": [{ "type": "text", "text": PLANTED }], "isError": true });
    let under =
        |errors| Server::with(Boundary { errors, ..projected(&[("$", Text)], None, None) }).result(&error);
    let (closed, text, handle) = (under(Errors::Auto), under(Errors::Text), under(Errors::Handle));
    assert!(closed.is_error() && text.is_error() && handle.is_error());
    assert_stopped(&closed);
    assert!(closed.handles().is_empty() && !closed.label().tainted);
    assert_says(&text, PLANTED);
    assert!(text.label().tainted);
    assert_stopped(&handle);
    assert_eq!(&*handle.handles()[0].text, PLANTED);
}

#[test]
fn extract_makes_records_of_prose() {
    let extract = r"(?m)^#(?<id>\d+) (?<title>.*)$";
    let server = Server::with(projected(&[("$[*].id", Number)], Some(extract), None));
    let admitted = server.text("#007 PLANTED\r\nPLANTED\r\n#8 PLANTED");
    assert_eq!(kept(&admitted), json!({ "result": [{ "id": 7 }, { "id": 8 }] }));
    assert_stopped(&admitted);
    assert_says(&server.text(PLANTED), "`extract` matched nothing");
}

#[test]
fn extract_cannot_take_part_of_a_secret() {
    let server = Server::with(projected(&[("$[*].start", Text)], Some("^(?<start>.{6})"), None));
    assert_eq!(kept(&server.text(SECRET))["result"][0]["start"], "[hostw");
}

#[test]
fn an_extracted_field_says_that_it_was_masked() {
    let server = Server::with(projected(&[("$[*].value", Text)], Some("(?m)^a=(?<value>.*)"), None));
    assert_says(&server.text(&format!("a={SECRET}")), "a configured secret was masked");
    assert!(!server.text(&format!("a=1\nb={SECRET}")).label().altered);
}

#[test]
fn a_template_words_the_text_and_never_runs_a_value() {
    let template = "{% for i in issues %}{{ i.title }};{% endfor %}";
    let server = Server::with(projected(&[("$.issues[*].title", Text)], None, Some(template)));
    let value = json!({ "issues": [{ "title": "{{ 6 * 7 }}" }, { "title": "<b>" }] });
    let admitted = server.structured(&value);
    assert_eq!((first_text(&admitted).as_str(), kept(&admitted)), ("{{ 6 * 7 }};<b>;", value));
    assert_says(&server.structured(r#"{"issues":[{"title":"a"},{}]}"#), "The template failed");
}

#[test]
fn rules_that_cannot_work_are_refused_with_the_reason() {
    let refusal = |paths: &[&str], extract: Option<&str>, template: Option<&str>| {
        let keep = paths.iter().map(|path| (Path::parse(path).unwrap(), Text)).collect();
        let extract = extract.map(|source| Extract::new(source).unwrap());
        let template = template.map(|source| Template::new(source).unwrap());
        Projection::new(Some(keep), extract, template).unwrap_err().message
    };
    assert!(refusal(&["$.a", "$['a']"], None, None).contains("kept twice"));
    assert!(refusal(&["$[*].b"], Some("(?<a>.)"), None).contains("not a field"));
    assert!(refusal(&["$.a"], None, Some("{{ b }}")).contains("`b`, which is not kept"));
    assert!(Extract::new("(.)").is_err() && Extract::new("(?<a>").is_err() && Template::new("{{").is_err());
    for path in [
        "a",
        "$..a",
        "$[?@.a]",
        "$[0,1]",
        "$[::-1]",
        "$[::0]",
        "$['a",
        "$[0",
        "$.",
        &format!("${}", ".a".repeat(65)),
    ] {
        assert!(Path::parse(path).is_err(), "{path}");
    }
}

#[test]
fn deep_json_inside_text_does_not_overflow_the_stack() {
    let deep = format!(r#"{{"a":{}{},"n":1}}"#, "[".repeat(100_000), "]".repeat(100_000));
    assert_eq!(kept(&Server::keeping(&[("$.n", Number)]).text(&deep)), json!({ "n": 1 }));
}

#[test]
fn the_hosts_own_checks_read_the_whole_source_but_no_error_or_duplicate() {
    let source = |result| Reply::parse(&raw(&result)).unwrap().source(None);
    assert_eq!(source(text_result(r#"{"result":"{\"sha\":\"a1\"}"}"#)), Some(json!({ "sha": "a1" })));
    assert_eq!(source(text_result(r#"{"a":1,"a":2}"#)), None);
    assert_eq!(source(json!({ "structuredContent": { "a": 1 }, "isError": true })), None);
}
