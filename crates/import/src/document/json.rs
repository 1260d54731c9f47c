use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use serde_json::Value;

use super::{Action, Edit};

/// The parser's other liberties would accept files that no client reads.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) fn parse(text: &str) -> Result<Value, String> {
    match jsonc_parser::parse_to_ast(text, &Default::default(), &JSONC) {
        Ok(parsed) => Ok(parsed.value.map_or(Value::Null, Value::from)),
        Err(error) => Err(format!("line {} is not valid JSON ({})", error.line_display(), error.kind())),
    }
}

pub(super) fn edit(text: &str, edits: &[Edit]) -> Option<String> {
    let root = CstRootNode::parse(text, &JSONC).ok()?;
    for Edit { table, key, action } in edits {
        let object =
            table.iter().try_fold(root.object_value()?, |object, key| object.object_value_or_create(key))?;
        match action {
            Action::Set(value) => match object.get(key) {
                Some(member) => member.set_value(input(value)),
                None => drop(object.append(key, input(value))),
            },
            // Clients take the last of two members with one name, so the first must not outlive it.
            Action::Remove => {
                while let Some(member) = object.get(key) {
                    member.remove();
                }
            }
            Action::Push(item) => drop(object.array_value(key)?.append(item.as_str().into())),
            Action::Append(item) => drop(object.array_value(key)?.append(input(item))),
            Action::Pull(index) => object.array_value(key)?.elements().into_iter().nth(*index)?.remove(),
            Action::PullInner(outer, inner, index) => {
                let holder = object.array_value(key)?.elements().into_iter().nth(*outer)?.as_object()?;
                holder.array_value(inner)?.elements().into_iter().nth(*index)?.remove();
            }
        }
    }
    Some(root.to_string())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, value)| (key.clone(), input(value))).collect())
        }
    }
}
