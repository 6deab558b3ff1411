//! Reaches another machine's `rx` through the user's own `ssh`.

use std::{
    env,
    ffi::OsString,
    io,
    io::IsTerminal,
    pin::Pin,
    process::Stdio,
    task::{Context, Poll},
    time::Duration,
};

use reasonix_proto::{Code, Problem};
use tokio::{
    io::{AsyncRead, AsyncReadExt, ReadBuf},
    process::{Child, ChildStderr, ChildStdout, Command},
    sync::oneshot,
    time::timeout,
};

use super::greeting::{GreetedPipe, StartPolicy, stopped};
use crate::{destination::SshHost, exit::Exit, platform};

/// The earliest version that has all that this one asks of `rx rpc`.
const OLDEST_REMOTE_VERSION: semver::Version = semver::Version::new(0, 1, 0);
/// Where installers put `rx`, which the bare `PATH` of a command under `ssh` lacks.
const USUAL_FOLDERS: &str = "$HOME/.local/bin:$HOME/.cargo/bin:/usr/local/bin:/opt/homebrew/bin";
/// Forwards and commands that are meant for the user's own logins would clash with them. A link that is dead is
/// noticed within 30 s.
const OPTIONS: [&str; 5] = [
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
    "PermitLocalCommand=no",
    "ServerAliveInterval=10",
    "ServerAliveCountMax=3",
];
const NO_SUCH_COMMAND: i32 = 127;

/// Whether `ssh` may use the terminal to ask for a password, or about a host key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SshPrompts {
    Allowed,
    Forbidden,
}

impl SshHost {
    pub async fn dial(&self, when: StartPolicy, prompts: SshPrompts) -> Result<GreetedPipe, Problem> {
        let options: &[&str] = match prompts {
            SshPrompts::Allowed => &["-T"],
            SshPrompts::Forbidden => &["-T", "-o", "BatchMode=yes", "-o", "ConnectTimeout=10"],
        };
        let mut command =
            self.command(options, if when == StartPolicy::Always { &["rpc"] } else { &["rpc", "--resume"] })?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        platform::ignore_interrupts(command.as_std_mut());
        let mut ssh = command.spawn().map_err(no_ssh)?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (ssh.stdin.take(), ssh.stdout.take(), ssh.stderr.take()) else {
            return Err(Problem::internal("ssh has no pipes"));
        };
        let (_held, dropped) = oneshot::channel();
        let ending = tokio::spawn(supervise_ssh(ssh, stderr, dropped));
        match GreetedPipe::greet(Box::new(tokio::io::join(SshStdout { stdout, _held }, stdin))).await {
            Some(line)
                if line
                    .status
                    .version
                    .parse()
                    .is_ok_and(|version: semver::Version| version < OLDEST_REMOTE_VERSION) =>
            {
                Err(self.needs_rx(&format!("rx on {self} is version {}, which is too old", line.status.version)))
            }
            Some(line) => Ok(line),
            None => Err(self.failure(ending.await.unwrap_or_default())),
        }
    }

    /// Runs this very command line there, for a command that is about the machine itself.
    pub async fn run_command_line_there(&self) -> Result<u8, Problem> {
        let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
        let arguments = without_host(env::args_os().skip(1));
        let options: &[&str] = if has_terminal { &["-t", "-o", "LogLevel=ERROR"] } else { &["-T"] };
        match self.command(options, &arguments)?.status().await.map_err(no_ssh)?.code() {
            Some(NO_SUCH_COMMAND) => Err(self.failure((Some(NO_SUCH_COMMAND), String::new()))),
            None | Some(255) => Err(self.failure((None, "ssh failed".into()))),
            Some(code) => Ok(code as u8),
        }
    }

    fn command(&self, options: &[&str], arguments: &[impl AsRef<str>]) -> Result<Command, Problem> {
        let given = env::var("REASONIX_SSH").ok().filter(|ssh| !ssh.trim().is_empty()).unwrap_or("ssh".into());
        let words = shell_words::split(&given).unwrap_or_default();
        let (program, own) = words.split_first().ok_or_else(|| {
            Problem::new(Code::Config, "REASONIX_SSH is not a command", "Set it to one, such as `ssh -F other-config`.")
        })?;
        let arguments = shell_words::join(arguments);
        let remote = match env::var("REASONIX_REMOTE_RX") {
            Ok(rx) if !rx.is_empty() => format!("{rx} {arguments}"),
            // The user's shell there may be fish or csh.
            _ => shell_words::join(["sh", "-c", &format!("PATH=$PATH:{USUAL_FOLDERS}; exec rx {arguments}")]),
        };
        let mut command = Command::new(program);
        command.args(own).args(options).args(OPTIONS.iter().flat_map(|option| ["-o", option]));
        command.args(["--", &self.to_string(), &remote]);
        Ok(command)
    }

    fn failure(&self, (code, said): SshExit) -> Problem {
        let line = |label| said.lines().find_map(|line| line.strip_prefix(label));
        let last = said.lines().map(str::trim).rfind(|line| !line.is_empty()).unwrap_or("the link closed");
        let hint = format!("See that `ssh {self}` works. Any work there goes on.");
        match (code, line("error: ")) {
            (Some(NO_SUCH_COMMAND), _) => self.needs_rx(&format!("rx is not installed on {self}")),
            (Some(code), _) if code == Exit::Usage as i32 => self.needs_rx(&format!("rx on {self} is too old")),
            (Some(code), _) if code == Exit::Waiting as i32 => stopped(),
            (Some(code), Some(error)) if code == Exit::Failed as i32 => {
                Problem::new(Code::Unreachable, format!("on {self}: {error}"), line("hint: ").unwrap_or_default())
            }
            // `ssh` exits with 255 for every failure, so only its words tell a refused login from a dead link. A
            // refused login is not tried again, since that could get the user locked out.
            _ if ["Permission denied", "Host key verification failed"].iter().any(|words| said.contains(words)) => {
                Problem::new(Code::Config, format!("cannot log in to {self}: {last}"), hint)
            }
            _ => Problem::new(Code::Unreachable, format!("cannot reach {self}: {last}"), hint),
        }
    }

    fn needs_rx(&self, message: &str) -> Problem {
        let hint = format!(
            "Install this version there: `cargo install --locked --path client-cli` in its source, or, if the machine is of \
             this kind, `scp {} {self}:.local/bin/rx`. REASONIX_REMOTE_RX names one that is not on the PATH.",
            env::current_exe().unwrap_or("rx".into()).display()
        );
        Problem::new(Code::NotFound, message, hint)
    }
}

fn no_ssh(error: io::Error) -> Problem {
    Problem::new(
        Code::NotFound,
        format!("cannot run ssh: {error}"),
        "Install OpenSSH, or name another in REASONIX_SSH.",
    )
}

fn without_host(arguments: impl Iterator<Item = OsString>) -> Vec<String> {
    let mut words: Vec<String> = arguments.map(|word| word.to_string_lossy().into()).collect();
    match words.iter().position(|word| word == "--host" || word.starts_with("--host=")) {
        Some(at) if words[at] == "--host" => drop(words.drain(at..at + 2)),
        Some(at) => drop(words.remove(at)),
        None => {}
    }
    words
}

/// The exit code of `ssh`, and the end of what it wrote to stderr.
type SshExit = (Option<i32>, String);

/// Keeps `ssh` running until its pipe is dropped, then waits a moment for its exit code and its last messages.
async fn supervise_ssh(mut ssh: Child, mut stderr: ChildStderr, dropped: oneshot::Receiver<()>) -> SshExit {
    let mut said = Vec::new();
    let listen = async {
        while stderr.read_buf(&mut said).await.is_ok_and(|read| read > 0) {
            said.drain(..said.len().saturating_sub(4096));
        }
    };
    let wait = async {
        let _ = dropped.await;
        timeout(Duration::from_secs(2), ssh.wait()).await.ok()?.ok()?.code()
    };
    let code = {
        tokio::pin!(listen, wait);
        tokio::select! {
            biased;
            () = &mut listen => wait.await,
            // A ControlMaster that stays may hold stderr open for good.
            code = &mut wait => {
                let _ = timeout(Duration::from_millis(100), listen).await;
                code
            }
        }
    };
    (code, String::from_utf8_lossy(&said).into())
}

/// The stdout of `ssh`. Dropping it tells [`supervise_ssh`] that the link is no longer used.
struct SshStdout {
    stdout: ChildStdout,
    _held: oneshot::Sender<()>,
}

impl AsyncRead for SshStdout {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, into: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stdout).poll_read(context, into)
    }
}
