//! `web_fetch`.

use std::{collections::HashMap, time::Duration};

use reasonix_network::{ProxyRoute, clients};
use reasonix_proto::event::Outcome;
use reasonix_workspace::SourceText;
use reqwest::{Url, header};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{CallContext, Refusal, ToolOutput, cannot, recall::shorten, refuse};

const MAX_BYTES: usize = 4 << 20;
const PATIENCE: Duration = Duration::from_secs(30);
pub const MAX_REDIRECTS: usize = 10;
/// The converter recurses, and the parser slows with the square of the depth.
const MAX_NESTING: usize = 512;
const STACK_BYTES: usize = 64 << 20;
/// Elements that need no end tag, and so are not counted as open.
const UNCLOSED: &str = "area base br col embed hr img input link meta source track wbr p li dd dt td th tr option path";

/// Fetch a web page as Markdown.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct WebFetch {
    pub url: String,
}

impl WebFetch {
    pub async fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        match context.cancel.run_until_cancelled(tokio::time::timeout(PATIENCE, self.fetch(context))).await {
            None => Ok(ToolOutput::new(Outcome::Interrupted, "Interrupted before the page came.")),
            Some(Err(_)) => Ok(ToolOutput::new(
                Outcome::TimedOut,
                format!("The page did not come within {} s.", PATIENCE.as_secs()),
            )),
            Some(Ok(answer)) => answer,
        }
    }

    async fn fetch(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let failed = |error: reqwest::Error| cannot("fetch", &self.url)(reasonix_base::errors::root_cause(&error));
        let mut url: Url = self.url.trim().parse().map_err(cannot("use", "the URL"))?;
        let mut client = clients::builder(&ProxyRoute::to(&url, &context.env)).map_err(failed)?;
        // What was judged is what is reached, whatever the name resolves to by now.
        if let Some((host, addresses)) = url.domain().zip(context.addresses.as_ref()) {
            client = client.resolve_to_addrs(host, addresses);
        }
        let client = client.build().map_err(failed)?;
        for _ in 0..=MAX_REDIRECTS {
            let mut response = client
                .get(url.clone())
                .header(header::ACCEPT, "text/markdown, text/html, text/*, */*;q=0.5")
                .send()
                .await
                .map_err(failed)?;
            let header =
                |name| response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
            let (status, kind) = (response.status(), header(header::CONTENT_TYPE).unwrap_or_default().to_lowercase());
            if let Some(target) = header(header::LOCATION).filter(|_| status.is_redirection()) {
                let next = url.join(&target).map_err(cannot("follow", "the redirect"))?;
                if next.origin() != url.origin() || context.gate.has_rule_against(&next) {
                    return Ok(ToolOutput {
                        redirect: Some(next.into()),
                        ..ToolOutput::new(Outcome::Error, "Error: it redirects too often.")
                    });
                }
                url = next;
                continue;
            }
            let mut body = Vec::new();
            while body.len() <= MAX_BYTES
                && let Some(bytes) = response.chunk().await.map_err(failed)?
            {
                body.extend_from_slice(&bytes);
            }
            let cut = if body.len() > MAX_BYTES {
                format!("\n[Only the first {} MiB were read.]", MAX_BYTES >> 20)
            } else {
                String::new()
            };
            body.truncate(MAX_BYTES);
            let mut text = reasonix_base::blocking(move || as_text(&body, &kind)).await? + &cut;
            context.redactor.clean(&mut text);
            let (text, full_output) = shorten(context, text, 0.9).await;
            let mut answer = match status.is_success() {
                true => ToolOutput::ok(format!("From {url}:\n{text}")),
                false => ToolOutput::new(
                    Outcome::Error,
                    format!("Error: {url} answered HTTP {status}.\n{}", reasonix_core::host_text::abridge(&text, 1000)),
                ),
            };
            answer.facts.full_output = full_output;
            return Ok(answer);
        }
        refuse("it redirects too often.")
    }
}

fn as_text(body: &[u8], kind: &str) -> Result<String, Refusal> {
    let named = kind
        .split_once("charset=")
        .and_then(|(_, label)| encoding_rs::Encoding::for_label(label.trim_matches(['"', ' ', ';']).as_bytes()));
    let text = match (named, SourceText::decode(body).filter(|_| !kind.contains("pdf"))) {
        (Some(encoding), Some(_)) => encoding.decode(body).0.into_owned(),
        (None, Some(text)) => text.with_newlines().into_owned(),
        (_, None) => return refuse(format!("it is not text, but {} bytes of {kind:?}.", body.len())),
    };
    if !kind.contains("html") || nesting(&text) > MAX_NESTING {
        return Ok(text);
    }
    let convert = || {
        htmd::HtmlToMarkdown::builder()
            .skip_tags(vec!["script", "style", "noscript", "template", "svg", "iframe", "img"])
            .build()
            .convert(&text)
            .ok()
    };
    let converted = std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, convert).ok()?.join().ok()?
    });
    Ok(converted.unwrap_or(text))
}

/// At least about as deep as the page's elements go.
fn nesting(html: &str) -> usize {
    let (mut open, mut depth, mut deepest) = (HashMap::<String, usize>::new(), 0, 0);
    for tag in html.split('<').skip(1) {
        let name = tag
            .trim_start_matches('/')
            .split([' ', '\t', '\n', '/', '>'])
            .next()
            .unwrap_or_default()
            .to_ascii_lowercase();
        let is_element = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if is_element && !UNCLOSED.split(' ').any(|known| known == name) {
            match (tag.starts_with('/'), open.entry(name).or_default()) {
                (true, 0) => {}
                (true, count) => (*count, depth) = (*count - 1, depth - 1),
                (false, count) => (*count, depth) = (*count + 1, depth + 1),
            }
            deepest = deepest.max(depth);
        }
    }
    deepest
}
