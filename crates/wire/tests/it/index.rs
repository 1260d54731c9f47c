//! The scan and the strings, with `serde_json` as the judge.

use hostward_wire::json::{self, Index, Kind, Node, RawValue};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::Value;

fn value_of(node: Node<'_>) -> Value {
    match node.kind() {
        Kind::String => node.string().into(),
        Kind::Array => node.items().map(value_of).collect(),
        Kind::Object => node.members().map(|(key, value)| (key.string(), value_of(value))).collect(),
        _ => serde_json::from_str(node.text()).unwrap(),
    }
}

fn assert_read_alike(text: &str) {
    let theirs = serde_json::from_str::<&serde_json::value::RawValue>(text).ok().map(|raw| raw.get());
    assert_eq!(RawValue::from_string(text.into()).ok().as_deref().map(RawValue::get), theirs, "{text}");
    let Some(index) = Index::new(text) else { return assert_eq!(theirs, None) };
    let ours = (!index.has_duplicate_key()).then(|| value_of(index.root()));
    assert_eq!(ours, json::parse(&json::well_formed(text)).ok(), "{text}");
    assert!(json::depth_within(text.as_bytes(), index.depth()));
    assert!(index.depth() == 0 || !json::depth_within(text.as_bytes(), index.depth() - 1));
}

fn for_texts_of(pieces: &'static [&str], most: usize, check: impl Fn(&str)) {
    let config = ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let texts = prop::collection::vec(prop::sample::select(pieces), 0..most);
    let checked = TestRunner::new(config).run(&texts, |pieces| {
        check(&pieces.concat());
        Ok(())
    });
    checked.unwrap();
}

#[test]
fn only_json_is_indexed() {
    const PIECES: &[&str] = &[
        "[",
        "]",
        "{",
        "}",
        ",",
        ":",
        " ",
        "\n",
        "\u{c}",
        r#""a""#,
        r#""a":"#,
        r#""\u0061":1,"#,
        "0",
        "12",
        "-",
        ".",
        "e",
        "+",
        "null",
        "true",
        "fals",
        "[]",
        "{}",
        "1,",
    ];
    for_texts_of(PIECES, 6, |text| {
        for whole in
            [text.to_owned(), format!("[{text}]"), format!("{{{text}}}"), format!(r#"{{{text}"a":-0.5E+1}}"#)]
        {
            assert_read_alike(&whole);
        }
    });
}

#[test]
fn a_string_is_checked_and_decoded_wherever_its_escapes_fall() {
    const PIECES: &[&str] = &[
        "a",
        "é",
        "long enough",
        r#"\""#,
        r#"\"\"\n\t\"\"\n\t"#,
        r"\\",
        r"\/\b\f\r",
        r"\u002d",
        r"\ud83d",
        r"\uDE00",
        "n",
    ];
    for_texts_of(PIECES, 24, |text| assert_read_alike(&format!(r#"["{text}","{text}"]"#)));
    for flaw in ["\n", "\u{1f}", "\"", r"\x", r"\u12", r"\u+123", r#"\\""#, r"\é"] {
        for before in 0..70 {
            assert_read_alike(&format!(r#""\n\n{}{flaw}{}""#, "z".repeat(before), r#"z\""#.repeat(20)));
        }
    }
    assert_eq!(json::unescape(r"a\ud83d\n"), Err("a\u{fffd}\n".into()));
}

#[test]
fn a_repeated_key_is_found_among_many() {
    let members: String = (0..40).map(|n| format!(r#""k{n}":0,"#)).collect();
    for (last, is_repeated) in [("k40", false), (r"k\u0037", true)] {
        assert_eq!(
            Index::new(&format!(r#"[{{{members}"{last}":0}}]"#)).unwrap().has_duplicate_key(),
            is_repeated
        );
    }
}
