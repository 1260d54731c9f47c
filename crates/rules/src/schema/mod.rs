//! Validation against a server's JSON Schema: offline, within a budget, and compiled once, on first use.
//!
//! The server chooses both the schema and the value, and a general validator can be neither metered nor stopped.
//! So this one counts its steps. It reads the text of a value where it lies, and builds no tree.

mod budget;
mod compile;
mod equality;
mod evaluate;
mod graph;
mod keywords;
mod pattern;
mod program;
mod prune;
mod repair;
mod violation;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::OnceLock;

use hostward_content::Conformance;
use hostward_wire::json::{self, Index, Object};
use serde_json::{Number, Value};

use budget::{Budget, Exhausted};
use evaluate::Evaluation;
use graph::{Graph, with_graph};
pub(crate) use keywords::{applied_to_root, holds_schemas, strip_keywords};
use program::Program;
pub(crate) use prune::prune;
pub(crate) use repair::repair;
use repair::{Unenforced, admit_defaults, admit_null, only_annotates};
pub use violation::Violations;

/// At most a few milliseconds.
const QUICK_STEPS: usize = 500_000;
/// The same for a schema without patterns, in values and words of text.
const QUICK_TO_COMPILE: usize = 2000;
const TOO_COSTLY: &str = "checking the value against its schema would exceed the validation budget; send fewer \
                          items, shorter text or plainer numbers";

/// One JSON Schema.
pub struct Schema {
    value: Value,
    program: OnceLock<Result<Program, SchemaError>>,
}

/// Why a schema cannot be used. The message is for the operator: it may quote the server.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SchemaError {
    /// `$schema` names something other than a published draft.
    #[error("declares the dialect {0}, which is not supported (drafts 4, 6, 7, 2019-09 and 2020-12 are)")]
    Dialect(String),
    /// A reference leads out of the schema, or nowhere.
    #[error("has a $ref that is not inside it, and none is ever fetched ({0})")]
    Reference(String),
    /// What such a reference costs cannot be told before a value is seen.
    #[error("uses $dynamicRef or $recursiveRef, which are not supported")]
    DynamicReference,
    /// A subschema applies itself to the same value again.
    #[error("has a $ref that leads back to itself without entering a property or an item")]
    Cycle,
    /// It is past one of the fixed bounds.
    #[error("has more than {bound} {what}")]
    TooComplex {
        /// What was counted.
        what: &'static str,
        /// How many there may be.
        bound: usize,
    },
}

impl Schema {
    /// Keeps the schema. Nothing is compiled yet.
    pub fn new(value: Value) -> Self {
        Self { value, program: OnceLock::new() }
    }

    /// The schema as JSON.
    pub fn as_value(&self) -> &Value {
        &self.value
    }

    /// Says whether the schema can be used, from its dialect, its references and its size. It compiles and keeps
    /// nothing, so it may be asked of a definition that nobody has reviewed.
    pub fn check(&self) -> Result<(), SchemaError> {
        self.read(|_, _| ())
    }

    /// Checks a value, and says what is wrong with it. Nothing fits a schema that cannot be used.
    pub fn validate(&self, instance: &Value) -> Result<(), Violations> {
        let Ok(program) = self.program() else {
            return Err(Violations::whole("the pinned schema cannot be used; run `hostward pin` to see why"));
        };
        let text = json::raw(instance);
        let Some(index) = Index::new(text.get()).filter(|index| index.depth() <= program.max_depth) else {
            let depth = program.max_depth;
            return Err(Violations::whole(&format!("this schema allows at most {depth} levels of nesting")));
        };
        let mut evaluation = Evaluation::new(program, Budget::for_value(text.get().len()));
        match evaluation.fits(0, index.root()) {
            Ok(true) => Ok(()),
            Ok(false) => Err(Violations::describe(evaluation, index.root())),
            Err(Exhausted) => Err(Violations::whole(TOO_COSTLY)),
        }
    }

    /// The verdict of [`Self::validate`] on JSON text. A duplicate key breaks any schema, and half a surrogate pair
    /// counts as U+FFFD.
    pub fn judge(&self, text: &str) -> Conformance {
        let (Ok(program), Some(index)) = (self.program(), Index::new(text)) else {
            return Conformance::Breaks;
        };
        if index.depth() > program.max_depth || index.has_duplicate_key() {
            return Conformance::Breaks;
        }
        let fits = Evaluation::new(program, Budget::for_value(text.len())).fits(0, index.root());
        fits.map_or(Conformance::TooCostly, Conformance::from)
    }

    /// Whether a value of this many bytes can be validated on a thread that serves others, compiling included.
    pub fn is_quick(&self, bytes: usize) -> bool {
        let is_quick = |program: &Program| program.steps_per_byte.saturating_mul(bytes) <= QUICK_STEPS;
        let is_ready =
            self.program.get().is_some() || compiles_quickly(&self.value, &mut Budget::new(QUICK_TO_COMPILE));
        is_ready && self.program().iter().all(is_quick)
    }

    /// The keywords that are passed over somewhere, because the schema gives them a value that cannot be used.
    /// This compiles the schema and does not keep it, since a review asks it of every tool.
    pub fn unenforced(&self) -> impl Iterator<Item = String> + use<> {
        self.read(compile::compile).into_iter().flat_map(|program| program.unenforced)
    }

    /// Whether it breaks the rules of its dialect, and is used all the same.
    pub(crate) fn has_slips(&self) -> bool {
        let mut repaired = self.value.clone();
        repair(&mut repaired);
        repaired != self.value || self.unenforced().next().is_some()
    }

    /// Whether it has no keyword that could refuse a value, as `{}` has none.
    pub(crate) fn says_nothing(&self) -> bool {
        members(&self.value).all(only_annotates)
    }

    /// The names that the schema gives to members of the object at its root.
    pub fn parameters(&self) -> BTreeSet<&str> {
        let parts = applied_to_root(&self.value).into_iter().filter_map(|at| self.value.pointer(&at));
        parts.flat_map(|part| members(&part["properties"]).chain(strings(&part["required"]))).collect()
    }

    fn program(&self) -> &Result<Program, SchemaError> {
        self.program.get_or_init(|| self.read(compile::compile))
    }

    /// Hands `reader` the schema as it is enforced, and the keywords that were dropped to make it so.
    fn read<T>(&self, reader: impl FnOnce(&Graph<'_>, Unenforced) -> T) -> Result<T, SchemaError> {
        let mut schema = self.value.clone();
        let unenforced = repair(&mut schema);
        admit_defaults(&mut schema);
        admit_null(&mut schema);
        with_graph(schema, |graph| reader(graph, unenforced))
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Schema").field(&self.value).finish()
    }
}

fn compiles_quickly(schema: &Value, budget: &mut Budget) -> bool {
    budget.read(schema.as_str().or(schema.as_number().map(Number::as_str)).unwrap_or_default()).is_ok()
        && schema.as_array().into_iter().flatten().all(|item| compiles_quickly(item, budget))
        && schema.as_object().into_iter().flatten().all(|(key, member)| {
            !key.starts_with("pattern") && budget.read(key).is_ok() && compiles_quickly(member, budget)
        })
}

fn members(object: &Value) -> impl Iterator<Item = &str> {
    object.as_object().into_iter().flat_map(Object::keys).map(String::as_str)
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}
