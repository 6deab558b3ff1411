//! What a person can tell a session, and the events that each order becomes.

use reasonix_proto::{
    Code, EventKind, Problem, RequestId, Standing, WaitReason,
    authority::{Answer, Authority, Mode, Request, RequestKind},
    event::{Image, NoticeKind, Stop, TurnEndReason},
    goal::Terms,
    model::Switch,
    review::WorktreeState,
};

use crate::{
    Session,
    goal::{Explanation, GoalState, GoalTrigger, transition},
    host_text,
    model_choice::NamedModel,
};

#[derive(Debug, Clone, PartialEq)]
pub enum UserCommand {
    Say(UserMessage, Adjustment),
    Stop(Stop),
    Resume(Adjustment),
    Adjust(Adjustment),
    /// Tells the model something with its next request, and starts none.
    Note(String),
    /// Runs a command that a person typed.
    Run(String),
    Answer(RequestId, Answer),
    /// With what the summary should dwell on.
    Compact(Option<String>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct UserMessage {
    pub text: String,
    pub images: Vec<Image>,
    /// What the host adds to them, such as the files that they name.
    pub notes: Vec<String>,
}

impl From<&str> for UserMessage {
    fn from(text: &str) -> Self {
        Self { text: text.into(), images: Vec::new(), notes: Vec::new() }
    }
}

/// Bounds to replace as the work goes on.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Adjustment {
    pub mode: Option<Mode>,
    /// Only chats take it: whether someone is there is a fact about each turn's client.
    pub unattended: Option<bool>,
    pub max_steps: Option<u32>,
    pub budget: Option<f64>,
    pub max_seconds: Option<u64>,
    pub plan: Option<bool>,
    pub model: Option<(NamedModel, Switch)>,
    /// "auto" is the provider's own setting.
    pub effort: Option<String>,
}

impl Adjustment {
    pub fn applied_to(&self, terms: &Terms) -> Terms {
        let (budget, max_seconds) = (self.budget.or(terms.budget), self.max_seconds.or(terms.max_seconds));
        Terms { max_steps: self.max_steps.unwrap_or(terms.max_steps), budget, max_seconds, ..terms.clone() }
    }
}

impl Session {
    /// The events that carry out `order`. There are none if it is so already.
    pub fn obey(&self, order: UserCommand) -> Result<Vec<EventKind>, Problem> {
        let events = match order {
            // A message ends the last turn's choice of model, so this turn's comes after it.
            UserCommand::Say(mut words, adjustment) => {
                let notes = words.notes.drain(..).map(|note| EventKind::notice(NoticeKind::Attached, note)).collect();
                [self.say(words)?, notes, self.adjust(&adjustment)?].concat()
            }
            UserCommand::Note(note) => vec![EventKind::notice(NoticeKind::Attached, note)],
            UserCommand::Run(command) => vec![EventKind::CommandTyped { command }],
            UserCommand::Adjust(adjustment) => self.adjust(&adjustment)?,
            UserCommand::Stop(how) => {
                self.stop_now(how)?.then_some(EventKind::StopRequested { how }).into_iter().collect()
            }
            UserCommand::Resume(adjustment) => [self.adjust(&adjustment)?, self.resume(&adjustment)?].concat(),
            UserCommand::Answer(id, answer) => self.answer(self.request_for(id, &answer)?, answer)?,
            UserCommand::Compact(focus) => self.compact(focus)?,
        };
        Ok(events)
    }

    fn adjust(&self, adjustment: &Adjustment) -> Result<Vec<EventKind>, Problem> {
        let authority = Authority {
            permission_mode: adjustment.mode.unwrap_or(self.authority.permission_mode),
            unattended: adjustment.unattended.filter(|_| self.goal.is_none()).unwrap_or(self.authority.unattended),
            plan: adjustment.plan.filter(|_| self.origin.parent.is_none()).unwrap_or(self.authority.plan),
        };
        let terms = self
            .goal
            .as_ref()
            .and_then(|goal| Some(adjustment.applied_to(&goal.terms)).filter(|terms| *terms != goal.terms));
        let authority = (authority != self.authority).then_some(EventKind::AuthorityChanged(authority));
        let effort = adjustment
            .effort
            .as_ref()
            .map(|effort| EventKind::EffortChanged { effort: Some(effort.clone()).filter(|effort| effort != "auto") });
        let has_budget = self.goal.as_ref().is_some_and(|goal| adjustment.applied_to(&goal.terms).budget.is_some());
        let model = adjustment.model.clone().map(|(named, switch)| match has_budget && !self.can_price(&named) {
            true => Err(Problem::unpriced(&named.model)),
            false => Ok(EventKind::ModelChanged { model: named.model, currency: named.currency, switch }),
        });
        Ok([authority, terms.map(EventKind::TermsChanged), effort, model.transpose()?].into_iter().flatten().collect())
    }

    /// Whether what a model costs can be added to what this session has spent.
    pub fn can_price(&self, model: &NamedModel) -> bool {
        let spent_in =
            self.account().spend.cost.map(|cost| cost.currency).or(self.model_choice.lasting().currency.clone());
        model.currency.is_some() && (spent_in.is_none() || spent_in == model.currency)
    }

    fn say(&self, UserMessage { text, images, .. }: UserMessage) -> Result<Vec<EventKind>, Problem> {
        let moved = match self.own_request() {
            Some(request) if request.kind != RequestKind::Approval => {
                return self.answer(request, Answer::Text { text });
            }
            // Words are neither a yes nor a no, so the approval still waits.
            Some(_) => None,
            None => self.wake(GoalTrigger::Message)?,
        };
        Ok([EventKind::UserMessage { text, images }].into_iter().chain(moved).collect())
    }

    fn compact(&self, focus: Option<String>) -> Result<Vec<EventKind>, Problem> {
        let refuse =
            |what: &str, hint: String| Err(Problem::new(Code::WrongState, format!("session {} {what}", self.id), hint));
        match self.awaited_request() {
            Some(request) => refuse("waits for an answer", request.hint()),
            None if !self.prompt.has_reply() => refuse("has nothing to summarise", "Go on with it first.".into()),
            None if !self.is_working() && !self.prompt.unanswered().is_empty() => {
                refuse("stopped in the middle of a step", "Let it go on first.".into())
            }
            None => Ok(vec![EventKind::CompactRequested { focus }]),
        }
    }

    /// Whether there is anything to stop.
    fn stop_now(&self, how: Stop) -> Result<bool, Problem> {
        let Some(goal) = &self.goal else {
            return Ok(self.in_turn
                || self.running_typed.is_some()
                || !self.typed.is_empty()
                || self.context_usage.wanted.is_some());
        };
        let trigger = if how == Stop::Cancel { GoalTrigger::Cancel } else { GoalTrigger::Pause };
        let done_already = how == Stop::Cancel && goal.standing() == Standing::Abandoned;
        Ok(!done_already && self.destination(goal, trigger)? != goal.standing())
    }

    fn resume(&self, adjustment: &Adjustment) -> Result<Vec<EventKind>, Problem> {
        if self.origin.parent.is_some() {
            let is_cut_short = self.ended.as_ref().is_some_and(|end| end.reason != TurnEndReason::Done);
            let events = [EventKind::TurnResumed, EventKind::notice(NoticeKind::Resumed, host_text::SUBAGENT_RESUMED)];
            return Ok(if is_cut_short { events.into() } else { Vec::new() });
        }
        let goal = self.goal.as_ref().ok_or_else(|| Problem::not_a_goal(self.id))?;
        if let Some(request) = self.awaited_request() {
            return Err(Problem::new(
                Code::WrongState,
                format!("goal {} waits for an answer", self.id),
                request.hint(),
            ));
        }
        let moved = self.wake(GoalTrigger::Resume)?;
        if adjustment.budget.is_some() && adjustment.model.is_none() && !self.can_price(self.model_choice.lasting()) {
            return Err(Problem::unpriced(&self.model_choice.lasting().model));
        }
        let spent = self.spent_budget(&adjustment.applied_to(&goal.terms));
        if let Some(Explanation { detail, hint, .. }) =
            spent.filter(|_| goal.standing() == Standing::Waiting(WaitReason::Budget))
        {
            let message = format!("goal {} cannot go on: {}", self.id, detail.unwrap_or_default());
            return Err(Problem::new(Code::WrongState, message, hint.unwrap_or_default()));
        }
        let unanswered = goal.standing() == Standing::Waiting(WaitReason::Input) || self.last_word.is_some();
        let notice = EventKind::notice(NoticeKind::Resumed, host_text::RESUMED);
        Ok([(unanswered && moved.is_some()).then_some(notice), moved].into_iter().flatten().collect())
    }

    fn own_request(&self) -> Option<&Request> {
        self.peer_surfaces.form.as_ref().or(self.open_request())
    }

    /// The open request with this id, if it takes such an answer.
    pub fn request_for(&self, id: RequestId, answer: &Answer) -> Result<&Request, Problem> {
        let Some(request) = self.peer_surfaces.form.iter().chain(self.open_request()).find(|request| request.id == id)
        else {
            let (code, message) = match (1..=self.requests).contains(&id.number) {
                true => (Code::WrongState, format!("request {id} was already answered or withdrawn")),
                false => (Code::NotFound, format!("there is no request {id}")),
            };
            return Err(Problem::new(code, message, "See `rx inbox` for what still waits."));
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
        if let Some(form) = &request.form {
            let values = match answer {
                Answer::Denied { .. } => return Ok(vec![EventKind::RequestAnswered { request: request.id, answer }]),
                Answer::Text { text } if form.is_declined_by(&text) => {
                    return self.answer(request, Answer::Denied { reason: None });
                }
                Answer::Approved => form.read(""),
                Answer::Text { text } => form.read(&text),
                Answer::Filled { values } => form.complete(values),
            };
            let unfit = |why| format!("that does not answer request {}: {why}", request.id);
            let values = values.map_err(|why| Problem::new(Code::InvalidParams, unfit(why), request.hint()))?;
            return Ok(vec![EventKind::RequestAnswered { request: request.id, answer: Answer::Filled { values } }]);
        }
        // A number picks a choice, unless the choices are numbers themselves.
        if let Answer::Text { text } = &mut answer
            && !request.choices.contains(text)
            && let Some(choice) =
                text.trim().parse().ok().and_then(|nth: usize| request.choices.get(nth.checked_sub(1)?))
        {
            text.clone_from(choice);
        }
        let ruling = if request.kind == RequestKind::Plan { self.rule_on_plan(&answer) } else { Vec::new() };
        Ok([EventKind::RequestAnswered { request: request.id, answer }]
            .into_iter()
            .chain(ruling)
            .chain(self.wake(GoalTrigger::Resume)?)
            .collect())
    }

    fn wake(&self, trigger: GoalTrigger) -> Result<Option<EventKind>, Problem> {
        let Some(goal) = &self.goal else { return Ok(None) };
        let moves = self.destination(goal, trigger)? != goal.standing();
        if goal.checkout.as_ref().is_some_and(|worktree| worktree.state == WorktreeState::Discarded) {
            let message = format!("the worktree of goal {} was discarded", self.id);
            return Err(Problem::new(Code::WrongState, message, "Start a new goal with `rx goal add`."));
        }
        Ok(goal.shift(trigger, Explanation::default()).filter(|_| moves))
    }

    fn destination(&self, goal: &GoalState, trigger: GoalTrigger) -> Result<Standing, Problem> {
        transition(goal.standing(), trigger).ok_or_else(|| {
            let hint = match goal.standing() {
                Standing::Completed => format!("To reopen it, run `rx say {} \"…\"`.", self.id),
                _ => "Start a new one with `rx goal add`.".into(),
            };
            Problem::new(Code::WrongState, format!("goal {} is {}", self.id, goal.standing()), hint)
        })
    }
}
