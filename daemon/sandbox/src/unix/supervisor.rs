//! The supervisor: a process that runs one command, reports its exit, and stays until all that it started is gone.

use std::{
    fs::File,
    io,
    io::{BufRead, BufReader, Read, Write},
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    process,
    process::{Child, Command, Stdio},
    thread,
};

use reasonix_base::Umask;
use rustix::{
    io::retry_on_intr,
    process::{Pid, WaitOptions, setsid, wait},
};

use super::process_tree;
use crate::launch::{CommandExit, LaunchError, LaunchRequest, Program, locate_program, shell_for};

/// Reads a [`LaunchRequest`] from `control`, runs it, and writes its [`CommandExit`] back.
///
/// `streams` is either one pipe for all output, or three: stderr, stdout and stdin. `spawn` starts the command's first
/// process.
pub(super) fn supervise(
    control: UnixStream,
    streams: Vec<OwnedFd>,
    spawn: impl FnOnce(Command) -> io::Result<Child>,
) -> ! {
    let report = |exit: CommandExit| (&control).write_all(format!("{}\n", serde_json::json!(exit)).as_bytes());
    let shell = prepare_command(&control, streams).and_then(spawn).map(|shell| Pid::from_child(&shell)).unwrap_or_else(
        |error| {
            let _ = report(CommandExit::Failed(error.to_string()));
            process::exit(1)
        },
    );
    thread::scope(|scope| {
        scope.spawn(|| {
            // The daemon sends nothing more, so this read ends only when the daemon closes the socket or dies.
            let _ = (&control).read(&mut [0]);
            process_tree::end_descendants();
        });
        while let Ok(Some((child, status))) = retry_on_intr(|| wait(WaitOptions::empty())) {
            if child == shell {
                let signal = || CommandExit::Signal(status.terminating_signal().unwrap_or_default());
                let _ = report(status.exit_status().map_or_else(signal, CommandExit::Code));
            }
        }
        process_tree::wait_for_orphans();
        process::exit(0)
    })
}

fn prepare_command(control: &UnixStream, streams: Vec<OwnedFd>) -> io::Result<Command> {
    // Stdin is the runner's socket to the daemon, which a supervisor must not keep open.
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    // A new Unix session has no terminal, so a password prompt fails instead of waiting.
    setsid()?;
    process_tree::adopt_orphans();
    let mut line = String::new();
    BufReader::new(control).read_line(&mut line)?;
    let LaunchRequest { program, folder, env } = serde_json::from_str(&line)?;
    if !folder.is_dir() {
        return Err(LaunchError::FolderGone(folder).into());
    }
    let mut command = match program {
        Program::Shell(line) => {
            let mut command = Command::new(shell_for(&env));
            command.arg0("bash").args(["-c", &line]);
            command
        }
        Program::Exec(name, arguments) => {
            let mut command = Command::new(locate_program(&name, &folder, &env)?);
            command.args(arguments);
            command
        }
    };
    Umask::of(&env).set_for(&mut command);
    let mut streams = streams.into_iter();
    let stderr = streams.next().ok_or(io::ErrorKind::InvalidInput)?;
    let stdout = streams.next().map_or_else(|| stderr.try_clone(), Ok)?;
    command.stdin(streams.next().map_or_else(Stdio::null, Stdio::from)).stdout(stdout).stderr(stderr);
    command.current_dir(folder).env_clear().envs(env).process_group(0);
    process_tree::mark(&mut command);
    Ok(command)
}
