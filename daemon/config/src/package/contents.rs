//! What one package has, once its manifest has been read and found valid.

use std::path::PathBuf;

use super::{capability::Capability, sidecar::SidecarManifest};
use crate::{import::hooks::DeclaredHooks, mcp_server::McpServerConfig, resources::ResourceKind};

/// The variables that stand for a package's folder, in its manifest and for its programs.
const ROOT_VARIABLES: [&str; 2] = ["REASONIX_PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT"];

/// An extension, and all that it brings.
#[derive(Debug, Clone, Default)]
pub struct Package {
    /// The name that people know it by. Its resources and models have it as a prefix.
    pub name: String,
    /// Its version, as the manifest writes it.
    pub version: String,
    /// What the manifest says that it is for.
    pub description: String,
    /// Its folder.
    pub root: PathBuf,
    /// Its manifest.
    pub manifest_path: PathBuf,
    /// Where its skills, profiles and commands are.
    pub resources: Vec<PackagedResource>,
    /// Its hooks, as they are written.
    pub hooks: DeclaredHooks,
    /// Its MCP servers, with the package's folder filled in.
    pub servers: Vec<McpServerConfig>,
    /// What it offers to the host and to other packages.
    pub provides: Vec<Capability>,
    /// What it needs of them.
    pub requires: Vec<Capability>,
    /// Its side-car, if it has one.
    pub sidecar: Option<SidecarManifest>,
}

/// One resource in a package, or a folder of them.
#[derive(Debug, Clone, PartialEq)]
pub struct PackagedResource {
    /// What the manifest lists it as.
    pub kind: ResourceKind,
    /// The file or folder, with its links resolved.
    pub path: PathBuf,
}

/// Why a valid package cannot be in force together with the others.
#[derive(Debug, thiserror::Error)]
pub(super) enum PackageConflict {
    #[error("it replaces {slot}, and so does {owner}")]
    SlotTaken { slot: String, owner: String },
    #[error("it needs {}, which is not there", .0.describe())]
    Unmet(Box<Capability>),
}

impl Package {
    /// The variables that tell the package's programs where it is and what it is called.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> + use<> {
        let roots = ROOT_VARIABLES.map(|name| (name, self.root.to_string_lossy().into_owned()));
        let about = [("REASONIX_PLUGIN_NAME", self.name.clone()), ("REASONIX_PLUGIN_VERSION", self.version.clone())];
        roots.into_iter().chain(about).map(|(name, value)| (name.into(), value))
    }

    /// Replaces `${REASONIX_PLUGIN_ROOT}` and `${CLAUDE_PLUGIN_ROOT}` with the package's folder.
    pub fn expand_root(&self, text: &str) -> String {
        let root = self.root.to_string_lossy();
        ROOT_VARIABLES.iter().fold(text.into(), |text: String, name| text.replace(&format!("${{{name}}}"), &root))
    }

    /// Like [`Self::expand_root`], but a relative path to one of the package's files is made absolute too.
    pub(crate) fn resolve_word(&self, word: &str) -> String {
        let own_file = self.root.join(word);
        if word.contains('/') && own_file.is_file() {
            own_file.to_string_lossy().into()
        } else {
            self.expand_root(word)
        }
    }

    /// The ids of what it provides of this [kind](Capability::kind).
    pub fn provided(&self, kind: &str) -> impl Iterator<Item = &str> {
        self.provides.iter().filter(move |provided| provided.kind == kind).map(|provided| provided.id.as_str())
    }

    fn slots(&self) -> &[String] {
        self.sidecar.as_ref().map_or(&[], |sidecar| &sidecar.replaces)
    }

    /// Checks that it can be in force as one of `all`. Of two that want a slot, the one that comes earlier keeps it.
    pub(super) fn check_fit(&self, all: &[&Package]) -> Result<(), PackageConflict> {
        for slot in self.slots() {
            let mut earlier = all.iter().take_while(|other| other.name != self.name);
            if let Some(owner) = earlier.find(|other| other.slots().contains(slot)) {
                return Err(PackageConflict::SlotTaken { slot: slot.clone(), owner: owner.name.clone() });
            }
        }
        // A requirement outside the `plugin/` namespaces is one of the host, and is taken to be met.
        for required in self.requires.iter().filter(|each| !each.optional && each.namespace.starts_with("plugin/")) {
            if !all.iter().flat_map(|other| &other.provides).any(|provided| provided.meets(required)) {
                return Err(PackageConflict::Unmet(Box::new(required.clone())));
            }
        }
        Ok(())
    }
}
