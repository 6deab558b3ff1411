//! The commands, a file each, and the arguments that they share.

mod attach;
mod config;
mod cost;
mod daemon;
mod desktop;
mod doctor;
mod ext;
mod gc;
mod goal;
mod inbox;
mod manual;
mod mcp;
mod memory;
mod models;
mod rewind;
mod rpc;
mod run;
mod say;
mod service;
mod session;
mod setup;
mod trust;
mod web;

use std::path::{Path, PathBuf};

use base64::{Engine, prelude::BASE64_STANDARD};
use clap::{
    Args, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use reasonix_proto::{Code, Problem, SessionId, authority::Mode, method::MAX_REQUEST, model::Attachment};
use tokio::io::AsyncReadExt;

use crate::{exit::Exit, link::aim::folder, view::Stream};

type Outcome = Result<Exit, Problem>;

#[derive(Subcommand)]
pub enum Command {
    Run(run::Run),
    /// Add, list and steer goals: work that goes on until it is done
    #[command(subcommand)]
    Goal(goal::Command),
    Attach(attach::Attach),
    Say(say::Say),
    Inbox(inbox::Inbox),
    Approve(inbox::Approve),
    Deny(inbox::Deny),
    Rewind(rewind::Rewind),
    Cost(cost::Cost),
    Memory(memory::Memory),
    Models(models::Models),
    Mcp(mcp::Mcp),
    Ext(ext::Ext),
    Trust(trust::Trust),
    Gc(gc::Gc),
    Web(web::Web),
    Desktop(desktop::Desktop),
    /// Speak the Agent Client Protocol on stdin and stdout, for Zed, JetBrains, Neovim and Emacs
    Acp,
    Rpc(rpc::Rpc),
    /// List, read, search, export and remove chats and goals
    #[command(subcommand)]
    Session(session::Command),
    Setup(setup::Setup),
    Doctor(doctor::Doctor),
    Config(config::Config),
    /// Run the daemon as a user service, so that goals resume after a reboot
    #[command(subcommand)]
    Service(service::Command),
    Completions(manual::Completions),
    /// Print the man page
    Man,
    /// Start, stop and inspect the background daemon
    #[command(subcommand)]
    Daemon(daemon::Command),
}

impl Command {
    pub fn is_daemon_run(&self) -> bool {
        matches!(self, Self::Daemon(daemon::Command::Run))
    }

    /// Whether it works on a machine's own files and processes, and not only through its daemon.
    pub fn is_about_the_machine(&self) -> bool {
        matches!(
            self,
            Self::Daemon(_) | Self::Ext(_) | Self::Service(_) | Self::Setup(_) | Self::Doctor(_) | Self::Config(_)
        )
    }

    pub async fn run(self) -> Outcome {
        // `rx run` passes Ctrl-C on to its turn. Any other command just leaves, and the work goes on.
        let leaves_on_ctrl_c =
            !matches!(self, Self::Run(_)) && !matches!(&self, Self::Attach(attach) if attach.opens_ui());
        let leaves_work = !matches!(self, Self::Setup(_));
        let work = async {
            match self {
                Self::Run(command) => command.run().await,
                Self::Goal(command) => command.run().await,
                Self::Attach(command) => command.run().await,
                Self::Say(command) => command.run().await,
                Self::Inbox(command) => command.run().await,
                Self::Approve(command) => command.run().await,
                Self::Deny(command) => command.run().await,
                Self::Rewind(command) => command.run().await,
                Self::Cost(command) => command.run().await,
                Self::Memory(command) => command.run().await,
                Self::Models(command) => command.run().await,
                Self::Mcp(command) => command.run().await,
                Self::Ext(command) => command.run().await,
                Self::Gc(command) => command.run().await,
                Self::Web(command) => command.run().await,
                Self::Desktop(command) => command.run().await,
                Self::Acp => crate::acp::serve().await,
                Self::Rpc(command) => command.run().await,
                Self::Trust(command) => command.run().await,
                Self::Session(command) => command.run().await,
                Self::Setup(command) => command.run().await,
                Self::Doctor(command) => command.run().await,
                Self::Config(command) => command.run().await,
                Self::Service(command) => command.run().await,
                Self::Completions(command) => command.run(),
                Self::Man => manual::man(),
                Self::Daemon(command) => command.run().await,
            }
        };
        tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c(), if leaves_on_ctrl_c => {
                if leaves_work && Stream::Err.is_terminal() {
                    Stream::Err.put("\nLeft. Any work goes on; `rx goal list` shows it.\n");
                }
                Ok(Exit::Interrupted)
            }
            outcome = work => outcome,
        }
    }
}

#[derive(Args)]
pub struct Target {
    /// As `rx goal list` or `rx session list` shows it
    id: String,
}

impl Target {
    /// A word that is no id is an unknown id like any other, not a usage error.
    fn id(&self) -> Result<SessionId, Problem> {
        self.id.parse()
    }
}

#[derive(Args)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct Permissions {
    /// What runs without asking [default: workspace-write, or the config's]
    #[arg(long, value_name = "MODE", value_parser = PossibleValuesParser::new(MODES).try_map(|name| name.parse::<Mode>()))]
    permission_mode: Option<Mode>,
}

/// What goes with a task besides its words.
#[derive(Args)]
pub struct Extras {
    /// How hard the model thinks, such as low or high; auto is the provider's setting
    #[arg(long, value_name = "LEVEL")]
    effort: Option<String>,
    /// Attach an image; repeat for more
    #[arg(long, value_name = "FILE")]
    image: Vec<PathBuf>,
    /// Only read, until you approve a plan
    #[arg(long)]
    plan: bool,
}

impl Extras {
    fn images(&self) -> Result<Vec<Attachment>, Problem> {
        self.image.iter().map(|path| attachment(path)).collect()
    }
}

pub fn attachment(path: &Path) -> Result<Attachment, Problem> {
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
async fn text(words: Vec<String>) -> Result<String, Problem> {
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
