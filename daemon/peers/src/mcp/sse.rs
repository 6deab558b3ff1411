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

type Error = StreamableHttpError<reqwest::Error>;

pub struct Legacy {
    http: AuthClient<reqwest::Client>,
    endpoint: Arc<str>,
    headers: HashMap<HeaderName, HeaderValue>,
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
}

impl Legacy {
    pub async fn open(
        http: AuthClient<reqwest::Client>,
        url: Url,
        headers: HashMap<HeaderName, HeaderValue>,
    ) -> Result<Self, Error> {
        let mut events = http.get_stream(url.as_str().into(), None, None, None, headers.clone()).await?;
        let named = loop {
            let event = events.next().await.ok_or(Error::UnexpectedEndOfStream)??;
            if event.event.as_deref() == Some("endpoint") {
                break event.data.unwrap_or_default();
            }
        };
        // Our headers and tokens are for this server alone.
        let endpoint = url.join(named.trim()).ok().filter(|endpoint| endpoint.origin() == url.origin());
        let endpoint =
            endpoint.ok_or(Error::UnexpectedServerResponse("it names an address of another site to post to".into()))?;
        Ok(Self { http, endpoint: endpoint.as_str().into(), headers, events })
    }
}

impl Transport<RoleClient> for Legacy {
    type Error = Error;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), Error>> + Send + 'static {
        let (http, endpoint, headers) = (self.http.clone(), self.endpoint.clone(), self.headers.clone());
        async move {
            match http.post_message(endpoint, message, None, None, headers).await {
                // The answer comes on the stream, whatever the post is answered with.
                Ok(_) | Err(Error::UnexpectedContentType(_)) => Ok(()),
                Err(error) => Err(error),
            }
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let Sse { event, data, .. } = self.events.next().await?.ok()?;
            let data = data.filter(|_| event.is_none_or(|name| name == "message"));
            if let Some(message) = data.and_then(|data| serde_json::from_str(&data).ok()) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), Error> {
        Ok(())
    }
}
