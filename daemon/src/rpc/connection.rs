//! One client: frames its lines, and hands them to jsonrpsee's methods.

use std::{io, sync::Arc, time::Duration};

use interprocess::local_socket::tokio::Stream;
use jsonrpsee::{
    BoundedSubscriptions, ConnectionId, Extensions, MethodCallback, MethodResponse, MethodSink, Methods,
    SubscriptionState,
    core::traits::IdProvider,
    types::{Id, Params, SubscriptionId},
};
use reasonix_proto::{Code, Problem, method::MAX_REQUEST};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, BufWriter, ReadHalf, WriteHalf},
    sync::{Semaphore, mpsc},
    time::timeout,
};
use tokio_util::sync::CancellationToken;

/// How many messages may wait for a slow reader. Past that, only that client's own calls and subscriptions wait.
const OUTBOX_SIZE: usize = 32;
const MAX_CALLS: usize = 256;
const MAX_SUBSCRIPTIONS: u32 = 1024;
const HINT_ON_SHAPE: &str = r#"Send one JSON object a line, such as {"jsonrpc":"2.0","id":1,"method":"rpc.discover"}."#;

struct ClientConnection {
    id: ConnectionId,
    methods: Methods,
    sink: MethodSink,
    subscriptions: BoundedSubscriptions,
    subscription_ids: SubscriptionCounter,
}

/// Serves one client until it is gone.
pub async fn serve(stream: Stream, id: ConnectionId, methods: Methods) {
    let (reader, writer) = tokio::io::split(stream);
    let (sender, outbox) = mpsc::channel(OUTBOX_SIZE);
    let subscriptions = BoundedSubscriptions::new(MAX_SUBSCRIPTIONS);
    let connection = ClientConnection {
        id,
        methods,
        sink: MethodSink::new(sender),
        subscriptions,
        subscription_ids: SubscriptionCounter::default(),
    };
    let read_all = CancellationToken::new();
    let reading = async {
        let _ = read(reader, Arc::new(connection)).await;
        read_all.cancel();
    };
    let _ = tokio::join!(reading, write(writer, outbox, &read_all));
}

async fn read(reader: ReadHalf<Stream>, connection: Arc<ClientConnection>) -> io::Result<()> {
    let mut reader = BufReader::new(reader);
    let calls = Arc::new(Semaphore::new(MAX_CALLS));
    while let Ok(permit) = calls.clone().acquire_owned().await {
        let mut line = Vec::new();
        let mut read_some =
            async |line: &mut Vec<u8>| (&mut reader).take(MAX_REQUEST as u64).read_until(b'\n', line).await;
        match read_some(&mut line).await? {
            0 => break,
            MAX_REQUEST if !line.ends_with(b"\n") => {
                let problem =
                    Problem::new(Code::Limit, format!("the line is over {} MiB", MAX_REQUEST >> 20), HINT_ON_SHAPE);
                let _ = connection.sink.send(failure(Id::Null, problem)).await;
                while !line.is_empty() && !line.ends_with(b"\n") {
                    line.clear();
                    read_some(&mut line).await?;
                }
            }
            _ if line.trim_ascii().is_empty() => {}
            _ => {
                let connection = connection.clone();
                tokio::spawn(async move {
                    connection.answer(&line).await;
                    drop(permit);
                });
            }
        }
    }
    Ok(())
}

/// Ends when the client is gone, or when it has stopped sending and nothing more can come for it.
async fn write(
    writer: WriteHalf<Stream>,
    mut outbox: mpsc::Receiver<Box<RawValue>>,
    read_all: &CancellationToken,
) -> io::Result<()> {
    let mut writer = BufWriter::new(writer);
    loop {
        let next = match read_all.run_until_cancelled(outbox.recv()).await {
            Some(next) => Ok(next),
            None => timeout(Duration::from_millis(500), outbox.recv()).await,
        };
        match next {
            Ok(Some(message)) => {
                writer.write_all(message.get().as_bytes()).await?;
                writer.write_all(b"\n").await?;
                if outbox.is_empty() {
                    writer.flush().await?;
                }
            }
            Ok(None) => return Ok(()),
            // A client that has shut only its sending side still wants its answers. An empty write fails only if the
            // client has gone altogether.
            Err(_) => drop(writer.get_mut().write(&[]).await?),
        }
    }
}

impl ClientConnection {
    async fn answer(&self, line: &[u8]) {
        let response = match serde_json::from_slice(line) {
            Err(error) => Some(failure(
                Id::Null,
                Problem::new(Code::Parse, format!("the line is not JSON: {error}"), HINT_ON_SHAPE),
            )),
            Ok(Value::Array(batch)) if (1..=MAX_CALLS).contains(&batch.len()) => {
                let mut responses = Vec::new();
                for message in &batch {
                    responses.extend(self.dispatch(message).await);
                }
                to_raw_value(&responses).ok().filter(|_| !responses.is_empty())
            }
            Ok(message) => self.dispatch(&message).await,
        };
        if let Some(response) = response {
            let _ = self.sink.send(response).await;
        }
    }

    /// `None` for a call with no id, and for a subscription, which sends its own response.
    async fn dispatch(&self, message: &Value) -> Option<Box<RawValue>> {
        let given_id = message.get("id").map(|id| id.to_string());
        let id = given_id.as_deref().map_or(Some(Id::Null), |id| serde_json::from_str(id).ok()).map(Id::into_owned);
        let (Some(name), Some("2.0"), Some(id)) = (message["method"].as_str(), message["jsonrpc"].as_str(), id.clone())
        else {
            let problem = Problem::new(Code::InvalidRequest, "that is not a JSON-RPC 2.0 request", HINT_ON_SHAPE);
            return Some(failure(id.unwrap_or(Id::Null), problem));
        };
        let method = self.methods.method(name);
        let params = match (method, &message["params"]) {
            // jsonrpsee takes this one by position only.
            (Some(MethodCallback::Unsubscription(_)), Value::Object(named)) => {
                Value::from_iter(named.get("subscription").cloned()).to_string()
            }
            (_, params) => params.to_string(),
        };
        let (params, limit, extensions) = (Params::new(Some(&params)).into_owned(), usize::MAX, Extensions::new());
        let response = match method {
            Some(MethodCallback::Sync(call)) => call(id, params, limit, extensions),
            Some(MethodCallback::Async(call)) => tokio::select! {
                biased;
                response = call(id, params, self.id, limit, extensions) => response,
                () = self.sink.closed() => return None,
            },
            Some(MethodCallback::Unsubscription(call)) => call(id, params, self.id, limit, extensions),
            Some(MethodCallback::Subscription(call)) => match self.subscriptions.acquire() {
                Some(subscription_permit) => {
                    let state = SubscriptionState {
                        conn_id: self.id,
                        id_provider: &self.subscription_ids,
                        subscription_permit,
                    };
                    call(id, params, self.sink.clone(), state, extensions).await;
                    return None;
                }
                None => {
                    MethodResponse::error(id, Problem::new(Code::Limit, "too many subscriptions", "End some first."))
                }
            },
            None => {
                let hint = "Call rpc.discover for the methods. If one is missing, `rx daemon restart` may bring a newer daemon.";
                MethodResponse::error(
                    id,
                    Problem::new(Code::UnknownMethod, format!("there is no method {name:?}"), hint),
                )
            }
        };
        given_id.map(|_| response.into_json())
    }
}

fn failure(id: Id, problem: Problem) -> Box<RawValue> {
    MethodResponse::error(id, problem).into_json()
}

/// Gives subscriptions small ids, which JavaScript's numbers hold exactly.
#[derive(Debug, Default)]
struct SubscriptionCounter(std::sync::atomic::AtomicU64);

impl IdProvider for SubscriptionCounter {
    fn next_id(&self) -> SubscriptionId<'static> {
        SubscriptionId::Num(1 + self.0.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
    }
}
