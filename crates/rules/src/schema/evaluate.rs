//! Whether a value fits a [`Program`], within a [`Budget`].

use std::collections::{HashMap, HashSet};

use hostward_wire::json::{Kind, Node};

use super::budget::{Budget, Metered};
use super::equality::{decimal, has_repeats};
use super::pattern::Visits;
use super::program::{Members, Program, Test, Types};

/// A verdict that took more steps is remembered. Otherwise nested alternatives would multiply at each level.
const WORTH_REMEMBERING: usize = 64;
const MAX_REMEMBERED: usize = 100_000;

/// The validation of one value.
pub(super) struct Evaluation<'p> {
    pub(super) program: &'p Program,
    pub(super) budget: Budget,
    /// The items and members that subschemas have taken, while an `unevaluated…` keyword waits to hear of them.
    evaluated: Vec<u32>,
    verdicts: HashMap<(usize, u32), bool>,
    visits: Visits,
}

/// Where a subschema's part of `evaluated` starts, if anything will look at it.
pub(super) type Tracked = Option<usize>;

/// How a subschema came to apply to a part of a value.
#[derive(Clone, Copy)]
pub(super) enum Via<'p> {
    Item(usize),
    Property(&'p str),
    Pattern,
    Additional,
}

impl<'p> Evaluation<'p> {
    pub(super) fn new(program: &'p Program, budget: Budget) -> Self {
        Self { program, budget, evaluated: Vec::new(), verdicts: HashMap::new(), visits: Visits::default() }
    }

    #[inline]
    pub(super) fn fits(&mut self, schema: usize, value: Node<'_>) -> Metered<bool> {
        self.apply(schema, value, None)
    }

    /// Runs `work` with a fresh record of what has been evaluated.
    pub(super) fn tracking<T>(&mut self, work: impl FnOnce(&mut Self, Tracked) -> T) -> T {
        let start = self.evaluated.len();
        let outcome = work(self, Some(start));
        self.evaluated.truncate(start);
        outcome
    }

    #[inline]
    fn apply(&mut self, schema: usize, value: Node<'_>, outer: Tracked) -> Metered<bool> {
        self.budget.spend(1)?;
        let subschema = &self.program.subschemas[schema];
        Ok(self.has_type(subschema.types, value)?
            && (subschema.checks.is_empty() || self.passes_checks(schema, value, outer)?))
    }

    fn passes_checks(&mut self, schema: usize, value: Node<'_>, outer: Tracked) -> Metered<bool> {
        let subschema = &self.program.subschemas[schema];
        let remembers = subschema.is_shared && outer.is_none();
        if remembers && let Some(verdict) = self.verdicts.get(&(schema, value.id())) {
            return Ok(*verdict);
        }
        let (steps, start) = (self.budget.left(), self.evaluated.len());
        let tracked = (outer.is_some() || subschema.has_unevaluated()).then_some(start);
        let passes = all(&subschema.checks, |check| self.passes(&check.test, value, tracked))?;
        if !passes || outer.is_none() {
            self.evaluated.truncate(start);
        }
        if remembers && steps - self.budget.left() > WORTH_REMEMBERING && self.verdicts.len() < MAX_REMEMBERED
        {
            self.verdicts.insert((schema, value.id()), passes);
        }
        Ok(passes)
    }

    #[inline]
    pub(super) fn has_type(&mut self, types: Types, value: Node<'_>) -> Metered<bool> {
        if types.has(value.kind()) || value.kind() != Kind::Number || !types.has_integers() {
            return Ok(types.has(value.kind()));
        }
        self.budget.read(value.text())?;
        let is_plain = value.text().bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
        Ok(is_plain || (!types.goes_by_spelling && decimal(value, &mut self.budget)?.is_whole()))
    }

    /// The tests that apply subschemas. The others are apart, to keep the frames of the recursion small.
    pub(super) fn passes(&mut self, test: &'p Test, value: Node<'_>, tracked: Tracked) -> Metered<bool> {
        self.budget.spend(1)?;
        let part_fits = |this: &mut Self, schema, part: Node<'_>, _| {
            this.note_evaluated(part, tracked)?;
            this.fits(schema, part)
        };
        match test {
            Test::Members(rules) => self.members(rules, value, part_fits),
            Test::Items { first, rest } => self.items(first, *rest, value, part_fits),
            Test::AllOf(schemas) => all(schemas, |schema| self.apply(*schema, value, tracked)),
            // Each alternative that fits adds to what has been evaluated.
            Test::AnyOf(schemas) => {
                let enough = if tracked.is_some() { usize::MAX } else { 1 };
                self.count_fitting(schemas, value, tracked, enough).map(|count| count > 0)
            }
            Test::OneOf(schemas) => self.count_fitting(schemas, value, tracked, 2).map(|count| count == 1),
            Test::Not(schema) => self.fits(*schema, value).map(|fits| !fits),
            Test::If { .. } | Test::DependentSchema { .. } => self
                .branch(test, value, tracked)?
                .map_or(Ok(true), |schema| self.apply(schema, value, tracked)),
            Test::PropertyNames(schema) => all(value.members(), |(key, _)| self.fits(*schema, key)),
            Test::Contains { schema, count, evaluates } if value.kind() == Kind::Array => self
                .count_contained(*schema, value, tracked.filter(|_| *evaluates))
                .map(|found| count.contains(&found)),
            Test::Unevaluated(kind, schema) if value.kind() == *kind => {
                self.rest_fits(*schema, value, tracked)
            }
            _ => self.passes_alone(test, value),
        }
    }

    fn passes_alone(&mut self, test: &Test, value: Node<'_>) -> Metered<bool> {
        let budget = &mut self.budget;
        Ok(match (test, value.kind()) {
            (Test::Never, _) => false,
            (Test::Among(choices), _) => choices.contains(value, budget)?,
            (Test::Bound(limit, orderings), Kind::Number) => {
                orderings.contains(&decimal(value, budget)?.compare(limit))
            }
            (Test::MultipleOf(step), Kind::Number) => {
                budget.spend(2 * (value.text().len() + step.zeros_that_matter()))?;
                decimal(value, budget)?.is_multiple_of(step)
            }
            (Test::Count(Kind::String, allowed), Kind::String) => {
                budget.read(value.text())?;
                allowed.contains(&value.string().chars().count())
            }
            (Test::Count(counted, allowed), kind) if *counted == kind => {
                let count = value.items().count() + value.members().count();
                budget.spend(count / 2)?;
                allowed.contains(&count)
            }
            (Test::Pattern(pattern), Kind::String) => {
                budget.read(value.text())?;
                self.is_found(*pattern, &value.string())?
            }
            (Test::UniqueItems, _) => !has_repeats(value, budget)?,
            (Test::DependentRequired { with, names }, _) => {
                !self.has_member(value, with)? || all(names, |name| self.has_member(value, name))?
            }
            _ => true,
        })
    }

    /// Gives each member of `object` to `visit` with each subschema that applies, and checks what is required.
    pub(super) fn members(
        &mut self,
        rules: &'p Members,
        object: Node<'_>,
        mut visit: impl FnMut(&mut Self, usize, Node<'_>, Via<'p>) -> Metered<bool>,
    ) -> Metered<bool> {
        let mut required = 0;
        let passes = all(object.members(), |(key, value)| {
            self.budget.read(key.text())?;
            let name = key.string();
            let property = rules.property(&name);
            required += usize::from(property.is_some_and(|property| property.is_required));
            let mut is_listed = false;
            if let Some((property, schema)) = property.and_then(|property| Some((property, property.schema?)))
            {
                is_listed = true;
                if !visit(self, schema, value, Via::Property(&property.name))? {
                    return Ok(false);
                }
            }
            for &(pattern, schema) in &rules.patterned {
                if self.is_found(pattern, &name)? {
                    is_listed = true;
                    if !visit(self, schema, value, Via::Pattern)? {
                        return Ok(false);
                    }
                }
            }
            rules
                .additional
                .filter(|_| !is_listed)
                .map_or(Ok(true), |schema| visit(self, schema, value, Via::Additional))
        })?;
        // No key is repeated, so counting them is enough.
        Ok(passes && (required == rules.required || object.kind() != Kind::Object))
    }

    /// The same for the items of `array`.
    pub(super) fn items(
        &mut self,
        first: &[usize],
        rest: Option<usize>,
        array: Node<'_>,
        mut visit: impl FnMut(&mut Self, usize, Node<'_>, Via<'p>) -> Metered<bool>,
    ) -> Metered<bool> {
        let applied = array
            .items()
            .enumerate()
            .map_while(|(at, item)| Some((at, item, first.get(at).copied().or(rest)?)));
        all(applied, |(at, item, schema)| visit(self, schema, item, Via::Item(at)))
    }

    /// The subschema that a conditional test applies to `value`.
    pub(super) fn branch(
        &mut self,
        test: &Test,
        value: Node<'_>,
        tracked: Tracked,
    ) -> Metered<Option<usize>> {
        Ok(match test {
            Test::If { condition, then, otherwise } => {
                if self.apply(*condition, value, tracked)? {
                    *then
                } else {
                    *otherwise
                }
            }
            Test::DependentSchema { with, schema } => self.has_member(value, with)?.then_some(*schema),
            _ => None,
        })
    }

    pub(super) fn count_fitting(
        &mut self,
        schemas: &[usize],
        value: Node<'_>,
        tracked: Tracked,
        enough: usize,
    ) -> Metered<usize> {
        let mut count = 0;
        all(schemas, |schema| {
            count += usize::from(self.apply(*schema, value, tracked)?);
            Ok(count < enough)
        })?;
        Ok(count)
    }

    fn count_contained(&mut self, schema: usize, array: Node<'_>, tracked: Tracked) -> Metered<usize> {
        let mut count = 0;
        for item in array.items() {
            if self.fits(schema, item)? {
                count += 1;
                self.note_evaluated(item, tracked)?;
            }
        }
        Ok(count)
    }

    fn rest_fits(&mut self, schema: usize, value: Node<'_>, tracked: Tracked) -> Metered<bool> {
        let evaluated = &self.evaluated[tracked.unwrap_or_default()..];
        self.budget.spend(2 * evaluated.len())?;
        let evaluated: HashSet<u32> = evaluated.iter().copied().collect();
        let parts = value.items().chain(value.members().map(|(_, member)| member));
        all(parts.filter(|part| !evaluated.contains(&part.id())), |part| {
            self.note_evaluated(part, tracked)?;
            self.fits(schema, part)
        })
    }

    #[inline]
    fn note_evaluated(&mut self, part: Node<'_>, tracked: Tracked) -> Metered<()> {
        if tracked.is_some() {
            // More than the time that it takes, so that the budget bounds this memory too.
            self.budget.spend(8)?;
            self.evaluated.push(part.id());
        }
        Ok(())
    }

    pub(super) fn has_member(&mut self, object: Node<'_>, name: &str) -> Metered<bool> {
        all(object.members(), |(key, _)| self.budget.read(key.text()).map(|()| key.string() != name))
            .map(|lacks| !lacks)
    }

    fn is_found(&mut self, pattern: usize, text: &str) -> Metered<bool> {
        self.program.patterns[pattern].is_found(text, &mut self.visits, &mut self.budget)
    }
}

#[inline]
fn all<T>(items: impl IntoIterator<Item = T>, mut test: impl FnMut(T) -> Metered<bool>) -> Metered<bool> {
    for item in items {
        if !test(item)? {
            return Ok(false);
        }
    }
    Ok(true)
}
