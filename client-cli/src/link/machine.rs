//! A machine that has a daemon, and a line to that daemon.

use reasonix_proto::{
    Problem,
    method::{DaemonStatus, Method, Status},
    socket::{Pipe, Places},
};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use super::{Host, Prompts, aim, local};

#[derive(Clone)]
pub enum Machine {
    Local(Places),
    Remote(Host),
}

/// When a daemon that is not there is started.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Always,
    /// One that a person stopped stays so.
    AfterCrash,
    Never,
}

impl Machine {
    pub fn aimed_at() -> Result<Self, Problem> {
        aim::host().cloned().map_or_else(|| Places::find().map(Self::Local), |host| Ok(Self::Remote(host)))
    }

    pub async fn dial(&self, when: Start, prompts: Prompts) -> Result<Line, Problem> {
        match self {
            Self::Local(places) => local::dial(places, when).await,
            Self::Remote(host) => host.dial(when, prompts).await,
        }
    }
}

/// A connection to a daemon that has answered.
pub struct Line {
    pub pipe: Box<dyn Pipe>,
    pub status: Status,
}

impl Line {
    /// `None` if the pipe closes first.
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
