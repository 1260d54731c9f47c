//! The one pass that copies kept fields out of JSON text.

use std::borrow::Cow;
use std::collections::HashSet;

use indexmap::IndexMap;

use super::{Kept, following};
use crate::admit::Pass;
use crate::field::is_date;
use crate::json::{Cursor, Json, push_quoted, quote, separate};
use crate::path::Step;
use crate::{FieldRule, Masker, Path, Token};

/// Bounds what one result makes the host store. Past it a field is null, with a note.
const MAX_HANDLES: usize = 1000;

/// The kept part of `source`, or `None` if no path fits. With `from_prose`, numbers and booleans arrive as strings.
pub(super) fn project(
    keep: &[Kept],
    source: Json<'_>,
    from_prose: bool,
    pass: &mut Pass<'_>,
) -> Option<String> {
    let is_plain = pass.scrubber.is_plain(source.text());
    let (out, misfits) = (String::new(), Vec::new());
    let mut walk = Walk { cursor: source.cursor(), out, misfits, from_prose, is_plain, pass };
    if !walk.value(&keep.iter().collect::<Vec<_>>(), 0) {
        return None;
    }
    let mut counts: IndexMap<(&Path, Misfit), usize> = IndexMap::new();
    for misfit in walk.misfits {
        *counts.entry(misfit).or_default() += 1;
    }
    for ((path, misfit), count) in counts {
        let values = if count == 1 { "1 value is".to_owned() } else { format!("{count} values are") };
        walk.pass.note(match misfit {
            Misfit::Rule => format!("`{path}`: {values} null for not fitting the rule."),
            Misfit::Shape => format!("`{path}`: {values} null for not being nested as the path says."),
            Misfit::Handles => {
                format!("`{path}`: {values} null because one result holds at most {MAX_HANDLES} handles.")
            }
        });
    }
    Some(walk.out)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Misfit {
    Rule,
    Shape,
    Handles,
}

struct Walk<'w, 'a> {
    cursor: Cursor<'w>,
    out: String,
    misfits: Vec<(&'w Path, Misfit)>,
    from_prose: bool,
    /// Whether nothing in the source needs scrubbing. One search of all of it is quicker than one of each field.
    is_plain: bool,
    pass: &'w mut Pass<'a>,
}

/// Each method consumes one value, writes one, and says whether a path fitted. `live` holds the paths that
/// lead to the value in `depth` steps, strictest rule first.
impl<'w> Walk<'w, '_> {
    fn value(&mut self, live: &[&'w Kept], depth: usize) -> bool {
        let ended = live.iter().find(|kept| kept.step(depth).is_none());
        let mut steps = live.iter().filter_map(|kept| kept.step(depth));
        if steps.clone().any(|step| matches!(step, Step::Name(_) | Step::Any)) && self.cursor.enter(b'{') {
            return self.object(live, depth) || ended.is_some();
        }
        if steps.any(|step| step.name().is_none()) && self.cursor.enter(b'[') {
            return self.array(live, depth) || ended.is_some();
        }
        let json = self.cursor.value();
        let shown = match ended {
            _ if json.is_null() => Ok("null".into()),
            Some(kept) => self.leaf(json, &kept.rule),
            None => Err(Misfit::Shape),
        };
        if let (Err(misfit), Some(kept)) = (&shown, ended.or(live.first())) {
            self.misfits.push((&kept.path, *misfit));
        }
        self.out.push_str(shown.as_deref().unwrap_or("null"));
        ended.is_some()
    }

    fn array(&mut self, live: &[&'w Kept], depth: usize) -> bool {
        let mut len = usize::MAX;
        if live.iter().any(|kept| kept.step(depth).is_some_and(Step::counts_from_end)) {
            let mut ahead = self.cursor.clone();
            len = std::iter::from_fn(|| ahead.has_next().then(|| ahead.value())).count();
        }
        let (mut at, mut fits, mut next) = (0, None, Vec::new());
        self.out.push('[');
        while self.cursor.has_next() {
            next.clear();
            next.extend(following(live, depth, |step| step.takes_item(at, len)));
            at += 1;
            if next.is_empty() {
                self.cursor.value();
                continue;
            }
            separate(&mut self.out);
            fits = Some(self.value(&next, depth + 1) || fits == Some(true));
        }
        self.out.push(']');
        // A list from which nothing was selected is an answer too.
        fits.unwrap_or(true)
    }

    fn object(&mut self, live: &[&'w Kept], depth: usize) -> bool {
        let named =
            |key: &str| live.iter().find_map(|kept| kept.step(depth)?.name().filter(|name| *name == key));
        let any: Vec<_> = following(live, depth, |step| *step == Step::Any).collect();
        let mut fits = !any.is_empty() && self.cursor.peek() == Some(b'}');
        // Of two members with one name, only the first is read.
        let (mut seen_names, mut seen_keys, mut next) = (Vec::new(), HashSet::new(), Vec::new());
        self.out.push('{');
        while let Some(key) = self.cursor.next_key().and_then(Json::string) {
            if let Some(name) = named(&key).filter(|name| !seen_names.contains(name)) {
                seen_names.push(name);
                next.clear();
                next.extend(following(live, depth, |step| *step == Step::Any || step.name() == Some(name)));
                fits |= self.member(name, &next, depth);
                continue;
            }
            if any.is_empty() {
                self.cursor.value();
                continue;
            }
            let before = (self.out.len(), self.misfits.len(), self.pass.scrubber);
            let shown = self.pass.scrubber.text(&key).into_owned();
            // Cleaning must not turn a key of the server's into one that the operator named.
            if named(&shown).is_some() || !seen_keys.insert(shown.clone()) {
                self.cursor.value();
            } else if self.pass.admission.carried.is_some() {
                self.cursor.value();
                self.pass.note("Members matched by `*` are left out because the call carried a handle.");
                fits = true;
            } else if self.member(&shown, &any, depth) {
                self.pass.taint(shown.len());
                fits = true;
            } else {
                // Nothing is kept under this key, so the key is not shown either.
                self.out.truncate(before.0);
                self.misfits.truncate(before.1);
                self.pass.scrubber = before.2;
            }
        }
        self.out.push('}');
        fits
    }

    fn member(&mut self, key: &str, next: &[&'w Kept], depth: usize) -> bool {
        separate(&mut self.out);
        push_quoted(&mut self.out, key);
        self.out.push(':');
        self.value(next, depth + 1)
    }

    /// What `rule` shows of `json`, as JSON.
    fn leaf(&mut self, json: Json<'w>, rule: &FieldRule) -> Result<Cow<'w, str>, Misfit> {
        if let FieldRule::OrHandle(rule) = rule {
            return self.leaf(json, rule).or_else(|_| self.leaf(json, &FieldRule::Handle));
        }
        if json.is_container() {
            return match rule {
                FieldRule::Handle => {
                    let text = self.pass.scrubber.data(json);
                    self.handle(&text)
                }
                _ => Err(Misfit::Rule),
            };
        }
        let original = json.string().unwrap_or(json.text().into());
        let mut scrubber = self.pass.scrubber;
        let text = if self.is_plain { Cow::Borrowed(&*original) } else { scrubber.text(&original) };
        // Prose was masked before `extract` read it.
        scrubber.masked |= self.from_prose && text.contains(Masker::MARKER);
        let is_literal = !json.is_string() || self.from_prose;
        let shown: Cow<'w, str> = match rule {
            FieldRule::Number if json.is_number() && text == json.text() => json.text().into(),
            FieldRule::Number if is_literal => number(&text).ok_or(Misfit::Rule)?.into(),
            FieldRule::Boolean if is_literal && matches!(&*text, "true" | "false") => text.to_string().into(),
            FieldRule::Date if is_date(&text) => json.requoted(&text),
            FieldRule::OneOf(values) => {
                let listed = values.iter().find(|value| match value.as_str() {
                    Some(listed) => json.is_string() && listed == text,
                    None => is_literal && value.to_string().as_str() == text,
                });
                if listed.ok_or(Misfit::Rule)?.is_string() {
                    json.requoted(&text)
                } else {
                    text.to_string().into()
                }
            }
            FieldRule::Token(kind) if !json.is_boolean() && kind.is_token(&text) => {
                let token = Token { kind: *kind, value: text.to_string() };
                if !(self.pass.admission.is_given)(&token) {
                    self.pass.taint(text.len());
                }
                self.pass.facts.tokens.push(token);
                if json.is_number() { json.text().into() } else { json.requoted(&text) }
            }
            FieldRule::Pattern(pattern) if pattern.matches(&text) => {
                // Even a trusted field can echo the text of a handle that the call carried.
                let may_echo = self.pass.admission.carried.is_some() && pattern.can_spell_words();
                if pattern.taints() || may_echo { self.free_text(json, &text)? } else { json.requoted(&text) }
            }
            FieldRule::Text => self.free_text(json, &text)?,
            FieldRule::MaxChars(limit) => self.free_text(json, &clipped(&text, *limit))?,
            FieldRule::Handle => self.handle(&text)?,
            _ => return Err(Misfit::Rule),
        };
        self.pass.scrubber = scrubber;
        Ok(shown)
    }

    fn free_text(&mut self, json: Json<'w>, text: &str) -> Result<Cow<'w, str>, Misfit> {
        if self.pass.admission.carried.is_some() {
            self.pass.note("Text fields are handles here because the call carried a handle.");
            return self.handle(text);
        }
        self.pass.taint(text.len());
        Ok(json.requoted(text))
    }

    fn handle(&mut self, text: &str) -> Result<Cow<'w, str>, Misfit> {
        if self.pass.facts.handles.len() >= MAX_HANDLES {
            return Err(Misfit::Handles);
        }
        Ok(quote(&self.pass.mint(text)).into())
    }
}

/// `text` as a JSON number. Prose may pad a whole number with zeros, which JSON does not allow.
fn number(text: &str) -> Option<String> {
    let exact = Json::parse(text).filter(|json| json.is_number()).map(|json| json.text().to_owned());
    exact.or_else(|| text.parse::<i128>().ok().map(|whole| whole.to_string()))
}

/// At most `limit` characters, the last of which is an ellipsis if any were cut.
pub(crate) fn clipped(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let mut starts = text.char_indices().map(|(at, _)| at).skip(limit.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some(last), Some(_)) => [&text[..last], "…"].concat().into(),
        _ => text.into(),
    }
}
