//! What start-up does about a call that the daemon died in.

use reasonix_base::files;
use reasonix_proto::{EventKind, authority::Mode};

use crate::{journal::Journal, loaded::SessionEnv, parts::change_events, shared::SessionServices};

/// Clears up after a lost call, and stages what it had changed. Call it before anything else can run in the session's
/// workspace, on a blocking thread. The call's own result is left to `decide`.
pub fn account_for_lost_call(journal: &mut Journal, services: &SessionServices) {
    let SessionServices { store, configs, loans, workspaces, places, .. } = services;
    let state = journal.state();
    for write in state.lost_writes() {
        files::discard_draft(&state.root().join(&write.path));
    }
    if !state.lost_a_command() || state.authority.permission_mode == Mode::ReadOnly {
        return;
    }
    let redactor =
        SessionEnv::load(state.id, state.origin.clone(), &store.blobs, configs.clone(), loans.clone()).redactor();
    match workspaces.of(state.root(), store, places).changes_since_crash(&redactor) {
        Ok(changes) => change_events(changes).into_iter().for_each(|event| journal.stage(event)),
        Err(problem) => journal
            .stage(EventKind::Warning { text: format!("what a command changed could not be recorded: {problem}") }),
    }
}
