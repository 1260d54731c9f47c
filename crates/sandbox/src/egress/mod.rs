//! Which hosts a server may reach, and the proxy that holds it to them.

mod address;
mod blocked;
#[cfg(target_os = "linux")]
mod gate;
mod pattern;
#[cfg(target_os = "linux")]
mod proxy;
#[cfg(target_os = "linux")]
mod target;

pub use address::AddressClass;
pub use blocked::{BlockReason, Blocked};
pub use pattern::{HostPattern, PatternError};
#[cfg(target_os = "linux")]
pub(crate) use {gate::Gate, proxy::Proxy};
