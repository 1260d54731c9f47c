//! The client against servers that the tests play by hand, against `rmcp`, and under the conformance suite.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a test's helpers fail by panicking"
)]

mod conformance;
