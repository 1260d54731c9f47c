use hostward_rules::arguments::{ArgumentError, Arguments};
use hostward_wire::json::RawValue;

fn parse(text: &str) -> Result<Arguments, ArgumentError> {
    let parameters = ["repo", "task", "id", "-a", "-A"].into_iter().collect();
    Arguments::parse(Some(&RawValue::from_string(text.into()).unwrap()), &parameters)
}

#[test]
fn every_digit_and_unknown_name_survives() {
    let text = r#"{"id":123456789012345678901234567890,"extra":{"b":1.10,"B":2}}"#;
    assert_eq!(serde_json::to_string(&parse(text).unwrap()).unwrap(), text);
}

#[test]
fn absent_and_null_are_empty_and_other_non_objects_are_refused() {
    assert!(Arguments::parse(None, &Default::default()).unwrap().is_empty());
    assert!(parse("null").unwrap().is_empty());
    for text in ["[]", "1", r#""{}""#] {
        assert_eq!(parse(text), Err(ArgumentError::NotAnObject));
    }
}

#[test]
fn duplicate_keys_are_refused_at_any_depth_and_in_any_spelling() {
    for text in [r#"{"repo":1,"repo":2}"#, r#"{"repo":1,"\u0072epo":2}"#, r#"{"x":[{"k":1,"k":1}]}"#] {
        assert!(parse(text).unwrap_err().to_string().contains("duplicate key"), "{text}");
    }
}

#[test]
fn a_name_that_folds_to_a_pinned_one_is_refused() {
    let cases = [
        ("Repo", "repo"),
        ("ta\u{17f}k", "task"),
        ("tas\u{212a}", "task"),
        ("\u{130}d", "id"),
        ("\u{131}d", "id"),
    ];
    for (name, pinned) in cases {
        assert_eq!(parse(&format!(r#"{{"{name}":1}}"#)), Err(ArgumentError::Miscased(pinned.into())));
    }
}

#[test]
fn twins_are_refused_unless_both_are_pinned() {
    assert_eq!(parse(r#"{"note":1,"NOTE":2}"#), Err(ArgumentError::Twins));
    assert_eq!(parse(r#"{"maß":1,"MASS":2}"#), Err(ArgumentError::Twins));
    assert_eq!(parse(r#"{"-a":1,"-A":2}"#).unwrap().len(), 2);
}
