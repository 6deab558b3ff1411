//! A typed client: jsonrpsee's, over lines on a local socket.

use std::{io, path::Path, time::Duration};

use interprocess::local_socket::{
    GenericFilePath, ToFsName,
    tokio::{Stream, prelude::*},
};
use jsonrpsee::core::{
    ClientError,
    client::{self, ClientBuilder, ClientT, ReceivedMessage, Subscription, SubscriptionClientT},
    traits::ToRpcParams,
};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Lines, ReadHalf, WriteHalf};

use super::is_our_user;
use crate::{
    Code, Problem,
    growing::tolerating_unknown_values,
    method::{MAX_REQUEST, Method, SubscribeMethod},
};

/// Calls never time out, since `session.wait` lasts as long as the goal does.
const NO_TIMEOUT: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// A byte stream that carries the daemon's protocol.
pub trait Pipe: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Pipe for T {}

/// Connects without a [`Client`], for a program that only passes lines on.
pub async fn connect(socket: &Path) -> io::Result<Stream> {
    let stream = Stream::connect(socket.to_fs_name::<GenericFilePath>()?).await?;
    // Requests carry the environment, keys included.
    if !is_our_user(&stream) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "another user listens there"));
    }
    Ok(stream)
}

/// One connection to the daemon.
pub struct Client(client::Client);

impl Client {
    /// Connects to the daemon at this socket, if it runs as this user.
    pub async fn connect(socket: &Path) -> io::Result<Self> {
        Ok(Self::over(Box::new(connect(socket).await?)))
    }

    /// Speaks over a connection that is already made, such as the pipes of `ssh`.
    pub fn over(pipe: Box<dyn Pipe>) -> Self {
        let (reader, writer) = tokio::io::split(pipe);
        let receiver = LineReceiver(BufReader::new(reader).lines());
        Self(ClientBuilder::new().request_timeout(NO_TIMEOUT).build_with_tokio(LineSender(writer), receiver))
    }

    /// Calls a method.
    pub async fn call<M: Method>(&self, params: M) -> Result<M::Result, Problem> {
        self.request(M::NAME, &params).await
    }

    /// Calls a method, with a key for [`crate::method::ONCE`] if it is given one.
    pub async fn call_once<M: Method>(&self, params: &M, once: Option<&str>) -> Result<M::Result, Problem> {
        #[derive(Serialize)]
        struct Keyed<'a, M> {
            #[serde(flatten)]
            params: &'a M,
            #[serde(skip_serializing_if = "Option::is_none")]
            once: Option<&'a str>,
        }
        self.request(M::NAME, &Keyed { params, once }).await
    }

    /// Calls a method that is known only by its name.
    pub async fn call_named(&self, method: &str, params: &Value) -> Result<Value, Problem> {
        self.request(method, params).await
    }

    async fn request<T: DeserializeOwned>(&self, method: &str, params: &impl Serialize) -> Result<T, Problem> {
        let answer: Box<RawValue> = self.0.request(method, NamedParams::new(params)?).await.map_err(problem)?;
        parse_from_daemon(&answer)
    }

    /// Starts a subscription, which ends when its [`Notifications`] are dropped.
    pub async fn subscribe<M: SubscribeMethod>(&self, params: M) -> Result<Notifications, Problem> {
        self.0.subscribe(M::NAME, NamedParams::new(&params)?, M::UNSUBSCRIBE).await.map(Notifications).map_err(problem)
    }

    /// Whether the connection is still there.
    pub fn is_open(&self) -> bool {
        self.0.is_connected()
    }

    /// Returns when the daemon has closed the connection.
    pub async fn closed(&self) {
        self.0.on_disconnect().await;
    }
}

/// The notifications of one subscription.
pub struct Notifications(Subscription<Box<RawValue>>);

impl Notifications {
    /// The next one. As a `Box<RawValue>`, it is as the daemon wrote it.
    ///
    /// It fails with [`Code::Unreachable`] if the link broke or this reader fell behind: subscribe again from the last
    /// seq.
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<T, Problem> {
        let notification = self.0.next().await.and_then(Result::ok);
        parse_from_daemon(
            &notification.ok_or_else(|| Problem::new(Code::Unreachable, "the daemon went away", "Attach again."))?,
        )
    }
}

/// Reads an answer or a notification. The daemon may be a later version, so a value that is new here is no error.
fn parse_from_daemon<T: DeserializeOwned>(json: &RawValue) -> Result<T, Problem> {
    tolerating_unknown_values(|| serde_json::from_str(json.get())).map_err(|error| {
        Problem::new(
            Code::Internal,
            format!("the daemon's answer is not one that this version knows: {error}"),
            "Run `rx daemon restart` to replace it with this version.",
        )
    })
}

fn problem(error: ClientError) -> Problem {
    match error {
        ClientError::Call(error) => error.into(),
        _ => Problem::new(
            Code::Unreachable,
            "the connection to the daemon broke",
            "Run the command again; `rx daemon logs` may say why.",
        ),
    }
}

struct NamedParams(Box<RawValue>);

impl NamedParams {
    fn new(params: &impl Serialize) -> Result<Self, Problem> {
        let params = to_raw_value(params)
            .map_err(|error| Problem::new(Code::InvalidParams, error.to_string(), "Use names that are valid UTF-8."))?;
        // Refused here, since the daemon answers an overlong line with a null id, which would match no call.
        if params.get().len() > MAX_REQUEST - 256 {
            let hint = "Put long text in a file, and name the file in the message.";
            return Err(Problem::new(Code::Limit, format!("the request is over {} MiB", MAX_REQUEST >> 20), hint));
        }
        Ok(Self(params))
    }
}

impl ToRpcParams for NamedParams {
    fn to_rpc_params(self) -> Result<Option<Box<RawValue>>, serde_json::Error> {
        Ok(Some(self.0))
    }
}

struct LineSender(WriteHalf<Box<dyn Pipe>>);

impl client::TransportSenderT for LineSender {
    type Error = io::Error;

    async fn send(&mut self, mut message: String) -> io::Result<()> {
        message.push('\n');
        self.0.write_all(message.as_bytes()).await
    }
}

struct LineReceiver(Lines<BufReader<ReadHalf<Box<dyn Pipe>>>>);

impl client::TransportReceiverT for LineReceiver {
    type Error = io::Error;

    async fn receive(&mut self) -> io::Result<ReceivedMessage> {
        // jsonrpsee drops a subscription whose reader falls behind, so give that reader its turn.
        tokio::task::yield_now().await;
        self.0.next_line().await?.map(ReceivedMessage::Text).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}
