//! The `hostward` binary, run as a user runs it.

#![allow(clippy::disallowed_methods, reason = "tests bring their own clients and programs")]
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a test fails by panicking")]

mod support;

mod agent;
mod agentdojo;
#[cfg(target_os = "linux")]
mod ask_hosts;
mod boundary;
mod call;
mod canary;
mod compatibility;
mod console;
#[cfg(target_os = "linux")]
mod day;
mod demo;
mod doctor;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod editors;
mod first_run;
mod gateway;
mod generate;
mod guarantee;
mod init;
mod inspect;
#[cfg(target_os = "linux")]
mod lifetime;
#[cfg(target_os = "linux")]
mod no_sandbox;
mod oauth;
mod pin;
#[cfg(target_os = "linux")]
mod postgres;
mod profiles;
#[cfg(target_os = "linux")]
mod project;
mod record;
mod secrets;
mod setup;
mod streams;
mod teams;
mod trimming;
