//! The start of any connection, here or over SSH: whether a daemon may be started for it, and the first exchange.

use reasonix_proto::{
    Code, Problem,
    method::{DaemonStatus, Method, Status},
    socket::Pipe,
};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

/// When a daemon that is not there is started.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StartPolicy {
    Always,
    /// Only if it crashed. A daemon that a person stopped stays stopped.
    AfterCrash,
    Never,
}

/// A connection to a daemon that has answered.
pub struct GreetedPipe {
    pub pipe: Box<dyn Pipe>,
    pub status: Status,
}

impl GreetedPipe {
    /// Asks for the daemon's status. `None` if the pipe closes before the answer comes.
    pub(super) async fn greet(pipe: Box<dyn Pipe>) -> Option<Self> {
        let mut pipe = BufReader::new(pipe);
        let request = json!({"jsonrpc": "2.0", "id": 0, "method": DaemonStatus::NAME});
        pipe.write_all(format!("{request}\n").as_bytes()).await.ok()?;
        loop {
            let mut line = Vec::new();
            (&mut pipe).take(1 << 20).read_until(b'\n', &mut line).await.ok().filter(|read| *read > 0)?;
            // A shell's start-up files may print anything first, with no line end.
            let mut starts = (0..line.len()).filter(|at| line[*at..].starts_with(b"{\""));
            let answer = starts.find_map(|at| serde_json::from_slice::<Value>(&line[at..]).ok());
            if let Some(status) = answer.and_then(|mut answer| serde_json::from_value(answer["result"].take()).ok()) {
                return Some(Self { pipe: Box::new(pipe), status });
            }
        }
    }
}

/// The error for a daemon that a person stopped, and that the [`StartPolicy`] does not start again.
pub fn stopped() -> Problem {
    let hint = "Its work resumes when it next starts, as it does for any `rx` command.";
    Problem::new(Code::Stopping, "the daemon was stopped", hint)
}

/// The error for a daemon that takes connections and then says nothing.
pub fn no_answer() -> Problem {
    let hint = "Its pid is in reasonixd.lock in the data folder. `kill -9` loses no stored work.";
    Problem::new(Code::Internal, "the daemon does not answer", hint)
}
