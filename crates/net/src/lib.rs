//! Where a host or an address leads, and patterns over hosts. No I/O: nothing here looks up a name.
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod address;
mod host;
mod loopback;
mod pattern;

pub use address::AddressClass;
pub use host::parse_host;
pub use loopback::{
    is_loopback, is_loopback_address, is_loopback_authority, means_this_machine, without_port,
};
pub use pattern::{HostPattern, PatternError};
