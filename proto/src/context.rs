//! What a model is given to go on: the size of its prompt, what left it, its memory and its history.

use std::path::PathBuf;

use jiff::{Timestamp, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, Problem, SessionId};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fill {
    /// An estimate of the prompt's size, corrected by what the provider last reported.
    pub tokens: u64,
    /// Null when neither the config nor the server states it.
    pub window: Option<u64>,
    /// Whether a summary that a person asked for is still to come.
    pub compacting: bool,
    /// Why the last summary failed, if it did.
    pub failure: Option<String>,
}

/// The line that stands for an old output.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stub {
    /// The event that has the output.
    pub of: u64,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PruneReason {
    /// Keeping the outputs had cost as much as dropping them does.
    Rent,
    /// The window was filling.
    Pressure,
}

/// Something remembered, which may be stale.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fact {
    pub name: String,
    pub scope: FactScope,
    pub description: String,
    pub body: String,
    pub saved: Date,
    /// Whether it is always sent in full.
    pub pinned: bool,
    pub path: PathBuf,
}

impl Fact {
    /// What a name that was typed is saved under. It is safe as a file's, in any script.
    pub fn plain_name(text: &str) -> String {
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_+#".contains(c)).filter(|word| !word.is_empty());
        let name = words.collect::<Vec<_>>().join("-").to_lowercase();
        // Where case does not tell files apart, `memory.md` is the index.
        if name.is_empty() || name == "memory" { "fact".into() } else { name }
    }

    /// A name or a ref without its folders, and its scope if it states one.
    pub fn split_reference(text: &str) -> (Option<FactScope>, &str) {
        let name = text.trim().trim_start_matches("memory/").trim_end_matches(".md");
        name.strip_prefix("global/").map_or((None, name), |name| (Some(FactScope::Global), name))
    }

    /// The one that a name or a ref means. An earlier one wins.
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

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FactScope {
    #[default]
    Project,
    Global,
}

/// An event that has every word of a search.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hit {
    pub session: SessionId,
    pub seq: u64,
    pub time: Timestamp,
    /// "user", "model", "output" or "host".
    pub source: String,
    pub excerpt: String,
}
