//! The terminal UI. It is a thin client: closing it stops nothing, and several can show one session.

mod app;
mod cell;
mod chat;
mod composer;
mod daemon;
mod editor;
mod export;
mod form;
mod highlight;
mod input;
mod keys;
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
mod workspace;

use std::{
    fs,
    io::{self, IsTerminal},
    time::Duration,
};

use app::{App, Errand};
use crossterm::event::{Event, EventStream, KeyEventKind};
use daemon::Daemon;
use futures_util::{FutureExt, StreamExt};
use reasonix_proto::{Code, Problem, SessionId};
use row::{DIM, Row};
use screen::Screen;
use tokio::time::{Instant, sleep_until};

use crate::{
    commands::Command,
    exit::Exit,
    link::{self, Connection, Machine, Prompts, aim},
};

/// News that comes faster than this is drawn together.
const FRAME: Duration = Duration::from_millis(16);
const TICK: Duration = Duration::from_millis(250);
const TICKS_PER_LOOK: u32 = 3;

/// What it opens on.
pub enum Start {
    New,
    /// This workspace's last session.
    Last,
    Session(SessionId),
    /// The one open goal, or the board.
    Goals,
}

pub fn is_possible() -> bool {
    io::stdin().is_terminal()
        && io::stdout().is_terminal()
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub async fn run(start: Start, connection: Option<Connection>) -> Result<Exit, Problem> {
    let (machine, folder) = (Machine::aimed_at()?, aim::folder()?);
    let connection = match (connection, &machine) {
        // Before the terminal is taken, since ssh may have something to ask on it.
        (None, Machine::Remote(_)) => Some(machine.dial(link::Start::Always, Prompts::Allowed).await?.into()),
        (connection, _) => connection,
    };
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        screen::restore();
        usual(panic);
    }));
    let (daemon, news) = Daemon::connect(machine, connection);
    let mut app = App::new(daemon, folder, start);
    let failed = |error| {
        Problem::new(
            Code::Internal,
            format!("cannot use this terminal: {error}"),
            "`rx run` and `rx attach --plain` need none.",
        )
    };
    let exit = drive(&mut app, news).await.map_err(failed)?;
    if app.needs_setup {
        return match Box::pin(Command::Setup(Default::default()).run()).await? {
            Exit::Done => Box::pin(run(Start::New, None)).await,
            exit => Ok(exit),
        };
    }
    app.farewell().into_iter().for_each(|words| println!("{}", crate::view::text::hint(&words)));
    Ok(exit)
}

async fn drive(app: &mut App, mut news: tokio::sync::mpsc::UnboundedReceiver<daemon::News>) -> io::Result<Exit> {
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
            () = signals.ending() => return Ok(Exit::Interrupted),
            event = events.next() => {
                // The terminal has gone.
                let Some(Ok(event)) = event else { return Ok(Exit::Done) };
                match event {
                    Event::Key(key) if key.kind != KeyEventKind::Release => app.key(key, screen.width()),
                    Event::Paste(text) => app.paste(&text),
                    Event::Resize(columns, rows) => screen.resize(columns, rows),
                    _ => {}
                }
            }
            () = sleep_until(next_frame), if is_stale => {}
            Some(news) = news.recv() => news(app),
            () = sleep_until(next_tick), if app.needs_ticks() => {
                (next_tick, ticks) = (Instant::now() + TICK, ticks + 1);
                if ticks % TICKS_PER_LOOK == 0 {
                    app.tick();
                }
            }
        }
        is_stale = true;
        let Some(errand) = app.errand.take() else { continue };
        let pages = std::mem::take(&mut app.pages);
        draw(app, &mut screen)?;
        drop((events, screen));
        match errand {
            Errand::Leave => return Ok(Exit::Done),
            Errand::SetUp => {
                app.needs_setup = true;
                return Ok(Exit::Done);
            }
            Errand::Suspend => platform::suspend(),
            Errand::Edit => match edit(app.composer.editor.text()) {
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

fn edit(text: &str) -> io::Result<String> {
    let file = tempfile::Builder::new().prefix("rx-").suffix(".md").tempfile()?.into_temp_path();
    fs::write(&file, text)?;
    let editor = ["VISUAL", "EDITOR"]
        .iter()
        .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.trim().is_empty()));
    let status = platform::open_in(editor.as_deref(), &file).status()?;
    if status.success() { fs::read_to_string(&file) } else { Err(io::Error::other(status.to_string())) }
}

fn draw(app: &mut App, screen: &mut Screen) -> io::Result<()> {
    let loss = (app.lost == Some(daemon::Loss::Link)).then(|| app.loss());
    if let Some(page) = app.pages.last_mut() {
        return screen
            .page(|area, buffer| page.draw(area, buffer, loss.as_ref().or(app.flash.as_ref()).map(String::as_str)));
    }
    let (cells, width) = (&app.chat.transcript.cells, screen.width());
    let rows = |nth: usize| {
        let gap = nth.checked_sub(1).is_some_and(|before| cells[nth].stands_apart_from(&cells[before]));
        gap.then(Row::default).into_iter().chain(cells[nth].rows(width, false))
    };
    let finished: Vec<Row> = (app.chat.printed..cells.len()).flat_map(rows).collect();
    app.chat.printed = cells.len();
    let (live, cursor) = app.live_rows(width, screen.height());
    screen.inline(&finished, &live, cursor)
}
