//! What a call would touch.

/// What the gate must judge of a call. Paths are as the model wrote them.
pub enum CallAccess<'a> {
    /// It reads this file or folder.
    Reads(&'a str),
    /// It writes this file.
    Writes(&'a str),
    /// It moves a file or a folder.
    Moves {
        /// Where that is now.
        from: &'a str,
        /// Where it goes.
        to: &'a str,
    },
    /// It runs a shell command.
    Runs {
        /// The command line.
        line: &'a str,
        /// The model's reason for leaving the sandbox, if it asks to.
        outside_sandbox: Option<&'a str>,
    },
    /// It fetches this URL.
    Fetches(&'a str),
    /// It saves or deletes the fact of this description or name.
    ChangesMemory(&'a str),
    /// It calls a tool of an MCP server or an extension.
    Peer {
        /// The name that covers all the tools of that peer.
        group: &'a str,
        /// The argument that a rule's pattern is matched against.
        subject: &'a str,
        /// Whether the peer says that the tool changes nothing.
        read_only: bool,
        /// Whether the peer can reach this machine's files.
        is_local: bool,
    },
    /// It uses the skill or the profile of this name.
    Uses(&'a str),
    /// It touches nothing outside the session.
    Nothing,
}
