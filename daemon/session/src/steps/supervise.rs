//! Looks after a session's subagents: sets them going, stops them, passes on their requests, and takes their answers.

use futures_util::future::join_all;
use reasonix_base::blocking;
use reasonix_core::{
    Adjustment, Session, UserCommand,
    goal::{Explanation, GoalTrigger},
    rewind::changes_of,
    subagents::Assignment,
};
use reasonix_proto::{
    Chat, Code, EventKind, SessionId, SessionView, Standing, WaitReason,
    change::Changes,
    event::{Stop, TurnEndReason},
};

use super::idle::{Idle, LONGEST_SLEEP, StepResult};
use crate::{
    control::{Interrupted, POLL_INTERVAL, SessionControl},
    parts::change_events,
    shared::{SessionDirectory, SessionIndex},
};

pub struct SupervisionStep<'a> {
    pub control: &'a mut SessionControl,
    pub directory: &'a SessionDirectory,
    pub index: &'a SessionIndex,
}

/// An assignment, with the view of the subagent that has it.
struct AssignedSubagent {
    assignment: Assignment,
    /// `None` if its session has been removed.
    chat: Option<Box<Chat>>,
}

impl AssignedSubagent {
    /// One that waits for room on the disk counts as working, since it goes on by itself.
    fn while_working(&self) -> Option<&Chat> {
        self.chat
            .as_deref()
            .filter(|chat| chat.working || chat.ended.as_ref().is_some_and(|end| end.reason == TurnEndReason::Storage))
    }

    /// The command that sets it going, if it has yet to be started or has been suspended.
    fn command_to_start(&self) -> Option<(SessionId, UserCommand)> {
        let Assignment { subagent, prompt, turn, is_suspended, .. } = &self.assignment;
        if self.chat.as_ref()?.overview.turns < *turn {
            Some((*subagent, UserCommand::Say(prompt.as_str().into(), Adjustment::default())))
        } else {
            is_suspended.then(|| (*subagent, UserCommand::Resume(Adjustment::default())))
        }
    }
}

impl SupervisionStep<'_> {
    /// Does the next thing that the subagents need, or waits until they may need one.
    pub async fn run(&mut self) -> StepResult {
        let milestones = self.index.milestones();
        let is_stopping = self.control.session.state().is_stopping();
        // A commit would answer whoever asked for the stop, who must be answered only once it has happened.
        if !is_stopping {
            self.control.commit().await?;
        }
        let subagents = self.assigned_subagents().await?;
        let working: Vec<&Chat> = subagents.iter().filter_map(AssignedSubagent::while_working).collect();
        if is_stopping && working.is_empty() {
            return self.take_answers(subagents).await;
        } else if is_stopping {
            return self
                .send(working.iter().map(|chat| (chat.overview.id, UserCommand::Stop(Stop::Interrupt))).collect())
                .await;
        }
        let session = &mut self.control.session;
        let request = working.iter().find_map(|chat| chat.overview.request.clone());
        if request != session.state().subagents.request {
            if matches!(session.state().standing(), Some(Standing::Waiting(_))) {
                session.move_goal(GoalTrigger::Resume, Explanation::default());
            }
            session.stage(EventKind::ChildAsked { request });
            return Ok(None);
        }
        let to_start: Vec<_> = subagents.iter().filter_map(AssignedSubagent::command_to_start).collect();
        let free_slots = usize::from(session.config().roles.max_concurrency).saturating_sub(working.len());
        if !to_start.is_empty() && free_slots > 0 {
            self.send(to_start.into_iter().take(free_slots).collect()).await
        } else if to_start.is_empty() && working.is_empty() {
            self.take_answers(subagents).await
        } else {
            Ok(Some(Idle { is_at_rest: false, at_most: LONGEST_SLEEP, milestones: Some(milestones) }))
        }
    }

    async fn assigned_subagents(&self) -> Result<Vec<AssignedSubagent>, Interrupted> {
        let mut subagents = Vec::new();
        for assignment in self.control.session.state().subagents.assignments().cloned().collect::<Vec<_>>() {
            let chat = match self.directory.view(assignment.subagent).await {
                Ok(SessionView::Chat(chat)) => Some(chat),
                Err(problem) if problem.code == Code::Stopping => return Err(Interrupted),
                _ => None,
            };
            subagents.push(AssignedSubagent { assignment, chat });
        }
        Ok(subagents)
    }

    /// Sends all the commands at once. If one fails, the step is tried again after a pause.
    async fn send(&mut self, commands: Vec<(SessionId, UserCommand)>) -> StepResult {
        let (session, directory) = (&mut self.control.session, self.directory);
        let secrets = session.env.secrets();
        let send_one = async |(child, command): (SessionId, UserCommand)| {
            let sets_going = !matches!(command, UserCommand::Stop(_));
            (child, sets_going, directory.command(child, command, Some(secrets.clone())).await)
        };
        let mut has_failed = false;
        for (child, sets_going, result) in join_all(commands.into_iter().map(send_one)).await {
            let was_suspended =
                session.state().subagents.assignments().any(|each| each.subagent == child && each.is_suspended);
            has_failed |= result.is_err();
            if result.is_ok() && sets_going && was_suspended {
                session.stage(EventKind::ChildResumed { child });
            }
        }
        Ok(has_failed.then(|| Idle::for_duration(POLL_INTERVAL)))
    }

    /// The answers are taken together, so that changes which several subagents made to one file are recorded in order.
    async fn take_answers(&mut self, subagents: Vec<AssignedSubagent>) -> StepResult {
        let mut timed_changes = Vec::new();
        let mut reports = Vec::new();
        let mut outage = None;
        for AssignedSubagent { assignment, chat } in subagents {
            let id = assignment.subagent;
            let mut events = self.directory.events(id).await.unwrap_or_default();
            if self.control.stopping().is_cancelled() {
                return Err(Interrupted);
            }
            events.retain(|event| chat.as_ref().is_some_and(|chat| event.seq <= chat.overview.seq));
            let unreported = events.iter().filter(|event| event.seq > assignment.reported_seq);
            timed_changes.extend(unreported.filter_map(|event| Some((event.time, changes_of(event)?.clone()))));
            let state = blocking(move || Session::replay(id, &events)).await;
            reports.extend(self.control.session.state().subagent_report(&assignment, chat.as_deref(), state.as_ref()));
            if outage.is_none() && matches!(reports.last(), Some(EventKind::ChildReported { suspended: true, .. })) {
                outage = chat
                    .and_then(|chat| chat.ended)
                    .filter(|end| end.reason == TurnEndReason::Provider && end.until.is_some());
            }
        }
        timed_changes.sort_by_key(|(time, _)| *time);
        let mut all_changes = Changes::default();
        for (_, Changes { changes, unkept, ignored, ignored_files }) in timed_changes {
            all_changes.changes.extend(changes);
            all_changes.unkept.extend(unkept);
            all_changes.ignored.extend(ignored);
            all_changes.ignored_files.extend(ignored_files);
        }
        let session = &mut self.control.session;
        session.stage_all(change_events(all_changes).into_iter().chain(reports));
        if let Some(end) = outage
            && session.state().goal.is_some()
            && !session.state().is_stopping()
        {
            let why =
                Explanation { detail: end.detail, hint: Some("It keeps trying by itself.".into()), until: end.until };
            self.control.block(WaitReason::Provider, why);
        }
        Ok(None)
    }
}
