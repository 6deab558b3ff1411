//! The socket: JSON-RPC 2.0, one message a line, for this user only.

mod board;
mod connection;
mod context;
mod ext;
mod goal;
mod input;
mod mcp;
mod methods;
mod model;
mod once;
mod subscription;
mod table;
mod workspace;

use std::{fs, io, path::Path, sync::Arc, time::Duration};

use interprocess::local_socket::{
    GenericFilePath, ListenerOptions, ToFsName,
    tokio::{Listener, prelude::*},
};
use jsonrpsee::{ConnectionId, Methods};
use reasonix_proto::{
    Code, Problem,
    socket::{create_private_dir, is_our_user},
};

use crate::scheduler::Scheduler;

/// Call it only with the home's lock held: a socket that is there is then a dead daemon's.
pub fn listen(socket: &Path) -> Result<Listener, Problem> {
    let bind = || -> io::Result<Listener> {
        create_private_dir(socket.parent().unwrap_or(socket))?;
        let _ = fs::remove_file(socket);
        let listener = ListenerOptions::new().name(socket.to_fs_name::<GenericFilePath>()?).create_tokio()?;
        #[cfg(unix)]
        fs::set_permissions(socket, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        Ok(listener)
    };
    bind().map_err(|error| {
        let message = format!("cannot listen on {}: {error}", socket.display());
        Problem::new(Code::Storage, message, "Fix that folder, or set REASONIX_HOME to one on a local disk.")
    })
}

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
