//! `reasonixd`: the daemon in the foreground.

use std::process::ExitCode;

use clap::Parser;

/// Runs the daemon in the foreground. `rx` starts it by itself when it needs it.
///
/// REASONIX_HOME moves its config, store and socket to one folder.
#[derive(Parser)]
#[command(name = "reasonixd", version)]
struct DaemonArguments {}

fn main() -> ExitCode {
    if let Some(exit) = reasonixd::run_if_helper() {
        return exit;
    }
    let DaemonArguments {} = DaemonArguments::parse();
    reasonixd::run()
}
