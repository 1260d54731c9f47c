use std::sync::Arc;

use hostward_store::*;
use secrecy::{ExposeSecret, SecretString};

use crate::db::MINUTE;

pub(crate) fn context() -> ContextKey {
    ContextKey::new("ada", "chat")
}

pub(crate) fn handle(id: &str) -> Handle {
    Handle { id: id.into(), text: "text".into(), tainted: true, page_bytes: 9, ..Handle::default() }
}

pub(crate) fn credential() -> CredentialKey {
    CredentialKey { principal: "ada".into(), server: "forge".into(), terms: "these".into() }
}

pub(crate) fn plain(secret: Result<Option<SecretString>>) -> Option<String> {
    secret.unwrap().map(|secret| secret.expose_secret().to_owned())
}

pub(crate) fn digest(store: &Store, text: &str) -> Digest {
    store.keys().hash("test", &[text.as_bytes()])
}

pub(crate) fn hold(store: &Store, arguments: &str) -> Hold {
    let question =
        Question { arguments: arguments.into(), scopes: vec!["docs".into()], ..Question::default() };
    Hold { context: context(), binding: digest(store, arguments), write: None, question, ttl: 10 * MINUTE }
}

pub(crate) async fn approved(store: &Store, arguments: &str) -> Consent {
    let Approval { id, binding, .. } = store.hold(hold(store, arguments)).await.unwrap();
    store.answer(&id, true, "grace", "queue").await.unwrap();
    Consent { id, binding }
}

pub(crate) fn write(store: &Store, arguments: &str) -> Write {
    Write {
        context: context(),
        call: call_id(),
        server: "forge".into(),
        tool: "merge_pr".into(),
        identity: digest(store, arguments),
        arguments: Some(arguments.into()),
        idempotent: false,
        consent: None,
        record: None,
    }
}

#[expect(clippy::panic, reason = "it shows what came instead")]
pub(crate) async fn started(store: &Store, write: Write) -> Started {
    match store.begin(write).await.unwrap() {
        Begin::Started(started) => started,
        other => panic!("the write did not start: {other:?}"),
    }
}

pub(crate) fn record(name: &str) -> Record {
    Record {
        call: call_id(),
        principal: "ada".into(),
        caller: "2025-11-25 stdio".into(),
        context: "chat".into(),
        server: "forge".into(),
        upstream: Some(Arc::new(Upstream { launch: "forge --stdio".into(), ..Upstream::default() })),
        name: name.into(),
        verdict: Some(Verdict::Allow),
        status: Status::Ok,
        bytes_before: 100,
        bytes_after: 10,
        ..Record::default()
    }
}

pub(crate) async fn record_many(store: &Store, count: usize) {
    for _ in 0..count {
        store.record(record("get_pr")).await.unwrap();
    }
    store.flush().await.unwrap();
}

/// How many rows the chain has, which must be intact.
pub(crate) async fn intact_rows(store: &Store) -> u64 {
    let Verification { rows, damage, .. } = store.audit_verify().await.unwrap();
    assert_eq!(damage, []);
    rows
}
