use hostward_store::*;

use crate::db::{DAY, Db, eventually};
use crate::samples::*;

on_both!(
    records_come_back_whole_and_filtered,
    any_text_can_be_recorded,
    details_are_read_on_request_until_they_expire,
    pages_follow_each_other_in_both_directions,
    a_record_is_written_unasked_and_at_exit,
    an_edit_to_any_column_is_named,
    an_edited_upstream_is_named,
    deleted_and_reordered_rows_are_named,
    truncation_is_named_and_never_covered_up,
    retention_leaves_the_rest_verifiable,
    a_backdated_row_is_not_pruned,
);

async fn damage_after(db: &Db, store: &Store, sql: &str) -> Vec<Damage> {
    db.sql(sql).await;
    store.audit_verify().await.unwrap().damage
}

async fn records_come_back_whole_and_filtered(db: Db) {
    let (store, later) = (db.open(), db.open_after(8 * DAY));
    let payloads = Some(Box::new(Payloads { result: Some("merged".into()), ..Payloads::default() }));
    let first = Record { payloads, ..record("get_pr") };
    store.record(first.clone()).await.unwrap();
    record_many(&store, 1100).await;
    let [principal, context, server] = ["eve", "other", "mail"].map(String::from);
    let (verdict, status) = (Some(Verdict::Deny), Status::Denied);
    let odd = Record { principal, context, server, verdict, status, upstream: None, ..record("send") };
    later.record(odd.clone()).await.unwrap();

    let all = Filter::default;
    for filter in [
        Filter { server: Some("mail".into()), ..all() },
        Filter { tool: Some("send".into()), ..all() },
        Filter { principal: Some("eve".into()), ..all() },
        Filter { context: Some("other".into()), ..all() },
        Filter { verdict, ..all() },
        Filter { status: Some(status), ..all() },
        Filter { since: Some(later.now()), ..all() },
    ] {
        let expected = Entry { seq: 1102, at: later.now(), record: odd.clone() };
        assert_eq!(later.audit_list(filter, 9).await.unwrap(), [expected]);
    }
    let newest = store.audit_list(all(), 1050).await.unwrap();
    assert!(newest.iter().map(|entry| entry.seq).eq((53..=1102).rev()));
    let (mut export, mut exported) = (store.audit_export(all()).await.unwrap(), Vec::new());
    while let Some(page) = export.next_page().await.unwrap() {
        exported.extend(page.into_iter().map(|entry| entry.seq));
    }
    assert!(exported.into_iter().eq(1..=1102));
    assert_eq!(store.audit_call(&first.call).await.unwrap()[0].record, first);
    assert_eq!(later.audit_call(&first.call).await.unwrap()[0].record.payloads, None);

    let usage = store.usage(None).await.unwrap();
    let totals: Vec<_> =
        usage.iter().map(|tool| (&*tool.name, tool.calls, tool.refused, tool.bytes_after)).collect();
    assert_eq!(totals, [("get_pr", 1101, 0, 11_010), ("send", 1, 1, 10)]);
    assert_eq!(store.usage(Some(later.now())).await.unwrap(), usage[1..]);
    assert_eq!(intact_rows(&store).await, 1102);
}

async fn details_are_read_on_request_until_they_expire(db: Db) {
    let (store, later) = (db.open(), db.open_after(31 * DAY));
    let targets = vec![Target { value: "ann@example.com".into(), ..Target::default() }];
    let asked =
        Record { details: Some(Box::new(Details { targets, ..Details::default() })), ..record("send") };
    store.record(asked.clone()).await.unwrap();
    let details = async |store: &Store, details| {
        let filter = Filter { details, ..Filter::default() };
        store.audit_list(filter, 1).await.unwrap().remove(0).record.details
    };
    assert_eq!(details(&store, true).await, asked.details);
    assert_eq!((details(&store, false).await, details(&later, true).await), (None, None));
    later.sweep(None).await.unwrap();
    assert_eq!(details(&store, true).await, None);
    assert_eq!(intact_rows(&store).await, 1);
}

async fn pages_follow_each_other_in_both_directions(db: Db) {
    let (store, later) = (db.open(), db.open_after(DAY));
    let upstream =
        Some(std::sync::Arc::new(Upstream { project: Some("/a_%\"!".into()), ..Upstream::default() }));
    for name in ["forge__send", "resend", "send", "forge__send", "other__send"] {
        store.record(Record { upstream: upstream.clone(), ..record(name) }).await.unwrap();
    }
    store.flush().await.unwrap();
    let approval = Some(Box::new(Approved { id: "a1".into(), ..Approved::default() }));
    later
        .record(Record { project: Some("/ab%\"!".into()), upstream, approval, ..record("get") })
        .await
        .unwrap();
    later.flush().await.unwrap();
    let page = async |filter: &Filter, cursor, limit| {
        let Page { entries, older, newer } = store.audit_page(filter.clone(), cursor, limit).await.unwrap();
        (entries.iter().map(|entry| entry.seq).collect::<Vec<_>>(), older, newer)
    };
    let all = Filter::default;
    let send = Filter { tool: Some("send".into()), ..all() };
    assert_eq!(page(&send, Cursor::NEWEST, 2).await, (vec![5, 4], Some(Cursor::Before(4)), None));
    assert_eq!(page(&send, Cursor::Before(4), 2).await, (vec![3, 1], None, Some(Cursor::After(3))));
    assert_eq!(page(&send, Cursor::OLDEST, 1).await, (vec![1], None, Some(Cursor::After(2))));
    for (filter, rows) in [
        (Filter { tool: Some("forge__send".into()), ..all() }, vec![4, 3, 1]),
        (Filter { until: Some(later.now()), ..all() }, vec![5, 4, 3, 2, 1]),
        (Filter { project: Some("/a_%\"!".into()), ..all() }, vec![5, 4, 3, 2, 1]),
        (Filter { project: Some("/ab%\"!".into()), ..all() }, vec![6]),
    ] {
        assert_eq!(page(&filter, Cursor::NEWEST, 9).await.0, rows, "{filter:?}");
    }
    assert_eq!(store.audit_approvals(vec!["a1".into(), "a2".into()]).await.unwrap().len(), 1);
}

async fn any_text_can_be_recorded(db: Db) {
    let store = db.open();
    let long: String = (0..300).map(|n| digest(&store, &n.to_string()).to_string()).collect();
    for name in ["a\0b", "\x010\x011\x01\0", "'; --?1 $1 é", &long] {
        let record = Record { server: name.into(), ..record(name) };
        store.record(record.clone()).await.unwrap();
        let found = store.audit_list(Filter { tool: Some(name.into()), ..Filter::default() }, 9).await;
        assert_eq!(found.unwrap()[0].record, record);
    }
    assert_eq!(intact_rows(&store).await, 4);
}

async fn a_record_is_written_unasked_and_at_exit(db: Db) {
    let (store, other) = (db.open(), db.open());
    store.record(record("first")).await.unwrap();
    eventually(async || intact_rows(&other).await == 1).await;
    store.record(record("last")).await.unwrap();
    drop(store);
    assert_eq!(intact_rows(&other).await, 2);
}

async fn an_edit_to_any_column_is_named(db: Db) {
    let (store, mut expected) = (db.open(), Vec::new());
    record_many(&store, 13).await;
    let texts = ["call_id", "principal", "context", "server", "name", "verdict", "status", "body"];
    let others = ["at = at + 1", "upstream = hash", "previous = hash", "hash = previous"].map(String::from);
    for (seq, edit) in (1..).zip(texts.map(|column| format!("{column} = 'x'")).into_iter().chain(others)) {
        expected.push(Damage::Altered { seq });
        let sql = format!("UPDATE audit SET {edit} WHERE seq = {seq}");
        assert_eq!(damage_after(&db, &store, &sql).await, expected, "{edit}");
    }
}

async fn an_edited_upstream_is_named(db: Db) {
    let store = db.open();
    store.record(Record::default()).await.unwrap();
    record_many(&store, 1).await;
    for sql in ["UPDATE audit_upstreams SET description = '{}'", "DELETE FROM audit_upstreams"] {
        assert_eq!(damage_after(&db, &store, sql).await, [Damage::Altered { seq: 2 }]);
    }
}

async fn deleted_and_reordered_rows_are_named(db: Db) {
    let store = db.open();
    record_many(&store, 9).await;
    let sql = "DELETE FROM audit WHERE seq IN (1, 3, 4); UPDATE audit SET seq = 99 WHERE seq = 6;
               UPDATE audit SET seq = 6 WHERE seq = 7; UPDATE audit SET seq = 7 WHERE seq = 99";
    let found: Vec<_> = damage_after(&db, &store, sql).await.iter().map(Damage::to_string).collect();
    let moved = |seq| format!("row {seq} was edited, or moved there from another place");
    assert_eq!(found, ["row 1 was deleted".into(), "rows 3 to 4 were deleted".into(), moved(6), moved(7)]);
}

async fn truncation_is_named_and_never_covered_up(db: Db) {
    let store = db.open();
    record_many(&store, 5).await;
    let cut = damage_after(&db, &store, "DELETE FROM audit WHERE seq > 3").await;
    assert_eq!(cut, [Damage::Missing { from: 4, to: 5 }]);
    let forged = "UPDATE audit_ends SET last_seq = 3, last_hash = (SELECT hash FROM audit WHERE seq = 3)";
    assert_eq!(damage_after(&db, &store, forged).await, [Damage::Ends]);
    record_many(&store, 1).await;
    assert_eq!(store.audit_verify().await.unwrap().damage, [Damage::Unlinked { seq: 4 }]);
}

async fn retention_leaves_the_rest_verifiable(db: Db) {
    record_many(&db.open(), 1100).await;
    let store = db.open_after(10 * DAY);
    record_many(&store, 3).await;
    assert_eq!(store.sweep(None).await.unwrap().records, 0);
    assert_eq!(store.sweep(Some(DAY)).await.unwrap().records, 1100);
    assert_eq!(intact_rows(&store).await, 3);
    let cut = damage_after(&db, &store, "DELETE FROM audit WHERE seq = 1101").await;
    assert_eq!(cut, [Damage::Missing { from: 1101, to: 1101 }]);

    let last = db.open_after(20 * DAY);
    last.sweep(Some(DAY)).await.unwrap();
    assert_eq!(intact_rows(&last).await, 0);
    record_many(&last, 1).await;
    assert_eq!(intact_rows(&last).await, 1);
}

async fn a_backdated_row_is_not_pruned(db: Db) {
    let store = db.open();
    record_many(&store, 2).await;
    db.sql("UPDATE audit SET at = 0 WHERE seq = 1").await;
    assert_eq!(store.sweep(Some(DAY)).await.unwrap().records, 0);
}
