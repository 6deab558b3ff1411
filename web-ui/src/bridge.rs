//! Joins one WebSocket to one connection to the daemon: a message for each line.

use std::{path::PathBuf, sync::Arc};

use axum::{
    extract::{
        RawQuery, State, WebSocketUpgrade,
        ws::{Message, WebSocket},
    },
    response::Response,
};
use futures_util::{SinkExt, StreamExt, future::BoxFuture};
use reasonix_proto::{Environment, Problem, VERSION, method::MAX_REQUEST, openrpc, socket::Pipe};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

/// Connects to the daemon. The argument says whether to start one that a person has stopped.
pub type Dial = Box<dyn Fn(bool) -> BoxFuture<'static, Result<Box<dyn Pipe>, Problem>> + Send + Sync>;

/// The daemon that the app is shown, and what a browser cannot know to tell it.
pub struct BridgeTarget {
    /// Makes a connection for each WebSocket.
    pub dial: Dial,
    /// The machine that it is on, if that is another.
    pub host: Option<String>,
    /// The folder that forms start with.
    pub folder: PathBuf,
    /// The environment for commands and keys. It never goes to the browser. With none, the daemon uses its own.
    pub env: Option<Environment>,
}

pub async fn upgrade(
    State(daemon): State<Arc<BridgeTarget>>,
    RawQuery(query): RawQuery,
    request: WebSocketUpgrade,
) -> Response {
    let starts = query.is_some_and(|query| query.split('&').any(|pair| pair == "start"));
    request.max_message_size(MAX_REQUEST).on_upgrade(async move |mut browser| {
        // The first message says whether the daemon is there, which a refused upgrade could not tell a page.
        let pipe = (daemon.dial)(starts).await;
        let greeting = match &pipe {
            Ok(_) => json!({"version": VERSION, "folder": daemon.folder.to_string_lossy(), "host": daemon.host}),
            Err(Problem { code, message, hint }) => {
                json!({"problem": {"kind": code.name(), "message": message, "hint": hint}, "host": daemon.host})
            }
        };
        match (browser.send(Message::text(greeting.to_string())).await, pipe) {
            (Ok(()), Ok(pipe)) => relay(browser, pipe, daemon.env.as_ref()).await,
            _ => drop(browser.close().await),
        }
    })
}

/// Passes messages both ways. Nothing is queued here: a slow browser stops the reading, and the daemon bounds what
/// waits for it.
async fn relay(browser: WebSocket, pipe: Box<dyn Pipe>, env: Option<&Environment>) {
    let ((mut to_browser, mut from_browser), (from_daemon, mut to_daemon)) = (browser.split(), tokio::io::split(pipe));
    let requests = async {
        while let Some(Ok(message)) = from_browser.next().await {
            if let Message::Text(request) = message {
                to_daemon.write_all(line_for(&request, env).as_bytes()).await.ok()?;
                to_daemon.flush().await.ok()?;
            }
        }
        Some(())
    };
    let answers = async {
        let mut lines = BufReader::with_capacity(64 << 10, from_daemon).lines();
        while let Ok(Some(line)) = lines.next_line().await {
            to_browser.feed(Message::text(line)).await.ok()?;
            if !lines.get_ref().buffer().contains(&b'\n') {
                to_browser.flush().await.ok()?;
            }
        }
        to_browser.close().await.ok()
    };
    tokio::select! {
        _ = requests => {}
        _ = answers => {}
    }
}

/// The request on one line, with the environment if its method takes one. Text that is not JSON is left for the
/// daemon to refuse.
fn line_for(request: &str, env: Option<&Environment>) -> String {
    let Ok(mut request) = serde_json::from_str::<Value>(request) else { return request.replace('\n', " ") + "\n" };
    if request["method"].as_str().is_some_and(openrpc::takes_env)
        && let Some((Value::Object(params), env)) = request.get_mut("params").zip(env)
    {
        params.insert("env".into(), json!(env));
    }
    format!("{request}\n")
}
