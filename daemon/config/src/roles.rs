//! Which models plan, stand in and work as subagents, and the limits on those.

use std::collections::BTreeMap;

use crate::file::Agent;

#[derive(Debug, Clone)]
pub struct ModelRoles {
    pub fallback: Option<String>,
    pub planner: Option<String>,
    pub auto_plan: bool,
    pub subagent_model: Option<String>,
    pub subagent_effort: Option<String>,
    /// By profile.
    pub subagent_models: BTreeMap<String, String>,
    pub subagent_efforts: BTreeMap<String, String>,
    pub max_depth: u8,
    /// For one parent.
    pub max_concurrency: u8,
}

impl Default for ModelRoles {
    fn default() -> Self {
        let (fallback, planner, subagent_model, subagent_effort, subagent_models, subagent_efforts) =
            Default::default();
        Self {
            fallback,
            planner,
            auto_plan: false,
            subagent_model,
            subagent_effort,
            subagent_models,
            subagent_efforts,
            max_depth: 2,
            max_concurrency: 6,
        }
    }
}

impl ModelRoles {
    pub(super) fn take(&mut self, agent: &Agent) {
        let names = [
            (&mut self.fallback, &agent.fallback_model),
            (&mut self.planner, &agent.planner_model),
            (&mut self.subagent_model, &agent.subagent_model),
            (&mut self.subagent_effort, &agent.subagent_effort),
        ];
        for (ours, given) in names {
            // An empty name takes back one from an earlier file.
            *ours = given.clone().or(ours.take()).filter(|name| !name.trim().is_empty());
        }
        self.subagent_models.extend(agent.subagent_models.clone());
        self.subagent_efforts.extend(agent.subagent_efforts.clone());
        self.auto_plan = agent.auto_plan.as_ref().map_or(self.auto_plan, |switch| switch.is_on());
        self.max_depth = agent.max_subagent_depth.unwrap_or(self.max_depth);
        self.max_concurrency = agent.max_subagent_concurrency.filter(|most| *most > 0).unwrap_or(self.max_concurrency);
    }
}
