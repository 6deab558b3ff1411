//! A session's log and state, together with its environment and config.

use std::sync::Arc;

use reasonix_base::clock::now;
use reasonix_config::{Config, ResolvedModel};
use reasonix_context::{memory::MemoryStore, resources::ResourceDirs};
use reasonix_core::{
    GoalAllowance, Session,
    goal::{Explanation, GoalTrigger},
};
use reasonix_peers::PeerContext;
use reasonix_proto::{
    EventKind, Problem, SessionId,
    authority::{Confinement, Mode},
    cost::Charge,
};
use reasonix_providers::RequestError;

use super::{
    ancestors::{Ancestors, Rights},
    env::SessionEnv,
};
use crate::{journal::Journal, shared::SessionDirectory};

/// What every part of a session's task reads, and stages its events in.
pub struct LoadedSession {
    pub id: SessionId,
    pub journal: Journal,
    pub env: SessionEnv,
    pub ancestors: Ancestors,
}

impl LoadedSession {
    pub fn new(journal: Journal, env: SessionEnv, directory: Arc<SessionDirectory>) -> Self {
        Self { id: journal.state().id, journal, env, ancestors: Ancestors::new(directory) }
    }

    pub fn state(&self) -> &Session {
        self.journal.state()
    }

    pub fn stage(&mut self, event: EventKind) {
        self.journal.stage(event);
    }

    pub fn stage_all(&mut self, events: impl IntoIterator<Item = EventKind>) {
        events.into_iter().for_each(|event| self.stage(event));
    }

    /// Warns people, unless they have had this warning since a person last wrote.
    pub fn warn_once(&mut self, text: String) {
        self.stage_all(self.state().new_warning(text));
    }

    /// Moves the goal, if this is a goal and `trigger` takes it somewhere else.
    pub fn move_goal(&mut self, trigger: GoalTrigger, why: Explanation) {
        self.stage_all(self.state().goal.as_ref().and_then(|goal| goal.event_for(trigger, why)));
    }

    /// Records that a request to the model has failed. `charge` is for a reply that was paid for all the same.
    pub fn record_failure(
        &mut self,
        RequestError { mut failure, retry_after, .. }: RequestError,
        charge: Option<Charge>,
    ) {
        self.env.redactor().redact(&mut failure.message);
        tracing::warn!(fault = ?failure.fault, "{}", failure.message);
        self.stage_all(self.state().failure_events(failure, retry_after, charge, now()));
    }

    /// The config in force. If none has ever loaded, it is the defaults.
    pub fn config(&self) -> Arc<Config> {
        self.env.config().map_or_else(|_| Arc::new(Config::defaults(self.env.places())), Arc::clone)
    }

    /// Takes up changes to the config, and warns people of what is broken or ignored in it.
    pub fn refresh_config(&mut self) {
        self.env.refresh();
        if let Some(problem) = self.env.take_config_problem() {
            self.warn_once(format!("{problem}; the last good config stays in force"));
        }
        self.config().warnings().for_each(|text| self.warn_once(text));
    }

    /// A model as the config describes it. With no `reference`, it is the one that the next request goes to.
    pub fn configured_model(&self, reference: Option<&str>) -> Result<ResolvedModel, Problem> {
        let choice = &self.state().model_choice;
        let reference = reference.unwrap_or(&choice.current().model);
        let mut model = self.env.config()?.model(Some(reference), &self.env.with_secrets())?;
        // An effort is in one provider's own words, which the fallback's provider may not know.
        if !choice.has_fallen_back() {
            model.effort = choice.effort.clone().or(model.effort);
        }
        Ok(model)
    }

    /// Whether this session may ask a planner.
    pub fn has_planner(&self) -> bool {
        !self.state().is_subagent() && self.env.config().is_ok_and(|config| config.roles.planner.is_some())
    }

    /// What it may do just now.
    pub fn rights(&self) -> Rights {
        let rights = self.ancestors.rights(self.state());
        Rights { mode: self.env.config().map_or(rights.mode, |config| rights.mode.min(config.loosest_mode)), ..rights }
    }

    /// What confines its commands, unless they leave the sandbox.
    pub fn confinement(&self) -> Confinement {
        let is_confined =
            self.config().sandbox.is_enabled && self.state().authority.permission_mode != Mode::DangerFullAccess;
        if is_confined { reasonix_sandbox::available() } else { Confinement::None }
    }

    /// For a subagent that works for a goal, how that goal stands against its budgets.
    pub fn goal_allowance(&self) -> Option<GoalAllowance> {
        self.ancestors.goal_allowance(self.state())
    }

    /// The group of the goal that the session is, or works for.
    pub fn group(&self) -> Option<String> {
        match &self.state().goal {
            Some(goal) => goal.terms.group.clone(),
            None => self.ancestors.root_goal(self.state())?.terms.group,
        }
    }

    /// What an MCP server or a side-car is started with for this session.
    pub fn peer_context(&self) -> Arc<PeerContext> {
        Arc::new(PeerContext {
            session: Some(self.id),
            workspace: self.state().origin.workspace.clone(),
            root: self.state().root().into(),
            config: self.config(),
            env: self.env.with_secrets(),
        })
    }

    /// Where its skills and profiles are.
    pub fn resource_dirs(&self) -> ResourceDirs {
        ResourceDirs::of(self.env.places(), self.state().root(), self.env.home(), &self.config())
    }

    pub fn memory(&self) -> MemoryStore {
        MemoryStore::of(self.env.places(), &self.state().origin.workspace)
    }

    /// The tools that a subagent's profile limits it to, if it does.
    pub fn tool_list(&self) -> Option<&[String]> {
        self.state().origin.role.as_ref()?.tools.as_deref()
    }
}
