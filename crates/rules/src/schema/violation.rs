//! Words a failed validation from the schema alone.
//!
//! The schema is pinned, but the value is not: it may hold an expanded handle or a server's reply. So no value
//! is quoted, and a key only where the schema has the same name.

use std::fmt;

use hostward_wire::json::{Kind, Node};
use serde_json::Value;

use super::budget::{Budget, Exhausted, Metered};
use super::evaluate::{Evaluation, Via};
use super::program::{Check, Members, Test};

const MAX_LISTED: usize = 5;
/// With this many violations, the search for more ends.
const MAX_COUNTED: usize = 1000;
/// Characters quoted from the schema at one place.
const MAX_QUOTED: usize = 300;

/// How a value fails a schema, in words that a model may read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Violations {
    listed: Vec<String>,
    more: usize,
}

impl Violations {
    pub(crate) fn whole(reason: &str) -> Self {
        Self { listed: vec![reason.to_owned()], more: 0 }
    }

    /// Says why `value` has failed `evaluation`.
    pub(super) fn describe(mut evaluation: Evaluation<'_>, value: Node<'_>) -> Self {
        evaluation.budget = Budget::for_value(value.text().len());
        let mut search = Search { path: Vec::new(), listed: Vec::new(), count: 0, is_brief: false };
        // What was found before the budget ran out is still worth saying.
        let _ = search.subschema(&mut evaluation, 0, value);
        if search.listed.is_empty() {
            return Self::whole("the value does not fit, and is too large to say where");
        }
        Self { more: search.count - search.listed.len(), listed: search.listed }
    }
}

impl fmt::Display for Violations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.listed.join("; "))?;
        if self.more > 0 {
            write!(f, "; and {} more", self.more)?;
        }
        Ok(())
    }
}

/// Follows the checks that fail down to the places where they do.
struct Search<'p> {
    path: Vec<Via<'p>>,
    listed: Vec<String>,
    count: usize,
    /// Inside an alternative, the first violation is enough, and further alternatives are not spelled out.
    is_brief: bool,
}

impl<'p> Search<'p> {
    fn subschema(&mut self, evaluation: &mut Evaluation<'p>, schema: usize, value: Node<'_>) -> Metered<()> {
        let subschema = &evaluation.program.subschemas[schema];
        if !evaluation.has_type(subschema.types, value)? {
            return self.report(&format!("must be of type {}", subschema.types.names().join(" or ")));
        }
        evaluation.tracking(|evaluation, tracked| {
            let before = self.count;
            for check in &subschema.checks {
                // What a failed check would have evaluated is not a second fault.
                if self.count > before && matches!(check.test, Test::Unevaluated(..)) {
                    continue;
                }
                if !evaluation.passes(&check.test, value, tracked.filter(|_| subschema.has_unevaluated()))? {
                    self.check(evaluation, check, value)?;
                }
            }
            Ok(())
        })
    }

    fn check(&mut self, evaluation: &mut Evaluation<'p>, check: &'p Check, value: Node<'_>) -> Metered<()> {
        match &check.test {
            Test::Members(rules) => self.members(evaluation, rules, &check.demand, value),
            Test::Items { first, rest } => {
                let visit = |evaluation: &mut _, schema, item: Node<'_>, via| {
                    self.part(evaluation, schema, item, via)
                };
                evaluation.items(first, *rest, value, visit).map(drop)
            }
            Test::AllOf(schemas) => {
                schemas.iter().try_for_each(|schema| self.subschema(evaluation, *schema, value))
            }
            Test::If { .. } | Test::DependentSchema { .. } => {
                let branch = evaluation.branch(&check.test, value, None)?;
                branch.map_or(Ok(()), |schema| self.subschema(evaluation, schema, value))
            }
            Test::OneOf(schemas) if evaluation.count_fitting(schemas, value, None, 1)? > 0 => {
                self.report("must fit only one of its alternatives")
            }
            Test::AnyOf(schemas) | Test::OneOf(schemas) if !self.is_brief && self.count < MAX_LISTED => {
                let reasons = schemas.iter().take(MAX_LISTED).filter_map(|schema| {
                    let mut brief =
                        Self { path: self.path.clone(), listed: Vec::new(), count: 0, is_brief: true };
                    let _ = brief.subschema(evaluation, *schema, value);
                    brief.listed.pop()
                });
                self.report(&format!("{} ({})", check.demand, reasons.collect::<Vec<_>>().join(", or ")))
            }
            _ => self.report(&check.demand),
        }
    }

    fn members(
        &mut self,
        evaluation: &mut Evaluation<'p>,
        rules: &'p Members,
        unlisted: &str,
        object: Node<'_>,
    ) -> Metered<()> {
        // Between alternatives, a member that is wrong, such as a tag, says more than one that is missing.
        if !self.is_brief {
            self.required(evaluation, rules, object)?;
        }
        let mut has_unlisted = false;
        evaluation.members(rules, object, |evaluation, schema, member, via| {
            match (via, &evaluation.program.subschemas[schema].checks[..]) {
                (Via::Additional, [Check { test: Test::Never, .. }]) => has_unlisted = true,
                _ => _ = self.part(evaluation, schema, member, via)?,
            }
            Ok(true)
        })?;
        if self.is_brief {
            self.required(evaluation, rules, object)?;
        }
        if has_unlisted { self.report(unlisted) } else { Ok(()) }
    }

    fn required(
        &mut self,
        evaluation: &mut Evaluation<'p>,
        rules: &Members,
        object: Node<'_>,
    ) -> Metered<()> {
        evaluation.budget.spend(rules.named.len())?;
        for property in
            rules.named.iter().filter(|property| property.is_required && object.kind() == Kind::Object)
        {
            if !evaluation.has_member(object, &property.name)? {
                evaluation.budget.read(&property.name)?;
                self.report(&format!(
                    "lacks the required property {}",
                    quote(&property.name.as_str().into())
                ))?;
            }
        }
        Ok(())
    }

    /// Always says to go on to the next part.
    fn part(
        &mut self,
        evaluation: &mut Evaluation<'p>,
        schema: usize,
        part: Node<'_>,
        via: Via<'p>,
    ) -> Metered<bool> {
        evaluation.budget.spend(2)?;
        self.path.push(via);
        self.subschema(evaluation, schema, part)?;
        self.path.pop();
        Ok(true)
    }

    /// Ends the search, as a spent budget does, once enough has been found.
    fn report(&mut self, demand: &str) -> Metered<()> {
        self.count += 1;
        if self.count <= MAX_LISTED {
            let steps = self.path.iter().map(|via| match via {
                Via::Item(at) => format!("[{at}]"),
                Via::Property(name) => format!(".{name}"),
                Via::Pattern | Via::Additional => ".*".into(),
            });
            self.listed.push(format!("${} {demand}", steps.collect::<String>()));
        }
        if self.is_brief || self.count == MAX_COUNTED { Err(Exhausted) } else { Ok(()) }
    }
}

pub(super) fn quote(from_schema: &Value) -> String {
    crate::pins::excerpt(&from_schema.to_string(), MAX_QUOTED)
}
