//! The user's repository, as the owner of one session has it configured.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use reasonix_base::Umask;
use reasonix_proto::{Environment, authority::Mode, socket::Places};
use reasonix_sandbox::{SandboxInputs, SandboxPolicy, SandboxSettings};

use super::process::{GitError, checked_version, command, is_config_variable, run, run_for_text};

/// Settings under which git sees every change to a file, keeps an index in one file, and syncs what it stores.
const RELIABLE_SETTINGS: &[&str] = &[
    "core.ignoreStat=false",
    "core.trustctime=true",
    "core.checkStat=default",
    "core.untrackedCache=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "index.sparse=false",
    "submodule.recurse=false",
    "core.fsync=objects,reference",
    "core.fsyncMethod=batch",
];

/// What it takes to work on a session's repository. Making one reads nothing.
#[derive(Debug, Clone)]
pub struct RepositoryAccess {
    /// The user's checkout.
    pub checkout: PathBuf,
    /// What the session's commands get, before anything in it is made to lead to a worktree.
    pub env: Environment,
    /// The daemon's own folders.
    pub places: Arc<Places>,
    /// The config's `[sandbox]` table, which also confines git's filters.
    pub sandbox: SandboxSettings,
}

/// A repository that git has been found to work in.
pub struct Repository {
    pub(crate) access: RepositoryAccess,
    /// The git folder of the user's checkout.
    pub(crate) git_folder: PathBuf,
    /// The folder with the objects and refs. It differs from `git_folder` if the checkout is a linked worktree.
    pub(crate) common_folder: PathBuf,
    /// Every setting in force, in the order in which git reads them.
    pub(crate) config: Vec<ConfigEntry>,
    /// What the user's own programs get outside the sandbox, such as the one that signs commits.
    users_env: Option<Environment>,
}

/// One setting of git's.
pub(crate) struct ConfigEntry {
    pub scope: ConfigScope,
    /// The section and the name are in lower case.
    pub key: String,
    pub value: String,
}

/// Where a setting comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ConfigScope {
    /// The system's config, the user's, or a variable.
    Outside,
    Repository,
    /// The `config.worktree` of the user's checkout.
    Checkout,
}

impl RepositoryAccess {
    /// Asks git where the repository's folders are, and how it is configured.
    pub fn open(self) -> Result<Repository, GitError> {
        checked_version()?;
        if !self.checkout.join(".git").exists() {
            return Err(GitError::RepositoryGone(self.checkout));
        }
        let folders =
            run_for_text(self.git().args(["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir"]))?;
        let (git_folder, common_folder) = folders.split_once('\n').ok_or(GitError::NameNotUtf8)?;
        Ok(Repository {
            git_folder: dunce::canonicalize(git_folder)?,
            common_folder: dunce::canonicalize(common_folder)?,
            config: read_config(self.git())?,
            access: self,
            users_env: None,
        })
    }

    /// Git in the user's checkout, with the config that the session's owner has.
    pub fn git(&self) -> Command {
        let mut git = command(&self.checkout);
        // The daemon's own such variables are those of whichever client happened to start it.
        if !self.env.is_empty() {
            for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_config_variable)) {
                git.env_remove(name);
            }
        }
        git.envs(self.env.iter().filter(|(name, _)| is_config_variable(name)));
        Umask::of(&self.env).set_for(&mut git);
        git
    }

    /// What confines a command that may only read the user's checkout.
    pub(crate) fn read_only_policy(
        &self,
        temp: PathBuf,
        home: Option<&reasonix_sandbox::home::SessionHome>,
    ) -> SandboxPolicy {
        let inputs = SandboxInputs {
            places: &self.places,
            settings: &self.sandbox,
            env: &self.env,
            workspace: &self.checkout,
            mode: Mode::ReadOnly,
            temp,
            home,
            added_folders: &[],
            protected: &[],
            irreplaceable: &[],
            worktree: None,
        };
        inputs.into_policy()
    }
}

fn read_config(mut git: Command) -> Result<Vec<ConfigEntry>, GitError> {
    let listing = run(git.args(["config", "--list", "-z", "--show-scope"]), b"")?;
    let listing = String::from_utf8_lossy(&listing);
    let fields: Vec<&str> = listing.split('\0').collect();
    let parse = |[scope, setting]: &[&str; 2]| {
        // A key that has no value is a flag that is set.
        let (key, value) = setting.split_once('\n').unwrap_or((setting, "true"));
        let scope = match *scope {
            "local" => ConfigScope::Repository,
            "worktree" => ConfigScope::Checkout,
            _ => ConfigScope::Outside,
        };
        ConfigEntry { scope, key: key.into(), value: value.into() }
    };
    Ok(fields.as_chunks().0.iter().map(parse).collect())
}

impl Repository {
    /// The user's checkout.
    pub fn checkout(&self) -> &Path {
        &self.access.checkout
    }

    /// Gives the user's own programs this environment, which may have secrets that confined ones do not get.
    pub fn with_users_env(self, env: Environment) -> Self {
        Self { users_env: Some(env), ..self }
    }

    pub(crate) fn users_env(&self) -> Environment {
        self.users_env.as_ref().unwrap_or(&self.access.env).clone()
    }

    /// Git in the user's checkout, for work that reads and writes no working file.
    pub(crate) fn git(&self) -> Command {
        let mut git = self.access.git();
        git.args(RELIABLE_SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        git
    }

    /// Runs such work, and returns its output.
    pub(crate) fn ask(&self, arguments: &[&str]) -> Result<String, GitError> {
        run_for_text(self.git().args(arguments))
    }

    /// The id of the commit that a name stands for, if there is one.
    pub fn commit_named(&self, name: &str) -> Option<String> {
        self.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")]).ok()
    }

    /// The value in force for a key that is given in lower case.
    pub(crate) fn setting(&self, key: &str) -> Option<&str> {
        self.config.iter().rfind(|entry| entry.key == key).map(|entry| entry.value.as_str())
    }

    /// Whether a setting that is a flag is on.
    pub(crate) fn is_enabled(&self, key: &str) -> bool {
        self.setting(key).is_some_and(|value| ["true", "yes", "on", "1"].contains(&&*value.to_lowercase()))
    }

    /// The user's `core.hooksPath`. The last value in force is our own, which keeps git from running any hook.
    pub(crate) fn users_hooks_path(&self) -> Option<&str> {
        self.config.iter().filter(|entry| entry.key == "core.hookspath").nth_back(1).map(|entry| entry.value.as_str())
    }

    /// Whether there is a ref of this full name. One that is damaged counts.
    pub(crate) fn has_ref(&self, name: &str) -> Result<bool, GitError> {
        let is_listed = self.ask(&["for-each-ref", "--format=%(refname)", name])?.lines().any(|listed| listed == name);
        Ok(is_listed || self.common_folder.join(name).is_file())
    }

    /// Whether some objects are still on a remote, from which git fetches them as it needs them.
    pub(crate) fn is_partial_clone(&self) -> bool {
        self.config.iter().any(|entry| entry.key == "extensions.partialclone" || entry.key.ends_with(".promisor"))
    }

    /// Lets `git` fetch what a partial clone lacks, as it would for the user. Where it fetches from is the user's
    /// own config.
    pub(crate) fn allow_fetching(&self, git: &mut Command) {
        if self.is_partial_clone() {
            let is_for_transports = |name: &str| {
                ["SSH_", "GIT_SSH", "GIT_SSL_", "SSL_", "DBUS_", "XDG_"].iter().any(|start| name.starts_with(start))
                    || name.to_uppercase().ends_with("_PROXY")
            };
            git.envs(self.access.env.iter().filter(|(name, _)| is_for_transports(name)));
            git.env_remove("GIT_NO_LAZY_FETCH")
                .envs([("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh"), ("GIT_TERMINAL_PROMPT", "0")]);
        }
    }

    /// The submodule at `path`, if the user has it checked out.
    pub(crate) fn submodule(&self, path: &str) -> Option<Self> {
        RepositoryAccess { checkout: self.checkout().join(path), ..self.access.clone() }.open().ok()
    }

    /// Makes a commit as `git commit` would for the user, with their signature if they sign. No ref is moved.
    pub fn commit_as_user(&self, tree: &str, parent: &str, message: &str) -> Result<String, GitError> {
        let is_signed = self.is_enabled("commit.gpgsign");
        let commit = |identity: &[&str]| {
            let mut git = self.git();
            if is_signed {
                git.envs(self.users_env());
            }
            git.args(identity).args([
                "commit-tree",
                if is_signed { "--gpg-sign" } else { "--no-gpg-sign" },
                "-p",
                parent,
                tree,
            ]);
            Ok(String::from_utf8_lossy(&run(&mut git, message.as_bytes())?).trim().to_owned())
        };
        let has_identity = self.setting("user.email").is_some()
            || self.ask(&["-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT"]).is_ok();
        commit(if has_identity { &[] } else { &["-c", "user.name=reasonixd", "-c", "user.email=reasonixd@localhost"] })
    }

    /// Makes a commit in the user's name, or in ours if git knows of none. No ref is moved.
    pub(crate) fn commit_tree(&self, tree: &str, parent: &str, message: &str) -> Result<String, GitError> {
        let commit = |identity: &[&str]| {
            self.ask(&[identity, &["commit-tree", "--no-gpg-sign", "-p", parent, "-m", message, tree]].concat())
        };
        commit(&["-c", "user.useConfigOnly=true"])
            .or_else(|_| commit(&["-c", "user.name=reasonixd", "-c", "user.email=reasonixd@localhost"]))
    }
}
