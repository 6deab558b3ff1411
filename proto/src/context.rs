//! What a model is given to go on: the size of its prompt, what left it, its memory and its history.

use std::path::PathBuf;

use jiff::{Timestamp, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, Problem, SessionId, growing::growing_enum};

/// How full a session's prompt is.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fill {
    /// An estimate of the prompt's size, corrected by what the provider last reported.
    pub tokens: u64,
    /// The most tokens that the model takes. Null when neither the config nor the server states it.
    pub window: Option<u64>,
    /// Whether a summary that a person asked for is still to come.
    pub compacting: bool,
    /// Why the last summary failed, if it did.
    pub failure: Option<String>,
}

/// The line that stands for an old output in the prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stub {
    /// The seq of the event that has the output.
    pub of: u64,
    /// The line.
    pub text: String,
}

growing_enum! {
    /// Why old outputs were taken out of the prompt.
    pub enum PruneReason as "snake_case" {
        /// Keeping the outputs had cost as much as dropping them does.
        Rent,
        /// The window was filling.
        Pressure,
    }
}

/// Something remembered, which may be stale.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fact {
    /// What it is saved under.
    pub name: String,
    /// Where it holds.
    pub scope: FactScope,
    /// Its line in the index that the model is given.
    pub description: String,
    /// Its whole text.
    pub body: String,
    /// The day on which it was saved.
    pub saved: Date,
    /// Whether it is always sent in full.
    pub pinned: bool,
    /// Its Markdown file.
    pub path: PathBuf,
}

impl Fact {
    /// The name that a typed one is saved under. It is safe as a file's name, in any script.
    pub fn plain_name(text: &str) -> String {
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_+#".contains(c)).filter(|word| !word.is_empty());
        let name = words.collect::<Vec<_>>().join("-").to_lowercase();
        // Where case does not tell files apart, `memory.md` is the index.
        if name.is_empty() || name == "memory" { "fact".into() } else { name }
    }

    /// Splits a name, or a ref such as `memory/global/x.md`, into its scope, if it states one, and its bare name.
    pub fn split_reference(text: &str) -> (Option<FactScope>, &str) {
        let name = text.trim().trim_start_matches("memory/").trim_end_matches(".md");
        name.strip_prefix("global/").map_or((None, name), |name| (Some(FactScope::Global), name))
    }

    /// The fact that a name or a ref means. If several do, it is the first.
    pub fn find(facts: Vec<Self>, text: &str) -> Result<Self, Problem> {
        let (scope, name) = Self::split_reference(text);
        let named =
            |name: &str| facts.iter().find(|fact| fact.name == name && scope.is_none_or(|scope| fact.scope == scope));
        named(name).or_else(|| named(&Self::plain_name(name))).cloned().ok_or_else(|| {
            Problem::new(
                Code::NotFound,
                format!("no fact is named {:?}", text.trim()),
                "See `rx memory list` for the names.",
            )
        })
    }
}

/// Where a fact holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(transform = crate::schema::names_only)]
pub enum FactScope {
    /// In one workspace.
    #[default]
    Project,
    /// In every workspace.
    Global,
}

/// An event that has every word of a search.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hit {
    /// The session that it is in.
    pub session: SessionId,
    /// Its number in that session.
    pub seq: u64,
    /// When it happened.
    pub time: Timestamp,
    /// Whose words they are: "user", "model", "output" or "host".
    pub source: String,
    /// The text around the match.
    pub excerpt: String,
}

growing_enum! {
    /// What the host does to a prompt that a provider has refused for what it holds.
    pub enum Remedy as "snake_case" {
        /// It leaves out the images that the model has seen already.
        OldImages,
        /// It leaves out the images that have come since the last reply.
        NewestImages,
        /// It withholds the outputs that have come since the last reply.
        NewestResults,
        /// It withholds the model's last few replies, and their outputs.
        RecentSteps,
        /// It puts everything back, since nothing has helped.
        Undo,
    }
}
