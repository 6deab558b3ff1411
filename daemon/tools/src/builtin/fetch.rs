//! `web_fetch`.

use std::time::Duration;

use reasonix_base::{blocking, errors::root_cause};
use reasonix_core::host_text::abridge;
use reasonix_network::{ProxyRoute, clients};
use reasonix_proto::event::Outcome;
use reasonix_workspace::SourceText;
use reqwest::{Response, Url, header};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    context::CallContext,
    output::{Refusal, ToolOutput, cannot, refuse},
    shorten::shortened_output,
    text::html,
};

const MAX_BYTES: usize = 4 << 20;
const TIMEOUT: Duration = Duration::from_secs(30);
/// The most redirects that a fetch follows within a site, and the most that the session follows between sites.
pub const MAX_REDIRECTS: usize = 10;

/// Fetch a web page as Markdown.
#[derive(Debug, Deserialize, JsonSchema)]
#[expect(missing_docs, reason = "a field's doc comment would be sent to the model")]
pub struct WebFetch {
    pub url: String,
}

impl WebFetch {
    pub(crate) async fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        match context.cancel.run_until_cancelled(tokio::time::timeout(TIMEOUT, self.fetch(context))).await {
            None => Ok(ToolOutput::new(Outcome::Interrupted, "Interrupted before the page came.")),
            Some(Err(_)) => {
                Ok(ToolOutput::new(Outcome::TimedOut, format!("The page did not come within {} s.", TIMEOUT.as_secs())))
            }
            Some(Ok(result)) => result,
        }
    }

    async fn fetch(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let failed = |error| self.failure(error);
        let mut url: Url = self.url.trim().parse().map_err(cannot("use", "the URL"))?;
        let mut client = clients::builder(&ProxyRoute::for_url(&url, &context.env)).map_err(failed)?;
        // The addresses that the gate judged are the ones that are reached, whatever the name resolves to by now.
        if let Some((host, addresses)) = url.domain().zip(context.addresses.as_ref()) {
            client = client.resolve_to_addrs(host, addresses);
        }
        let client = client.build().map_err(failed)?;
        for _ in 0..=MAX_REDIRECTS {
            let request = client.get(url.clone()).header(header::ACCEPT, "text/markdown, text/html, text/*, */*;q=0.5");
            let response = request.send().await.map_err(failed)?;
            let location = match header_text(&response, header::LOCATION) {
                Some(location) if response.status().is_redirection() => location,
                _ => return self.read_page(context, &url, response).await,
            };
            let next = url.join(&location).map_err(cannot("follow", "the redirect"))?;
            if next.origin() != url.origin() || context.gate.has_rule_against(&next) {
                // The session puts the new URL to the gate. The model sees these words only if it has given up on that.
                let too_often = ToolOutput::new(Outcome::Error, "Error: it redirects too often.");
                return Ok(ToolOutput { redirect: Some(next.into()), ..too_often });
            }
            url = next;
        }
        refuse("it redirects too often.")
    }

    async fn read_page(&self, context: &CallContext, url: &Url, mut response: Response) -> Result<ToolOutput, Refusal> {
        let status = response.status();
        let content_type = header_text(&response, header::CONTENT_TYPE).unwrap_or_default().to_lowercase();
        let mut body = Vec::new();
        while body.len() <= MAX_BYTES
            && let Some(bytes) = response.chunk().await.map_err(|error| self.failure(error))?
        {
            body.extend_from_slice(&bytes);
        }
        let is_cut = body.len() > MAX_BYTES;
        body.truncate(MAX_BYTES);
        let mut text = blocking(move || page_text(&body, &content_type)).await?;
        if is_cut {
            text += &format!("\n[Only the first {} MiB were read.]", MAX_BYTES >> 20);
        }
        context.redactor.redact(&mut text);
        let mut result = shortened_output(context, Outcome::Ok, text, 0.9).await;
        if status.is_success() {
            result.output = format!("From {url}:\n{}", result.output);
        } else {
            result.outcome = Outcome::Error;
            result.output = format!("Error: {url} answered HTTP {status}.\n{}", abridge(&result.output, 1000));
        }
        Ok(result)
    }

    fn failure(&self, error: reqwest::Error) -> Refusal {
        cannot("fetch", &self.url)(root_cause(&error))
    }
}

fn header_text(response: &Response, name: header::HeaderName) -> Option<String> {
    response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
}

/// A body as text, and as Markdown if it is HTML. It fails if the body is binary.
fn page_text(body: &[u8], content_type: &str) -> Result<String, Refusal> {
    let guessed = if content_type.contains("pdf") { None } else { SourceText::decode(body) };
    let Some(guessed) = guessed else {
        return refuse(format!("it is not text, but {} bytes of {content_type:?}.", body.len()));
    };
    let stated_encoding = content_type
        .split_once("charset=")
        .and_then(|(_, label)| encoding_rs::Encoding::for_label(label.trim_matches(['"', ' ', ';']).as_bytes()));
    let text = match stated_encoding {
        Some(encoding) => encoding.decode(body).0.into_owned(),
        None => guessed.with_newlines().into_owned(),
    };
    Ok(if content_type.contains("html") { html::to_markdown(&text).unwrap_or(text) } else { text })
}
