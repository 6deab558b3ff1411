//! Builds the gate that a session's calls pass, as things stand at that moment.

use std::{
    path::PathBuf,
    sync::{Arc, Once, OnceLock},
};

use reasonix_config::Config;
use reasonix_core::policy::HostVerdict;
use reasonix_proto::authority::{Confinement, Mode};
use reasonix_sandbox::{SandboxInputs, SandboxSettings, home::SessionHome};
use reasonix_tools::{
    gate::Gate,
    network::{HostRules, Registries},
};
use reasonix_workspace::{
    PathsToProtect, Workspace,
    worktree::{GitFolder, WorktreeManifest},
};

use crate::loaded::{LoadedSession, Rights};

const LAPSED_GUARDS: &str = "the project's settings have changed since `rx trust`, so its guard hooks no longer run";

/// Building a gate looks at many files, so each method gives a closure, which is called on a blocking thread.
pub struct GateBuilder {
    temp_folder: PathBuf,
    home_folder: PathBuf,
    found: Arc<UsersSetup>,
}

/// What is found out once of the user's own set-up.
struct UsersSetup {
    home: OnceLock<Option<Arc<SessionHome>>>,
    home_preparation: Once,
    registries: OnceLock<Arc<Registries>>,
}

impl GateBuilder {
    pub fn new(temp_folder: PathBuf, home_folder: PathBuf) -> Self {
        let found = UsersSetup { home: OnceLock::new(), home_preparation: Once::new(), registries: OnceLock::new() };
        Self { temp_folder, home_folder, found: found.into() }
    }

    /// The gate for what the host itself reads on the model's behalf, such as instructions and skills.
    pub fn for_reading(&self, session: &LoadedSession) -> impl FnOnce() -> Gate + Send + use<> {
        self.for_call(session, PathsToProtect::default(), false, None)
    }

    /// What decides on the hosts that the session's commands and fetches may reach.
    pub fn host_rules(&self, session: &LoadedSession) -> HostRules {
        let (origin, env) = (&session.state().origin, session.env.with_secrets());
        let registries = self.found.registries.get_or_init(|| {
            let writable =
                [&[origin.workspace.clone(), session.env.places().data.clone()], &origin.added_folders[..]].concat();
            Registries::of(session.env.for_commands(), &writable).into()
        });
        HostRules {
            policy: session.config().policy.clone(),
            registries: registries.clone(),
            answered: session.state().peer_surfaces.answered_hosts.clone(),
            is_unattended: session.rights().unattended,
            env,
        }
    }

    /// For a command, this also makes the session's own home folder. `copy` has the files and the temp folder of a copy
    /// that a check runs in.
    pub fn for_call(
        &self,
        session: &LoadedSession,
        to_protect: PathsToProtect,
        is_command: bool,
        copy: Option<(PathBuf, PathBuf)>,
    ) -> impl FnOnce() -> Gate + Send + use<> {
        let (found, home_folder) = (self.found.clone(), self.home_folder.clone());
        let (places, mut env, users_home) =
            (session.env.places().clone(), session.env.for_commands(), session.env.home());
        let (config, redactor, origin) = (session.config(), session.env.redactor(), &session.state().origin);
        let (added_folders, has_worktree) = (origin.added_folders.clone(), origin.worktree.is_some() || copy.is_some());
        let (root, temp) = copy.unwrap_or_else(|| (session.state().root().to_owned(), self.temp_folder.clone()));
        let Rights { mode, is_in_ask_mode, .. } = session.rights();
        let mut policy = config.policy.clone();
        if let Some(role) = &origin.role {
            policy.only.extend(role.only.iter().flat_map(|rule| rule.parse()));
            policy.deny.extend(role.deny.iter().flat_map(|rule| rule.parse()));
        }
        move || {
            let worktree = has_worktree.then(|| WorktreeManifest::of(&root)).flatten().map(Arc::new);
            let view = worktree.as_ref().map(|manifest| manifest.view(GitFolder::Goal));
            let sandbox = if config.sandbox.is_enabled { reasonix_sandbox::available() } else { Confinement::None };
            let home = found.home.get_or_init(|| SessionHome::find(&env, home_folder).map(Arc::new)).clone();
            let mut home = home.filter(|home| !home.is_inside(&root));
            let uses_home = is_command && sandbox != Confinement::None;
            if !uses_home {
                // With no command yet, there is nothing of the session's own in any cache.
                home = home.map(|home| {
                    if found.home_preparation.is_completed() {
                        home
                    } else {
                        Arc::new(SessionHome::clone(&home).with_caches_read_only())
                    }
                });
            }
            let users_env = env.clone();
            worktree.iter().for_each(|manifest| manifest.adapt_env(&mut env));
            // The settings in force are those of the user's checkout, and a worktree's are only its work.
            let settings_files =
                Config::settings_files(&root).filter(|file| !has_worktree || file.ends_with("reasonix.toml"));
            let guarded: Vec<PathBuf> = settings_files.chain(config.hooks.scripts_in(&root)).collect();
            let irreplaceable = if has_worktree { Vec::new() } else { to_protect.irreplaceable };
            let allow_read = [&config.sandbox.allow_read[..], &config.skills.paths].concat();
            let inputs = SandboxInputs {
                places: &places,
                settings: &SandboxSettings { allow_read, ..config.sandbox.clone() },
                env: &env,
                workspace: &root,
                mode,
                temp,
                home: home.as_deref(),
                added_folders: &added_folders,
                protected: &[&to_protect.nested_repositories[..], &guarded].concat(),
                irreplaceable: &irreplaceable,
                worktree: view.clone(),
            };
            let holds_home = inputs.workspace_contains_home();
            let caution = match mode {
                Mode::ReadOnly => is_in_ask_mode.then_some("the session is in ask mode"),
                _ => holds_home.then_some("the workspace contains the home folder"),
            };
            let sandbox_policy = inputs.into_policy();
            if let Some(home) = home.as_ref().filter(|_| uses_home) {
                found.home_preparation.call_once(|| {
                    let prepared = home.prepare(&users_env, &sandbox_policy);
                    prepared.unwrap_or_else(|error| tracing::warn!(%error, "cannot make the session's home folder"))
                });
            }
            Gate {
                sandbox_policy,
                workspace: Workspace::new(root, users_home, view),
                worktree,
                mode,
                policy,
                home,
                guarded,
                irreplaceable,
                redactor,
                fetched_host: HostVerdict::Unlisted,
                sandbox,
                holds_home,
                caution: caution.or(config.have_guards_lapsed.then_some(LAPSED_GUARDS)),
            }
        }
    }
}
