//! What a call would do, in the terms that rules speak of.

/// What a call would do.
#[derive(Debug, Clone, PartialEq)]
pub enum PolicyAction<'a> {
    /// It reads a file or a folder.
    Read {
        /// The tool's name.
        tool: &'a str,
        /// The file or folder.
        file: FileNames,
    },
    /// It creates, changes or moves files.
    Write {
        /// The tool's name.
        tool: &'a str,
        /// Every file that it changes, which for a move is both ends.
        files: Vec<FileNames>,
    },
    /// It runs a shell command.
    Command {
        /// The command line, as the model wrote it.
        line: &'a str,
        /// Why the command would run with no sandbox, if it would.
        unconfined: Option<String>,
    },
    /// It fetches a web page.
    Fetch {
        /// The whole URL.
        url: &'a str,
        /// The start of the URL, up to its path.
        origin: &'a str,
        /// The host's name or address.
        host: &'a str,
        /// Whether the host is this machine or on its network, and the user has not named it.
        is_private: bool,
        /// Whether the session may reach the host without asking.
        is_listed: bool,
    },
    /// It saves or deletes a fact, and so changes what later sessions are told.
    ChangeMemory {
        /// The tool's name.
        tool: &'a str,
        /// The fact's description or name, which a rule's pattern is matched against.
        subject: &'a str,
    },
    /// It calls a tool of an MCP server or an extension.
    Peer {
        /// The tool's full name.
        tool: &'a str,
        /// The name that covers all the tools of that peer.
        group: &'a str,
        /// The argument that a rule's pattern is matched against.
        subject: &'a str,
        /// Whether the peer itself says that the tool changes nothing.
        read_only: bool,
    },
    /// It touches nothing outside the session.
    Other {
        /// The tool's name.
        tool: &'a str,
        /// The skill or the profile that it names, if any.
        subject: &'a str,
    },
}

impl PolicyAction<'_> {
    /// Why a command would run with no sandbox, if this is such a command.
    pub(super) fn why_unconfined(&self) -> Option<&str> {
        match self {
            Self::Command { unconfined, .. } => unconfined.as_deref(),
            _ => None,
        }
    }

    /// Whether it can change things that no sandbox protects from it. A read-only session refuses such an action.
    pub(super) fn changes_unconfined(&self) -> bool {
        matches!(self, Self::Write { .. } | Self::ChangeMemory { .. } | Self::Peer { read_only: false, .. })
            || self.why_unconfined().is_some()
    }

    /// Whether every mode allows it, unless a rule is against it.
    pub(super) fn is_harmless(&self) -> bool {
        matches!(self, Self::Read { .. } | Self::Other { .. } | Self::Peer { read_only: true, .. })
    }

    /// The narrowest `allow` rules that cover it, which "always" saves.
    pub fn rules_to_allow(&self) -> Vec<String> {
        match self {
            Self::Read { .. } | Self::Other { .. } => Vec::new(),
            Self::Write { files, .. } => files.iter().map(|file| format!("Edit={}", file.absolute)).collect(),
            Self::Command { line, unconfined: None } => vec![format!("Bash={}", line.trim())],
            Self::Command { line, unconfined: Some(_) } => vec![format!("Unsandboxed={}", line.trim())],
            Self::Fetch { origin, .. } => vec![format!("web_fetch({origin}/*)")],
            Self::ChangeMemory { tool, .. } | Self::Peer { tool, .. } => vec![tool.to_string()],
        }
    }
}

/// A file by each of its names.
#[derive(Debug, Clone, PartialEq)]
pub struct FileNames {
    /// Its absolute path, with links resolved.
    pub absolute: String,
    /// The same path relative to the workspace, if the file is inside it.
    pub relative: String,
    /// Other names that lead there. They can bring a rule against a call, never one for it.
    pub aliases: Vec<String>,
}
