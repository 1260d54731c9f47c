//! Deciding, asking, acting once and recording, as a client and an operator see them.

mod asking;
mod contexts;
mod crash;
mod decisions;
mod forge;
mod forms;
#[cfg(unix)]
mod hooks;
mod local;
mod manual;
mod model;
mod noticing;
mod office;
mod other_requests;
mod outages;
mod queue;
mod record;
mod refusals;
mod remembering;
mod withdrawing;
mod wording;
mod writes;
