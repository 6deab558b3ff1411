//! Serves the web app on loopback, and bridges its WebSocket to the daemon. It is a client like any other.

mod app;
mod bridge;
mod guard;
mod origin;

use std::{
    io::{self, ErrorKind},
    net::Ipv4Addr,
    sync::Arc,
};

use app::AppFiles;
use axum::{Router, middleware, routing::get, serve::ListenerExt};
pub use bridge::{BridgeTarget, Dial};
use guard::RequestGuard;
pub use origin::{BrowserOrigin, InvalidOrigin};
use reasonix_proto::{Code, Problem};
use tokio::net::TcpListener;

/// The port to listen on.
#[derive(Debug, Clone, Copy)]
pub enum Port {
    /// This one, or fail. 0 is any free one.
    Exactly(u16),
    /// This one if it is free, else any. A browser keeps drafts and permissions by port.
    Preferably(u16),
}

/// A server that listens on loopback, and has yet to serve.
pub struct WebServer {
    listener: TcpListener,
    port: u16,
    guard: Arc<RequestGuard>,
    app: AppFiles,
}

impl WebServer {
    /// Starts to listen. `tunnels` are the addresses, besides loopback, by which browsers may come.
    pub async fn bind(port: Port, tunnels: Vec<BrowserOrigin>) -> Result<Self, Problem> {
        let app = AppFiles::find()?;
        let (Port::Exactly(wanted) | Port::Preferably(wanted)) = port;
        let failed = |error: io::Error| {
            let message = format!("cannot listen on port {wanted}: {error}");
            Problem::new(Code::Config, message, "Choose another with --port, or leave it out for a free one.")
        };
        let listener = match (TcpListener::bind((Ipv4Addr::LOCALHOST, wanted)).await, port) {
            (Err(error), Port::Preferably(_)) if error.kind() == ErrorKind::AddrInUse => {
                TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await
            }
            (listener, _) => listener,
        }
        .map_err(failed)?;
        let port = listener.local_addr().map_err(failed)?.port();
        Ok(Self { listener, port, guard: Arc::new(RequestGuard::new(port, tunnels)?), app })
    }

    /// The address that signs a browser in and shows `page`, such as `/cost`.
    pub fn address(&self, page: &str) -> String {
        self.local_address(page, self.guard.token())
    }

    /// The addresses that sign a browser in through each tunnel and show `page`.
    pub fn tunnel_addresses(&self, page: &str) -> impl Iterator<Item = String> {
        self.guard.tunnels().iter().map(move |origin| format!("{origin}{page}?token={}", self.guard.token()))
    }

    /// Opens `page` in the user's browser, with a token that works once, since other users can read arguments.
    pub fn open_browser(&self, page: &str) -> io::Result<()> {
        open::that_detached(self.local_address(page, self.guard.one_time_token()))
    }

    fn local_address(&self, page: &str, token: &str) -> String {
        format!("http://127.0.0.1:{}{page}?token={token}", self.port)
    }

    /// Serves the app, and joins each of its WebSockets to `daemon`. It returns only on a failure.
    pub async fn serve(self, daemon: BridgeTarget) -> Result<(), Problem> {
        let routes = Router::new()
            .route(guard::SOCKET, get(bridge::upgrade).with_state(Arc::new(daemon)))
            .fallback_service(get(app::serve).with_state(Arc::new(self.app)))
            .layer(middleware::from_fn_with_state(self.guard, guard::admit));
        // Deltas are small, and must not wait for more to come.
        let listener = self.listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        axum::serve(listener, routes).await.map_err(Problem::internal)
    }
}
