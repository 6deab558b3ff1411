//! What the terminal UI knows.

use std::{collections::HashSet, path::PathBuf, time::Instant};

use reasonix_proto::{
    Problem, RequestId, SessionId, SessionView, Standing, authority::Request, input::Welcome, transcript::CallOrigin,
};

use super::{
    chat::{ChatState, ViewRefresh},
    composer::Composer,
    daemon::{DaemonHandle, Disconnection},
    form::FormProgress,
    pages::OverlayPage,
    request::RequestFocus,
    row::BAD,
};
use crate::view::text;

/// What the terminal UI opens on.
pub enum OpeningScreen {
    New,
    /// This workspace's last session.
    Last,
    Session(SessionId),
    /// The one open goal, or the board.
    Goals,
}

/// Something that the event loop must give the terminal back for.
pub enum TerminalHandover {
    Leave,
    SetUp,
    Suspend,
    Edit,
}

/// What has been typed and not yet sent to the daemon.
#[derive(Default)]
pub struct InputQueue {
    /// Inputs that are yet to be sent.
    pub waiting: Vec<String>,
    pub is_sending: bool,
}

/// The questions about workspaces that the daemon has yet to answer, so that none is asked twice.
#[derive(Default)]
pub struct WorkspaceQueries {
    pub is_finding_files: bool,
    /// The workspaces that have a `workspace.watch` under way.
    pub watched: HashSet<PathBuf>,
}

pub struct TuiApp {
    pub daemon: DaemonHandle<Self>,
    pub folder: PathBuf,
    pub welcome: Option<Welcome>,
    pub chat: ChatState,
    pub composer: Composer,
    pub pages: Vec<OverlayPage>,
    pub goals_needing_attention: Vec<SessionId>,
    /// The request on screen, and whether keys go to it or to the composer.
    pub focus: Option<(RequestId, RequestFocus)>,
    /// The last request that was answered. It is hidden at once, though the session's view may still have it.
    pub answered_request: Option<RequestId>,
    pub form_progress: FormProgress,
    /// What a page shows at its foot until the next key.
    pub page_message: Option<String>,
    pub handover: Option<TerminalHandover>,
    pub last_escape: Option<Instant>,
    pub disconnection: Option<Disconnection>,
    pub outbox: InputQueue,
    pub opening_screen: Option<OpeningScreen>,
    pub is_new_chat: bool,
    /// Counts subscriptions, so that updates from an earlier one can be ignored.
    pub generation: u32,
    pub view_refresh: ViewRefresh,
    pub workspace_queries: WorkspaceQueries,
}

impl TuiApp {
    pub fn new(daemon: DaemonHandle<Self>, folder: PathBuf, start: OpeningScreen) -> Self {
        Self {
            daemon,
            folder,
            welcome: None,
            chat: ChatState::default(),
            composer: Composer::default(),
            pages: Vec::new(),
            goals_needing_attention: Vec::new(),
            focus: None,
            answered_request: None,
            form_progress: FormProgress::default(),
            page_message: None,
            handover: None,
            last_escape: None,
            disconnection: None,
            outbox: InputQueue::default(),
            is_new_chat: matches!(start, OpeningScreen::New),
            opening_screen: Some(start),
            generation: 0,
            view_refresh: ViewRefresh::None,
            workspace_queries: WorkspaceQueries::default(),
        }
    }

    pub fn session_id(&self) -> Option<SessionId> {
        self.chat.view.as_ref().map(SessionView::id)
    }

    pub fn workspace(&self) -> PathBuf {
        self.chat.view.as_ref().map_or(&self.folder, |view| &view.overview().workspace).clone()
    }

    pub fn request(&self) -> Option<&Request> {
        self.chat.view.as_ref()?.overview().request.as_ref().filter(|request| Some(request.id) != self.answered_request)
    }

    /// Whether something is going on that Esc would stop.
    pub fn is_busy(&self) -> bool {
        let is_working = |view: &SessionView| match view {
            SessionView::Goal(goal) => goal.standing == Standing::Active,
            SessionView::Chat(chat) => chat.working && self.request().is_none(),
        };
        let runs_typed = self.chat.transcript.running.iter().any(|cell| cell.call.origin == CallOrigin::Typed);
        self.daemon.connection.is_some()
            && (runs_typed
                || self.chat.view.as_ref().is_some_and(|view| is_working(view) || view.overview().context.compacting))
    }

    pub fn show_problem(&mut self, problem: &Problem) {
        let message = text::capitalised(&problem.message);
        if self.pages.is_empty() {
            self.chat.transcript.note(BAD, format!("{message}. {}", text::hint(&problem.hint)))
        } else {
            self.page_message = Some(format!("{message}. {}", text::hint(&problem.hint)))
        }
    }

    /// Whether anything on screen changes with no event to say so.
    pub fn needs_ticks(&self) -> bool {
        self.pages.last().map_or(self.is_busy(), |page| matches!(page, OverlayPage::Board(board) if board.is_moving()))
    }
}
