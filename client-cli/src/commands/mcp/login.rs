//! `rx mcp login`. The browser comes back to this client, since the daemon opens no port.

use std::{io, net::Ipv4Addr, process::Stdio, time::Duration};

use clap::Args;
use reasonix_proto::{
    Code, Problem,
    method::{McpAuthorize, McpList, McpLogin},
    peer,
    peer::Check,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use crate::{
    destination::{environment, working_folder},
    link::DaemonLink,
    view,
    view::{DIM, OutputStream, mcp::summary, text::safe},
};

const LOGIN_TIMEOUT: Duration = Duration::from_secs(600);

/// Log in to a server with OAuth, in a browser
#[derive(Args)]
pub struct McpLoginCommand {
    name: String,
    /// Only print the address
    #[arg(long)]
    no_open: bool,
}

impl McpLoginCommand {
    pub async fn run(self, link: &DaemonLink, json: bool) -> Result<(), Problem> {
        let (workspace, name, env) = (working_folder()?, self.name, environment());
        let (mut host, mut port) = ("127.0.0.1", 0);
        let server = loop {
            let failed = |error: io::Error| {
                Problem::new(
                    Code::Unreachable,
                    format!("cannot listen on port {port}: {error}"),
                    "Stop what uses that port.",
                )
            };
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failed)?;
            let origin = format!("http://{host}:{}", listener.local_addr().map_err(failed)?.port());
            let (workspace, name, env) = (workspace.clone(), name.clone(), env.clone());
            let redirect_uri = format!("{origin}/callback");
            let url = match link
                .call(McpLogin { workspace: workspace.clone(), name: name.clone(), env: env.clone(), redirect_uri })
                .await?
            {
                peer::Login::Open { url } => url,
                peer::Login::UsePort { port: fixed } => {
                    (host, port) = ("localhost", fixed);
                    continue;
                }
                peer::Login::Unrecognised(_) => {
                    return Err(Problem::new(
                        Code::NewerFormat,
                        "this login has a step that is unknown to this version",
                        "Upgrade rx.",
                    ));
                }
                peer::Login::Done => {
                    break link.call(McpList { workspace, env, check: Check::All, name: Some(name) }).await?.pop();
                }
            };
            OutputStream::Err.write(&format!(
                "Log in at this address:\n\n{}\n\n{DIM}If the browser is on another machine, paste here the address that it ends at.{DIM:#}\n",
                safe(&url)
            ));
            if !self.no_open && open_browser(&url).is_err() {
                view::warn("no browser could be started; open the address in one");
            }
            let late = |_| Problem::new(Code::Limit, "the login was not finished in 10 minutes", "Run it again.");
            let (callback_url, browser) =
                tokio::time::timeout(LOGIN_TIMEOUT, callback(listener, &origin)).await.map_err(late)?;
            let result = link.call(McpAuthorize { workspace, name, env, callback_url }).await;
            if let Some(mut browser) = browser {
                let words = if result.is_ok() {
                    "You are logged in, and can close this page."
                } else {
                    "The login failed. Your terminal says why."
                };
                let page = format!(
                    "HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{words}",
                    words.len()
                );
                let _ = browser.write_all(page.as_bytes()).await;
            }
            break Some(result?);
        };
        match server {
            Some(server) if !json => {
                out!("{} is {}. {}", safe(&server.name), view::mcp::state(&server).1, summary(&server))
            }
            server => view::json(&server),
        }
        Ok(())
    }
}

/// The address comes from the server, so it is opened only if it is a web page's.
fn open_browser(url: &str) -> io::Result<()> {
    if !url.starts_with("https://") && !url.starts_with("http://") {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let chosen = std::env::var("BROWSER").unwrap_or_default();
    let mut words = chosen.split_whitespace();
    let Some(program) = words.next() else { return open::that_detached(url) };
    let mut browser = std::process::Command::new(program);
    browser.args(words).arg(url).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
}

/// The address that the browser was sent back to, and its connection unless a person pasted the address.
async fn callback(listener: TcpListener, origin: &str) -> (String, Option<TcpStream>) {
    // A browser may open connections on which it never asks for anything.
    let (mut visits, mut typed, mut can_type) = (JoinSet::new(), BufReader::new(tokio::io::stdin()).lines(), true);
    loop {
        tokio::select! {
            Ok((stream, _)) = listener.accept() => drop(visits.spawn(visit(stream))),
            Some(Ok(Some((path, stream)))) = visits.join_next() => return (format!("{origin}{path}"), Some(stream)),
            line = typed.next_line(), if can_type => match line {
                Ok(Some(line)) if line.contains("state=") => return (line, None),
                Ok(Some(_)) => view::warn("that is not the address; it has `state=` in it"),
                _ => can_type = false,
            },
        }
    }
}

/// `None` for any other request than the one that a login ends in.
async fn visit(mut stream: TcpStream) -> Option<(String, TcpStream)> {
    let mut lines = BufReader::new((&mut stream).take(64 << 10)).lines();
    let path = lines.next_line().await.ok()??.strip_prefix("GET ")?.split(' ').next()?.to_owned();
    // Closing with the request unread would reset the connection.
    while !lines.next_line().await.ok()??.is_empty() {}
    (path.starts_with("/callback?") && path.contains("state=")).then_some((path, stream))
}
