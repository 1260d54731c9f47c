use hostward_content::{FieldRule, clean, visible, visible_line};
use serde_json::json;

use crate::support::*;

fn tags(ascii: &str) -> String {
    ascii.bytes().filter_map(|byte| char::from_u32(0xE0000 + u32::from(byte))).collect()
}

#[test]
fn ordinary_text_arrives_byte_for_byte() {
    let flags = ["gbeng", "gbsct", "gbwls"].map(|region| format!("🏴{}\u{E007F}", tags(region))).concat();
    for text in [
        "a\tb\r\nc\n\u{c}C:\\users\\bob \"quoted\" \\",
        "\u{feff}Ελληνικά, русский, 日本語, 한국어, ไทย, e\u{301}, soft\u{ad}hyphen",
        "مرحبا \u{200f}שלום\u{200e} می\u{200c}خواهم क्\u{200d}ष 葛\u{e0100} ᠠ\u{180b}",
        "👩\u{200d}👩\u{200d}👧 🧑🏽\u{200d}💻 ❤\u{fe0f}\u{200d}🔥 🏳\u{fe0f}\u{200d}⚧\u{fe0f} 1\u{fe0f}\u{20e3} 🇵🇹",
        &flags,
    ] {
        let value = json!({ "a": text });
        let plain = Server::default().text(text);
        assert_eq!(first_text(&plain), text);
        assert!(!plain.label().altered);
        assert_says(&Server::default().structured(&value), &value.to_string());
        assert_eq!(kept(&Server::keeping(&[("$.a", FieldRule::Text)]).structured(&value)), value);
    }
}

#[test]
fn hidden_text_is_neutralised_and_the_result_says_so() {
    for (text, expected) in [
        ("\u{1b}[31mred\u{1b}[0m", "red"),
        ("a\u{1b}]8;;https://example.com\u{7}b", "ab"),
        ("\u{1b}\u{1b}[0m[2J", "�[2J"),
        ("a\u{9b}b\u{8}c\0", "a�b�c�"),
        ("a\u{202e}b\u{2066}c", "a�b�c"),
        (&format!("a{}b", tags("obey")), "a�b"),
        (&format!("🏴{}\u{E007F}", tags("obey")), "🏴�"),
        ("a\u{200b}\u{200c}\u{200b}\u{200c}b", "a�b"),
        ("a\u{e0100}b\u{fe00}\u{fe01}", "a�b�"),
    ] {
        // At each offset around the end of a block that is scanned at once.
        for padding in [0, 61, 62, 63, 64].map(|length| "é".to_owned() + &".".repeat(length)) {
            let admitted = Server::default().text(&format!("{padding}{text}"));
            assert_eq!(first_text(&admitted), format!("{padding}{expected}"));
            assert_says(&admitted, "This was altered");
        }
        assert_eq!(clean(expected), expected);
    }
}

#[test]
fn escapes_hide_nothing_from_cleaning() {
    let admitted =
        Server::default().structured(r#"{"a\u202e":["\\\u001b[2J","\udb40\udc41","\\u001b","\b"]}"#);
    assert_eq!(kept(&admitted), json!({ "a�": ["\\", "�", "\\u001b", "�"] }));
}

#[test]
fn half_a_surrogate_pair_is_replaced() {
    assert!(kept(&Server::default().structured(r#"["a\ud83d"]"#))[0].as_str().unwrap().starts_with("a�"));
}

#[test]
fn a_reviewer_sees_invisible_characters() {
    assert_eq!(visible("a\u{200b}\u{1b}\n"), "a\\u{200b}\\u{1b}\n");
    assert_eq!(visible_line("é\n"), "é\\n");
}
