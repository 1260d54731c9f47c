use std::path::Path;

use hostward_rules::config::Reference;

use crate::file;
use crate::text::Encoding;

/// The variables in a `.env` file, or `None` if there is no such file. A line that editors may read in different
/// ways, such as a value that spans lines, is an error rather than a guess.
pub(super) fn read(path: &Path) -> Result<Option<Vec<(String, String)>>, String> {
    let Some(bytes) = file::read(path).map_err(|error| error.to_string())? else { return Ok(None) };
    let (text, _) = Encoding::decode(path, &bytes).map_err(|error| error.to_string())?;
    let unclear = |number: usize| format!("line {number} of {} is not a plain NAME=value", path.display());
    parse_env(&text).map(Some).map_err(unclear)
}

/// The variables in the text of a `.env` file, or the number of the first line that is not plain.
pub fn parse_env(text: &str) -> Result<Vec<(String, String)>, usize> {
    let lines =
        text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
    lines.map(|(line, number)| assignment(line).ok_or(number)).collect()
}

fn assignment(line: &str) -> Option<(String, String)> {
    let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
    let (name, value) = (name.trim(), value.trim());
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'')) => {
            let (inside, _) = value[1..].split_once(quote)?;
            Some(inside).filter(|inside| quote == '\'' || !inside.contains('\\'))?
        }
        _ => value.split(" #").next()?.trim_end(),
    };
    Reference::is_name(name).then(|| (name.to_owned(), value.to_owned()))
}
