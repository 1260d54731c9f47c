//! The keys that tools, resources and prompts share: what of a result may enter context.

use std::sync::Arc;

use hostward_content::{Errors, Extract, FieldRule, Projection, Template};

use super::{Node, Table};
use crate::config::tool::BoundaryKeys;

pub(super) fn keys(table: &Table<'_>) -> BoundaryKeys {
    BoundaryKeys {
        projection: projection(table).map(Arc::new),
        errors: table
            .read("errors", |node| node.choice(&[("text", Errors::Text), ("handle", Errors::Handle)])),
        max_result: table.read("max_result", Node::size),
        secret: table.read("secret", Node::boolean),
    }
}

fn projection(table: &Table<'_>) -> Option<Projection> {
    let (keep, extract, template) = (table.get("keep"), table.get("extract"), table.get("template"));
    let field = |node: &Node<'_>| Some(node.json_path(node.name).zip(field_rule(node)));
    let fields = keep.as_ref().map(|node| node.entries::<_, Option<Vec<_>>>(field).flatten());
    let regex = extract.as_ref().map(|node| node.rule(Extract::new(node.str()?)));
    let wording = template.as_ref().map(|node| node.rule(Template::new(node.str()?)));
    // A part that was refused would make the others look wrong as well.
    if matches!(fields, Some(None)) || matches!(regex, Some(None)) || matches!(wording, Some(None)) {
        return None;
    }
    let (fields, regex) = (fields.flatten(), regex.flatten());
    Projection::new(fields.clone(), regex.clone(), wording.flatten())
        .map_err(|error| {
            let culprit = if Projection::new(fields, regex, None).is_ok() { template } else { keep };
            culprit.as_ref().unwrap_or(&table.node).key_error(error.message, error.help);
        })
        .ok()?
}

fn field_rule(node: &Node<'_>) -> Option<FieldRule> {
    if !node.is_table() {
        return node.rule(node.str()?.parse());
    }
    node.table(|table| {
        let rules = [
            table.read("one_of", |node| node.rule(FieldRule::one_of(node.list(Node::scalar)?))),
            table.read("pattern", |node| node.rule(FieldRule::pattern(node.str()?))),
            table.read("token", |node| node.target_kind(node.str()?).map(FieldRule::Token)),
            table.read("max_chars", |node| node.rule(FieldRule::max_chars(node.count()?))),
        ];
        let or_handle = table.read("else", |node| node.choice(&[("handle", ())])).is_some();
        if node.children().iter().filter(|key| key.name != "else").count() != 1 {
            node.error(
                "a field takes exactly one rule",
                "give one of `one_of`, `pattern`, `token` and `max_chars`",
            );
        }
        let rule = rules.into_iter().flatten().next()?;
        Some(if or_handle { FieldRule::OrHandle(Box::new(rule)) } else { rule })
    })
}
