//! Telling a query from other SQL.

#[path = "../../../crates/judge/src/sql.rs"]
mod words;

use rusqlite::Connection;

/// What passes as one query is one statement that changes nothing, by SQLite's own parser. It is never run. No
/// change can be added to it.
pub fn sql(input: &[u8]) -> bool {
    let Some(text) = str::from_utf8(input).ok().filter(|text| words::is_one_query(text)) else {
        return false;
    };
    for change in ["; DROP TABLE t", "\nDELETE FROM t", " InTo u", "/**/update t set a = 1"] {
        assert!(!words::is_one_query(&format!("{text}{change}")), "{change}");
    }
    // SQLite takes any statement after `EXPLAIN`, and only describes it.
    let database = Connection::open_in_memory().unwrap();
    database.execute_batch("CREATE TABLE t (a, b)").unwrap();
    match database.prepare(text) {
        Ok(statement) => assert!(statement.readonly() || statement.is_explain() > 0),
        Err(error) => assert_ne!(error, rusqlite::Error::MultipleStatement),
    }
    true
}
