//! The user's own slash commands: Markdown commands, skills, and subagent profiles.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use reasonix_base::blocking;
use reasonix_config::{Config, ResourceKind};
use reasonix_context::{
    resources::{ResourceDirs, ResourceFile},
    skills::{fill_command, fill_skill},
};
use reasonix_core::host_text::abridge;
use reasonix_proto::{Environment, Problem, family::SubagentRole, input::SlashCommand};
use reasonix_sandbox::{PathAccess, SandboxInputs, SandboxSettings, home::SessionHome};
use reasonix_session::ConfigLoader;

pub struct CustomCommand {
    pub command: SlashCommand,
    pub kind: CustomCommandKind,
    template: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CustomCommandKind {
    Command,
    Skill,
    Profile,
}

/// All of the user's commands, by name. A project's file counts only if `may_read` allows it.
pub fn all(dirs: &ResourceDirs, may_read: &dyn Fn(&Path) -> bool) -> BTreeMap<String, CustomCommand> {
    let mut found = BTreeMap::new();
    let mut add = |name: String, arguments: String, description: &str, kind, template| {
        let command = SlashCommand {
            name: name.replace(char::is_whitespace, "-"),
            arguments,
            description: abridge(description, 200),
        };
        found.entry(command.name.clone()).or_insert(CustomCommand { command, kind, template });
    };
    let profiles = dirs.profiles(may_read);
    for (resource, kind) in
        [(ResourceKind::Command, CustomCommandKind::Command), (ResourceKind::Skill, CustomCommandKind::Skill)]
    {
        for ResourceFile { name, document, .. } in dirs
            .read_files(resource, may_read)
            .into_iter()
            .filter(|each| kind == CustomCommandKind::Command || !profiles.contains_key(&each.name))
        {
            let description =
                document.text("description").unwrap_or(document.body.lines().next().unwrap_or_default().into());
            let hint = document
                .text("argument-hint")
                .map(|hint| format!("[{}]", hint.trim_matches(['[', ']', '"'])))
                .unwrap_or_default();
            add(name, hint, &description, kind, document.body);
        }
    }
    for (name, profile) in profiles.into_iter().filter(|(_, profile)| profile.role == SubagentRole::Worker) {
        let template =
            format!("Give this to a subagent with the profile {name:?}, and tell me its answer:\n$ARGUMENTS");
        add(name, "TASK".into(), &format!("Subagent: {}", profile.description), CustomCommandKind::Profile, template);
    }
    found
}

/// The message that the command of this name stands for, or `None` if there is no such command. The error is the
/// command itself, if it needs a task and was given none.
pub fn expand(
    dirs: &ResourceDirs,
    name: &str,
    arguments: &str,
    may_read: &dyn Fn(&Path) -> bool,
) -> Option<Result<String, SlashCommand>> {
    let CustomCommand { command, kind, template } = all(dirs, may_read).remove(name)?;
    let skills = if kind == CustomCommandKind::Command { BTreeMap::new() } else { dirs.skills(may_read) };
    Some(match skills.iter().find(|(known, _)| known.replace(char::is_whitespace, "-") == name) {
        Some((_, skill)) => Ok(dirs.load_skill(skill, arguments, may_read)),
        None if kind == CustomCommandKind::Profile && arguments.is_empty() => Err(command),
        None if kind == CustomCommandKind::Command => Ok(fill_command(&template, arguments)),
        None => Ok(fill_skill(&template, arguments)),
    })
}

/// `text`, or if that begins with one of the user's own commands, the message that the command stands for.
pub async fn with_command_expanded(
    configs: &ConfigLoader,
    folder: &Path,
    env: Option<&Environment>,
    text: String,
) -> Result<String, Problem> {
    let Some(line) = text.strip_prefix('/') else { return Ok(text) };
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let (name, arguments) = (name.to_owned(), arguments.trim().to_owned());
    let (workspace, _) = configs.load(folder.into()).await?;
    let env = env.cloned().unwrap_or_else(reasonix_proto::environment);
    match read_resources(configs, &workspace, &env, move |dirs, may_read| expand(&dirs, &name, &arguments, may_read))
        .await
    {
        Some(Err(command)) => Err(super::slash::lacks_arguments(&command.name, &command.arguments)),
        expanded => Ok(expanded.and_then(Result::ok).unwrap_or(text)),
    }
}

/// Reads the user's commands, skills or profiles on a blocking thread. A broken config does not hide them.
pub(super) async fn read_resources<T: Send + 'static>(
    configs: &ConfigLoader,
    workspace: &Path,
    env: &Environment,
    read: impl FnOnce(ResourceDirs, &dyn Fn(&Path) -> bool) -> T + Send + 'static,
) -> T {
    let places = configs.places();
    let config = configs.load(workspace.into()).await.map_or_else(|_| Config::defaults(places), |(_, config)| config);
    let dirs = ResourceDirs::of(places, workspace, env.get("HOME").map(PathBuf::from), &config);
    let (places, env, workspace) = (places.clone(), env.clone(), workspace.to_owned());
    blocking(move || {
        let home = SessionHome::find(&env, PathBuf::new()).map(SessionHome::without_caches);
        let inputs = SandboxInputs {
            places: &places,
            settings: &SandboxSettings {
                allow_read: [&config.sandbox.allow_read[..], &config.skills.paths].concat(),
                ..config.sandbox
            },
            env: &env,
            workspace: &workspace,
            mode: reasonix_proto::authority::Mode::ReadOnly,
            temp: PathBuf::new(),
            home: home.as_ref(),
            added_folders: &[],
            protected: &[],
            irreplaceable: &[],
            worktree: None,
        };
        let policy = inputs.into_policy();
        read(dirs, &|path| policy.access(path) != PathAccess::Hidden)
    })
    .await
}
