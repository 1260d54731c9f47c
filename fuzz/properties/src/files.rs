#[path = "../../../crates/host/src/abridged.rs"]
mod abridged;

use std::fs;
use std::path::Path;

use hostward_import::{Layout, Places, Plan, Secrets, parse_env};
use hostward_rules::profile::Profiles;
use hostward_rules::{Config, Lock};
use tempfile::{NamedTempFile, TempDir};

use crate::{assert_inert, pieces};

/// A config loads or says why not, and does the same with a byte order mark and CRLF.
pub fn config(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let servers =
        |text: &str| match Config::parse(text, Path::new("/hostward.toml"), Some(Path::new("/home"))) {
            Ok(config) => Some(config.servers.len()),
            Err(error) => {
                assert!(error.problems().next().is_some());
                error.problems().for_each(|problem| assert_inert(&problem.to_string()));
                None
            }
        };
    let loaded = servers(text);
    if let Some(resaved) = as_windows_saves(text).filter(|_| loaded.is_some()) {
        assert_eq!(servers(&resaved), loaded);
    }
    loaded.is_some()
}

/// A lock that loads is written as text that loads, and is written the same again.
pub fn lock(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let Ok(lock) = Lock::parse(text).inspect_err(|error| assert_inert(&error.to_string())) else {
        return false;
    };
    let written = lock.to_text();
    assert_inert(&written);
    assert_eq!(Lock::parse(&written).unwrap().to_text(), written);
    true
}

/// A gateway that reads only its own server's part of a lock has the same pin, and every other server's tools.
pub fn abridged(input: &[u8]) -> bool {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, input).unwrap();
    let Some((part, others)) = abridged::read(file.path(), "s") else { return false };
    // Damage in another server's definitions is that server's gateway's to report.
    let Some(whole) = str::from_utf8(input).ok().and_then(|text| Lock::parse(text).ok()) else {
        return false;
    };
    for (name, pin) in whole.servers.iter().filter(|(name, _)| name.as_str() != "s") {
        assert!(pin.definitions.tools.keys().eq(&others[name.as_str()]));
    }
    let own = |mut lock: Lock| {
        lock.servers.retain(|name, _| name.as_str() == "s");
        lock.to_text()
    };
    assert_eq!(own(part), own(whole));
    true
}

/// A profile loads or says why not, and does the same with a byte order mark and CRLF.
pub fn profile(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    let tools = |text: &str| {
        let profiles = Profiles::new([(Path::new("/own.toml"), text)], Some(Path::new("/home")));
        let profiles =
            profiles.inspect_err(|error| error.problems().for_each(|it| assert_inert(&it.to_string())));
        Some(profiles.ok()?.get("own").unwrap().contracts().count())
    };
    let Some(loaded) = tools(text) else { return false };
    assert!(as_windows_saves(text).is_none_or(|resaved| tools(&resaved) == Some(loaded)));
    true
}

/// Each line of a `.env` file gives at most one variable, with a plain name and a value from that line. What was read
/// is read the same once it is quoted, and with CRLF.
pub fn dotenv(input: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(input) else { return false };
    assert_eq!(parse_env(&text.replace('\n', "\r\n")), parse_env(text));
    let Ok(variables) = parse_env(text).inspect_err(|line| assert!(*line <= text.lines().count())) else {
        return false;
    };
    let mut lines = text.lines();
    for (name, value) in &variables {
        assert!(!name.is_empty() && !name.contains(|c: char| c == '=' || !c.is_ascii_graphic()), "{name:?}");
        assert!(lines.any(|line| line.contains(name) && line.contains(value)));
        if !value.contains('\'') {
            assert_eq!(
                parse_env(&format!("export {name}='{value}'")),
                Ok(vec![(name.clone(), value.clone())])
            );
        }
    }
    !variables.is_empty()
}

/// Planning an import writes nothing and shows nothing that a terminal acts on, and finds the same servers with a
/// byte order mark and CRLF. The input is a file's extension, then its text.
pub fn import(input: &[u8]) -> bool {
    let Some([extension @ ("json" | "toml" | "yaml"), text]) = pieces(input) else { return false };
    // These would have the import read a file that the fuzzer named.
    if ["envFile", "{file:"].iter().any(|word| text.contains(word)) {
        return false;
    }
    let folder = TempDir::new().unwrap();
    let home = folder.path();
    let places = Places {
        home: home.to_owned(),
        config_home: home.join("config"),
        project: None,
        config: home.join("hostward.toml"),
        state: home.join("state"),
        program: home.join("hostward"),
        environment: Default::default(),
        has_sandbox: true,
    };
    let file = home.join("servers").with_extension(extension);
    let servers = |text: &str| {
        fs::write(&file, text).unwrap();
        let plan = Plan::from_file(&places, &file, &Secrets::new(), Layout::Named);
        assert_eq!((fs::read_dir(home).unwrap().count(), &*fs::read_to_string(&file).unwrap()), (1, text));
        let plan = plan.inspect_err(|error| assert_inert(&error.to_string())).ok()?;
        plan.diffs().iter().for_each(|diff| assert_inert(&diff.text));
        plan.notes().iter().for_each(|note| assert_inert(&note.to_string()));
        Some(plan.servers().to_vec())
    };
    let Some(found) = servers(text) else { return false };
    if let Some(resaved) = as_windows_saves(text) {
        assert_eq!(servers(&resaved).as_ref(), Some(&found));
    }
    !found.is_empty()
}

/// `None` for text that has either already, or a string of several lines, whose value would change.
fn as_windows_saves(text: &str) -> Option<String> {
    let plain = !text.contains(['\r', '\u{feff}']) && !text.contains("'''") && !text.contains("\"\"\"");
    plain.then(|| format!("\u{feff}{}", text.replace('\n', "\r\n")))
}
