//! Which models plan, stand in and work as subagents, and the limits on subagents.

use std::collections::BTreeMap;

use crate::{file::AgentTable, import::reasonix::FlagOrWord};

/// The models that a session turns to besides its own. Each is a reference, as `--model` takes one.
#[derive(Debug, Clone)]
pub struct ModelRoles {
    /// The model that stands in while a session's own cannot be reached.
    pub fallback: Option<String>,
    /// The model that writes plans.
    pub planner: Option<String>,
    /// Whether the session's model is first asked if each new task needs a plan.
    pub auto_plan: bool,
    /// The model for subagents.
    pub subagent_model: Option<String>,
    /// The reasoning effort for subagents.
    pub subagent_effort: Option<String>,
    /// The models for subagents with certain profiles, by the profile's name.
    pub subagent_models: BTreeMap<String, String>,
    /// The reasoning efforts for subagents with certain profiles, by the profile's name.
    pub subagent_efforts: BTreeMap<String, String>,
    /// How many levels of subagents there may be below a session.
    pub max_depth: u8,
    /// How many subagents of one parent may work at once.
    pub max_concurrency: u8,
}

impl Default for ModelRoles {
    fn default() -> Self {
        Self {
            fallback: None,
            planner: None,
            auto_plan: false,
            subagent_model: None,
            subagent_effort: None,
            subagent_models: BTreeMap::new(),
            subagent_efforts: BTreeMap::new(),
            max_depth: 2,
            max_concurrency: 6,
        }
    }
}

impl ModelRoles {
    /// Puts a file's `[agent]` table over what earlier files said.
    pub(crate) fn merge(&mut self, agent: &AgentTable) {
        let names = [
            (&mut self.fallback, &agent.fallback_model),
            (&mut self.planner, &agent.planner_model),
            (&mut self.subagent_model, &agent.subagent_model),
            (&mut self.subagent_effort, &agent.subagent_effort),
        ];
        for (current, given) in names {
            // An empty name takes back one from an earlier file.
            *current = given.clone().or(current.take()).filter(|name| !name.trim().is_empty());
        }
        self.subagent_models.extend(agent.subagent_models.clone());
        self.subagent_efforts.extend(agent.subagent_efforts.clone());
        self.auto_plan = agent.auto_plan.as_ref().map_or(self.auto_plan, FlagOrWord::is_on);
        self.max_depth = agent.max_subagent_depth.unwrap_or(self.max_depth);
        self.max_concurrency = agent.max_subagent_concurrency.filter(|most| *most > 0).unwrap_or(self.max_concurrency);
    }
}
