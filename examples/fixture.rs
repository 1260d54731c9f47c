//! The servers that the integration tests start as child processes. It is an example because
//! `cargo test` builds examples, with the dev-dependencies' features.

fn main() -> std::process::ExitCode {
    hostward_canary::fixtures::main(std::env::args_os())
}
