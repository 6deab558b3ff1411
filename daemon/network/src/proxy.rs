//! The HTTP proxy that commands reach other hosts through. It only carries bytes: its caller decides who may pass.

use std::{io, net::SocketAddr, time::Duration};

use http::Uri;
use hyper_util::client::{
    legacy::connect::{
        HttpConnector,
        proxy::{SocksV5, Tunnel},
    },
    proxy::matcher::{Intercept, Matcher},
};
use reasonix_base::errors::root_cause;
use reasonix_proto::Environment;
use reqwest::Url;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    time::timeout,
};
use tower_service::Service;

use crate::route::ProxyRoute;

const MAX_HEAD_BYTES: u64 = 64 << 10;
const TIMEOUT: Duration = Duration::from_secs(30);
/// The headers that are between the client and this proxy, or that it writes itself.
const OWN_HEADERS: [&str; 5] = ["connection", "host", "keep-alive", "proxy-authorization", "proxy-connection"];

/// A client that has said where it wants to go.
pub struct ProxyRequest {
    client: BufReader<TcpStream>,
    /// For a tunnel, its scheme is `https`.
    url: Url,
    /// `None` for a tunnel.
    plain: Option<PlainRequest>,
}

/// A request that is not encrypted, and that the proxy sends on itself.
struct PlainRequest {
    method: String,
    /// The lines of the headers that are passed on.
    headers: Vec<u8>,
    /// `None` if the body comes in chunks.
    body_bytes: Option<u64>,
}

/// Why a request was not carried. Each message is for the client.
#[derive(Debug, thiserror::Error)]
pub enum ProxyError {
    /// The caller does not let it pass, for this reason.
    #[error("{0}")]
    Forbidden(String),
    /// It is in a form that the proxy does not carry.
    #[error("through the user's own proxy, a request must state its Content-Length")]
    LengthRequired,
    /// The host, or the user's own proxy, could not be reached.
    #[error("it cannot be reached: {0}")]
    Unreachable(String),
}

fn unreachable(error: impl std::error::Error + 'static) -> ProxyError {
    ProxyError::Unreachable(root_cause(&error))
}

impl ProxyRequest {
    /// Reads the head of a client's request. `None` if that is no request to a proxy.
    pub async fn read(client: TcpStream) -> Option<Self> {
        let (mut client, mut head) = (BufReader::new(client), Vec::new());
        let mut limited = (&mut client).take(MAX_HEAD_BYTES);
        while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
            timeout(TIMEOUT, limited.read_until(b'\n', &mut head)).await.ok()?.ok().filter(|length| *length > 0)?;
        }
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&head).ok()?;
        let (method, target) = (request.method?, request.path?);
        if method == "CONNECT" {
            return Some(Self { client, url: format!("https://{target}").parse().ok()?, plain: None });
        }
        let url = target.parse().ok().filter(|url: &Url| url.scheme() == "http")?;
        let values =
            |name: &'static str| request.headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name));
        let body_bytes = match (values("transfer-encoding").next(), &values("content-length").collect::<Vec<_>>()[..]) {
            (None, []) => Some(0),
            (None, [length]) => Some(std::str::from_utf8(length.value).ok()?.trim().parse().ok()?),
            _ => None,
        };
        let passed = request
            .headers
            .iter()
            .filter(|header| !OWN_HEADERS.iter().any(|own| header.name.eq_ignore_ascii_case(own)));
        let headers =
            passed.flat_map(|header| [header.name.as_bytes(), b": ", header.value, b"\r\n"].concat()).collect();
        Some(Self { client, url, plain: Some(PlainRequest { method: method.into(), headers, body_bytes }) })
    }

    /// The host as a URL has it, and the port.
    pub fn destination(&self) -> (&str, u16) {
        (self.url.host_str().unwrap_or_default(), self.url.port_or_known_default().unwrap_or_default())
    }

    /// Carries the request and its answer, through the user's own proxy if `env` or the daemon has one.
    ///
    /// With no such proxy, only an address that `may_reach` is connected to.
    pub async fn carry(mut self, env: &Environment, may_reach: impl Fn(&SocketAddr) -> bool) {
        let connected =
            timeout(TIMEOUT, self.connect(env, may_reach)).await.unwrap_or_else(|elapsed| Err(unreachable(elapsed)));
        match connected {
            Ok((server, upstream)) => drop(self.relay(server, upstream).await),
            Err(error) => self.refuse(&error).await,
        }
    }

    /// Tells the client why its request is not carried.
    pub async fn refuse(&mut self, error: &ProxyError) {
        let status = match error {
            ProxyError::Forbidden(_) => "403 Forbidden by the sandbox",
            ProxyError::LengthRequired => "411 Length Required",
            ProxyError::Unreachable(_) => "502 Bad Gateway",
        };
        let body = format!("reasonixd: {}: {error}\n", self.destination().0);
        let answer = format!(
            "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
            body.len()
        );
        let _ = self.client.write_all(answer.as_bytes()).await;
        let _ = self.client.shutdown().await;
        // Closing a socket with unread bytes resets it, and the client would then miss the answer.
        let _ = timeout(Duration::from_secs(1), tokio::io::copy(&mut self.client, &mut tokio::io::sink())).await;
    }

    /// Gives the connection, and the user's proxy if that is what a plain request must be addressed to.
    async fn connect(
        &self,
        env: &Environment,
        may_reach: impl Fn(&SocketAddr) -> bool,
    ) -> Result<(TcpStream, Option<Intercept>), ProxyError> {
        let (host, port) = self.destination();
        let target: Uri = format!("{}://{host}:{port}", self.url.scheme()).parse().map_err(unreachable)?;
        let upstream = match ProxyRoute::for_url(&self.url, env) {
            ProxyRoute::Direct => None,
            ProxyRoute::System => Matcher::from_system().intercept(&target),
            ProxyRoute::Proxy { url, except } => Matcher::builder().all(url).no(except).build().intercept(&target),
        };
        let Some(upstream) = upstream else {
            let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await.map_err(unreachable)?;
            let addresses: Vec<SocketAddr> = found.filter(may_reach).collect();
            if addresses.is_empty() {
                return Err(ProxyError::Forbidden(
                    "its address is one of this machine's, and allow_hosts does not name it".into(),
                ));
            }
            return Ok((TcpStream::connect(&addresses[..]).await.map_err(unreachable)?, None));
        };
        let (address, mut connector) = (upstream.uri().clone(), HttpConnector::new());
        connector.enforce_http(false);
        match (address.scheme_str(), &self.plain) {
            (Some("http"), Some(PlainRequest { body_bytes: None, .. })) => Err(ProxyError::LengthRequired),
            (Some("http"), Some(_)) => {
                Ok((connector.call(address).await.map_err(unreachable)?.into_inner(), Some(upstream)))
            }
            (Some("http"), None) => {
                let mut tunnel = Tunnel::new(address, connector);
                if let Some(login) = upstream.basic_auth() {
                    tunnel = tunnel.with_auth(login.clone());
                }
                Ok((tunnel.call(target).await.map_err(unreachable)?.into_inner(), None))
            }
            (Some("socks5" | "socks5h"), _) => {
                let mut tunnel = SocksV5::new(address, connector);
                if let Some((user, password)) = upstream.raw_auth() {
                    tunnel = tunnel.with_auth(user.into(), password.into());
                }
                Ok((tunnel.call(target).await.map_err(unreachable)?.into_inner(), None))
            }
            _ => Err(ProxyError::Unreachable(
                "commands can be put behind an http:// or a socks5:// proxy, and no other".into(),
            )),
        }
    }

    async fn relay(mut self, mut server: TcpStream, upstream: Option<Intercept>) -> io::Result<()> {
        server.set_nodelay(true)?;
        let Some(PlainRequest { method, headers, body_bytes }) = self.plain else {
            self.client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
            return tokio::io::copy_bidirectional(&mut self.client, &mut server).await.map(drop);
        };
        let origin = self.url.origin().ascii_serialization();
        let query = self.url.query().map(|query| format!("?{query}")).unwrap_or_default();
        let target = format!("{}{}{query}", if upstream.is_some() { &origin } else { "" }, self.url.path());
        let mut head = format!(
            "{method} {target} HTTP/1.1\r\nHost: {}\r\nConnection: close\r\n",
            origin.trim_start_matches("http://")
        )
        .into_bytes();
        if let Some(login) = upstream.as_ref().and_then(Intercept::basic_auth) {
            head.extend([b"Proxy-Authorization: ", login.as_bytes(), b"\r\n"].concat());
        }
        server.write_all(&[&head[..], &headers, b"\r\n"].concat()).await?;

        // Nothing past the body is sent on, since the user's proxy would take that for a request to any host.
        let (from_client, mut to_client) = tokio::io::split(self.client);
        let (from_server, mut to_server) = server.into_split();
        let send_body = async {
            let _ = tokio::io::copy(&mut from_client.take(body_bytes.unwrap_or(u64::MAX)), &mut to_server).await;
            std::future::pending().await
        };
        let pass_answer = async {
            // The client must not use the connection again, whatever the server says.
            let (mut from_server, mut status) = (BufReader::new(from_server), Vec::new());
            (&mut from_server).take(MAX_HEAD_BYTES).read_until(b'\n', &mut status).await?;
            to_client.write_all(&[&status[..], b"Connection: close\r\nProxy-Connection: close\r\n"].concat()).await?;
            tokio::io::copy_buf(&mut from_server, &mut to_client).await?;
            to_client.shutdown().await
        };
        tokio::select! {
            result = pass_answer => result,
            result = send_body => result,
        }
    }
}
