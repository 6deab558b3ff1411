//! What each service manager is told to run, and the files and commands that it answers with.

use std::path::PathBuf;

use reasonix_proto::socket::Places;

/// What the files in `systemd/` and `launchd/` call the program.
pub const USUAL_PROGRAM: &str = "/usr/local/bin/rx";

/// A program and its arguments.
pub type CommandLine = Vec<String>;

pub struct UserService {
    pub manager: &'static str,
    /// The files that define it, each with its content. The first is the one that names the program.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    pub(super) enable: Vec<CommandLine>,
    pub(super) disable: Vec<CommandLine>,
    pub(super) start: CommandLine,
    /// It succeeds if the manager will start the service.
    pub(super) check_enabled: CommandLine,
    /// It succeeds if there is a manager to talk to.
    pub(super) check_manager: CommandLine,
}

/// What a service is to run.
pub struct ServiceSpec<'a> {
    pub(super) places: &'a Places,
    pub(super) program: String,
    pub(super) env: Vec<(&'static str, String)>,
}

pub fn command_line<const COUNT: usize>(words: [&str; COUNT]) -> CommandLine {
    words.map(String::from).into()
}

pub fn escape_xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
