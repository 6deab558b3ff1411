//! The socket: JSON-RPC 2.0, one message a line, for this user only.

mod authority;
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
mod params;
mod session;
mod subscription;
mod table;
mod workspace;

use std::{sync::Arc, time::Duration};

use interprocess::local_socket::tokio::{Listener, prelude::*};
use jsonrpsee::{ConnectionId, Methods};
use reasonix_proto::socket::is_our_user;

use crate::scheduler::Scheduler;

type Host = Arc<Scheduler>;

pub async fn serve(listener: Listener, scheduler: Arc<Scheduler>) {
    let methods: Methods = methods::all(scheduler.clone()).into();
    for number in 0.. {
        match listener.accept().await {
            Ok(stream) if is_our_user(&stream) => {
                let (methods, scheduler) = (methods.clone(), scheduler.clone());
                tokio::spawn(async move {
                    connection::serve(stream, ConnectionId(number), methods).await;
                    scheduler.untidy.notify_one();
                });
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
