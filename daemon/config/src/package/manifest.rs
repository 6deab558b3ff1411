//! Reads a package's manifest, and checks that it is valid.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use reasonix_proto::Problem;
use serde::{Deserialize, de::IgnoredAny};

use super::{
    capability::Capability,
    contents::{Package, PackagedResource},
    sidecar::{InvalidSidecar, SidecarManifest},
};
use crate::{
    import::{
        claude_plugin,
        claude_plugin::{ClaudePlugin, ClaudePluginError},
        hooks,
        hooks::DeclaredHooks,
    },
    mcp_server::McpServerConfig,
    resources::{ManifestPathError, ManifestPaths, ResourceKind, resolve_in_package},
    text::read_text,
};

/// The name of a manifest in our own form, which is also Reasonix's.
pub(super) const NATIVE_MANIFEST: &str = "reasonix-plugin.json";
const API_VERSION: &str = "reasonix.io/plugin/v2";

/// Why a folder is not a valid package.
#[derive(Debug, thiserror::Error)]
pub(super) enum PackageError {
    #[error("{} has no {NATIVE_MANIFEST}", root.display())]
    NoManifest { root: PathBuf },
    #[error(transparent)]
    Unreadable(#[from] Problem),
    #[error("{}: {cause}", file.display())]
    Invalid { file: PathBuf, cause: InvalidManifest },
}

#[derive(Debug, thiserror::Error)]
pub(super) enum InvalidManifest {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    ClaudePlugin(#[from] ClaudePluginError),
    #[error("`apiVersion` must be \"{API_VERSION}\"")]
    ApiVersion,
    #[error("`name` may have only letters, digits, `.`, `_` and `-`")]
    Name,
    #[error("the namespace of {id:?} must be \"{expected}\"")]
    Namespace { id: String, expected: String },
    #[error("{id:?} needs a `schemaHash`")]
    NoSchemaHash { id: String },
    #[error(transparent)]
    Path(#[from] ManifestPathError),
    #[error(transparent)]
    Sidecar(#[from] InvalidSidecar),
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Manifest {
    api_version: String,
    name: String,
    version: String,
    description: String,
    #[serde(rename = "homepage")]
    _homepage: IgnoredAny,
    #[serde(rename = "repository")]
    _repository: IgnoredAny,
    contributes: Contributes,
    // These four may stand here as well as under `contributes`.
    skills: ManifestPaths,
    commands: ManifestPaths,
    hooks: DeclaredHooks,
    mcp_servers: BTreeMap<String, McpServerConfig>,
    provides: Vec<Capability>,
    requires: Vec<Capability>,
    runtime: Option<SidecarManifest>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Contributes {
    skills: ManifestPaths,
    agents: ManifestPaths,
    commands: ManifestPaths,
    prompts: ManifestPaths,
    #[serde(rename = "themes")]
    _themes: IgnoredAny,
    hooks: DeclaredHooks,
    mcp_servers: BTreeMap<String, McpServerConfig>,
}

/// Reads the package in the folder `root`, whose manifest may be in our form or in another agent's.
pub(super) fn read_package(root: &Path) -> Result<Package, PackageError> {
    let mut candidates = [NATIVE_MANIFEST].into_iter().chain(claude_plugin::MANIFESTS).map(|name| root.join(name));
    let file = candidates.find(|file| file.is_file()).ok_or_else(|| PackageError::NoManifest { root: root.into() })?;
    let text = read_text(&file)?;
    Manifest::parse(root, &file, &text)
        .and_then(|manifest| manifest.into_package(root, &file))
        .map_err(|cause| PackageError::Invalid { file, cause })
}

impl Manifest {
    fn parse(root: &Path, file: &Path, text: &str) -> Result<Self, InvalidManifest> {
        if file.ends_with(NATIVE_MANIFEST) {
            return Ok(serde_json::from_str(text)?);
        }
        let plugin = ClaudePlugin::parse(root, text)?;
        Ok(Self {
            api_version: API_VERSION.into(),
            name: plugin.field("name"),
            version: plugin.field("version"),
            description: plugin.field("description"),
            contributes: Contributes {
                skills: plugin.resources(ResourceKind::Skill),
                agents: plugin.resources(ResourceKind::Profile),
                commands: plugin.resources(ResourceKind::Command),
                ..Contributes::default()
            },
            hooks: plugin.hooks()?,
            mcp_servers: plugin.mcp_servers()?,
            ..Self::default()
        })
    }

    fn validate(&self) -> Result<(), InvalidManifest> {
        let own_namespace = format!("plugin/{}", self.name);
        let lacks_hash = |provided: &&Capability| {
            matches!(provided.kind.as_str(), "provider" | "uiaction") && provided.schema_hash.is_empty()
        };
        if self.api_version != API_VERSION {
            Err(InvalidManifest::ApiVersion)
        } else if !is_package_name(&self.name) {
            Err(InvalidManifest::Name)
        } else if let Some(provided) = self.provides.iter().find(|provided| provided.namespace != own_namespace) {
            Err(InvalidManifest::Namespace { id: provided.id.clone(), expected: own_namespace })
        } else if let Some(provided) = self.provides.iter().find(lacks_hash) {
            Err(InvalidManifest::NoSchemaHash { id: provided.id.clone() })
        } else {
            Ok(())
        }
    }

    fn into_package(self, root: &Path, file: &Path) -> Result<Package, InvalidManifest> {
        self.validate()?;
        let mut package = Package {
            name: self.name,
            version: self.version,
            description: self.description,
            root: root.into(),
            manifest_path: file.into(),
            hooks: self.hooks,
            provides: self.provides,
            requires: self.requires,
            ..Package::default()
        };
        hooks::append(&mut package.hooks, self.contributes.hooks);
        let resources = [
            (ResourceKind::Skill, self.skills),
            (ResourceKind::Skill, self.contributes.skills),
            (ResourceKind::Profile, self.contributes.agents),
            (ResourceKind::Command, self.commands),
            (ResourceKind::Command, self.contributes.commands),
            (ResourceKind::Command, self.contributes.prompts),
        ];
        for (kind, paths) in resources {
            for path in paths.into_vec() {
                package.resources.push(PackagedResource { kind, path: resolve_in_package(root, &path)? });
            }
        }
        for (name, server) in self.mcp_servers.into_iter().chain(self.contributes.mcp_servers) {
            package.servers.push(server_in_package(server.named(name), &package));
        }
        if let Some(mut sidecar) = self.runtime {
            sidecar.command = package.expand_root(&sidecar.command);
            sidecar.validate()?;
            package.sidecar = Some(sidecar);
        }
        Ok(package)
    }
}

/// Fills the package's folder into a server's command, and gives the server the package's variables.
fn server_in_package(mut server: McpServerConfig, package: &Package) -> McpServerConfig {
    server.command = package.resolve_word(&server.command);
    server.args = server.args.iter().map(|word| package.expand_root(word)).collect();
    let own_variables = server.env.iter().map(|(name, value)| (name.clone(), package.expand_root(value)));
    server.env = package.variables().chain(own_variables).collect();
    server
}

fn is_package_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}
