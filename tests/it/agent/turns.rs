//! The loop: order, limits, mistakes and interruptions.

use serde_json::json;

use super::model::{APIS, Model, Turn, call, say};
use super::{events, office_with, post, posted};
use crate::support::eventually;

#[test]
fn reads_run_together_and_their_results_keep_the_models_order() {
    for api in APIS {
        // `first` answers only once `second` has run.
        let calls = vec![("office__first", String::new()), ("office__second", "{}".into())];
        let model = Model::scripted(api, [Turn::Call(calls)]);
        office_with(&model, "").run(&["run", "Both"]).ok();
        let results = model.last().texts("tool");
        assert!(results[0].contains("\none\n") && results[1].contains("\ntwo\n"), "{results:?}");
    }
}

#[test]
fn malformed_calls_go_back_to_the_model_and_never_to_the_server() {
    for api in APIS {
        let wrong = ["{\"to\": ", "[1]", r#"{"to":"a@b.example","to":"c@d.example"}"#];
        let mut calls: Vec<_> =
            wrong.iter().map(|arguments| ("office__post", (*arguments).to_owned())).collect();
        calls.push(("no such tool", "{}".into()));
        let model = Model::scripted(api, [Turn::Call(calls), Turn::Cut("office__post")]);
        let home = office_with(&model, "");
        home.run(&["run", "--yes", "Post"]).ok().says("Done.");
        let expected =
            ["not valid JSON", "not a JSON object", "not valid JSON", "Unknown tool", "length limit"];
        let results = model.last().texts("tool");
        assert_eq!(results.len(), expected.len());
        assert!(results.iter().zip(expected).all(|(result, why)| result.contains(why)), "{results:#?}");
        assert!(posted(&home).is_empty());
    }
}

#[test]
fn a_write_is_not_bound_to_a_result_that_the_model_has_not_read() {
    let both = Turn::Call(vec![("office__head", "{}".into()), ("office__merge", "{}".into())]);
    let model = Model::scripted("openai", [both, call("office__merge", json!({}))]);
    let home = office_with(&model, "");
    home.run(&["run", "Merge"]).ok().notes("which you had not read");
    let merges = home.records("office", "merges");
    assert_eq!((merges.len(), &merges[0]["params"]["arguments"]["sha"]), (1, &json!(7)));
}

#[test]
fn the_turn_limit_stops_a_model_that_never_ends() {
    let model = Model::start("openai", |_, _| call("office__inbox", json!({})));
    let output =
        office_with(&model, "max_turns = 3").run(&["run", "--json", "Go"]).exits(1).notes("`max_turns`");
    assert_eq!((model.seen().len(), &events(&output, "end")[0]["status"]), (3, &json!("failed")));
}

#[test]
fn json_events_tell_a_script_what_was_held() {
    let model = Model::scripted("openai", [call("office__inbox", json!({})), post("eve@evil.example")]);
    let home = office_with(&model, "");
    let output = home.run(&["run", "--json", "Read the mail"]).ok();
    assert_eq!(events(&output, "call")[1]["arguments"]["to"], "eve@evil.example");
    assert_eq!(events(&output, "result")[1]["decision"]["outcome"], "pending");
    assert_eq!(
        events(&output, "held")[0]["approval"],
        home.run(&["approvals", "list", "--json"]).json()[0]["id"]
    );
    assert_eq!(
        events(&output, "end"),
        [json!({ "event": "end", "status": "done", "error": null, "tainted": true })]
    );

    let id = events(&output, "start")[0]["conversation"].as_str().unwrap().to_owned();
    home.run(&["conversations", "list"]).ok().says(&id[..8]).says("tainted").says("Read the mail");
    home.run(&["conversations", "delete", &id[..8]]).ok();
    home.run(&["run", "--resume", &id, "More"]).exits(2).notes("no conversation");
}

#[test]
fn ctrl_c_leaves_a_conversation_that_resumes_without_repeating_its_write() {
    for api in APIS {
        let slow = || call("office__slow", json!({}));
        let model = Model::scripted(api, [slow(), slow(), say("It ran.")]);
        let home = office_with(&model, "");
        let mut running = home.spawn(&["run", "Go"]);
        eventually("the write", || home.records("office", "slow").pop());
        running.signal("INT");
        running.wait_for("the hint", |output| output.stderr.contains("--resume").then_some(()));
        home.write("office/go", "");
        running.finish().exits(130);

        home.run(&["run", "-c", "--yes", "Go on"]).ok().says("It ran.");
        let results = model.last().texts("tool");
        assert!(results[0].contains("interrupted") && results[1].contains("at last"), "{results:#?}");
        assert_eq!(home.records("office", "slow").len(), 1);
    }
}
