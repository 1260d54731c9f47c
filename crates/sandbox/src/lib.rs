//! Turns a command and a policy into a confined, supervised child process.
//!
//! A [`Sandbox`] starts each [`Plan`] through a *launcher*: a fresh single-threaded process that confines the
//! server and outlives it just long enough to end everything it started. A program becomes its own launcher by
//! calling [`run_if_launcher`] first thing in `main`; or it names one with [`Sandbox::with_launcher`].
//!
//! ```no_run
//! use hostward_sandbox::{Plan, Sandbox};
//!
//! # async fn start() -> Result<(), Box<dyn std::error::Error>> {
//! let mut plan = Plan::new("notes", "notes-server", "/var/lib/app/servers/notes");
//! plan.policy.write.push("/srv/notes".into());
//! plan.policy.hosts.push("*.example.com:443".parse()?);
//! let server = Sandbox::new().spawn(&plan).await?;
//! # Ok(()) }
//! ```
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod activity;
#[cfg(feature = "mimalloc")]
pub mod allocator;
mod container;
mod egress;
mod enforcement;
mod environment;
mod error;
mod explain;
mod job;
mod limits;
#[cfg(target_os = "linux")]
mod linux;
mod memory;
mod package;
mod plan;
#[cfg(not(target_os = "linux"))]
mod portable;
mod program;
mod sandbox;

pub use container::container_launcher;
pub use egress::{AddressClass, BlockReason, Blocked, HostPattern, Opening, Openings, PatternError};
pub use enforcement::{Enforcement, Tier};
pub use error::Error;
pub use explain::{Caution, Complaint, Denial, Intent, PrivateHome};
pub use limits::Limits;
#[cfg(target_os = "linux")]
use linux as platform;
pub use memory::memory_file;
pub use package::{Package, Runner};
pub use plan::{OnBlocked, OnStopped, Plan, Policy};
pub use platform::{Guard, run_if_launcher};
#[cfg(not(target_os = "linux"))]
use portable as platform;
pub use sandbox::{Sandbox, Spawned};
