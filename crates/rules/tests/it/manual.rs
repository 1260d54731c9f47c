//! The reader, `hostward.schema.json` and the manual describe one format.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use hostward_rules::Config;
use hostward_rules::config::JSON_SCHEMA;
use hostward_rules::profile::Profiles;
use serde_json::Value;

const FILE: &str = "/etc/example/hostward.toml";

/// Every key in the schema by its dotted path, with `*` for a name that the operator chooses.
fn schema_keys() -> BTreeMap<String, Value> {
    let root: Value = serde_json::from_str(JSON_SCHEMA).unwrap();
    let (mut found, mut pending) = (BTreeMap::new(), vec![(String::new(), root.clone())]);
    while let Some((path, mut part)) = pending.pop() {
        if let Some(shared) = part["$ref"].as_str().map(|to| root.pointer(&to[1..]).unwrap()) {
            part.as_object_mut().unwrap().extend(shared.as_object().unwrap().clone());
        }
        let named =
            part["properties"].as_object().into_iter().flatten().map(|(key, part)| (key.as_str(), part));
        let any = Some(("*", &part["additionalProperties"])).filter(|(_, part)| part.is_object());
        pending.extend(named.chain(any).map(|(key, part)| (join(&path, key), part.clone())));
        found.insert(path, part);
    }
    found
}

fn join(table: &str, key: &str) -> String {
    if table.is_empty() { key.to_owned() } else { format!("{table}.{key}") }
}

/// The pieces of `text` that are between `quote`s.
fn quoted(text: &str, quote: char) -> impl Iterator<Item = &str> {
    text.split(quote).skip(1).step_by(2)
}

/// What the reader offers in place of a nonsense key or value at `path`, in any setting that reaches it.
fn offered(path: &str, value: &str, quote: char) -> BTreeSet<String> {
    let path = path.replace('*', "x");
    let settings = [
        "",
        "servers.x.command = 'x'",
        "servers.x.url = 'https://a.test'",
        "servers.x.command = 'x'\nservers.x.tools.x.effect = 'send'",
    ];
    let mut words = BTreeSet::new();
    for setting in settings {
        let Err(error) = Config::parse(&format!("{setting}\n{path} = {value}"), Path::new(FILE), None) else {
            continue;
        };
        let lists =
            error.problems().filter(|problem| problem.key == path && problem.fix.starts_with("use one of"));
        words.extend(lists.flat_map(|problem| quoted(&problem.fix, quote).map(str::to_owned)));
    }
    words
}

#[test]
fn the_schema_has_the_readers_keys_and_choices() {
    for (path, part) in schema_keys() {
        let keys = part["properties"].as_object().into_iter().flatten().map(|(key, _)| key.clone()).collect();
        assert_eq!(
            offered(&join(&path, "zzzz"), "1", '`'),
            keys,
            "the reader's and the schema's keys in `{path}`"
        );
        if path.ends_with('*') || path.is_empty() {
            continue;
        }
        assert!(part["description"].is_string(), "`{path}` needs a description in hostward.schema.json");
        let (value, choices) = if part["type"] == "array" {
            ("['zzzz']", &part["items"]["enum"])
        } else {
            ("'zzzz'", &part["enum"])
        };
        let choices = choices.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned);
        assert_eq!(
            offered(&path, value, '"'),
            choices.collect(),
            "the reader's and the schema's values of `{path}`"
        );
    }
}

/// The row or heading of `docs/3-reference/config.md` that documents each key.
fn documented_keys() -> BTreeMap<String, &'static str> {
    let starred = |path: &str| {
        let parts = path.split('.').map(|part| if part.contains(char::is_uppercase) { "*" } else { part });
        parts.collect::<Vec<_>>().join(".")
    };
    let (mut found, mut tables) = (BTreeMap::new(), Vec::new());
    for line in include_str!("../../../../docs/3-reference/config.md").lines() {
        if line.starts_with("##") {
            tables = match line.trim_start_matches(['#', ' ']) {
                "Top level" => vec![String::new()],
                "Constraints" => vec!["servers.*.tools.*.args.*".to_owned()],
                title => quoted(title, '`').map(|table| starred(table.trim_matches(['[', ']']))).collect(),
            };
            found.extend(tables.iter().map(|table| (table.clone(), "")));
        } else if line.starts_with("| `") {
            let applies = |table: &&String| !line.contains("Resources only") || table.contains("resources");
            for key in quoted(line.split('|').nth(1).unwrap(), '`') {
                found.extend(tables.iter().filter(applies).map(|table| (join(table, &starred(key)), line)));
            }
        }
    }
    found
}

#[test]
fn the_config_page_has_the_schemas_keys_and_defaults() {
    let (schema, documented) = (schema_keys(), documented_keys());
    for (path, row) in &documented {
        assert!(
            schema.contains_key(path),
            "`{path}` is in docs/3-reference/config.md but not in hostward.schema.json"
        );
        let default = row
            .split('|')
            .nth(2)
            .and_then(|cell| serde_json::from_str::<Value>(cell.trim().trim_matches('`')).ok());
        assert!(
            default.is_none_or(|default| schema[path]["default"] == default),
            "the default of `{path}` differs"
        );
    }
    for path in schema.keys() {
        let key = path.rsplit('.').next().unwrap();
        // The keys of an inline table are named in the row of the key that holds it.
        let covers = |(other, row): (&String, &&str)| {
            format!("{other}.").starts_with(&format!("{path}."))
                || path.starts_with(&format!("{other}."))
                    && !row.is_empty()
                    && (key == "*"
                        || row.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == key))
                || is_as_for_a_tool(path, other, row)
        };
        assert!(
            documented.iter().any(covers),
            "`{path}` is in hostward.schema.json but not in docs/3-reference/config.md"
        );
    }
}

fn is_as_for_a_tool(path: &str, documented: &str, row: &str) -> bool {
    path.starts_with(documented) && row.contains("As for a tool")
}

#[test]
fn every_toml_block_in_the_manual_loads() {
    let validator = jsonschema::validator_for(&serde_json::from_str(JSON_SCHEMA).unwrap()).unwrap();
    let load = |mark: &str, block: &str| -> Result<(), Box<dyn std::error::Error>> {
        let value: Value = toml_edit::de::from_str(block)?;
        match mark {
            "" => {
                Config::parse(block, Path::new(FILE), Some(Path::new("/home/u")))?;
                validator
                    .validate(&value)
                    .map_err(|error| format!("at {}: {error}", error.instance_path()))?;
            }
            "profile" => {
                drop(Profiles::new([(Path::new("profile.toml"), block)], Some(Path::new("/home/u")))?)
            }
            "fragment" => {
                let whole = format!("version = 1\n[servers.memory]\ncommand = 'memory'\n{block}");
                Config::parse(&whole, Path::new(FILE), None)?;
            }
            _ => return Err("mark a block `toml`, `toml profile` or `toml fragment`".into()),
        }
        Ok(())
    };
    let (mut blocks, mut wrong) = (0, Vec::new());
    for page in crate::pages::all() {
        for rest in fs::read_to_string(&page).unwrap().split("```toml").skip(1) {
            let (mark, block) = rest.split("```").next().unwrap().split_once('\n').unwrap();
            wrong.extend(
                load(mark.trim(), block).err().map(|error| format!("{}: {error}\n{block}", page.display())),
            );
            blocks += 1;
        }
    }
    assert!(blocks > 0 && wrong.is_empty(), "{}", wrong.join("\n"));
}
