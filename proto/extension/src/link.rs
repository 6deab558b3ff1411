//! JSON-RPC in both directions over a pair of pipes, one object a line. The host and the SDK both use it.

use std::{
    collections::HashMap,
    fmt,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    sync::{mpsc, oneshot},
};

use crate::wire::MAX_FRAME;

/// How many messages may wait, each way, before their sender does.
const BACKLOG: usize = 64;

/// Why one side refuses a request. The protocol writes these in snake case.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalReason {
    /// A message breaks the protocol.
    ProtocolError,
    /// The receiver has no such method.
    UnknownMethod,
    /// The params are not those of the method.
    InvalidParams,
    /// The receiver failed, through no fault of the request.
    Internal,
    /// The message would be longer than [`MAX_FRAME`].
    FrameTooLarge,
    /// The side-car did something that its manifest does not declare.
    CapabilityNotDeclared,
    /// A payload that was sent by reference is no longer kept.
    ContentRefExpired,
    /// An interceptor did not answer in time.
    InterceptTimeout,
    /// The side-car did not stop in time.
    ShutdownTimeout,
    /// The side-car's model failed.
    ProviderFailed,
    /// The reply of the side-car's model was cut off.
    ProviderInterrupted,
    /// A chunk of a stream never came.
    StreamGap,
    /// The side-car could not release something that it held.
    CleanupFailed,
    /// Any other reason, as the other side wrote it.
    #[serde(untagged)]
    Other(String),
}

impl RefusalReason {
    /// Whether it was a side-car's model that failed, and not the side-car itself.
    pub fn is_provider_failure(&self) -> bool {
        match self {
            Self::ProviderFailed | Self::ProviderInterrupted => true,
            Self::Other(reason) => reason.starts_with("provider_"),
            _ => false,
        }
    }

    fn json_rpc_code(&self) -> i32 {
        match self {
            Self::ProtocolError => -32600,
            Self::UnknownMethod => -32601,
            Self::InvalidParams => -32602,
            Self::Internal => -32603,
            _ => -32000,
        }
    }

    fn is_retryable(&self) -> bool {
        matches!(
            self,
            Self::Internal
                | Self::ContentRefExpired
                | Self::InterceptTimeout
                | Self::ShutdownTimeout
                | Self::ProviderFailed
                | Self::ProviderInterrupted
                | Self::StreamGap
                | Self::CleanupFailed
        )
    }
}

/// What the other side did that ended a link. It is displayed as words that follow that side's name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CloseCause {
    /// It closed the pipe that it writes to.
    OutputClosed,
    /// It closed the pipe that it reads from.
    InputClosed,
    /// It wrote a line that is longer than [`MAX_FRAME`].
    LineTooLong,
    /// It wrote a line that is not JSON-RPC, and that starts with this text.
    NotJsonRpc(String),
}

impl fmt::Display for CloseCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutputClosed => f.write_str("closed its output"),
            Self::InputClosed => f.write_str("closed its input"),
            Self::LineTooLong => write!(f, "wrote a line of over {} MiB", MAX_FRAME >> 20),
            Self::NotJsonRpc(start) => write!(f, "wrote {start:?} where only JSON-RPC may go"),
        }
    }
}

/// Why a request over a link has no result.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum LinkError {
    /// The request was answered with an error.
    Refused {
        /// The kind of error, for programs.
        reason: RefusalReason,
        /// What went wrong, for people.
        message: String,
    },
    /// The link is gone.
    Closed(CloseCause),
}

impl LinkError {
    /// A refusal to send to the other side.
    pub fn new(reason: RefusalReason, message: impl fmt::Display) -> Self {
        Self::Refused { reason, message: message.to_string() }
    }

    fn from_wire(error: &Value) -> Self {
        let reason =
            RefusalReason::deserialize(&error["data"]["reason"]).unwrap_or(RefusalReason::Other(String::new()));
        Self::new(reason, error["message"].as_str().unwrap_or_default())
    }

    fn to_wire(&self) -> Value {
        let reason = match self {
            Self::Refused { reason, .. } => reason,
            Self::Closed(_) => &RefusalReason::Internal,
        };
        let data = json!({"reason": reason, "retryable": reason.is_retryable()});
        json!({"code": reason.json_rpc_code(), "message": self.to_string(), "data": data})
    }
}

impl fmt::Display for LinkError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Refused { message, .. } => f.write_str(message),
            Self::Closed(cause) => cause.fmt(f),
        }
    }
}

impl std::error::Error for LinkError {}

/// Reads params or a result.
pub fn parse<T: DeserializeOwned>(value: Value) -> Result<T, LinkError> {
    serde_json::from_value(value).map_err(|error| LinkError::new(RefusalReason::InvalidParams, error))
}

/// A request or a notification from the other side.
#[derive(Debug)]
pub struct IncomingMessage {
    /// The id to [respond](RpcLink::respond) to. A notification has none.
    pub id: Option<i64>,
    /// The method's whole name, such as `host/ui/publish`.
    pub method: String,
    /// The params, which are an empty object if none were sent.
    pub params: Value,
}

/// One line, which is a request, a notification or an answer.
#[derive(Deserialize)]
struct RpcFrame {
    id: Option<i64>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    result: Value,
    error: Option<Value>,
}

/// What the task that writes to the pipe is told to do.
enum Outgoing {
    Line(Vec<u8>),
    Close,
}

enum LinkState {
    /// Holds the caller of each unanswered request, by the request's id.
    Open(HashMap<i64, oneshot::Sender<Result<Value, LinkError>>>),
    Closed(CloseCause),
}

/// One end of a link. Its clones share the pipes.
#[derive(Clone)]
pub struct RpcLink {
    outgoing: mpsc::Sender<Outgoing>,
    state: Arc<Mutex<LinkState>>,
    requests_sent: Arc<AtomicU64>,
}

/// Forgets a request when its caller stops waiting for the answer.
struct PendingRequest<'a> {
    link: &'a RpcLink,
    id: i64,
}

impl Drop for PendingRequest<'_> {
    fn drop(&mut self) {
        self.link.take_caller(self.id);
    }
}

impl RpcLink {
    /// Starts a task for each pipe. The receiver gets what the other side asks, and ends when the link does.
    pub fn start(
        from: impl AsyncRead + Unpin + Send + 'static,
        mut to: impl AsyncWrite + Unpin + Send + 'static,
    ) -> (Self, mpsc::Receiver<IncomingMessage>) {
        let (outgoing, mut unsent) = mpsc::channel(BACKLOG);
        let (arrivals, incoming) = mpsc::channel(BACKLOG);
        let state = Arc::new(Mutex::new(LinkState::Open(HashMap::new())));
        let link = Self { outgoing, state, requests_sent: Arc::default() };
        tokio::spawn(async move {
            while let Some(Outgoing::Line(line)) = unsent.recv().await
                && to.write_all(&line).await.is_ok()
                && to.flush().await.is_ok()
            {}
        });
        let reader = link.clone();
        tokio::spawn(async move {
            let cause = reader.read_until_closed(BufReader::new(from), &arrivals).await;
            // This drops every caller's sender, which ends its request.
            *reader.state() = LinkState::Closed(cause);
        });
        (link, incoming)
    }

    async fn read_until_closed(
        &self,
        mut from: BufReader<impl AsyncRead + Unpin>,
        arrivals: &mpsc::Sender<IncomingMessage>,
    ) -> CloseCause {
        loop {
            let mut line = Vec::new();
            if !matches!((&mut from).take(MAX_FRAME as u64 + 2).read_until(b'\n', &mut line).await, Ok(1..)) {
                return CloseCause::OutputClosed;
            }
            if line.len() > MAX_FRAME + 1 {
                return CloseCause::LineTooLong;
            }
            if line.trim_ascii().is_empty() {
                continue;
            }
            match serde_json::from_slice::<RpcFrame>(&line) {
                Ok(RpcFrame { id, method: Some(method), params, .. }) => {
                    let params = if params.is_null() { json!({}) } else { params };
                    let _ = arrivals.send(IncomingMessage { id, method, params }).await;
                }
                Ok(RpcFrame { id: Some(id), result, error, .. }) => {
                    if let Some(caller) = self.take_caller(id) {
                        let _ = caller.send(error.map_or(Ok(result), |error| Err(LinkError::from_wire(&error))));
                    }
                }
                _ => {
                    return CloseCause::NotJsonRpc(
                        String::from_utf8_lossy(line.trim_ascii()).chars().take(100).collect(),
                    );
                }
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, LinkState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_caller(&self, id: i64) -> Option<oneshot::Sender<Result<Value, LinkError>>> {
        match &mut *self.state() {
            LinkState::Open(callers) => callers.remove(&id),
            LinkState::Closed(_) => None,
        }
    }

    /// The error for a link that has turned out to be gone.
    pub fn closed_error(&self) -> LinkError {
        LinkError::Closed(match &*self.state() {
            LinkState::Closed(cause) => cause.clone(),
            // Reading still works, so it is writing that has failed.
            LinkState::Open(_) => CloseCause::InputClosed,
        })
    }

    /// Closes the pipe to the other side, after the messages that are on their way.
    pub async fn close(&self) {
        let _ = self.outgoing.send(Outgoing::Close).await;
        self.outgoing.closed().await;
    }

    async fn send(&self, message: Value) -> Result<(), LinkError> {
        self.outgoing.send(encode(message)?).await.map_err(|_| self.closed_error())
    }

    /// Sends a request and waits for its result, with no time-out.
    pub async fn request<T: DeserializeOwned>(&self, method: &str, params: impl Serialize) -> Result<T, LinkError> {
        let id = self.requests_sent.fetch_add(1, Ordering::Relaxed) as i64 + 1;
        let (caller, answer) = oneshot::channel();
        match &mut *self.state() {
            LinkState::Open(callers) => callers.insert(id, caller),
            LinkState::Closed(cause) => return Err(LinkError::Closed(cause.clone())),
        };
        let _pending = PendingRequest { link: self, id };
        self.send(json!({"id": id, "method": method, "params": params})).await?;
        let result = answer.await.map_err(|_| self.closed_error())??;
        parse(result).map_err(|error| {
            LinkError::new(RefusalReason::ProtocolError, format!("its answer to {method} is wrong: {error}"))
        })
    }

    /// Sends a notification, and waits for room if the other side is behind.
    pub async fn notify(&self, method: &str, params: impl Serialize) -> Result<(), LinkError> {
        self.send(json!({"method": method, "params": params})).await
    }

    /// Sends a notification, or drops it if the other side is behind.
    pub fn try_notify(&self, method: &str, params: impl Serialize) {
        if let Ok(line) = encode(json!({"method": method, "params": params})) {
            let _ = self.outgoing.try_send(line);
        }
    }

    /// Answers a request. A result that is too long to send is answered with that error instead.
    pub async fn respond(&self, id: i64, answer: Result<Value, LinkError>) {
        let sent = match answer {
            Ok(result) => self.send(json!({"id": id, "result": result})).await,
            Err(error) => Err(error),
        };
        if let Err(error) = sent {
            let _ = self.send(json!({"id": id, "error": error.to_wire()})).await;
        }
    }
}

fn encode(mut message: Value) -> Result<Outgoing, LinkError> {
    message["jsonrpc"] = "2.0".into();
    let line = format!("{message}\n").into_bytes();
    if line.len() > MAX_FRAME {
        return Err(LinkError::new(
            RefusalReason::FrameTooLarge,
            format!("a message may have {} MiB", MAX_FRAME >> 20),
        ));
    }
    Ok(Outgoing::Line(line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(reason: &str, code: i32, is_retryable: bool, is_provider_failure: bool) {
        let sent = json!({"code": code, "message": "words", "data": {"reason": reason, "retryable": is_retryable}});
        let error = LinkError::from_wire(&sent);
        assert_eq!(error.to_wire(), sent);
        assert!(
            matches!(error, LinkError::Refused { reason, .. } if reason.is_provider_failure() == is_provider_failure)
        );
    }

    #[test]
    fn a_refusal_keeps_its_reason_even_if_that_is_unknown() {
        check("invalid_params", -32602, false, false);
        check("internal", -32603, true, false);
        check("content_ref_expired", -32000, true, false);
        check("provider_failed", -32000, true, true);
        check("provider_from_the_future", -32000, false, true);
        check("", -32000, false, false);
    }
}
