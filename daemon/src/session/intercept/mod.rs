//! Where a session lets extensions step in. This file has the points of its own life.

mod call;
mod request;

use futures_util::future::join_all;
use reasonix_base::blocking;
use reasonix_extension::point::{
    AgentBeforeStart, FrontendEvent, Point, SessionEnd, SessionLoad, SessionSave, SessionStart,
};
use reasonix_peers::extension::{ExtensionHandle, Interception, InterceptorChain, InterceptorVerdict};
use reasonix_proto::{
    EventKind, Problem,
    event::{Failure, Fault},
};
use serde_json::json;

use crate::session::SessionTask;

#[derive(Default)]
pub struct Extended {
    /// Whether extensions have been told that the session is at work.
    is_open: bool,
    /// The last turn that they were told of.
    turn: Option<u32>,
    sent: request::Sent,
}

/// The work was stopped while an extension was being asked, or an extension stopped it. Either is staged.
pub struct Halted;

pub fn any<P>(_: &P) -> Result<(), String> {
    Ok(())
}

impl SessionTask {
    fn extensions(&self) -> Vec<ExtensionHandle> {
        let has_any = self.config().packages.iter().any(|package| package.runtime.is_some());
        if has_any { self.host.peers.extensions.of(&self.caller()) } else { Vec::new() }
    }

    fn chain<P: Point>(&self, own_slot: Option<&str>) -> Option<InterceptorChain> {
        InterceptorChain::at::<P>(self.extensions(), own_slot)
    }

    /// `None` if nobody intercepts there, and then `payload` costs nothing. It takes orders meanwhile.
    async fn intercept<P: Point>(
        &mut self,
        own_slot: Option<&str>,
        payload: impl FnOnce(&Self) -> P,
        check: impl Fn(&P) -> Result<(), String>,
    ) -> Result<Option<Interception<P>>, Halted> {
        let Some(chain) = self.chain::<P>(own_slot) else { return Ok(None) };
        let (cancel, payload) = (self.host.stopping.child_token(), payload(self));
        let mut ruling =
            self.attend(&cancel, cancel.run_until_cancelled(chain.run(payload, check))).await.ok_or(Halted)?;
        ruling.warnings.drain(..).for_each(|warning| self.warn_once(warning));
        Ok(Some(ruling))
    }

    /// The same on the way to the model, where an objection fails the request. Gives only a payload that has changed.
    async fn intercept_or_fail<P: Point>(
        &mut self,
        own_slot: Option<&str>,
        payload: impl FnOnce(&Self) -> P,
        check: impl Fn(&P) -> Result<(), String>,
    ) -> Result<Option<Interception<P>>, Halted> {
        let ruling = self.intercept(own_slot, payload, check).await?;
        if let Some(Interception { verdict: InterceptorVerdict::Blocked { by, why }, .. }) = &ruling {
            self.fail_for(format!("the extension {by} {why}"), by).await;
            return Err(Halted);
        }
        Ok(ruling.filter(|ruling| !ruling.changed_by.is_empty()))
    }

    async fn fail_for(&mut self, message: String, extension: &str) {
        let hint = format!("See `rx ext logs {extension}`.");
        self.fail(Failure { fault: Fault::Fatal, message, hint }.into(), None).await;
    }

    /// Puts on record what extensions did.
    async fn note<P: Point>(&mut self, extensions: &[String], mut detail: String, mut content: Option<String>) {
        let (blobs, keys) = (self.host.store.blobs.clone(), self.setting.redactor());
        content.iter_mut().chain([&mut detail]).for_each(|text| keys.clean(text));
        let content = blocking(move || blobs.put(content?.as_bytes()).ok()).await;
        for extension in extensions.iter().cloned() {
            self.journal.stage(EventKind::Intercepted {
                extension,
                point: P::NAME.into(),
                detail: detail.clone(),
                content,
            });
        }
    }

    fn log_path(&self) -> String {
        self.host.store.log_path(self.id).to_string_lossy().into()
    }

    /// Before a request: starts the side-cars that must run, and tells of a new session or turn.
    pub(super) async fn open_extensions(&mut self) -> Result<(), Halted> {
        let mut eager = self.extensions();
        if eager.is_empty() {
            return Ok(());
        }
        if !self.extended.is_open {
            // One that shows things or watches has no call to start it.
            let watches = |extension: &ExtensionHandle| {
                extension.runtime().intercepts.iter().any(|point| point == FrontendEvent::NAME)
            };
            eager.retain(|extension| {
                extension.runtime().required || extension.runtime().can("ui") || watches(extension)
            });
            let start = async |extension: &ExtensionHandle| match extension.runtime().required {
                true => extension.connect().await.err(),
                false => extension.connect_unless_down().await.err(),
            };
            let cancel = self.host.stopping.child_token();
            let troubles = self
                .attend(&cancel, cancel.run_until_cancelled(join_all(eager.iter().map(start))))
                .await
                .ok_or(Halted)?;
            for (extension, trouble) in eager.iter().zip(troubles) {
                match trouble.map(|trouble| extension.explain(&trouble)) {
                    Some(Problem { message: what, .. }) if extension.runtime().required => {
                        self.fail_for(what, extension.name()).await;
                        return Err(Halted);
                    }
                    Some(problem) => self.warn_once(format!("{problem}. {}", problem.hint)),
                    None => {}
                }
            }
            if self.journal.state().prompt.system.is_empty() {
                self.intercept_or_fail(
                    None,
                    |this| SessionStart { session_path: this.log_path(), phase: "start".into() },
                    any,
                )
                .await?;
            } else {
                self.intercept_or_fail(
                    None,
                    |this| SessionLoad { session_path: this.log_path(), phase: "load".into() },
                    any,
                )
                .await?;
            }
            self.extended.is_open = true;
        }
        Ok(())
    }

    /// Once the tools are known.
    pub(super) async fn announce_turn(&mut self) -> Result<(), Halted> {
        let turn = Some(self.journal.state().turns());
        if self.extended.turn != turn {
            let about = |this: &Self| {
                let state = this.journal.state();
                AgentBeforeStart {
                    model: state.model_choice.current().model.clone(),
                    tool_count: state.prompt.tools.len(),
                    session_id: this.id.to_string(),
                }
            };
            self.intercept_or_fail(None, about, any).await?;
            self.extended.turn = turn;
        }
        Ok(())
    }

    /// When the work has stopped. What extensions say to that changes nothing. Says whether any was told.
    pub(super) async fn close_extensions(&mut self, is_over: bool) -> bool {
        if !std::mem::take(&mut self.extended.is_open) {
            return false;
        }
        self.show_extensions("turn_done", "", "");
        let _ =
            self.intercept(None, |this| SessionSave { session_path: this.log_path(), phase: "save".into() }, any).await;
        if is_over {
            let _ = self
                .intercept(None, |this| SessionEnd { session_path: this.log_path(), phase: "end".into() }, any)
                .await;
        }
        true
    }

    /// Clients read the log, so extensions can watch what is shown and cannot change it.
    pub(super) fn show_extensions(&self, kind: &str, text: &str, detail: &str) {
        if let Some(chain) = self.chain::<FrontendEvent>(None) {
            chain.announce(
                FrontendEvent::NAME,
                &json!(FrontendEvent { kind: kind.into(), text: text.into(), detail: detail.into() }),
            );
        }
    }
}
