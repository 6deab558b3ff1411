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
const RETRYABLE: &[&str] = &[
    "internal",
    "content_ref_expired",
    "intercept_timeout",
    "shutdown_timeout",
    "provider_failed",
    "provider_interrupted",
    "stream_gap",
    "cleanup_failed",
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    /// With one of the protocol's reasons, such as `invalid_params`.
    Refused { reason: String, message: String },
    /// The link is gone, for this cause.
    Closed(String),
}

impl Error {
    pub fn new(reason: &str, message: impl fmt::Display) -> Self {
        Self::Refused { reason: reason.into(), message: message.to_string() }
    }

    fn to_wire(&self) -> Value {
        let reason = if let Self::Refused { reason, .. } = self { reason } else { "internal" };
        let code = match reason {
            "protocol_error" => -32600,
            "unknown_method" => -32601,
            "invalid_params" => -32602,
            "internal" => -32603,
            _ => -32000,
        };
        json!({"code": code, "message": self.to_string(), "data": {"reason": reason, "retryable": RETRYABLE.contains(&reason)}})
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Refused { message, .. } | Self::Closed(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for Error {}

/// Reads params or a result.
pub fn parse<T: DeserializeOwned>(value: Value) -> Result<T, Error> {
    serde_json::from_value(value).map_err(|error| Error::new("invalid_params", error))
}

/// A request, or with no `id` a notification.
#[derive(Debug)]
pub struct Incoming {
    pub id: Option<i64>,
    pub method: String,
    pub params: Value,
}

#[derive(Deserialize)]
struct Frame {
    id: Option<i64>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    result: Value,
    error: Option<Value>,
}

/// Who waits for each answer, or else why none will come.
type Waiting = Result<HashMap<i64, oneshot::Sender<Result<Value, Error>>>, String>;

#[derive(Clone)]
pub struct Link {
    /// `None` closes the pipe.
    lines: mpsc::Sender<Option<Vec<u8>>>,
    waiting: Arc<Mutex<Waiting>>,
    count: Arc<AtomicU64>,
}

/// Forgets a request whose caller has left.
struct Awaited<'a>(&'a Link, i64);

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        self.0.waiting().iter_mut().for_each(|waiting| drop(waiting.remove(&self.1)));
    }
}

impl Link {
    /// The receiver ends when the link does.
    pub fn start(
        from: impl AsyncRead + Unpin + Send + 'static,
        mut to: impl AsyncWrite + Unpin + Send + 'static,
    ) -> (Self, mpsc::Receiver<Incoming>) {
        let ((lines, mut unsent), (arrivals, incoming)) = (mpsc::channel(BACKLOG), mpsc::channel(BACKLOG));
        let link = Self { lines, waiting: Arc::new(Mutex::new(Ok(HashMap::new()))), count: Arc::default() };
        tokio::spawn(async move {
            while let Some(Some(line)) = unsent.recv().await
                && to.write_all(&line).await.is_ok()
                && to.flush().await.is_ok()
            {}
        });
        let reader = link.clone();
        tokio::spawn(async move {
            let cause = reader.read(BufReader::new(from), &arrivals).await;
            reader.fail(cause);
        });
        (link, incoming)
    }

    /// Gives the cause of its end, in words that follow the name of the other side.
    async fn read(&self, mut from: BufReader<impl AsyncRead + Unpin>, arrivals: &mpsc::Sender<Incoming>) -> String {
        loop {
            let mut line = Vec::new();
            if !matches!((&mut from).take(MAX_FRAME as u64 + 2).read_until(b'\n', &mut line).await, Ok(1..)) {
                return "closed its output".into();
            }
            match serde_json::from_slice::<Frame>(&line) {
                _ if line.len() > MAX_FRAME + 1 => return format!("wrote a line of over {} MiB", MAX_FRAME >> 20),
                _ if line.trim_ascii().is_empty() => {}
                Ok(Frame { id, method: Some(method), params, .. }) => {
                    let params = if params.is_null() { json!({}) } else { params };
                    let _ = arrivals.send(Incoming { id, method, params }).await;
                }
                Ok(Frame { id: Some(id), result, error, .. }) => {
                    let refusal = |error: Value| {
                        let text = |part: &Value| part.as_str().unwrap_or_default().to_owned();
                        Error::Refused { reason: text(&error["data"]["reason"]), message: text(&error["message"]) }
                    };
                    let caller = self.waiting().as_mut().ok().and_then(|waiting| waiting.remove(&id));
                    let _ = caller.map(|caller| caller.send(error.map(refusal).map_or(Ok(result), Err)));
                }
                _ => {
                    let start: String = String::from_utf8_lossy(line.trim_ascii()).chars().take(100).collect();
                    return format!("wrote {start:?} where only JSON-RPC may go");
                }
            }
        }
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends every request, now and from now on. The first cause stands.
    pub fn fail(&self, cause: String) {
        let mut waiting = self.waiting();
        if waiting.is_ok() {
            *waiting = Err(cause);
        }
    }

    pub fn closed(&self) -> Error {
        Error::Closed(self.waiting().as_ref().err().cloned().unwrap_or("closed its input".into()))
    }

    /// Closes the pipe to the other side, after what is on its way.
    pub async fn close(&self) {
        let _ = self.lines.send(None).await;
        self.lines.closed().await;
    }

    fn line(mut message: Value) -> Result<Option<Vec<u8>>, Error> {
        message["jsonrpc"] = "2.0".into();
        let line = format!("{message}\n").into_bytes();
        let too_long = || Error::new("frame_too_large", format!("a message may have {} MiB", MAX_FRAME >> 20));
        if line.len() > MAX_FRAME { Err(too_long()) } else { Ok(Some(line)) }
    }

    async fn send(&self, message: Value) -> Result<(), Error> {
        self.lines.send(Self::line(message)?).await.map_err(|_| self.closed())
    }

    pub async fn request<T: DeserializeOwned>(&self, method: &str, params: impl Serialize) -> Result<T, Error> {
        let (id, (caller, answer)) = (self.count.fetch_add(1, Ordering::Relaxed) as i64 + 1, oneshot::channel());
        self.waiting().as_mut().map_err(|cause| Error::Closed(cause.clone()))?.insert(id, caller);
        let _awaited = Awaited(self, id);
        self.send(json!({"id": id, "method": method, "params": params})).await?;
        let result = answer.await.map_err(|_| self.closed())??;
        parse(result).map_err(|error| Error::new("protocol_error", format!("its answer to {method} is wrong: {error}")))
    }

    pub async fn notify(&self, method: &str, params: impl Serialize) -> Result<(), Error> {
        self.send(json!({"method": method, "params": params})).await
    }

    /// A notification that is dropped if the other side is behind.
    pub fn mention(&self, method: &str, params: impl Serialize) {
        if let Ok(line) = Self::line(json!({"method": method, "params": params})) {
            let _ = self.lines.try_send(line);
        }
    }

    pub async fn respond(&self, id: i64, answer: Result<Value, Error>) {
        let sent = match answer {
            Ok(result) => self.send(json!({"id": id, "result": result})).await,
            Err(error) => Err(error),
        };
        if let Err(error) = sent {
            let _ = self.send(json!({"id": id, "error": error.to_wire()})).await;
        }
    }
}
