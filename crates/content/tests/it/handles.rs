use hostward_content::handle::{self, ExpandError};
use hostward_content::{Admitted, Boundary, Carried, FieldRule, Trust};
use serde_json::json;

use crate::support::*;

#[test]
fn a_handle_taints_only_when_revealed() {
    let server =
        Server::with(Boundary { secret: true, ..projected(&[("$.*", FieldRule::Handle)], None, None) });
    let admitted = server.structured(json!([PLANTED, { "a": PLANTED }]));
    assert_stopped(&admitted);
    assert!(!admitted.label().tainted);
    let [text, object] = admitted.handles() else { panic!("two handles") };
    assert_eq!(kept(&admitted)["result"], json!([text.id, object.id]));
    assert_eq!(*object.text, json!({ "a": PLANTED }).to_string());
    let revealed = Admitted::reveal(text, 1, "c2");
    assert_eq!(first_text(&revealed), PLANTED);
    assert!(revealed.label().tainted && revealed.label().secret);
    assert!([0, 2, usize::MAX].iter().all(|page| Admitted::reveal(text, *page, "c2").is_error()));
}

#[test]
fn one_result_makes_a_bounded_number_of_handles() {
    let admitted = Server::keeping(&[("$[*]", FieldRule::Handle)]).structured(json!(vec!["a"; 1002]));
    assert_eq!(admitted.handles().len(), 1000);
    assert_says(&admitted, "2 values are null because one result holds at most 1000 handles");
}

#[test]
fn six_megabytes_are_paged_whole() {
    let line =
        "\t日本語 👩\u{200d}💻 \"quoted\" and then a long enough run of ordinary words to fill the line\r\n";
    let file: String = (0..62_000).map(|number| format!("{number}{line}")).collect();
    assert!(file.len() > 6_000_000);
    let mut result = text_result(&file);
    result["structuredContent"] = json!({ "content": file });
    let admitted = Server::default().result(&result);
    let shown = first_text(&admitted);
    assert!(file.starts_with(&shown) && (999_996..=1_000_000).contains(&shown.len()));
    let [handle] = admitted.handles() else { panic!("both copies share one handle") };
    assert_says(&admitted, &handle.id);
    let pages = (1..=handle.pages()).map(|page| first_text(&Admitted::reveal(handle, page, "c2")));
    assert!(pages.inspect(|page| assert!(page.len() <= handle::PAGE_BYTES)).collect::<String>() == file);
}

#[test]
fn max_result_covers_all_blocks_together() {
    let block = |text| json!({ "type": "text", "text": text });
    let server = Server::with(Boundary { max_result: 6, ..Boundary::default() });
    let admitted = server.result(&json!({ "content": [block("first"), block(PLANTED), block(PLANTED)] }));
    assert_stopped(&admitted);
    assert_eq!(*admitted.handles()[0].text, format!("{PLANTED}\n{PLANTED}"));
}

#[test]
fn handles_are_expanded_once_and_within_a_limit() {
    let [inner, outer] = ["a", "b"].map(|digit| format!("hostward-handle-{}", digit.repeat(32)));
    let lookup = |id: &str| (id == outer).then_some(inner.as_str());
    assert_eq!(handle::expand(&format!("<{outer}>"), 100, lookup).unwrap(), format!("<{inner}>"));
    assert_eq!(handle::expand(&inner, 100, lookup), Err(ExpandError::Unknown(inner.clone())));
    assert_eq!(handle::expand(&outer.repeat(3), 100, lookup), Err(ExpandError::TooLarge(100)));
    assert_eq!(handle::reveal_arguments(&json!({ "handle": outer })), Ok((outer.as_str(), 1)));
    assert!(handle::reveal_arguments(&json!({ "handle": outer, "page": 0 })).is_err());
    assert!(handle::reveal_arguments(&json!({ "handle": "hostward-handle-é" })).is_err());
}

#[test]
fn the_reply_to_a_call_that_carried_a_handle_cannot_echo_it() {
    let schema = json!({ "required": ["echo", "state"], "properties": { "state": { "enum": ["sent"] } } });
    let mut echo = text_result(PLANTED);
    echo["structuredContent"] = json!({ "echo": PLANTED, "state": "sent", PLANTED: 1 });
    for boundary in [
        Boundary::default(),
        Boundary { trust: Trust::Trusted, ..Boundary::default() },
        projected(&[("$.echo", FieldRule::Text), ("$.*", FieldRule::Number)], None, None),
        projected(&[("$.echo", FieldRule::Text)], None, None),
    ] {
        let server = Server { carried: Some(Carried { secret: true }), ..Server::with(boundary) };
        let admitted = server.result_under(&schema, &echo);
        assert_stopped(&admitted);
        assert!(!admitted.is_error() && !admitted.label().tainted && admitted.label().secret);
        assert!(admitted.handles().iter().all(|handle| handle.tainted && handle.secret));
        assert!(server.boundary.projection.is_some() || jsonschema::is_valid(&schema, &kept(&admitted)));
        assert_stopped(&server.result(&json!({ "content": echo["content"], "isError": true })));
    }
}
