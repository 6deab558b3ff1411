//! Makes a subagent's session, for the model's `task` call or for the host's own question to the planner.

use std::{collections::BTreeMap, sync::Arc};

use reasonix_base::blocking;
use reasonix_context::profiles::Profile;
use reasonix_core::{host_text, tool_catalog};
use reasonix_proto::{
    CallId, EventKind, SessionId,
    authority::{Authority, Mode},
    event::{Call, NoticeKind, Origin},
    family::{Parent, Role, SubagentRole},
};
use reasonix_tools::{Refusal, Tool};

use crate::session::{SessionTask, model::named};

const PLANNER: &str = "planner";
const MAX_PER_TURN: u32 = 100;

impl SessionTask {
    /// The profiles that this session can name.
    pub(super) async fn profiles(&self) -> BTreeMap<String, Profile> {
        let (shelves, gate) = (self.shelves(), self.gate(Vec::new(), false));
        let mut profiles = blocking(move || {
            // Most workspaces have no profile of their own, and need no gate.
            let gate = std::cell::LazyCell::new(gate);
            shelves.profiles(&|path| gate.shows("read_file", path))
        })
        .await;
        profiles.retain(|name, _| name != PLANNER || self.has_planner());
        profiles
    }

    pub(super) fn has_planner(&self) -> bool {
        self.journal.state().origin.parent.is_none()
            && self.setting.config().is_ok_and(|config| config.roles.planner.is_some())
    }

    /// With no refusal, the subagent is on its way, or a person has been asked.
    pub(super) async fn delegate(&mut self, call: &Call, tool: Tool) -> Result<(), Refusal> {
        let tool = Arc::new(tool);
        let cancel = self.host.stopping.child_token();
        let Ok(judged) = self.judge_with_extensions(call, &tool, &cancel, &[], &mut None).await else { return Ok(()) };
        let (context, leave) = judged?;
        let (Some(_), Tool::Task(task)) = (self.obtain(leave, call, &tool, &context).await?, &*tool) else {
            return Ok(());
        };
        if !self.before_call_hooks(call).await? {
            return Ok(());
        }
        let profile = task.profile.as_deref().map(str::trim).filter(|name| !name.is_empty());
        self.start_child(Some(call.id.clone()), profile, &task.prompt).await.map_err(Refusal::mistake)
    }

    pub(super) async fn consult(&mut self, question: &str) {
        if let Err(why) = self.start_child(None, Some(PLANNER), question).await {
            self.warn_once(format!("the planner was not asked: {why}"));
            self.journal.stage(EventKind::notice(NoticeKind::Plan, host_text::no_planner(&why)));
        }
    }

    async fn start_child(&mut self, call: Option<CallId>, profile: Option<&str>, prompt: &str) -> Result<(), String> {
        let family = &self.journal.state().subagents;
        let planner = family.planner().filter(|_| profile == Some(PLANNER));
        match planner {
            _ if prompt.trim().is_empty() => return Err("the prompt is empty.".into()),
            _ if family.started >= MAX_PER_TURN => {
                return Err(format!("{MAX_PER_TURN} subagents have been started in this turn. Do the rest yourself."));
            }
            Some((_, false)) => return Err("the planner is being asked already.".into()),
            _ => {}
        }
        let known = match planner {
            Some((id, _)) => self.host.view(id).await.ok(),
            None => None,
        };
        let (child, turn) = match known {
            Some(view) => (view.id(), view.overview().turns + 1),
            None => (self.make_child(profile).await?, 1),
        };
        let prompt =
            if profile == Some(PLANNER) { self.journal.state().for_planner(prompt, turn == 1) } else { prompt.into() };
        self.journal.stage(EventKind::ChildStarted {
            child,
            call,
            role: if profile == Some(PLANNER) { SubagentRole::Planner } else { SubagentRole::Worker },
            profile: profile.map(String::from),
            prompt,
            turn,
        });
        Ok(())
    }

    /// It is made at rest, so a crash before it is on the parent's log leaves nothing running.
    async fn make_child(&mut self, name: Option<&str>) -> Result<SessionId, String> {
        let (config, above) = (self.config(), self.journal.state().origin.parent.clone());
        let depth = above.as_ref().map_or(1, |parent| parent.depth + 1);
        if depth > config.roles.max_depth && name != Some(PLANNER) {
            return Err(format!("subagents may go only {} deep. Do this yourself.", config.roles.max_depth));
        }
        self.look_at_peers();
        let mut profiles = self.profiles().await;
        let profile = name.map_or(Some(Profile::default()), |name| profiles.remove(name)).ok_or_else(|| {
            format!(
                "there is no such profile. There are {}; or leave it out.",
                Vec::from_iter(profiles.into_keys()).join(", ")
            )
        })?;
        let (roles, name_or_none) = (&config.roles, name.unwrap_or_default());
        // Where a request goes is not for a repository to say until it is trusted, and other agents' names for models mean nothing here.
        let profiles_own = profile
            .model
            .as_ref()
            .filter(|model| (config.trusted || !profile.is_projects) && self.model(Some(model)).is_ok());
        let reference = match name {
            Some(PLANNER) => roles.planner.as_ref(),
            _ => roles.subagent_models.get(name_or_none).or(profiles_own).or(roles.subagent_model.as_ref()),
        };
        let state = self.journal.state();
        let model = self.known_model(Some(reference.unwrap_or(&state.model_choice.lasting().model)), false).await;
        let model =
            model.and_then(|model| self.within_budget(named(&model))).map_err(|problem| format!("{problem}."))?;
        let effort = roles
            .subagent_efforts
            .get(name_or_none)
            .or(profile.effort.as_ref())
            .or(roles.subagent_effort.as_ref().filter(|_| name != Some(PLANNER)));

        let is_allowed = |name: &String| {
            name == "recall" || profile.overrides.tools.as_ref().is_none_or(|tools| tools.contains(name))
        };
        let is_limited =
            profile.overrides.tools.is_some() || state.origin.role.as_ref().is_some_and(|role| role.tools.is_some());
        let own = state.prompt.tools.iter().map(|tool| tool.name.clone()).filter(|name| !tool_catalog::is_added(name));
        let added = self.added.offer.tools.iter().filter(|(name, tool)| {
            profile.overrides.tools.as_ref().is_none_or(|list| tool_catalog::is_listed(list, name, &tool.source))
        });
        let tools = is_limited.then(|| own.filter(is_allowed).chain(added.map(|(name, _)| name.clone())).collect());
        let read_only = profile.read_only || self.rights().mode == Mode::ReadOnly;
        let origin = Origin {
            model: model.model,
            currency: model.currency,
            // Whether anyone is there to ask is for the top session to say, turn by turn.
            authority: Authority { plan: false, unattended: false, ..state.authority },
            goal: None,
            parent: Some(Parent {
                session: self.id,
                root: above.map_or(self.id, |parent| parent.root),
                depth,
                role: profile.role,
                profile: name.map(String::from),
                read_only,
            }),
            role: Some(Role { system: profile.overrides.system.clone(), tools }),
            ..state.origin.clone()
        };
        let events = Vec::from_iter(effort.map(|effort| EventKind::EffortChanged { effort: Some(effort.clone()) }));
        let host = self.host.clone();
        blocking(move || host.store_session(origin, events, Default::default()))
            .await
            .map(|view| view.id())
            .map_err(|problem| format!("{problem}."))
    }
}
