//! Installs, from a package that the test made.

use std::fs;
use std::os::unix::fs::symlink;

use hostward_sandbox::{Error, Package, Plan, Runner};
use serde_json::json;

use crate::support::{Machine, NAMESPACES, programs, tool};

#[tokio::test]
#[ignore = "needs Node"]
async fn an_install_script_is_confined_and_sees_no_secret_and_its_package_is_then_fixed() {
    let machine = Machine::new();
    let diary = machine.file("private/diary", "diary");
    let script = format!("echo \"ran:$TOKEN:$npm_config_mark:$(cat {diary})\" >seen");
    let manifest =
        json!({"name": "notes", "version": "1.2.3", "bin": "run", "scripts": {"postinstall": script}});
    machine.file("source/package.json", &manifest.to_string());
    machine.file(
        "source/run",
        "#!/bin/sh\ncd $(dirname $0)/../notes; cat seen; touch seen && echo changed; echo\n",
    );
    let (name, spec) = ("notes".to_owned(), machine.path("source"));
    let package =
        Package { runner: Runner::Npx, name, spec, executable: None, options: vec![], version: None };
    let mut plan = Plan { program: tool("node/bin/npx"), package: Some(package), ..machine.plan() };
    plan.env.extend(["TOKEN", "npm_config_mark"].map(|name| (name.to_owned(), "secret".to_owned())));

    let version = NAMESPACES.sandbox().install(&plan, |_| {}).await.unwrap();
    assert_eq!(version.as_deref(), Some("1.2.3"));
    plan.package.as_mut().unwrap().version = version;
    let mut server = NAMESPACES.start(&plan).await;
    assert_eq!([server.line().await, server.line().await], ["ran:::", ""]);

    // As a script could have left it.
    let installs = fs::read_dir(plan.folder.join("packages")).unwrap().flatten();
    let command = installs
        .map(|entry| entry.path().join("node_modules/.bin/notes"))
        .find(|path| path.exists())
        .unwrap();
    fs::remove_file(&command).unwrap();
    symlink(&programs()[1], command).unwrap();
    assert!(matches!(NAMESPACES.sandbox().spawn(&plan).await, Err(Error::NotInstalled { .. })));
}
