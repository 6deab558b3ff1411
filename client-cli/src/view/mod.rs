//! Everything that `rx` prints for people.

/// Prints a line on stdout. A reader that has left, such as `head`, ends the command quietly.
macro_rules! out {
    ($($format:tt)*) => {
        $crate::view::OutputStream::Out.write(&format!("{}\n", format_args!($($format)*)))
    };
}

pub mod evidence;
pub mod extension;
pub mod health;
pub mod landing;
pub mod markdown;
pub mod mcp;
pub mod morning;
pub mod note;
pub mod report;
pub mod request;
pub mod surface;
pub mod table;
pub mod text;
pub mod transcript;

use std::io::{ErrorKind, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use reasonix_proto::{Goal, Standing};
use serde::Serialize;
use text::safe;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OutputStream {
    Out,
    Err,
}

impl OutputStream {
    /// Writes text, without its styles where colour is not wanted. Outside text must have been through [`safe`].
    pub fn write(self, text: &str) {
        let write = |stream: &mut dyn Write| stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
        match self {
            Self::Err => drop(write(&mut anstream::stderr())),
            Self::Out => match write(&mut anstream::stdout()) {
                Ok(()) => {}
                Err(error) => {
                    if error.kind() != ErrorKind::BrokenPipe {
                        print_error(&format!("cannot write the output: {error}"), None);
                    }
                    std::process::exit(1)
                }
            },
        }
    }

    pub fn is_terminal(self) -> bool {
        match self {
            Self::Out => std::io::stdout().is_terminal(),
            Self::Err => std::io::stderr().is_terminal(),
        }
    }
}

pub fn json(value: &impl Serialize) {
    out!("{}", text::safe_json(&serde_json::to_string(value).expect("wire types are plain data")));
}

/// Prints what an MCP server or an extension has logged.
pub fn logs(text: &str, as_json: bool) {
    match text {
        _ if as_json => json(&text),
        "" => out!("It has not run since the daemon started."),
        _ => out!("{}", safe(text)),
    }
}

pub fn print_error(message: &str, hint: Option<&str>) {
    OutputStream::Err.write(&format!("{RED}error:{RED:#} {}\n", safe(message)));
    if let Some(hint) = hint {
        print_hint(hint);
    }
}

pub fn print_hint(hint: &str) {
    if !hint.is_empty() {
        OutputStream::Err.write(&format!("{CYAN}hint:{CYAN:#} {}\n", text::hint(hint)));
    }
}

pub fn warn(message: &str) {
    OutputStream::Err.write(&format!("{YELLOW}warning:{YELLOW:#} {}\n", text::hint(message)));
}

/// The colour of a goal's state.
pub fn style_of(goal: &Goal) -> Style {
    match goal.standing {
        Standing::Completed if evidence::needs_look(goal.verdict) => YELLOW,
        Standing::Queued(_) | Standing::Abandoned | Standing::Unrecognised => DIM,
        Standing::Active => CYAN,
        Standing::Waiting(_) => YELLOW.bold(),
        Standing::Completed => GREEN,
    }
}
