//! A stand-alone launcher, for programs that cannot call `run_if_launcher` from their own `main`.

fn main() -> std::process::ExitCode {
    hostward_sandbox::run_if_launcher();
    eprintln!("hostward-launcher is not run by hand: give its path to `Sandbox::with_launcher`");
    std::process::ExitCode::from(2)
}
