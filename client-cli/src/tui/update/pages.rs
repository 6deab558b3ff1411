//! Carries out what a page's keys ask for.

use std::sync::Arc;

use crossterm::event::KeyEvent;
use reasonix_proto::{
    Goal, SessionId, SessionView,
    method::{
        GoalAdd, GoalAddList, GoalApply, GoalCancel, GoalDiff, GoalLand, GoalPause, GoalResume, ReviewCommentSet,
        ReviewSend, SessionGet,
    },
    socket::Client,
};

use crate::{
    destination::environment,
    feed::read_transcript,
    tui::{
        app::TuiApp,
        cell::TranscriptCell,
        pages::{GoalDraft, OverlayPage, PageCommand, pager::Pager, viewer::TranscriptViewer},
        transcript::TranscriptCells,
    },
    view::text,
};

impl TuiApp {
    pub fn page_key(&mut self, key: KeyEvent) {
        self.page_message = None;
        let Some(command) = self.pages.last_mut().and_then(|page| page.key(key)) else { return };
        let reload = |app: &mut Self, _: Goal| app.poll();
        match command {
            PageCommand::Close => self.close_page(),
            PageCommand::Send(input) => {
                self.send(input);
                self.close_page();
            }
            PageCommand::OpenSession(id) => self.open_id(id),
            PageCommand::OpenGoal(goal) => {
                self.open(SessionView::Goal(goal));
                self.refresh();
                self.poll();
            }
            PageCommand::OpenMorning => self.open_morning(),
            PageCommand::Reload => self.load_chosen_goal(),
            PageCommand::Discard(ids) => self.discard_goals(ids),
            PageCommand::Comment(id, comment) => {
                self.daemon.call(ReviewCommentSet { id, comment }, |app, _| app.load_chosen_goal())
            }
            PageCommand::SendBack(id, text) => {
                self.daemon.call(ReviewSend { id, text: Some(text), env: environment() }, |app, _| app.reload_morning())
            }
            PageCommand::AddGoal(draft) if draft.is_list => self.add_list(draft),
            PageCommand::AddGoal(draft) => self.add_goal(draft),
            PageCommand::Approve(request) => self.approve(request, false),
            PageCommand::Deny(request) => self.deny(request, None),
            PageCommand::ShowRequest(request) => self.pages.push(OverlayPage::Pager(Pager::request(*request))),
            PageCommand::ShowDiff(id) => self.daemon.call(GoalDiff { id, ..GoalDiff::default() }, move |app, diff| {
                app.pages.push(OverlayPage::Pager(Pager::diff(format!("Goal {id}"), diff.patch.unwrap_or_default())));
            }),
            PageCommand::Resume(id) => {
                self.daemon.call(GoalResume { id, env: environment(), ..GoalResume::default() }, reload)
            }
            PageCommand::Pause(id) => self.daemon.call(GoalPause { id }, reload),
            PageCommand::Cancel(id) => self.daemon.call(GoalCancel { id }, reload),
            PageCommand::Apply(id) => self.apply_goal(id),
            PageCommand::Land(ids) => {
                self.daemon.call(GoalLand { ids, env: environment(), ..GoalLand::default() }, |app, _| {
                    app.poll();
                    app.reload_morning();
                })
            }
            PageCommand::PreviewRewind(request) => self.preview_rewind(request),
            PageCommand::Rewind { request, message_after } => self.rewind(request, message_after),
        }
    }

    fn close_page(&mut self) {
        self.pages.pop();
        self.poll();
    }

    /// A draft that the daemon refuses is given back to be mended.
    fn add_goal(&self, draft: GoalDraft) {
        let add = GoalAdd {
            objective: draft.objective.text().to_owned(),
            workspace: self.folder.clone(),
            env: environment(),
            worktree: Some(draft.has_worktree),
            ..GoalAdd::default()
        };
        self.daemon.try_call(add, move |app, goal| {
            if let Err(problem) = &goal {
                app.show_problem(problem);
            }
            let Some(OverlayPage::Board(board)) = app.pages.first_mut() else { return };
            match goal {
                Ok(goal) => {
                    app.page_message = goal.overview.warnings.first().cloned();
                    board.add(goal);
                    app.poll();
                }
                Err(_) => board.edit_draft(draft),
            }
        });
    }

    /// The first Enter shows what the list can cost, and the second queues it.
    fn add_list(&self, mut draft: GoalDraft) {
        let list = draft.objective.text().to_owned();
        let dry_run = draft.costed_list.take().is_none_or(|costed| costed != list);
        let each = GoalAdd {
            workspace: self.folder.clone(),
            env: environment(),
            worktree: Some(draft.has_worktree),
            ..GoalAdd::default()
        };
        self.daemon.try_call(
            GoalAddList { list: list.clone(), name: None, each, env: None, dry_run },
            move |app, added| {
                match added {
                    Ok(added) if dry_run => {
                        let goals = text::count(added.goals.iter().filter(|goal| goal.is_new).count(), "new goal");
                        let warnings = added.warnings.iter().map(|warning| format!("{}.", text::capitalised(warning)));
                        let sentences = [format!("Press Enter again to queue {goals}.")]
                            .into_iter()
                            .chain(added.cost_notes)
                            .chain(warnings);
                        (app.page_message, draft.costed_list) =
                            (Some(sentences.collect::<Vec<_>>().join(" ")), Some(list));
                    }
                    Ok(_) => return app.poll(),
                    Err(problem) => app.show_problem(&problem),
                }
                if let Some(OverlayPage::Board(board)) = app.pages.first_mut() {
                    board.edit_draft(draft);
                }
            },
        );
    }

    fn apply_goal(&self, id: SessionId) {
        self.daemon.call(GoalApply { id }, move |app, done| {
            let mut sentences =
                vec![format!("Applied goal {id}: {} changed, not committed", text::count(done.files.len(), "file"))];
            sentences.extend(done.warnings);
            sentences.extend(done.left.iter().map(|left| format!("{} was left as it is: {}", left.path, left.why)));
            app.page_message = Some(sentences.join(". ") + ".");
            app.poll();
        });
    }

    /// Shows the cells that the chat has at once, and those of the whole session when they have come.
    pub fn open_viewer(&mut self) {
        let transcript = &self.chat.transcript;
        let running = transcript.running.iter().map(|call| TranscriptCell::Call(call.clone().into()));
        let cells = transcript.cells.iter().cloned().chain(running).collect();
        self.pages.push(OverlayPage::Viewer(TranscriptViewer::of(cells)));
        let Some(id) = self.session_id().filter(|_| self.chat.is_partial) else { return };
        let load = move |client: Arc<Client>| async move {
            let view = client.call(SessionGet { id }).await?;
            let mut transcript = TranscriptCells::default();
            read_transcript(&client, &view, |change| transcript.apply_change(change)).await?;
            Ok(transcript.cells)
        };
        self.daemon.spawn(load, |app, cells| {
            if let (Some(OverlayPage::Viewer(viewer)), Ok(cells)) = (app.pages.last_mut(), cells) {
                viewer.set_cells(cells);
            }
        });
    }
}
