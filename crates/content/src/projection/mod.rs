//! `keep`, `extract` and `template`: which fields of a result survive, and how they are shown.

mod extract;
mod schema;
mod template;

use serde_json::Value;

pub use self::extract::Extract;
pub use self::template::Template;
use crate::path::Step;
use crate::{FieldRule, Path, RuleError};

/// The member that holds a projected value whose root may not be an object, which older clients require.
const WRAPPER: &str = "result";

/// The fields that survive, compiled once.
///
/// Where several paths reach one value the strictest rule applies, and a path that continues into an object
/// or a list takes precedence over one that ends at it.
#[derive(Debug, Clone)]
pub struct Projection {
    keep: Vec<Kept>,
    extract: Option<Extract>,
    template: Option<Template>,
    schema: Value,
}

#[derive(Debug, Clone)]
struct Kept {
    path: Path,
    rule: FieldRule,
}

impl Projection {
    /// Combines the three config keys; `None` if none is set.
    ///
    /// `extract` alone keeps every named group as text. An empty `keep` keeps nothing.
    pub fn new(
        keep: Option<Vec<(Path, FieldRule)>>,
        extract: Option<Extract>,
        template: Option<Template>,
    ) -> Result<Option<Self>, RuleError> {
        let keep = match (keep, &extract) {
            (Some(keep), _) => keep,
            (None, Some(extract)) => extract.keep_all(),
            (None, None) if template.is_none() => return Ok(None),
            (None, None) => {
                return Err(RuleError::new(
                    "a template sees only kept fields, and nothing is kept",
                    "add a `keep` table or an `extract` beside it",
                ));
            }
        };
        let mut keep: Vec<Kept> = keep.into_iter().map(|(path, rule)| Kept { path, rule }).collect();
        for (at, Kept { path, .. }) in keep.iter().enumerate() {
            if keep[..at].iter().any(|earlier| earlier.path == *path) {
                return Err(RuleError::new(format!("`{path}` is kept twice"), "remove one of its spellings"));
            }
            if let Some(extract) = &extract {
                extract.check_path(path)?;
            }
        }
        keep.sort_by_key(|kept| kept.rule.rank());
        let schema = schema::of(&keep);
        if let Some(template) = &template {
            template.check_variables(&schema["properties"])?;
        }
        Ok(Some(Self { keep, extract, template, schema }))
    }

    /// The `outputSchema` to advertise. Its root is always an object.
    pub fn output_schema(&self) -> &Value {
        &self.schema
    }

    /// Whether a rule keeps free text. A key of an object that `*` matches taints as well, which only a result shows.
    pub fn taints(&self) -> bool {
        self.keep.iter().any(|kept| kept.rule.taints())
    }

    /// Whether a rule makes handles.
    pub fn makes_handles(&self) -> bool {
        self.keep.iter().any(|kept| matches!(kept.rule, FieldRule::Handle))
    }

    /// The kept paths with their rules, strictest first.
    pub fn fields(&self) -> impl Iterator<Item = (&Path, &FieldRule)> {
        self.keep.iter().map(|kept| (&kept.path, &kept.rule))
    }
}

impl Kept {
    fn step(&self, depth: usize) -> Option<&Step> {
        self.path.steps.get(depth)
    }
}

/// Decided by the paths alone, so that the schema and every value agree.
fn is_wrapped(keep: &[Kept]) -> bool {
    !keep.iter().all(|kept| matches!(kept.step(0), Some(Step::Name(_))))
}
