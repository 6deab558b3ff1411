//! The tray icon, which counts what needs a person.

use std::{error::Error, panic, sync::Arc};

use serde::Deserialize;
use tray_icon::{
    Icon, TrayIcon, TrayIconBuilder,
    menu::{Menu, MenuEvent, MenuItem, PredefinedMenuItem},
};

use crate::{DesktopEvent, EventSender};

/// How many sessions need a person. The page counts them and draws the icon, so that the tray, the title and the board
/// always agree.
#[derive(Deserialize)]
pub struct AttentionBadge {
    count: u32,
    /// The count in words.
    words: String,
    /// A square icon with the count on it, as RGBA.
    pub pixels: Vec<u8>,
    pub side: u32,
}

/// The icon and its first menu item, or `None` on a desktop that has no tray library.
pub struct Tray(Option<(TrayIcon, MenuItem)>);

impl Tray {
    pub fn new(sender: EventSender) -> Self {
        MenuEvent::set_event_handler(Some(Arc::new(move |event: MenuEvent| {
            let _ = sender.send_event(match event.id.as_ref() {
                "quit" => DesktopEvent::Quit,
                "board" => DesktopEvent::Show(Some("/".into())),
                _ => DesktopEvent::Show(None),
            });
        })));
        // libappindicator is loaded at run time, and its absence is a panic.
        let made = panic::catch_unwind(|| build().map_err(|error| error.to_string()));
        let made = made.unwrap_or(Err("its library is not installed".into()));
        Self(made.inspect_err(|why| eprintln!("warning: there is no tray icon: {why}")).ok())
    }

    pub fn count(&self, AttentionBadge { count, words, pixels, side }: AttentionBadge) {
        let Some((icon, status)) = &self.0 else { return };
        let _ = icon.set_icon(Icon::from_rgba(pixels, side, side).ok());
        let _ = icon.set_tooltip(Some(&words));
        icon.set_title(Some(if count > 0 { count.to_string() } else { String::new() }));
        status.set_text(words);
    }

    pub fn is_shown(&self) -> bool {
        self.0.is_some() && has_host()
    }
}

fn build() -> Result<(TrayIcon, MenuItem), Box<dyn Error>> {
    let status = MenuItem::with_id("board", "Connecting…", true, None);
    let menu = Menu::with_items(&[
        &status,
        &PredefinedMenuItem::separator(),
        &MenuItem::with_id("show", "Show reasonixd", true, None),
        &MenuItem::with_id("quit", "Quit (goals go on)", true, None),
    ])?;
    Ok((TrayIconBuilder::new().with_id("reasonixd").with_menu(Box::new(menu)).build()?, status))
}

/// Whether anything shows tray icons. Some desktops, such as plain GNOME, do not.
#[cfg(target_os = "linux")]
fn has_host() -> bool {
    let ask = || -> Result<(bool,), dbus::Error> {
        let bus = dbus::blocking::Connection::new_session()?;
        let names = bus.with_proxy("org.freedesktop.DBus", "/", std::time::Duration::from_secs(2));
        names.method_call("org.freedesktop.DBus", "NameHasOwner", ("org.kde.StatusNotifierWatcher",))
    };
    ask().is_ok_and(|(has_owner,)| has_owner)
}

#[cfg(not(target_os = "linux"))]
fn has_host() -> bool {
    true
}
