//! The transport of 2024, which rmcp no longer has: one event stream, whose first event names the address to post to.

use std::{collections::HashMap, sync::Arc};

use futures_util::{StreamExt, stream::BoxStream};
use reqwest::{
    Url,
    header::{HeaderName, HeaderValue},
};
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::{
        Transport,
        auth::AuthClient,
        streamable_http_client::{StreamableHttpClient, StreamableHttpError},
    },
};
use sse_stream::Sse;

type HttpError = StreamableHttpError<reqwest::Error>;

pub(super) struct LegacySseTransport {
    http: AuthClient<reqwest::Client>,
    endpoint: Arc<str>,
    headers: HashMap<HeaderName, HeaderValue>,
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
}

impl LegacySseTransport {
    pub(super) async fn open(
        http: AuthClient<reqwest::Client>,
        url: Url,
        headers: HashMap<HeaderName, HeaderValue>,
    ) -> Result<Self, HttpError> {
        let mut events = http.get_stream(url.as_str().into(), None, None, None, headers.clone()).await?;
        let endpoint_name = loop {
            let event = events.next().await.ok_or(HttpError::UnexpectedEndOfStream)??;
            if event.event.as_deref() == Some("endpoint") {
                break event.data.unwrap_or_default();
            }
        };
        // Our headers and tokens are for this server alone.
        let endpoint = url.join(endpoint_name.trim()).ok().filter(|endpoint| endpoint.origin() == url.origin());
        let endpoint = endpoint
            .ok_or(HttpError::UnexpectedServerResponse("it names an address of another site to post to".into()))?;
        Ok(Self { http, endpoint: endpoint.as_str().into(), headers, events })
    }
}

impl Transport<RoleClient> for LegacySseTransport {
    type Error = HttpError;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), HttpError>> + Send + 'static {
        let (http, endpoint, headers) = (self.http.clone(), self.endpoint.clone(), self.headers.clone());
        async move {
            match http.post_message(endpoint, message, None, None, headers).await {
                // The answer comes on the stream, whatever the post is answered with.
                Ok(_) | Err(HttpError::UnexpectedContentType(_)) => Ok(()),
                Err(error) => Err(error),
            }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let Sse { event, data, .. } = self.events.next().await?.ok()?;
            if event.is_none_or(|name| name == "message")
                && let Some(message) = data.and_then(|data| serde_json::from_str(&data).ok())
            {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), HttpError> {
        Ok(())
    }
}
