//! The native window, whose web view shows the app and nothing else.

use std::{error::Error, path::PathBuf};

use tao::{
    dpi::LogicalSize,
    event_loop::EventLoop,
    window::{Icon, WindowBuilder},
};
use wry::{NewWindowResponse, WebContext, WebView, WebViewBuilder, http::Uri};

use crate::{DesktopEvent, tray::AttentionBadge};

pub struct Window {
    view: WebView,
    frame: tao::window::Window,
    /// The view's storage, which must live as long as it does.
    _context: WebContext,
}

impl Window {
    pub fn open(events: &EventLoop<DesktopEvent>, address: &str, storage: PathBuf) -> Result<Self, Box<dyn Error>> {
        let home = format!("http://{}/", address.parse::<Uri>()?.authority().ok_or("the address has no host")?);
        let frame = WindowBuilder::new()
            .with_title("reasonixd")
            .with_inner_size(LogicalSize::new(1280, 820))
            .with_min_inner_size(LogicalSize::new(360, 480))
            .build(events)?;
        let (from_page, titles) = (events.create_proxy(), events.create_proxy());
        let mut context = WebContext::new(Some(storage));
        let builder = WebViewBuilder::new_with_web_context(&mut context)
            .with_url(address)
            .with_clipboard(true)
            .with_hotkeys_zoom(true)
            .with_document_title_changed_handler(move |title| drop(titles.send_event(DesktopEvent::Title(title))))
            .with_ipc_handler(move |message| {
                if let Ok(event) = serde_json::from_str(message.body()) {
                    let _ = from_page.send_event(event);
                }
            })
            .with_navigation_handler(move |target| {
                // An export is a blob of the app's own.
                let is_ours = target.trim_start_matches("blob:").starts_with(&home);
                if !is_ours {
                    open_outside(&target);
                }
                is_ours
            })
            .with_new_window_req_handler(|target, _| {
                open_outside(&target);
                NewWindowResponse::Deny
            });
        #[cfg(target_os = "linux")]
        let view = {
            use tao::platform::unix::WindowExtUnix;
            use wry::WebViewBuilderExtUnix;
            builder.build_gtk(frame.default_vbox().ok_or("the window has no room for a view")?)?
        };
        #[cfg(not(target_os = "linux"))]
        let view = builder.build(&frame)?;
        let _ = view.focus();
        Ok(Self { view, frame, _context: context })
    }

    pub fn set_title(&self, title: &str) {
        self.frame.set_title(title);
    }

    pub fn set_icon(&self, AttentionBadge { pixels, side, .. }: &AttentionBadge) {
        self.frame.set_window_icon(Icon::from_rgba(pixels.clone(), *side, *side).ok());
    }

    pub fn show(&self, page: Option<String>) {
        if let Some(page) = page {
            let _ = self.view.evaluate_script(&format!("history.pushState(null, '', {})", serde_json::json!(page)));
        }
        self.frame.set_visible(true);
        self.frame.set_minimized(false);
        self.frame.set_focus();
    }

    pub fn hide(&self) {
        self.frame.set_visible(false);
    }
}

/// Links come from a model, so only those that a browser would take are handed to the system.
fn open_outside(target: &str) {
    if ["https://", "http://", "mailto:"].iter().any(|scheme| target.starts_with(scheme)) {
        let _ = open::that_detached(target);
    }
}
