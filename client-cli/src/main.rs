//! `rx`: the command line. It owns nothing; every command is a request to the daemon.

#[macro_use]
mod view;
mod acp;
mod ask;
mod commands;
mod exit;
mod follow;
mod link;
mod service;
mod tui;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, error::ErrorKind};
use commands::Command;
use exit::Exit;
use link::aim;
use reasonix_proto::Problem;

/// A coding agent that you can leave working.
///
/// Goals run in a background daemon, which starts by itself. They go on when you close the
/// terminal, and pick up where they were after a crash.
#[derive(Parser)]
#[command(name = "rx", version, max_term_width = 100, after_help = AFTER_HELP)]
struct Arguments {
    /// Open this workspace's last session, not a new chat
    #[arg(short = 'c', long = "continue")]
    resumes: bool,
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    aim: aim::Aim,
}

const AFTER_HELP: &str = "\
Start here:
  rx setup                      choose a model
  rx                            chat in this folder
  rx goal add \"refactor auth\"   queue work in this folder
  rx attach                     watch it; leave whenever you like

Exit codes: 0 done, 1 failed, 2 bad usage, 3 waiting for you, 130 interrupted.";

fn main() -> ExitCode {
    if let Some(exit) = reasonixd::help() {
        return exit;
    }
    let Arguments { resumes, command, aim } = Arguments::parse();
    if resumes && command.is_some() {
        Arguments::command().error(ErrorKind::ArgumentConflict, "--continue opens a chat, and takes no command").exit();
    }
    aim.take();
    if command.as_ref().is_some_and(Command::is_daemon_run) && aim::host().is_none() {
        return reasonixd::run();
    }
    if command.is_none() && !tui::is_possible() {
        eprintln!("{}", Arguments::command().render_help());
        view::complain("a chat needs a terminal", Some("`rx run \"…\"` does a turn without one."));
        return Exit::Usage.into();
    }
    let work = async {
        match (command, aim::host()) {
            (Some(command), Some(host)) if command.is_about_the_machine() => {
                link::name_host();
                host.hand_over().await.map(ExitCode::from)
            }
            (Some(command), _) => command.run().await.map(ExitCode::from),
            (None, _) => {
                tui::run(if resumes { tui::Start::Last } else { tui::Start::New }, None).await.map(ExitCode::from)
            }
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Problem::internal);
    let exit = runtime.and_then(|runtime| {
        let exit = runtime.block_on(work);
        // A read of stdin may still be blocked.
        runtime.shutdown_background();
        exit
    });
    exit.unwrap_or_else(|problem| {
        view::complain(&problem.message, Some(&problem.hint));
        Exit::of_problem(&problem).into()
    })
}
