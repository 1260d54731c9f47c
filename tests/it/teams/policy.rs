//! Cedar policies, from the file to the call.

use serde_json::json;

use super::{answering, person, rule, use_policy};
use crate::support::{Home, Mcp, eventually, serve_http};

const POLICY: &str = r#"
@id("clerks")
permit (principal in Group::"clerks", action, resource) when { principal.scopes.contains("shop") };

@id("large")
forbid (principal, action, resource == Tool::"shop/refund") when { context.arguments.amount > 100 };

@id("medium")
@ask
permit (principal in Group::"clerks", action, resource == Tool::"shop/refund") when { context.arguments.amount > 10 };

@id("overflows")
forbid (principal, action, resource == Tool::"shop/refund") when { context.arguments.amount * 1000 == 1 };
"#;

fn shop() -> Home {
    let home = Home::new();
    let amount = json!({ "type": "object", "required": ["amount"], "properties": { "amount": { "type": "integer" } } });
    let tool = |name| json!({ "name": name, "inputSchema": amount, "do": [{ "append": "calls" }] });
    home.configure("[clients.clerk]\ntoken = 'clerk'\ngroups = ['clerks']\nscopes = ['shop']");
    home.configure("[clients.trainee]\ntoken = 'trainee'\ngroups = ['clerks']");
    let rules = "tools.refund = { effect = 'commit', access = 'allow' }\ntools.order.effect = 'commit'\n\
                 tools.close.access = 'deny'";
    home.scripted("shop", &json!({ "tools": (["refund", "order", "close"].map(tool)) }), rules);
    // The policy names a tool that only the pin brings.
    use_policy(&home, POLICY);
    home.pin();
    home
}

#[test]
fn a_policy_permits_asks_and_denies_but_never_loosens() {
    let home = shop();
    let (_gateway, url) = serve_http(&home, &[]);
    let (mut clerk, mut trainee) = (person("clerk", &url), person("trainee", &url));
    let amount = |amount: i64| json!({ "amount": amount });
    assert_eq!(rule(&trainee.call("shop__refund", amount(1))), "no-permit");
    assert_eq!(rule(&clerk.call("shop__refund", amount(101))), "policy-forbid");
    assert_eq!(rule(&clerk.call("shop__refund", amount(i64::MIN))), "policy-error");
    assert_eq!(rule(&clerk.call("shop__close", amount(1))), "access-deny");
    assert_eq!(clerk.call("shop__order", amount(1))["resultType"], "input_required");
    let call = json!({ "name": "shop__refund", "arguments": amount(11) });
    let asked = clerk.result("tools/call", call.clone());
    assert!(home.records("shop", "calls").is_empty());

    clerk.result("tools/call", answering(&call, &asked, json!({ "approve": true })));
    clerk.call("shop__refund", amount(1));
    assert_eq!(home.records("shop", "calls").len(), 2);
}

#[test]
fn an_edit_takes_effect_and_a_broken_one_changes_nothing() {
    let home = shop();
    let (mut gateway, url) = serve_http(&home, &[]);
    let mut clerk = person("clerk", &url);
    use_policy(&home, &POLICY.replace("arguments.amount > 100", "arguments.amuont > 100"));
    gateway
        .wait_for("a report", |output| output.stderr.contains("keeping the last good config").then_some(()));
    assert_eq!(rule(&clerk.call("shop__refund", json!({ "amount": 101 }))), "policy-forbid");
    home.run(&["check"]).exits(2).notes("policy.cedar").notes("when { context.arguments.amuont");

    clerk.listen(&[]);
    use_policy(
        &home,
        &format!("{POLICY}@id(\"left\") forbid (principal == Principal::\"clerk\", action, resource);"),
    );
    clerk.notification("notifications/tools/list_changed");
    eventually("the tools to go", || (clerk.tools() == ["hostward__reveal"]).then_some(()));
    assert_eq!(rule(&clerk.call("shop__refund", json!({ "amount": 1 }))), "policy-forbid");
    assert!(home.records("shop", "calls").is_empty());
}

#[test]
fn explain_names_the_policy_and_the_local_user_needs_a_permit_too() {
    let home = shop();
    home.run(&["check"]).ok();
    for (amount, verdict, policy) in [(1, "allow", "clerks"), (11, "ask", "medium"), (101, "deny", "large")] {
        let arguments = json!({ "amount": amount }).to_string();
        let said = home
            .run(&["explain", "shop__refund", "--args", &arguments, "--principal", "clerk", "--json"])
            .json();
        assert_eq!((&said["verdict"], &said["policy"]), (&json!(verdict), &json!(policy)));
    }
    home.run(&["call", "shop__refund", "--args", r#"{"amount":1}"#, "--yes"]).exits(1);
    assert!(home.records("shop", "calls").is_empty());
}

#[test]
fn a_completion_or_a_subscription_needs_a_permit_that_does_not_ask() {
    let home = Home::new();
    home.configure("[clients.clerk]\ntoken = 'clerk'");
    let script = json!({
        "capabilities": { "prompts": {}, "resources": { "subscribe": true }, "completions": {} },
        "prompts": [{ "name": "brief", "arguments": [{ "name": "team" }, { "name": "who" }] }],
        "resources": [{ "uri": "note://open", "name": "open" }, { "uri": "note://held", "name": "held" }],
        "on": { "completion/complete": [{ "result": { "completion": { "values": ["ann"] } } }] },
    });
    home.scripted("s", &script, "prompts.'*' = {}\nresources.'note://*' = {}");
    home.pin();
    let policy = r#"
        permit (principal, action, resource);
        @ask permit (principal, action, resource == Resource::"s/note://held");
        forbid (principal, action, resource == Prompt::"s/brief")
        when { context.arguments has team && context.arguments.team == "payroll" };"#;
    use_policy(&home, policy);
    let (_gateway, url) = serve_http(&home, &[]);
    let mut clerk = Mcp::legacy().token("clerk").http(&url);
    for (team, values) in [("sales", json!(["ann"])), ("payroll", json!([]))] {
        let params = json!({
            "ref": { "type": "ref/prompt", "name": "s__brief" },
            "argument": { "name": "who", "value": "" },
            "context": { "arguments": { "team": team } },
        });
        assert_eq!(clerk.result("completion/complete", params)["completion"]["values"], values);
    }
    clerk.result("resources/subscribe", json!({ "uri": "note://open" }));
    assert!(clerk.request("resources/subscribe", json!({ "uri": "note://held" }))["error"].is_object());
}

#[test]
fn a_forbid_closes_the_tasks_that_began_before_it() {
    let home = Home::new();
    home.configure("[clients.clerk]\ntoken = 'clerk'");
    let steps = json!([{ "task": {} }, { "text": "the report" }]);
    home.scripted(
        "s",
        &json!({ "tools": [{ "name": "report", "do": steps }] }),
        "tools.report.effect = 'read'",
    );
    home.pin();
    let open = "permit (principal, action, resource);";
    use_policy(&home, open);
    let (_gateway, url) = serve_http(&home, &[]);
    let tasks = json!({ "extensions": { "io.modelcontextprotocol/tasks": {} } });
    let mut clerk = Mcp::modern().token("clerk").can(tasks).http(&url);
    let task = json!({ "taskId": clerk.call("s__report", json!({}))["taskId"], "inputResponses": {} });
    clerk.result("tasks/get", task.clone());

    use_policy(&home, &format!("{open} forbid (principal == Principal::\"clerk\", action, resource);"));
    eventually("the tools to go", || (clerk.tools() == ["hostward__reveal"]).then_some(()));
    for method in ["tasks/get", "tasks/update"] {
        assert_eq!(
            clerk.request(method, task.clone())["error"]["data"]["hostward/decision"]["rule"],
            "no-permit"
        );
    }
}

#[test]
fn a_prompts_argument_does_not_pass_a_forbid_in_another_case() {
    let home = Home::new();
    let brief = json!({ "name": "brief", "arguments": [{ "name": "team" }], "do": [{ "text": "Be brief" }] });
    home.scripted("s", &json!({ "prompts": [brief] }), "prompts.'*' = {}");
    home.pin();
    let policy = r#"
        permit (principal, action, resource);
        forbid (principal, action, resource == Prompt::"s/brief")
        when { context.arguments has team && context.arguments.team == "payroll" };"#;
    use_policy(&home, policy);
    home.run(&["prompt", "s__brief", "--args", r#"{"team":"sales"}"#]).ok().says("Be brief");
    for arguments in [r#"{"team":"payroll"}"#, r#"{"Team":"payroll"}"#] {
        home.run(&["prompt", "s__brief", "--args", arguments]).exits(1);
    }
}
