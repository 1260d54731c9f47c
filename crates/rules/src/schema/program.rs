//! A compiled schema. Subschemas and patterns refer to one another by number.

use std::cmp::Ordering;
use std::ops::RangeInclusive;

use hostward_wire::json::Kind;

use super::equality::Choices;
use super::pattern::Pattern;
use super::repair::Unenforced;
use crate::decimal::{Decimal, Divisor};

pub(super) struct Program {
    /// The root is the first.
    pub(super) subschemas: Vec<Subschema>,
    pub(super) patterns: Vec<Pattern>,
    pub(super) unenforced: Unenforced,
    /// The greatest nesting that is safe to validate.
    pub(super) max_depth: usize,
    /// A generous estimate of the steps that one byte of a value can take.
    pub(super) steps_per_byte: usize,
}

pub(super) struct Subschema {
    pub(super) types: Types,
    /// Those that look at what the others have evaluated come last.
    pub(super) checks: Vec<Check>,
    /// Whether several others lead to it, so that it may meet one value again.
    pub(super) is_shared: bool,
}

/// The types that a subschema admits: a bit for each of [`Types::NAMES`].
#[derive(Clone, Copy)]
pub(super) struct Types {
    bits: u8,
    /// In draft 4, `1.0` is not an integer.
    pub(super) goes_by_spelling: bool,
}

pub(super) struct Check {
    pub(super) test: Test,
    /// What a value that fails is told. It quotes only the schema.
    pub(super) demand: String,
}

/// One keyword, or several that work together. A value of a type that it does not speak of passes.
pub(super) enum Test {
    Never,
    Among(Choices),
    /// The number compares with the limit in one of these ways.
    Bound(Decimal, RangeInclusive<Ordering>),
    MultipleOf(Divisor),
    /// Of a string's characters, an array's items or an object's members.
    Count(Kind, RangeInclusive<usize>),
    Pattern(usize),
    UniqueItems,
    Items {
        first: Vec<usize>,
        rest: Option<usize>,
    },
    Contains {
        schema: usize,
        count: RangeInclusive<usize>,
        evaluates: bool,
    },
    Members(Members),
    PropertyNames(usize),
    /// An object that has the member `with` has these too.
    DependentRequired {
        with: String,
        names: Vec<String>,
    },
    DependentSchema {
        with: String,
        schema: usize,
    },
    /// `$ref` too.
    AllOf(Vec<usize>),
    AnyOf(Vec<usize>),
    OneOf(Vec<usize>),
    Not(usize),
    If {
        condition: usize,
        then: Option<usize>,
        otherwise: Option<usize>,
    },
    /// Of an array's items or an object's members.
    Unevaluated(Kind, usize),
}

/// `properties`, `patternProperties`, `additionalProperties` and `required`, which take one pass together.
pub(super) struct Members {
    /// Sorted by [`rank`].
    pub(super) named: Vec<Property>,
    pub(super) required: usize,
    /// Each pattern with its subschema.
    pub(super) patterned: Vec<(usize, usize)>,
    pub(super) additional: Option<usize>,
}

pub(super) struct Property {
    pub(super) name: String,
    pub(super) schema: Option<usize>,
    pub(super) is_required: bool,
}

impl Members {
    #[inline]
    pub(super) fn property(&self, name: &str) -> Option<&Property> {
        /// Up to this many, comparing lengths in turn is quicker than bisection.
        const FEW: usize = 16;
        if self.named.len() <= FEW {
            return self.named.iter().find(|property| property.name == name);
        }
        let found = self.named.binary_search_by(|property| rank(&property.name).cmp(&rank(name)));
        found.ok().map(|at| &self.named[at])
    }
}

/// Most names differ in length, which is cheaper to compare than their bytes.
pub(super) fn rank(name: &str) -> (usize, &str) {
    (name.len(), name)
}

impl Subschema {
    /// Whether its checks must note which items and members they have evaluated.
    pub(super) fn has_unevaluated(&self) -> bool {
        matches!(self.checks.last(), Some(Check { test: Test::Unevaluated(..), .. }))
    }
}

impl Types {
    /// In the order of [`Kind`], and then `integer`.
    pub(super) const NAMES: [&str; 7] = ["null", "boolean", "number", "string", "array", "object", "integer"];

    /// No name admits every type.
    pub(super) fn new<'a>(names: impl Iterator<Item = &'a str>, goes_by_spelling: bool) -> Self {
        let places = names.filter_map(|name| Self::NAMES.iter().position(|known| *known == name));
        Self {
            bits: places.map(|place| 1 << place).reduce(|all, bit| all | bit).unwrap_or(u8::MAX),
            goes_by_spelling,
        }
    }

    #[inline]
    pub(super) fn has(self, kind: Kind) -> bool {
        self.bits >> kind as u8 & 1 == 1
    }

    pub(super) fn has_integers(self) -> bool {
        self.bits >> 6 & 1 == 1
    }

    pub(super) fn names(self) -> Vec<&'static str> {
        (0..Self::NAMES.len())
            .filter(|place| self.bits >> place & 1 == 1)
            .map(|place| Self::NAMES[place])
            .collect()
    }
}
