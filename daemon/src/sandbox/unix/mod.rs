//! The daemon's end of the runner, on Unix.

mod keeper;
pub mod runner;
mod tree;

use std::{
    io::{self, IoSlice},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::net::UnixStream as StdStream,
    },
    process::Stdio,
};

use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    net::{
        UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf, pipe},
    },
    process::Command,
    sync::Mutex,
};

use super::{Exit, Launch};

/// A session's runner, started with its first command. Dropping it ends the runner.
#[derive(Default)]
pub struct Sandbox {
    link: Mutex<Option<StdStream>>,
}

/// A running command. Dropping it ends its whole process tree.
pub struct Process {
    /// Its stdout and stderr, as one stream.
    pub output: pipe::Receiver,
    pub keeper: Keeper,
}

pub struct Keeper {
    reports: Lines<BufReader<OwnedReadHalf>>,
    leash: OwnedWriteHalf,
}

impl Sandbox {
    pub async fn start(&self, launch: &Launch) -> io::Result<Process> {
        let (ours, theirs) = UnixStream::pair()?;
        let (sink, output) = pipe::pipe()?;
        let (theirs, sink) = (theirs.into_std()?, sink.into_blocking_fd()?);
        theirs.set_nonblocking(false)?;
        let handles = [theirs.as_fd(), sink.as_fd()];
        {
            let mut link = self.link.lock().await;
            // A command may have killed the last runner.
            if link.as_ref().is_none_or(|link| hand_over(link, &handles).is_err()) {
                hand_over(link.insert(start_runner()?), &handles)?;
            }
        }
        drop((theirs, sink));
        let (reports, mut leash) = ours.into_split();
        leash.write_all((serde_json::to_string(launch)? + "\n").as_bytes()).await?;
        Ok(Process { output, keeper: Keeper { reports: BufReader::new(reports).lines(), leash } })
    }
}

impl Keeper {
    /// How the shell ended, then `None` once every process that it started is gone too.
    pub async fn report(&mut self) -> Option<Exit> {
        serde_json::from_str(&self.reports.next_line().await.ok()??).ok()
    }

    /// Starts ending the process tree.
    pub async fn kill(&mut self) {
        let _ = self.leash.shutdown().await;
    }
}

fn hand_over(link: &StdStream, handles: &[BorrowedFd; 2]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(handles));
    sendmsg(link, &[IoSlice::new(b"!")], &mut attached, SendFlags::DONTWAIT)?;
    Ok(())
}

fn start_runner() -> io::Result<StdStream> {
    let (ours, theirs) = StdStream::pair()?;
    // This link still leads to the running program after an upgrade has replaced its file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    Command::new(program)
        .arg0("reasonixd-runner")
        .args(std::env::args_os().skip(1))
        .env_clear()
        .envs(std::env::var_os("HOME").map(|home| ("HOME", home)))
        .env(runner::ROLE, "runner")
        .current_dir("/")
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    Ok(ours)
}
