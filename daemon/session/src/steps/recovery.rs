//! What is done about a call that the daemon died in, and about files that a power cut may have damaged.

use reasonix_base::files;
use reasonix_core::{Session, WorktreeCondition, host_text, worktree_damage::LoggedFiles};
use reasonix_proto::{EventKind, Problem, SessionId, authority::Mode, event::NoticeKind, review::Worktree};
use reasonix_store::Store;
use reasonix_workspace::{git::RepositoryAccess, worktree, worktree::MendReport};

use crate::{
    journal::Journal,
    loaded::SessionEnv,
    parts::change_events,
    shared::{SessionServices, git_problem},
};

/// Clears up after a lost call, and stages what it had changed. Call it before anything else can run in the session's
/// workspace, on a blocking thread. The call's own result is left to `decide`.
pub fn account_for_lost_call(journal: &mut Journal, services: &SessionServices) {
    let SessionServices { store, configs, loans, workspaces, places, .. } = services;
    let load_env = |state: &Session| {
        SessionEnv::load(state.id, state.origin.clone(), &state.changed, &store.blobs, configs.clone(), loans.clone())
    };
    // Damage must not be taken for what a lost command changed, nor be met by a subagent. Other worktrees can wait
    // until their goals need them.
    let state = journal.state();
    if let Some(record) = state.ready_worktree()
        && (state.lost_a_command() || state.subagents.is_at_work())
        && worktree::condition(&record.path, &state.origin.workspace) == WorktreeCondition::Suspect
    {
        // If this fails, the goal's next step tries again, and says why.
        let events = mend_worktree(load_env(state).repository(), record, state.id, &state.subagents.ids(), store);
        events.unwrap_or_default().into_iter().for_each(|event| journal.stage(event));
    }
    let state = journal.state();
    for write in state.lost_writes() {
        files::discard_draft(&state.root().join(&write.path));
    }
    if !state.lost_a_command() || state.authority.permission_mode == Mode::ReadOnly {
        return;
    }
    let (env, workspace) = (load_env(state), workspaces.of(state.root(), store, places));
    let warning = workspace.guarded.take_back(&env.repository(), reasonix_config::only_tightens);
    warning.into_iter().for_each(|text| journal.stage(EventKind::Warning { text }));
    match workspace.changes_since_crash(&env.redactor()) {
        Ok(changes) => change_events(changes).into_iter().for_each(|event| journal.stage(event)),
        Err(problem) => journal
            .stage(EventKind::Warning { text: format!("what a command changed could not be recorded: {problem}") }),
    }
}

/// Holds a goal's worktree against its log and its subagents', and gives the events that tell what was put right.
pub(super) fn mend_worktree(
    access: RepositoryAccess,
    record: &Worktree,
    goal: SessionId,
    subagents: &[SessionId],
    store: &Store,
) -> Result<Vec<EventKind>, Problem> {
    let mut logged = store.events(goal)?;
    if !subagents.is_empty() {
        logged.extend(subagents.iter().filter_map(|id| store.events(*id).ok()).flatten());
        logged.sort_by_key(|event| event.time);
    }
    let mended = access
        .open()
        .and_then(|repository| worktree::mend(&repository, record, &LoggedFiles::of(&logged), &store.blobs));
    let MendReport { files, has_new_git, record: reset } = mended.map_err(|error| git_problem(error, &record.path))?;
    let mut events = Vec::from_iter(reset.map(EventKind::WorktreeChanged));
    if !files.is_empty() {
        let names = host_text::first_names(&files);
        events.push(EventKind::Warning {
            text: format!(
                "after an unclean stop, these files of the worktree were put back as the log has them: {names}"
            ),
        });
    }
    if !files.is_empty() || has_new_git {
        events.push(EventKind::notice(NoticeKind::Mended, host_text::mended(&files, has_new_git)));
    }
    Ok(events)
}
