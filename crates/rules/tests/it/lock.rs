use hostward_rules::pins::{Diff, Hints, Listing, Lock, LockError, Offers, Package, ServerPin, Transport};
use hostward_wire::Revision;
use hostward_wire::json::RawValue;
use serde_json::{Value, json};

use crate::pinned::{STDIO, config, lock, pin, raws, read, tool, with_tools};

fn text(pin: ServerPin) -> String {
    Lock { servers: [("s".parse().unwrap(), pin)].into() }.to_text()
}

#[test]
fn everything_survives_the_file_however_it_was_saved() {
    let exact = r#"{"name":"t","description":"é 日本\r\n\u202e\u007f\udb40\udc41",
        "inputSchema":{"maximum":123456789012345678901234567890,"default":{"$serde_json::private::Number":"x"}}}"#;
    let listing = Listing {
        instructions: Some("<<<<<<< not a conflict"),
        server_info: Some(&json!({ "name": "n", "version": "1" })),
        offers: Offers { tools: true, ..Offers::default() },
        tools: &[RawValue::from_string(exact.into()).unwrap()],
        prompts: &raws(&[json!({ "name": "p", "arguments": [{ "name": "a", "required": true }] })]),
        templates: &raws(&[json!({ "name": "r", "uriTemplate": "r://{id}" })]),
    };
    let package = Some(Package { name: "@acme/s".into(), version: "1.2.3".into() });
    let hints = Hints {
        revision: Some(Revision::MODERN),
        transport: Some(Transport::Stdio),
        package,
        project: false,
    };
    let original = ServerPin { hints, ..pin(read(STDIO, listing)) };
    let written = text(original.clone());
    assert!(written.starts_with("{\n  \"version\": 1,\n"));
    assert!(written.contains(r#""é 日本\r\n\u202e\u007f\udb40\udc41""#), "{written}");
    assert!(written.contains("123456789012345678901234567890"));
    for saved in [written.clone(), format!("\u{feff}{}", written.replace('\n', "\r\n"))] {
        let lock = Lock::parse(&saved).unwrap();
        assert_eq!(lock.to_text(), written);
        assert_eq!(lock.servers["s"].hints, original.hints);
        let diff = Diff::between(Some(&original), &lock.servers["s"]);
        assert_eq!((diff.entries.len(), diff.changes().count()), (7, 0));
    }
}

#[test]
fn order_never_shows_in_the_file() {
    let one = json!({ "name": "a", "inputSchema": { "type": "object", "properties": { "x": {}, "y": {} } } });
    let other =
        json!({ "inputSchema": { "properties": { "y": {}, "x": {} }, "type": "object" }, "name": "a" });
    assert_eq!(text(pin(with_tools(&[one, tool("b")]))), text(pin(with_tools(&[tool("b"), other]))));
}

#[test]
fn a_broken_file_names_its_fault() {
    let good = text(pin(with_tools(&[tool("t")])));
    let edited = |edit: &dyn Fn(&mut Value)| {
        let mut value = serde_json::from_str(&good).unwrap();
        edit(&mut value);
        Lock::parse(&value.to_string()).unwrap_err().to_string()
    };
    assert_eq!(Lock::parse(&good.replacen('\n', "\n<<<<<<< HEAD\n", 1)).unwrap_err(), LockError::Conflict(2));
    assert_eq!(Lock::parse(r#"{"version":2,"servers":[]}"#).unwrap_err(), LockError::Newer(2));
    assert!(Lock::parse(&good[..60]).unwrap_err().to_string().contains("not valid JSON"));
    assert!(edited(&|all| *all = json!([])).contains("\"version\": 1"));
    assert!(edited(&|all| all["servers"]["s"] = json!(1)).contains("in servers.s: it has no launch"));
    assert!(edited(&|all| all["servers"]["s"]["tools"]["t"]["name"] = json!("u")).contains("in tools.t"));
    assert!(Lock::parse(" \n").unwrap().servers.is_empty());
    assert!(Lock::parse(&Lock::default().to_text()).unwrap().servers.is_empty());
}

#[test]
fn a_pin_covers_what_is_run_and_not_its_credentials() {
    let base = "[servers.s]\ncommand = 'run'\nargs = ['--db', 'pg://me:hunter2@db/x?key=hunter3', '${secret:k}']\n\
                env = { TOKEN = 'hunter4' }\ncwd = './here'\n";
    let lock = lock(&config(base), [("s", with_tools(&[]))]);
    let covers = |from, to| lock.servers["s"].covers(&config(&base.replace(from, to)).servers["s"]);
    assert!(covers("hunter4", "rotated"));
    for (from, to) in [
        ("'run'", "'go'"),
        ("--db", "--x"),
        ("@db", "@other"),
        ("key=", "k="),
        ("TOKEN", "PATH"),
        ("here", "there"),
    ] {
        assert!(!covers(from, to), "{from}");
    }
    let written = lock.to_text();
    assert!(
        !written.contains("hunter") && written.contains("${secret:k}") && written.contains("\"./here\""),
        "{written}"
    );
}
