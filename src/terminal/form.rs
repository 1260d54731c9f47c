//! A server's question, put to the person at the terminal.

use hostward_content::{visible, visible_line};
use hostward_rules::schema::Schema;
use inquire::error::InquireResult;
use inquire::validator::Validation;
use inquire::{Confirm, MultiSelect, Select, Text};
use serde_json::{Map, Number, Value, json};

use super::ask;
use crate::failure::Result;

/// The result for an `elicitation/create` with these admitted `params`. Escape cancels it.
pub(super) async fn elicit(params: Value) -> Result<Value> {
    // Every line is quoted, so that none can pass for one of Hostward's own.
    note!();
    visible(params["message"].as_str().unwrap_or_default()).lines().for_each(|line| note!("│ {line}"));
    let answer = ask::prompt(move || {
        if let Some(url) = params["url"].as_str() {
            note!("│ {}", visible_line(url));
            let agreed =
                Confirm::new("Will you open this address in your browser?").with_default(false).prompt()?;
            return Ok(json!({ "action": if agreed { "accept" } else { "decline" } }));
        }
        if !Confirm::new("Answer the server?").with_default(false).prompt()? {
            return Ok(json!({ "action": "decline" }));
        }
        Ok(json!({ "action": "accept", "content": fill(&params["requestedSchema"])? }))
    });
    Ok(answer.await?.unwrap_or_else(|| json!({ "action": "cancel" })))
}

fn fill(form: &Value) -> InquireResult<Map<String, Value>> {
    let mut content = Map::new();
    for (name, schema) in form["properties"].as_object().into_iter().flatten() {
        let is_required =
            form["required"].as_array().is_some_and(|names| names.iter().any(|other| other == name));
        let title = visible_line(schema["title"].as_str().unwrap_or(name));
        let label = format!("│ {title}{}:", if is_required { "" } else { " (optional)" });
        let help = visible_line(schema["description"].as_str().unwrap_or("Escape cancels"));
        let field = Field { label: &label, help: &help, schema, is_required };
        content.extend(field.ask()?.map(|value| (name.clone(), value)));
    }
    Ok(content)
}

struct Field<'a> {
    label: &'a str,
    help: &'a str,
    schema: &'a Value,
    is_required: bool,
}

impl Field<'_> {
    fn ask(&self) -> InquireResult<Option<Value>> {
        if self.schema["type"] == "array" {
            return self.several();
        }
        let choices = choices(self.schema);
        if choices.is_empty() { self.typed() } else { self.one(choices) }
    }

    fn one(&self, choices: Vec<(String, Value)>) -> InquireResult<Option<Value>> {
        let (mut labels, values): (Vec<_>, Vec<_>) = choices.into_iter().unzip();
        labels.extend((!self.is_required).then(|| "(no answer)".to_owned()));
        let start = values.iter().position(|value| *value == self.schema["default"]);
        let start = start.unwrap_or(if self.is_required { 0 } else { values.len() });
        let select = Select::new(self.label, labels).with_help_message(self.help).with_starting_cursor(start);
        Ok(values.into_iter().nth(select.raw_prompt()?.index))
    }

    fn several(&self) -> InquireResult<Option<Value>> {
        let (labels, values): (Vec<_>, Vec<_>) = choices(&self.schema["items"]).into_iter().unzip();
        if values.is_empty() {
            return Ok(self.is_required.then(|| json!([])));
        }
        let defaults = self.schema["default"].as_array().into_iter().flatten();
        let defaults: Vec<_> =
            defaults.filter_map(|wanted| values.iter().position(|value| value == wanted)).collect();
        let (help, schema) = (format!("{}; space selects", self.help), Schema::new(self.schema.clone()));
        loop {
            let select =
                MultiSelect::new(self.label, labels.clone()).with_help_message(&help).with_default(&defaults);
            let chosen: Vec<_> =
                select.raw_prompt()?.iter().filter_map(|option| values.get(option.index)).collect();
            if chosen.is_empty() && !self.is_required {
                return Ok(None);
            }
            match schema.validate(&json!(chosen)) {
                Ok(()) => return Ok(Some(json!(chosen))),
                Err(violations) => note!("{}", visible_line(&violations.to_string())),
            }
        }
    }

    fn typed(&self) -> InquireResult<Option<Value>> {
        let (schema, is_required) = (self.schema.clone(), self.is_required);
        let check = move |text: &str| {
            Ok(read(text, &schema, is_required)
                .map_or_else(|why| Validation::Invalid(why.into()), |_| Validation::Valid))
        };
        let default = spelled(&self.schema["default"]);
        let mut prompt = Text::new(self.label).with_help_message(self.help).with_validator(check);
        if !self.schema["default"].is_null() {
            prompt = prompt.with_default(&default);
        }
        Ok(read(&prompt.prompt()?, self.schema, is_required).unwrap_or_default())
    }
}

/// A label for each value that the field may have, in any of the protocol's three spellings.
fn choices(schema: &Value) -> Vec<(String, Value)> {
    if schema["type"] == "boolean" {
        return vec![("no".into(), false.into()), ("yes".into(), true.into())];
    }
    let list = |key: &str| schema[key].as_array().into_iter().flatten();
    let plain = list("enum").enumerate().map(|(index, value)| (&schema["enumNames"][index], value));
    let titled = list("oneOf").chain(list("anyOf")).map(|choice| (&choice["title"], &choice["const"]));
    let labelled = |(title, value): (&Value, &Value)| {
        (spelled(if title.is_null() { value } else { title }), value.clone())
    };
    plain.chain(titled).map(labelled).collect()
}

fn spelled(value: &Value) -> String {
    visible_line(&value.as_str().map_or_else(|| value.to_string(), str::to_owned)).into_owned()
}

/// What was typed, as the field's value. An empty line leaves an optional field out.
fn read(text: &str, schema: &Value, is_required: bool) -> Result<Option<Value>, String> {
    if text.is_empty() {
        return if is_required { Err("this needs an answer".into()) } else { Ok(None) };
    }
    let value = match schema["type"].as_str() {
        Some("number" | "integer") => text.trim().parse::<Number>().map_err(|_| "type a number")?.into(),
        _ => Value::from(text),
    };
    let fits = Schema::new(schema.clone()).validate(&value);
    fits.map(|()| Some(value))
        .map_err(|violations| visible_line(&violations.to_string()).replacen('$', "it", 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_text_must_fit_its_field() {
        let age = json!({ "type": "integer", "minimum": 18 });
        assert_eq!(read(" 40", &age, true), Ok(Some(json!(40))));
        assert_eq!(read("", &age, false), Ok(None));
        for wrong in ["", "forty", "40.5", "17"] {
            assert!(read(wrong, &age, true).is_err(), "{wrong}");
        }
        assert_eq!(read("007", &json!({ "type": "string" }), true), Ok(Some(json!("007"))));
    }

    #[test]
    fn choices_show_their_titles_with_escapes_spelled_out() {
        let expected = [("Red\\u{1b}".to_owned(), json!("r")), ("g".to_owned(), json!("g"))];
        assert_eq!(choices(&json!({ "enum": ["r", "g"], "enumNames": ["Red\u{1b}"] })), expected);
        assert_eq!(
            choices(&json!({ "oneOf": [{ "const": "r", "title": "Red\u{1b}" }, { "const": "g" }] })),
            expected
        );
    }
}
