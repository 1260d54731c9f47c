//! What a person is told of a held call, and how soon.

use serde_json::json;

use super::office::*;
use crate::support::{Home, Mcp, Running};

#[test]
fn an_overwritten_file_is_a_diff_unless_its_text_is_kept_from_the_client() {
    let rule = r#"tools.write_file = { effect = "commit", targets.path = "object", does = "Write the file {path}" }"#;
    for (more, file, is_diff) in [
        ("", "app/a.txt", true),
        ("", "app/.env", false),
        ("", "notes/a.txt", false),
        ("env.API_TOKEN = '${secret:word}'", "app/a.txt", false),
        ("tools.view = { effect = 'read', secret = true }", "app/a.txt", false),
        ("tools.view.access = 'deny'", "app/a.txt", false),
    ] {
        let tools = [acting("write_file", &[]), acting("view", &[])];
        let office = Home::new();
        office.configure("vouch.object = ['${project}/other']");
        office.scripted("office", &json!({ "tools": tools }), &format!("{rule}\n{more}"));
        if more.contains("secret:") {
            let mut setting = office.spawn(&["secret", "set", "word"]);
            setting.send("earlier-0123456789");
            setting.finish().ok();
        }
        office.pin();
        office.write("app/README", "");
        let path = office.write(file, "same\nearlier-0123456789\n");
        let gateway = Running::start(office.command(&["serve"]).current_dir(office.path("app")));
        let mut client = with_forms(Mcp::modern()).to(gateway);

        let asked = call("write_file", json!({ "path": path, "content": "same\nlater\n" })).by(&mut client);
        let message = question(&asked).unwrap().strip_prefix("Hostward: ").unwrap();
        assert!(message.starts_with(&format!("Write the file {}?\n", json!(path))), "{message}");
        assert_eq!(message.contains("| same\n    - earlier-0123456789\n    + later\n"), is_diff, "{message}");
        assert!(is_diff || !message.contains("earlier") && message.contains("| later"), "{message}");
        assert!(message.lines().nth(2).unwrap().contains("\"later\""), "{message}");
        office.run(&["approvals", "list"]).ok().says(message.splitn(4, '\n').last().unwrap());
    }
}

#[test]
fn a_client_without_forms_hears_at_once_how_to_answer() {
    let office = Office::new(LONG_WAIT);
    let by_progress = json!({ "progressToken": "p" });
    let by_log = json!({ hostward_wire::meta::LOG_LEVEL: "info" });
    for (mcp, meta, method, account) in [
        (Mcp::modern(), &by_progress, "notifications/progress", "DE1"),
        (Mcp::legacy(), &by_progress, "notifications/progress", "DE2"),
        (Mcp::modern(), &by_log, "notifications/message", "DE3"),
    ] {
        let mut client = mcp.stdio(&office, &[]);
        let params = json!({ "name": "office__pay", "arguments": { "account": account }, "_meta": meta });
        let waiting = client.start("tools/call", params);
        let notice = client.notification(method).to_string();
        assert!(notice.contains(&format!("hostward approvals approve {}", held(&office))), "{notice}");
        approve_held(&office);
        ends(reply(&mut client, &waiting), "ok");
    }
}
