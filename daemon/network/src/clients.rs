//! The daemon's connection pools, one for each way out of the machine.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use reasonix_base::lock;
use reasonix_proto::VERSION;
use reqwest::{Client, ClientBuilder, NoProxy, Proxy, Url, redirect};

use crate::ProxyRoute;

const MAX_POOLS: usize = 16;
/// How long a connection is kept for the next request.
pub const IDLE: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct HttpClients(Mutex<HashMap<(ProxyRoute, bool), Client>>);

impl HttpClients {
    pub fn to(&self, url: &Url, route: &ProxyRoute) -> reqwest::Result<Client> {
        // Plain HTTP with no proxy has no certificates to load.
        let key = (route.clone(), *route == ProxyRoute::Direct && url.scheme() == "http");
        if let Some(client) = lock(&self.0).get(&key) {
            return Ok(client.clone());
        }
        let client = if key.1 { builder(route)?.tls_certs_only([]) } else { builder(route)? }.build()?;
        let mut pools = lock(&self.0);
        if pools.len() >= MAX_POOLS {
            pools.clear();
        }
        Ok(pools.entry(key).or_insert(client).clone())
    }
}

pub fn builder(route: &ProxyRoute) -> reqwest::Result<ClientBuilder> {
    let builder = Client::builder()
        .user_agent(format!("reasonixd/{VERSION}"))
        // A redirect would turn a POST into a GET, or take custom headers to another host.
        .redirect(redirect::Policy::none())
        .connect_timeout(Duration::from_secs(20))
        .pool_idle_timeout(IDLE)
        // Finds a link that died in silence, as after a suspend.
        .tcp_keepalive(Duration::from_secs(30));
    Ok(match route {
        ProxyRoute::Direct => builder.no_proxy(),
        ProxyRoute::System => builder,
        ProxyRoute::Proxy { url, except } => builder.proxy(Proxy::all(url)?.no_proxy(NoProxy::from_string(except))),
    })
}
