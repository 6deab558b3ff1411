//! What the terminal UI knows.

use std::{path::PathBuf, time::Instant};

use reasonix_proto::{
    Problem, RequestId, SessionId, SessionView, Standing, VERSION, authority::Request, input::Welcome, method::GoalList,
};

use super::{
    Start,
    chat::{Chat, Refresh, family_of},
    composer::Composer,
    daemon::{Daemon, Loss},
    form::Filling,
    input::Outbox,
    pages::{Page, board::Board},
    request::Focus,
    row::{ALERT, BAD},
    workspace::Inquiries,
};
use crate::{
    link::{Connection, version_mismatch},
    view::text,
};

/// What needs the terminal itself.
pub enum Errand {
    Leave,
    SetUp,
    Suspend,
    Edit,
}

pub struct App {
    pub daemon: Daemon,
    pub folder: PathBuf,
    pub welcome: Option<Welcome>,
    pub chat: Chat,
    pub composer: Composer,
    pub pages: Vec<Page>,
    pub waiting: Vec<SessionId>,
    /// The request on screen, and who has the keys.
    pub focus: Option<(RequestId, Focus)>,
    /// The last one that was answered from here, which a view may still show.
    pub answered: Option<RequestId>,
    pub filling: Filling,
    /// What a page shows at its foot until the next key.
    pub flash: Option<String>,
    pub errand: Option<Errand>,
    pub last_escape: Option<Instant>,
    pub lost: Option<Loss>,
    /// Whether it has left for `rx setup`.
    pub needs_setup: bool,
    pub outbox: Outbox,
    start: Option<Start>,
    pub is_new_chat: bool,
    /// Tells the events of the session on screen from those of one that was.
    pub generation: u32,
    pub refresh: Refresh,
    pub inquiries: Inquiries,
}

impl App {
    pub fn new(daemon: Daemon, folder: PathBuf, start: Start) -> Self {
        Self {
            daemon,
            folder,
            welcome: None,
            chat: Chat::default(),
            composer: Composer::default(),
            pages: Vec::new(),
            waiting: Vec::new(),
            focus: None,
            answered: None,
            filling: Filling::default(),
            flash: None,
            errand: None,
            last_escape: None,
            lost: None,
            needs_setup: false,
            outbox: Outbox::default(),
            is_new_chat: matches!(start, Start::New),
            start: Some(start),
            generation: 0,
            refresh: Refresh::None,
            inquiries: Inquiries::default(),
        }
    }

    pub fn id(&self) -> Option<SessionId> {
        self.chat.view.as_ref().map(SessionView::id)
    }

    pub fn workspace(&self) -> PathBuf {
        self.chat.view.as_ref().map_or(&self.folder, |view| &view.overview().workspace).clone()
    }

    pub fn request(&self) -> Option<&Request> {
        self.chat.view.as_ref()?.overview().request.as_ref().filter(|request| Some(request.id) != self.answered)
    }

    /// Whether something is going on that Esc would stop.
    pub fn is_busy(&self) -> bool {
        let is_working = |view: &SessionView| match view {
            SessionView::Goal(goal) => goal.standing == Standing::Active,
            SessionView::Chat(chat) => chat.working && self.request().is_none(),
        };
        let runs_typed = self.chat.transcript.running.iter().any(|action| action.call.name == "!");
        self.daemon.connection.is_some()
            && (runs_typed
                || self.chat.view.as_ref().is_some_and(|view| is_working(view) || view.overview().context.compacting))
    }

    pub fn complain(&mut self, problem: &Problem) {
        let mut letters = problem.message.chars();
        let message: String = letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect();
        match self.pages.is_empty() {
            true => self.chat.transcript.note(BAD, format!("{message}. {}", text::hint(&problem.hint))),
            false => self.flash = Some(format!("{message}. {}", text::hint(&problem.hint))),
        }
    }

    pub fn connected(&mut self, connection: Connection) {
        if connection.status.version != VERSION {
            self.chat.transcript.note(ALERT, text::hint(&version_mismatch(&connection.status.version)));
        }
        (self.daemon.connection, self.lost, self.refresh) = (Some(connection), None, Refresh::None);
        self.follow();
        self.refresh();
        match self.start.take() {
            Some(Start::Session(id)) => self.open_id(id),
            Some(Start::Last) => self.open_last(),
            Some(Start::Goals) => self.daemon.call(GoalList::default(), Self::open_goals),
            Some(Start::New) | None => {}
        }
        self.greet();
        self.send_next();
    }

    pub fn disconnected(&mut self, loss: Loss) {
        (self.daemon.connection, self.chat.following, self.lost) = (None, None, Some(loss));
    }

    pub fn attend(&mut self, waiting: Vec<SessionId>) {
        self.waiting = waiting;
        self.tick();
    }

    /// Whether anything on screen changes with no event to say so.
    pub fn needs_ticks(&self) -> bool {
        self.pages.last().map_or(self.is_busy(), |page| matches!(page, Page::Board(board) if board.is_moving()))
    }

    /// Looks again at what has no events of its own here: the board, and subagents.
    pub fn tick(&mut self) {
        if matches!(self.pages.last(), Some(Page::Board(_))) {
            Board::load(&self.daemon);
        }
        let Some(view) =
            self.chat.view.clone().filter(|view| view.overview().children.iter().any(|child| child.awaited))
        else {
            return self.chat.family.clear();
        };
        self.daemon
            .work(|client| family_of(client, view, false), |app, family| app.chat.family = family.unwrap_or_default());
    }

    pub fn open_board(&mut self) {
        let current = self.id();
        self.daemon
            .call(GoalList::default(), move |app, goals| app.pages = vec![Page::Board(Board::of(goals).at(current))]);
    }
}
