//! What is proposed for a server's sandbox, and what stays with its client.

use serde_json::json;

use crate::machine::{CURSOR, Machine, SECRET, read, read_json};

#[test]
fn named_paths_and_hosts_are_granted_but_never_the_home_folder() {
    let mut machine = Machine::new();
    let home = machine.places.home.clone();
    machine.write("notes/a.txt", "");
    machine.write("code/package.json", "{}");
    let script = machine.write("code/build/index.js", "");
    machine.write_servers(
        CURSOR,
        json!({
            "files": { "command": "npx", "args": ["@modelcontextprotocol/server-filesystem", "~/notes", "~", "/"] },
            "own": { "command": "node", "args": [script, "--in=${userHome}/notes", "--api=http://[::1]:81/v1"] },
            "boxed": { "command": "docker", "args": ["run", "image", "~/notes"] },
        }),
    );
    let shown = machine.init();
    let servers = machine.servers();
    assert_eq!(servers["files"]["sandbox"], json!({ "write": [home.join("notes")] }));
    let own = json!({ "read": [home.join("code"), home.join("notes")], "hosts": ["[::1]:81"] });
    assert_eq!(servers["own"]["sandbox"], own);
    assert_eq!(servers["boxed"]["sandbox"], json!({ "enabled": false }));
    assert!(shown.contains("holds all of your files") && shown.contains("outside Hostward's sandbox"));
}

#[test]
fn a_sqlite_server_may_write_beside_its_database_unless_that_is_in_the_home_folder_itself() {
    let mut machine = Machine::new();
    let (data, own) = (machine.write("data/shop.sqlite", ""), machine.write("test.db", ""));
    let sqlite = |path| json!({ "command": "uvx", "args": ["mcp-server-sqlite", "--db-path", path] });
    let other = json!({ "command": "viewer", "args": [data] });
    machine.write_servers(
        CURSOR,
        json!({ "old": sqlite("~/data/shop.sqlite"), "new": sqlite("~/data/new.db"), "top": sqlite("~/test.db"), "other": other }),
    );
    let shown = machine.init();
    assert!(shown.contains("cannot change its database") && shown.contains("may change all of"), "{shown}");
    let servers = machine.servers();
    assert_eq!(servers["old"]["sandbox"], json!({ "write": [data.parent()] }));
    assert_eq!(servers["new"]["sandbox"], servers["old"]["sandbox"]);
    assert_eq!(servers["top"]["sandbox"], json!({ "read": [own] }));
    assert_eq!(servers["other"]["sandbox"], json!({ "read": [data] }));
}

#[test]
fn the_memory_servers_data_is_carried_over_once() {
    let mut machine = Machine::new();
    let package = "@modelcontextprotocol/server-memory";
    let old = machine.write(format!(".npm/_npx/0a/node_modules/{package}/dist/memory.jsonl"), "old");
    machine.write_servers(CURSOR, json!({ "memory": { "command": "npx", "args": ["-y", package] } }));
    machine.init();
    let server = machine.servers()["memory"].take();
    let new = std::path::Path::new(server["env"]["MEMORY_FILE_PATH"].as_str().unwrap());
    assert_eq!(server["sandbox"]["write"], json!([new.parent()]));
    assert_eq!([read(&old), read(new)], ["old", "old"]);
    machine.write(new, "newer");
    machine.undo();
    machine.init();
    assert_eq!(read(new), "newer");
}

#[test]
fn what_only_the_client_can_run_stays_there() {
    let mut machine = Machine::new();
    let staying = json!({
        "helper": { "url": "https://a.example.com", "headersHelper": "./headers.sh" },
        "unclear": { "command": "a", "disabled": "true" },
        "socket": { "url": "unix:///run/a.sock" },
        "moving": { "command": "a", "args": ["${workspaceFolder}/server.js"] },
    });
    let mut servers = staying.clone();
    servers["plain"] = json!({ "command": "a", "args": ["${secret:other}"] });
    let path = machine.write_servers(CURSOR, servers);
    assert_eq!(machine.init().matches("outside Hostward, because").count(), 4);
    assert_eq!(machine.servers(), json!({ "plain": { "command": "a", "args": ["$${secret:other}"] } }));
    let mut left = read_json(path)["mcpServers"].take();
    left.as_object_mut().unwrap().remove("plain").unwrap();
    assert_eq!(left, staying);
}

#[test]
fn switches_and_variables_in_other_files_are_followed() {
    let mut machine = Machine::single();
    machine.write(".claude/settings.json", r#"{ "permissions": { "deny": ["mcp__shop__refund"] } }"#);
    machine.write_servers(".claude.json", json!({ "shop": { "command": "shop" } }));
    machine.write(".gemini/mcp-server-enablement.json", r#"{ "feed": { "enabled": false } }"#);
    machine.write_servers(".gemini/settings.json", json!({ "feed": { "command": "feed" } }));
    machine.write("maps.env", "# Maps\r\nexport MAPS_TOKEN='made up'\r\n");
    machine.write_servers(CURSOR, json!({ "maps": { "command": "maps", "envFile": "~/maps.env" } }));
    machine.init();
    let expected = json!({
        "shop": { "command": "shop", "timeout": "1800s", "tools": { "refund": { "access": "deny" } } },
        "feed": { "command": "feed", "timeout": "600s", "enabled": false },
        "maps": { "command": "maps", "env": { "MAPS_TOKEN": "${secret:maps.maps-token}" } },
    });
    assert_eq!(machine.servers(), expected);
}

#[test]
fn a_server_that_the_sandbox_would_break_is_pointed_out() {
    for (entry, is_pointed_out) in [
        (json!({ "command": "bash", "args": ["-c", "exec npx -y notes-mcp"] }), true),
        (json!({ "command": "bunx", "args": ["notes-mcp"] }), false),
        (json!({ "command": "uv", "args": ["run", "notes"] }), false),
        (json!({ "command": "uvx", "args": ["--with", "mcp", "notes-mcp"] }), false),
    ] {
        let mut machine = Machine::new();
        machine.write_servers(CURSOR, json!({ "it": entry }));
        let shown = machine.init();
        assert_eq!(shown.contains("fetches packages as it starts"), is_pointed_out, "{shown}");
    }
}

#[test]
fn a_proposal_takes_nothing_from_the_servers_profile() {
    let mut machine = Machine::new();
    let browser = machine.write("apps/browser", "");
    let output = machine.write("shots/a.png", "").with_file_name("");
    let args = json!(["@playwright/mcp", "--executable-path", browser, "--output-dir", output]);
    let jira = json!({ "JIRA_URL": "https://jira.example.com" });
    let path = machine.write_servers(
        "project/.mcp.json",
        json!({
            "browser": { "command": "npx", "args": args },
            "git": { "command": "uvx", "args": ["mcp-server-git"] },
            "jira": { "command": "uvx", "args": ["mcp-atlassian"], "env": jira },
            "fetch": { "command": "uvx", "args": ["mcp-server-fetch", "--proxy-url=http://127.0.0.1:3128"] },
        }),
    );
    let shown = machine.carry_out(machine.plan_from(&path).unwrap());
    let servers = machine.servers();
    for name in ["browser", "git", "jira"] {
        assert!(servers[name]["sandbox"].is_null(), "{}", servers[name]);
    }
    assert_eq!(servers["fetch"]["sandbox"], json!({ "hosts": ["*", "127.0.0.1:3128"] }));
    assert!(!shown.contains("\"action\"") && !shown.contains("no network"), "{shown}");
}

#[test]
fn a_database_is_granted_on_its_port_alone() {
    let mut machine = Machine::new();
    let env = json!({ "CACHE": "redis://localhost:7000" });
    machine.write_servers(
        CURSOR,
        json!({ "shop": { "command": "shop-mcp", "args": ["postgresql://db.example/shop"], "env": env } }),
    );
    machine.init();
    assert_eq!(
        machine.servers()["shop"]["sandbox"],
        json!({ "hosts": ["db.example:5432", "localhost:7000"] })
    );
}

#[test]
fn oauth_settings_move_unless_the_login_would_stop_working() {
    let mut machine = Machine::new();
    let (url, back) = ("https://a.example.com/mcp", "http://localhost:7777/back");
    let client = json!({ "enabled": true, "clientId": "one", "clientSecret": SECRET, "redirectUri": back });
    let path = machine.write_servers(
        CURSOR,
        json!({
            "full": { "url": url, "oauth": client },
            "port": { "url": url, "oauth": { "clientId": "two", "callbackPort": 8080, "scope": "a b" } },
            "scoped": { "url": url, "scopes": ["a"] },
            "editors": { "url": url, "auth": { "CLIENT_ID": "three" } },
            "manual": { "url": url, "oauth": { "tokenUrl": "https://id.example.com/token" } },
            "local": { "command": "a", "oauth": { "scopes": ["a"] } },
        }),
    );
    let shown = machine.init();
    let full =
        json!({ "client_id": "one", "client_secret": "${secret:full.client-secret}", "redirect_uri": back });
    let port =
        json!({ "client_id": "two", "redirect_uri": "http://localhost:8080/callback", "scopes": ["a", "b"] });
    let expected = json!({
        "full": { "url": url, "oauth": full },
        "port": { "url": url, "oauth": port },
        "scoped": { "url": url, "oauth": { "scopes": ["a"] } },
    });
    assert_eq!(machine.servers(), expected);
    assert_eq!(shown.matches("outside Hostward, because").count(), 3, "{shown}");
    assert!(shown.contains("hostward login") && !(shown + &read(path)).contains(SECRET));
}
