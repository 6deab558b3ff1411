//! The points of a session's own life: its start, each turn, and its end.

use futures_util::future::join_all;
use reasonix_extension::point::{
    AgentBeforeStart, FrontendEvent, InterceptionPoint, SessionEnd, SessionLoad, SessionSave, SessionStart,
};
use reasonix_peers::extension::ExtensionHandle;

use super::asking::{Interceptors, accept_any, fail_request};
use crate::{
    control::{Interrupted, SessionControl},
    loaded::LoadedSession,
};

/// What a session's extensions have been told so far.
pub struct ExtensionLifecycle {
    /// The protocol knows a session by the path of its log.
    session_path: String,
    /// Whether they have been told that the session is at work.
    is_open: bool,
    last_announced_turn: Option<u32>,
}

impl ExtensionLifecycle {
    pub fn new(session_path: String) -> Self {
        Self { session_path, is_open: false, last_announced_turn: None }
    }

    /// Before a request: starts the side-cars that must run, and tells them of a session that is new or loaded again.
    pub async fn open(&mut self, control: &mut SessionControl, interceptors: &Interceptors) -> Result<(), Interrupted> {
        if self.is_open {
            return Ok(());
        }
        let extensions = interceptors.extensions(&control.session);
        if extensions.is_empty() {
            return Ok(());
        }
        start_eager_side_cars(control, extensions).await?;
        let session_path = self.session_path.clone();
        if control.session.state().has_prefix() {
            interceptors
                .ask_before_request(control, None, |_| SessionLoad { session_path, phase: "load".into() }, accept_any)
                .await?;
        } else {
            interceptors
                .ask_before_request(control, None, |_| SessionStart { session_path, phase: "start".into() }, accept_any)
                .await?;
        }
        self.is_open = true;
        Ok(())
    }

    /// Tells extensions of a new turn. Call it once the prompt has its tools.
    pub async fn announce_turn(
        &mut self,
        control: &mut SessionControl,
        interceptors: &Interceptors,
    ) -> Result<(), Interrupted> {
        let turn = Some(control.session.state().turns());
        if self.last_announced_turn != turn {
            let payload = |session: &LoadedSession| AgentBeforeStart {
                model: session.state().model_choice.current().model.clone(),
                tool_count: session.state().prompt.tools.len(),
                session_id: session.id.to_string(),
            };
            interceptors.ask_before_request(control, None, payload, accept_any).await?;
            self.last_announced_turn = turn;
        }
        Ok(())
    }

    /// Tells extensions that the work has stopped, and if `is_over` that the session has ended. What they say to that
    /// changes nothing. Returns whether there was anything to tell.
    pub async fn close(&mut self, control: &mut SessionControl, interceptors: &Interceptors, is_over: bool) -> bool {
        if !std::mem::take(&mut self.is_open) {
            return false;
        }
        interceptors.announce(&control.session, "turn_done", "", "");
        let path = || self.session_path.clone();
        let _ = interceptors
            .ask(control, None, |_| SessionSave { session_path: path(), phase: "save".into() }, accept_any)
            .await;
        if is_over {
            let _ = interceptors
                .ask(control, None, |_| SessionEnd { session_path: path(), phase: "end".into() }, accept_any)
                .await;
        }
        true
    }
}

/// Starts the side-cars that are required, and those that show things or watch, which no call would ever start.
async fn start_eager_side_cars(
    control: &mut SessionControl,
    mut extensions: Vec<ExtensionHandle>,
) -> Result<(), Interrupted> {
    extensions.retain(|extension| {
        let manifest = extension.manifest();
        manifest.required
            || manifest.has_capability("ui")
            || manifest.intercepts.iter().any(|point| point == FrontendEvent::NAME)
    });
    let start = async |extension: &ExtensionHandle| {
        if extension.manifest().required {
            extension.connect().await.err()
        } else {
            extension.connect_unless_down().await.err()
        }
    };
    let errors = control.wait_unless_stopped("side-cars to start", join_all(extensions.iter().map(start))).await?;
    for (extension, error) in extensions.iter().zip(errors) {
        let Some(problem) = error.map(|error| extension.explain(&error)) else { continue };
        if extension.manifest().required {
            return Err(fail_request(&mut control.session, extension.name(), problem.message));
        }
        control.session.warn_once(format!("{problem}. {}", problem.hint));
    }
    Ok(())
}
