//! Puts a payload to the extensions that intercept one point, and records what they do.

use std::{convert::Infallible, fmt::Display, sync::Arc};

use reasonix_base::blocking;
use reasonix_extension::point::{FrontendEvent, InterceptionPoint};
use reasonix_peers::{
    Peers,
    extension::{ExtensionHandle, Interception, InterceptorChain, InterceptorVerdict},
};
use reasonix_proto::{
    EventKind,
    event::{Failure, Fault},
};
use reasonix_store::Blobs;
use serde_json::json;

use crate::{
    control::{Interrupted, SessionControl},
    loaded::LoadedSession,
};

/// The way to a session's side-cars. Every payload is made by a closure, which is not called if nobody intercepts.
pub struct Interceptors {
    pub peers: Arc<Peers>,
    pub blobs: Blobs,
}

/// The check of a point at which any payload will do.
pub(super) fn accept_any<P>(_: &P) -> Result<(), Infallible> {
    Ok(())
}

impl Interceptors {
    pub(super) fn extensions(&self, session: &LoadedSession) -> Vec<ExtensionHandle> {
        let has_side_cars = session.config().packages.iter().any(|package| package.sidecar.is_some());
        if has_side_cars { self.peers.extensions.of(&session.peer_context()) } else { Vec::new() }
    }

    /// `slot` names the tool or the provider at hand, whose owner is asked last.
    pub(super) fn chain<P: InterceptionPoint>(
        &self,
        session: &LoadedSession,
        slot: Option<&str>,
    ) -> Option<InterceptorChain> {
        InterceptorChain::at::<P>(self.extensions(session), slot)
    }

    /// Gives `None` if nobody intercepts at this point. A changed payload counts only if it passes `check`.
    pub(super) async fn ask<P: InterceptionPoint, E: Display>(
        &self,
        control: &mut SessionControl,
        slot: Option<&str>,
        payload: impl FnOnce(&LoadedSession) -> P,
        check: impl Fn(&P) -> Result<(), E>,
    ) -> Result<Option<Interception<P>>, Interrupted> {
        let Some(chain) = self.chain::<P>(&control.session, slot) else { return Ok(None) };
        let asking = Box::pin(chain.run(payload(&control.session), check));
        let mut interception = control.wait_unless_stopped(&format!("the extensions at {}", P::NAME), asking).await?;
        interception.warnings.drain(..).for_each(|warning| control.session.warn_once(warning));
        Ok(Some(interception))
    }

    /// Like [`Self::ask`], on the way to the model, where an objection fails the request. It gives only a payload that
    /// has been changed.
    pub(super) async fn ask_before_request<P: InterceptionPoint, E: Display>(
        &self,
        control: &mut SessionControl,
        slot: Option<&str>,
        payload: impl FnOnce(&LoadedSession) -> P,
        check: impl Fn(&P) -> Result<(), E>,
    ) -> Result<Option<Interception<P>>, Interrupted> {
        let interception = self.ask(control, slot, payload, check).await?;
        if let Some(Interception { verdict: InterceptorVerdict::Blocked { by, why }, .. }) = &interception {
            return Err(fail_request(&mut control.session, by, format!("the extension {by} {why}")));
        }
        Ok(interception.filter(|interception| !interception.changed_by.is_empty()))
    }

    /// Records that these extensions did what `detail` says. `content` is kept as a blob.
    pub(super) async fn record<P: InterceptionPoint>(
        &self,
        session: &mut LoadedSession,
        extensions: &[String],
        mut detail: String,
        mut content: Option<String>,
    ) {
        let (blobs, redactor) = (self.blobs.clone(), session.env.redactor());
        content.iter_mut().chain([&mut detail]).for_each(|text| redactor.redact(text));
        let content = blocking(move || blobs.put(content?.as_bytes()).ok()).await;
        for extension in extensions.iter().cloned() {
            session.stage(EventKind::Intercepted { extension, point: P::NAME.into(), detail: detail.clone(), content });
        }
    }

    /// Lets extensions watch what people are shown. Clients read the log, so extensions cannot change it.
    pub fn announce(&self, session: &LoadedSession, kind: &str, text: &str, detail: &str) {
        if let Some(chain) = self.chain::<FrontendEvent>(session, None) {
            let event = FrontendEvent { kind: kind.into(), text: text.into(), detail: detail.into() };
            chain.announce(FrontendEvent::NAME, &json!(event));
        }
    }
}

/// Records that an extension keeps the next request from being sent.
pub(super) fn fail_request(session: &mut LoadedSession, extension: &str, message: String) -> Interrupted {
    let hint = format!("See `rx ext logs {extension}`.");
    session.record_failure(Failure { fault: Fault::Fatal, message, hint }.into(), None);
    Interrupted
}
