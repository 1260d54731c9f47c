//! The host: the one path that every request takes, whichever face it came through.
//!
//! A face describes who is asking as a [`Caller`], and hands a [`Request`] to [`Host::run`] (which asks its
//! [`Peer`] any questions) or to [`Host::round`] (which returns them). Whatever comes back is [`Released`], the only
//! thing that a face may emit. What a person decides goes through the [`Operator`]. What the operator should hear
//! about, such as a server's stderr, goes to `tracing` and never into a reply.
//!
//! This crate is internal to Hostward, and any release may change its API. Programs use the `hostward` crate.

mod abridged;
pub mod activity;
mod audit;
mod call;
mod caller;
mod completion;
mod context;
mod details;
mod environment;
mod error;
mod exposure;
mod faults;
mod files;
mod hooks;
mod host;
mod known_facts;
mod listen;
mod local;
mod login;
mod maskers;
mod operator;
mod permit;
mod pin;
mod profiles;
mod project;
mod refusal;
mod released;
mod reload;
mod remember;
mod reply;
mod resources;
mod snapshot;
mod source;
mod stamp;
mod sweep;
mod tasks;
mod telemetry;
pub mod undo;
mod upstream;
mod values;
mod view;
mod waivers;

pub use call::{Explanation, LoginFlow, Peer, Supposed};
pub use caller::{Caller, Conversation, Notify, Request, Resume};
pub use context::SHARED_CONTEXT;
pub use error::Error;
pub use exposure::Exposure;
pub use faults::{Diagnosis, During, Fault, Fix};
pub use files::Files;
pub use hooks::{EditorCall, Hook};
pub use host::{Connector, Host, Options};
pub use hostward_import::{Waiver, WaiverKind};
pub use hostward_judge::{Principal, Protection};
pub use listen::{Listener, Notification};
pub use operator::{Actor, Answer, Operator};
pub use pin::{Install, Survey};
pub use project::{ClientRoots, NoProject, Project, ProjectSource};
pub use released::Released;
pub use reply::{Receipt, Reply};
pub use snapshot::Snapshot;
pub use tasks::TaskRequest;
pub use view::View;
