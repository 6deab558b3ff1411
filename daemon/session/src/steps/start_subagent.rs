//! Gives a subagent an assignment, for the model's `task` call or for the host's own question to the planner
//! or a reviewer.
//!
//! The subagent's session is made at rest, so a crash before it is on its parent's log leaves nothing running. It is
//! set going by the next step.

use std::sync::Arc;

use reasonix_base::blocking;
use reasonix_config::Config;
use reasonix_context::profiles::{Profile, reviewer};
use reasonix_core::{
    host_text,
    tool_catalog::{self, ToolCatalog},
};
use reasonix_proto::{
    CallId, EventKind, Problem, SessionId,
    authority::{Authority, Mode},
    event::{NoticeKind, Origin},
    family::{Parent, Role, SubagentRole, subagent_name},
    review::Diff,
};

use crate::{
    loaded::{LoadedSession, ModelDetail, ModelResolver},
    parts::{GateBuilder, PeerTools, profiles},
    shared::{SessionDirectory, SessionFactory},
};

const MAX_SUBAGENTS_PER_TURN: u32 = 100;

pub struct SubagentStarter<'a> {
    pub factory: &'a Arc<SessionFactory>,
    pub directory: &'a SessionDirectory,
    pub models: &'a ModelResolver,
    pub gates: &'a GateBuilder,
}

/// Why no subagent is started, in words for the model.
#[derive(Debug, thiserror::Error)]
pub enum StartSubagentError {
    #[error("the prompt is empty.")]
    EmptyPrompt,
    #[error("{MAX_SUBAGENTS_PER_TURN} subagents have been started in this turn. Do the rest yourself.")]
    TooMany,
    #[error("subagents may go only {max_depth} deep. Do this yourself.")]
    TooDeep { max_depth: u8 },
    #[error("there is no such profile. There are {}; or leave it out.", known.join(", "))]
    UnknownProfile { known: Vec<String> },
    #[error("the planner is being asked already.")]
    PlannerBusy,
    #[error("{0}.")]
    Failed(#[from] Problem),
}

/// A profile with the name that it goes by. The default profile has none.
#[derive(Default)]
struct NamedProfile {
    name: Option<String>,
    profile: Profile,
}

impl SubagentStarter<'_> {
    pub async fn start_for_call(
        &self,
        session: &mut LoadedSession,
        peer_tools: &mut PeerTools,
        call: CallId,
        profile_name: Option<&str>,
        prompt: &str,
    ) -> Result<(), StartSubagentError> {
        let profile = match profile_name {
            Some(wanted) => self.find_profile(session, |name, _| name == wanted).await?,
            None => NamedProfile::default(),
        };
        self.start(session, peer_tools, Some(call), profile, prompt).await
    }

    /// If the planner cannot be asked, the model is told to make its own plan.
    pub async fn ask_planner(&self, session: &mut LoadedSession, peer_tools: &mut PeerTools, question: &str) {
        let asked = async {
            let planner = self.find_profile(session, |_, profile| profile.role == SubagentRole::Planner).await?;
            self.start(session, peer_tools, None, planner, question).await
        };
        if let Err(error) = asked.await {
            session.warn_once(format!("the planner was not asked: {error}"));
            session.stage(EventKind::notice(NoticeKind::Plan, host_text::no_plan_from_planner(&error.to_string())));
        }
    }

    /// Has a reviewer look at the goal's `diff`. One that cannot be started is a review that has failed.
    pub async fn start_review(
        &self,
        session: &mut LoadedSession,
        peer_tools: &mut PeerTools,
        diff: Result<Diff, Problem>,
    ) {
        let started = async {
            let Diff { files, patch, .. } = diff?;
            let files: Vec<String> = files.into_iter().map(|file| file.path).collect();
            let mut prompt = session.state().message_for_reviewer(&files, &patch.unwrap_or_default());
            session.env.redactor().redact(&mut prompt);
            let name = Some(subagent_name(SubagentRole::Reviewer, None).into());
            self.start(session, peer_tools, None, NamedProfile { name, profile: reviewer() }, &prompt).await
        };
        if let Err(error) = started.await {
            session.stage(EventKind::ReviewFinished { findings: Vec::new(), failure: Some(error.to_string()) });
        }
    }

    async fn find_profile(
        &self,
        session: &LoadedSession,
        is_wanted: impl Fn(&str, &Profile) -> bool,
    ) -> Result<NamedProfile, StartSubagentError> {
        let profiles = profiles(session, self.gates).await;
        match profiles.iter().find(|(name, profile)| is_wanted(name, profile)) {
            Some((name, profile)) => Ok(NamedProfile { name: Some(name.clone()), profile: profile.clone() }),
            None => Err(StartSubagentError::UnknownProfile { known: profiles.into_keys().collect() }),
        }
    }

    async fn start(
        &self,
        session: &mut LoadedSession,
        peer_tools: &mut PeerTools,
        call: Option<CallId>,
        named: NamedProfile,
        prompt: &str,
    ) -> Result<(), StartSubagentError> {
        let subagents = &session.state().subagents;
        let role = named.profile.role;
        let known_planner = if role == SubagentRole::Planner { subagents.planner() } else { None };
        if prompt.trim().is_empty() {
            return Err(StartSubagentError::EmptyPrompt);
        } else if subagents.started_in_turn >= MAX_SUBAGENTS_PER_TURN && role != SubagentRole::Reviewer {
            return Err(StartSubagentError::TooMany);
        } else if known_planner.is_some_and(|planner| subagents.is_awaited(planner)) {
            return Err(StartSubagentError::PlannerBusy);
        }
        let (child, turn) = if let Some(planner) = known_planner
            && let Ok(view) = self.directory.view(planner).await
        {
            (planner, view.overview().turns + 1)
        } else {
            peer_tools.refresh(session);
            (self.create_session(session, peer_tools.catalog(), &named).await?, 1)
        };
        let prompt = if role == SubagentRole::Planner {
            session.state().message_for_planner(prompt, turn == 1)
        } else {
            prompt.into()
        };
        session.stage(EventKind::ChildStarted { child, call, role, profile: named.name, prompt, turn });
        Ok(())
    }

    async fn create_session(
        &self,
        session: &LoadedSession,
        catalog: &ToolCatalog,
        named: &NamedProfile,
    ) -> Result<SessionId, StartSubagentError> {
        let NamedProfile { name, profile } = named;
        let (state, config) = (session.state(), session.config());
        let grandparent = state.origin.parent.as_ref();
        let depth = grandparent.map_or(1, |parent| parent.depth + 1);
        if depth > config.roles.max_depth && profile.role == SubagentRole::Worker {
            return Err(StartSubagentError::TooDeep { max_depth: config.roles.max_depth });
        }
        let (reference, effort) = model_and_effort(session, &config, named);
        let reference = reference.unwrap_or(&state.model_choice.lasting().model);
        let model = self.models.resolve_within_budget(session, reference, ModelDetail::ForNextRequest).await?;
        let inherited = state.origin.role.as_ref();
        let origin = Origin {
            model: model.model,
            currency: model.currency,
            // Whether anyone is there to ask is for the top session to say, turn by turn. A review needs nobody.
            authority: Authority { plan: false, unattended: profile.role == SubagentRole::Reviewer, ..state.authority },
            goal: None,
            parent: Some(Parent {
                session: session.id,
                root: grandparent.map_or(session.id, |parent| parent.root),
                depth,
                role: profile.role,
                profile: name.clone(),
                read_only: profile.read_only || session.rights().mode == Mode::ReadOnly,
            }),
            role: Some(Role {
                tools: tool_list(session, catalog, profile),
                // It has no more than its parent has.
                only: inherited
                    .map(|role| role.only.clone())
                    .filter(|only| !only.is_empty())
                    .unwrap_or(profile.overrides.only.clone()),
                deny: inherited.iter().flat_map(|role| &role.deny).chain(&profile.overrides.deny).cloned().collect(),
                system: profile.overrides.system.clone(),
            }),
            ..state.origin.clone()
        };
        let events = Vec::from_iter(effort.map(|effort| EventKind::EffortChanged { effort: Some(effort.clone()) }));
        let factory = self.factory.clone();
        Ok(blocking(move || factory.store_session(origin, events, Default::default())).await?.id())
    }
}

/// What the config or the profile says of the subagent's model and its effort. The config for that profile comes first.
fn model_and_effort<'a>(
    session: &LoadedSession,
    config: &'a Config,
    NamedProfile { name, profile }: &'a NamedProfile,
) -> (Option<&'a String>, Option<&'a String>) {
    let (roles, name) = (&config.roles, name.as_deref().unwrap_or_default());
    let effort = roles.subagent_efforts.get(name).or(profile.effort.as_ref());
    if profile.role == SubagentRole::Planner {
        return (roles.planner.as_ref(), effort);
    } else if profile.role == SubagentRole::Reviewer {
        // The usual model for subagents is a cheap one, which should not judge a stronger one's work unless it is named.
        return (roles.subagent_models.get(name), effort);
    }
    // Where a request goes is not for a repository to say until it is trusted. A name that is no model here is another
    // agent's name for one, and is passed over.
    let is_usable =
        |model: &&String| (config.trusted || !profile.is_from_project) && session.configured_model(Some(model)).is_ok();
    let model =
        roles.subagent_models.get(name).or(profile.model.as_ref().filter(is_usable)).or(roles.subagent_model.as_ref());
    (model, effort.or(roles.subagent_effort.as_ref()))
}

/// The tools that a subagent is limited to: those of its parent that its profile allows. `None` if neither limits it.
fn tool_list(session: &LoadedSession, catalog: &ToolCatalog, profile: &Profile) -> Option<Vec<String>> {
    let allowed = profile.overrides.tools.as_ref();
    if allowed.is_none() && session.tool_list().is_none() {
        return None;
    }
    let built_in =
        session.state().prompt.tools.iter().map(|tool| &tool.name).filter(|name| !tool_catalog::is_added(name));
    // Without `recall`, what is pruned would be lost to it.
    let built_in = built_in.filter(|name| *name == "recall" || allowed.is_none_or(|allowed| allowed.contains(name)));
    let added = catalog
        .tools
        .iter()
        .filter(|(name, tool)| allowed.is_none_or(|allowed| tool_catalog::is_listed(allowed, name, &tool.source)));
    Some(built_in.chain(added.map(|(name, _)| name)).cloned().collect())
}
