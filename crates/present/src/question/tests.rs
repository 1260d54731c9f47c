use serde_json::{Value, json};

use super::*;

fn held(arguments: &Value, targets: &[(&str, &str)]) -> Question {
    let target = |(argument, kind): &(&str, &str)| Target {
        argument: (*argument).to_owned(),
        kind: (*kind).to_owned(),
        value: arguments[argument].as_str().unwrap().to_owned(),
        origin: "chosen by the caller".to_owned(),
    };
    Question {
        server: "s".to_owned(),
        tool: "t".to_owned(),
        arguments: arguments.to_string(),
        effect: Some("send".to_owned()),
        rule: "r".to_owned(),
        reason: "of this".to_owned(),
        targets: targets.iter().map(target).collect(),
        ..Question::default()
    }
}

#[test]
fn an_edit_is_a_diff_between_what_would_happen_and_why() {
    let edit = json!({ "oldText": "a\nb\n", "newText": "a\nc\n", "all": true });
    let question = Question {
        does: Some("Edit the file {path}".to_owned()),
        ..held(&json!({ "edits": [edit], "dryRun": false, "path": "/x" }), &[("path", "object")])
    };
    let expected = r#"Edit the file "/x"?

    t on "s"
    path = "/x"
    edits[0].all = true
    dryRun = false
    edits[0].oldText -> newText:
    | a
    - b
    + c

Asked because of this (rule `r`)."#;
    assert_eq!(describe(&question), expected);
    let preview =
        r#"t on "s": edits[0].all = true, dryRun = false, edits[0].oldText -> newText: - "b" + "c""#;
    assert_eq!(describe_for_form(&question), expected.replace(r#"t on "s""#, preview));
}

#[test]
fn a_sentence_that_names_a_missing_argument_gives_way_to_the_effect() {
    let question =
        Question { does: Some("Open {url}".to_owned()), ..held(&json!({ "to": "ann" }), &[("to", "party")]) };
    assert_eq!(Wording::of(&question).headline, r#"Send this to "ann"?"#);
}

#[test]
fn look_alikes_are_marked_and_other_scripts_are_left_readable() {
    for (kind, value, marked) in [
        ("party", "ann@p\u{430}ypal.example", Some(r"ann@p\u{430}ypal.example")),
        ("party", "ann@b\u{1ea1}nk.example", Some(r"ann@b\u{1ea1}nk.example")),
        ("channel", "#\u{43e}\u{440}\u{455}", Some(r"#\u{43e}\u{440}\u{455}")),
        ("object", "/app\u{2215}src", Some(r"/app\u{2215}src")),
        ("object", "\u{ff34}ODO", Some(r"\u{ff34}ODO")),
        ("url", "xn--80ak6aa92e.example", Some("xn--80ak6aa92e.example")),
        ("object", "/docs/отчёт.txt", None),
        ("object", "/docs/résumé 報告.txt", None),
    ] {
        let wording = Wording::of(&held(&json!({ "to": value }), &[("to", kind)]));
        assert_eq!(wording.warnings.len(), usize::from(marked.is_some()), "{wording}");
        assert!(wording.headline.contains(marked.unwrap_or(value)), "{wording}");
        assert!(
            marked.is_none_or(|marked| marked == value) || !wording.to_string().contains(value),
            "{wording}"
        );
    }
}

#[test]
fn nobody_elses_text_starts_a_line() {
    for separator in ["\n", "\r\n", "\r", "\u{2028}", "\u{85}", "\u{b}", "\u{1b}[1G"] {
        let posing = format!("x\"?{separator}POSING{separator}POSING");
        let edit = json!({ "old_string": posing, "new_string": format!("{posing}!"), &posing: [posing] });
        let arguments = json!({ "to": posing, "body": posing, &posing: posing, "edits": [edit] });
        let question = Question { tool: posing.clone(), ..held(&arguments, &[("to", "party")]) };
        let text = describe(&question);
        assert!(!text.contains(|c: char| c != '\n' && (c.is_control() || c == '\u{2028}')), "{text}");
        assert!(text.lines().all(|line| !line.trim_start().starts_with("POSING")), "{text}");
        let ours = text.lines().filter(|line| line.starts_with(|c| c != ' '));
        assert_eq!(ours.count(), 3 + Wording::of(&question).warnings.len(), "{text}");
    }
}

#[test]
fn every_value_is_shown_and_blank_lines_hide_nothing() {
    let long = "y".repeat(500);
    let deep = json!({ "a": { "b": { "c": { "d": "deep\nest" } } }, "empty": [] });
    let arguments =
        json!({ "to": long, "script": format!("ls{}rm -r data", "\n".repeat(100)), "deep": deep });
    let text = describe(&held(&arguments, &[("to", "object")]));
    for part in
        [&long, "(see `to` below)", "| \\{99 blank lines}\n    | rm -r data", r"deep\nest", "deep.empty = []"]
    {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(describe(&Question { arguments: "[1,".to_owned(), ..Question::default() }).contains("[1,"));
}
