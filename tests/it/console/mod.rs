//! `console`, and the notices of a held call.

mod access;
#[cfg(target_os = "linux")]
mod activity;
mod browser;
mod entering;
mod layout;
#[cfg(unix)]
mod notices;
mod pages;
mod searching;
#[cfg(target_os = "linux")]
mod shared;
mod truth;
mod waivers;
mod webdriver;

use std::sync::Arc;
use std::time::SystemTime;

use hostward_store::{Clock, Options, Record, Status, Store, call_id};
use parking_lot::Mutex;
use reqwest::Method;
use reqwest::blocking::{RequestBuilder, Response};
use serde_json::{Value, json};

use self::webdriver::Browser;
use crate::support::{Home, Output, Running, http};

const MARKUP: &str =
    "<img id=planted src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>";

fn bank(description: &str) -> Value {
    json!({ "tools": [
        { "name": "pay", "description": description, "do": [{ "append": "paid.jsonl" }, { "text": MARKUP }] },
        { "name": "lose", "do": ["disconnect"] },
    ] })
}

/// A pinned bank whose tools ask. `settings` are top-level keys.
fn home(wait: &str, settings: &str) -> Home {
    let home = Home::new().with_env("USER", "una");
    home.configure(&format!("approvals.wait = '{wait}'\naudit.payloads = true\n{settings}"));
    home.scripted("bank", &bank("Pays."), "tools.pay = { effect = 'commit', targets = { to = 'account' } }");
    home.pin();
    home
}

fn pay(home: &Home, to: &str) -> Output {
    home.run(&["call", "bank__pay", "--args", &json!({ "to": to }).to_string()])
}

/// Adds a row of the record for each of `records`, made at the time beside it.
fn add_records(home: &Home, records: impl Iterator<Item = (SystemTime, Record)>) {
    let now = Arc::new(Mutex::new(SystemTime::now()));
    let (mut options, read) = (Options::new(home.path(Home::STATE)), now.clone());
    options.clock = Clock::new(move || *read.lock());
    let store = Store::open(options).unwrap();
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
        for (at, record) in records {
            *now.lock() = at;
            store.record(Record { call: call_id(), status: Status::Ok, ..record }).await.unwrap();
        }
        store.close().await.unwrap();
    });
}

/// A console, with the session that a browser would keep.
struct Console {
    _process: Running,
    /// The address that it printed.
    link: String,
    origin: String,
    /// The pages' path, with both slashes.
    base: String,
    cookie: String,
}

impl Console {
    fn start(home: &Home) -> Self {
        let mut process = home.spawn(&["console", "--no-browser"]);
        let link = process.url();
        let origin = url::Url::parse(&link).unwrap().origin().ascii_serialization();
        Self { _process: process, link, origin, base: String::new(), cookie: String::new() }
    }

    fn open(home: &Home) -> Self {
        let mut console = Self::start(home);
        assert!(console.keep(http(Method::GET, &console.link).send().unwrap()));
        console
    }

    /// A console, and a browser that has used its link.
    fn in_browser(home: &Home) -> (Self, Browser) {
        let (mut console, browser) = (Self::start(home), Browser::start());
        browser.open(&console.link);
        console.base = browser.text("location.pathname").replace("approvals", "");
        (console, browser)
    }

    fn sign_in(&mut self, token: &str) -> bool {
        let request = http(Method::POST, &format!("{}/enter", self.origin)).header("origin", &self.origin);
        self.keep(request.form(&[("key", token)]).send().unwrap())
    }

    /// Whether the response opens a session.
    fn keep(&mut self, response: Response) -> bool {
        let Some(cookie) = response.headers().get("set-cookie") else { return false };
        let cookie = cookie.to_str().unwrap();
        assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite"), "{cookie}");
        self.cookie = between(cookie, "", ";");
        self.base = between(cookie, "Path=", ";");
        true
    }

    fn url(&self, page: &str) -> String {
        format!("{}{}{page}", self.origin, self.base)
    }

    fn request(&self, method: Method, page: &str) -> RequestBuilder {
        http(method, &self.url(page)).header("cookie", &self.cookie)
    }

    fn status(&self, page: &str) -> u16 {
        self.request(Method::GET, page).send().unwrap().status().as_u16()
    }

    #[track_caller]
    fn page(&self, page: &str) -> String {
        self.request(Method::GET, page).send().unwrap().error_for_status().unwrap().text().unwrap()
    }

    fn csrf(&self) -> String {
        field(&self.page("pins"), "csrf")
    }

    /// Submits a form as a page would, and gives the page that follows.
    #[track_caller]
    fn submit(&self, action: &str, fields: &[(&str, &str)]) -> String {
        let request = self.request(Method::POST, action).header("origin", &self.origin);
        let response = request.form(&[fields, &[("csrf", self.csrf().as_str())]].concat()).send().unwrap();
        assert_eq!(response.status(), 303);
        self.page(response.headers()["location"].to_str().unwrap())
    }

    /// Answers the first held call.
    #[track_caller]
    fn answer(&self, answer: &str) -> String {
        let id = field(&self.page("approvals"), "id");
        let choices = [("scope", "0"), ("ttl", "1h"), ("remember", "always")];
        self.submit("answer", &[&[("id", id.as_str()), ("answer", answer)], &choices[..]].concat())
    }
}

#[track_caller]
fn field(page: &str, name: &str) -> String {
    between(page, &format!("name=\"{name}\" value=\""), "\"")
}

#[track_caller]
fn between(text: &str, start: &str, end: &str) -> String {
    let found = text.split_once(start).and_then(|(_, rest)| rest.split_once(end));
    found.unwrap_or_else(|| panic!("no `{start}` in {text}")).0.to_owned()
}

#[track_caller]
fn has(page: &str, text: &str) {
    assert!(page.contains(text), "no `{text}` in {page}");
}
