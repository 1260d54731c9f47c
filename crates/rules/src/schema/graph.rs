//! The subschemas that a schema's root can reach, and the bounds on their number and nesting. Nothing is compiled.

use std::collections::{HashMap, HashSet};
use std::ptr;

use referencing::{Draft, Registry};
use serde_json::Value;

use super::keywords::{Applies, subschemas};
use super::{SchemaError, members};

const MAX_SUBSCHEMAS: usize = 10_000;
const MAX_PATTERNS: usize = 256;
/// References and combinators inside one another, all applied to one value.
const MAX_CHAIN: usize = 32;
/// Validation recurses once for each link of a chain at each level of the value. This many fit a 2 MiB stack.
const MAX_RECURSION: usize = 512;
const MAX_BASE_BYTES: usize = 8_000_000;
const BASE: &str = "json-schema:///";

/// The root is the first part.
pub(super) struct Graph<'s> {
    pub(super) parts: Vec<Part<'s>>,
    numbers: HashMap<*const Value, usize>,
    /// The greatest nesting that is safe to validate.
    pub(super) max_depth: usize,
    /// The most subschemas that one of them applies to one value, counting repeats.
    pub(super) most_applied: usize,
}

/// One subschema.
pub(super) struct Part<'s> {
    pub(super) schema: &'s Value,
    pub(super) draft: Draft,
    /// Where its `$ref` leads.
    pub(super) reference: Option<usize>,
    /// Whether there is more than one way to it.
    pub(super) is_shared: bool,
    in_place: Vec<usize>,
}

/// What applying one subschema to one value leads to.
#[derive(Clone, Copy)]
enum Cost {
    Unknown,
    Counting,
    Known { chain: usize, applied: usize },
}

/// Resolves the references of `schema`, and hands its graph to `read`. It fetches nothing.
pub(super) fn with_graph<T>(schema: Value, read: impl FnOnce(&Graph<'_>) -> T) -> Result<T, SchemaError> {
    let draft = Draft::Draft202012.detect(&schema);
    if draft == Draft::Unknown {
        return Err(SchemaError::Dialect(schema["$schema"].to_string()));
    }
    within(base_bytes(&schema, 0), MAX_BASE_BYTES, "bytes of $id, counted once for each part inside it")?;
    let registry = Registry::new().draft(draft).add(BASE, draft.create_resource_ref(&schema))?.prepare()?;
    let mut graph =
        Graph { parts: Vec::new(), numbers: HashMap::new(), max_depth: MAX_RECURSION, most_applied: 1 };
    graph.resolve(&schema, draft, &registry)?;
    let mut costs = vec![Cost::Unknown; graph.parts.len()];
    for part in 0..graph.parts.len() {
        let (chain, applied) = graph.cost(part, 1, &mut costs)?;
        graph.max_depth = graph.max_depth.min(MAX_RECURSION / chain);
        graph.most_applied = graph.most_applied.max(applied);
    }
    Ok(read(&graph))
}

impl<'s> Graph<'s> {
    /// The number of the part that `schema` is, if it is one.
    pub(super) fn number(&self, schema: &Value) -> Option<usize> {
        self.numbers.get(&ptr::from_ref(schema)).copied()
    }

    fn resolve(
        &mut self,
        root: &'s Value,
        draft: Draft,
        registry: &'s Registry<'s>,
    ) -> Result<(), SchemaError> {
        let resolver = registry.resolver(referencing::uri::from_str(BASE)?);
        let mut resolvers = vec![resolver.in_subresource(draft.create_resource_ref(root))?];
        self.reach(root, draft);
        let (mut patterns, mut at) = (HashSet::new(), 0);
        while let Some(resolver) = resolvers.get(at).cloned() {
            let Part { schema, draft, .. } = self.parts[at];
            if schema.get("$dynamicRef").or(schema.get("$recursiveRef")).is_some() {
                return Err(SchemaError::DynamicReference);
            }
            patterns
                .extend(schema["pattern"].as_str().into_iter().chain(members(&schema["patternProperties"])));
            within(patterns.len(), MAX_PATTERNS, "patterns")?;
            let mut edges = Vec::new();
            if let Some(reference) = schema["$ref"].as_str() {
                edges.push((Applies::InPlace, resolver.lookup(reference)?.into_inner()));
            }
            let has_reference = !edges.is_empty();
            for (to, inner) in subschemas(schema).into_iter().filter(|(to, _)| *to != Applies::Never) {
                let draft = draft.detect(inner);
                edges.push((to, (inner, resolver.in_subresource(draft.create_resource_ref(inner))?, draft)));
            }
            for (to, (inner, resolver, draft)) in edges {
                let number = self.reach(inner, draft);
                resolvers.extend((number == resolvers.len()).then_some(resolver));
                self.parts[at].in_place.extend((to == Applies::InPlace).then_some(number));
            }
            self.parts[at].reference = self.parts[at].in_place.first().copied().filter(|_| has_reference);
            within(self.parts.len(), MAX_SUBSCHEMAS, "subschemas")?;
            at += 1;
        }
        Ok(())
    }

    /// Notes one way to a subschema, and gives its number.
    fn reach(&mut self, schema: &'s Value, draft: Draft) -> usize {
        let number = *self.numbers.entry(schema).or_insert(self.parts.len());
        match self.parts.get_mut(number) {
            Some(known) => known.is_shared = true,
            None => self.parts.push(Part {
                schema,
                draft,
                reference: None,
                is_shared: false,
                in_place: Vec::new(),
            }),
        }
        number
    }

    /// The longest chain from this part, and how many subschemas it applies to one value, counting repeats.
    fn cost(&self, part: usize, depth: usize, costs: &mut [Cost]) -> Result<(usize, usize), SchemaError> {
        const CHAINED: &str = "references and combinators inside one another";
        match costs[part] {
            Cost::Known { chain, applied } => return Ok((chain, applied)),
            Cost::Counting => return Err(SchemaError::Cycle),
            Cost::Unknown => costs[part] = Cost::Counting,
        }
        within(depth, MAX_CHAIN, CHAINED)?;
        let (mut chain, mut applied) = (1, 1);
        for &next in &self.parts[part].in_place {
            let below = self.cost(next, depth + 1, costs)?;
            chain = chain.max(below.0 + 1);
            applied += below.1;
        }
        within(chain, MAX_CHAIN, CHAINED)?;
        within(applied, MAX_SUBSCHEMAS, "subschemas for one value, once its references are followed")?;
        costs[part] = Cost::Known { chain, applied };
        Ok((chain, applied))
    }
}

/// The resolver may copy, for each object, all the ids around it. A reference can lead anywhere, so all count.
fn base_bytes(value: &Value, outer: usize) -> usize {
    let ids = ["$id", "id"].into_iter().filter_map(|keyword| value[keyword].as_str());
    let base = ids.map(str::len).fold(outer, usize::saturating_add);
    let members = value.as_object().into_iter().flat_map(|members| members.values());
    let inner = members.chain(value.as_array().into_iter().flatten()).map(|part| base_bytes(part, base));
    inner.fold(if value.is_object() { base } else { 0 }, usize::saturating_add)
}

fn within(count: usize, bound: usize, what: &'static str) -> Result<(), SchemaError> {
    if count > bound { Err(SchemaError::TooComplex { what, bound }) } else { Ok(()) }
}

impl From<referencing::Error> for SchemaError {
    fn from(error: referencing::Error) -> Self {
        match error {
            referencing::Error::Unretrievable { uri, .. } => Self::Reference(uri),
            other => Self::Reference(other.to_string()),
        }
    }
}
