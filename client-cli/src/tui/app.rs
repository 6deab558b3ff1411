//! What the terminal UI knows, and what it does with news from the daemon.

use std::{collections::HashSet, path::PathBuf, sync::Arc, time::Instant};

use reasonix_proto::{
    Code, EventKind, Goal, Problem, RequestId, SessionId, SessionView, Standing, VERSION,
    authority::Request,
    input::{Effect, Show, SlashCommand, Welcome},
    live::Update,
    method::{
        GoalList, SessionGet, SessionInput, SessionList, WorkspaceFiles, WorkspaceGet, WorkspaceHistory, WorkspaceWatch,
    },
    socket::Client,
};

use super::{
    Start,
    cell::Cell,
    composer::Composer,
    daemon::{Daemon, Following, Loss},
    form::Filling,
    pages::{Page, board::Board, pager::Pager, picker::Picker, rewind::Rewind},
    row::{ACCENT, ALERT, BAD, DIM},
    transcript::Transcript,
};
use crate::link::aim::environment;
use crate::{
    link::{Connection, version_mismatch},
    view::{report, text},
};

/// How many of a session's last events are shown on opening it. Ctrl-O has the rest.
const TAIL: u64 = 150;
const MAX_CELLS: usize = 2000;
const KEYS: &str = include_str!("keys.md");

/// What needs the terminal itself.
pub enum Errand {
    Leave,
    SetUp,
    Suspend,
    Edit,
}

#[derive(Default)]
pub struct Chat {
    /// `None` until a new chat has had its first input.
    pub view: Option<SessionView>,
    pub transcript: Transcript,
    /// How many cells are in the scrollback.
    pub printed: usize,
    /// Whether the transcript lacks earlier events.
    pub is_partial: bool,
    seq: u64,
    following: Option<Following>,
    /// Its subagents that are awaited, and theirs.
    pub family: Vec<SessionView>,
    pub busy_since: Option<Instant>,
}

/// Who gets the keys while a request is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Focus {
    Request,
    /// The request, after `a`: Enter saves its rule.
    Always,
    Composer,
    /// The composer, for the reason of a refusal or the changes to a plan.
    Reply,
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
    /// Inputs that are yet to be sent, the first of them perhaps on its way.
    outbox: Vec<String>,
    is_sending: bool,
    start: Option<Start>,
    is_new_chat: bool,
    generation: u32,
    /// Whether a view is on its way, and whether it is already known to be behind.
    refreshing: Option<bool>,
    is_finding_files: bool,
    /// The workspaces whose commands the daemon is to tell of.
    watched: HashSet<PathBuf>,
}

impl App {
    pub fn new(daemon: Daemon, folder: PathBuf, start: Start) -> Self {
        let (welcome, chat, composer, pages, waiting, focus, answered, flash, errand, last_escape, outbox) =
            Default::default();
        Self {
            daemon,
            folder,
            welcome,
            chat,
            composer,
            pages,
            waiting,
            focus,
            answered,
            flash,
            errand,
            last_escape,
            outbox,
            lost: None,
            needs_setup: false,
            filling: Filling::default(),
            is_sending: false,
            is_new_chat: matches!(start, Start::New),
            start: Some(start),
            generation: 0,
            refreshing: None,
            is_finding_files: false,
            watched: HashSet::new(),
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
        (self.daemon.connection, self.lost, self.refreshing) = (Some(connection), None, None);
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

    /// Learns the workspace's commands, and the first time also its model and its history.
    pub fn greet(&mut self) {
        self.daemon.call(WorkspaceGet { workspace: self.workspace(), env: environment() }, |app, welcome| {
            app.composer.commands.clone_from(&welcome.commands);
            // The folder that it was started in may be below its workspace, or be relative.
            if app.chat.view.is_none() {
                app.folder.clone_from(&welcome.workspace);
            }
            if app.watched.insert(welcome.workspace.clone()) {
                app.watch_commands(welcome.workspace.clone(), welcome.commands.clone());
            }
            if app.welcome.is_none() && app.chat.view.is_none() {
                if welcome.needs_setup && app.is_new_chat && crate::link::aim::host().is_none() {
                    app.errand = Some(Errand::SetUp);
                    return;
                }
                welcome.warnings.iter().for_each(|warning| app.chat.transcript.note(ALERT.not_bold(), warning));
            }
            if app.welcome.replace(welcome).is_none() {
                app.daemon.call(WorkspaceHistory { workspace: app.workspace() }, |app, earlier| {
                    app.composer.learn_history(earlier)
                });
            }
        });
    }

    fn watch_commands(&mut self, workspace: PathBuf, known: Vec<SlashCommand>) {
        self.daemon.ask(WorkspaceWatch { workspace: workspace.clone(), env: environment(), known }, |app, welcome| {
            match welcome.ok().filter(|welcome| app.workspace() == welcome.workspace) {
                Some(Welcome { commands, .. }) => {
                    app.composer.commands.clone_from(&commands);
                    app.watch_commands(workspace, commands);
                }
                None => drop(app.watched.remove(&workspace)),
            }
        });
    }

    pub fn open_id(&mut self, id: SessionId) {
        self.daemon.call(SessionGet { id }, Self::open);
    }

    fn open_last(&mut self) {
        let workspace = self.workspace();
        let find = |client: Arc<Client>| async move {
            let (root, mut sessions) = (
                client.call(WorkspaceGet { workspace, env: None }).await?.workspace,
                client.call(SessionList {}).await?,
            );
            sessions.retain(|view| view.overview().workspace == root && view.overview().parent.is_none());
            Ok(sessions.into_iter().max_by_key(|view| view.overview().updated))
        };
        self.daemon.work(find, |app, found| match found {
            Ok(Some(view)) => app.open(view),
            Ok(None) => app.chat.transcript.note(DIM, "There is no earlier session here, so this is a new one."),
            Err(problem) => app.complain(&problem),
        });
    }

    /// The one goal that has not ended, or else the board.
    fn open_goals(&mut self, goals: Vec<Goal>) {
        match goals.iter().filter(|goal| !goal.standing.has_ended() || goals.len() == 1).collect::<Vec<_>>()[..] {
            [only] => self.open(SessionView::Goal(only.clone().into())),
            _ => self.pages.push(Page::Board(Board::of(goals))),
        }
    }

    pub fn open(&mut self, view: SessionView) {
        self.pages.clear();
        if self.id() == Some(view.id()) {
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
        self.chat.transcript.cells.extend(is_other.then_some(Cell::Note(ACCENT, heading)));
        if seq > 0 {
            self.chat
                .transcript
                .note(DIM, format!("{} … (ctrl-o has what came before)", text::one_line(view.title(), 100)));
        }
        (self.chat.seq, self.chat.is_partial) = (seq, seq > 0);
        self.take_view(view);
        self.follow();
        self.greet();
    }

    /// What has not reached the scrollback yet still does.
    fn leave_chat(&mut self) {
        let Chat { mut transcript, printed, .. } = std::mem::take(&mut self.chat);
        self.chat.transcript.cells = transcript.cells.split_off(printed.saturating_sub(1));
        (self.chat.printed, self.focus) = (printed.min(1), None);
    }

    fn follow(&mut self) {
        self.generation += 1;
        self.chat.following = self.id().and_then(|id| self.daemon.follow(id, self.chat.seq, self.generation));
    }

    pub fn update(&mut self, generation: u32, update: Update) {
        match update {
            _ if generation != self.generation => {}
            Update::Live(delta) => self.chat.transcript.preview(delta),
            Update::Stored(event) => {
                self.chat.seq = event.seq;
                if let EventKind::RequestAnswered { request, .. } = event.kind
                    && self.request().is_some_and(|open| open.id == request)
                {
                    self.answered = Some(request);
                }
                self.chat.transcript.event(*event);
                if self.chat.view.as_ref().is_some_and(|view| view.overview().seq < self.chat.seq) {
                    self.refresh();
                }
            }
        }
        if self.chat.printed > 2 * MAX_CELLS {
            self.chat.transcript.cells.drain(..MAX_CELLS);
            (self.chat.printed, self.chat.is_partial) = (self.chat.printed - MAX_CELLS, true);
        }
    }

    pub fn refresh(&mut self) {
        let Some(id) = self.id().filter(|_| self.daemon.connection.is_some()) else { return };
        if self.refreshing.replace(self.refreshing.is_some()).is_some() {
            return;
        }
        self.daemon.ask(SessionGet { id }, move |app, view| {
            let mut is_behind = app.refreshing.take() == Some(true);
            match view {
                _ if app.id() != Some(id) => {}
                Ok(view) => {
                    // Events are shown a moment before the view that includes them.
                    is_behind |= view.overview().seq < app.chat.seq;
                    app.take_view(view);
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

    fn take_view(&mut self, view: SessionView) {
        self.chat.view = Some(view);
        // Keys that were meant for a draft must not answer a request that has just come.
        let fresh = if self.composer.editor.text().is_empty() { Focus::Request } else { Focus::Composer };
        self.focus =
            self.request().map(|request| self.focus.filter(|(id, _)| *id == request.id).unwrap_or((request.id, fresh)));
        self.chat.busy_since = self.is_busy().then(|| self.chat.busy_since.unwrap_or_else(Instant::now));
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

    pub fn find_files(&mut self) {
        let Some(query) = self.composer.file_query().map(String::from) else {
            return self.composer.files = Default::default();
        };
        if self.composer.files.0.as_ref() != Some(&query) && !std::mem::replace(&mut self.is_finding_files, true) {
            self.daemon.ask(
                WorkspaceFiles { workspace: self.workspace(), query: query.clone(), env: environment() },
                |app, files| {
                    (app.composer.files, app.is_finding_files) = ((Some(query), files.unwrap_or_default()), false);
                    app.find_files();
                },
            );
        }
    }

    /// Inputs go one at a time, so that two which are typed quickly do not each begin a session.
    pub fn send(&mut self, text: String) {
        self.outbox.push(text);
        if self.lost.is_some() {
            self.daemon.start();
        }
        self.send_next();
    }

    fn send_next(&mut self) {
        if self.outbox.is_empty() || self.daemon.connection.is_none() || std::mem::replace(&mut self.is_sending, true) {
            return;
        }
        let text = self.outbox.remove(0);
        let input = SessionInput {
            id: self.id(),
            workspace: self.folder.clone(),
            text: text.clone(),
            images: Vec::new(),
            excerpts: Vec::new(),
            env: environment(),
        };
        self.daemon.ask(input, move |app, effect| {
            app.is_sending = false;
            match effect {
                Ok(effect) => app.take_effect(&text, effect),
                Err(problem) => {
                    app.complain(&problem);
                    if app.composer.editor.text().is_empty() && !text.starts_with('/') {
                        app.composer.editor.set(&text);
                    }
                }
            }
            app.send_next();
        });
    }

    fn take_effect(&mut self, input: &str, Effect { session, text, show }: Effect) {
        session.into_iter().for_each(|view| self.open(view));
        self.chat
            .transcript
            .cells
            .extend(text.into_iter().flat_map(|text| [Cell::User(input.into()), Cell::Text(text)]));
        match (show, self.id()) {
            (Some(Show::Choice { title, options }), _) => self.pages.push(Page::Picker(Picker::new(title, options))),
            (Some(Show::Diff { patch }), _) => self.pages.push(Page::Pager(Pager::diff("Changes".into(), patch))),
            (Some(Show::Rewind), Some(id)) => Rewind::open(&self.daemon, id),
            (Some(Show::Board), _) => self.open_board(),
            (Some(Show::Help), _) => self.chat.transcript.cells.push(Cell::Text(KEYS.into())),
            (Some(Show::Export { path }), Some(id)) => self.export(id, path),
            (Some(Show::NewChat), _) => {
                self.leave_chat();
                self.chat.transcript.note(ACCENT, "── New chat ──");
                self.greet();
            }
            (Some(Show::Detach), _) => self.errand = Some(Errand::Leave),
            _ => {}
        }
    }

    pub fn open_board(&mut self) {
        let current = self.id();
        self.daemon
            .call(GoalList::default(), move |app, goals| app.pages = vec![Page::Board(Board::of(goals).at(current))]);
    }

    /// What is left on the screen on leaving.
    pub fn farewell(&self) -> Option<String> {
        let view = self.chat.view.as_ref()?;
        let state = match view.goal() {
            Some(goal) => format!("Goal {} is {}.", view.id(), report::state(goal)),
            None if self.is_busy() => format!("Session {} is still at work.", view.id()),
            None => format!(
                "Session {}, {}.",
                view.id(),
                report::bill(&view.overview().spend).replace("unknown", "cost unknown")
            ),
        };
        Some(format!("{state} `rx attach {}` comes back to it.", view.id()))
    }
}

/// A session's subagents and theirs, each after its parent. Unless `all`, only those that are awaited.
pub async fn family_of(client: Arc<Client>, top: SessionView, all: bool) -> Result<Vec<SessionView>, Problem> {
    let below = |view: &SessionView| {
        view.overview()
            .children
            .iter()
            .rev()
            .filter(|child| all || child.awaited)
            .map(|child| child.id)
            .collect::<Vec<_>>()
    };
    let (mut family, mut unvisited) = (Vec::new(), below(&top));
    while let Some(id) = unvisited.pop() {
        if let Ok(view) = client.call(SessionGet { id }).await {
            unvisited.extend(below(&view));
            family.push(view);
        }
    }
    Ok(family)
}
