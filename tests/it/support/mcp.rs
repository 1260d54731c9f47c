//! A raw MCP client of any revision, on stdio or HTTP, that keeps every byte it receives.
//!
//! ```ignore
//! let mut client = Mcp::modern().can(json!({ "elicitation": {} })).stdio(&home, &[]);
//! assert_eq!(text(&client.call("s__greet", json!({}))), "Hello");
//!
//! let (_gateway, url) = serve_http(&home, &["--no-auth"]);
//! let mut client = Mcp::legacy().http(&url);
//! ```

use std::io::{BufRead, BufReader};
use std::sync::{Arc, LazyLock};
use std::thread;

use hostward_wire::{Era, Revision, header, meta};
use parking_lot::Mutex;
use reqwest::Method;
use reqwest::blocking::{RequestBuilder, Response};
use serde_json::{Value, json};

use super::{Home, PATIENCE, Running, eventually};

/// `hostward serve` on a free port of loopback, with more arguments, and its URL.
#[track_caller]
pub(crate) fn serve_http(home: &Home, args: &[&str]) -> (Running, String) {
    let mut gateway = home.spawn(&[&["serve", "--http", "127.0.0.1:0"], args].concat());
    let url = gateway.url();
    (gateway, url)
}

/// Any HTTP request, with no proxy and no redirects.
pub(crate) fn http(method: Method, url: &str) -> RequestBuilder {
    static CLIENT: LazyLock<reqwest::blocking::Client> = LazyLock::new(|| {
        let builder = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
        builder.redirect(reqwest::redirect::Policy::none()).pool_max_idle_per_host(0).build().unwrap()
    });
    CLIENT.request(method, url)
}

/// The text blocks of a tool's result, a line each.
pub(crate) fn text(result: &Value) -> String {
    let blocks = result["content"].as_array().into_iter().flatten();
    blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}

/// What a client says of itself.
#[derive(Clone)]
pub(crate) struct Mcp {
    revision: Revision,
    capabilities: Value,
    token: Option<String>,
}

impl Mcp {
    pub(crate) fn of(revision: Revision) -> Self {
        Self { revision, capabilities: json!({}), token: None }
    }

    pub(crate) fn modern() -> Self {
        Self::of(Revision::MODERN)
    }

    pub(crate) fn legacy() -> Self {
        Self::of(Revision::LATEST_LEGACY)
    }

    pub(crate) fn can(self, capabilities: Value) -> Self {
        Self { capabilities, ..self }
    }

    pub(crate) fn token(self, token: &str) -> Self {
        Self { token: Some(token.to_owned()), ..self }
    }

    /// Starts `hostward serve`, with more arguments, and connects to it.
    #[track_caller]
    pub(crate) fn stdio(self, home: &Home, args: &[&str]) -> Client {
        self.connect(Some(home.spawn(&[&["serve"], args].concat())), "")
    }

    /// Connects to a gateway on stdio that was started in some other way.
    #[track_caller]
    pub(crate) fn to(self, gateway: Running) -> Client {
        self.connect(Some(gateway), "")
    }

    #[track_caller]
    pub(crate) fn http(self, url: &str) -> Client {
        self.connect(None, url)
    }

    #[track_caller]
    fn connect(self, process: Option<Running>, url: &str) -> Client {
        let (url, heard, unread) = (url.to_owned(), Arc::default(), Vec::new());
        let mut client = Client { terms: self, process, url, heard, read: 0, unread, last_id: 0 };
        if !client.is_modern() {
            let Mcp { revision, capabilities, .. } = &client.terms;
            let info = json!({ "name": "test", "version": "1" });
            let params =
                json!({ "protocolVersion": revision, "capabilities": capabilities, "clientInfo": info });
            client.result("initialize", params);
            client.notify("notifications/initialized", json!({}));
        }
        client
    }
}

pub(crate) struct Client {
    terms: Mcp,
    /// The gateway, on stdio.
    pub(crate) process: Option<Running>,
    url: String,
    heard: Arc<Mutex<Heard>>,
    /// How much of what was received has been parsed.
    read: usize,
    /// Messages that nothing has waited for yet.
    pub(crate) unread: Vec<Value>,
    last_id: u64,
}

#[derive(Default)]
struct Heard {
    bodies: String,
    session: Option<String>,
}

impl Client {
    /// Stdout, or every HTTP body, so far.
    pub(crate) fn received(&self) -> String {
        self.process
            .as_ref()
            .map_or_else(|| self.heard.lock().bodies.clone(), |process| process.output().stdout)
    }

    /// The offered tools' names.
    #[track_caller]
    pub(crate) fn tools(&mut self) -> Vec<String> {
        let list = self.result("tools/list", json!({}));
        list["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
    }

    /// A tool's result.
    #[track_caller]
    pub(crate) fn call(&mut self, name: &str, arguments: Value) -> Value {
        self.result("tools/call", json!({ "name": name, "arguments": arguments }))
    }

    /// A tool's last result, in either era. `answer` gets each question's `{ method, params }`.
    #[track_caller]
    pub(crate) fn call_answering(
        &mut self,
        name: &str,
        arguments: Value,
        mut answer: impl FnMut(&Value) -> Value,
    ) -> Value {
        let mut params = json!({ "name": name, "arguments": arguments });
        let mut id = self.start("tools/call", params.clone());
        loop {
            let message = self.wait_for("a question or a result", |message| match message.get("method") {
                Some(_) => message.get("id").is_some(),
                None => message["id"] == id,
            });
            if message.get("method").is_some() {
                self.send(&json!({ "jsonrpc": "2.0", "id": message["id"], "result": answer(&message) }));
                continue;
            }
            let result = result_of(message);
            if result["resultType"] != "input_required" {
                return result;
            }
            let questions = result["inputRequests"].as_object().into_iter().flatten();
            params["inputResponses"] = questions.map(|(key, question)| (key, answer(question))).collect();
            params["requestState"] = result["requestState"].clone();
            id = self.start("tools/call", params.clone());
        }
    }

    /// The result of a request that must not end in a JSON-RPC error.
    #[track_caller]
    pub(crate) fn result(&mut self, method: &str, params: Value) -> Value {
        result_of(self.request(method, params))
    }

    /// The whole response.
    #[track_caller]
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.start(method, params);
        self.response(&id)
    }

    /// Sends a request, and gives its id.
    pub(crate) fn start(&mut self, method: &str, params: Value) -> Value {
        let message = self.message(method, params);
        self.send(&message);
        message["id"].clone()
    }

    #[track_caller]
    pub(crate) fn response(&mut self, id: &Value) -> Value {
        self.wait_for("a response", |message| message["id"] == *id && message.get("method").is_none())
    }

    /// The parameters of the next notification or request with this method.
    #[track_caller]
    pub(crate) fn notification(&mut self, method: &str) -> Value {
        self.wait_for(method, |message| message["method"] == method)["params"].take()
    }

    /// Asks to hear of changed lists, and of updates to these resources.
    #[track_caller]
    pub(crate) fn listen(&mut self, uris: &[&str]) {
        if self.is_modern() {
            let filter = json!({
                "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true,
                "resourceSubscriptions": uris,
            });
            self.start("subscriptions/listen", json!({ "notifications": filter }));
            self.notification("notifications/subscriptions/acknowledged");
            return;
        }
        for uri in uris {
            self.result("resources/subscribe", json!({ "uri": uri }));
        }
        if self.process.is_none() {
            let (stream, heard) = (self.http(Method::GET).send().unwrap(), self.heard.clone());
            thread::spawn(move || hear(stream, &heard));
        }
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.send(&json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    /// A request with a new id, and the `_meta` that its era needs.
    pub(crate) fn message(&mut self, method: &str, mut params: Value) -> Value {
        if self.is_modern() {
            params["_meta"][meta::PROTOCOL_VERSION] = json!(self.terms.revision);
            params["_meta"][meta::CLIENT_CAPABILITIES] = self.terms.capabilities.clone();
        }
        self.last_id += 1;
        json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params })
    }

    /// Sends any JSON. Over HTTP, a request's response is read in the background.
    pub(crate) fn send(&mut self, message: &Value) {
        if let Some(process) = &mut self.process {
            return process.send(format!("{message}\n"));
        }
        let (post, heard) = (self.post(message), self.heard.clone());
        let exchange = thread::spawn(move || post.send().map(|response| hear(response, &heard)));
        if message.is_object() && (message.get("id").is_none() || message.get("method").is_none()) {
            exchange.join().unwrap().unwrap();
        }
    }

    /// The POST that would carry `message`, with its mirrored headers but for `Mcp-Param-*`.
    pub(crate) fn post(&self, message: &Value) -> RequestBuilder {
        let mut post = self.http(Method::POST).json(message);
        if let Some(method) = message["method"].as_str().filter(|_| self.is_modern()) {
            post = post.header(header::METHOD, method);
            if let Some(name) = header::name_parameter(method).and_then(|key| message["params"][key].as_str())
            {
                post = post.header(header::NAME, &*header::encode(name));
            }
        }
        post
    }

    /// A request to the endpoint, with this client's token, revision and session.
    pub(crate) fn http(&self, method: Method) -> RequestBuilder {
        let request = http(method, &self.url)
            .header("accept", "application/json, text/event-stream")
            .header(header::PROTOCOL_VERSION, self.terms.revision.as_str());
        let request = self.terms.token.iter().fold(request, RequestBuilder::bearer_auth);
        self.session().iter().fold(request, |request, id| request.header(header::SESSION_ID, id))
    }

    pub(crate) fn session(&self) -> Option<String> {
        self.heard.lock().session.clone()
    }

    /// Takes the first unread message that is `wanted`, waiting for one if need be.
    #[track_caller]
    pub(crate) fn wait_for(&mut self, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        let (read, unread) = (&mut self.read, &mut self.unread);
        let mut find = |received: &str| {
            let end = received.rfind('\n').map_or(0, |at| at + 1);
            let lines = received[std::mem::replace(read, end)..end].lines();
            let messages = lines.map(|line| line.strip_prefix("data: ").unwrap_or(line));
            let messages = messages.filter(|line| line.starts_with(['{', '[']));
            unread.extend(messages.map(|line| serde_json::from_str::<Value>(line).unwrap()));
            unread.iter().position(&wanted).map(|at| unread.remove(at))
        };
        match &mut self.process {
            Some(process) => process.wait_for(what, |output| find(&output.stdout)),
            None => eventually(what, || find(&self.heard.lock().bodies)),
        }
    }

    pub(crate) fn is_modern(&self) -> bool {
        self.terms.revision.era() == Era::Modern
    }
}

fn hear(response: Response, heard: &Mutex<Heard>) {
    if let Some(session) = response.headers().get(header::SESSION_ID) {
        heard.lock().session = Some(session.to_str().unwrap().to_owned());
    }
    for line in BufReader::new(response).lines().map_while(Result::ok) {
        heard.lock().bodies.extend([&line, "\n"]);
    }
}

#[track_caller]
fn result_of(mut response: Value) -> Value {
    assert!(response.get("result").is_some(), "{response}");
    response["result"].take()
}
