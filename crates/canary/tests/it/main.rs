//! Each built-in server, as a client sees it.

#![allow(clippy::disallowed_methods, reason = "tests bring their own clients and programs")]
#![cfg(test)]

mod channels;
mod client;
mod demo;
mod lies;
mod scripted;
