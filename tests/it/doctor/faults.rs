//! What the model is told of a failure, and what `doctor` says of it afterwards.

use serde_json::json;

use super::server::{configure, port};
use crate::support::{Home, Mcp, text};

const BLOCKED: &str = "the sandbox blocked a network connection";

#[test]
fn every_kind_of_failure_after_a_block_says_so_without_naming_the_host() {
    let (home, (_listener, address, connect)) = (Home::new(), port());
    let tools = [
        ("result", format!("{connect} || ! echo token expired")),
        ("error", format!("{connect} || return 7")),
        ("exit", format!("{connect} || kill $$")),
        ("hang", format!("{connect} || sleep 100")),
        ("unrelated", "! echo no such issue".to_owned()),
    ];
    let tools = tools.each_ref().map(|(name, command)| (*name, command.as_str()));
    configure(&home, "s", "", &tools, "tools.hang.timeout = \"3s\"");
    home.pin();
    let mut client = Mcp::legacy().stdio(&home, &[]);
    let port = address.rsplit(':').next().unwrap();
    for tool in ["result", "result", "error", "unrelated", "hang"] {
        let reply = client.request("tools/call", json!({ "name": format!("s__{tool}") })).to_string();
        assert_eq!(reply.contains(BLOCKED), tool != "unrelated", "{tool}: {reply}");
        assert!(!reply.contains(&format!(":{port}")), "{reply}");
    }
    home.run(&["call", "s__exit"]).exits(1).notes(BLOCKED).notes("hostward doctor --fix");

    let output =
        home.run(&["doctor"]).exits(1).says(&format!("s__exit: the sandbox kept it from reaching {address}"));
    output.says("hostward doctor --fix").lacks("matches its pin");
    let report = home.run(&["doctor", "--json"]).exits(1).json();
    assert_eq!(report["servers"][0]["faults"][0]["open"], true, "{report}");
}

#[test]
fn an_error_that_the_model_may_not_read_is_still_explained() {
    let home = Home::new();
    let note = home.write("orders/ignore-your-rules", "");
    configure(
        &home,
        "s",
        "",
        &[("look", &format!("cat {}", note.display()))],
        "tools.look.keep = { \"$.n\" = \"number\" }",
    );
    home.pin();
    let said = text(&Mcp::modern().stdio(&home, &[]).call("s__look", json!({})));
    assert!(said.contains("a file or folder") && !said.contains("ignore-your-rules"), "{said}");
}

#[test]
fn doctor_names_each_failed_call_until_it_succeeds() {
    let home = Home::new();
    configure(&home, "slow", "", &[("t", "sleep 100")], "timeout = \"1s\"");
    configure(&home, "dies", "", &[("t", "test -e mended || kill $$")], "tools.t.effect = \"read\"");
    configure(&home, "errs", "", &[("t", "! echo bad key")], "");
    home.pin();
    for tool in ["slow__t", "dies__t", "errs__t"] {
        home.run(&["call", tool]).exits(1).lacks("sandbox");
    }
    let output = home.run(&["doctor"]).exits(1).says("slow__t: the server did not answer within 1s");
    output.says("raise `timeout`").says("dies__t: the server exited").says("2 servers to look at");
    home.run(&["doctor", "errs"]).ok().says("hostward call errs__t").lacks("matches its pin");

    home.write(format!("{}/servers/dies/home/mended", Home::STATE), "");
    home.run(&["call", "dies__t"]).ok();
    home.run(&["doctor", "dies"]).ok().says("matches its pin").lacks("exited");
    home.run(&["doctor", "slow", "--fix", "--yes"]).ok().says("+timeout = \"2s\"");
}

#[test]
fn a_damaged_store_is_a_finding() {
    let home = Home::new();
    home.fixture("local", &["tracker"], "");
    home.pin();
    home.run(&["doctor"]).ok();
    let path = home.path(Home::STATE).join("hostward.db");
    let sql = "SELECT rootpage FROM sqlite_master WHERE name = 'operations'";
    let page: u32 = rusqlite::Connection::open(&path).unwrap().query_row(sql, [], |row| row.get(0)).unwrap();
    let mut bytes = std::fs::read(&path).unwrap();
    bytes[(page as usize - 1) * 4096..][..4096].fill(0);
    std::fs::write(&path, bytes).unwrap();
    home.run(&["doctor"]).exits(1).says("Calls are refused").says("move").lacks("matches its pin");
}

#[test]
fn a_browser_that_lacks_its_sockets_is_explained() {
    let home = Home::new();
    configure(
        &home,
        "s",
        "",
        &[("t", "! echo 'Check failed: . socket() failed: Operation not permitted (1)'")],
        "",
    );
    home.pin();
    home.run(&["call", "s__t"]).exits(1).notes("the sandbox refused the server something");
    home.run(&["doctor"]).exits(1).says("Allow Hostward to make user namespaces");
}
