//! Gathers what the model must know besides the conversation: all of it for the prefix, and later only what changes.

use std::{cell::LazyCell, collections::BTreeMap, ops::Deref, path::Path};

use reasonix_base::{blocking, clock::now, content_id};
use reasonix_context::{
    environment, instructions,
    instructions::{InstructionFolder, InstructionReader, InstructionStamps},
    profiles::Profile,
    resources::{ResourceDirs, ResourceStamp},
    skills,
};
use reasonix_core::{host_text, window::output_cap};
use reasonix_proto::{BlobId, EventKind, authority::Mode, family::SubagentRole, socket::Places};
use reasonix_tools::gate::Gate;

use super::{gates::GateBuilder, stale_files::StaleFileFinder};
use crate::loaded::LoadedSession;

/// What the names of the topics that are instructions begin with.
const INSTRUCTIONS: &str = "instructions ";
/// The `task` tool's own description names these, so the system text need not.
const PROFILES_NAMED_BY_TOOL: [&str; 2] = ["explore", "review"];

/// What has been looked at already, so that a step need only ask whether it has changed.
#[derive(Default)]
pub struct Briefing {
    stale_files: StaleFileFinder,
    /// `None` until the instructions have been read.
    instruction_stamps: Option<InstructionStamps>,
    /// How many of the folders that the model has entered were searched for instructions.
    searched_folders: usize,
    folders_with_instructions: Vec<String>,
    skills_stamp: Option<ResourceStamp>,
    has_looked_at_worktree: bool,
}

/// What one look at the session's surroundings has found.
pub struct Surroundings {
    /// What holds on each topic that may have changed, in the order in which the model is told.
    topics: Vec<Topic>,
    stale_files: Vec<String>,
}

struct Topic {
    name: String,
    /// Empty if nothing holds on the topic.
    text: String,
}

impl Briefing {
    /// Reads whatever has changed since the last look. `tool_notes` is what the model must know of its peers' tools.
    pub async fn look(
        &mut self,
        session: &mut LoadedSession,
        gates: &GateBuilder,
        window: Option<u64>,
        tool_notes: String,
    ) -> Surroundings {
        let (gate, places) = (gates.for_reading(session), session.env.places().clone());
        let (root, seen) = (session.state().root().to_owned(), session.state().seen.clone());
        let has_skills = session.tool_list().is_none_or(|tools| tools.iter().any(|tool| tool == "run_skill"));
        let resource_dirs = has_skills.then(|| session.resource_dirs());
        let has_worktree = session.state().origin.worktree.is_some();
        let mut this = std::mem::take(self);
        let (mut found, warnings);
        (*self, found, warnings) = blocking(move || {
            // Most steps find nothing changed, and need no gate.
            let gate = LazyCell::new(gate);
            let (mut topics, mut warnings) =
                this.changed_instructions(&places, &root, &seen.folders, &gate).unwrap_or_default();
            topics.extend(
                resource_dirs.and_then(|dirs| this.changed_skills(&dirs, output_cap(window) / 4, &gate, &mut warnings)),
            );
            if has_worktree && !std::mem::replace(&mut this.has_looked_at_worktree, true) {
                let text = gate
                    .worktree
                    .as_ref()
                    .map(|manifest| host_text::worktree(manifest.absent(), manifest.made_by_setup()));
                topics.extend(text.map(|text| Topic { name: host_text::WORKTREE_TOPIC.into(), text }));
            }
            let stale_files = this.stale_files.find(&root, &seen);
            (this, Surroundings { topics, stale_files }, warnings)
        })
        .await;
        warnings.into_iter().for_each(|warning| session.warn_once(warning));

        found.topics.push(Topic { name: host_text::TOOL_NOTES_TOPIC.into(), text: tool_notes });
        let redactor = session.env.redactor();
        found.topics.iter_mut().for_each(|topic| redactor.redact(&mut topic.text));
        let mode = match session.rights().mode {
            _ if session.state().authority.plan => host_text::PLAN_MODE,
            Mode::ReadOnly => host_text::READ_ONLY,
            _ => "",
        };
        let text = host_text::added_folders(&session.state().origin.added_folders);
        found.topics.push(Topic { name: host_text::ADDED_FOLDERS_TOPIC.into(), text });
        found.topics.push(Topic { name: "mode".into(), text: mode.into() });
        found
            .topics
            .push(Topic { name: "date".into(), text: host_text::date(session.env.zone.to_datetime(now()).date()) });
        found
    }

    /// The list of skills, unless it is as it was.
    fn changed_skills(
        &mut self,
        dirs: &ResourceDirs,
        max_bytes: usize,
        gate: &impl Deref<Target = Gate>,
        warnings: &mut Vec<String>,
    ) -> Option<Topic> {
        let stamp = Some(dirs.stamp());
        if self.skills_stamp == stamp {
            return None;
        }
        self.skills_stamp = stamp;
        warnings.extend(dirs.unreadable_skills(&|path| gate.shows("read_file", path)));
        let text = skills::listing(&dirs.skills(&|path| gate.shows("read_file", path)), max_bytes);
        Some(Topic { name: "skills".into(), text })
    }

    /// The instructions of each folder, and warnings about them, unless they are as they were.
    fn changed_instructions(
        &mut self,
        places: &Places,
        root: &Path,
        entered_folders: &[String],
        gate: &impl Deref<Target = Gate>,
    ) -> Option<(Vec<Topic>, Vec<String>)> {
        let known = self.folders_with_instructions.len();
        let new_folders = entered_folders[self.searched_folders..].iter();
        self.folders_with_instructions
            .extend(new_folders.filter(|folder| instructions::exist_in(&root.join(folder))).cloned());
        self.searched_folders = entered_folders.len();
        if self.folders_with_instructions.len() == known
            && self.instruction_stamps.as_ref().is_some_and(|stamps| !stamps.have_changed())
        {
            return None;
        }
        let mut reader = InstructionReader::default();
        let of_user = places
            .config_folders()
            .map(|folder| reader.read(&InstructionFolder { folder, label: "the user's ", may_read: &|_| true }));
        let text = of_user.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n");
        let mut topics = vec![Topic { name: format!("{INSTRUCTIONS}of the user"), text }];
        let may_read = |path: &Path| {
            path.starts_with(root) && !path.iter().any(|part| part == ".git") && gate.shows("read_file", path)
        };
        for label in
            [String::new()].into_iter().chain(self.folders_with_instructions.iter().map(|folder| format!("{folder}/")))
        {
            let text =
                reader.read(&InstructionFolder { folder: &root.join(&label), label: &label, may_read: &may_read });
            topics.push(Topic { name: format!("{INSTRUCTIONS}in ./{label}"), text });
        }
        self.instruction_stamps = Some(reader.consulted);
        Some((topics, reader.warnings))
    }
}

impl Surroundings {
    /// What may differ between two sessions of one repository comes after their first messages, so that the provider
    /// can cache one prefix for them all.
    fn topics_in_prefix(&self) -> impl Iterator<Item = &Topic> {
        let may_differ = |name: &str| {
            let is_of_subfolder =
                name.strip_prefix(INSTRUCTIONS).is_some_and(|place| place.starts_with("in ") && place != "in ./");
            is_of_subfolder || ["date", host_text::ENVIRONMENT_TOPIC, host_text::WORKTREE_TOPIC].contains(&name)
        };
        self.topics.iter().filter(move |topic| !(topic.text.is_empty() || may_differ(&topic.name)))
    }

    /// The system text, which is frozen for as long as the session lasts.
    pub async fn system_text(&mut self, session: &LoadedSession, gates: &GateBuilder, window: Option<u64>) -> String {
        let state = session.state();
        let cap = output_cap(window);
        let (root, memory, gate) = (state.root().to_owned(), session.memory(), gates.for_reading(session));
        // A worktree starts clean, on a branch whose name is the goal's own.
        let git_status = match state.origin.worktree {
            Some(_) => None,
            None => environment::git_status(session.env.repository()).await,
        };
        let checkout = state.origin.workspace.clone();
        let memory_and_workspace = blocking(move || {
            let gate = gate();
            let location = if gate.workspace.seen_root() == checkout {
                checkout.display().to_string()
            } else {
                format!("a copy of {} at another path, so give commands relative paths", checkout.display())
            };
            let workspace =
                environment::summary(&root, &location, git_status.as_deref(), (cap / 12).min(1100), &|path| {
                    gate.shows("ls", path)
                });
            (memory.index((cap / 6).min(4000)), workspace)
        });
        let ((memory, mut text), profiles) = tokio::join!(memory_and_workspace, profiles(session, gates));
        session.env.redactor().redact(&mut text);
        self.topics.insert(0, Topic { name: host_text::ENVIRONMENT_TOPIC.into(), text });
        let more_profiles = profiles.iter().filter(|(name, _)| !PROFILES_NAMED_BY_TOOL.contains(&name.as_str()));
        let profile_lines: String = more_profiles
            .take(cap / 600)
            .map(|(name, profile)| format!("\n- {name}: {}", profile.description))
            .collect();
        let (instructions, other_topics): (Vec<_>, Vec<_>) =
            self.topics_in_prefix().partition(|topic| topic.name.starts_with(INSTRUCTIONS));

        let of_profile = state.origin.role.as_ref().and_then(|role| role.system.clone());
        let mut parts = vec![of_profile.unwrap_or_else(|| host_text::SYSTEM.trim_end().into())];
        if state.is_subagent() && !state.is_reviewer() {
            parts.push(host_text::SUBAGENT.into());
        }
        parts.extend(instructions.into_iter().map(|topic| topic.text.clone()));
        parts.extend(memory);
        if !profile_lines.is_empty() {
            parts.push(format!("More profiles for task:{profile_lines}"));
        }
        parts.extend(other_topics.into_iter().map(|topic| topic.text.clone()));
        let mut system = parts.join("\n\n");
        session.env.redactor().redact(&mut system);
        system
    }

    /// A digest of what the system text says on each topic.
    pub fn digests(&self) -> BTreeMap<String, BlobId> {
        self.topics_in_prefix().map(|topic| (topic.name.clone(), content_id(topic.text.as_bytes()))).collect()
    }

    /// The event that describes the environment, which `system_text` has looked at.
    pub fn take_environment_news(&mut self, session: &LoadedSession) -> Option<EventKind> {
        let position = self.topics.iter().position(|topic| topic.name == host_text::ENVIRONMENT_TOPIC)?;
        let Topic { name, text } = self.topics.remove(position);
        session.state().news_on_topic(name, content_id(text.as_bytes()), text)
    }

    /// The events that tell the model whatever it has not been told yet.
    pub fn news(self, session: &LoadedSession) -> Vec<EventKind> {
        let state = session.state();
        let on_topics = self
            .topics
            .into_iter()
            .filter_map(|Topic { name, text }| state.news_on_topic(name, content_id(text.as_bytes()), text));
        let withheld =
            if session.rights().mode == Mode::DangerFullAccess { Vec::new() } else { session.env.withheld() };
        on_topics
            .chain(state.withheld_variables_event(withheld))
            .chain(state.lost_variables_notice(&session.env.lost_variables()))
            .chain(state.stale_files_notice(self.stale_files))
            .collect()
    }
}

/// The profiles that a session can give a subagent, by name.
pub async fn profiles(session: &LoadedSession, gates: &GateBuilder) -> BTreeMap<String, Profile> {
    let (dirs, gate) = (session.resource_dirs(), gates.for_reading(session));
    let mut profiles = blocking(move || {
        // Most workspaces have no profile of their own, and need no gate.
        let gate = LazyCell::new(gate);
        dirs.profiles(&|path| gate.shows("read_file", path))
    })
    .await;
    profiles.retain(|_, profile| profile.role != SubagentRole::Planner || session.has_planner());
    profiles
}
