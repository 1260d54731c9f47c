//! The makers' own servers behind one gateway, and their Python client in front of it.

use serde_json::{Value, json};

use crate::support::{Home, Mcp, Running, serve_http, text, tool};

const OBSERVATION: &str = "keeps her keys under the mat";

fn home() -> Home {
    let home = Home::new().with_tools();
    home.write("notes/plan.txt", "Ship on Friday");
    home.write("repo/new.txt", "");
    assert!(home.program("git").args(["init", "-q", "repo"]).status().unwrap().success());
    let entity =
        json!({ "type": "entity", "name": "Ada", "entityType": "person", "observations": [OBSERVATION] });
    let graph = home.write("memory/graph.jsonl", entity.to_string());
    let [notes, repo, memory, graph] =
        [home.path("notes"), home.path("repo"), home.path("memory"), graph].map(|path| json!(path));
    home.configure(&format!(
        r#"
        [servers.everything]
        command = "mcp-server-everything"

        [servers.files]
        command = "mcp-server-filesystem"
        args = [{notes}]
        sandbox.read = [{notes}]

        [servers.git]
        command = "mcp-server-git"
        args = ["--repository", {repo}]
        sandbox.read = [{repo}]

        [servers.time]
        command = "mcp-server-time"

        [servers.memory]
        command = "mcp-server-memory"
        env = {{ MEMORY_FILE_PATH = {graph} }}
        sandbox.write = [{memory}]

        [servers.memory.tools.read_graph.keep]
        "$.entities[*].name" = "text"
        "$.entities[*].entityType" = "text"
        "#
    ));
    home.pin();
    home
}

#[test]
#[ignore = "needs Node, Python and git"]
fn the_python_client_calls_five_servers_in_both_eras_on_both_transports() {
    let home = home();
    let calls = [
        ("everything__get-structured-content", json!({ "location": "Chicago" }), "humidity"),
        ("files__read_text_file", json!({ "path": home.path("notes/plan.txt") }), "Ship on Friday"),
        ("git__git_status", json!({ "repo_path": home.path("repo") }), "new.txt"),
        ("memory__read_graph", json!({}), "Ada"),
        ("time__get_current_time", json!({ "timezone": "Europe/Paris" }), "Europe/Paris"),
    ];
    let (_gateway, url) = serve_http(&home, &["--no-auth"]);
    let stdio = json!(["sh", "-c", r#""$0" serve | tee -a received"#, env!("CARGO_BIN_EXE_hostward")]);
    for server in [stdio, json!(url)] {
        for (mode, revision) in [("auto", "2026-07-28"), ("legacy", "2025-11-25")] {
            let arguments: Value =
                calls.iter().map(|(name, arguments, _)| (*name, arguments.clone())).collect();
            let mut python = home.program(tool("py/bin/python"));
            python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/gateway/python_client.py"));
            python.arg(json!({ "server": server, "mode": mode, "calls": arguments }).to_string());
            let seen =
                Running::start(python.env("NO_PROXY", "127.0.0.1")).finish().ok().lacks(OBSERVATION).json();
            assert_eq!(seen["revision"], revision);
            for (name, _, expected) in &calls {
                let result = &seen["results"][name];
                assert!(seen["tools"].as_array().unwrap().contains(&json!(name)));
                assert!(result["isError"] != true && text(result).contains(expected), "{name}: {result}");
            }
            let graph = &seen["results"]["memory__read_graph"]["structuredContent"];
            assert_eq!(*graph, json!({ "entities": [{ "name": "Ada", "entityType": "person" }] }));
        }
    }
    let received = home.read("received");
    assert!(received.contains("Ada") && !received.contains(OBSERVATION));
    for client in [Mcp::modern(), Mcp::legacy()] {
        let mut client = client.http(&url);
        client.call("memory__read_graph", json!({}));
        assert!(client.received().contains("Ada"));
        assert!(!client.received().contains(OBSERVATION) && !client.received().contains("observations"));
    }
}
