//! The logins that each release stored, kept in `tests/samples`, must still work.

use std::env;
use std::path::Path;

use tokio::net::TcpListener;

use super::Scene;
use super::provider::{Consent, Provider, TOKEN};
use crate::compatibility::{SAMPLES, copy, samples_with};
use crate::support::{Home, eventually};

/// A login is bound to its server's URL. Systems hand out no port as low as this by themselves.
const ADDRESS: &str = "127.0.0.1:28471";
const FILES: [&str; 4] =
    [Home::CONFIG, Home::LOCK, ".local/state/hostward/master.key", ".local/state/hostward/hostward.db"];
/// Each user, and the number in the refresh token that the provider gave them.
const LOGINS: [(&str, u8); 2] = [("ann", 3), ("bob", 6)];

/// With `HOSTWARD_NEW_SAMPLE=NAME`, this first adds logins to that sample.
#[test]
fn every_stored_login_is_refreshed_and_used() {
    if let Some(name) = env::var_os("HOSTWARD_NEW_SAMPLE") {
        let scene = scene();
        scene.add("forge");
        scene.log_in(&["forge"], "ann");
        scene.log_in(&["forge", "--as", "ci"], "bob");
        scene.home.pin();
        scene.home.run(&["call", "forge__whoami"]).ok();
        copy(&scene.home.path(""), &Path::new(SAMPLES).join(name).join("logins"), &FILES);
    }
    for sample in samples_with("logins") {
        let scene = scene();
        let (home, provider) = (&scene.home, &scene.provider);
        copy(&sample.join("logins"), &home.path(""), &FILES);
        for (user, number) in LOGINS {
            let consent = Consent { user: user.into(), scope: "read".into() };
            provider.world().refresh_tokens.insert(format!("refresh-{TOKEN}-{number}"), consent);
        }
        home.run(&["call", "forge__whoami"]).ok().says("ann may read");
        home.run(&["logout", "forge", "--as", "ci"]).ok().says("revoked the login");
        assert!(provider.world().refresh_tokens.values().map(|consent| &consent.user).eq(["ann"]));
        assert_eq!(["register", "authorize", "refresh_token"].map(|event| provider.count(event)), [0, 0, 1]);
        home.run(&["audit", "verify"]).ok().says("intact");
    }
}

fn scene() -> Scene {
    let runtime = super::runtime();
    let listener =
        eventually("the sample's port to be free", || runtime.block_on(TcpListener::bind(ADDRESS)).ok());
    let provider = runtime.block_on(async { Provider::on(listener) });
    Scene { home: Home::new().with_env("BROWSER", ""), provider, runtime }
}
