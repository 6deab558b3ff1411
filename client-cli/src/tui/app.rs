//! What the terminal UI knows.

use std::{path::PathBuf, time::Instant};

use reasonix_proto::{
    Problem, RequestId, SessionId, SessionView, Standing, VERSION, authority::Request, input::Welcome,
    method::GoalList, transcript::CallOrigin,
};

use super::{
    chat::{ChatState, ViewRefresh, subagents_of},
    composer::Composer,
    daemon::{DaemonHandle, Disconnection},
    form::FormProgress,
    input::InputQueue,
    pages::{OverlayPage, board::BoardPage},
    request::RequestFocus,
    row::{ALERT, BAD},
    workspace::WorkspaceQueries,
};
use crate::{
    link::{DaemonConnection, version_mismatch},
    view::text,
};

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

pub struct TuiApp {
    pub daemon: DaemonHandle,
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
    opening_screen: Option<OpeningScreen>,
    pub is_new_chat: bool,
    /// Counts subscriptions, so that updates from an earlier one can be ignored.
    pub generation: u32,
    pub view_refresh: ViewRefresh,
    pub workspace_queries: WorkspaceQueries,
}

impl TuiApp {
    pub fn new(daemon: DaemonHandle, folder: PathBuf, start: OpeningScreen) -> Self {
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

    pub fn connected(&mut self, connection: DaemonConnection) {
        if connection.status.version != VERSION {
            self.chat.transcript.note(ALERT, text::hint(&version_mismatch(&connection.status.version)));
        }
        (self.daemon.connection, self.disconnection, self.view_refresh) = (Some(connection), None, ViewRefresh::None);
        self.follow();
        self.refresh();
        match self.opening_screen.take() {
            Some(OpeningScreen::Session(id)) => self.open_id(id),
            Some(OpeningScreen::Last) => self.open_last(),
            Some(OpeningScreen::Goals) => self.daemon.call(GoalList::default(), Self::open_goals),
            Some(OpeningScreen::New) | None => {}
        }
        self.load_workspace();
        self.send_next();
    }

    pub fn disconnected(&mut self, loss: Disconnection) {
        (self.daemon.connection, self.chat.subscription, self.disconnection) = (None, None, Some(loss));
    }

    pub fn set_goals_needing_attention(&mut self, waiting: Vec<SessionId>) {
        self.goals_needing_attention = waiting;
        self.poll();
    }

    /// Whether anything on screen changes with no event to say so.
    pub fn needs_ticks(&self) -> bool {
        self.pages.last().map_or(self.is_busy(), |page| matches!(page, OverlayPage::Board(board) if board.is_moving()))
    }

    /// Asks the daemon again for what no subscription covers: the board, and the views of subagents.
    pub fn poll(&mut self) {
        if matches!(self.pages.last(), Some(OverlayPage::Board(_))) {
            BoardPage::load(&self.daemon);
        }
        let Some(view) =
            self.chat.view.clone().filter(|view| view.overview().children.iter().any(|child| child.awaited))
        else {
            return self.chat.subagents.clear();
        };
        self.daemon.spawn(
            |client| subagents_of(client, view, false),
            |app, family| app.chat.subagents = family.unwrap_or_default(),
        );
    }

    pub fn open_board(&mut self) {
        let current = self.session_id();
        self.daemon.call(GoalList::default(), move |app, goals| {
            app.pages = vec![OverlayPage::Board(BoardPage::of(goals).at(current))]
        });
    }
}
