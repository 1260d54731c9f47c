//! Each built-in server, as a client sees it.

#![cfg(test)]

mod channels;
mod client;
mod demo;
mod lies;
mod scripted;
