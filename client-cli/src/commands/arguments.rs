//! The arguments that several commands take.

use std::path::{Path, PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};
use clap::{
    Args,
    builder::{PossibleValuesParser, TypedValueParser},
};
use reasonix_proto::{Code, Problem, SessionId, authority::Mode, change, method::MAX_REQUEST, model::Attachment};
use tokio::io::AsyncReadExt;

#[derive(Args)]
#[group(multiple = false)]
pub struct RewindPointFlags {
    /// To before this message of yours
    #[arg(long, value_name = "N")]
    turn: Option<u32>,
    /// To before this reply of the model's
    #[arg(long, value_name = "N")]
    step: Option<u32>,
}

impl RewindPointFlags {
    pub fn target(&self) -> Option<change::Target> {
        self.turn.map(change::Target::Turn).or(self.step.map(change::Target::Step))
    }
}

#[derive(Args)]
pub struct SessionIdArgument {
    /// As `rx goal list` or `rx session list` shows it
    id: String,
}

impl SessionIdArgument {
    /// Parsed here and not by clap, so that a malformed id is reported as "not found" and not as bad usage.
    pub fn id(&self) -> Result<SessionId, Problem> {
        self.id.parse()
    }
}

#[derive(Args)]
pub struct JsonFlag {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct PermissionModeFlag {
    /// What runs without asking [default: workspace-write, or the config's]
    #[arg(long, value_name = "MODE", value_parser = PossibleValuesParser::new(MODES).try_map(|name| name.parse::<Mode>()))]
    pub permission_mode: Option<Mode>,
}

/// What goes with a task besides its words.
#[derive(Args)]
pub struct MessageOptions {
    /// How hard the model thinks, such as low or high; auto is the provider's setting
    #[arg(long, value_name = "LEVEL")]
    pub effort: Option<String>,
    /// Attach an image; repeat for more
    #[arg(long, value_name = "FILE")]
    pub image: Vec<PathBuf>,
    /// Only read, until you approve a plan
    #[arg(long)]
    pub plan: bool,
}

impl MessageOptions {
    pub fn images(&self) -> Result<Vec<Attachment>, Problem> {
        self.image.iter().map(|path| read_image(path)).collect()
    }
}

fn read_image(path: &Path) -> Result<Attachment, Problem> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| std::io::Read::read_to_end(&mut std::io::Read::take(file, MAX_REQUEST as u64 / 2), &mut bytes))
        .map_err(|error| {
            Problem::new(
                Code::NotFound,
                format!("cannot read {}: {error}", path.display()),
                "Give the path of an image file.",
            )
        })?;
    Ok(Attachment {
        name: path.file_name().unwrap_or_default().to_string_lossy().into(),
        data: BASE64_STANDARD.encode(bytes),
    })
}

const MODES: [&str; 4] = ["read-only", "ask", "workspace-write", "danger-full-access"];

/// Joins the words of a task or message. `-` alone reads it from stdin.
pub async fn text_or_stdin(words: Vec<String>) -> Result<String, Problem> {
    if words != ["-"] {
        return Ok(words.join(" "));
    }
    let mut bytes = Vec::new();
    let read = tokio::io::stdin().take(MAX_REQUEST as u64).read_to_end(&mut bytes).await;
    let unreadable =
        |cause: String| Problem::new(Code::InvalidParams, format!("cannot read stdin: {cause}"), "Pipe in UTF-8 text.");
    read.map_err(|error| unreadable(error.to_string()))?;
    let text = String::from_utf8(bytes).map_err(|error| unreadable(error.to_string()))?;
    Ok(text.trim_start_matches('\u{feff}').trim_end().into())
}
