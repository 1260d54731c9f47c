/// Why a path, rule or template that the operator wrote cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}; {help}")]
pub struct RuleError {
    /// What is wrong.
    pub message: String,
    /// What to write instead.
    pub help: String,
}

impl RuleError {
    pub(crate) fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into() }
    }

    pub(crate) fn regex(cause: &dyn std::fmt::Display) -> Self {
        // The regex crates draw the pattern above a last line that gives the reason.
        let cause = cause.to_string();
        let reason = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Self::new(
            format!("this regular expression is not valid: {reason}"),
            "use the syntax of Rust's regex crate, in single quotes so that TOML leaves backslashes alone",
        )
    }
}
