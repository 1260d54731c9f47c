//! Which command gets which profile, and whether the built-in ones fit the real servers.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hostward_rules::config::Effect;
use hostward_rules::profile::{Match, Profile, Profiles};
use serde_json::{Value, json};

use crate::constraints::resolve;
use crate::pinned::config;

fn find<'a>(profiles: &'a Profiles, command_line: &str) -> Option<&'a Profile> {
    profiles.find(&config(&entry(command_line)).servers["s"].launch).map(|(profile, _)| profile)
}

/// The server `s`, with a command line or a URL.
pub(crate) fn entry(launch: &str) -> String {
    match launch.split(' ').collect::<Vec<_>>().as_slice() {
        [url] if url.contains("://") => format!("[servers.s]\nurl = '{url}'\n"),
        words => format!("[servers.s]\ncommand = '{}'\nargs = {:?}\n", words[0], &words[1..]),
    }
}

#[test]
#[rustfmt::skip]
fn a_profile_is_matched_by_the_package_that_would_run() {
    let profiles = Profiles::new([], None).unwrap();
    for (command_line, name) in [
        ("npx -y @modelcontextprotocol/server-memory@1.2", Some("memory")),
        ("npx -p @modelcontextprotocol/server-memory mcp-server-memory", Some("memory")),
        ("node /x/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js", Some("filesystem")),
        ("uvx --python 3.12 MCP_server_git==1.0", Some("git")),
        ("python3.12 -m mcp_server_time", Some("time")),
        ("/opt/bin/mcp-server-fetch", Some("fetch")),
        ("bunx --bun @modelcontextprotocol/server-memory@latest", Some("memory")),
        ("bun x @modelcontextprotocol/server-memory", Some("memory")),
        ("pnpm --silent dlx @modelcontextprotocol/server-memory", Some("memory")),
        ("npm exec --yes -- @modelcontextprotocol/server-memory", Some("memory")),
        ("pipx run --spec mcp-server-git==1.0 mcp-server-git", Some("git")),
        ("uv run --with rich,mcp-server-git>=1,<3 --python 3.12 mcp-server-git", Some("git")),
        ("uv --directory run run --with mcp-server-time python -m mcp_server_time", Some("time")),
        ("uv run --with mcp-server-time -m mcp_server_time", Some("time")),
        ("uv run --with mcp-server-time -m other", None),
        ("uv run --with mcp-server-time server.py", None),
        ("uv run --with other mcp-server-git", None),
        ("uv run mcp-server-git", None),
        ("pipx run --pip-args=--index-url=https://a.test mcp-server-git", None),
        ("pipx run @modelcontextprotocol/server-memory", None),
        ("bunx --registry https://a.test @modelcontextprotocol/server-memory", None),
        ("pnpm exec @modelcontextprotocol/server-memory", None),
        ("npx mcp-server-git", None),
        ("npx @modelcontextprotocol/server-memory-x", None),
        ("npx @modelcontextprotocol/server-memory@npm:other", None),
        ("npx --registry=https://a.test @modelcontextprotocol/server-memory", None),
        ("npx -p @modelcontextprotocol/server-memory sh", None),
        ("npx other @modelcontextprotocol/server-memory", None),
        ("uvx --from git+https://a.test/x mcp-server-git", None),
        ("uvx --with mcp-server-git other", None),
    ] {
        assert_eq!(find(&profiles, command_line).map(|profile| profile.name.as_str()), name, "{command_line}");
    }
}

#[test]
fn the_operators_profile_comes_first_and_cannot_set_access() {
    let own = "\u{feff}programs = ['mcp-server-git']\r\n[tools.git_log]\r\neffect = 'commit'\r\n";
    let profiles = Profiles::new([(Path::new("mine.toml"), own)], None).unwrap();
    assert_eq!(find(&profiles, "mcp-server-git").unwrap().name, "mine");
    let error =
        Profiles::new([(Path::new("mine.toml"), &*format!("{own}access = 'allow'"))], None).unwrap_err();
    assert_eq!(error.to_string(), "mine.toml:4: tools.git_log.access: unknown key `access`");
}

#[test]
#[rustfmt::skip]
fn an_image_or_a_url_matches_and_a_file_name_is_told_apart() {
    let profiles = Profiles::new([], None).unwrap();
    for (launch, found) in [
        ("npx @sentry/mcp-server@latest", Some(("sentry", Match::Package))),
        ("/opt/bin/github-mcp-server stdio", Some(("github", Match::FileName))),
        ("python -m mcp_server_git", Some(("git", Match::FileName))),
        ("node node_modules/tavily-mcp/build/index.js", Some(("tavily", Match::FileName))),
        ("docker run -i --rm -e TOKEN ghcr.io/github/github-mcp-server:v1 stdio", Some(("github", Match::Image))),
        ("podman run --pull=always docker.io/mcp/slack@sha256:00", Some(("slack-reference", Match::Image))),
        ("docker run -e ghcr.io/github/github-mcp-server other", None),
        ("docker run --entrypoint=sh ghcr.io/github/github-mcp-server", None),
        ("docker run --unknown mcp/slack other", None),
        ("docker run a.test:5000/mcp/slack", None),
        ("https://api.githubcopilot.com/mcp/", Some(("github", Match::Url))),
        ("https://API.githubcopilot.com/mcp/x/issues?a=${secret:b}", Some(("github", Match::Url))),
        ("npx -y mcp-remote https://mcp.linear.app/sse", Some(("linear", Match::Url))),
        ("http://api.githubcopilot.com/mcp", None),
        ("https://api.githubcopilot.com/mcp2", None),
        ("https://api.githubcopilot.com.a.test/mcp", None),
        ("https://${env:A}@api.githubcopilot.com/mcp", None),
    ] {
        let matched = profiles.find(&config(&entry(launch)).servers["s"].launch);
        assert_eq!(matched.map(|(profile, how)| (profile.name.as_str(), how)), found, "{launch}");
    }
}

#[test]
fn every_file_is_built_in_and_in_the_manual_and_says_what_it_was_written_from() {
    let profiles = Profiles::new([], None).unwrap();
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/profiles")).unwrap();
    assert_eq!(files.count(), profiles.iter().count());
    let mut matchers = BTreeSet::new();
    for profile in profiles.iter() {
        let name = &profile.name;
        assert!(profile.description.is_some() && profile.written_from.is_some(), "{name}");
        assert!(
            include_str!("../../../../docs/3-reference/profiles.md").contains(&format!("`{name}`")),
            "{name}"
        );
        assert!(profile.matchers().all(|matcher| matchers.insert(matcher)), "{name} is hidden by another");
    }
}

#[test]
fn no_tool_that_takes_sql_code_or_a_tools_name_is_a_read() {
    let profiles = Profiles::new([], None).unwrap();
    for (name, tools) in [
        ("chrome-devtools", "evaluate_script navigate_page set_logpoints"),
        ("firecrawl", "firecrawl_interact firecrawl_scrape firecrawl_search"),
        ("playwright", "browser_evaluate browser_run_code_unsafe"),
        ("postgres", "analyze_query_indexes execute_sql explain_query"),
        ("postgres-reference", "query"),
        ("sentry", "execute_sentry_tool"),
        ("stripe", "stripe_analytics stripe_api_read stripe_api_write"),
        ("supabase", "apply_migration deploy_edge_function execute_sql query_logs"),
    ] {
        let contracts: BTreeMap<_, _> = profiles.get(name).unwrap().contracts().collect();
        for tool in tools.split(' ') {
            assert_ne!(contracts[tool].effect, Some(Effect::Read), "{name} {tool}");
        }
    }
}

#[test]
fn no_git_tool_opens_a_repository_inside_a_clone_or_takes_an_option() {
    let profiles = Profiles::new([], None).unwrap();
    let git = profiles.get("git").unwrap();
    for (name, _) in git.contracts() {
        let passes = |repo: &str, revision: &str| {
            let arguments = json!({ "repo_path": repo, "target": revision, "revision": revision, "branch_name": revision });
            git.constraints(name).iter().all(|it| it.check(arguments.as_object().unwrap(), &resolve).is_ok())
        };
        assert!(passes("/work", "HEAD~1") && !passes("/work/fixture", "HEAD~1"), "{name}");
        let takes_revision = ["git_diff", "git_show", "git_checkout", "git_create_branch"].contains(&name);
        assert_eq!(passes("/work", "--output=notes"), !takes_revision, "{name}");
    }
}

#[test]
#[ignore = "needs Node and Python"]
fn the_built_in_profiles_cover_the_real_servers_tools_and_arguments() {
    let profiles = Profiles::new([], None).unwrap();
    let (npm, pypi) = ("npm/node_modules/.bin", "py/bin");
    for (folder, name) in
        [(npm, "everything"), (npm, "filesystem"), (npm, "memory"), (pypi, "git"), (pypi, "time")]
    {
        let program = format!("{folder}/mcp-server-{name}");
        let (profile, tools) = (find(&profiles, &program).unwrap(), list_tools(&program));
        let listed: BTreeSet<_> = tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
        let contracts: BTreeMap<_, _> = profile.contracts().collect();
        assert_eq!(listed, contracts.keys().copied().collect(), "{name}");
        for tool in &tools {
            let contract = contracts[tool["name"].as_str().unwrap()];
            let properties = tool["inputSchema"]["properties"].as_object().into_iter().flatten();
            let arguments: BTreeSet<_> = properties.map(|(name, _)| name).collect();
            if contract.effect != Some(Effect::Read) {
                assert_eq!(
                    arguments,
                    contract.targets.keys().chain(&contract.content).collect(),
                    "{}",
                    tool["name"]
                );
            }
        }
    }
}

/// Declares every capability, since `everything` lists some tools only to clients that have them.
fn list_tools(program: &str) -> Vec<Value> {
    let tools = std::env::var_os("HOSTWARD_TEST_TOOLS").map(PathBuf::from);
    let tools = tools.ok_or("run .ci/install and set HOSTWARD_TEST_TOOLS").unwrap();
    let mut command = Command::new(tools.join(program));
    command.env("PATH", format!("{}:/usr/bin:/bin", tools.join("node/bin").display()));
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut input, mut output) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut result = || loop {
        let mut message: Value = serde_json::from_str(&output.next().unwrap().unwrap()).unwrap();
        if message.get("method").is_none() {
            break message["result"].take();
        }
    };
    let tasks =
        json!({ "requests": { "sampling": { "createMessage": {} }, "elicitation": { "create": {} } } });
    let params = json!({
        "protocolVersion": "2025-11-25",
        "capabilities": { "sampling": {}, "roots": {}, "elicitation": { "form": {}, "url": {} }, "tasks": tasks },
        "clientInfo": { "name": "test", "version": "1" },
    });
    writeln!(input, "{}", json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params }))
        .unwrap();
    result();
    writeln!(input, "{}", json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).unwrap();
    writeln!(input, "{}", json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/list" })).unwrap();
    let listed = result();
    child.kill().unwrap();
    child.wait().unwrap();
    listed["tools"].as_array().unwrap().clone()
}
