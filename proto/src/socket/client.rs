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
use serde::Serialize;
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, Lines, ReadHalf, WriteHalf};

use super::is_our_user;
use crate::{
    Code, Problem,
    method::{MAX_REQUEST, Method, SessionSubscribe, SessionUnsubscribe},
};

/// `session.wait` lasts as long as the goal does.
const NO_TIMEOUT: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// Carries the daemon's protocol.
pub trait Pipe: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Pipe for T {}

/// The bare connection, for a client that passes lines on.
pub async fn connect(socket: &Path) -> io::Result<Stream> {
    let stream = Stream::connect(socket.to_fs_name::<GenericFilePath>()?).await?;
    // Requests carry the environment, keys included.
    if !is_our_user(&stream) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "another user listens there"));
    }
    Ok(stream)
}

pub struct Client(client::Client);

impl Client {
    pub async fn connect(socket: &Path) -> io::Result<Self> {
        Ok(Self::over(Box::new(connect(socket).await?)))
    }

    pub fn over(pipe: Box<dyn Pipe>) -> Self {
        let (reader, writer) = tokio::io::split(pipe);
        let receiver = Receiver(BufReader::new(reader).lines());
        Self(ClientBuilder::new().request_timeout(NO_TIMEOUT).build_with_tokio(Sender(writer), receiver))
    }

    pub async fn call<M: Method>(&self, params: M) -> Result<M::Result, Problem> {
        self.0.request(M::NAME, Named::new(&params)?).await.map_err(problem)
    }

    /// With a key for [`crate::method::ONCE`], if it is given one.
    pub async fn call_once<M: Method>(&self, params: &M, once: Option<&str>) -> Result<M::Result, Problem> {
        #[derive(Serialize)]
        struct Keyed<'a, M> {
            #[serde(flatten)]
            params: &'a M,
            #[serde(skip_serializing_if = "Option::is_none")]
            once: Option<&'a str>,
        }
        let params = Named::new(&Keyed { params, once })?;
        self.0.request(M::NAME, params).await.map_err(problem)
    }

    /// For a method that is known only by its name.
    pub async fn call_named(&self, method: &str, params: &Value) -> Result<Value, Problem> {
        self.0.request(method, Named::new(params)?).await.map_err(problem)
    }

    pub async fn subscribe(&self, params: SessionSubscribe) -> Result<Updates, Problem> {
        let subscription = self.0.subscribe(SessionSubscribe::NAME, Named::new(&params)?, SessionUnsubscribe::NAME);
        subscription.await.map(Updates).map_err(problem)
    }

    pub fn is_open(&self) -> bool {
        self.0.is_connected()
    }

    /// Returns when the daemon has closed the connection.
    pub async fn closed(&self) {
        self.0.on_disconnect().await;
    }
}

/// The notifications of one subscription, each as the daemon wrote it. They parse as [`crate::live::Update`].
pub struct Updates(Subscription<Box<RawValue>>);

impl Updates {
    /// `None` means that the link broke or this reader fell behind: subscribe again from the last seq.
    pub async fn next(&mut self) -> Option<Box<RawValue>> {
        self.0.next().await?.ok()
    }
}

fn problem(error: ClientError) -> Problem {
    match error {
        ClientError::Call(error) => error.into(),
        ClientError::ParseError(error) => Problem::new(
            Code::Internal,
            format!("the daemon's answer is not one that this version knows: {error}"),
            "Run `rx daemon restart` to replace it with this version.",
        ),
        _ => Problem::new(
            Code::Unreachable,
            "the connection to the daemon broke",
            "Run the command again; `rx daemon logs` may say why.",
        ),
    }
}

struct Named(Box<RawValue>);

impl Named {
    fn new(params: &impl Serialize) -> Result<Self, Problem> {
        let params = to_raw_value(params)
            .map_err(|error| Problem::new(Code::InvalidParams, error.to_string(), "Use names that are valid UTF-8."))?;
        // The daemon could refuse it only with a null id, which matches no call.
        if params.get().len() > MAX_REQUEST - 256 {
            let hint = "Put long text in a file, and name the file in the message.";
            return Err(Problem::new(Code::Limit, format!("the request is over {} MiB", MAX_REQUEST >> 20), hint));
        }
        Ok(Self(params))
    }
}

impl ToRpcParams for Named {
    fn to_rpc_params(self) -> Result<Option<Box<RawValue>>, serde_json::Error> {
        Ok(Some(self.0))
    }
}

struct Sender(WriteHalf<Box<dyn Pipe>>);

impl client::TransportSenderT for Sender {
    type Error = io::Error;

    async fn send(&mut self, mut message: String) -> io::Result<()> {
        message.push('\n');
        self.0.write_all(message.as_bytes()).await
    }
}

struct Receiver(Lines<BufReader<ReadHalf<Box<dyn Pipe>>>>);

impl client::TransportReceiverT for Receiver {
    type Error = io::Error;

    async fn receive(&mut self) -> io::Result<ReceivedMessage> {
        // jsonrpsee drops a subscription whose reader falls behind, so give that reader its turn.
        tokio::task::yield_now().await;
        self.0.next_line().await?.map(ReceivedMessage::Text).ok_or_else(|| io::ErrorKind::UnexpectedEof.into())
    }
}
