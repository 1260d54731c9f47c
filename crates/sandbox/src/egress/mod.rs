//! Which hosts a server may reach, and the gateway's side of the network that holds it to them.
//!
//! A server's sockets never leave its loopback. The launcher holds each `connect` and asks [`Network`], which judges
//! the destination, dials it, and relays the bytes. Names are answered here too, so that an address can be traced
//! back to the name that the server asked for.

mod blocked;
#[cfg(target_os = "linux")]
mod company;
#[cfg(target_os = "linux")]
mod dns;
#[cfg(target_os = "linux")]
mod gate;
#[cfg(target_os = "linux")]
mod listeners;
#[cfg(target_os = "linux")]
mod message;
#[cfg(target_os = "linux")]
mod names;
#[cfg(target_os = "linux")]
mod network;
mod openings;
#[cfg(target_os = "linux")]
mod proxy;
#[cfg(target_os = "linux")]
mod records;
#[cfg(target_os = "linux")]
mod relay;
mod resolver;
#[cfg(target_os = "linux")]
mod route;
#[cfg(target_os = "linux")]
mod target;
#[cfg(target_os = "linux")]
pub(crate) mod variables;

pub use blocked::{BlockReason, Blocked};
pub use hostward_net::{AddressClass, HostPattern, PatternError};
pub use openings::{Opening, Openings};
pub(crate) use resolver::Resolver;
#[cfg(target_os = "linux")]
pub(crate) use {company::CompanyProxy, gate::Gate, network::Network};
