//! The daemon's HTTP clients. Each has a pool of connections, and serves one route out of the machine.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use reasonix_base::lock;
use reasonix_proto::VERSION;
use reqwest::{Client, ClientBuilder, NoProxy, Proxy, Url, redirect};

use crate::route::ProxyRoute;

/// With this many clients, all are dropped before another is kept.
const MAX_CLIENTS: usize = 16;
/// How long an idle connection is kept for the next request.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(60);

/// HTTP clients that are shared, so that requests by the same route reuse their connections.
#[derive(Default)]
pub struct HttpClients(Mutex<HashMap<ClientKey, Client>>);

#[derive(PartialEq, Eq, Hash)]
struct ClientKey {
    route: ProxyRoute,
    /// False for plain HTTP with no proxy, which can spare the time and memory of loading certificates.
    needs_certificates: bool,
}

impl HttpClients {
    /// The client for requests to `url` by `route`. It is made on first use.
    pub fn client_for(&self, url: &Url, route: &ProxyRoute) -> reqwest::Result<Client> {
        let needs_certificates = *route != ProxyRoute::Direct || url.scheme() != "http";
        let key = ClientKey { route: route.clone(), needs_certificates };
        if let Some(client) = lock(&self.0).get(&key) {
            return Ok(client.clone());
        }
        let builder = builder(route)?;
        let client = if needs_certificates { builder.build()? } else { builder.tls_certs_only([]).build()? };
        let mut clients = lock(&self.0);
        if clients.len() >= MAX_CLIENTS {
            clients.clear();
        }
        Ok(clients.entry(key).or_insert(client).clone())
    }
}

/// A builder with the settings that all of the daemon's clients have, for a caller that needs a client of its own.
pub fn builder(route: &ProxyRoute) -> reqwest::Result<ClientBuilder> {
    let builder = Client::builder()
        .user_agent(format!("reasonixd/{VERSION}"))
        // A redirect would turn a POST into a GET, or take custom headers to another host.
        .redirect(redirect::Policy::none())
        .connect_timeout(Duration::from_secs(20))
        .pool_idle_timeout(IDLE_TIMEOUT)
        // Keep-alive probes find a connection that died without a word, as one does while the machine sleeps.
        .tcp_keepalive(Duration::from_secs(30));
    Ok(match route {
        ProxyRoute::Direct => builder.no_proxy(),
        ProxyRoute::System => builder,
        ProxyRoute::Proxy { url, except } => builder.proxy(Proxy::all(url)?.no_proxy(NoProxy::from_string(except))),
    })
}
