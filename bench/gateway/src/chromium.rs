//! Headless Chromium, through chromedriver.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hostward_bench::server::{Server, free_address};
use serde_json::{Value, json};

use crate::Result;

pub(crate) struct Chromium {
    address: SocketAddr,
    /// The path that commands go under.
    session: String,
    _driver: Server,
}

impl Chromium {
    pub(crate) fn start(profile: &Path) -> Result<Self> {
        let (address, mut driver) = (free_address()?, Command::new("chromedriver"));
        let _driver =
            Server::start(driver.arg(format!("--port={}", address.port())).stdout(Stdio::null()), address)?;
        let mut browser = Self { address, session: "/session".into(), _driver };
        let profile = format!("--user-data-dir={}", profile.display());
        // It opens nothing but the console, and its own sandbox does not start as root.
        let args = [
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            &profile,
        ];
        let wanted = json!({ "capabilities": { "alwaysMatch": { "goog:chromeOptions": { "args": args } } } });
        let id = browser.send("POST", "", &wanted)?["sessionId"].take();
        browser.session = format!("/session/{}", id.as_str().ok_or("Chromium did not start")?);
        Ok(browser)
    }

    /// Returns once the page has loaded.
    pub(crate) fn open(&self, url: &str) -> Result {
        self.send("POST", "/url", &json!({ "url": url })).map(drop)
    }

    /// A promise is waited for.
    pub(crate) fn evaluate(&self, expression: &str) -> Result<Value> {
        self.send("POST", "/execute/sync", &json!({ "script": format!("return {expression}"), "args": [] }))
    }

    pub(crate) fn set_screen(&self, width: u32, height: u32, theme: &str) -> Result {
        let screen = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", &screen)?;
        let media = json!({ "features": [{ "name": "prefers-color-scheme", "value": theme }] });
        self.devtools("Emulation.setEmulatedMedia", &media).map(drop)
    }

    /// As PNG.
    pub(crate) fn screenshot(&self) -> Result<Vec<u8>> {
        let image = self.devtools("Page.captureScreenshot", &json!({}))?;
        Ok(STANDARD.decode(image["data"].as_str().ok_or("there is no image")?)?)
    }

    fn devtools(&self, command: &str, params: &Value) -> Result<Value> {
        self.send("POST", "/goog/cdp/execute", &json!({ "cmd": command, "params": params }))
    }

    fn send(&self, method: &str, path: &str, body: &Value) -> Result<Value> {
        let (Self { address, session, .. }, body) = (self, body.to_string());
        let mut stream = TcpStream::connect(address)?;
        let head =
            format!("{method} {session}{path} HTTP/1.1\r\nhost: {address}\r\ncontent-length: {}", body.len());
        stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
        let (mut reply, mut length) = (BufReader::new(stream), 0);
        for line in reply.by_ref().lines() {
            match line?.to_lowercase().split_once(':') {
                Some(("content-length", value)) => length = value.trim().parse()?,
                None if length > 0 => break,
                _ => {}
            }
        }
        let value = serde_json::from_reader::<_, Value>(reply.take(length))?["value"].take();
        if value["error"].is_string() { Err(value["message"].to_string().into()) } else { Ok(value) }
    }
}

/// Chromium would outlive its driver.
impl Drop for Chromium {
    fn drop(&mut self) {
        let _ = self.send("DELETE", "", &json!({}));
    }
}
