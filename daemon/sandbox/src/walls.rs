//! What a session's commands and file tools may write, may only read, and may not see.

use std::{
    fs,
    path::{Path, PathBuf},
};

use reasonix_base::{files, files::resolve, variables::expand_fully};
use reasonix_proto::{Environment, authority::Mode, socket::Places};
use serde::{Deserialize, Serialize};

/// Credentials, under the home folder.
const SECRET: &[&str] = &[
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
    ".mozilla",
    ".local/share/keyrings",
    "Library/Keychains",
    // Other agents' keys, and ours when they are not the home in use.
    ".codex",
    ".claude.json",
    ".claude/.credentials.json",
    ".reasonix",
    ".config/reasonixd",
    ".local/share/reasonixd",
    "Library/Application Support/reasonixd",
];
/// Variables that name a socket which leads out, or a folder of them.
const WAYS_OUT: &[&str] = &["SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "DOCKER_HOST", "GNUPGHOME"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum PathAccess {
    /// The workspace and `allow_write`: commands and file tools may write.
    Work,
    /// Only commands may write.
    Cache,
    Read,
    Hidden,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PathRule {
    pub path: PathBuf,
    pub access: PathAccess,
    pub is_folder: bool,
    /// A mount does not follow a file that is replaced, so a new one needs a new sandbox.
    identity: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SandboxPolicy {
    /// In order of path, so the last that holds a path decides. Whatever none holds may be read.
    pub layers: Vec<PathRule>,
    /// The session's own temp folder.
    pub temp: PathBuf,
    pub network: bool,
}

/// What the config says of the sandbox.
#[derive(Debug, Clone)]
pub struct SandboxSettings {
    /// False when the user has turned the sandbox off.
    pub is_enabled: bool,
    /// Whether commands may reach the network.
    pub network: bool,
    /// Paths beyond the workspace that may be written, as the user wrote them.
    pub allow_write: Vec<String>,
    /// Paths that are hidden, as the user wrote them.
    pub forbid_read: Vec<String>,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self { is_enabled: true, network: true, allow_write: Vec::new(), forbid_read: Vec::new() }
    }
}

pub struct SandboxInputs<'a> {
    pub places: &'a Places,
    pub settings: &'a SandboxSettings,
    pub env: &'a Environment,
    pub workspace: &'a Path,
    pub mode: Mode,
    pub temp: PathBuf,
    pub caches: &'a [PathBuf],
    /// The `.git` entries below the top one.
    pub nested: &'a [PathBuf],
}

impl SandboxInputs<'_> {
    /// The session's home folder and the daemon's.
    fn homes(&self) -> Vec<PathBuf> {
        let homes = self.env.get("HOME").map(PathBuf::from).into_iter().chain(std::env::home_dir());
        let mut homes: Vec<PathBuf> = homes.filter_map(|home| dunce::canonicalize(home).ok()).collect();
        homes.dedup();
        homes
    }

    pub fn holds_home(&self) -> bool {
        self.homes().iter().any(|home| home.starts_with(self.workspace))
    }

    pub fn walls(self) -> SandboxPolicy {
        let mut layers = Vec::new();
        let mut add = |access, paths: &mut dyn Iterator<Item = PathBuf>| {
            layers.extend(paths.filter_map(|path| PathRule::at(&path, access)));
        };
        let (homes, root) = (self.homes(), self.workspace);
        let configured =
            |paths: &[String]| paths.iter().filter_map(|path| self.expand(path)).collect::<Vec<_>>().into_iter();

        let work = if self.mode == Mode::ReadOnly { PathAccess::Read } else { PathAccess::Work };
        add(work, &mut [root.to_owned()].into_iter().chain(configured(&self.settings.allow_write)));
        add(PathAccess::Cache, &mut self.caches.iter().filter(|cache| !cache.starts_with(root)).cloned());
        let pointer = fs::read_to_string(root.join(".git"))
            .ok()
            .and_then(|text| Some(root.join(text.strip_prefix("gitdir:")?.trim())));
        let common = pointer
            .as_ref()
            .and_then(|folder| Some(folder.join(fs::read_to_string(folder.join("commondir")).ok()?.trim())));
        let guarded = [".git", "reasonix.toml"].map(|name| root.join(name));
        add(PathAccess::Read, &mut guarded.into_iter().chain(self.nested.iter().cloned()).chain(pointer).chain(common));
        // The private /tmp would take these from a user who keeps them there.
        let programs = self.env.get("PATH").into_iter().flat_map(std::env::split_paths).chain(homes.clone());
        let in_tmp: Vec<PathBuf> = programs
            .filter(|path| path.starts_with("/tmp") && path != Path::new("/tmp") && !path.starts_with(root))
            .collect();
        add(PathAccess::Read, &mut in_tmp.into_iter());

        let ours = self.places.config_folders().flat_map(|folder| match root.starts_with(folder) {
            true => vec![folder.join("config.toml"), folder.join(".env")],
            false => vec![folder.to_owned(), folder.join("config.toml"), folder.join(".env")],
        });
        let ours = ours.chain([self.places.data.clone()]).chain(self.places.socket.parent().map(PathBuf::from));
        let secret = homes.iter().flat_map(|home| {
            // Without its tokens, `.npmrc` only says which registry to use.
            let npmrc = Some(home.join(".npmrc")).filter(|path| {
                fs::read_to_string(path).is_ok_and(|text| text.contains("_auth") || text.contains("_password"))
            });
            SECRET.iter().map(|name| home.join(name)).chain(npmrc)
        });
        let sockets = WAYS_OUT
            .iter()
            .filter_map(|name| self.env.get(*name))
            .map(|path| PathBuf::from(path.trim_start_matches("unix://")));
        let sockets = sockets.filter(|path| path.is_absolute() && !root.starts_with(path) && path != Path::new("/tmp"));
        add(PathAccess::Hidden, &mut ours.chain(secret).chain(sockets).chain(configured(&self.settings.forbid_read)));

        layers.sort();
        let mut walls = SandboxPolicy { layers: Vec::new(), temp: self.temp.clone(), network: self.settings.network };
        for layer in layers {
            // Of two on one path the stricter sorts last. Inside a hidden folder only the workspace shows through.
            walls.layers.pop_if(|last| last.path == layer.path);
            if walls.access(&layer.path) != PathAccess::Hidden || layer.path == root {
                walls.layers.push(layer);
            }
        }
        // The user's skills bring scripts and files, and are kept beside the keys.
        const SHELVES: [&str; 2] = ["skills", "plugins"];
        let forbidden: Vec<PathBuf> =
            configured(&self.settings.forbid_read).filter_map(|path| resolve(&path).ok()).collect();
        let mut skills: Vec<PathRule> = self
            .places
            .config_folders()
            .flat_map(|folder| SHELVES.map(|name| PathRule::at(&folder.join(name), PathAccess::Read)))
            .flatten()
            .collect();
        skills.retain(|PathRule { path, .. }| {
            let is_beside_keys = walls
                .layer_of(path)
                .is_some_and(|layer| layer.access == PathAccess::Hidden && Some(&*layer.path) == path.parent());
            is_beside_keys
                && SHELVES.iter().any(|name| path.ends_with(name))
                && !forbidden.iter().any(|other| other.starts_with(path) || path.starts_with(other))
        });
        walls.layers.extend(skills);
        walls.layers.sort();
        walls
    }

    /// Fills in `${NAME}`, `${NAME:-fallback}` and `~`. A variable with no value drops the path, which could otherwise become `/`.
    fn expand(&self, path: &str) -> Option<PathBuf> {
        let path = path.trim().strip_prefix('~').map_or(path.trim().into(), |rest| format!("${{HOME}}{rest}"));
        Some(self.workspace.join(expand_fully(&path, &mut |name| self.env.get(name).cloned())?))
    }
}

impl PathRule {
    /// `None` if nothing is there.
    fn at(path: &Path, access: PathAccess) -> Option<Self> {
        let found = fs::metadata(path).ok()?;
        Some(Self { path: resolve(path).ok()?, access, is_folder: found.is_dir(), identity: files::identity(&found) })
    }
}

impl SandboxPolicy {
    pub fn layer_of(&self, path: &Path) -> Option<&PathRule> {
        self.layers.iter().rfind(|layer| path.starts_with(&layer.path))
    }

    pub fn access(&self, path: &Path) -> PathAccess {
        self.layer_of(path).map_or(PathAccess::Read, |layer| layer.access)
    }
}
