//! Reads the files in a workspace that can hold settings.

use std::path::{Path, PathBuf};

use reasonix_proto::Problem;

use crate::{
    file::{ConfigFile, PROJECT_CONFIG},
    import::{claude, claude_restrictions::ClaudeRestrictions, hooks, mcp_json::MCP_JSON},
    text::read_text,
};

/// A project's settings. Each file is read once, so that what the user has trusted is what is used.
pub(crate) struct ProjectSettings {
    /// The parsed `reasonix.toml`.
    pub(crate) config: ConfigFile,
    pub(crate) config_file: ProjectFile,
    pub(crate) mcp_json: ProjectFile,
    pub(crate) hooks: ProjectFile,
    /// Claude Code's settings files, with nothing in their text but the hooks and the variables.
    pub(crate) claude_hooks: Vec<ProjectFile>,
    pub(crate) claude_restrictions: Vec<ClaudeRestrictions>,
}

pub(crate) struct ProjectFile {
    /// The file's path from the workspace's root.
    pub(crate) name: &'static str,
    pub(crate) path: PathBuf,
    /// Empty if the file does not exist.
    pub(crate) text: String,
}

impl ProjectSettings {
    /// A file that exists and cannot be read is an error. Passing over it could drop a `deny` rule or a guard hook.
    pub(crate) fn read(workspace: &Path) -> Result<Self, Problem> {
        let read = |name: &'static str| {
            let path = workspace.join(name);
            read_text(&path).map(|text| ProjectFile { name, path, text })
        };
        let config_file = read(PROJECT_CONFIG)?;
        let claude_files: Vec<ProjectFile> =
            claude::PROJECT_SETTINGS.into_iter().map(read).collect::<Result<_, _>>()?;
        let restrictions = claude_files.iter().map(|file| ClaudeRestrictions::parse(&file.path, &file.text));
        Ok(Self {
            mcp_json: read(MCP_JSON)?,
            hooks: read(hooks::PROJECT_SETTINGS)?,
            claude_restrictions: restrictions.collect::<Result<_, _>>()?,
            claude_hooks: claude_files
                .into_iter()
                .map(|file| ProjectFile { text: claude::hooks_text(&file.text), ..file })
                .collect(),
            config: ConfigFile::parse(&config_file.path, &config_file.text)?,
            config_file,
        })
    }

    /// The names of all the files that [`Self::read`] reads.
    pub(crate) fn file_names() -> impl Iterator<Item = &'static str> {
        [PROJECT_CONFIG, MCP_JSON, hooks::PROJECT_SETTINGS].into_iter().chain(claude::PROJECT_SETTINGS)
    }

    /// Whether it has a hook that can refuse a call.
    pub(crate) fn has_guard_hooks(&self) -> bool {
        [&self.hooks].into_iter().chain(&self.claude_hooks).any(|file| file.text.contains("PreToolUse"))
    }

    /// The files that name programs to start, and so need trust as a whole.
    pub(crate) fn program_files(&self) -> impl Iterator<Item = &ProjectFile> {
        [&self.mcp_json, &self.hooks].into_iter().chain(&self.claude_hooks)
    }
}

/// Whether a settings file has nothing but lists of what is refused, asked about or hidden.
pub fn only_tightens(file: &Path) -> bool {
    fn has_only_restrictions(value: &serde_json::Value) -> bool {
        value.as_object().is_some_and(|table| {
            !table.is_empty()
                && table.iter().all(|(key, inner)| match key.as_str() {
                    "permissions" | "sandbox" => has_only_restrictions(inner),
                    "deny" | "ask" | "forbid_read" => inner.is_array(),
                    _ => false,
                })
        })
    }
    let text = read_text(file).unwrap_or_default();
    let settings =
        if file.ends_with(PROJECT_CONFIG) { toml::from_str(&text).ok() } else { serde_json::from_str(&text).ok() };
    !file.is_symlink() && settings.as_ref().is_some_and(has_only_restrictions)
}
