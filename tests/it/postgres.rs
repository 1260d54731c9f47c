//! The store's own throw-away PostgreSQL.

#[path = "../../crates/store/tests/it/cluster.rs"]
pub(crate) mod cluster;
#[path = "../../crates/store/tests/it/relay.rs"]
pub(crate) mod relay;
