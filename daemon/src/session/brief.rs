//! Tells the model what it must know besides the conversation: all of it when the epoch starts, then only what changes.

use std::{cell::LazyCell, collections::BTreeMap, ops::Deref, path::Path};

use reasonix_base::{blocking, clock::now, content_id};
use reasonix_context::{
    environment, instructions,
    instructions::{InstructionFolder, InstructionReader, InstructionStamps},
    memory::MemoryStore,
    shelves, skills,
};
use reasonix_core::{host_text, tool_catalog, window::output_cap};
use reasonix_proto::{BlobId, EventKind, authority::Mode, socket::Places};
use reasonix_tools::gate::Gate;

use crate::session::{SessionTask, intercept::Halted, stale};

const INSTRUCTIONS: &str = "instructions ";

/// What has been looked at already, so that a step need only ask whether it has changed.
#[derive(Default)]
pub struct Looked {
    files: stale::Checked,
    /// `None` until instructions have been read.
    consulted: Option<InstructionStamps>,
    /// How many of the folders that the model has entered were searched for instructions, and those that have some.
    searched: usize,
    nested: Vec<String>,
    skills: Option<shelves::ResourceStamp>,
}

/// What holds on each topic, in the order that it is told.
type Topics = Vec<(String, String)>;

impl Looked {
    /// The list of skills, unless it is as it was.
    fn skills(
        &mut self,
        shelves: &shelves::ResourceDirs,
        room: usize,
        gate: &impl Deref<Target = Gate>,
    ) -> Option<String> {
        let stamp = Some(shelves.stamp());
        (std::mem::replace(&mut self.skills, stamp) != self.skills)
            .then(|| skills::listing(&shelves.skills(&|path| gate.shows("read_file", path)), room))
    }

    /// The instructions of each folder, and warnings about them, unless they are as they were.
    fn instructions(
        &mut self,
        places: &Places,
        root: &Path,
        entered: &[String],
        gate: &impl Deref<Target = Gate>,
    ) -> Option<(Topics, Vec<String>)> {
        let known = self.nested.len();
        self.nested.extend(
            entered[self.searched..].iter().filter(|folder| instructions::exist_in(&root.join(folder))).cloned(),
        );
        self.searched = entered.len();
        if self.nested.len() == known && self.consulted.as_ref().is_some_and(|files| !files.have_changed()) {
            return None;
        }
        let mut reader = InstructionReader::default();
        let own = places
            .config_folders()
            .map(|folder| reader.read(&InstructionFolder { folder, label: "the user's ", may_read: &|_| true }));
        let mut topics = vec![(
            format!("{INSTRUCTIONS}of the user"),
            own.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n"),
        )];
        let may_read = |path: &Path| {
            path.starts_with(root) && !path.iter().any(|part| part == ".git") && gate.shows("read_file", path)
        };
        for label in [String::new()].into_iter().chain(self.nested.iter().map(|folder| format!("{folder}/"))) {
            let text =
                reader.read(&InstructionFolder { folder: &root.join(&label), label: &label, may_read: &may_read });
            topics.push((format!("{INSTRUCTIONS}in ./{label}"), text));
        }
        self.consulted = Some(reader.consulted);
        Some((topics, reader.warnings))
    }
}

impl SessionTask {
    pub(super) async fn brief(&mut self, window: Option<u64>) -> Result<(), Halted> {
        let state = self.journal.state();
        let (mut looked, host, gate) =
            (std::mem::take(&mut self.looked), self.host.clone(), self.gate(Vec::new(), false));
        let (root, known) = (state.root().to_owned(), state.seen.clone());
        let has_skills = self.listed_tools().is_none_or(|tools| tools.iter().any(|tool| tool == "run_skill"));
        let shelves = has_skills.then(|| self.shelves());
        let (skills, stale, found);
        (skills, stale, found, self.looked) = blocking(move || {
            let gate = LazyCell::new(gate);
            let skills = shelves.and_then(|shelves| looked.skills(&shelves, output_cap(window) / 4, &gate));
            (
                skills,
                looked.files.stale(&root, &known),
                looked.instructions(&host.places, &root, &known.folders, &gate),
                looked,
            )
        })
        .await;
        let (mut topics, warnings) = found.unwrap_or_default();
        topics.extend(skills.map(|text| ("skills".into(), text)));
        warnings.into_iter().for_each(|warning| self.warn_once(warning));
        let (state, keys) = (self.journal.state(), self.setting.redactor());
        let first_tools = state.prompt.system.is_empty().then(|| self.tools_for_prefix(window));
        let notes = self.added.offer.notes(first_tools.as_ref().unwrap_or(&state.prompt.tools), output_cap(window) / 8);
        topics.push((tool_catalog::TOPIC.into(), notes));
        topics.iter_mut().for_each(|(_, text)| keys.clean(text));
        let mode = match self.rights().mode {
            _ if state.authority.plan => host_text::PLAN_MODE,
            Mode::ReadOnly => host_text::READ_ONLY,
            _ => "",
        };
        topics.push(("mode".into(), mode.into()));
        topics.push(("date".into(), host_text::date(self.setting.zone.to_datetime(now()).date())));
        if let Some(tools) = first_tools {
            let (system, told) = self.system_text(window, &topics).await;
            // If it goes no further, all must be read again.
            let system = self.build_system(system).await.inspect_err(|_| self.looked = Looked::default())?;
            self.journal.stage(EventKind::EpochStarted { system, tools, topics: told });
        }
        let state = self.journal.state();
        let news = topics.into_iter().filter_map(|(topic, text)| state.tell(topic, content_id(text.as_bytes()), text));
        let notices: Vec<EventKind> =
            news.chain(state.tell_lost(&self.setting.lost())).chain(state.tell_stale(stale)).collect();
        notices.into_iter().for_each(|notice| self.journal.stage(notice));
        Ok(())
    }

    /// The frozen start of the prompt, and a digest of what it says on each topic.
    async fn system_text(&self, window: Option<u64>, topics: &Topics) -> (String, BTreeMap<String, BlobId>) {
        let state = self.journal.state();
        let (root, memory) = (state.root().to_owned(), MemoryStore::of(&self.host.places, &state.origin.workspace));
        let (status, gate, cap) =
            (environment::git_status(&root).await, self.gate(Vec::new(), false), output_cap(window));
        let surroundings = blocking(move || {
            let gate = gate();
            [
                memory.index((cap / 6).min(4000)),
                Some(environment::summary(&root, status.as_deref(), (cap / 12).min(1100), &|path| {
                    gate.shows("ls", path)
                })),
            ]
        });
        let (surroundings, mut profiles) = tokio::join!(surroundings, self.profiles());
        // The tool's own description names these.
        profiles.retain(|name, _| !["explore", "review"].contains(&name.as_str()));
        let lines: String = profiles
            .iter()
            .take(cap / 600)
            .map(|(name, profile)| format!("\n- {name}: {}", profile.description))
            .collect();
        let (profiles, role) = (
            (!lines.is_empty()).then(|| format!("More profiles for task:{lines}")),
            state.origin.role.clone().unwrap_or_default(),
        );
        let told = || topics.iter().filter(|(_, text)| !text.is_empty());
        let (instructions, rest): (Vec<_>, Vec<_>) = told().partition(|(topic, _)| topic.starts_with(INSTRUCTIONS));
        let texts =
            |topics: Vec<&(String, String)>| topics.into_iter().map(|(_, text)| text.clone()).collect::<Vec<_>>();
        let parts = [
            [
                Some(role.system.unwrap_or(host_text::SYSTEM.trim_end().into())),
                state.origin.parent.as_ref().map(|_| host_text::SUBAGENT.into()),
            ]
            .into_iter()
            .flatten()
            .collect(),
            texts(instructions),
            surroundings.into_iter().chain([profiles]).flatten().collect(),
            texts(rest),
        ];
        let mut system = parts.concat().join("\n\n");
        self.setting.redactor().clean(&mut system);
        (system, told().map(|(topic, text)| (topic.clone(), content_id(text.as_bytes()))).collect())
    }
}
