//! Logins to a remote server, against a loopback authorization server.

mod gateway;
mod login;
#[path = "../../../crates/client/tests/it/oauth/provider.rs"]
mod provider;
mod sample;

use std::fs;

use reqwest::Method;
use reqwest::blocking::Response;
use tokio::runtime::Runtime;

use self::provider::{Provider, TOKEN, consent};
use crate::support::{Home, Output, Running, http};

const RULES: &str = r#"
tools.whoami.effect = "read"
tools.echo_token.effect = "read"
tools.save = { effect = "commit", access = "allow" }
resources."me://*" = {}
"#;

/// A user whose server `forge` needs a login.
struct Scene {
    home: Home,
    provider: Provider,
    runtime: Runtime,
}

impl Scene {
    fn new() -> Self {
        let runtime = runtime();
        let scene = Self {
            home: Home::new().with_env("BROWSER", ""),
            provider: runtime.block_on(Provider::start()),
            runtime,
        };
        scene.home.configure("audit.payloads = true");
        scene.add("forge");
        scene
    }

    /// The user is logged in as `ann`, and has pinned the server.
    fn pinned() -> Self {
        let scene = Self::new();
        scene.log_in(&["forge"], "ann");
        scene.home.pin();
        scene
    }

    fn add(&self, name: &str) {
        self.home.configure(&format!("[servers.{name}]\nurl = \"{}\"{RULES}", self.provider.url()));
    }

    /// Starts `hostward login`, and gives the address that the browser is sent back to once `user` has agreed.
    fn agree(&self, args: &[&str], user: &str) -> (Running, String) {
        let mut login = self.home.spawn(&[&["login"], args].concat());
        let back = self.consent(&login.url(), user);
        (login, back)
    }

    fn consent(&self, url: &str, user: &str) -> String {
        self.runtime.block_on(consent(url, user)).into()
    }

    fn log_in(&self, args: &[&str], user: &str) -> Output {
        let (login, back) = self.agree(args, user);
        assert!(visit(&back).status().is_success());
        login.finish().ok().lacks(TOKEN)
    }

    /// The record and the state folder hold no token that can be read.
    fn assert_no_token_is_kept(&self) {
        self.home.run(&["audit", "export", "--payloads"]).ok().says("whoami").lacks(TOKEN);
        let state = fs::read_dir(self.home.path(Home::STATE)).unwrap();
        for file in state.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
            assert!(
                !String::from_utf8_lossy(&fs::read(&file).unwrap()).contains(TOKEN),
                "{}",
                file.display()
            );
        }
    }
}

fn runtime() -> Runtime {
    tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
}

fn visit(url: &str) -> Response {
    http(Method::GET, url).send().unwrap()
}
