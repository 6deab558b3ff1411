//! `rx web`.

use clap::Args;
use reasonix_proto::{Problem, method::SessionGet};
use reasonix_web::{BridgeTarget, BrowserOrigin, Port, WebServer};

use crate::{
    destination,
    destination::{SshHost, working_folder},
    exit::{CommandResult, Exit},
    link::{DaemonLink, Machine, SshPrompts, StartPolicy},
    view,
    view::OutputStream,
};

const USUAL_PORT: u16 = 7483;

/// Open the board, sessions, reviews and costs in a browser
///
/// It serves the app on loopback until you stop it, and prints the address that signs a browser
/// in. Whoever has that address can run commands as you.
#[derive(Args)]
pub struct WebCommand {
    #[command(flatten)]
    page: WebPageArgument,
    /// The port to listen on; 0 is any free one [default: 7483 if it is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address
    #[arg(long)]
    no_open: bool,
    /// Also answer at a tunnel's address, such as https://box.example.net; repeat for more
    #[arg(long, value_name = "URL")]
    origin: Vec<BrowserOrigin>,
}

#[derive(Args)]
pub struct WebPageArgument {
    /// A goal or chat to open. The default is the board
    id: Option<String>,
}

impl WebCommand {
    pub async fn run(self) -> CommandResult {
        let server =
            WebServer::bind(self.port.map_or(Port::Preferably(USUAL_PORT), Port::Exactly), self.origin).await?;
        let page = self.page.path().await?;
        out!("{}", server.address(&page));
        server.tunnel_addresses(&page).for_each(|address| out!("{address}"));
        if !self.no_open && server.open_browser(&page).is_err() {
            view::warn("no browser could be started; open the address in one");
        }
        if OutputStream::Err.is_terminal() {
            view::print_hint("Keep that address to yourself. Ctrl-C stops serving the app, and no work.");
        }
        server.serve(bridge_target()?).await.map(|()| Exit::Done)
    }
}

impl WebPageArgument {
    /// Starts the daemon, so that what is wrong with it or with the id is said here.
    pub async fn path(&self) -> Result<String, Problem> {
        let link = DaemonLink::open().await?;
        let Some(id) = &self.id else { return Ok("/".into()) };
        Ok(format!("/sessions/{}", link.call(SessionGet { id: id.parse()? }).await?.id()))
    }
}

/// The daemon as `rx` in this folder would use it.
pub fn bridge_target() -> Result<BridgeTarget, Problem> {
    let machine = Machine::of_destination()?;
    let dial = Box::new(move |starts| {
        let (machine, when) = (machine.clone(), if starts { StartPolicy::Always } else { StartPolicy::AfterCrash });
        Box::pin(async move { Ok(machine.dial(when, SshPrompts::Allowed).await?.pipe) }) as _
    });
    Ok(BridgeTarget {
        dial,
        host: destination::host().map(SshHost::to_string),
        folder: working_folder()?,
        env: destination::environment(),
    })
}
