//! Learns what the composer offers of a workspace: its commands, its history and its files.

use std::path::PathBuf;

use reasonix_proto::{
    input::{SlashCommand, Welcome},
    method::{WorkspaceFiles, WorkspaceGet, WorkspaceHistory, WorkspaceWatch},
};

use crate::{
    destination,
    destination::environment,
    tui::{
        app::{TerminalHandover, TuiApp},
        row::ALERT,
    },
};

impl TuiApp {
    /// Learns the workspace's commands, and the first time also its model and its history.
    pub fn load_workspace(&mut self) {
        self.daemon.call(WorkspaceGet { workspace: self.workspace(), env: environment() }, |app, welcome| {
            app.composer.commands.clone_from(&welcome.commands);
            // The folder that it was started in may be below its workspace, or be relative.
            if app.chat.view.is_none() {
                app.folder.clone_from(&welcome.workspace);
            }
            if app.workspace_queries.watched.insert(welcome.workspace.clone()) {
                app.watch_commands(welcome.workspace.clone(), welcome.commands.clone());
            }
            if app.welcome.is_none() && app.chat.view.is_none() {
                if welcome.needs_setup && app.is_new_chat && destination::host().is_none() {
                    app.handover = Some(TerminalHandover::SetUp);
                    return;
                }
                welcome.warnings.iter().for_each(|warning| app.chat.transcript.note(ALERT.not_bold(), warning));
            }
            if app.welcome.replace(welcome).is_none() {
                app.daemon.call(WorkspaceHistory { workspace: app.workspace() }, |app, earlier| {
                    app.composer.learn_history(earlier)
                });
            }
        });
    }

    fn watch_commands(&mut self, workspace: PathBuf, known: Vec<SlashCommand>) {
        self.daemon.try_call(
            WorkspaceWatch { workspace: workspace.clone(), env: environment(), known },
            |app, welcome| match welcome.ok().filter(|welcome| app.workspace() == welcome.workspace) {
                Some(Welcome { commands, .. }) => {
                    app.composer.commands.clone_from(&commands);
                    app.watch_commands(workspace, commands);
                }
                None => drop(app.workspace_queries.watched.remove(&workspace)),
            },
        );
    }

    pub fn find_files(&mut self) {
        let Some(query) = self.composer.file_query().map(String::from) else {
            return self.composer.files = Default::default();
        };
        if self.composer.files.0.as_ref() != Some(&query)
            && !std::mem::replace(&mut self.workspace_queries.is_finding_files, true)
        {
            self.daemon.try_call(
                WorkspaceFiles { workspace: self.workspace(), query: query.clone(), env: environment() },
                |app, files| {
                    (app.composer.files, app.workspace_queries.is_finding_files) =
                        ((Some(query), files.unwrap_or_default()), false);
                    app.find_files();
                },
            );
        }
    }
}
