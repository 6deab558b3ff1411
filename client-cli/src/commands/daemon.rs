//! `rx daemon`.

use std::{
    fs::File,
    io::{Read, Seek},
    time::{Duration, Instant},
};

use clap::Subcommand;
use reasonix_proto::{
    Code, Problem, VERSION,
    method::{DaemonStop, Status},
    socket::Places,
};
use tokio::time::{sleep, timeout};

use crate::{
    commands::arguments::JsonFlag,
    exit::{CommandResult, Exit},
    link,
    link::{DaemonConnection, Machine, SshPrompts, StartPolicy},
    platform, view,
    view::{OutputStream, text},
};

const STOP_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Subcommand)]
pub enum DaemonSubcommand {
    /// Start it, unless it runs. Other commands do this by themselves
    Start(JsonFlag),
    /// Stop it. Running commands are ended, and goals resume at its next start
    Stop,
    /// Stop it and start this version in its place
    Restart(JsonFlag),
    /// Show its process, version and socket. Exits with 1 if it is not running
    Status(JsonFlag),
    /// Print its diagnostic log
    Logs {
        /// How many lines, from the end
        #[arg(short = 'n', long, default_value_t = 100)]
        lines: usize,
        /// Keep printing new lines
        #[arg(short, long)]
        follow: bool,
        #[command(flatten)]
        format: JsonFlag,
    },
    /// Run it in the foreground, as `reasonixd` does
    Run,
}

impl DaemonSubcommand {
    pub async fn run(self) -> CommandResult {
        let places = Places::find()?;
        let start = async || Machine::Local(places.clone()).dial(StartPolicy::Always, SshPrompts::Allowed).await;
        match self {
            Self::Start(format) => show(&start().await?.status, format),
            Self::Stop => {
                out!("{}", if stop(&places).await? { "stopped" } else { "no daemon is running" });
                Ok(Exit::Done)
            }
            Self::Restart(format) => {
                stop(&places).await?;
                show(&start().await?.status, format)
            }
            Self::Status(format) => {
                let hint = "Start it with `rx daemon start`; any command that needs it does so too.";
                let none = || Problem::new(Code::Unreachable, "no daemon is running", hint);
                show(&find(&places).await?.ok_or_else(none)?.status, format)
            }
            Self::Logs { lines, follow, format } => logs(&places, lines, follow, format).await,
            Self::Run => unreachable!("main hands this to the daemon before a runtime starts"),
        }
    }
}

fn show(status: &Status, format: JsonFlag) -> CommandResult {
    if format.json {
        view::json(&status);
    } else {
        out!(
            "running: pid {}, version {}, socket {}",
            status.pid,
            text::safe(&status.version),
            text::path(&status.socket)
        );
    }
    if status.version != VERSION {
        view::warn(&link::version_mismatch(&status.version));
    }
    Ok(Exit::Done)
}

pub async fn find(places: &Places) -> Result<Option<DaemonConnection>, Problem> {
    match Machine::Local(places.clone()).dial(StartPolicy::Never, SshPrompts::Allowed).await {
        Err(problem) if problem.code == Code::Stopping => Ok(None),
        line => Ok(Some(line?.into())),
    }
}

/// Stops the daemon and waits until it is gone. Returns whether one was running.
pub async fn stop(places: &Places) -> Result<bool, Problem> {
    let Some(DaemonConnection { client, status }) = find(places).await? else { return Ok(false) };
    // A daemon of another version may refuse the request, but every version ends on the signal.
    if client.call(DaemonStop {}).await.is_err_and(|problem| problem.code != Code::Unreachable) {
        platform::terminate(status.pid);
    }
    timeout(STOP_TIMEOUT, client.closed()).await.map_err(|_| {
        let hint = format!("End it with `kill -9 {}`; no stored work is lost.", status.pid);
        Problem::new(Code::Unreachable, "the daemon did not stop", hint)
    })?;
    // The daemon closes its connections a moment before it releases its lock.
    let closed = Instant::now();
    while link::is_running(places) && closed.elapsed() < STOP_TIMEOUT / 10 {
        sleep(Duration::from_millis(2)).await;
    }
    Ok(true)
}

async fn logs(places: &Places, lines: usize, follow: bool, format: JsonFlag) -> CommandResult {
    let (path, mut offset, mut limit) = (places.log_file(), 0, lines);
    if !path.exists() && !follow {
        OutputStream::Err.write("The daemon has logged nothing yet.\n");
    }
    loop {
        let mut bytes = Vec::new();
        if let Ok(mut file) = File::open(&path) {
            // A shorter file is a new one: the log was rotated.
            offset = Some(offset).filter(|offset| file.metadata().is_ok_and(|file| file.len() >= *offset)).unwrap_or(0);
            let read = file.seek(std::io::SeekFrom::Start(offset)).and_then(|_| file.read_to_end(&mut bytes));
            offset += read.unwrap_or(0) as u64;
        }
        let log = String::from_utf8_lossy(&bytes);
        for line in log.lines().skip(log.lines().count().saturating_sub(limit)) {
            if format.json { view::json(&serde_json::json!({"line": line})) } else { out!("{}", text::safe(line)) }
        }
        if !follow {
            return Ok(Exit::Done);
        }
        limit = usize::MAX;
        sleep(Duration::from_millis(250)).await;
    }
}
