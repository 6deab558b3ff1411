//! `rx web`.

use clap::Args;
use reasonix_proto::{
    Code, Problem, environment,
    method::SessionGet,
    socket::{self, Places},
};
use reasonix_web::{Daemon, Origin, Pipe, Port, Server};

use super::{Outcome, folder};
use crate::{
    exit::Exit,
    link::{self, Link},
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

/// This machine's daemon, as `rx` in this folder would use it.
pub fn daemon() -> Result<Daemon, Problem> {
    let places = Places::find()?;
    let dial = Box::new(move |starts| Box::pin(dial(places.clone(), starts)) as _);
    Ok(Daemon { dial, folder: folder()?, env: Some(environment()) })
}

async fn dial(places: Places, starts: bool) -> Result<Box<dyn Pipe>, Problem> {
    // Only a crash leaves the socket behind. A daemon that a person stopped stays so until they want it.
    if !starts && !places.socket.exists() {
        return Err(Problem::new(Code::Stopping, "the daemon is stopped", "Goals go on when it starts again."));
    }
    link::reach(&places).await?;
    let pipe = socket::connect(&places.socket).await.map_err(|error| {
        Problem::new(Code::Unreachable, format!("cannot connect to the daemon: {error}"), "See `rx daemon logs`.")
    })?;
    Ok(Box::new(pipe))
}
