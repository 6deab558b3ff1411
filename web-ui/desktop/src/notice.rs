//! Native notifications.

use std::thread;

use notify_rust::Notification;
use serde::Deserialize;

use crate::EventSender;

#[derive(Deserialize)]
pub struct Notice {
    /// The app's own words.
    title: String,
    /// A person's or a model's words, which must not be read as markup.
    body: String,
    /// Where in the app a click leads.
    page: String,
}

impl Notice {
    /// Shows it from a thread of its own, since that waits for the click.
    pub fn show(self, sender: EventSender) {
        thread::spawn(move || {
            let mut notification = Notification::new();
            notification.appname("reasonixd").summary(&self.title).body(&as_text(&self.body)).action("default", "Open");
            match notification.show() {
                #[cfg(target_os = "linux")]
                Ok(shown) => shown.wait_for_action(|action| {
                    if action == "default" {
                        let _ = sender.send_event(crate::DesktopEvent::Show(Some(self.page)));
                    }
                }),
                #[cfg(not(target_os = "linux"))]
                Ok(_) => drop((sender, self.page)),
                Err(error) => eprintln!("warning: cannot show a notification: {error}"),
            }
        });
    }
}

/// Escapes a body where that is needed. Most Linux notification servers read a body as markup, images included.
fn as_text(body: &str) -> String {
    #[cfg(target_os = "linux")]
    if !notify_rust::get_capabilities().is_ok_and(|can| can.iter().all(|what| what != "body-markup")) {
        return body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    }
    body.into()
}
