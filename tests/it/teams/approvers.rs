//! Approvers who are named by the issuer's tokens.

use reqwest::Method;
use serde_json::json;

use super::issuer::{Issuer, Key};
use crate::support::{Home, Mcp, http, serve_http};

#[test]
fn no_token_opens_both_the_console_and_the_gateway() {
    let (issuer, home) = (Issuer::start(), Home::new());
    home.configure(&(issuer.config() + "scopes = ['mcp']\n[console]\nscope = 'approve'\ngroup = 'ops'"));
    let (mut console, (_gateway, url)) = (home.spawn(&["console"]), serve_http(&home, &[]));
    let origin = console.url().trim_end_matches('/').to_owned();
    let enter = |token: &str| {
        let request = http(Method::POST, &format!("{origin}/enter")).header("origin", &origin);
        request.form(&[("key", token)]).send().unwrap()
    };
    let cases = [
        (json!({ "scope": "mcp", "groups": ["ops"] }), 401, 200),
        (json!({ "scope": "approve", "groups": ["ops"] }), 303, 403),
        (json!({ "scope": "mcp approve", "groups": ["ops"] }), 303, 401),
        (json!({ "scope": "approve" }), 401, 403),
        (json!({ "scope": "approve", "groups": ["ops"], "exp": 1 }), 401, 401),
    ];
    for (claims, at_console, at_gateway) in cases {
        let token = issuer.token(claims.clone());
        let mut client = Mcp::modern().token(&token).http(&url);
        let list = client.message("tools/list", json!({}));
        assert_eq!(client.post(&list).send().unwrap().status(), at_gateway, "{claims}");
        assert_eq!(enter(&token).status(), at_console, "{claims}");
    }

    let claims = issuer.claims(json!({ "scope": "approve", "groups": ["ops"] }));
    assert_eq!(enter(&Key::numbered(2).sign(&claims)).status(), 401);
    let entered = enter(&Key::numbered(1).sign(&claims));
    let [cookie, page] = ["set-cookie", "location"].map(|name| entered.headers()[name].to_str().unwrap());
    let page = http(Method::GET, &format!("{origin}{page}")).header("cookie", cookie).send().unwrap();
    assert!(page.text().unwrap().contains(&format!("recorded as {}#ann", claims["iss"].as_str().unwrap())));
}
