//! A plugin for Claude Code, or one for Codex, which has the same form.
//!
//! Its manifest need not list what it has. That is found in folders and files with the usual names.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use reasonix_proto::Problem;
use serde_json::{Value, json};

use super::{hooks, hooks::DeclaredHooks, mcp_json};
use crate::{
    mcp_server::McpServerConfig,
    resources::{ManifestPathError, ManifestPaths, ResourceKind, resolve_in_package},
    text::read_text,
};

/// Where such a plugin has its manifest.
pub(crate) const MANIFESTS: [&str; 2] = [".claude-plugin/plugin.json", ".codex-plugin/plugin.json"];

#[derive(Debug, thiserror::Error)]
pub(crate) enum ClaudePluginError {
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Path(#[from] ManifestPathError),
    /// A file of hooks or of servers cannot be read or parsed.
    #[error(transparent)]
    File(#[from] Problem),
}

pub(crate) struct ClaudePlugin<'a> {
    root: &'a Path,
    manifest: Value,
}

/// JSON that declares hooks or servers.
struct JsonSource {
    /// What an error calls it: its file, or its key in the manifest.
    origin: PathBuf,
    text: String,
}

impl<'a> ClaudePlugin<'a> {
    pub(crate) fn parse(root: &'a Path, manifest_text: &str) -> Result<Self, ClaudePluginError> {
        Ok(Self { root, manifest: serde_json::from_str(manifest_text)? })
    }

    /// A text field of the manifest, such as `name`. It is empty if the manifest lacks it.
    pub(crate) fn field(&self, key: &str) -> String {
        self.manifest[key].as_str().unwrap_or_default().into()
    }

    pub(crate) fn resources(&self, kind: ResourceKind) -> ManifestPaths {
        let folder: &str = kind.as_ref();
        match serde_json::from_value(self.manifest[folder].clone()) {
            Ok(paths) => paths,
            Err(_) if self.root.join(folder).is_dir() => ManifestPaths::One(folder.into()),
            Err(_) => ManifestPaths::None,
        }
    }

    pub(crate) fn hooks(&self) -> Result<DeclaredHooks, ClaudePluginError> {
        let mut declared = DeclaredHooks::new();
        for JsonSource { origin, text } in self.sources("hooks", "hooks/hooks.json")? {
            hooks::append(&mut declared, hooks::parse(&origin, &text)?);
        }
        Ok(declared)
    }

    pub(crate) fn mcp_servers(&self) -> Result<BTreeMap<String, McpServerConfig>, ClaudePluginError> {
        let mut servers = BTreeMap::new();
        for JsonSource { origin, text } in self.sources("mcpServers", mcp_json::MCP_JSON)? {
            // A plugin's file may leave the outer key out.
            let with_outer_key = || mcp_json::parse(&origin, &format!(r#"{{"mcpServers": {text}}}"#));
            let parsed = mcp_json::parse(&origin, &text).or_else(|problem| with_outer_key().or(Err(problem)))?;
            servers.extend(parsed.into_iter().map(|server| (server.name.clone(), server)));
        }
        Ok(servers)
    }

    /// The `usual_file`, then what the manifest has under `key`: the paths of more files, or what those would hold.
    fn sources(&self, key: &str, usual_file: &str) -> Result<Vec<JsonSource>, ClaudePluginError> {
        let read = |name: &str| {
            let origin = self.root.join(name);
            read_text(&origin).map(|text| JsonSource { origin, text })
        };
        let listed = &self.manifest[key];
        let mut sources = vec![read(usual_file)?];
        for item in listed.as_array().map_or(std::slice::from_ref(listed), Vec::as_slice) {
            match item {
                Value::Null => {}
                Value::String(path) => {
                    resolve_in_package(self.root, path)?;
                    let name = path.trim_start_matches("./");
                    if name != usual_file {
                        sources.push(read(name)?);
                    }
                }
                _ if item[key].is_object() => sources.push(JsonSource { origin: key.into(), text: item.to_string() }),
                _ => sources.push(JsonSource { origin: key.into(), text: json!({key: item}).to_string() }),
            }
        }
        Ok(sources)
    }
}
