//! A call to a tool of an MCP server or an extension, and `use_tool`.

use std::sync::{Arc, OnceLock};

use reasonix_core::offer::{Offer, Offered};
use reasonix_proto::{event::Outcome, live::Delta};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Answer, Context, Reach, Refusal, recall::shorten};
use crate::{
    blocking,
    peers::{
        Trouble, TroubleKind, Yield,
        mcp::{Connection, Hold, Server},
    },
    workspace::image,
};

const MAX_IMAGES: usize = 8;

/// Find more tools by query, then call one by name with its arguments.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct UseTool {
    pub query: Option<String>,
    pub name: Option<String>,
    #[schemars(with = "Option<Arguments>")]
    pub arguments: Option<Map<String, Value>>,
}

/// As the tool's definition has them.
#[derive(JsonSchema)]
struct Arguments {}

pub struct FindTools {
    pub offer: Arc<Offer>,
    pub query: String,
}

impl FindTools {
    pub fn run(&self, context: &Context) -> Result<Answer, Refusal> {
        Ok(Answer::ok(self.offer.search(&self.query, context.output_cap / 3)))
    }
}

pub struct PeerCall {
    tool: Offered,
    group: String,
    arguments: Map<String, Value>,
    server: Server,
    reached: OnceLock<Hold<Connection>>,
}

impl PeerCall {
    pub fn new(tool: Offered, arguments: Map<String, Value>, server: Server) -> Self {
        Self { group: tool.source.group(), tool, arguments, server, reached: OnceLock::new() }
    }

    pub fn reach(&self) -> Reach<'_> {
        let subject =
            ["command", "file_path", "path", "pattern"].iter().find_map(|key| self.arguments.get(*key)?.as_str());
        Reach::Peer {
            group: &self.group,
            subject: subject.unwrap_or_default(),
            read_only: self.tool.read_only,
            is_local: self.server.is_local(),
        }
    }

    pub fn source(&self) -> &reasonix_core::offer::Source {
        &self.tool.source
    }

    /// Starts the peer if need be, and says which copy of it this is.
    pub async fn connect(&self) -> Result<u64, Answer> {
        let connection = self
            .server
            .connect()
            .await
            .map_err(|trouble| self.failure(&trouble, Outcome::Error, "The call was not made."))?;
        Ok(self.reached.get_or_init(|| connection).serial)
    }

    fn failure(&self, trouble: &Trouble, outcome: Outcome, then: &str) -> Answer {
        let (what, hint) = self.server.explain(trouble);
        let then = match trouble.kind {
            TroubleKind::Login(_) => format!("Only the user can do that: {hint}"),
            _ => then.into(),
        };
        Answer::new(outcome, format!("Error: {}. {then}", what.trim_end_matches('.')).trim_end())
    }

    pub async fn run(&self, context: &Arc<Context>) -> Result<Answer, Refusal> {
        let connection = self.reached.get().expect("a call is connected before it is run");
        let (feed, call) = (context.feed.clone(), context.call.clone());
        let progress = Arc::new(move |text| feed.preview(Delta::OutputDelta { call: call.clone(), text }));
        let work = connection.call(&self.server, &self.tool.own_name, self.arguments.clone(), progress);
        let unsure = if self.tool.read_only { "" } else { "It may have done part of it." };
        Ok(match context.cancel.run_until_cancelled(work).await {
            Some(Ok(given)) => answer(context, given, &self.tool.own_name).await,
            Some(Err(trouble)) if trouble.kind == TroubleKind::Slow => {
                self.failure(&trouble, Outcome::TimedOut, unsure)
            }
            Some(Err(trouble)) => {
                self.failure(&trouble, Outcome::Error, if connection.has_ended() { unsure } else { "" })
            }
            None => Answer::new(
                Outcome::Interrupted,
                format!("Interrupted, and {} was told to stop. {unsure}", self.tool.source).trim_end(),
            ),
        })
    }
}

async fn answer(context: &Arc<Context>, Yield { mut text, images, failed }: Yield, tool: &str) -> Answer {
    context.redactor.clean(&mut text);
    let (text, whole) = shorten(context, text, 0.8).await;
    let mut answer = Answer::new(if failed { Outcome::Error } else { Outcome::Ok }, text);
    answer.facts.full_output = whole;
    for (nth, bytes) in (1..).zip(images) {
        let (name, blobs) = (format!("{nth} from {tool}"), context.store.blobs.clone());
        let why = match () {
            () if !context.takes_images => "you are not known to take images".into(),
            () if nth > MAX_IMAGES => "there are too many".into(),
            () => match blocking(move || image::store(&name, &bytes, &blobs)).await {
                Ok(image) => {
                    answer.facts.images.push(image);
                    continue;
                }
                Err(problem) => problem.message,
            },
        };
        answer.output += &format!("\n[An image is left out: {why}.]");
    }
    if answer.output.trim().is_empty() {
        answer.output = if answer.facts.images.is_empty() { "(no output)" } else { "(an image)" }.into();
    }
    answer
}
