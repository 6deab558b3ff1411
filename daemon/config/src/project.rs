//! Reads the files in a workspace that can hold settings.

use std::path::{Path, PathBuf};

use reasonix_proto::Problem;

use crate::{
    file::{ConfigFile, PROJECT_CONFIG},
    import::{claude, hooks, mcp_json::MCP_JSON},
    text::read_text,
};

/// A project's settings. Each file is read once, so that what the user has trusted is what is used.
pub(crate) struct ProjectSettings {
    /// The parsed `reasonix.toml`.
    pub(crate) config: ConfigFile,
    pub(crate) config_file: ProjectFile,
    pub(crate) mcp_json: ProjectFile,
    pub(crate) hooks: ProjectFile,
    /// Claude Code's settings files, with nothing in their text but the hooks.
    pub(crate) claude_hooks: Vec<ProjectFile>,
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
        let read_with = |name: &'static str, read: fn(&Path) -> Result<String, Problem>| {
            let path = workspace.join(name);
            read(&path).map(|text| ProjectFile { name, path, text })
        };
        let config_file = read_with(PROJECT_CONFIG, read_text)?;
        let claude_hooks = claude::PROJECT_SETTINGS.into_iter().map(|name| read_with(name, claude::read_hooks_text));
        Ok(Self {
            mcp_json: read_with(MCP_JSON, read_text)?,
            hooks: read_with(hooks::PROJECT_SETTINGS, read_text)?,
            claude_hooks: claude_hooks.collect::<Result<_, _>>()?,
            config: ConfigFile::parse(&config_file.path, &config_file.text)?,
            config_file,
        })
    }

    /// The names of all the files that [`Self::read`] reads.
    pub(crate) fn file_names() -> impl Iterator<Item = &'static str> {
        [PROJECT_CONFIG, MCP_JSON, hooks::PROJECT_SETTINGS].into_iter().chain(claude::PROJECT_SETTINGS)
    }

    /// The files that name programs to start, and so need trust as a whole.
    pub(crate) fn program_files(&self) -> impl Iterator<Item = &ProjectFile> {
        [&self.mcp_json, &self.hooks].into_iter().chain(&self.claude_hooks)
    }
}
