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
    }
}

/// Whose subagent a session is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Parent {
    pub session: SessionId,
    /// The goal or chat at the top, whose budget it spends.
    pub root: SessionId,
    /// 1 for a child of that one.
    pub depth: u8,
    #[serde(default)]
    pub role: SubagentRole,
    pub profile: Option<String>,
    pub read_only: bool,
}

/// What a profile made of a subagent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Role {
    /// Takes the place of the usual system text.
    pub system: Option<String>,
    /// Null for all.
    pub tools: Option<Vec<String>>,
}

/// What a session has done up to an event, its subagents included.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Account {
    pub seq: u64,
    pub steps: u32,
    #[serde(flatten)]
    pub spend: Spend,
    #[serde(flatten)]
    pub tally: Tally,
}

/// A subagent, as its parent knows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Child {
    pub id: SessionId,
    #[serde(default)]
    pub role: SubagentRole,
    pub profile: Option<String>,
    /// The start of what it was last asked.
    pub task: String,
    /// Whether the parent still waits for its answer.
    pub awaited: bool,
    /// The part of its work that the parent's figures include so far.
    pub steps: u32,
    pub spend: Spend,
}
