//! `rx web`.

use clap::Args;
use reasonix_proto::{Problem, method::SessionGet};
use reasonix_web::{Daemon, Origin, Port, Server};

use super::{Outcome, folder};
use crate::{
    exit::Exit,
    link::{Host, Link, Machine, Prompts, Start, aim},
    view::{self, Stream},
};

const USUAL_PORT: u16 = 7483;

/// Open the board, sessions, reviews and costs in a browser
///
/// It serves the app on loopback until you stop it, and prints the address that signs a browser
/// in. Whoever has that address can run commands as you.
#[derive(Args)]
pub struct Web {
    #[command(flatten)]
    page: Page,
    /// The port to listen on; 0 is any free one [default: 7483 if it is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address
    #[arg(long)]
    no_open: bool,
    /// Also answer at a tunnel's address, such as https://box.example.net; repeat for more
    #[arg(long, value_name = "URL")]
    origin: Vec<Origin>,
}

#[derive(Args)]
pub struct Page {
    /// A goal or chat to open. The default is the board
    id: Option<String>,
}

impl Web {
    pub async fn run(self) -> Outcome {
        let server = Server::bind(self.port.map_or(Port::Preferably(USUAL_PORT), Port::Exactly), self.origin).await?;
        let page = self.page.path().await?;
        out!("{}", server.address(&page));
        server.tunnel_addresses(&page).for_each(|address| out!("{address}"));
        if !self.no_open && server.open_browser(&page).is_err() {
            view::warn("no browser could be started; open the address in one");
        }
        if Stream::Err.is_terminal() {
            view::advise("Keep that address to yourself. Ctrl-C stops serving the app, and no work.");
        }
        server.serve(daemon()?).await.map(|()| Exit::Done)
    }
}

impl Page {
    /// Starts the daemon, so that what is wrong with it or with the id is said here.
    pub async fn path(&self) -> Result<String, Problem> {
        let link = Link::open().await?;
        let Some(id) = &self.id else { return Ok("/".into()) };
        Ok(format!("/sessions/{}", link.call(SessionGet { id: id.parse()? }).await?.id()))
    }
}

/// The daemon as `rx` in this folder would use it.
pub fn daemon() -> Result<Daemon, Problem> {
    let machine = Machine::aimed_at()?;
    let dial = Box::new(move |starts| {
        let (machine, when) = (machine.clone(), if starts { Start::Always } else { Start::AfterCrash });
        Box::pin(async move { Ok(machine.dial(when, Prompts::Allowed).await?.pipe) }) as _
    });
    Ok(Daemon { dial, host: aim::host().map(Host::to_string), folder: folder()?, env: aim::environment() })
}
