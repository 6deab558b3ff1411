//! `rx`: the command line. It owns nothing; every command is a request to the daemon.

#[macro_use]
mod view;
mod ask;
mod commands;
mod exit;
mod follow;
mod link;

use std::process::ExitCode;

use clap::Parser;
use commands::Command;
use exit::Exit;
use reasonix_proto::Problem;

/// A coding agent that you can leave working.
///
/// Goals run in a background daemon, which starts by itself. They go on when you close the
/// terminal, and pick up where they were after a crash.
#[derive(Parser)]
#[command(name = "rx", version, max_term_width = 100, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "\
Start here:
  export DEEPSEEK_API_KEY=…     or REASONIX_BASE_URL and REASONIX_MODEL for a local server
  rx goal add \"refactor auth\"   queue work in this folder
  rx attach                     watch it; leave whenever you like

Exit codes: 0 done, 1 failed, 2 bad usage, 3 waiting for you, 130 interrupted.";

fn main() -> ExitCode {
    let Arguments { command } = Arguments::parse();
    if command.is_daemon_run() {
        return reasonixd::run();
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Problem::internal);
    let exit = runtime.and_then(|runtime| {
        let exit = runtime.block_on(command.run());
        // A read of stdin may still be blocked.
        runtime.shutdown_background();
        exit
    });
    exit.unwrap_or_else(|problem| {
        view::complain(&problem.message, Some(&problem.hint));
        Exit::of_problem(&problem)
    })
    .into()
}
