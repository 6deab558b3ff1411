//! The socket: JSON-RPC 2.0, one message on each line, for this user only.
//!
//! `methods` ties each method to its handler. The handlers are grouped by subject, and each group is a struct that
//! holds only the services that it uses.

mod board;
mod connection;
mod extensions;
mod goal;
mod goal_changes;
mod goal_list;
mod health;
mod history;
mod inbox;
mod input;
mod mcp;
mod memory;
mod methods;
mod model;
mod once;
mod params;
mod provider_trial;
mod review;
mod session;
mod subscription;
mod table;
mod trust;
mod workspace;

use std::time::Duration;

use interprocess::local_socket::tokio::{Listener, prelude::*};
use jsonrpsee::{ConnectionId, Methods};
use reasonix_proto::socket::is_our_user;

use crate::scheduler::Scheduler;

/// Accepts clients for as long as it is polled.
pub async fn serve(listener: Listener, scheduler: &Scheduler) {
    let methods: Methods = methods::all(scheduler).into();
    for number in 0.. {
        match listener.accept().await {
            Ok(stream) if is_our_user(&stream) => {
                let (methods, needs_tidying) = (methods.clone(), scheduler.needs_tidying.clone());
                tokio::spawn(async move {
                    connection::serve(stream, ConnectionId(number), methods).await;
                    needs_tidying.notify_one();
                });
            }
            Ok(_) => tracing::warn!("refused a connection from another user"),
            Err(error) => {
                // Most likely the process is out of file descriptors, which takes a moment to pass.
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        }
    }
}
