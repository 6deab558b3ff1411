//! The socket: JSON-RPC 2.0, one message a line, for this user only.

mod board;
mod connection;
mod context;
mod ext;
mod goal;
mod health;
mod input;
mod mcp;
mod methods;
mod model;
mod once;
mod subscription;
mod table;
mod workspace;

use std::{sync::Arc, time::Duration};

use interprocess::local_socket::tokio::{Listener, prelude::*};
use jsonrpsee::{ConnectionId, Methods};
use reasonix_proto::socket::is_our_user;

use crate::scheduler::Scheduler;

pub async fn serve(listener: Listener, scheduler: Arc<Scheduler>) {
    let methods: Methods = methods::all(scheduler).into();
    for number in 0.. {
        match listener.accept().await {
            Ok(stream) if is_our_user(&stream) => {
                tokio::spawn(connection::serve(stream, ConnectionId(number), methods.clone()));
            }
            Ok(_) => tracing::warn!("refused a connection from another user"),
            Err(error) => {
                // Most likely out of descriptors, which takes a moment to pass.
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
    }
}
