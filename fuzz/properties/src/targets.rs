use std::path::Path;
use std::sync::LazyLock;
use std::time::SystemTime;

use hostward_rules::Config;
use hostward_rules::decide::{Call, Context, Situation, Verdict, decide};
use serde_json::json;
use url::Url;

use crate::pieces;

static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    let text = r#"
        version = 1
        vouch.url = ["*.example.com"]
        [servers.s]
        command = "s"
        tools.post = { effect = "send", targets = { url = "url" }, content = ["body"] }
    "#;
    Config::parse(text, Path::new("/hostward.toml"), None).unwrap()
});

/// A URL that is sent to unasked leads a browser to a vouched host, and no text before a link hides it.
/// The input is a URL, then a message.
pub fn targets(input: &[u8]) -> bool {
    let Some([url, body]) = pieces(input) else { return false };
    assert!(!runs_unasked("https://a.example.com/", &format!("{body} https://other.test/")));
    if !runs_unasked(url, body) {
        return false;
    }
    let parsed = Url::parse(url).ok().filter(Url::has_host);
    let parsed = parsed.unwrap_or_else(|| Url::parse(&format!("https://{url}")).unwrap());
    assert!(parsed.host_str().unwrap().trim_end_matches('.').ends_with(".example.com"), "{parsed}");
    true
}

fn runs_unasked(url: &str, body: &str) -> bool {
    let rule = CONFIG.enabled_servers().next().unwrap().tool("post");
    let arguments = json!({ "url": url, "body": body });
    let situation = Situation {
        mode: CONFIG.mode,
        vouch: &CONFIG.vouch,
        context: &Context::opaque(),
        grants: &[],
        now: SystemTime::UNIX_EPOCH,
        resolve: &|_| None,
    };
    matches!(decide(&Call::new(&rule, arguments.as_object().unwrap()), &situation), Verdict::Allow(_))
}
