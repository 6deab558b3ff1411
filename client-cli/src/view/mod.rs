//! Everything that `rx` prints for people.

/// Prints a line on stdout. A reader that has left, such as `head`, ends the command quietly.
macro_rules! out {
    ($($format:tt)*) => {
        $crate::view::Stream::Out.put(&format!("{}\n", format_args!($($format)*)))
    };
}

pub mod markdown;
pub mod report;
pub mod request;
pub mod surface;
pub mod table;
pub mod text;
pub mod transcript;

use std::io::{ErrorKind, IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use reasonix_proto::Standing;
use serde::Serialize;
use text::safe;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

impl Stream {
    /// Styles are dropped where colour is not wanted. Outside text must have been through [`safe`].
    pub fn put(self, text: &str) {
        let write = |stream: &mut dyn Write| stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
        match self {
            Self::Err => drop(write(&mut anstream::stderr())),
            Self::Out => match write(&mut anstream::stdout()) {
                Ok(()) => {}
                Err(error) => {
                    if error.kind() != ErrorKind::BrokenPipe {
                        complain(&format!("cannot write the output: {error}"), None);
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

/// What a peer has logged.
pub fn logs(text: &str, as_json: bool) {
    match text {
        _ if as_json => json(&text),
        "" => out!("It has not run since the daemon started."),
        _ => out!("{}", safe(text)),
    }
}

pub fn complain(message: &str, hint: Option<&str>) {
    Stream::Err.put(&format!("{RED}error:{RED:#} {}\n", safe(message)));
    hint.into_iter().for_each(advise);
}

pub fn advise(hint: &str) {
    if !hint.is_empty() {
        Stream::Err.put(&format!("{CYAN}hint:{CYAN:#} {}\n", text::hint(hint)));
    }
}

pub fn warn(message: &str) {
    Stream::Err.put(&format!("{YELLOW}warning:{YELLOW:#} {}\n", text::hint(message)));
}

/// Yellow is for what needs a person.
pub fn style_of(standing: Standing) -> Style {
    match standing {
        Standing::Queued(_) | Standing::Abandoned => DIM,
        Standing::Active => CYAN,
        Standing::Waiting(_) => YELLOW.bold(),
        Standing::Completed => GREEN,
        Standing::Unrecognised => YELLOW,
    }
}
