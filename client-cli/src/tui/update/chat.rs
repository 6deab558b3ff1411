//! The session on screen: opens it, follows its transcript, and keeps its view up to date.

use std::{sync::Arc, time::Instant};

use reasonix_proto::{
    Code, Goal, SessionId, SessionView,
    growing::ListEntry,
    method::{EntryByEntry, SessionGet, SessionList, WorkspaceGet},
    socket::Client,
    transcript::TranscriptUpdate,
};

use crate::{
    tui::{
        app::TuiApp,
        cell::TranscriptCell,
        chat::{ChatState, ViewRefresh},
        pages::{OverlayPage, board::BoardPage},
        request::RequestFocus,
        row::{ACCENT, BAD, DIM},
    },
    view::text,
};

/// How many of a session's last events are shown on opening it. Ctrl-O has the rest.
const TAIL: u64 = 150;
const MAX_CELLS: usize = 2000;

impl TuiApp {
    pub fn open_id(&mut self, id: SessionId) {
        self.daemon.call(SessionGet { id }, Self::open);
    }

    pub fn open_last(&mut self) {
        let workspace = self.workspace();
        let find = |client: Arc<Client>| async move {
            let root = client.call(WorkspaceGet { workspace, env: None }).await?.workspace;
            let sessions = client.call(EntryByEntry(SessionList {})).await?;
            let mut sessions: Vec<SessionView> = sessions.into_iter().filter_map(ListEntry::known).collect();
            sessions.retain(|view| view.overview().workspace == root && view.overview().parent.is_none());
            Ok(sessions.into_iter().max_by_key(|view| view.overview().updated))
        };
        self.daemon.spawn(find, |app, found| match found {
            Ok(Some(view)) => app.open(view),
            Ok(None) => app.chat.transcript.note(DIM, "There is no earlier session here, so this is a new one."),
            Err(problem) => app.show_problem(&problem),
        });
    }

    /// Opens the one goal that has not ended, or else the board.
    pub fn open_goals(&mut self, goals: Vec<Goal>) {
        match goals.iter().filter(|goal| !goal.standing.has_ended() || goals.len() == 1).collect::<Vec<_>>()[..] {
            [only] => self.open(SessionView::Goal(only.clone().into())),
            _ => self.pages.push(OverlayPage::Board(BoardPage::of(goals))),
        }
    }

    pub fn open(&mut self, view: SessionView) {
        self.pages.clear();
        if self.session_id() == Some(view.id()) {
            return;
        }
        let overview = view.overview();
        let seq = overview.seq.saturating_sub(TAIL);
        let kind = overview
            .parent
            .as_ref()
            .map_or(if view.goal().is_some() { "Goal".into() } else { "Session".into() }, |parent| {
                format!("Subagent of {}, session", parent.session)
            });
        let heading = format!("── {kind} {} · {} ──", overview.id, text::path(&overview.workspace));
        let is_other = self.chat.view.is_some() || overview.steps > 0 || view.goal().is_some();
        self.leave_chat();
        self.chat.transcript.cells.extend(is_other.then_some(TranscriptCell::Note(ACCENT, heading)));
        if seq > 0 {
            self.chat
                .transcript
                .note(DIM, format!("{} … (ctrl-o has what came before)", text::one_line(view.title(), 100)));
        }
        (self.chat.seq, self.chat.is_partial) = (seq, seq > 0);
        self.set_view(view);
        self.follow();
        self.load_workspace();
    }

    /// Forgets the session on screen, but keeps the cells that are yet to be printed.
    pub fn leave_chat(&mut self) {
        let ChatState { mut transcript, printed_cells: printed, .. } = std::mem::take(&mut self.chat);
        self.chat.transcript.cells = transcript.cells.split_off(printed.saturating_sub(1));
        (self.chat.printed_cells, self.focus) = (printed.min(1), None);
    }

    pub fn follow(&mut self) {
        self.generation += 1;
        self.chat.subscription =
            self.session_id().and_then(|id| self.daemon.follow(id, self.chat.seq, self.generation));
    }

    /// Takes an update from the subscription with this `generation`, unless that is no longer the present one.
    pub fn take_transcript_update(&mut self, generation: u32, update: TranscriptUpdate) {
        if generation != self.generation {
            return;
        }
        if let TranscriptUpdate::Change(change) = &update {
            self.chat.seq = change.seq;
            if let Some(open) = self.request()
                && Some(open.session) == self.session_id()
                && change.closes_request(open.id)
            {
                self.answered_request = Some(open.id);
            }
            if self.chat.view.as_ref().is_some_and(|view| view.overview().seq < change.seq) {
                self.refresh();
            }
        }
        self.chat.transcript.apply(update);
        if self.chat.printed_cells > 2 * MAX_CELLS {
            self.chat.transcript.cells.drain(..MAX_CELLS);
            (self.chat.printed_cells, self.chat.is_partial) = (self.chat.printed_cells - MAX_CELLS, true);
        }
    }

    pub fn refresh(&mut self) {
        let (Some(id), Some(_)) = (self.session_id(), &self.daemon.connection) else { return };
        if self.view_refresh != ViewRefresh::None {
            self.view_refresh = ViewRefresh::Behind;
            return;
        }
        self.view_refresh = ViewRefresh::Asked;
        self.daemon.try_call(SessionGet { id }, move |app, view| {
            let mut is_behind = std::mem::take(&mut app.view_refresh) == ViewRefresh::Behind;
            match view {
                _ if app.session_id() != Some(id) => {}
                Ok(view) => {
                    // Events are shown a moment before the view that includes them.
                    is_behind |= view.overview().seq < app.chat.seq;
                    app.set_view(view);
                }
                Err(problem) if problem.code == Code::NotFound => {
                    app.leave_chat();
                    app.chat.transcript.note(BAD, format!("Session {id} was removed. This is a new chat."));
                }
                Err(_) => is_behind = false,
            }
            if is_behind {
                app.refresh();
            }
        });
    }

    fn set_view(&mut self, view: SessionView) {
        self.chat.view = Some(view);
        // Keys that were meant for a draft must not answer a request that has just come.
        let fresh = if self.composer.editor.text().is_empty() { RequestFocus::Request } else { RequestFocus::Composer };
        self.focus =
            self.request().map(|request| self.focus.filter(|(id, _)| *id == request.id).unwrap_or((request.id, fresh)));
        self.chat.busy_since = self.is_busy().then(|| self.chat.busy_since.unwrap_or_else(Instant::now));
    }
}
