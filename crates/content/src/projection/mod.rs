//! `keep`, `extract` and `template`: which fields of a result survive, and how they are shown.

mod extract;
mod rest;
mod schema;
mod template;
mod walk;

use serde_json::Value;

pub use self::extract::Extract;
pub use self::rest::Rest;
pub(crate) use self::rest::{NOTE, Whole};
pub use self::template::Template;
pub(crate) use self::walk::clipped;
use crate::admit::{Failure, Pass};
use crate::json::{Json, Object};
use crate::path::Step;
use crate::reply::{Material, open_wrapper};
use crate::{FieldRule, Masker, Path, RuleError};

/// The member that holds a projected value whose root may not be an object, which older clients require.
pub(crate) const WRAPPER: &str = "result";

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
    rest: Option<Rest>,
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
        Ok(Some(Self { keep, extract, template, schema, rest: None }))
    }

    /// Keeps the rest of a tool's result within reach.
    pub fn with_rest(mut self, rest: Rest) -> Result<Self, RuleError> {
        if self.schema["properties"].get(NOTE).is_some() {
            return Err(RuleError::new(
                format!("`rest` needs the name `{NOTE}`"),
                "remove that path from `keep`",
            ));
        }
        // A result may have none of the kept fields.
        self.schema.as_object_mut().map(|schema| schema.shift_remove("required"));
        self.schema["properties"][NOTE] = serde_json::json!({ "type": "string" });
        Ok(Self { rest: Some(rest), ..self })
    }

    /// What becomes of the fields that are not kept; `None` if they are dropped.
    pub fn rest(&self) -> Option<Rest> {
        self.rest
    }

    /// The `outputSchema` to advertise. Its root is always an object.
    pub fn output_schema(&self) -> &Value {
        &self.schema
    }

    /// Whether a rule keeps values that can taint. A key of an object that `*` matches taints as well, which only a result shows.
    pub fn taints(&self) -> bool {
        self.rest == Some(Rest::HandleOrWhole) || self.keep.iter().any(|kept| kept.rule.taints())
    }

    /// Whether its cost can grow faster than the result does.
    pub fn may_repeat_work(&self) -> bool {
        self.extract.is_some() || self.template.is_some()
    }

    /// Whether a rule makes handles.
    pub fn makes_handles(&self) -> bool {
        self.rest.is_some()
            || self.keep.iter().any(|kept| matches!(kept.rule, FieldRule::Handle | FieldRule::OrHandle(_)))
    }

    /// The projected value in an admitted tool result, where paths address it as they do the server's own.
    pub fn kept_in<'v>(&self, result: &'v Value) -> &'v Value {
        let structured = &result["structuredContent"];
        if is_wrapped(&self.keep) { &structured[WRAPPER] } else { structured }
    }

    /// The kept paths with their rules, strictest first.
    pub fn fields(&self) -> impl Iterator<Item = (&Path, &FieldRule)> {
        self.keep.iter().map(|kept| (&kept.path, &kept.rule))
    }
}

impl Projection {
    /// The projected value as JSON, with an object at its root.
    pub(crate) fn apply(&self, material: &Material<'_>, pass: &mut Pass<'_>) -> Result<String, Failure> {
        pass.projected = true;
        if self.keep.is_empty() {
            return Ok(Object::new().end());
        }
        let value = match self.records(material, pass.admission.masker)? {
            Some(records) => {
                // An error in prose and an empty answer look alike from here.
                if records == "[]" && !material.prose().trim().is_empty() {
                    pass.note("The server replied with text in which `extract` matched nothing.");
                }
                walk::project(&self.keep, Json::written(&records), true, pass)
            }
            None => self.project_json(material, pass),
        };
        value.map(|value| self.rooted(value)).ok_or(Failure::Unfit)
    }

    /// The same, but paths address the JSON of `whole` if it has any. `None` if no path fits.
    pub(crate) fn apply_to_whole(
        &self,
        whole: &Whole,
        material: &Material<'_>,
        pass: &mut Pass<'_>,
    ) -> Option<String> {
        pass.projected = true;
        let json = whole.json.as_deref().filter(|_| self.extract.is_none());
        let value = json.and_then(|json| walk::project(&self.keep, Json::written(json), false, pass));
        value.map(|value| self.rooted(value)).or_else(|| self.apply(material, pass).ok())
    }

    /// Whether a path reaches into a list.
    pub(crate) fn lists(&self) -> bool {
        self.keep.iter().any(|kept| !kept.path.is_singular())
    }

    /// The first item of a kept list, in the operator's words.
    pub(crate) fn example_path(&self) -> String {
        let first_item = |kept: &Kept| {
            let at = kept.path.steps.iter().position(|step| step.name().is_none())?;
            Some(Path { steps: [&kept.path.steps[..at], &[Step::Index(0)]].concat() }.to_string())
        };
        self.keep.iter().find_map(first_item).unwrap_or_else(|| "$".into())
    }

    fn rooted(&self, value: String) -> String {
        if is_wrapped(&self.keep) { Object::new().json(WRAPPER, &value).end() } else { value }
    }

    /// The projected value as text, with its media type.
    pub(crate) fn apply_as_text(
        &self,
        material: &Material<'_>,
        pass: &mut Pass<'_>,
    ) -> Result<(String, &'static str), Failure> {
        let value = self.apply(material, pass)?;
        let rendered = self.render(Json::written(&value), pass);
        Ok(rendered.map_or((value, "application/json"), |text| (text, "text/plain")))
    }

    /// The template's wording of `value`; `None` if there is no template or it failed.
    pub(crate) fn render(&self, value: Json<'_>, pass: &mut Pass<'_>) -> Option<String> {
        let rendered = self.template.as_ref()?.render(value);
        rendered
            .map_err(|why| pass.note(format!("The template failed ({why}), so this is shown as JSON.")))
            .ok()
    }

    /// What `extract` makes of the text. Masking comes first, since a group could end inside a secret.
    pub(crate) fn records(
        &self,
        material: &Material<'_>,
        masker: &Masker,
    ) -> Result<Option<String>, Failure> {
        let records = |extract: &Extract| extract.records(&masker.mask(&material.prose()));
        self.extract.as_ref().map(|extract| records(extract).ok_or(Failure::CostlyExtract)).transpose()
    }

    fn project_json(&self, material: &Material<'_>, pass: &mut Pass<'_>) -> Option<String> {
        if material.has_unused_json() {
            pass.note("The server sent JSON in several blocks, and only the first was read.");
        }
        let json = material.json();
        let json = Json::written(&json);
        let Some((key, inner)) = open_wrapper(json) else {
            return walk::project(&self.keep, json, false, pass);
        };
        walk::project(&self.keep, Json::written(&inner), false, pass).or_else(|| {
            // The field that the operator named just happens to hold JSON.
            let is_named = |kept: &Kept| matches!(&kept.path.steps[..], [Step::Name(name)] if *name == key);
            self.keep.iter().any(is_named).then(|| walk::project(&self.keep, json, false, pass)).flatten()
        })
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

/// The `live` paths whose step at `depth` passes `takes`.
fn following<'k>(
    live: &[&'k Kept],
    depth: usize,
    takes: impl Fn(&Step) -> bool,
) -> impl Iterator<Item = &'k Kept> {
    live.iter().copied().filter(move |kept| kept.step(depth).is_some_and(&takes))
}
