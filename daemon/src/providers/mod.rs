//! Sends one request to a model and reads its reply. Whether to try again is the core's decision.

mod chat;
mod fault;
mod sse;

use std::{net::IpAddr, sync::OnceLock, time::Duration};

pub use chat::Transcript;
pub use fault::Setback;
use reasonix_proto::{VERSION, event::Reply, live::Delta};
use reqwest::{Client, Response, Url, header, redirect};
use tokio::time::{Instant, timeout, timeout_at};

use crate::config::Model;

/// The most that one reply may hold, in bytes: about a million tokens.
const MAX_REPLY: usize = 4 << 20;
const MAX_ERROR_BODY: usize = 64 << 10;

/// The daemon's connection pools.
#[derive(Default)]
pub struct Providers {
    /// For plain HTTP on this machine: no proxy, and no certificates to load.
    local: OnceLock<reqwest::Result<Client>>,
    remote: OnceLock<reqwest::Result<Client>>,
}

impl Providers {
    /// Fails if the model gives no output for `stall`. Keep-alive comments do not count as output, and
    /// silence alone is no failure, as some servers send nothing while they write a tool call.
    pub async fn ask(
        &self,
        model: &Model,
        body: Vec<u8>,
        stall: Duration,
        mut preview: impl FnMut(Delta),
    ) -> Result<Reply, Setback> {
        let client = self.client(&model.url).map_err(|error| fault::of_transport(model, error))?;
        let mut request = client.post(model.url.clone()).header(header::CONTENT_TYPE, "application/json");
        if let Some((key, _)) = &model.key {
            request = request.bearer_auth(key);
        }
        for (name, value) in &model.headers {
            request = request.header(name, value);
        }
        let mut deadline = Instant::now() + stall;
        let mut response = timeout_at(deadline, request.body(body).send())
            .await
            .map_err(|_| fault::stalled(model, stall))?
            .map_err(|error| fault::of_transport(model, &error))?;
        if !response.status().is_success() {
            let (status, headers) = (response.status(), response.headers().clone());
            return Err(fault::of_response(model, status, &headers, &rest_of(response).await));
        }

        let mut stream = chat::Stream::default();
        while !stream.is_over() {
            // After the finish reason, only the usage is still to come.
            let limit =
                if stream.has_finished() { deadline.min(Instant::now() + Duration::from_secs(10)) } else { deadline };
            let bytes = match timeout_at(limit, response.chunk()).await {
                Ok(Ok(Some(bytes))) => bytes,
                Ok(Err(error)) if !stream.has_finished() => return Err(fault::of_transport(model, &error)),
                Err(_) if !stream.has_finished() => return Err(fault::stalled(model, stall)),
                _ => break,
            };
            let before = stream.size();
            stream.feed(&bytes, &mut preview).map_err(|broken| fault::of_stream(model, broken))?;
            if stream.size() > before {
                deadline = Instant::now() + stall;
            } else if Instant::now() > limit && !stream.has_finished() {
                // A flood of keep-alives is always ready, so the timer above never gets its turn.
                return Err(fault::stalled(model, stall));
            }
        }
        // A connection goes back to the pool only when its body has been read to the end.
        tokio::spawn(rest_of(response));
        stream.finish(&mut preview).map_err(|broken| fault::of_stream(model, broken))
    }

    fn client(&self, url: &Url) -> Result<&Client, &reqwest::Error> {
        let common = || {
            Client::builder()
                .user_agent(format!("reasonixd/{VERSION}"))
                // A redirect would turn the POST into a GET, or take custom headers to another host.
                .redirect(redirect::Policy::none())
                .connect_timeout(Duration::from_secs(20))
                // Finds a link that died in silence, as after a suspend.
                .tcp_keepalive(Duration::from_secs(30))
        };
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        match is_local && url.scheme() == "http" {
            true => self.local.get_or_init(|| common().no_proxy().tls_certs_only([]).build()).as_ref(),
            false => self.remote.get_or_init(|| common().build()).as_ref(),
        }
    }
}

/// As much of a body as comes soon.
async fn rest_of(mut response: Response) -> Vec<u8> {
    let mut body = Vec::new();
    let read = async {
        while body.len() < MAX_ERROR_BODY
            && let Ok(Some(bytes)) = response.chunk().await
        {
            body.extend_from_slice(&bytes);
        }
    };
    let _ = timeout(Duration::from_secs(5), read).await;
    body
}
