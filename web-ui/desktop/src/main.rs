//! The window of `rx desktop`. It takes a folder for storage, reads the app's address from stdin, and ends with stdin.

mod notice;
mod tray;
mod window;

use std::{
    env,
    error::Error,
    io::{self, IsTerminal},
    process::ExitCode,
    thread,
};

use notice::Notice;
use serde::Deserialize;
use tao::{
    event::{Event, WindowEvent},
    event_loop::{ControlFlow, EventLoopBuilder, EventLoopProxy},
    platform::run_return::EventLoopExtRunReturn,
};
use tray::{AttentionBadge, Tray};
use window::Window;

/// What the event loop is told, by the page (the first two) or by the desktop.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum DesktopEvent {
    Attention(AttentionBadge),
    Notice(Notice),
    #[serde(skip)]
    Title(String),
    /// Brings the window up, on this page of the app if one is named.
    #[serde(skip)]
    Show(Option<String>),
    #[serde(skip)]
    Quit,
}

type EventSender = EventLoopProxy<DesktopEvent>;

fn main() -> ExitCode {
    run().map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

fn run() -> Result<(), Box<dyn Error>> {
    const USAGE: &str = "this is the window of `rx desktop`; run that instead";
    if io::stdin().is_terminal() {
        return Err(USAGE.into());
    }
    let storage = env::args_os().nth(1).ok_or(USAGE)?;
    let address = io::stdin().lines().next().ok_or(USAGE)??;
    if cfg!(target_os = "linux") && ["DISPLAY", "WAYLAND_DISPLAY"].map(env::var_os) == [None, None] {
        return Err("there is no display to open a window on".into());
    }
    let mut events = EventLoopBuilder::with_user_event().build();
    let sender = events.create_proxy();
    let window = Window::open(&events, &address, storage.into())?;
    let tray = Tray::new(sender.clone());

    let quit_sender = sender.clone();
    thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        let _ = quit_sender.send_event(DesktopEvent::Quit);
    });

    events.run_return(|event, _, flow| {
        *flow = ControlFlow::Wait;
        match event {
            Event::UserEvent(DesktopEvent::Attention(attention)) => {
                window.set_icon(&attention);
                tray.count(attention);
            }
            Event::UserEvent(DesktopEvent::Notice(notice)) => notice.show(sender.clone()),
            Event::UserEvent(DesktopEvent::Title(title)) => window.set_title(&title),
            Event::UserEvent(DesktopEvent::Show(page)) => window.show(page),
            // With no tray to bring it back from, a hidden window would be lost.
            Event::WindowEvent { event: WindowEvent::CloseRequested, .. } if tray.is_shown() => window.hide(),
            Event::WindowEvent { event: WindowEvent::CloseRequested, .. } | Event::UserEvent(DesktopEvent::Quit) => {
                *flow = ControlFlow::Exit
            }
            _ => {}
        }
    });
    Ok(())
}
