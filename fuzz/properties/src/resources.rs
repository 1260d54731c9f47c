use std::path::Path;
use std::sync::LazyLock;

use hostward_rules::Config;
use hostward_rules::uri::{UriPattern, UriTemplate};
use percent_encoding::percent_decode_str;
use url::Url;

use crate::pieces;

static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    let text = r#"
        version = 1
        [servers.s]
        command = "s"
        resources."file:///open/*" = {}
        resources."file:///open/shut/*" = { access = "deny" }
        resources."https://*.example.com/*" = {}
    "#;
    Config::parse(text, Path::new("/hostward.toml"), None).unwrap()
});

/// A URI that is opened stays inside its pattern when a server reads it as a browser would.
/// The input is a URI, then a pattern or a template.
pub fn uri(input: &[u8]) -> bool {
    let Some([uri, pattern]) = pieces(input) else { return false };
    let server = CONFIG.enabled_servers().next().unwrap();
    if let Ok(parsed) = UriPattern::parse(pattern) {
        assert_eq!(parsed.as_str(), pattern);
    }
    if let Some(template) = UriTemplate::parse(pattern) {
        assert!(pattern.contains('{') || template.matches(uri) == (uri == pattern));
        // A template that yields an open URI is listed.
        let yields_open = template.matches(uri) && server.resource(uri).is_ok();
        assert!(!yields_open || uri.contains('%') || server.resource_template(&template).is_some());
    }
    if server.resource(uri).is_err() {
        return false;
    }
    match Url::parse(uri) {
        Ok(url) if url.scheme() == "file" => {
            let path = percent_decode_str(url.path()).decode_utf8_lossy();
            let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
            assert!(!segments.contains(&"..") && !matches!(segments[..], ["open", "shut", _, ..]), "{url}");
            assert_eq!(segments.first(), Some(&"open"), "{url}");
        }
        Ok(url) => assert!(url.host_str().unwrap().ends_with(".example.com"), "{url}"),
        Err(_) => {}
    }
    true
}
