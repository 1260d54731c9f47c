//! Edits of TOML that lose no comment, for Codex's file and for Hostward's own.

use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, RawString, Table, TableLike};

use super::{Action, Edit};
use crate::text::line_at;

/// What becomes of the comment lines that stand directly above a removed table.
#[derive(Clone, Copy)]
pub(crate) enum Heading {
    Keep,
    Drop,
}

pub(super) fn parse(text: &str) -> Result<Value, String> {
    toml_edit::de::from_str(text).map_err(|error| {
        let line = line_at(text.as_bytes(), error.span().map_or(0, |span| span.start));
        format!("line {line} is not valid TOML ({})", error.message())
    })
}

pub(super) fn edit(text: &str, edits: &[Edit]) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    for Edit { table, key, action } in edits {
        match action {
            Action::Set(value) => {
                let item = match convert(value)? {
                    // An entry gets a header, and whatever is inside one is written inline.
                    toml_edit::Value::InlineTable(entry) if table.len() == 1 => {
                        Item::Table(entry.into_table())
                    }
                    value => Item::Value(value),
                };
                let is_header = descend(&mut document, table)?.get(key).is_some_and(Item::is_table);
                if is_header && item.is_value() {
                    remove(&mut document, table, key, Heading::Keep)?;
                }
                set(descend(&mut document, table)?, key, item);
            }
            Action::Remove => remove(&mut document, table, key, Heading::Keep)?,
            Action::Push(item) => descend(&mut document, table)?.get_mut(key)?.as_array_mut()?.push(item),
            Action::Append(_) | Action::Pull(_) | Action::PullInner(..) => return None,
        }
    }
    Some(document.to_string())
}

/// The table at `path`, in whichever of TOML's three ways it is written. Missing ones are made without a header.
pub(crate) fn descend<'a>(
    document: &'a mut DocumentMut,
    path: &[impl AsRef<str>],
) -> Option<&'a mut dyn TableLike> {
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for key in path.iter().map(AsRef::as_ref) {
        if !table.contains_key(key) {
            table.insert(key, Item::Table(headless()));
        }
        table = table.get_mut(key)?.as_table_like_mut()?;
    }
    Some(table)
}

/// A table whose header is written only once it has values of its own.
pub(crate) fn headless() -> Table {
    let mut table = Table::new();
    table.set_implicit(true);
    table
}

/// Sets a member. One that is replaced hands on its place in the file and the comments around it.
pub(crate) fn set(table: &mut dyn TableLike, key: &str, mut new: Item) {
    let Some(old) = table.get_mut(key) else {
        table.insert(key, new);
        return;
    };
    if old.is_value() {
        new.make_value();
    }
    match (&*old, &mut new) {
        (Item::Value(old), Item::Value(new)) => *new.decor_mut() = old.decor().clone(),
        (Item::Table(old), Item::Table(new)) => {
            *new.decor_mut() = old.decor().clone();
            new.set_position(old.position());
        }
        _ => {}
    }
    *old = new;
}

/// Adds each member of the table `new` that the table `old` lacks, at any depth.
pub(crate) fn add_missing(old: &mut Item, new: &Item) {
    let Some((old, new)) = old.as_table_like_mut().zip(new.as_table_like()) else { return };
    for (key, member) in new.iter() {
        match old.get_mut(key) {
            Some(existing) => add_missing(existing, member),
            None => drop(old.insert(key, member.clone())),
        }
    }
}

/// Adds a table at the very end of the file, below any closing comments, which belong to what was there before.
pub(crate) fn append(document: &mut DocumentMut, parent: &str, key: &str, table: Table) -> Option<()> {
    let mut item = Item::Table(table);
    if !document.get(parent).is_some_and(Item::is_value) {
        let closing = document.trailing().as_str().unwrap_or_default().trim_end();
        let mut prefix = (!closing.is_empty()).then(|| format!("{closing}\n\n"));
        document.set_trailing("");
        let mut last = 0;
        each_header(document.as_item_mut(), &mut |table| last = last.max(table.position().unwrap_or(0)));
        each_header(&mut item, &mut |table| {
            last += 1;
            table.set_position(Some(last));
            table.decor_mut().set_prefix(prefix.take().unwrap_or_else(|| "\n".to_owned()));
        });
    }
    descend(document, &[parent])?.insert(key, item);
    Some(())
}

/// Removes a member. The library counts all comments above a header as part of that table, though they may be a
/// section's title or a commented-out neighbour, so they move to whatever follows.
pub(crate) fn remove(
    document: &mut DocumentMut,
    path: &[impl AsRef<str>],
    key: &str,
    heading: Heading,
) -> Option<()> {
    if path.is_empty() {
        hand_on_comments(document, key);
    }
    let mut removed = descend(document, path)?.remove(key)?;
    let mut comments = Vec::new();
    each_header(&mut removed, &mut |table| comments.push((table.position(), above(table).to_owned())));
    comments.sort();
    for (position, mut comment) in comments.into_iter().rev() {
        if let Heading::Drop = heading {
            let attached = comment.split_inclusive('\n').rev().take_while(|line| line.trim() != "");
            comment.truncate(comment.len() - attached.map(str::len).sum::<usize>());
        }
        if comment.contains('#') {
            insert_comment(document, position, comment.trim_end());
        }
    }
    Some(())
}

/// Moves the comments of a top-level value to whatever follows it. The first one often has the file's title.
fn hand_on_comments(document: &mut DocumentMut, key: &str) -> Option<()> {
    let text = |raw: Option<&RawString>| raw.and_then(RawString::as_str).unwrap_or_default().to_owned();
    let (own, value) = document.get_key_value(key)?;
    let (above, beside) = (text(own.leaf_decor().prefix()), text(value.as_value()?.decor().suffix()));
    let comment = Some(above + beside.trim()).filter(|comment| comment.contains('#'))?;
    let mut later = document.iter_mut().skip_while(|(other, _)| other.get() != key).skip(1);
    if let Some((mut next, _)) = later.find(|(_, item)| item.is_value()) {
        let prefix = format!("{}\n{}", comment.trim_end(), text(next.leaf_decor().prefix()));
        next.leaf_decor_mut().set_prefix(prefix);
    } else {
        drop(later);
        insert_comment(document, None, comment.trim_end());
    }
    Some(())
}

fn insert_comment(document: &mut DocumentMut, after: Option<isize>, comment: &str) {
    let mut later = Vec::new();
    each_header(document.as_item_mut(), &mut |table| {
        later.extend(table.position().filter(|&p| Some(p) > after))
    });
    let Some(next) = later.into_iter().min() else {
        let trailing = document.trailing().as_str().unwrap_or_default();
        return document.set_trailing(format!("{comment}\n{trailing}"));
    };
    each_header(document.as_item_mut(), &mut |table| {
        if table.position() == Some(next) {
            let prefix = format!("{comment}\n{}", above(table));
            table.decor_mut().set_prefix(prefix);
        }
    });
}

fn above(table: &Table) -> &str {
    table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default()
}

fn each_header(item: &mut Item, visit: &mut impl FnMut(&mut Table)) {
    let tables: Vec<&mut Table> = match item {
        Item::Table(table) => vec![table],
        Item::ArrayOfTables(tables) => tables.iter_mut().collect(),
        Item::None | Item::Value(_) => Vec::new(),
    };
    for table in tables {
        if !table.is_implicit() && !table.is_dotted() {
            visit(table);
        }
        table.iter_mut().for_each(|(_, item)| each_header(item, visit));
    }
}

/// `None` for what TOML cannot hold: null, and numbers beyond 64 bits.
pub(crate) fn convert(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) if number.is_f64() => number.as_f64()?.into(),
        Value::Number(number) => number.as_i64()?.into(),
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().map(convert).collect::<Option<toml_edit::Array>>()?.into(),
        Value::Object(members) => {
            let members = members.iter().map(|(key, value)| Some((key, convert(value)?)));
            members.collect::<Option<InlineTable>>()?.into()
        }
    })
}
