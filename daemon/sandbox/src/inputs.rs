//! Works out a session's sandbox policy from its config, its environment and its workspace.

use std::{
    fs,
    path::{Path, PathBuf},
};

use reasonix_base::{files::resolve, variables::expand_fully};
use reasonix_proto::{Environment, authority::Mode, socket::Places};

use crate::{
    home::{HomeMounting, SessionHome, tool_config::has_secrets},
    path_rule::{PathAccess, PathRule},
    policy::SandboxPolicy,
    settings::SandboxSettings,
    worktree_view::WorktreeView,
};

/// Where credentials are kept, under the home folder.
const CREDENTIALS: &[&str] = &[
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".git-credentials",
    ".password-store",
    ".vault-token",
    ".terraform.d",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".cache/huggingface/token",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/op",
    ".config/chromium",
    ".config/google-chrome",
    ".config/BraveSoftware",
    ".config/microsoft-edge",
    ".mozilla",
    "snap/chromium",
    "snap/firefox",
    ".local/share/keyrings",
    "Library/Application Support/Arc",
    "Library/Application Support/BraveSoftware",
    "Library/Application Support/Chromium",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
    "Library/Application Support/Microsoft Edge",
    "Library/Containers/com.apple.Safari",
    "Library/Cookies",
    "Library/Keychains",
    "Library/Safari",
    // Other agents' keys, and ours when they are not the home in use.
    ".codex",
    ".claude.json",
    ".claude/.credentials.json",
    ".reasonix",
    ".config/reasonixd",
    ".local/share/reasonixd",
    "Library/Application Support/reasonixd",
];
/// Variables that name a socket which leads out of the sandbox, or a folder of such sockets.
const SOCKET_VARIABLES: &[&str] = &["SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "DOCKER_HOST", "GNUPGHOME"];
/// The folders of a config folder that stay readable, because skills and extensions bring scripts and files.
const READABLE_CONFIG_FOLDERS: [&str; 2] = ["skills", "plugins"];

/// All that a session's [`SandboxPolicy`] depends on, besides what is on disk.
pub struct SandboxInputs<'a> {
    /// The daemon's own folders, which are hidden.
    pub places: &'a Places,
    /// The config's `[sandbox]` table.
    pub settings: &'a SandboxSettings,
    /// The environment that the session's commands get.
    pub env: &'a Environment,
    /// The folder that the session works in.
    pub workspace: &'a Path,
    /// The session's mode. In `read-only`, the workspace cannot be written.
    pub mode: Mode,
    /// The session's own temp folder.
    pub temp: PathBuf,
    /// What commands have of the user's home folder. With none, they can read all of it but credentials.
    pub home: Option<&'a SessionHome>,
    /// The other folders that the session may work in.
    pub added_folders: &'a [PathBuf],
    /// What else is read-only in the workspace, such as its settings and the `.git` of each repository inside it.
    pub protected: &'a [PathBuf],
    /// What is read-only because no checkpoint could bring it back, unless `allow_write` names it.
    pub irreplaceable: &'a [PathBuf],
    /// How commands see the workspace, if it is a goal's worktree.
    pub worktree: Option<WorktreeView>,
}

impl SandboxInputs<'_> {
    /// Whether the workspace is a home folder, or contains one.
    pub fn workspace_contains_home(&self) -> bool {
        self.homes().iter().any(|home| home.starts_with(self.workspace))
    }

    /// The policy, for the files and folders that exist now.
    pub fn into_policy(mut self) -> SandboxPolicy {
        let homes = self.homes();
        if self.mode == Mode::ReadOnly
            && let Some(view) = &mut self.worktree
        {
            view.overlay_work = None;
            view.linked_folders.iter_mut().for_each(|folder| folder.access = PathAccess::Read);
        }
        // A checkout that contains the home folder also contains the user's toolchains, and cannot be hidden.
        let checkout = self.worktree.iter().map(|view| view.checkout.clone());
        let hidden_checkout = checkout.filter(|checkout| !homes.iter().any(|home| home.starts_with(checkout)));
        let work_access = if self.mode == Mode::ReadOnly { PathAccess::Read } else { PathAccess::Work };
        let forbidden = self.expand_all(&self.settings.forbid_read);
        let (allow_write, allow_read) =
            (self.expand_all(&self.settings.allow_write), self.expand_all(&self.settings.allow_read));
        let work_folders = [&[self.workspace.to_owned()], self.added_folders, &allow_write].concat();
        let is_outside_work = |path: &PathBuf| {
            resolve(path).is_ok_and(|real| {
                !work_folders.iter().any(|folder| real.starts_with(folder) || path.starts_with(folder))
            })
        };
        let is_allowed_by_name = |path: &PathBuf| {
            allow_write.iter().any(|allowed| {
                allowed != self.workspace && allowed.starts_with(self.workspace) && path.starts_with(allowed)
            })
        };
        let caches = self.home.iter().flat_map(|home| &home.caches).filter(|cache| is_outside_work(&cache.folder));
        let mounting = self
            .home
            .filter(|home| home.are_caches_used && !home.caches.is_empty())
            .map(|home| HomeMounting::available(&home.folders.storage));
        let has_overlays = mounting == Some(HomeMounting::WithOverlays);
        let (own_caches, cache_secrets): (Vec<PathBuf>, Vec<Vec<PathBuf>>) = caches
            .filter(|cache| has_overlays || mounting.is_none() || cache.is_read_by_stand_in())
            .map(|cache| (cache.folder.clone(), cache.secret_files()))
            .unzip();
        let is_outside_caches = |path: &PathBuf| !own_caches.iter().any(|cache| path.starts_with(cache));
        let toolchains = self.home.iter().flat_map(|home| &home.toolchains).chain(&allow_read).cloned();
        let mut credentials: Vec<PathBuf> =
            homes.iter().flat_map(|home| credentials_in(home)).chain(cache_secrets.concat()).collect();
        credentials.retain(|path| !allow_read.contains(path));
        let paths_by_access = [
            (work_access, work_folders.clone()),
            (PathAccess::Read, toolchains.filter(is_outside_work).filter(is_outside_caches).collect()),
            (if has_overlays { PathAccess::CopyOnWrite } else { PathAccess::Read }, own_caches.clone()),
            (PathAccess::Read, self.protected_project_paths()),
            (PathAccess::Read, self.irreplaceable.iter().filter(|path| !is_allowed_by_name(path)).cloned().collect()),
            (
                PathAccess::Read,
                self.expand_all(&self.settings.forbid_write)
                    .into_iter()
                    .filter(|path| !is_outside_work(path))
                    .collect(),
            ),
            (PathAccess::Read, self.needed_in_tmp()),
            (PathAccess::Hidden, self.daemon_paths()),
            (PathAccess::Hidden, credentials),
            (PathAccess::Hidden, self.sockets()),
            (PathAccess::Hidden, forbidden.clone()),
            (PathAccess::Hidden, hidden_checkout.collect()),
        ];
        let linked_folders = self.worktree.iter().flat_map(|view| &view.linked_folders);
        let mut rules: Vec<PathRule> =
            linked_folders.filter_map(|folder| PathRule::at(&folder.real, folder.access)).collect();
        let own_folders: Vec<PathBuf> =
            rules.iter().map(|rule| rule.path.clone()).chain([self.workspace.into()]).collect();
        for (access, paths) in paths_by_access {
            rules.extend(paths.iter().filter_map(|path| PathRule::at(path, access)));
        }
        rules.sort();

        let mut policy = SandboxPolicy {
            rules: Vec::new(),
            temp: self.temp.clone(),
            home: self.home.map(|home| home.folders.clone()),
            network: self.settings.network,
            local_ports: Vec::new(),
            worktree: None,
        };
        for rule in rules {
            // Of two rules for one path, the stricter sorts last and wins.
            policy.rules.pop_if(|last| last.path == rule.path);
            // Inside a hidden folder, only the workspace and what belongs to it show through.
            if policy.access(&rule.path) != PathAccess::Hidden || own_folders.contains(&rule.path) {
                policy.rules.push(rule);
            }
        }
        policy.rules.extend(self.readable_config_folders(&policy, &forbidden));
        policy.rules.sort();
        // The home folder comes last, so that all which has a rule of its own shows through it.
        if self.home.is_some() {
            let uncovered: Vec<&PathBuf> =
                homes.iter().filter(|home| home.parent().is_some() && policy.rule_for(home).is_none()).collect();
            policy.rules.extend(uncovered.into_iter().filter_map(|home| PathRule::at(home, PathAccess::Hidden)));
            policy.rules.sort();
        }
        if let Some(mut view) = self.worktree {
            view.overlays.retain(|overlay| policy.access(&overlay.mount_point) != PathAccess::Hidden);
            policy.worktree = Some(view);
        }
        policy
    }

    /// The session's home folder and the daemon's.
    fn homes(&self) -> Vec<PathBuf> {
        let homes = self.env.get("HOME").map(PathBuf::from).into_iter().chain(std::env::home_dir());
        let mut homes: Vec<PathBuf> = homes.filter_map(|home| dunce::canonicalize(home).ok()).collect();
        homes.dedup();
        homes
    }

    /// What stays read-only in a project: its config and git's folders, which could start programs outside the sandbox.
    fn protected_project_paths(&self) -> Vec<PathBuf> {
        let dot_git = self.workspace.join(".git");
        let mut paths = self.protected.to_vec();
        paths.extend(self.added_folders.iter().map(|folder| folder.join(".git")));
        // In a worktree or a submodule, `.git` is a file that points to the real folder. A goal's own may be written.
        if self.worktree.is_none()
            && let Ok(pointer) = fs::read_to_string(&dot_git)
            && let Some(git_folder) = pointer.strip_prefix("gitdir:")
        {
            let git_folder = self.workspace.join(git_folder.trim());
            if let Ok(common_folder) = fs::read_to_string(git_folder.join("commondir")) {
                paths.push(git_folder.join(common_folder.trim()));
            }
            paths.push(git_folder);
        }
        // The host rewrites the pointer of a worktree that is not mounted around each command, and so needs no guard.
        if self.worktree.as_ref().is_none_or(|view| view.is_mounted) {
            paths.push(dot_git);
        }
        paths.push(self.workspace.join("reasonix.toml"));
        paths
    }

    /// The `PATH` folders under `/tmp`, which the session's private `/tmp` would otherwise cover.
    fn needed_in_tmp(&self) -> Vec<PathBuf> {
        let needed = self.env.get("PATH").into_iter().flat_map(std::env::split_paths);
        needed
            .filter(|path| path.starts_with("/tmp") && path != Path::new("/tmp") && !path.starts_with(self.workspace))
            .collect()
    }

    /// The daemon's config, keys, store and socket.
    fn daemon_paths(&self) -> Vec<PathBuf> {
        let mut paths = vec![self.places.data.clone()];
        paths.extend(self.places.socket.parent().map(PathBuf::from));
        for folder in self.places.config_folders() {
            if !self.workspace.starts_with(folder) {
                paths.push(folder.to_owned());
            }
            // Either file may be a link to a place outside the folder.
            paths.extend([folder.join("config.toml"), folder.join(".env")]);
        }
        paths
    }

    /// What the [`SOCKET_VARIABLES`] name, unless hiding it would hide the workspace or all of `/tmp`.
    fn sockets(&self) -> Vec<PathBuf> {
        SOCKET_VARIABLES
            .iter()
            .filter_map(|name| self.env.get(*name))
            .map(|address| PathBuf::from(address.trim_start_matches("unix://")))
            .filter(|path| path.is_absolute() && !self.workspace.starts_with(path) && path != Path::new("/tmp"))
            .collect()
    }

    /// Rules that open the [`READABLE_CONFIG_FOLDERS`] again, where only the config folder's own rule hides them.
    fn readable_config_folders(&self, policy: &SandboxPolicy, forbidden: &[PathBuf]) -> Vec<PathRule> {
        let forbidden: Vec<PathBuf> = forbidden.iter().filter_map(|path| resolve(path).ok()).collect();
        let may_be_opened = |PathRule { path, .. }: &PathRule| {
            let is_hidden_by_parent = policy
                .rule_for(path)
                .is_some_and(|rule| rule.access == PathAccess::Hidden && Some(&*rule.path) == path.parent());
            // The folder may be a link to some other hidden path.
            let has_its_own_name = READABLE_CONFIG_FOLDERS.iter().any(|name| path.ends_with(name));
            let is_forbidden = forbidden.iter().any(|other| other.starts_with(path) || path.starts_with(other));
            is_hidden_by_parent && has_its_own_name && !is_forbidden
        };
        let folders =
            self.places.config_folders().flat_map(|folder| READABLE_CONFIG_FOLDERS.map(|name| folder.join(name)));
        folders.filter_map(|folder| PathRule::at(&folder, PathAccess::Read)).filter(may_be_opened).collect()
    }

    /// Fills in `${NAME}`, `${NAME:-fallback}` and `~` in paths from the config, and makes them absolute.
    ///
    /// A path with a variable that has no value is dropped, since it could otherwise become `/`.
    fn expand_all(&self, paths: &[String]) -> Vec<PathBuf> {
        let expand = |path: &String| {
            let path = path.trim().strip_prefix('~').map_or(path.trim().into(), |rest| format!("${{HOME}}{rest}"));
            let path = self.workspace.join(expand_fully(&path, &mut |name| self.env.get(name).cloned())?);
            Some(self.worktree.as_ref().map_or(path.clone(), |view| view.own_path(&path)))
        };
        paths.iter().filter_map(expand).collect()
    }
}

fn credentials_in(home: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = CREDENTIALS.iter().map(|name| home.join(name)).collect();
    // It is hidden even where the user has opened their whole home folder.
    let npmrc = home.join(".npmrc");
    if fs::read_to_string(&npmrc).is_ok_and(|text| has_secrets(&text)) {
        paths.push(npmrc);
    }
    paths
}

#[cfg(all(test, unix))]
mod tests {
    use PathAccess::{Hidden, Read, Work};

    use super::*;

    /// Makes each path of `expected` as a file, under a folder with `home`, `config` and the workspace `work`.
    #[track_caller]
    fn check(mode: Mode, settings: SandboxSettings, expected: &[(&str, PathAccess)]) {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        for (name, _) in expected {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), "").unwrap();
        }
        let env = Environment::from([("HOME".into(), root.join("home").to_str().unwrap().into())]);
        let home = SessionHome::find(&env, root.join("own"));
        let inputs = SandboxInputs {
            places: &Places::under(&root.join("config")),
            settings: &settings,
            env: &env,
            workspace: &root.join("work"),
            mode,
            temp: root.join("temp"),
            home: home.as_ref(),
            added_folders: &[],
            protected: &[],
            irreplaceable: &[root.join("work/big"), root.join("work/data/big")],
            worktree: None,
        };
        let policy = inputs.into_policy();
        let actual: Vec<_> = expected.iter().map(|(name, _)| (*name, policy.access(&root.join(name)))).collect();
        assert_eq!(actual, expected);
    }

    fn settings(allow_write: &[&str], forbid_read: &[&str]) -> SandboxSettings {
        let owned = |paths: &[&str]| paths.iter().map(ToString::to_string).collect();
        SandboxSettings { allow_write: owned(allow_write), forbid_read: owned(forbid_read), ..Default::default() }
    }

    #[test]
    fn by_default_only_the_workspace_is_written_and_secrets_are_hidden() {
        let expected = [
            ("work/a", Work),
            ("work/.git/config", Read),
            ("work/reasonix.toml", Read),
            ("work/big", Read),
            ("home/notes", Hidden),
            ("home/.npmrc", Hidden),
            ("home/.rustup/settings.toml", Read),
            ("home/.ssh/id", Hidden),
            ("config/.env", Hidden),
            ("config/daemon/ledger", Hidden),
            ("config/skills/a.md", Read),
        ];
        check(Mode::WorkspaceWrite, SandboxSettings::default(), &expected);
    }

    #[test]
    fn the_stricter_rule_wins() {
        let settings =
            settings(&["~/shared", "~/both", "~/.ssh/inner", "${UNSET}/"], &["~/both", "../config/skills/b"]);
        let expected = [
            ("home/shared/a", Work),
            ("home/both/a", Hidden),
            ("home/.ssh/inner/a", Hidden),
            ("elsewhere", Read),
            ("config/skills/b", Hidden),
        ];
        check(Mode::WorkspaceWrite, settings, &expected);
    }

    #[test]
    fn the_user_can_open_what_is_closed_by_default() {
        let allow_read = vec!["~/notes".into(), "~/.aws".into(), "../config/.env".into()];
        let expected = [
            ("home/notes/a", Read),
            ("home/.aws/a", Read),
            ("config/.env", Hidden),
            ("work/data/big", Work),
            ("work/big", Read),
        ];
        check(Mode::WorkspaceWrite, SandboxSettings { allow_read, ..settings(&["data"], &[]) }, &expected);
    }

    #[test]
    fn a_read_only_session_writes_nowhere() {
        check(Mode::ReadOnly, settings(&["~/shared"], &[]), &[("work/a", Read), ("home/shared/a", Read)]);
    }
}
