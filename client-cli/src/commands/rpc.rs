//! `rx rpc`.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    io,
    path::Path,
    time::Duration,
};

use clap::Args;
use reasonix_proto::{
    Code, Environment, Problem,
    method::{MAX_REQUEST, Method, SessionSubscribe, SessionUnsubscribe},
    openrpc,
    socket::widened_path,
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json, value::RawValue};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, BufWriter},
    sync::{Notify, OnceCell},
    time::timeout,
};

use super::Outcome;
use crate::{
    exit::Exit,
    link::{Machine, Prompts, Start, aim, platform},
};

/// Speak the daemon's protocol on stdin and stdout
///
/// Requests with no `env` get this process's, and a relative `workspace` starts from this folder.
/// At the end of input it waits for the answers, and for as long as a subscription lasts.
#[derive(Args)]
pub struct Rpc {
    /// Exit with 3, rather than start a daemon that a person has stopped
    #[arg(long)]
    resume: bool,
}

#[derive(Default)]
struct Relay {
    /// Requests that are yet to be answered.
    owed: Cell<usize>,
    /// The ids of requests that begin or end a subscription, each with what its success adds to their count.
    changes: RefCell<HashMap<String, isize>>,
    subscriptions: Cell<isize>,
    answered: Notify,
    env: OnceCell<Option<Environment>>,
}

/// As much of a line from the daemon as says what is still to come.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    id: Value,
    result: Option<Box<RawValue>>,
    method: Option<IgnoredAny>,
    params: Notice,
}

#[derive(Default, Deserialize)]
struct Notice {
    /// Why its subscription has ended.
    error: Option<IgnoredAny>,
}

impl Rpc {
    pub async fn run(self) -> Outcome {
        let when = if self.resume { Start::AfterCrash } else { Start::Always };
        let line = match Machine::aimed_at()?.dial(when, Prompts::Allowed).await {
            Err(problem) if problem.code == Code::Stopping => return Ok(Exit::Waiting),
            line => line?,
        };
        let (relay, (answers, requests)) = (Relay::default(), tokio::io::split(line.pipe));
        let ended = tokio::select! {
            _ = relay.pass_answers(answers) => false,
            sent = relay.pass_requests(requests) => sent.is_ok(),
        };
        match ended || platform::has_lost_reader() {
            true => Ok(Exit::Done),
            false => Err(Problem::new(Code::Unreachable, "the connection to the daemon closed", "Run `rx rpc` again.")),
        }
    }
}

impl Relay {
    /// Returns when the input has ended and nothing more can come of it.
    async fn pass_requests(&self, mut daemon: impl AsyncWrite + Unpin) -> io::Result<()> {
        let (mut stdin, mut line, mut is_overlong) = (BufReader::new(tokio::io::stdin()), Vec::new(), false);
        while (&mut stdin).take(MAX_REQUEST as u64).read_until(b'\n', &mut line).await? > 0 {
            let goes_on = line.len() == MAX_REQUEST && !line.ends_with(b"\n");
            if !std::mem::replace(&mut is_overlong, goes_on) {
                self.take(&mut line).await;
            }
            if !goes_on && !line.ends_with(b"\n") {
                line.push(b'\n');
            }
            daemon.write_all(&line).await?;
            line.clear();
        }
        while (self.owed.get() > 0 || self.subscriptions.get() > 0) && !platform::has_lost_reader() {
            let _ = timeout(Duration::from_secs(1), self.answered.notified()).await;
        }
        Ok(())
    }

    /// The daemon judges whatever is not a request.
    async fn take(&self, line: &mut Vec<u8>) {
        let is_silent =
            |call: &Value| call["method"].is_string() && call["jsonrpc"] == "2.0" && call.get("id").is_none();
        let Ok(mut message) = serde_json::from_slice::<Value>(line) else {
            return self.owed.update(|owed| owed + usize::from(!line.trim_ascii().is_empty()));
        };
        let calls = match &mut message {
            Value::Array(batch) if !batch.is_empty() => &mut batch[..],
            one => std::slice::from_mut(one),
        };
        self.owed.update(|owed| owed + usize::from(!calls.iter().all(is_silent)));
        for call in calls {
            self.fill_in(call).await;
        }
        *line = message.to_string().into();
    }

    async fn fill_in(&self, call: &mut Value) {
        let method = call["method"].as_str().unwrap_or_default().to_owned();
        if let SessionSubscribe::NAME | SessionUnsubscribe::NAME = &*method {
            let change = if method == SessionSubscribe::NAME { 1 } else { -1 };
            self.changes.borrow_mut().insert(call["id"].to_string(), change);
        }
        let Some(Value::Object(params)) = call.get_mut("params") else { return };
        if let Some(Value::String(workspace)) = params.get_mut("workspace") {
            let path = Path::new(workspace);
            let joined = aim::dir().filter(|_| !path.starts_with("~")).map_or(path.into(), |dir| dir.join(path));
            let whole = if aim::host().is_some() { joined } else { aim::absolute(&joined).unwrap_or(joined) };
            *workspace = whole.to_string_lossy().into();
        }
        if params.get("env").is_none_or(Value::is_null) && openrpc::takes_env(&method) {
            params.insert("env".into(), json!(self.env.get_or_init(environment).await));
        }
    }

    fn count(&self, Message { id, result, method, params }: Message) {
        let change = match method {
            Some(_) => params.error.map(|_| -1),
            None => self
                .changes
                .borrow_mut()
                .remove(&id.to_string())
                .filter(|_| result.is_some_and(|result| result.get() != "false")),
        };
        self.subscriptions.update(|count| count + change.unwrap_or(0));
    }

    async fn pass_answers(&self, daemon: impl AsyncRead + Unpin) -> io::Result<()> {
        let (mut daemon, mut stdout) =
            (BufReader::with_capacity(64 << 10, daemon), BufWriter::new(tokio::io::stdout()));
        let mut line = Vec::new();
        while daemon.read_until(b'\n', &mut line).await? > 0 {
            stdout.write_all(&line).await?;
            let message = serde_json::from_slice::<Message>(&line).ok().filter(|_| !line.starts_with(b"["));
            let is_answer = message.as_ref().is_none_or(|message| message.method.is_none());
            message.into_iter().for_each(|message| self.count(message));
            if is_answer || daemon.buffer().is_empty() {
                stdout.flush().await?;
            }
            if is_answer {
                self.owed.update(|owed| owed.saturating_sub(1));
                self.answered.notify_one();
            }
            line.clear();
        }
        Ok(())
    }
}

async fn environment() -> Option<Environment> {
    let mut env = aim::environment()?;
    if env.contains_key("SSH_CONNECTION") && !env.contains_key("SSH_TTY") {
        env.extend(widened_path().await.map(|path| ("PATH".into(), path)));
    }
    Some(env)
}
