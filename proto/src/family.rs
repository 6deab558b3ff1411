//! Subagents: sessions that work for another.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{SessionId, cost::Spend, growing::growing_enum, review::Tally};

growing_enum! {
    /// What a subagent is there for.
    #[derive(Default)]
    pub enum SubagentRole as "snake_case" {
        /// It does one job that the model gave it.
        #[default]
        Worker,
        /// It makes plans for its parent, which keeps one planner and asks it again and again.
        Planner,
        /// It reviews a goal's result for the host.
        Reviewer,
    }
}

/// What to call a subagent: by its profile, or else by its role.
pub fn subagent_name(role: SubagentRole, profile: Option<&str>) -> &str {
    profile.unwrap_or(match role {
        SubagentRole::Planner => "planner",
        SubagentRole::Reviewer => "reviewer",
        SubagentRole::Worker | SubagentRole::Unrecognised => "subagent",
    })
}

/// Whose subagent a session is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Parent {
    /// The session that it works for.
    pub session: SessionId,
    /// The goal or chat at the top, whose budget it spends.
    pub root: SessionId,
    /// How far below `root` it is: 1 for a child of that session.
    pub depth: u8,
    /// What it is there for.
    #[serde(default)]
    pub role: SubagentRole,
    /// The name of the profile that it was made from.
    pub profile: Option<String>,
    /// Whether it may only read.
    pub read_only: bool,
}

/// What a profile made of a subagent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Role {
    /// The text that takes the place of the usual system text.
    pub system: Option<String>,
    /// The names of the tools that it has. Null for all.
    pub tools: Option<Vec<String>>,
    /// Rules with a pattern. A tool that one of them names may be used only for what they cover.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    /// Rules for what it may not do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deny: Vec<String>,
}

/// What a session has done up to an event, its subagents included.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Account {
    /// The last event that this includes.
    pub seq: u64,
    /// The number of the model's replies.
    pub steps: u32,
    /// What was spent.
    #[serde(flatten)]
    pub spend: Spend,
    /// What the host saw of its calls.
    #[serde(flatten)]
    pub tally: Tally,
}

/// A subagent, as its parent knows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Child {
    /// Its session.
    pub id: SessionId,
    /// What it is there for.
    #[serde(default)]
    pub role: SubagentRole,
    /// The name of the profile that it was made from.
    pub profile: Option<String>,
    /// The start of what it was last asked.
    pub task: String,
    /// Whether the parent still waits for its answer.
    pub awaited: bool,
    /// Those of its steps that the parent's figures include so far.
    pub steps: u32,
    /// The part of its spending that the parent's figures include so far.
    pub spend: Spend,
}
