//! From a file's text to policies that are known to mean something.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::thread;

use cedar_policy::{Policy, PolicyId, PolicySet, Schema, ValidationMode, ValidationWarning, Validator};
use hostward_rules::Catalog;
use serde_json::Value;

use super::arguments::{Fields, Part};
use super::error::{Fault, File, PolicyError};
use super::syntax::{self, Usage};
use super::{Effect, Entry, Policies, SecondPass, model, scope};

/// Nesting of expressions, in which each `&&` or `||` of a chain is a level. Evaluating them recurses.
const MAX_DEPTH: usize = 32;

/// Unoptimised, Cedar reads policies with frames so large that the caller's stack may not do.
const STACK_BYTES: usize = 64 << 20;

/// Enough to fix in one sitting.
const MAX_PROBLEMS: usize = 20;

pub(crate) fn policies(text: &str, path: &Path, catalog: &Catalog) -> Result<Policies, PolicyError> {
    let file = File::new(text, path);
    thread::scope(|threads| {
        let reader =
            thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(threads, || read(&file, catalog));
        let reader = reader.map_err(|error| {
            file.error(Fault::new(format!("cannot start a thread to read it: {error}"), "try again"), 0..0)
        })?;
        reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn read(file: &File, catalog: &Catalog) -> Result<Policies, PolicyError> {
    let parsed = PolicySet::from_str_with_depth_limit(file.text(), MAX_DEPTH)
        .map_err(|errors| file.error(Fault::cedar(&errors), 0..0))?;
    if let Some(template) = parsed.templates().next() {
        let slot = template.slots().next().map(ToString::to_string).unwrap_or_default();
        let fault =
            Fault::new("nothing links templates, so this would never apply", "write the entity itself");
        return Err(file.error(fault.at(&slot), 0..file.text().len()));
    }

    let mut loaded =
        Policies { first_pass: PolicySet::new(), best_case: PolicySet::new(), entries: HashMap::new() };
    let (mut names, mut errors) = (HashSet::new(), Vec::new());
    let (mut place, mut line) = (0..0, 1);
    // Cedar numbers policies in the file's order, and shows each as it was written.
    let in_order = (0..).map_while(|order| parsed.policy(&PolicyId::new(format!("policy{order}"))));
    for policy in in_order {
        let written = policy.to_string();
        if let Some(skipped) = file.text()[place.end..].find(&written) {
            let start = place.end + skipped;
            line += file.text()[place.start..start].matches('\n').count();
            place = start..start + written.len();
        }
        let name = policy.annotation("id").map_or_else(|| format!("line {line}"), str::to_owned);
        let added = if policy.annotation("id").is_some() && !names.insert(name.clone()) {
            Err(Fault::new(format!("another policy has the id `{name}`"), "give each its own").at(&name))
        } else {
            loaded.add(policy, name, catalog)
        };
        errors.extend(added.err().map(|fault| file.error(fault, place.clone())));
        if errors.len() == MAX_PROBLEMS {
            break;
        }
    }
    let mut errors = errors.into_iter();
    let Some(mut first) = errors.next() else { return Ok(loaded) };
    first.others = errors.collect();
    Err(first)
}

impl Policies {
    fn add(&mut self, policy: &Policy, name: String, catalog: &Catalog) -> Result<(), Fault> {
        let effect = effect(policy)?;
        policy.entity_literals().iter().try_for_each(|uid| scope::check_name(uid, catalog))?;
        let json = policy.to_json().map_err(|error| Fault::cedar(&error))?;
        let usage = Usage::of(&json["conditions"]);
        let fields = fields(policy, &usage, catalog)?;
        let mut alone = PolicySet::new();
        insert(&mut alone, policy.clone())?;
        if let Some(fields) = &fields {
            validate(&alone, fields)?;
        }

        let rebuilt = |json: Value| {
            Policy::from_json(Some(policy.id().clone()), json).map_err(|error| Fault::cedar(&error))
        };
        let (first, best, second_pass) = if usage.is_none() {
            (policy.clone(), policy.clone(), None)
        } else {
            let second_pass = SecondPass { policy: alone, fields };
            (rebuilt(syntax::scope_only(&json))?, rebuilt(syntax::best_case(&json))?, Some(second_pass))
        };
        insert(&mut self.first_pass, first)?;
        insert(&mut self.best_case, best)?;
        self.entries
            .insert(policy.id().clone(), Entry { order: self.entries.len(), name, effect, second_pass });
        Ok(())
    }
}

/// Annotations are checked because a misspelt `@ask` would permit without asking.
fn effect(policy: &Policy) -> Result<Effect, Fault> {
    let permits = policy.effect() == cedar_policy::Effect::Permit;
    let mut effect = if permits { Effect::Permit } else { Effect::Forbid };
    for (key, value) in policy.annotations() {
        let fault = match key {
            "ask" if !permits => Fault::new("`@ask` means nothing on a `forbid`", "write `permit` to ask"),
            "ask" if !value.is_empty() => Fault::new("`@ask` takes no value", "write `@ask` alone"),
            "ask" => {
                effect = Effect::Ask;
                continue;
            }
            "id" if value.is_empty() => Fault::new("the id is empty", "write `@id(\"NAME\")`"),
            "id" | "doc" => continue,
            _ => Fault::new(format!("unknown annotation `@{key}`"), "use `@id`, `@ask` or `@doc`"),
        };
        return Err(fault.at(&format!("@{key}")));
    }
    Ok(effect)
}

/// `None` for a policy that reads arguments of a server with no definitions, so that disabling a server
/// does not take the others down with it.
fn fields(policy: &Policy, usage: &Usage, catalog: &Catalog) -> Result<Option<Fields>, Fault> {
    if usage.whole {
        let help = "test one argument at a time: `context.arguments.NAME`";
        Err(Fault::new("the context and its arguments cannot be used whole", help).at("context"))
    } else if usage.is_none() {
        Ok(Some(Fields::default()))
    } else if scope::is_dormant(policy, catalog) {
        Ok(None)
    } else {
        let schemas = scope::argument_schemas(policy, catalog);
        Fields::new(usage, &schemas.iter().map(Part::root).collect::<Vec<_>>()).map(Some)
    }
}

fn validate(policy: &PolicySet, fields: &Fields) -> Result<(), Fault> {
    let schema = Schema::from_json_value(model::schema(&fields.cedar_type()));
    let validator = Validator::new(schema.map_err(|error| Fault::cedar(&error))?);
    let result = validator.validate(policy, ValidationMode::Strict);
    // Cedar only warns of a policy that can never apply, or whose text reads otherwise than it runs.
    let serious = |warning: &&ValidationWarning| !matches!(warning, ValidationWarning::MixedScriptString(_));
    let error = result.validation_errors().next().map(|error| Fault::cedar(error));
    let warning = || result.validation_warnings().find(serious).map(|warning| Fault::cedar(warning));
    error.or_else(warning).map_or(Ok(()), Err)
}

fn insert(set: &mut PolicySet, policy: Policy) -> Result<(), Fault> {
    set.add(policy).map_err(|error| Fault::cedar(&error))
}
