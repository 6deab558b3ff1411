//! Builds the gate that a session's calls pass, as things stand at that moment.

use std::{path::PathBuf, sync::Arc};

use reasonix_proto::authority::{Confinement, Mode};
use reasonix_sandbox::SandboxInputs;
use reasonix_tools::{SessionShell, gate::Gate};
use reasonix_workspace::{
    Workspace,
    worktree::{GitFolder, WorktreeManifest},
};

use crate::loaded::{LoadedSession, Rights};

/// Building a gate looks at many files, so each method gives a closure, which is called on a blocking thread.
pub struct GateBuilder {
    pub shell: Arc<SessionShell>,
    pub temp_folder: PathBuf,
}

impl GateBuilder {
    /// The gate for what the host itself reads on the model's behalf, such as instructions and skills.
    pub fn for_reading(&self, session: &LoadedSession) -> impl FnOnce() -> Gate + Send + use<> {
        self.for_call(session, Vec::new(), false)
    }

    /// `nested_repositories` are the `.git` entries below the top one. Only a command may write the tools' caches.
    pub fn for_call(
        &self,
        session: &LoadedSession,
        nested_repositories: Vec<PathBuf>,
        is_command: bool,
    ) -> impl FnOnce() -> Gate + Send + use<> {
        let (shell, temp) = (self.shell.clone(), self.temp_folder.clone());
        let (places, mut env, home) = (session.env.places().clone(), session.env.for_commands(), session.env.home());
        let config = session.config();
        let root = session.state().root().to_owned();
        let Rights { mode, is_in_ask_mode, .. } = session.rights();
        let has_worktree = session.state().origin.worktree.is_some();
        move || {
            let worktree = has_worktree.then(|| WorktreeManifest::of(&root)).flatten().map(Arc::new);
            let view = worktree.as_ref().map(|manifest| manifest.view(GitFolder::Goal));
            worktree.iter().for_each(|manifest| manifest.adapt_env(&mut env));
            let inputs = SandboxInputs {
                places: &places,
                settings: &config.sandbox,
                env: &env,
                workspace: &root,
                mode,
                temp,
                caches: if is_command { shell.caches(&env) } else { &[] },
                nested_repositories: &nested_repositories,
                worktree: view.clone(),
            };
            let holds_home = inputs.workspace_contains_home();
            let caution = match mode {
                Mode::ReadOnly => is_in_ask_mode.then_some("the session is in ask mode"),
                _ => holds_home.then_some("the workspace contains the home folder"),
            };
            Gate {
                sandbox_policy: inputs.into_policy(),
                workspace: Workspace::new(root, home, view),
                worktree,
                mode,
                policy: config.policy.clone(),
                sandbox: if config.sandbox.is_enabled { reasonix_sandbox::available() } else { Confinement::None },
                holds_home,
                caution,
            }
        }
    }
}
