//! `rx desktop`.

use std::{env, io, io::ErrorKind, path::PathBuf, process::Stdio};

use clap::Args;
use reasonix_proto::{Code, Problem, socket::Places};
use reasonix_web::{Port, WebServer};
use tokio::{io::AsyncWriteExt, process::Command};

use super::{web, web::WebPageArgument};
use crate::exit::{CommandResult, Exit};

const PROGRAM: &str = "reasonix-desktop";
const USUAL_PORT: u16 = 7484;
const HOW_TO_GET_IT: &str = "In reasonixd's source, run `cargo install --locked --path web-ui/desktop`. On Debian or \
    Ubuntu it needs libwebkit2gtk-4.1-dev and libayatana-appindicator3-1. `rx web` opens the same app in a browser.";

/// Open the web app in a window of its own, with a tray icon and notifications
///
/// The window is a separate program, reasonix-desktop. Closing it stops no work.
#[derive(Args)]
pub struct DesktopCommand {
    #[command(flatten)]
    page: WebPageArgument,
}

impl DesktopCommand {
    pub async fn run(self) -> CommandResult {
        let server = WebServer::bind(Port::Preferably(USUAL_PORT), Vec::new()).await?;
        let address = server.address(&self.page.path().await?);
        // The window stores the page's sign-in here, so it is in the data folder, which the sandbox hides.
        let storage = Places::find()?.data.join("desktop");
        let mut window = Command::new(program()).arg(storage).stdin(Stdio::piped()).spawn().map_err(not_started)?;
        // The address goes through stdin, since other users can read arguments. The window also closes when this pipe
        // does, so it cannot outlive us.
        let mut pipe = window.stdin.take().expect("it was piped");
        // A window that has already failed is reported by its exit.
        let _ = pipe.write_all(format!("{address}\n").as_bytes()).await;
        let status = tokio::select! {
            served = server.serve(web::bridge_target()?) => return served.map(|()| Exit::Done),
            status = window.wait() => status.map_err(Problem::internal)?,
        };
        if status.success() {
            Ok(Exit::Done)
        } else {
            Err(Problem::new(
                Code::Internal,
                format!("{PROGRAM} failed ({status})"),
                "Any work goes on. `rx web` opens the same app in a browser.",
            ))
        }
    }
}

/// The window's program: the one beside `rx`, or else the one on the `PATH`.
fn program() -> PathBuf {
    let beside = env::current_exe().map(|rx| rx.with_file_name(format!("{PROGRAM}{}", env::consts::EXE_SUFFIX)));
    beside.ok().filter(|path| path.is_file()).unwrap_or(PROGRAM.into())
}

fn not_started(error: io::Error) -> Problem {
    let message = match error.kind() {
        ErrorKind::NotFound => format!("the desktop app, {PROGRAM}, is not installed"),
        _ => format!("cannot start {PROGRAM}: {error}"),
    };
    Problem::new(Code::NotFound, message, HOW_TO_GET_IT)
}
