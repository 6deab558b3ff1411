//! The commands, a file each.

mod arguments;
mod attach;
pub mod chat;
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
mod report;
mod rewind;
mod rpc;
mod run;
mod say;
mod service;
mod session;
mod setup;
mod trust;
mod web;

use clap::{CommandFactory, Parser, Subcommand};

use crate::{
    destination::Destination,
    exit::{CommandResult, Exit},
    view::OutputStream,
};

/// A coding agent that you can leave working.
///
/// Goals run in a background daemon, which starts by itself. They go on when you close the
/// terminal, and pick up where they were after a crash.
#[derive(Parser)]
#[command(name = "rx", version, max_term_width = 100, after_help = AFTER_HELP)]
pub struct RxArguments {
    /// Open this workspace's last session, not a new chat
    #[arg(short = 'c', long = "continue")]
    pub resumes: bool,
    #[command(subcommand)]
    pub command: Option<RxCommand>,
    #[command(flatten)]
    pub destination: Destination,
}

const AFTER_HELP: &str = "\
Start here:
  rx setup                      choose a model
  rx                            chat in this folder
  rx goal add \"refactor auth\"   queue work in this folder
  rx attach                     watch it; leave whenever you like
  rx report                     see what the goals have come to

Exit codes: 0 done, 1 failed, 2 bad usage, 3 waiting for you, 130 interrupted.";

#[derive(Subcommand)]
pub enum RxCommand {
    Run(run::RunCommand),
    /// Add, list and steer goals: work that goes on until it is done
    #[command(subcommand)]
    Goal(goal::GoalSubcommand),
    Report(report::ReportCommand),
    Attach(attach::AttachCommand),
    Say(say::SayCommand),
    Inbox(inbox::InboxCommand),
    Approve(inbox::ApproveCommand),
    Deny(inbox::DenyCommand),
    Rewind(rewind::RewindCommand),
    Cost(cost::CostCommand),
    Memory(memory::MemoryCommand),
    Models(models::ModelsCommand),
    Mcp(mcp::McpCommand),
    Ext(ext::ExtCommand),
    Trust(trust::TrustCommand),
    Gc(gc::GcCommand),
    Web(web::WebCommand),
    Desktop(desktop::DesktopCommand),
    /// Speak the Agent Client Protocol on stdin and stdout, for Zed, JetBrains, Neovim and Emacs
    Acp {
        /// Run `rx setup` instead, as an editor does to sign in
        #[arg(long, hide = true)]
        setup: bool,
    },
    Rpc(rpc::RpcCommand),
    /// List, read, search, export and remove chats and goals
    #[command(subcommand)]
    Session(session::SessionSubcommand),
    Setup(setup::SetupCommand),
    Doctor(doctor::DoctorCommand),
    Config(config::ConfigCommand),
    /// Run the daemon as a user service, so that goals resume after a reboot
    #[command(subcommand)]
    Service(service::ServiceSubcommand),
    Completions(manual::CompletionsCommand),
    /// Print the man page
    Man,
    /// Start, stop and inspect the background daemon
    #[command(subcommand)]
    Daemon(daemon::DaemonSubcommand),
}

impl RxCommand {
    pub fn is_daemon_run(&self) -> bool {
        matches!(self, Self::Daemon(daemon::DaemonSubcommand::Run))
    }

    /// Whether it works on a machine's own files and processes, and not only through its daemon.
    pub fn is_about_the_machine(&self) -> bool {
        matches!(
            self,
            Self::Daemon(_) | Self::Ext(_) | Self::Service(_) | Self::Setup(_) | Self::Doctor(_) | Self::Config(_)
        )
    }

    pub async fn run(self) -> CommandResult {
        // `rx run` passes Ctrl-C on to its turn. Any other command just leaves, and the work goes on.
        let leaves_on_ctrl_c =
            !matches!(self, Self::Run(_)) && !matches!(&self, Self::Attach(attach) if attach.opens_ui());
        let leaves_work = !matches!(self, Self::Setup(_));
        let work = async {
            match self {
                Self::Run(command) => command.run().await,
                Self::Goal(command) => command.run().await,
                Self::Attach(command) => command.run().await,
                Self::Report(command) => command.run().await,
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
                Self::Acp { setup: true } => setup::SetupCommand::default().run().await,
                Self::Acp { setup: false } => crate::acp::serve().await,
                Self::Rpc(command) => command.run().await,
                Self::Trust(command) => command.run().await,
                Self::Session(command) => command.run().await,
                Self::Setup(command) => command.run().await,
                Self::Doctor(command) => command.run().await,
                Self::Config(command) => command.run().await,
                Self::Service(command) => command.run().await,
                Self::Completions(command) => command.run(RxArguments::command()),
                Self::Man => manual::man(RxArguments::command()),
                Self::Daemon(command) => command.run().await,
            }
        };
        tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c(), if leaves_on_ctrl_c => {
                if leaves_work && OutputStream::Err.is_terminal() {
                    OutputStream::Err.write("\nLeft. Any work goes on; `rx goal list` shows it.\n");
                }
                Ok(Exit::Interrupted)
            }
            outcome = work => outcome,
        }
    }
}
