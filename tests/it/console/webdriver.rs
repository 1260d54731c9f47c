//! Just enough WebDriver to use a page in headless Chromium.

use std::process::Command;
use std::thread;
use std::time::Instant;

use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{PATIENCE, Running, eventually, http};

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
        let wanted = json!({
            "goog:chromeOptions": { "args": args },
            "timeouts": { "implicit": patience / 2 },
            // A test's proxy has a certificate of its own making.
            "acceptInsecureCerts": true,
        });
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

    /// Replaces the text of a field, and sends its form.
    #[track_caller]
    pub(super) fn enter(&self, name: &str, text: &str) {
        let field = self.find(&format!("//input[@name = '{name}']"));
        command(&format!("{field}/clear"), json!({}));
        command(&format!("{field}/value"), json!({ "text": format!("{text}{ENTER}") }));
    }

    /// Waits until the page shows `text`.
    #[track_caller]
    pub(super) fn sees(&self, text: &str) {
        let began = Instant::now();
        eventually(text, || {
            let shown = self.shown();
            assert!(began.elapsed() < PATIENCE / 2 || shown.contains(text), "no `{text}` in {shown}");
            shown.contains(text).then_some(())
        });
    }

    /// The text that is visible, with each run of white space as one space.
    pub(super) fn shown(&self) -> String {
        self.text("document.body?.innerText ?? ''").split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub(super) fn back(&self) {
        command(&format!("{}/back", self.session), json!({}));
    }

    /// From here on it is 360 by 740 pixels, in the dark theme.
    pub(super) fn become_a_phone(&self) {
        let screen = json!({ "width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": false });
        let theme = json!({ "features": [{ "name": "prefers-color-scheme", "value": "dark" }] });
        for (name, params) in
            [("Emulation.setDeviceMetricsOverride", screen), ("Emulation.setEmulatedMedia", theme)]
        {
            command(&format!("{}/goog/cdp/execute", self.session), json!({ "cmd": name, "params": params }));
        }
    }

    #[track_caller]
    pub(super) fn text(&self, expression: &str) -> String {
        self.evaluate(expression).as_str().unwrap().to_owned()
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
