//! `rx`: the command line. It owns nothing; every command is a request to the daemon.

#[macro_use]
mod view;
mod acp;
mod ask;
mod commands;
mod destination;
mod exit;
mod export;
mod feed;
mod follow;
mod link;
#[cfg_attr(unix, path = "platform/unix.rs")]
#[cfg_attr(windows, path = "platform/windows.rs")]
mod platform;
mod service;
mod tui;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, error::ErrorKind};
use commands::{RxArguments, RxCommand};
use exit::Exit;
use reasonix_proto::Problem;

fn main() -> ExitCode {
    if let Some(exit) = reasonixd::run_if_helper() {
        return exit;
    }
    let RxArguments { resumes, command, destination } = RxArguments::parse();
    if resumes && command.is_some() {
        RxArguments::command()
            .error(ErrorKind::ArgumentConflict, "--continue opens a chat, and takes no command")
            .exit();
    }
    destination.make_current();
    if command.as_ref().is_some_and(RxCommand::is_daemon_run) && destination::host().is_none() {
        return reasonixd::run();
    }
    if command.is_none() && !tui::is_possible() {
        eprintln!("{}", RxArguments::command().render_help());
        view::print_error("a chat needs a terminal", Some("`rx run \"…\"` does a turn without one."));
        return Exit::Usage.into();
    }
    let work = async {
        match (command, destination::host()) {
            (Some(command), Some(host)) if command.is_about_the_machine() => {
                link::announce_host();
                host.run_command_line_there().await.map(ExitCode::from)
            }
            (Some(command), _) => command.run().await.map(ExitCode::from),
            (None, _) => commands::chat::open(resumes).await.map(ExitCode::from),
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
        view::print_error(&problem.message, Some(&problem.hint));
        Exit::of_problem(&problem).into()
    })
}
