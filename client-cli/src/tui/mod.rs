//! The terminal UI. It is a thin client: closing it stops nothing, and several can show one session.
//!
//! This file is the event loop. `app` is the state, `update/` changes it, and `status` draws it. The other files are
//! the parts of that state, which know nothing of the app.

mod app;
mod call;
mod cell;
mod chat;
mod composer;
mod daemon;
mod editor;
mod form;
mod highlight;
mod markdown;
mod pages;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod request;
mod row;
mod screen;
mod status;
mod transcript;
mod update;

use std::{fs, io, io::IsTerminal, time::Duration};

pub use app::OpeningScreen;
use app::{TerminalHandover, TuiApp};
use crossterm::event::{Event, EventStream, KeyEventKind};
use daemon::{DaemonHandle, DaemonMessage};
use futures_util::{FutureExt, StreamExt};
use reasonix_proto::{Code, Problem};
use row::{DIM, Row};
use screen::Screen;
use tokio::time::{Instant, sleep_until};

use crate::{
    destination,
    exit::Exit,
    link,
    link::{DaemonConnection, Machine, SshPrompts},
};

/// Updates that come faster than this are drawn together.
const FRAME: Duration = Duration::from_millis(16);
const TICK: Duration = Duration::from_millis(250);
const TICKS_PER_POLL: u32 = 3;

/// Why the terminal UI has closed.
pub enum TuiExit {
    /// The person left, or a signal came.
    Left(Exit),
    /// It opened on a new chat, and no provider is set up.
    NeedsSetup,
}

/// Whether stdin and stdout are a terminal that it can draw on.
pub fn is_possible() -> bool {
    io::stdin().is_terminal()
        && io::stdout().is_terminal()
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub async fn run(start: OpeningScreen, connection: Option<DaemonConnection>) -> Result<TuiExit, Problem> {
    let (machine, folder) = (Machine::of_destination()?, destination::working_folder()?);
    let connection = match (connection, &machine) {
        // Before the terminal is taken, since ssh may have something to ask on it.
        (None, Machine::Remote(_)) => Some(machine.dial(link::StartPolicy::Always, SshPrompts::Allowed).await?.into()),
        (connection, _) => connection,
    };
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        screen::restore();
        usual(panic);
    }));
    let (daemon, messages) = DaemonHandle::connect(machine, connection);
    let mut app = TuiApp::new(daemon, folder, start);
    let failed = |error| {
        Problem::new(
            Code::Internal,
            format!("cannot use this terminal: {error}"),
            "`rx run` and `rx attach --plain` need none.",
        )
    };
    let exit = run_event_loop(&mut app, messages).await.map_err(failed)?;
    if matches!(exit, TuiExit::Left(_))
        && let Some(words) = app.exit_message()
    {
        println!("{}", crate::view::text::hint(&words));
    }
    Ok(exit)
}

async fn run_event_loop(
    app: &mut TuiApp,
    mut messages: tokio::sync::mpsc::UnboundedReceiver<DaemonMessage<TuiApp>>,
) -> io::Result<TuiExit> {
    let mut signals = platform::Signals::catch()?;
    let (mut screen, mut events) = (Screen::take()?, EventStream::new());
    let (mut next_tick, mut ticks, mut next_frame, mut is_stale) = (Instant::now(), 0, Instant::now(), true);
    loop {
        if is_stale && Instant::now() >= next_frame {
            draw(app, &mut screen)?;
            (is_stale, next_frame) = (false, Instant::now() + FRAME);
        }
        tokio::select! {
            biased;
            () = signals.ending() => return Ok(TuiExit::Left(Exit::Interrupted)),
            event = events.next() => {
                // The terminal has gone.
                let Some(Ok(event)) = event else { return Ok(TuiExit::Left(Exit::Done)) };
                match event {
                    Event::Key(key) if key.kind != KeyEventKind::Release => app.key(key, screen.width()),
                    Event::Paste(text) => app.paste(&text),
                    Event::Resize(columns, rows) => screen.resize(columns, rows),
                    _ => {}
                }
            }
            () = sleep_until(next_frame), if is_stale => {}
            Some(message) = messages.recv() => app.take_message(message),
            () = sleep_until(next_tick), if app.needs_ticks() => {
                (next_tick, ticks) = (Instant::now() + TICK, ticks + 1);
                if ticks % TICKS_PER_POLL == 0 {
                    app.poll();
                }
            }
        }
        is_stale = true;
        let Some(handover) = app.handover.take() else { continue };
        let pages = std::mem::take(&mut app.pages);
        draw(app, &mut screen)?;
        drop((events, screen));
        match handover {
            TerminalHandover::Leave => return Ok(TuiExit::Left(Exit::Done)),
            TerminalHandover::SetUp => return Ok(TuiExit::NeedsSetup),
            TerminalHandover::Suspend => platform::suspend(),
            TerminalHandover::Edit => match edit_externally(app.composer.editor.text()) {
                Ok(text) => app.composer.editor.set(text.replace("\r\n", "\n").trim_end()),
                Err(error) => {
                    app.chat.transcript.note(DIM, format!("The editor failed, so the draft is as it was: {error}"))
                }
            },
        }
        // A Ctrl-C that was meant for the editor reached this process too.
        tokio::task::yield_now().await;
        let _ = signals.interrupted().now_or_never();
        (screen, events, app.pages) = (Screen::take()?, EventStream::new(), pages);
    }
}

fn edit_externally(text: &str) -> io::Result<String> {
    let file = tempfile::Builder::new().prefix("rx-").suffix(".md").tempfile()?.into_temp_path();
    fs::write(&file, text)?;
    let editor = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.trim().is_empty()));
    let status = platform::open_in(editor.as_deref(), &file).status()?;
    if status.success() { fs::read_to_string(&file) } else { Err(io::Error::other(status.to_string())) }
}

fn draw(app: &mut TuiApp, screen: &mut Screen) -> io::Result<()> {
    let loss = (app.disconnection == Some(daemon::Disconnection::LinkDropped)).then(|| app.disconnection_message());
    if let Some(page) = app.pages.last_mut() {
        return screen.page(|area, buffer| {
            page.draw(area, buffer, loss.as_ref().or(app.page_message.as_ref()).map(String::as_str))
        });
    }
    let (cells, width) = (&app.chat.transcript.cells, screen.width());
    let rows = |nth: usize| {
        let gap = nth.checked_sub(1).is_some_and(|before| cells[nth].stands_apart_from(&cells[before]));
        gap.then(Row::default).into_iter().chain(cells[nth].rows(width, false))
    };
    let finished: Vec<Row> = (app.chat.printed_cells..cells.len()).flat_map(rows).collect();
    app.chat.printed_cells = cells.len();
    let (live, cursor) = app.live_rows(width, screen.height());
    screen.inline(&finished, &live, cursor)
}
