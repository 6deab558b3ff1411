//! A keeper: runs one command, reports its exit, and stays until all that it started is gone.

use std::{
    fs::File,
    io,
    io::{BufRead, BufReader, Read, Write},
    os::{
        fd::OwnedFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    path::PathBuf,
    process,
    process::{Command, Stdio},
    thread,
};

use reasonix_base::programs::find_program;
use rustix::{
    io::retry_on_intr,
    process::{Pid, Signal, WaitOptions, kill_process_group, setsid, wait},
};

use super::tree;
use crate::{CommandExit, LaunchRequest, Program, locate};

pub fn keep(control: UnixStream, streams: Vec<OwnedFd>) -> ! {
    let report = |exit: CommandExit| (&control).write_all(format!("{}\n", serde_json::json!(exit)).as_bytes());
    let shell = start(&control, streams).unwrap_or_else(|error| {
        let _ = report(CommandExit::Failed(error.to_string()));
        process::exit(1)
    });
    thread::scope(|scope| {
        scope.spawn(|| {
            // The daemon sends nothing more: this read ends when it lets go, or dies.
            let _ = (&control).read(&mut [0]);
            tree::end_descendants();
            // Where descendants cannot be listed, the group is all that is known of them.
            if !tree::IS_KNOWN {
                let _ = kill_process_group(shell, Signal::KILL);
            }
        });
        while let Ok(Some((child, status))) = retry_on_intr(|| wait(WaitOptions::empty())) {
            if child == shell {
                let signal = || CommandExit::Signal(status.terminating_signal().unwrap_or_default());
                let _ = report(status.exit_status().map_or_else(signal, CommandExit::Code));
            }
        }
        if !tree::IS_KNOWN {
            let _ = kill_process_group(shell, Signal::KILL);
        }
        process::exit(0)
    })
}

fn start(control: &UnixStream, streams: Vec<OwnedFd>) -> io::Result<Pid> {
    // The runner's link to the daemon is not ours to hold open.
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    // A session of its own has no terminal, so a password prompt fails instead of waiting.
    setsid()?;
    tree::adopt_orphans();
    let mut line = String::new();
    BufReader::new(control).read_line(&mut line)?;
    let LaunchRequest { program, folder, env } = serde_json::from_str(&line)?;
    if !folder.is_dir() {
        return Err(io::Error::other(format!("the folder {} is gone", folder.display())));
    }
    let mut command = match program {
        Program::Shell(line) => {
            let shell = find_program("bash", env.get("PATH").map(AsRef::as_ref))
                .or_else(|| find_program("bash", Some("/bin".as_ref())));
            let mut command = Command::new(shell.unwrap_or(PathBuf::from("/bin/sh")));
            command.arg0("bash").args(["-c", &line]);
            command
        }
        Program::Exec(name, arguments) => {
            let mut command = Command::new(locate(&name, &folder, &env)?);
            command.args(arguments);
            command
        }
    };
    let mut streams = streams.into_iter();
    let stderr = streams.next().ok_or(io::ErrorKind::InvalidInput)?;
    let stdout = streams.next().map_or_else(|| stderr.try_clone(), Ok)?;
    command.stdin(streams.next().map_or_else(Stdio::null, Stdio::from)).stdout(stdout).stderr(stderr);
    Ok(Pid::from_child(&command.current_dir(folder).env_clear().envs(env).process_group(0).spawn()?))
}
