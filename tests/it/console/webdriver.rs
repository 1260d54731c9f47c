//! Just enough WebDriver to use a page in headless Chromium.

use std::process::Command;
use std::thread;

use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{PATIENCE, Running, http};

/// The key of an element's reference, from the WebDriver standard.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const ENTER: &str = "\u{e007}";

pub(super) struct Browser {
    session: String,
    _driver: Running,
    _profile: TempDir,
}

impl Browser {
    pub(super) fn start() -> Self {
        let found = Command::new("chromedriver").arg("--version").output();
        found.expect("chromedriver must be on PATH: install Debian's chromium and chromium-driver");
        let mut driver = Running::start(Command::new("chromedriver").arg("--port=0"));
        let port = driver.wait_for("chromedriver's port", |output| {
            Some(output.stdout.split_once("started successfully on port ")?.1.split_once('.')?.0.to_owned())
        });
        let profile = TempDir::with_prefix("hostward-chromium-").unwrap();
        let folder = format!("--user-data-dir={}", profile.path().display());
        let mut args = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-dev-shm-usage",
            &folder,
        ];
        #[cfg(unix)]
        if rustix::process::geteuid().is_root() {
            args.push("--no-sandbox");
        }
        let patience = PATIENCE.as_secs() * 1000;
        let wanted =
            json!({ "goog:chromeOptions": { "args": args }, "timeouts": { "implicit": patience / 2 } });
        let sessions = format!("http://127.0.0.1:{port}/session");
        let session = command(&sessions, json!({ "capabilities": { "alwaysMatch": wanted } }));
        let session = format!("{sessions}/{}", session["sessionId"].as_str().unwrap());
        Self { session, _driver: driver, _profile: profile }
    }

    #[track_caller]
    pub(super) fn open(&self, url: &str) {
        command(&format!("{}/url", self.session), json!({ "url": url }));
    }

    /// Waits for an element, and gives its address.
    #[track_caller]
    pub(super) fn find(&self, xpath: &str) -> String {
        let element =
            command(&format!("{}/element", self.session), json!({ "using": "xpath", "value": xpath }));
        format!("{}/element/{}", self.session, element[ELEMENT].as_str().unwrap())
    }

    /// Uses the link or button whose text starts with `label`, by keyboard.
    #[track_caller]
    pub(super) fn press(&self, label: &str) {
        let control = self.find(&format!("(//a | //button)[starts-with(normalize-space(), '{label}')]"));
        command(&format!("{control}/value"), json!({ "text": ENTER }));
    }

    #[track_caller]
    pub(super) fn evaluate(&self, expression: &str) -> Value {
        let script = json!({ "script": format!("return {expression}"), "args": [] });
        command(&format!("{}/execute/sync", self.session), script)
    }
}

/// Chromium would outlive its driver.
impl Drop for Browser {
    fn drop(&mut self) {
        let closed = http(Method::DELETE, &self.session).send();
        assert!(closed.is_ok() || thread::panicking());
    }
}

#[track_caller]
fn command(url: &str, body: Value) -> Value {
    let response = http(Method::POST, url).json(&body).send().unwrap();
    let status = response.status();
    let value = response.json::<Value>().unwrap()["value"].take();
    assert!(status.is_success(), "{body}: {}", value["message"]);
    value
}
