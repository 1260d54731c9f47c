//! The deployment of `docs/4-teams/teams.md`, from that page's own files, on loopback.

use std::fs;
use std::net::TcpListener;
use std::sync::atomic::{AtomicU32, Ordering};

use reqwest::Method;
use reqwest::blocking::{RequestBuilder, Response};
use serde_json::{Value, json};

use crate::postgres::cluster::{Cluster, PASSWORD};
use crate::support::nginx::{Nginx, certify};
use crate::support::{Home, Output, PATIENCE, Running, eventually, http};
use crate::teams::issuer::{AUDIENCE, Issuer};
use crate::teams::person;

const PAGE: &str = include_str!("../../../../docs/4-teams/teams.md");

/// The fields are dropped in this order, so nothing outlives what it talks to.
pub(super) struct Deployment {
    _nginx: Nginx,
    pub(super) replicas: Vec<Replica>,
    _forge: Running,
    pub(super) database: Cluster,
    issuer: Issuer,
    pub(super) home: Home,
    pub(super) origin: String,
    tls: reqwest::blocking::Client,
}

pub(super) struct Replica {
    pub(super) process: Running,
    pub(super) address: String,
}

impl Deployment {
    /// `forge` follows `script`, and is run with more `arguments`.
    pub(super) fn start(script: &Value, arguments: &[&str]) -> Self {
        let (home, issuer, database) = (Home::empty(), Issuer::start(), Cluster::start());
        let script = home.script("forge", script);
        let forge = [&["scripted", script.to_str().unwrap(), "--bearer", "forge-token"], arguments].concat();
        let (_forge, forge_url) = Running::http_fixture(&forge);
        let reserved = TcpListener::bind("127.0.0.1:0").unwrap();
        let front = reserved.local_addr().unwrap().to_string();
        let origin = format!("https://{front}");

        let socket = format!("@/postgres?host={}", database.folder.display());
        let config = [
            ("\"https://mcp.example.com\"", &*format!("\"{origin}\"")),
            ("https://login.example.com", &issuer.0.url),
            ("https://forge.example.com/mcp", &forge_url),
            ("@localhost/hostward?sslmode=disable", &socket),
        ];
        let config = file("/etc/hostward/hostward.toml", &config);
        assert!(!config.replace(AUDIENCE, "").contains("example.com"), "an address is not on loopback");
        home.write(Home::CONFIG, config);
        home.write(".config/hostward/policy.cedar", file("/etc/hostward/policy.cedar", &[]));
        for (name, value) in [("database", PASSWORD), ("forge", "forge-token"), ("metrics", "metrics-token")]
        {
            let mut set = home.spawn(&["secret", "set", name]);
            set.send(value);
            set.finish().ok();
        }
        home.pin();
        home.run(&["check"]).ok().lacks("warning");

        let replicas: Vec<_> = (1..=3).map(|number| Replica::start(&home, number)).collect();
        let certificate = certify(&home);
        drop(reserved);
        let _nginx = Nginx::start(&home, &front, &site(&home, &front, &replicas));
        let tls = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([certificate]);
        let tls = tls.timeout(PATIENCE).build().unwrap();
        let deployment = Self { _nginx, replicas, _forge, database, issuer, home, origin, tls };
        deployment.wait_until_ready();
        deployment
    }

    pub(super) fn wait_until_ready(&self) {
        for Replica { address, .. } in &self.replicas {
            let ready =
                || http(Method::GET, &format!("http://{address}/readyz")).send().unwrap().status() == 200;
            eventually("a replica to be ready", || ready().then_some(()));
        }
    }

    /// A request to nginx, for [`Self::send`].
    pub(super) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        http(method, &format!("{}{path}", self.origin))
    }

    pub(super) fn send(&self, request: RequestBuilder) -> Response {
        self.tls.execute(request.build().unwrap()).unwrap()
    }

    /// The response to a modern `tools/call` through nginx, or null if nginx has none.
    pub(super) fn call(&self, token: &str, params: &Value) -> Value {
        let mut client = person(token, &format!("{}/mcp", self.origin));
        let message = client.message("tools/call", params.clone());
        let body = self.send(client.post(&message)).text().unwrap_or_default();
        let mut lines = body.lines().map(|line| line.strip_prefix("data: ").unwrap_or(line));
        lines.find_map(|line| serde_json::from_str(line).ok()).unwrap_or_default()
    }

    /// A token of the developer `ann` that nginx takes to this replica.
    pub(super) fn token_for(&self, replica: usize) -> String {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        eventually("a token that leads to the replica", || {
            let id = NEXT.fetch_add(1, Ordering::Relaxed);
            let (token, path) =
                (self.issuer.token(json!({ "groups": ["developers"], "jti": id })), format!("/{id}"));
            self.send(
                self.request(Method::GET, &path).bearer_auth(&token).header("mcp-method", "tools/call"),
            );
            (self.replica_of(&path) == replica).then_some(token)
        })
    }

    /// The replica that nginx took the last request for `path` to.
    pub(super) fn replica_of(&self, path: &str) -> usize {
        let line = eventually("nginx's log", || {
            self.home
                .read("hostward.log")
                .lines()
                .rfind(|line| line.contains(&format!(" {path} ")))
                .map(str::to_owned)
        });
        self.replicas.iter().position(|replica| line.contains(&format!(" {} ", replica.address))).unwrap()
    }

    /// Runs a command as the operator would, beside this replica.
    pub(super) fn run(&self, replica: usize, arguments: &[&str]) -> Output {
        let state = self.home.path(format!("replica-{}", replica + 1));
        Running::start(self.home.command(arguments).env("HOSTWARD_HOME", state)).finish()
    }
}

impl Replica {
    /// Each has a state folder of its own, as on another machine, so only the database is shared.
    fn start(home: &Home, number: u8) -> Self {
        let state = home.path(format!("replica-{number}"));
        fs::create_dir(&state).unwrap();
        for name in ["master.key", "secrets"] {
            fs::copy(home.path(Home::STATE).join(name), state.join(name)).unwrap();
        }
        let config = home.path(Home::CONFIG);
        let places = [
            ("/etc/hostward/hostward.toml", config.to_str().unwrap()),
            ("/var/lib/hostward", state.to_str().unwrap()),
            ("%i", "0"),
        ];
        let unit = file("/etc/systemd/system/hostward@.service", &places);
        let values = |key| unit.lines().filter_map(move |line| line.strip_prefix(key));
        let mut command =
            home.command(&values("ExecStart=").flat_map(|line| line.split(' ').skip(1)).collect::<Vec<_>>());
        let mut process =
            Running::start(command.envs(values("Environment=").filter_map(|pair| pair.split_once('='))));
        let address = process.url().replace("http://", "").replace("/mcp", "");
        Self { process, address }
    }
}

/// The page's configuration of nginx.
fn site(home: &Home, front: &str, replicas: &[Replica]) -> String {
    let folder = home.path("").display().to_string();
    let places = [
        ("127.0.0.1:8701;", &*format!("{};", replicas[0].address)),
        ("127.0.0.1:8702;", &format!("{};", replicas[1].address)),
        ("127.0.0.1:8703;", &format!("{};", replicas[2].address)),
        ("listen 443", &format!("listen {front}")),
        ("/etc/hostward/tls", &format!("{folder}tls")),
        ("/var/log/nginx/", &folder),
    ];
    file("/etc/nginx/conf.d/hostward.conf", &places)
}

/// The block of the page that begins with `path` in a comment, with each of `changes` made.
fn file(path: &str, changes: &[(&str, &str)]) -> String {
    let (_, rest) = PAGE.split_once(&format!(" {path}\n")).unwrap_or_else(|| panic!("the page lacks {path}"));
    changes.iter().fold(rest.split("```").next().unwrap().to_owned(), |text, (from, to)| {
        assert!(text.contains(from), "{path} lacks {from}");
        text.replace(from, to)
    })
}
