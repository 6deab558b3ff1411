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
    method::{MAX_REQUEST, Method, SessionSubscribe, SessionUnsubscribe, TranscriptSubscribe, TranscriptUnsubscribe},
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

use crate::{
    destination,
    exit::{CommandResult, Exit},
    link::{Machine, SshPrompts, StartPolicy},
    platform,
};

/// Speak the daemon's protocol on stdin and stdout
///
/// Requests with no `env` get this process's, and a relative `workspace` starts from this folder.
/// At the end of input it waits for the answers, and for as long as a subscription lasts.
#[derive(Args)]
pub struct RpcCommand {
    /// Exit with 3, rather than start a daemon that a person has stopped
    #[arg(long)]
    resume: bool,
}

#[derive(Default)]
struct StdioRelay {
    unanswered_requests: Cell<usize>,
    /// The ids of requests that begin or end a subscription, each with what its success adds to their count.
    subscription_requests: RefCell<HashMap<String, isize>>,
    subscriptions: Cell<isize>,
    answered: Notify,
    env: OnceCell<Option<Environment>>,
}

/// The parts of a line from the daemon that say whether it is an answer, and whether a subscription has ended.
#[derive(Default, Deserialize)]
#[serde(default)]
struct IncomingLine {
    id: Value,
    result: Option<Box<RawValue>>,
    method: Option<IgnoredAny>,
    params: NotificationParams,
}

#[derive(Default, Deserialize)]
struct NotificationParams {
    /// Present in the notification that ends a subscription.
    error: Option<IgnoredAny>,
}

impl RpcCommand {
    pub async fn run(self) -> CommandResult {
        let when = if self.resume { StartPolicy::AfterCrash } else { StartPolicy::Always };
        let line = match Machine::of_destination()?.dial(when, SshPrompts::Allowed).await {
            Err(problem) if problem.code == Code::Stopping => return Ok(Exit::Waiting),
            line => line?,
        };
        let (relay, (answers, requests)) = (StdioRelay::default(), tokio::io::split(line.pipe));
        let ended = tokio::select! {
            _ = relay.pass_answers(answers) => false,
            sent = relay.pass_requests(requests) => sent.is_ok(),
        };
        if ended || platform::has_lost_reader() {
            Ok(Exit::Done)
        } else {
            Err(Problem::new(Code::Unreachable, "the connection to the daemon closed", "Run `rx rpc` again."))
        }
    }
}

impl StdioRelay {
    /// Returns when the input has ended and nothing more can come of it.
    async fn pass_requests(&self, mut daemon: impl AsyncWrite + Unpin) -> io::Result<()> {
        let (mut stdin, mut line, mut is_overlong) = (BufReader::new(tokio::io::stdin()), Vec::new(), false);
        while (&mut stdin).take(MAX_REQUEST as u64).read_until(b'\n', &mut line).await? > 0 {
            let goes_on = line.len() == MAX_REQUEST && !line.ends_with(b"\n");
            if !std::mem::replace(&mut is_overlong, goes_on) {
                self.prepare_request(&mut line).await;
            }
            if !goes_on && !line.ends_with(b"\n") {
                line.push(b'\n');
            }
            daemon.write_all(&line).await?;
            line.clear();
        }
        while (self.unanswered_requests.get() > 0 || self.subscriptions.get() > 0) && !platform::has_lost_reader() {
            let _ = timeout(Duration::from_secs(1), self.answered.notified()).await;
        }
        Ok(())
    }

    /// Counts the answer that a line will get, and fills its requests in. A line that is not JSON goes on as it is.
    async fn prepare_request(&self, line: &mut Vec<u8>) {
        let is_silent =
            |call: &Value| call["method"].is_string() && call["jsonrpc"] == "2.0" && call.get("id").is_none();
        let Ok(mut message) = serde_json::from_slice::<Value>(line) else {
            return self.unanswered_requests.update(|owed| owed + usize::from(!line.trim_ascii().is_empty()));
        };
        let calls = match &mut message {
            Value::Array(batch) if !batch.is_empty() => &mut batch[..],
            one => std::slice::from_mut(one),
        };
        self.unanswered_requests.update(|owed| owed + usize::from(!calls.iter().all(is_silent)));
        for call in calls {
            self.fill_in(call).await;
        }
        *line = message.to_string().into();
    }

    async fn fill_in(&self, call: &mut Value) {
        let method = call["method"].as_str().unwrap_or_default().to_owned();
        let change = match &*method {
            SessionSubscribe::NAME | TranscriptSubscribe::NAME => Some(1),
            SessionUnsubscribe::NAME | TranscriptUnsubscribe::NAME => Some(-1),
            _ => None,
        };
        if let Some(change) = change {
            self.subscription_requests.borrow_mut().insert(call["id"].to_string(), change);
        }
        let Some(Value::Object(params)) = call.get_mut("params") else { return };
        if let Some(Value::String(workspace)) = params.get_mut("workspace") {
            let path = Path::new(workspace);
            let joined = match destination::given_folder() {
                Some(folder) if !path.starts_with("~") => folder.join(path),
                _ => path.into(),
            };
            let whole =
                if destination::host().is_some() { joined } else { destination::absolute(&joined).unwrap_or(joined) };
            *workspace = whole.to_string_lossy().into();
        }
        if params.get("env").is_none_or(Value::is_null) && openrpc::takes_env(&method) {
            params.insert("env".into(), json!(self.env.get_or_init(environment).await));
        }
    }

    fn count_subscriptions(&self, IncomingLine { id, result, method, params }: IncomingLine) {
        let change = if method.is_some() {
            params.error.map(|_| -1)
        } else {
            let change = self.subscription_requests.borrow_mut().remove(&id.to_string());
            let has_succeeded = result.is_some_and(|result| result.get() != "false");
            if has_succeeded { change } else { None }
        };
        self.subscriptions.update(|count| count + change.unwrap_or(0));
    }

    async fn pass_answers(&self, daemon: impl AsyncRead + Unpin) -> io::Result<()> {
        let (mut daemon, mut stdout) =
            (BufReader::with_capacity(64 << 10, daemon), BufWriter::new(tokio::io::stdout()));
        let mut line = Vec::new();
        while daemon.read_until(b'\n', &mut line).await? > 0 {
            stdout.write_all(&line).await?;
            let is_batch = line.starts_with(b"[");
            let message = if is_batch { None } else { serde_json::from_slice::<IncomingLine>(&line).ok() };
            let is_answer = message.as_ref().is_none_or(|message| message.method.is_none());
            if let Some(message) = message {
                self.count_subscriptions(message);
            }
            if is_answer || daemon.buffer().is_empty() {
                stdout.flush().await?;
            }
            if is_answer {
                self.unanswered_requests.update(|owed| owed.saturating_sub(1));
                self.answered.notify_one();
            }
            line.clear();
        }
        Ok(())
    }
}

async fn environment() -> Option<Environment> {
    let mut env = destination::environment()?;
    if env.contains_key("SSH_CONNECTION") && !env.contains_key("SSH_TTY") {
        env.extend(widened_path().await.map(|path| ("PATH".into(), path)));
    }
    Some(env)
}
