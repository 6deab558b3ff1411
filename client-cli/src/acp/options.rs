//! The editor's menus of modes, models and commands. They are the daemon's own slash commands, in another form.

use std::sync::Arc;

use agent_client_protocol::v1::{
    schema as acp,
    schema::{SessionConfigOptionCategory as Category, SessionUpdate},
};
use reasonix_proto::{
    Code, Problem,
    input::{Choice, Show, SlashCommand},
    method::{SessionGet, WorkspaceGet, WorkspaceWatch},
};

use super::thread::EditorThread;
use crate::destination;

pub const MODE: &str = "mode";
const PLAN: &str = "plan";
/// An option's id and name, and the command that lists its choices.
const MENUS: [(&str, &str, &str, Category); 3] = [
    (MODE, "Mode", "/permissions", Category::Mode),
    ("model", "Model", "/model", Category::Model),
    ("effort", "Effort", "/effort", Category::ThoughtLevel),
];
/// Slash commands that are not offered: an editor has its own way to do them, or cannot draw them.
const HIDDEN: [&str; 5] = ["new", "resume", "detach", "export", "rewind"];

impl EditorThread {
    async fn is_planning(&self) -> Result<bool, Problem> {
        Ok(self.link.call(SessionGet { id: self.id }).await?.overview().authority.plan)
    }

    async fn choices(&self, id: &str, command: &str) -> Result<Vec<Choice>, Problem> {
        let Some(Show::Choice { mut options, .. }) = self.send_input(command.into()).await?.show else {
            return Ok(Vec::new());
        };
        if id == MODE {
            let (detail, current) = ("Only reads, until you approve a plan".into(), self.is_planning().await?);
            options.iter_mut().for_each(|option| option.current &= !current);
            options.push(Choice { label: PLAN.into(), detail, current, input: "/plan".into() });
        }
        Ok(options)
    }

    /// The menus. Modes are given both as session modes and as a config option, since editors differ in which they
    /// know.
    pub async fn options(&self) -> Result<(Option<acp::SessionModeState>, Vec<acp::SessionConfigOption>), Problem> {
        let (mut modes, mut options) = (None, Vec::new());
        for (id, name, command, category) in MENUS {
            let choices = self.choices(id, command).await?;
            let Some(current) = choices.iter().find(|choice| choice.current).map(|choice| choice.label.clone()) else {
                continue;
            };
            let described = || {
                choices
                    .iter()
                    .map(|choice| (choice.label.clone(), Some(choice.detail.clone()).filter(|text| !text.is_empty())))
            };
            if id == MODE {
                let all =
                    described().map(|(label, detail)| acp::SessionMode::new(label.clone(), label).description(detail));
                modes = Some(acp::SessionModeState::new(current.clone(), all.collect()));
            }
            let all = described()
                .map(|(label, detail)| acp::SessionConfigSelectOption::new(label.clone(), label).description(detail));
            options
                .push(acp::SessionConfigOption::select(id, name, current, all.collect::<Vec<_>>()).category(category));
        }
        Ok((modes, options))
    }

    pub async fn set(&self, id: &str, value: &str) -> Result<Vec<acp::SessionConfigOption>, Problem> {
        let unknown = || {
            Problem::new(Code::InvalidParams, format!("{value:?} is no choice of {id:?}"), "Pick one from its menu.")
        };
        let (.., command, _) = MENUS.iter().find(|menu| menu.0 == id).ok_or_else(unknown)?;
        let chosen =
            self.choices(id, command).await?.into_iter().find(|choice| choice.label == value).ok_or_else(unknown)?;
        if !chosen.current {
            self.send_input(chosen.input).await?;
            if id == MODE && value != PLAN && self.is_planning().await? {
                self.send_input("/plan".into()).await?;
            }
        }
        Ok(self.options().await?.1)
    }

    pub async fn announce_options(&self) {
        let Ok((modes, options)) = self.options().await else { return };
        let mode =
            modes.map(|modes| SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(modes.current_mode_id)));
        let all = SessionUpdate::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(options));
        mode.into_iter().chain([all]).for_each(|update| self.send_update(update));
    }

    /// Keeps the editor's list of commands up to date.
    pub async fn offer_commands(self: Arc<Self>) -> Result<(), Problem> {
        let (workspace, env) = (self.workspace.clone(), destination::environment());
        let mut known = self.link.call(WorkspaceGet { workspace: workspace.clone(), env: env.clone() }).await?.commands;
        loop {
            let offered =
                known.iter().filter(|command| !HIDDEN.contains(&command.name.as_str())).map(command).collect();
            self.send_update(SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(offered)));
            let watch = WorkspaceWatch { workspace: workspace.clone(), env: env.clone(), known };
            let changed = self.link.retry_until_answered(|client| {
                let watch = watch.clone();
                async move { client.call(watch).await }
            });
            known = changed.await?.commands;
        }
    }
}

fn command(SlashCommand { name, arguments, description }: &SlashCommand) -> acp::AvailableCommand {
    let input = acp::AvailableCommandInput::Unstructured(acp::UnstructuredCommandInput::new(arguments));
    acp::AvailableCommand::new(name, description).input((!arguments.is_empty()).then_some(input))
}
