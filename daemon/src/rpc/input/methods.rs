//! `session.input`, and the methods that tell a client what can be typed.

use std::{path::PathBuf, sync::Arc, time::Duration};

use reasonix_base::blocking;
use reasonix_config::ConfigStamp;
use reasonix_context::resources::ResourceDirs;
use reasonix_core::{Adjustment, UserCommand};
use reasonix_proto::{
    Code, Problem,
    input::{Effect, Welcome},
    method::{SessionInput, WorkspaceGet, WorkspaceWatch},
};
use reasonix_session::SessionRequest;
use reasonix_workspace::root_for;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout_at},
};

use super::{
    context::{InputContext, InputMethods},
    watcher::watch_paths,
};
use crate::rpc::params::{checked_text, store_images};

/// A client that has lost interest holds a watcher no longer than this.
const LONGEST_WATCH: Duration = Duration::from_secs(600);
/// An editor saves in several steps, so the files are read only after this pause.
const PAUSE_AFTER_EDIT: Duration = Duration::from_millis(50);
/// How often the files are read when they cannot be watched.
const POLL_INTERVAL: Duration = Duration::from_secs(5);

/// What a line is, by how it begins.
#[derive(Debug, PartialEq, Eq)]
enum TypedLine<'a> {
    SlashCommand { name: &'a str, arguments: &'a str },
    ShellCommand(&'a str),
    Note(&'a str),
    Message,
}

impl<'a> TypedLine<'a> {
    fn of(text: &'a str) -> Self {
        match text.split_at_checked(1).unwrap_or_default() {
            ("/", rest) => {
                let (name, arguments) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
                // A second slash makes it a path.
                if name.contains('/') {
                    Self::Message
                } else {
                    Self::SlashCommand { name, arguments: arguments.trim() }
                }
            }
            // With a bracket it is a Markdown image, unless that is the shell's own test.
            ("!", command) if !command.starts_with('[') || command.starts_with("[ ") || command.starts_with("[[ ") => {
                Self::ShellCommand(command.trim())
            }
            // A heading with text under it, `#123` and `#[test]` are messages.
            ("#", note) if note.starts_with(|c: char| c.is_alphabetic() || c == ' ') && !note.trim().contains('\n') => {
                Self::Note(note.trim())
            }
            _ => Self::Message,
        }
    }
}

impl InputMethods {
    pub async fn input(
        self,
        SessionInput { id, workspace, add_dirs, text, images, excerpts, env }: SessionInput,
    ) -> Result<Effect, Problem> {
        let text = checked_text("message", text)?;
        let directory = self.sessions.directory.clone();
        let add_dirs = add_dirs
            .iter()
            .map(|folder| if folder.starts_with("~") { folder.clone() } else { workspace.join(folder) })
            .collect();
        let (workspace, session) = match id {
            Some(id) => directory.view(id).await.map(|view| (view.overview().workspace.clone(), Some(view)))?,
            None => (blocking(move || root_for(&workspace)).await?, None),
        };
        let images = store_images(&self.sessions.blobs, images).await?;
        let env = env.unwrap_or_else(reasonix_proto::environment);
        let mut input = InputContext { methods: self, session, workspace, env, add_dirs, images, excerpts };
        let effect = match TypedLine::of(&text) {
            TypedLine::SlashCommand { name, arguments } => input.run_slash_command(name, arguments).await,
            TypedLine::ShellCommand(command) => {
                input.command(UserCommand::Run(checked_text("command", command.into())?)).await
            }
            TypedLine::Note(note) => input.remember(note).await,
            TypedLine::Message => input.say(text.clone(), Adjustment::default()).await,
        };
        // A session that was made for input which then failed has nothing in it.
        if let (None, Err(_), Some(made)) = (id, &effect, &input.session) {
            let _ = directory.send(made.id(), SessionRequest::Remove).await;
        }
        effect.map(|effect| Effect { session: input.session.filter(|view| Some(view.id()) != id), ..effect })
    }

    pub async fn welcome(self, WorkspaceGet { workspace, env }: WorkspaceGet) -> Result<Welcome, Problem> {
        let env = env.unwrap_or_else(reasonix_proto::environment);
        let (workspace, config) = self.configs.load(workspace).await?;
        let model = config.model(None, &env).map(|model| model.reference());
        let warning = model
            .as_ref()
            .err()
            .map(|problem| format!("{problem}. {}", problem.hint))
            .or(config.untrusted_warning.clone());
        let needs_setup = config.needs_setup(&env);
        let input = InputContext {
            methods: self,
            session: None,
            workspace: workspace.clone(),
            env,
            add_dirs: Vec::new(),
            images: Vec::new(),
            excerpts: Vec::new(),
        };
        Ok(Welcome {
            max_image_bytes: reasonix_workspace::image::MAX_BYTES,
            workspace,
            model: model.ok(),
            needs_setup,
            permission_mode: config.mode,
            warnings: Vec::from_iter(warning),
            commands: input.slash_commands().await,
        })
    }

    /// Answers when an edit to the files that slash commands come from has changed those commands.
    pub async fn watch_commands(
        self,
        WorkspaceWatch { workspace, env, known }: WorkspaceWatch,
    ) -> Result<Welcome, Problem> {
        let deadline = Instant::now() + LONGEST_WATCH;
        let edited = Arc::new(Notify::new());
        loop {
            let client = match self.configs.client_context(workspace.clone(), env.clone()).await {
                // A config is often broken in the middle of being edited.
                Err(problem) if problem.code == Code::Config && Instant::now() < deadline => {
                    sleep(POLL_INTERVAL).await;
                    continue;
                }
                client => client?,
            };
            let places = self.configs.places();
            let dirs =
                ResourceDirs::of(places, &client.workspace, client.env.get("HOME").map(PathBuf::from), &client.config);
            let config_files = ConfigStamp::files(places, &client.workspace, Some(&client.config));
            let paths = dirs.folders().chain(config_files).chain([self.peers.servers.folder().into()]).collect();
            // The watcher is made anew each time, since an edit may have made a folder that could not be watched before.
            let notifier = edited.clone();
            let watcher = blocking(move || watch_paths(paths, notifier)).await;
            let welcome = self.clone().welcome(WorkspaceGet { workspace: workspace.clone(), env: env.clone() }).await?;
            if welcome.commands != known || Instant::now() >= deadline {
                return Ok(welcome);
            }
            let _ = timeout_at(
                if watcher.is_some() { deadline } else { Instant::now() + POLL_INTERVAL },
                edited.notified(),
            )
            .await;
            sleep(PAUSE_AFTER_EDIT).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::TypedLine::{self, *};

    #[test]
    fn a_line_is_told_by_how_it_begins() {
        for (text, expected) in [
            ("/model  pro ", SlashCommand { name: "model", arguments: "pro" }),
            ("/goal fix src/a.rs", SlashCommand { name: "goal", arguments: "fix src/a.rs" }),
            ("/etc/hosts is wrong", Message),
            (" /help", Message),
            ("! ls", ShellCommand("ls")),
            ("![ -f a ] && ls", ShellCommand("[ -f a ] && ls")),
            ("![a picture](a.png)", Message),
            ("# use tabs", Note("use tabs")),
            ("# Title\ntext", Message),
            ("#123 is broken", Message),
            ("#[test] fails", Message),
            ("é", Message),
        ] {
            assert_eq!(TypedLine::of(text), expected, "{text:?}");
        }
    }
}
