//! What a person can tell a session to do, and the events that each command becomes.

use reasonix_proto::{
    Code, EventKind, Problem, QueueReason, RequestId, Standing, WaitReason,
    authority::{Answer, Mode, Request, RequestKind},
    event::{Image, NoticeKind, Stop, TurnEndReason},
    form::Form,
    goal::Terms,
    model::Switch,
    review::{ReviewComment, WorktreeState},
};

use crate::{
    editing::GoalChanges,
    goal::{Explanation, GoalState, GoalTrigger, transition},
    host_text,
    landing::LandingCommand,
    model_choice::NamedModel,
    session::Session,
};

/// Something that a person tells a session to do. A parent tells its subagents the same way.
#[derive(Debug, Clone, PartialEq)]
pub enum UserCommand {
    /// Sends a message, which starts a turn, steers the work or answers a question.
    Say(UserMessage, Adjustment),
    /// Interrupts, pauses or cancels the work.
    Stop(Stop),
    /// Lets a waiting goal, or a suspended subagent, go on.
    Resume(Adjustment),
    /// Changes settings, and starts nothing.
    Adjust(Adjustment),
    /// Tells the model something with its next request, and starts nothing.
    Note(String),
    /// Runs a shell command that a person has typed.
    Run(String),
    /// Answers an approval, a question, a plan or a form.
    Answer(RequestId, Answer),
    /// Asks for a summary, which should dwell on the given subject.
    Compact(Option<String>),
    /// Gives a goal this check, and runs its check again if it has stopped.
    Check(Option<String>),
    /// Changes a goal's objective, check or limits.
    Edit(GoalChanges),
    /// Notes that this goal has been started in its place.
    NoteRetry(reasonix_proto::SessionId),
    /// Keeps these comments on the diff, or deletes those with no text.
    Comment(Vec<ReviewComment>),
    /// Takes a goal a step towards a branch. The landing queue gives these, on a person's behalf.
    Landing(LandingCommand),
}

/// A person's message, with what came with it.
#[derive(Debug, Clone, PartialEq)]
pub struct UserMessage {
    /// What the person wrote.
    pub text: String,
    /// The images that they attached.
    pub images: Vec<Image>,
    /// What the host adds to the message, such as the content of the files that it names.
    pub notes: Vec<String>,
}

impl From<&str> for UserMessage {
    fn from(text: &str) -> Self {
        Self { text: text.into(), images: Vec::new(), notes: Vec::new() }
    }
}

/// The settings of a session that are to change. Each that is `None` stays as it is.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Adjustment {
    /// The permission mode.
    pub mode: Option<Mode>,
    /// Whether nobody is there to be asked. Only chats take it, since it is a fact about each turn's client.
    pub unattended: Option<bool>,
    /// A goal's new total of steps.
    pub max_steps: Option<u32>,
    /// A goal's new total of money.
    pub budget: Option<f64>,
    /// A goal's new total of active time.
    pub max_seconds: Option<u64>,
    /// Whether to be in plan mode. Subagents do not take it.
    pub plan: Option<bool>,
    /// Another model, and for how long.
    pub model: Option<(NamedModel, Switch)>,
    /// How hard the model thinks. "auto" is the provider's own setting.
    pub effort: Option<String>,
}

impl Adjustment {
    /// `terms`, with the budgets that this adjustment replaces.
    pub fn applied_to(&self, terms: &Terms) -> Terms {
        Terms {
            max_steps: self.max_steps.unwrap_or(terms.max_steps),
            budget: self.budget.or(terms.budget),
            max_seconds: self.max_seconds.or(terms.max_seconds),
            ..terms.clone()
        }
    }
}

impl Session {
    /// The events that carry out `command`. There are none if things are already as it asks.
    pub fn events_for(&self, command: UserCommand) -> Result<Vec<EventKind>, Problem> {
        Ok(match command {
            // A message ends the last turn's choice of model, so this turn's choice comes after it.
            UserCommand::Say(UserMessage { text, images, notes }, adjustment) => {
                let notes = notes.into_iter().map(|note| EventKind::notice(NoticeKind::Attached, note)).collect();
                [self.say(text, images)?, notes, self.adjust(&adjustment)?].concat()
            }
            UserCommand::Note(note) => vec![EventKind::notice(NoticeKind::Attached, note)],
            UserCommand::Run(command) => vec![EventKind::CommandTyped { command }],
            UserCommand::Adjust(adjustment) => self.adjust(&adjustment)?,
            UserCommand::Stop(how) if self.has_anything_to_stop(how)? => vec![EventKind::StopRequested { how }],
            UserCommand::Stop(_) => Vec::new(),
            UserCommand::Resume(adjustment) => [self.adjust(&adjustment)?, self.resume(&adjustment)?].concat(),
            UserCommand::Answer(id, answer) => self.answer(self.request_that_takes(id, &answer)?, answer)?,
            UserCommand::Compact(focus) => vec![self.compact(focus)?],
            UserCommand::Landing(command) => self.landing_events(command)?,
            UserCommand::Check(command) => self.events_for_check(command)?,
            UserCommand::NoteRetry(next) => vec![EventKind::GoalRetried { next }],
            UserCommand::Edit(changes) => self.edit(changes)?,
            UserCommand::Comment(comments) => comments.into_iter().map(EventKind::CommentSet).collect(),
        })
    }

    fn adjust(&self, adjustment: &Adjustment) -> Result<Vec<EventKind>, Problem> {
        let mut events = Vec::new();
        let mut authority = self.authority;
        authority.permission_mode = adjustment.mode.unwrap_or(authority.permission_mode);
        if self.goal.is_none() {
            authority.unattended = adjustment.unattended.unwrap_or(authority.unattended);
        }
        if !self.is_subagent() {
            authority.plan = adjustment.plan.unwrap_or(authority.plan);
        }
        if authority != self.authority {
            events.push(EventKind::AuthorityChanged(authority));
        }
        let mut has_budget = false;
        if let Some(goal) = &self.goal {
            let terms = adjustment.applied_to(&goal.terms);
            has_budget = terms.budget.is_some();
            if terms != goal.terms {
                events.push(EventKind::TermsChanged(terms));
            }
        }
        if let Some(effort) = &adjustment.effort {
            events.push(EventKind::EffortChanged { effort: (effort != "auto").then(|| effort.clone()) });
        }
        if let Some((named, switch)) = adjustment.model.clone() {
            if has_budget && !self.can_price(&named) {
                return Err(Problem::unpriced(&named.model));
            }
            events.push(EventKind::ModelChanged { model: named.model, currency: named.currency, switch });
        }
        Ok(events)
    }

    fn say(&self, text: String, images: Vec<Image>) -> Result<Vec<EventKind>, Problem> {
        let goal_move = match self.peer_surfaces.form.as_ref().or(self.open_request()) {
            Some(request) if request.kind != RequestKind::Approval => {
                let mut events = self.answer(request, Answer::Text { text })?;
                for event in &mut events {
                    if let EventKind::UserMessage { images: attached, .. } = event {
                        attached.clone_from(&images);
                    }
                }
                return Ok(events);
            }
            // A message is neither a yes nor a no, so the approval still waits.
            Some(_) => None,
            None => self.wake_goal(GoalTrigger::Message)?,
        };
        Ok([EventKind::UserMessage { text, images }].into_iter().chain(goal_move).collect())
    }

    pub(crate) fn events_for_check(&self, command: Option<String>) -> Result<Vec<EventKind>, Problem> {
        let (id, goal) = (self.id, self.goal.as_ref().ok_or_else(|| Problem::not_a_goal(self.id))?);
        let refuse = |what: &str, hint: String| Err(Problem::new(Code::WrongState, format!("goal {id} {what}"), hint));
        let Some(command) = command.or(goal.terms.verify.clone()).or(goal.terms.suggested_check.clone()) else {
            return refuse("has no check", format!("Give it one with `rx goal check {id} --verify CMD`."));
        };
        if self.worktree().is_some_and(|worktree| worktree.state == WorktreeState::Discarded) {
            return refuse("was discarded", format!("`rx goal restore {id}` brings it back."));
        }
        let mut events = Vec::new();
        if goal.terms.verify.as_ref() != Some(&command) {
            let terms = goal.with_check(goal.terms.clone(), command);
            events = vec![
                EventKind::notice(NoticeKind::Briefing, host_text::briefing(&terms)),
                EventKind::TermsChanged(terms),
            ];
        }
        if goal.standing().is_settled() && goal.began.is_some() && self.awaited_request().is_none() {
            events.extend((!self.is_rechecking()).then_some(EventKind::RecheckRequested { merged: None }));
        } else if events.is_empty() {
            return refuse("has yet to finish", "Its check runs when the model says that it has.".into());
        }
        Ok(events)
    }

    fn compact(&self, focus: Option<String>) -> Result<EventKind, Problem> {
        let refuse =
            |what: &str, hint: String| Err(Problem::new(Code::WrongState, format!("session {} {what}", self.id), hint));
        match self.awaited_request() {
            Some(request) => refuse("waits for an answer", request.hint()),
            None if !self.prompt.has_reply() => refuse("has nothing to summarise", "Go on with it first.".into()),
            None if !self.is_working() && !self.prompt.unanswered().is_empty() => {
                refuse("stopped in the middle of a step", "Let it go on first.".into())
            }
            None => Ok(EventKind::CompactRequested { focus }),
        }
    }

    fn has_anything_to_stop(&self, how: Stop) -> Result<bool, Problem> {
        let Some(goal) = &self.goal else {
            return Ok(self.in_turn
                || self.running_typed_command.is_some()
                || !self.typed_commands.is_empty()
                || self.context_usage.wanted_summary.is_some());
        };
        let trigger = match how {
            _ if self.is_rechecking() => return Ok(true),
            Stop::Cancel if goal.standing() == Standing::Abandoned => return Ok(false),
            Stop::Cancel => GoalTrigger::Cancel,
            Stop::Interrupt => GoalTrigger::Pause,
        };
        Ok(self.standing_after(goal, trigger)? != goal.standing())
    }

    fn resume(&self, adjustment: &Adjustment) -> Result<Vec<EventKind>, Problem> {
        if self.is_subagent() {
            let was_cut_short = self.last_turn_end.as_ref().is_some_and(|end| end.reason != TurnEndReason::Done);
            let events = [EventKind::TurnResumed, EventKind::notice(NoticeKind::Resumed, host_text::SUBAGENT_RESUMED)];
            return Ok(if was_cut_short { events.into() } else { Vec::new() });
        }
        let goal = self.goal.as_ref().ok_or_else(|| Problem::not_a_goal(self.id))?;
        if let Some(request) = self.awaited_request() {
            return Err(Problem::new(
                Code::WrongState,
                format!("goal {} waits for an answer", self.id),
                request.hint(),
            ));
        }
        if goal.standing() == Standing::Queued(QueueReason::Time) && goal.began.is_none() && goal.terms.at.is_some() {
            let terms = Terms { at: None, ..adjustment.applied_to(&goal.terms) };
            return Ok(vec![EventKind::TermsChanged(terms)]);
        }
        let goal_move = self.wake_goal(GoalTrigger::Resume)?;
        let model = self.model_choice.lasting();
        if adjustment.budget.is_some() && adjustment.model.is_none() && !self.can_price(model) {
            return Err(Problem::unpriced(&model.model));
        }
        if goal.standing() == Standing::Waiting(WaitReason::Budget)
            && let Some(Explanation { detail, hint, .. }) =
                self.allowance(&adjustment.applied_to(&goal.terms)).exhausted()
        {
            let message = format!("goal {} cannot go on: {}", self.id, detail.unwrap_or_default());
            return Err(Problem::new(Code::WrongState, message, hint.unwrap_or_default()));
        }
        let model_expects_reply =
            goal.standing() == Standing::Waiting(WaitReason::Input) || self.finish_without_call.is_some();
        Ok(match goal_move {
            Some(goal_move) if model_expects_reply => {
                vec![EventKind::notice(NoticeKind::Resumed, host_text::RESUMED), goal_move]
            }
            goal_move => goal_move.into_iter().collect(),
        })
    }

    /// The open request with this id, if it takes such an answer.
    pub fn request_that_takes(&self, id: RequestId, answer: &Answer) -> Result<&Request, Problem> {
        let Some(request) = self.peer_surfaces.form.iter().chain(self.open_request()).find(|request| request.id == id)
        else {
            let hint = "See `rx inbox` for what still waits.";
            return Err(if (1..=self.request_count).contains(&id.number) {
                Problem::new(Code::WrongState, format!("request {id} was already answered or withdrawn"), hint)
            } else {
                Problem::new(Code::NotFound, format!("there is no request {id}"), hint)
            });
        };
        match (request.kind, answer) {
            _ if request.form.is_some() => Ok(request),
            (RequestKind::Question, Answer::Approved)
            | (RequestKind::Approval, Answer::Text { .. })
            | (_, Answer::Filled { .. }) => Err(Problem::new(
                Code::WrongState,
                format!("request {id} takes another kind of answer"),
                request.hint(),
            )),
            _ => Ok(request),
        }
    }

    fn answer(&self, request: &Request, mut answer: Answer) -> Result<Vec<EventKind>, Problem> {
        if request.is_from_running_program() {
            if let Some(form) = &request.form {
                answer = answer_to_form(request, form, answer)?;
            }
            return Ok(vec![EventKind::RequestAnswered { request: request.id, answer }]);
        }
        // A number picks a choice, unless the choices have numbers in them, since it may then be an answer of its own.
        if let Answer::Text { text } = &mut answer
            && !request.choices.iter().any(|choice| choice.contains(|c: char| c.is_ascii_digit()))
            && let Some(choice) =
                text.trim().parse().ok().and_then(|nth: usize| request.choices.get(nth.checked_sub(1)?))
        {
            text.clone_from(choice);
        }
        let consequences = match &answer {
            _ if request.kind == RequestKind::Plan => self.events_after_plan_answer(&answer),
            _ if !request.is_between_calls() => Vec::new(),
            Answer::Text { text } => vec![EventKind::UserMessage { text: text.clone(), images: Vec::new() }],
            Answer::Denied { reason } => {
                vec![EventKind::notice(NoticeKind::Ruling, host_text::question_declined(reason.as_deref()))]
            }
            Answer::Approved | Answer::Filled { .. } => Vec::new(),
        };
        let answered = EventKind::RequestAnswered { request: request.id, answer };
        Ok([answered].into_iter().chain(consequences).chain(self.wake_goal(GoalTrigger::Resume)?).collect())
    }

    /// The event that puts a goal back in the queue. There is none for a chat, or for a goal that is on its way.
    pub(crate) fn wake_goal(&self, trigger: GoalTrigger) -> Result<Option<EventKind>, Problem> {
        let Some(goal) = &self.goal else { return Ok(None) };
        let standing = self.standing_after(goal, trigger)?;
        if self.worktree().is_some_and(|worktree| worktree.state == WorktreeState::Discarded) {
            let message = format!("the worktree of goal {} was discarded", self.id);
            return Err(Problem::new(Code::WrongState, message, "Start a new goal with `rx goal add`."));
        }
        Ok(if standing == goal.standing() { None } else { goal.event_for(trigger, Explanation::default()) })
    }

    fn standing_after(&self, goal: &GoalState, trigger: GoalTrigger) -> Result<Standing, Problem> {
        transition(goal.standing(), trigger).ok_or_else(|| {
            let hint = match goal.standing() {
                Standing::Completed => format!("To reopen it, run `rx say {} \"…\"`.", self.id),
                _ => "Start a new one with `rx goal add`.".into(),
            };
            Problem::new(Code::WrongState, format!("goal {} is {}", self.id, goal.standing()), hint)
        })
    }
}

/// Turns any kind of answer into the form's values, or into a refusal to fill it in.
fn answer_to_form(request: &Request, form: &Form, answer: Answer) -> Result<Answer, Problem> {
    let values = match answer {
        Answer::Denied { .. } => return Ok(answer),
        Answer::Text { text } if form.is_declined_by(&text) => return Ok(Answer::Denied { reason: None }),
        Answer::Approved => form.read(""),
        Answer::Text { text } => form.read(&text),
        Answer::Filled { values } => form.complete(values),
    };
    values.map(|values| Answer::Filled { values }).map_err(|why| {
        Problem::new(Code::InvalidParams, format!("that does not answer request {}: {why}", request.id), request.hint())
    })
}
