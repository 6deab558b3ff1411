//! The sockets that join a session's commands to the daemon's proxy, to services on this machine, and to the user.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use reasonix_proto::Environment;
use reasonix_sandbox::Loopback;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Mutex, Semaphore},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::admission::{HostAdmission, HostRules};

/// The proxy's port on a loopback of the session's own. It is above the ports that the kernel hands out.
const OWN_PROXY_PORT: u16 = 61_080;
/// More connections than this to one port wait their turn, so that no command can use up the daemon's sockets.
const MAX_CONNECTIONS: usize = 128;
const MAX_PUBLISHED_PORTS: usize = 16;
const LOCAL_ADDRESSES: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];
const PROXY_VARIABLES: [&str; 5] = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "CARGO_HTTP_PROXY"];
const OTHER_PROXY_VARIABLES: [&str; 6] =
    ["all_proxy", "no_proxy", "pip_proxy", "npm_config_proxy", "npm_config_https_proxy", "npm_config_noproxy"];

/// One session's listening sockets. Dropping it closes them.
#[derive(Default)]
pub(crate) struct SessionPorts(Mutex<PortState>);

#[derive(Default)]
struct PortState {
    /// The proxy's port on this machine's loopback, for a sandbox that has none of its own.
    shared_proxy: Option<(u16, DropGuard)>,
    /// The loopbacks in use. A job keeps an earlier one going when the sandbox policy changes.
    loopbacks: Vec<JoinedLoopback>,
}

struct JoinedLoopback {
    loopback: Loopback,
    /// The ports that the daemon listens on there.
    forwarded: BTreeMap<u16, DropGuard>,
    /// For each port that a job listens on there, the port of this machine that leads to it.
    published: BTreeMap<u16, (u16, DropGuard)>,
}

impl SessionPorts {
    /// Listens on this machine's own loopback. Gives the proxy's port, and then those of the services that may be reached.
    pub async fn open_shared(&self, admission: &Arc<HostAdmission>, rules: &HostRules) -> io::Result<Vec<u16>> {
        let mut state = self.0.lock().await;
        if state.shared_proxy.is_none() {
            let (listener, admission) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?, admission.clone());
            let port = listener.local_addr()?.port();
            state.shared_proxy = Some((
                port,
                serve(vec![listener], CancellationToken::new(), move |client| admission.clone().serve(client)),
            ));
        }
        Ok(state.shared_proxy.iter().map(|(port, _)| *port).chain(rules.local_ports()).collect())
    }

    /// Listens on the session's own loopback, and gives the proxy's port.
    pub async fn open_own(
        &self,
        loopback: Loopback,
        admission: &Arc<HostAdmission>,
        rules: &HostRules,
    ) -> io::Result<u16> {
        let mut state = self.0.lock().await;
        state.loopbacks.retain(|joined| !joined.loopback.ended.is_cancelled());
        // A server that a job has on an earlier loopback is reached through the port that it has on this machine.
        let earlier =
            state.loopbacks.iter().filter(|joined| joined.loopback != loopback).flat_map(|joined| &joined.published);
        let wanted: BTreeMap<u16, u16> = earlier
            .map(|(inner, (outer, _))| (*inner, *outer))
            .chain(rules.local_ports().into_iter().map(|port| (port, port)))
            .collect();
        let nth = match state.loopbacks.iter().position(|joined| joined.loopback == loopback) {
            Some(nth) => nth,
            None => {
                let (listener, admission) =
                    (loopback.listen((Ipv4Addr::LOCALHOST, OWN_PROXY_PORT).into()).await?, admission.clone());
                let proxy =
                    serve(vec![listener], loopback.ended.child_token(), move |client| admission.clone().serve(client));
                state.loopbacks.push(JoinedLoopback {
                    loopback: loopback.clone(),
                    forwarded: [(OWN_PROXY_PORT, proxy)].into(),
                    published: BTreeMap::new(),
                });
                state.loopbacks.len() - 1
            }
        };
        let forwarded = &mut state.loopbacks[nth].forwarded;
        forwarded.retain(|port, _| *port == OWN_PROXY_PORT || wanted.contains_key(port));
        for (inner, outer) in wanted {
            if forwarded.contains_key(&inner) {
                continue;
            }
            let mut listeners = Vec::new();
            for address in LOCAL_ADDRESSES {
                listeners.extend(loopback.listen((address, inner).into()).await);
            }
            let service = LOCAL_ADDRESSES.map(|address| SocketAddr::new(address, outer));
            let forward = move |client| async move { join(client, TcpStream::connect(&service[..]).await).await };
            forwarded.insert(inner, serve(listeners, loopback.ended.child_token(), forward));
        }
        Ok(OWN_PROXY_PORT)
    }

    /// Gives each server that a job has started a port on this machine's loopback: its own, if that is free.
    ///
    /// Returns the servers that have another, each with that port.
    pub async fn publish_servers(&self) -> Vec<(u16, u16)> {
        let mut state = self.0.lock().await;
        state.loopbacks.retain(|joined| !joined.loopback.ended.is_cancelled());
        for JoinedLoopback { loopback, forwarded, published } in &mut state.loopbacks {
            let listening: BTreeSet<u16> = loopback
                .listening_ports()
                .await
                .into_iter()
                .filter(|port| !forwarded.contains_key(port))
                .take(MAX_PUBLISHED_PORTS)
                .collect();
            published.retain(|port, _| listening.contains(port));
            for inner in listening {
                if published.contains_key(&inner) {
                    continue;
                }
                let listener = match TcpListener::bind((Ipv4Addr::LOCALHOST, inner)).await {
                    Err(_) => TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await,
                    bound => bound,
                };
                let Ok((outer, listener)) = listener.and_then(|listener| Ok((listener.local_addr()?.port(), listener)))
                else {
                    continue;
                };
                let own = loopback.clone();
                let forward = move |client| connect_inwards(client, own.clone(), inner);
                published.insert(inner, (outer, serve(vec![listener], loopback.ended.child_token(), forward)));
            }
        }
        let all =
            state.loopbacks.iter().flat_map(|joined| &joined.published).map(|(inner, (outer, _))| (*inner, *outer));
        all.filter(|(inner, outer)| inner != outer).collect()
    }

    /// Makes programs use the proxy on this port, and no other.
    pub fn point_at_proxy(env: &mut Environment, port: u16) {
        env.retain(|name, _| !OTHER_PROXY_VARIABLES.contains(&name.to_lowercase().as_str()));
        env.extend(PROXY_VARIABLES.map(|name| (name.into(), format!("http://127.0.0.1:{port}"))));
        env.extend(["no_proxy", "NO_PROXY"].map(|name| (name.into(), "localhost,127.0.0.1,::1,0.0.0.0".into())));
    }
}

async fn connect_inwards(client: TcpStream, loopback: Loopback, port: u16) {
    let [first, second] = LOCAL_ADDRESSES.map(|address| SocketAddr::new(address, port));
    let server = match loopback.connect(first).await {
        Err(_) => loopback.connect(second).await,
        connected => connected,
    };
    join(client, server).await;
}

async fn join(mut client: TcpStream, server: io::Result<TcpStream>) {
    if let Ok(mut server) = server {
        let _ = server.set_nodelay(true);
        let _ = tokio::io::copy_bidirectional(&mut client, &mut server).await;
    }
}

/// Has `handle` serve each connection, until `end` is cancelled or the result is dropped.
fn serve<F: Future<Output = ()> + Send + 'static>(
    listeners: Vec<TcpListener>,
    end: CancellationToken,
    handle: impl Fn(TcpStream) -> F + Clone + Send + Sync + 'static,
) -> DropGuard {
    for listener in listeners {
        let (for_clients, handle, places) = (end.clone(), handle.clone(), Arc::new(Semaphore::new(MAX_CONNECTIONS)));
        tokio::spawn(end.clone().run_until_cancelled_owned(async move {
            while let Ok(place) = places.clone().acquire_owned().await {
                let Ok((client, _)) = listener.accept().await else {
                    // The daemon has run out of sockets, which passes.
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                };
                let _ = client.set_nodelay(true);
                let served = for_clients.clone().run_until_cancelled_owned(Box::pin(handle(client)));
                tokio::spawn(async move { drop((served.await, place)) });
            }
        }));
    }
    end.drop_guard()
}
