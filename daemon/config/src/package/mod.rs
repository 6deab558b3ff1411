//! The installed packages: which there are, and which of them can be in force together.

mod install;
mod manifest;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub use install::{install, uninstall};
pub use manifest::{Capability, SidecarManifest};
use reasonix_proto::{Code, Problem, peer::ServerScope, socket::Places};
use serde::Deserialize;

use crate::{Config, McpServerConfig, file::json_object, hooks, read_text};

/// The list of packages, in a config folder. Only a package that is on it ever runs.
pub const LIST: &str = "plugin-packages.json";
const ROOT_NAMES: [&str; 2] = ["REASONIX_PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT"];

#[derive(Debug, Clone, Default)]
pub struct Package {
    pub name: String,
    pub version: String,
    pub description: String,
    pub root: PathBuf,
    /// Its manifest.
    pub file: PathBuf,
    /// Its `skills`, `agents` and `commands`.
    pub shelves: Vec<(&'static str, PathBuf)>,
    pub hooks: hooks::Declared,
    pub servers: Vec<McpServerConfig>,
    pub provides: Vec<Capability>,
    pub requires: Vec<Capability>,
    pub runtime: Option<SidecarManifest>,
}

/// An entry of the list.
#[derive(Debug, Clone)]
pub struct InstalledPackage {
    pub name: String,
    pub root: PathBuf,
    pub enabled: bool,
    /// The list that it is on.
    pub list: PathBuf,
    /// An error says why it is not in force.
    pub package: Result<Arc<Package>, String>,
}

impl Package {
    /// What its programs find in their environment.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> + use<> {
        let root = self.root.to_string_lossy().into_owned();
        let about = [("REASONIX_PLUGIN_NAME", self.name.clone()), ("REASONIX_PLUGIN_VERSION", self.version.clone())];
        ROOT_NAMES.map(|name| (name, root.clone())).into_iter().chain(about).map(|(name, value)| (name.into(), value))
    }

    pub fn fill(&self, text: &str) -> String {
        ROOT_NAMES
            .iter()
            .fold(text.into(), |text: String, name| text.replace(&format!("${{{name}}}"), &self.root.to_string_lossy()))
    }

    /// Like [`Self::fill`], for a word that may be the path of a file in the package.
    pub fn place(&self, word: &str) -> String {
        let own = self.root.join(word);
        if word.contains('/') && own.is_file() { own.to_string_lossy().into() } else { self.fill(word) }
    }

    /// The ids of what it provides of a kind.
    pub fn provided(&self, kind: &str) -> impl Iterator<Item = &str> {
        self.provides.iter().filter(move |given| given.kind == kind).map(|given| given.id.as_str())
    }

    /// Why it cannot be in force beside `others`, of which those that come earlier keep their slots.
    fn conflict<'a>(&self, others: impl Iterator<Item = &'a Package> + Clone) -> Option<String> {
        let slots = |package: &'a Package| package.runtime.iter().flat_map(|runtime| &runtime.replaces);
        let taken = self.runtime.iter().flat_map(|runtime| &runtime.replaces).find_map(|slot| {
            let owner = others
                .clone()
                .take_while(|other| other.name != self.name)
                .find(|other| slots(other).any(|theirs| theirs == slot))?;
            Some(format!("it replaces {slot}, and so does {}", owner.name))
        });
        // What is not a package's is the host's.
        let mut needs = self.requires.iter().filter(|need| !need.optional && need.namespace.starts_with("plugin/"));
        let unmet = needs.find(|need| !others.clone().flat_map(|other| &other.provides).any(|given| given.meets(need)));
        taken.or(unmet.map(|need| {
            format!(
                "it needs the {} {:?} {} of {}, which is not there",
                need.kind, need.id, need.version_range, need.namespace
            )
            .replace("  ", " ")
        }))
    }
}

impl Capability {
    fn meets(&self, need: &Self) -> bool {
        let in_range = || {
            let (range, version) =
                (need.version_range.parse::<semver::VersionReq>(), self.version.trim_start_matches('v').parse());
            range.is_ok_and(|range| version.is_ok_and(|version| range.matches(&version)))
        };
        (&self.namespace, &self.kind, &self.id) == (&need.namespace, &need.kind, &need.id)
            && (need.version_range.is_empty() || in_range())
            && (need.schema_hash.is_empty() || need.schema_hash == self.schema_hash)
    }
}

fn in_force(all: &[InstalledPackage]) -> impl Iterator<Item = &Arc<Package>> + Clone {
    all.iter().filter(|each| each.enabled).filter_map(|each| each.package.as_ref().ok())
}

/// In the order of their installing. A later config folder's entry hides an earlier one's of the same name.
pub fn installed(places: &Places) -> Result<Vec<InstalledPackage>, Problem> {
    #[derive(Deserialize)]
    struct List {
        plugins: Option<Vec<Entry>>,
    }
    #[derive(Deserialize)]
    struct Entry {
        name: String,
        root: PathBuf,
        enabled: Option<bool>,
    }
    let mut all: Vec<InstalledPackage> = Vec::new();
    for folder in places.config_folders() {
        let list = folder.join(LIST);
        let text = read_text(&list)?;
        let List { plugins } = json_object(&text).map_err(|error| {
            Problem::new(Code::Config, format!("{}: {error}", list.display()), "Fix or remove that file.")
        })?;
        for Entry { name, root, enabled } in plugins.unwrap_or_default() {
            let root = folder.join(root);
            let package = Package::read(&root).map(|package| Arc::new(Package { name: name.clone(), ..package }));
            all.retain(|earlier| earlier.name != name);
            all.push(InstalledPackage { name, root, enabled: enabled != Some(false), list: list.clone(), package });
        }
    }
    // One that goes may take with it what another needs.
    let misfit = |all: &[InstalledPackage]| {
        in_force(all)
            .find_map(|package| Some((package.name.clone(), package.conflict(in_force(all).map(Arc::as_ref))?)))
    };
    while let Some((name, why)) = misfit(&all) {
        all.iter_mut().filter(|each| each.name == name).for_each(|each| each.package = Err(why.clone()));
    }
    Ok(all)
}

impl Config {
    pub(super) fn take_packages(&mut self, all: Vec<InstalledPackage>) {
        for InstalledPackage { name, root, package, .. } in all.into_iter().filter(|each| each.enabled) {
            self.manifests
                .push(package.as_ref().map_or_else(|_| root.join(manifest::NATIVE), |package| package.file.clone()));
            match package {
                Ok(package) => {
                    self.hooks.add(&package.file, package.hooks.clone(), Some(&package));
                    let unclaimed: Vec<_> = package
                        .servers
                        .iter()
                        .filter(|server| !self.servers.contains_key(&server.name))
                        .cloned()
                        .collect();
                    self.take_servers(unclaimed, ServerScope::Extension, &package.file);
                    self.packages.push(package);
                }
                Err(why) => self.package_faults.push(format!("the extension {name} is left out: {why}")),
            }
        }
        self.packages
            .sort_by_key(|package| (package.runtime.as_ref().map(|runtime| runtime.priority), package.name.clone()));
    }
}

/// Whether `root` is a copy that installing made.
fn is_copy(places: &Places, root: &Path) -> bool {
    root.parent() == Some(&places.config.join("plugins")) && !root.is_symlink()
}

pub fn unknown(name: &str) -> Problem {
    Problem::new(Code::NotFound, format!("there is no extension {name:?}"), "See `rx ext list` for the names.")
}
