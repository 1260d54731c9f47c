use std::io;

use minijinja::{Environment, UndefinedBehavior, Value};

use crate::RuleError;
use crate::json::Json;

/// Has no file extension, so that nothing is escaped for HTML.
const NAME: &str = "template";

/// Instructions for one rendering: enough for tens of thousands of records, and well under a second.
const FUEL: u64 = 2_000_000;

/// Fuel counts instructions and not bytes, so a loop over long strings needs a bound of its own.
const MAX_OUTPUT_BYTES: usize = 32 << 20;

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
        environment.set_fuel(Some(FUEL));
        environment.add_template_owned(NAME, source.to_owned()).map_err(|cause| {
            RuleError::new(
                format!("this template is not valid: {cause}"),
                "use Jinja syntax, like {% for i in issues %}{{ i.key }}{% endfor %}",
            )
        })?;
        Ok(Self { environment })
    }

    /// Renders `value`. A failure is named by kind and line alone, since its details may quote the value.
    pub(super) fn render(&self, value: Json<'_>) -> Result<String, String> {
        let mut output = Bounded(Vec::new());
        self.environment
            .get_template(NAME)
            .and_then(|template| template.render_captured_to(convert(value), &mut output).map(drop))
            .map_err(|cause| format!("{} on line {}", cause.kind(), cause.line().unwrap_or(1)))?;
        Ok(String::from_utf8_lossy(&output.0).into_owned())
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

/// A projected value is no deeper than its longest path. A number that would lose digits becomes its text.
fn convert(json: Json<'_>) -> Value {
    /// Any decimal of this length survives a round trip through a double.
    const EXACT_FLOAT_CHARS: usize = 15;
    if let Some(members) = json.members() {
        return Value::from_pairs(
            members.0.into_iter().map(|(key, member)| (key.into_owned(), convert(member))),
        );
    }
    if let Some(items) = json.items() {
        return items.map(convert).collect::<Vec<_>>().into();
    }
    match json.text() {
        "null" => Value::from(()),
        "true" => true.into(),
        "false" => false.into(),
        digits if json.is_number() => {
            let is_exact = |float: &f64| {
                float.is_finite() && (digits.len() <= EXACT_FLOAT_CHARS || float.to_string() == digits)
            };
            let float = || digits.parse::<f64>().ok().filter(is_exact).map(Value::from);
            digits.parse::<i128>().ok().map(Value::from).or_else(float).unwrap_or_else(|| digits.into())
        }
        _ => json.string().unwrap_or_default().into_owned().into(),
    }
}

struct Bounded(Vec<u8>);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_OUTPUT_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
