//! From the subschemas of a [`Graph`] to a [`Program`]. Apart from patterns, which have a budget, the cost is linear.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::collections::{BTreeMap, HashMap};

use hostward_wire::json::Kind;
use referencing::Draft;
use serde_json::Value;

use super::budget::Budget;
use super::equality::Choices;
use super::graph::{Graph, Part};
use super::pattern::{self, Pattern};
use super::program::{Check, Members, Program, Property, Subschema, Test, Types, rank};
use super::repair::Unenforced;
use super::violation::quote;
use super::{members, strings};
use crate::decimal::Decimal;

pub(super) fn compile(graph: &Graph<'_>, unenforced: Unenforced) -> Program {
    let mut compiler = Compiler {
        graph,
        patterns: Vec::new(),
        known_patterns: HashMap::new(),
        budget: Budget::new(pattern::MAX_FOR_ALL),
        unenforced,
        checks: Vec::new(),
    };
    let mut subschemas: Vec<_> = graph.parts.iter().map(|part| compiler.subschema(part)).collect();
    // After the graph's own comes one that admits everything.
    subschemas.push(Subschema {
        types: Types::new([].into_iter(), false),
        checks: Vec::new(),
        is_shared: false,
    });
    let Compiler { patterns, unenforced, .. } = compiler;
    let checks: usize = subschemas.iter().map(|subschema| 1 + subschema.checks.len()).sum();
    // No verdict is remembered while an `unevaluated…` keyword waits, so shared subschemas can then multiply.
    let multiplies =
        subschemas.iter().any(Subschema::has_unevaluated) && subschemas.iter().any(|one| one.is_shared);
    let searches =
        patterns.iter().map(Pattern::steps_per_byte).sum::<Option<usize>>().filter(|_| !multiplies);
    let steps_per_byte =
        searches.map_or(usize::MAX, |steps| (steps + checks).saturating_mul(graph.most_applied));
    Program { subschemas, patterns, unenforced, max_depth: graph.max_depth, steps_per_byte }
}

struct Compiler<'g> {
    graph: &'g Graph<'g>,
    patterns: Vec<Pattern>,
    known_patterns: HashMap<&'g str, Option<usize>>,
    budget: Budget,
    unenforced: Unenforced,
    /// Those of the subschema in hand.
    checks: Vec<Check>,
}

impl<'g> Compiler<'g> {
    fn subschema(&mut self, part: &Part<'g>) -> Subschema {
        let &Part { mut schema, draft, reference, .. } = part;
        if schema == false {
            self.add(Test::Never, "is not allowed");
        }
        if let Some(target) = reference {
            self.add(Test::AllOf(vec![target]), "");
            // Until 2019-09, a reference stands for the whole of its subschema.
            if draft < Draft::Draft201909 {
                schema = &Value::Null;
            }
        }
        self.choices(schema, draft);
        self.numbers(schema);
        self.sizes(schema);
        if let Some(source) = schema["pattern"].as_str() {
            match self.pattern(source) {
                Some(pattern) => {
                    self.add(
                        Test::Pattern(pattern),
                        format!("must match the pattern {}", quote(&schema["pattern"])),
                    );
                }
                None => self.pass_over("pattern"),
            }
        }
        self.arrays(schema, draft);
        self.objects(schema);
        self.dependencies(schema, draft);
        self.combinators(schema, draft);
        let types = schema["type"].as_str().into_iter().chain(strings(&schema["type"]));
        Subschema {
            types: Types::new(types, draft == Draft::Draft4),
            checks: std::mem::take(&mut self.checks),
            is_shared: part.is_shared,
        }
    }

    fn choices(&mut self, schema: &Value, draft: Draft) {
        if let Some(values) = schema["enum"].as_array() {
            self.add(Test::Among(Choices::new(values)), format!("must be one of {}", quote(&schema["enum"])));
        }
        if let Some(value) = schema.get("const").filter(|_| draft > Draft::Draft4) {
            self.add(
                Test::Among(Choices::new(std::slice::from_ref(value))),
                format!("must be {}", quote(value)),
            );
        }
    }

    fn numbers(&mut self, schema: &Value) {
        // Draft 4 makes a bound exclusive with a flag beside it.
        let (above, below) = ((Greater..=Greater, "greater than"), (Less..=Less, "less than"));
        let least =
            if schema["exclusiveMinimum"] == true { above.clone() } else { (Equal..=Greater, "at least") };
        let most = if schema["exclusiveMaximum"] == true { below.clone() } else { (Less..=Equal, "at most") };
        let bounds =
            [("minimum", least), ("maximum", most), ("exclusiveMinimum", above), ("exclusiveMaximum", below)];
        for (keyword, (orderings, words)) in bounds {
            match schema[keyword].as_number().map(|limit| Decimal::new(limit.as_str())) {
                Some(Some(limit)) => {
                    self.add(
                        Test::Bound(limit, orderings),
                        format!("must be {words} {}", quote(&schema[keyword])),
                    );
                }
                Some(None) => self.pass_over(keyword),
                None => {}
            }
        }
        match schema["multipleOf"].as_number().map(|step| Decimal::new(step.as_str())?.to_divisor()) {
            Some(Some(step)) => {
                self.add(
                    Test::MultipleOf(step),
                    format!("must be a multiple of {}", quote(&schema["multipleOf"])),
                );
            }
            Some(None) => self.pass_over("multipleOf"),
            None => {}
        }
    }

    fn sizes(&mut self, schema: &Value) {
        for (kind, least, most, what) in [
            (Kind::String, "minLength", "maxLength", "characters"),
            (Kind::Array, "minItems", "maxItems", "items"),
            (Kind::Object, "minProperties", "maxProperties", "properties"),
        ] {
            if let Some(least) = count(&schema[least]) {
                self.add(Test::Count(kind, least..=usize::MAX), format!("must have at least {least} {what}"));
            }
            if let Some(most) = count(&schema[most]) {
                self.add(Test::Count(kind, 0..=most), format!("must have at most {most} {what}"));
            }
        }
    }

    fn arrays(&mut self, schema: &Value, draft: Draft) {
        let (first, rest) = match &schema["items"] {
            items if draft == Draft::Draft202012 => (self.list(&schema["prefixItems"]), items),
            items @ Value::Array(_) => (self.list(items), &schema["additionalItems"]),
            items => (Vec::new(), items),
        };
        let rest = self.graph.number(rest);
        if rest.is_some() || !first.is_empty() {
            self.add(Test::Items { first, rest }, "");
        }
        if schema["uniqueItems"] == true {
            self.add(Test::UniqueItems, "must not repeat an item");
        }
        if let Some(contained) = self.graph.number(&schema["contains"]).filter(|_| draft > Draft::Draft4) {
            let bound = |keyword: &str| count(&schema[keyword]).filter(|_| draft >= Draft::Draft201909);
            let count = bound("minContains").unwrap_or(1)..=bound("maxContains").unwrap_or(usize::MAX);
            let test = Test::Contains { schema: contained, count, evaluates: draft == Draft::Draft202012 };
            self.add(test, breaks("contains"));
        }
    }

    fn objects(&mut self, schema: &'g Value) {
        let mut named = BTreeMap::new();
        let required = strings(&schema["required"]).map(|name| (name, true));
        for (name, is_required) in members(&schema["properties"]).map(|name| (name, false)).chain(required) {
            let schema = self.graph.number(&schema["properties"][name]);
            named.insert(rank(name), Property { name: name.to_owned(), schema, is_required });
        }
        let patterned = schema["patternProperties"].as_object().into_iter().flatten();
        let patterned: Option<Vec<_>> =
            patterned.map(|(source, inner)| self.pattern(source).zip(self.graph.number(inner))).collect();
        let mut additional = self.graph.number(&schema["additionalProperties"]);
        if patterned.is_none() {
            self.pass_over("patternProperties");
            // Otherwise this, or `unevaluatedProperties`, would refuse what the patterns were there to allow.
            additional
                .replace(self.graph.parts.len())
                .into_iter()
                .for_each(|_| self.pass_over("additionalProperties"));
        }
        let patterned = patterned.unwrap_or_default();
        if named.is_empty() && patterned.is_empty() && additional.is_none() {
            return;
        }
        let demand = match patterned.is_empty() {
            true => {
                format!("may have only the properties {}", quote(&members(&schema["properties"]).collect()))
            }
            false => UNLISTED.to_owned(),
        };
        let required = named.values().filter(|property| property.is_required).count();
        let named = named.into_values().collect();
        self.add(Test::Members(Members { named, required, patterned, additional }), demand);
    }

    fn dependencies(&mut self, schema: &Value, draft: Draft) {
        if let Some(names) = self.graph.number(&schema["propertyNames"]).filter(|_| draft > Draft::Draft4) {
            self.add(Test::PropertyNames(names), breaks("propertyNames"));
        }
        let keywords = ["dependencies", "dependentRequired", "dependentSchemas"];
        let known = &keywords[..if draft < Draft::Draft201909 { 1 } else { 3 }];
        for (with, needed) in known.iter().filter_map(|keyword| schema[keyword].as_object()).flatten() {
            if needed.is_array() {
                let demand = format!(
                    "must have the properties {} beside {}",
                    quote(needed),
                    quote(&with.as_str().into())
                );
                let names = strings(needed).map(str::to_owned).collect();
                self.add(Test::DependentRequired { with: with.clone(), names }, demand);
            } else if let Some(schema) = self.graph.number(needed) {
                self.add(Test::DependentSchema { with: with.clone(), schema }, "");
            }
        }
    }

    fn combinators(&mut self, schema: &Value, draft: Draft) {
        let lists: [(_, fn(_) -> _); 3] =
            [("allOf", Test::AllOf), ("anyOf", Test::AnyOf), ("oneOf", Test::OneOf)];
        for (keyword, test) in lists.into_iter().filter(|(keyword, _)| schema[keyword].is_array()) {
            self.add(test(self.list(&schema[keyword])), "fits none of its alternatives");
        }
        let graph = self.graph;
        let since = |first: Draft, keyword: &str| graph.number(&schema[keyword]).filter(|_| draft >= first);
        if let Some(inner) = since(Draft::Draft4, "not") {
            self.add(Test::Not(inner), breaks("not"));
        }
        if let [Some(condition), then, otherwise] =
            ["if", "then", "else"].map(|keyword| since(Draft::Draft7, keyword))
        {
            self.add(Test::If { condition, then, otherwise }, "");
        }
        if let Some(inner) = since(Draft::Draft201909, "unevaluatedItems") {
            self.add(Test::Unevaluated(Kind::Array, inner), breaks("unevaluatedItems"));
        }
        if let Some(inner) = since(Draft::Draft201909, "unevaluatedProperties") {
            self.add(Test::Unevaluated(Kind::Object, inner), UNLISTED);
        }
    }

    /// A server writes its patterns for its own language's engine, so some cannot be used.
    fn pattern(&mut self, source: &'g str) -> Option<usize> {
        *self.known_patterns.entry(source).or_insert_with(|| {
            self.patterns.push(Pattern::new(source, &mut self.budget)?);
            Some(self.patterns.len() - 1)
        })
    }

    fn list(&self, schemas: &Value) -> Vec<usize> {
        schemas.as_array().into_iter().flatten().filter_map(|schema| self.graph.number(schema)).collect()
    }

    /// A test that only hands its value or its parts on has no demand of its own.
    fn add(&mut self, test: Test, demand: impl Into<String>) {
        self.checks.push(Check { test, demand: demand.into() });
    }

    fn pass_over(&mut self, keyword: &str) {
        self.unenforced.insert(keyword.to_owned());
    }
}

const UNLISTED: &str = "has a property that the schema does not list";

fn breaks(keyword: &str) -> String {
    format!("breaks the schema's `{keyword}` rule")
}

/// A count may be written `2.0`, and one that is too large for any value becomes the largest there is.
fn count(limit: &Value) -> Option<usize> {
    limit.as_f64().map(|limit| limit as usize)
}
