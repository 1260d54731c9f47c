use minijinja::{Environment, UndefinedBehavior};

use crate::RuleError;

/// Has no file extension, so that nothing is escaped for HTML.
const NAME: &str = "template";

/// The operator's wording of a projected value, in Jinja syntax.
#[derive(Debug, Clone)]
pub struct Template {
    environment: Environment<'static>,
}

impl Template {
    /// Compiles `source`.
    pub fn new(source: &str) -> Result<Self, RuleError> {
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.set_debug(false);
        environment.add_template_owned(NAME, source.to_owned()).map_err(|cause| {
            RuleError::new(
                format!("this template is not valid: {cause}"),
                "use Jinja syntax, like {% for i in issues %}{{ i.key }}{% endfor %}",
            )
        })?;
        Ok(Self { environment })
    }

    /// Refuses a variable that is not among the `properties` of the projected value.
    pub(super) fn check_variables(&self, properties: &serde_json::Value) -> Result<(), RuleError> {
        let used = self.environment.get_template(NAME).map(|template| template.undeclared_variables(false));
        let known = |name: &str| {
            properties.get(name).is_some() || self.environment.globals().any(|(global, _)| global == name)
        };
        let Some(unknown) = used.into_iter().flatten().filter(|name| !known(name)).min() else {
            return Ok(());
        };
        let kept: Vec<String> =
            properties.as_object().into_iter().flatten().map(|(name, _)| format!("`{name}`")).collect();
        Err(RuleError::new(
            format!("the template uses `{unknown}`, which is not kept"),
            if kept.is_empty() {
                "add it to `keep`".to_owned()
            } else {
                format!("it can use {}", kept.join(", "))
            },
        ))
    }
}
