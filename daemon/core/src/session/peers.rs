//! What MCP servers, extensions and running commands have put before people. It comes at any moment, so it is no step of the loop.

use std::collections::BTreeMap;

use reasonix_proto::{
    EventKind,
    authority::{Answer, Request},
    surface::{Surface, SurfaceContent},
};

use crate::tally;

const MAX_SURFACES: usize = 16;

/// The form and the surfaces that are up in one session.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PeerSurfaces {
    /// The form, or the approval of a host, whose answer a running program waits for.
    pub form: Option<Request>,
    /// Whether a person has let commands reach each host that they were asked about.
    pub answered_hosts: BTreeMap<String, bool>,
    /// The statuses, cards and forms that extensions show, oldest first.
    pub surfaces: Vec<Surface>,
}

impl PeerSurfaces {
    /// Returns true if the event concerns only these, so that the rest of the session must pass it over.
    pub(crate) fn apply(&mut self, event: &EventKind) -> bool {
        match event {
            EventKind::RequestOpened(request) if request.is_from_running_program() => self.form = Some(request.clone()),
            EventKind::RequestAnswered { request, answer } => {
                let Some(answered) = self.form.take_if(|form| form.id == *request) else { return false };
                self.answered_hosts.extend(answered.host.map(|host| (host, *answer == Answer::Approved)));
            }
            EventKind::RequestWithdrawn { request } => return self.form.take_if(|form| form.id == *request).is_some(),
            EventKind::SurfaceShown(surface) => {
                self.close(&surface.extension, &surface.id);
                match &surface.content {
                    SurfaceContent::Notification { .. } => {}
                    SurfaceContent::Status { label, .. } if label.is_empty() => {}
                    _ => tally::push_bounded(&mut self.surfaces, surface.clone(), MAX_SURFACES),
                }
            }
            EventKind::SurfaceClosed { extension, id } => self.close(extension, id),
            _ => return false,
        }
        true
    }

    fn close(&mut self, extension: &str, id: &str) {
        self.surfaces.retain(|surface| surface.extension != extension || surface.id != id);
    }
}
