//! Looks after a session's subagents: sets them going, stops them, shares its budget with them, and takes their answers.

use reasonix_base::{blocking, clock::now};
use reasonix_core::{
    Adjustment, GoalAllowance, Session, UserCommand,
    goal::{Explanation, GoalTrigger},
    rewind::changes_of,
    subagents::Assignment,
};
use reasonix_proto::{
    Chat, Code, EventKind, Goal, Problem, SessionId, SessionView, Standing, WaitReason,
    change::Changes,
    cost::Spend,
    event::{Stop, TurnEndReason},
    family::Child,
    money::Usage,
};
use tokio::{sync::OwnedMutexGuard, task::JoinSet};

use crate::session::{LOOK_AGAIN, Leave, SessionRequest, SessionTask};

/// What a request is reckoned to cost, before it is made, includes a reply of this length.
const LONG_REPLY_TOKENS: u64 = 16_000;

fn is_working(chat: &Chat) -> bool {
    chat.working || chat.ended.as_ref().is_some_and(|end| end.reason == TurnEndReason::Storage)
}

impl SessionTask {
    /// Does the next thing that they need, or waits for one.
    pub(super) async fn attend_children(&mut self) -> Result<(), Leave> {
        let mut changes = self.host.board.changes();
        // Whoever asked for a stop is answered once it has happened.
        if !self.journal.state().is_stopping() {
            self.commit().await?;
        }
        let mut children = Vec::new();
        for errand in self.journal.state().subagents.errands().cloned().collect::<Vec<_>>() {
            let chat = match self.host.view(errand.child).await {
                Ok(SessionView::Chat(chat)) => Some(chat),
                Err(problem) if problem.code == Code::Stopping => return Err(Leave),
                _ => None,
            };
            children.push((errand, chat));
        }
        let working: Vec<&Chat> =
            children.iter().filter_map(|(_, chat)| chat.as_deref()).filter(|chat| is_working(chat)).collect();
        let state = self.journal.state();

        if state.is_stopping() && !working.is_empty() {
            return self
                .order(working.iter().map(|chat| (chat.overview.id, UserCommand::Stop(Stop::Interrupt))).collect())
                .await;
        }
        let asked = working.iter().find_map(|chat| chat.overview.request.clone());
        if asked != state.subagents.request && !state.is_stopping() {
            if state.goal.as_ref().is_some_and(|goal| matches!(goal.standing(), Standing::Waiting(_))) {
                self.shift(GoalTrigger::Resume, Explanation::default());
            }
            self.journal.stage(EventKind::ChildAsked { request: asked });
            return Ok(());
        }
        let needs =
            |(errand, chat): &(Assignment, Option<Box<Chat>>)| match chat.as_ref().filter(|_| !state.is_stopping())? {
                chat if chat.overview.turns < errand.turn => {
                    Some((errand.child, UserCommand::Say(errand.prompt.as_str().into(), Adjustment::default())))
                }
                _ => errand.suspended.then(|| (errand.child, UserCommand::Resume(Adjustment::default()))),
            };
        let waiting: Vec<_> = children.iter().filter_map(needs).collect();
        let room = usize::from(self.config().roles.max_concurrency).saturating_sub(working.len());
        match (waiting.is_empty(), working.is_empty()) {
            (false, _) if room > 0 => self.order(waiting.into_iter().take(room).collect()).await,
            (true, true) => self.take_answers(children).await,
            _ => self.idle(changes.changed()).await,
        }
    }

    async fn order(&mut self, orders: Vec<(SessionId, UserCommand)>) -> Result<(), Leave> {
        let mut sent = JoinSet::new();
        for (child, order) in orders {
            let (host, env, sets_going) =
                (self.host.clone(), self.setting.secret().clone(), !matches!(order, UserCommand::Stop(_)));
            sent.spawn(async move {
                host.send(child, SessionRequest::Order(order, Some(env))).await.map(|_| sets_going.then_some(child))
            });
        }
        let mut has_failed = false;
        for result in sent.join_all().await {
            match result {
                Ok(Some(child))
                    if self
                        .journal
                        .state()
                        .subagents
                        .errands()
                        .any(|errand| errand.child == child && errand.suspended) =>
                {
                    self.journal.stage(EventKind::ChildResumed { child });
                }
                Ok(_) => {}
                Err(_) => has_failed = true,
            }
        }
        if has_failed { self.idle(tokio::time::sleep(LOOK_AGAIN)).await } else { Ok(()) }
    }

    /// They are taken together, so that changes which several made to one file are recorded in their order.
    async fn take_answers(&mut self, children: Vec<(Assignment, Option<Box<Chat>>)>) -> Result<(), Leave> {
        let (mut made, mut reports, mut outage) = (Vec::new(), Vec::new(), None);
        for (errand, chat) in children {
            let (id, mut events) = (errand.child, self.host.events(errand.child).await.unwrap_or_default());
            if self.host.stopping.is_cancelled() {
                return Err(Leave);
            }
            events.retain(|event| chat.as_ref().is_some_and(|chat| event.seq <= chat.overview.seq));
            made.extend(
                events
                    .iter()
                    .filter(|event| event.seq > errand.counted)
                    .filter_map(|event| Some((event.time, changes_of(event)?.clone()))),
            );
            let answer = blocking(move || Session::replay(id, &events).map(|child| child.prompt.last_words())).await;
            reports.extend(self.journal.state().hear_from(&errand, chat.as_deref(), &answer.unwrap_or_default()));
            let chat =
                chat.filter(|_| matches!(reports.last(), Some(EventKind::ChildReported { suspended: true, .. })));
            outage = outage.or(chat
                .and_then(|chat| chat.ended)
                .filter(|end| end.reason == TurnEndReason::Provider && end.until.is_some()));
        }
        made.sort_by_key(|(time, _)| *time);
        let mut all = Changes::default();
        for (_, Changes { changes, unkept, ignored }) in made {
            all.changes.extend(changes);
            all.unkept.extend(unkept);
            all.ignored.extend(ignored);
        }
        self.record_changes(all);
        reports.into_iter().for_each(|event| self.journal.stage(event));
        let state = self.journal.state();
        if let Some(end) = outage.filter(|_| state.goal.is_some() && !state.is_stopping()) {
            self.halt(
                WaitReason::Provider,
                Explanation { detail: end.detail, hint: Some("It keeps trying by itself.".into()), until: end.until },
            );
        }
        Ok(())
    }

    /// A subagent whose answer has been taken is on nobody's budget, diff or rewind any more.
    pub(super) fn check_awaited(&self) -> Result<(), Problem> {
        let Some(parent) =
            self.journal.state().origin.parent.as_ref().and_then(|parent| self.host.peek(parent.session))
        else {
            return Ok(());
        };
        let hint = format!(
            "Write to session {} instead, or go on from a copy with `rx session fork {}`.",
            parent.id(),
            self.id
        );
        let is_awaited = parent.overview().children.iter().any(|child| child.id == self.id && child.awaited);
        is_awaited
            .then_some(())
            .ok_or_else(|| Problem::new(Code::WrongState, format!("subagent {} has given its answer", self.id), hint))
    }

    /// The goal that this session works for, if it is a subagent of one.
    pub(super) fn root_goal(&self) -> Option<Goal> {
        self.host.peek(self.journal.state().origin.parent.as_ref()?.root)?.goal().cloned()
    }

    pub(super) fn allowance(&self) -> Option<GoalAllowance> {
        let Goal { overview, terms, standing, active_seconds, .. } = self.root_goal()?;
        let since = if standing == Standing::Active {
            now().duration_since(overview.updated).as_secs().max(0).unsigned_abs()
        } else {
            0
        };
        let mut allowance = GoalAllowance {
            goal: overview.id,
            terms,
            steps: overview.steps,
            spend: overview.spend,
            seconds: active_seconds + since,
            working: 0,
        };
        self.add_unreported(&overview.children, &mut allowance);
        Some(allowance)
    }

    fn add_unreported(&self, children: &[Child], allowance: &mut GoalAllowance) {
        for child in children.iter().filter(|child| child.awaited) {
            // This session is ahead of what it has shown.
            let Some(view) =
                (child.id == self.id).then(|| self.journal.state().view()).or_else(|| self.host.peek(child.id))
            else {
                continue;
            };
            let seen = view.overview();
            let mut more = Spend {
                requests: seen.spend.requests.saturating_sub(child.spend.requests),
                cost: seen.spend.cost.clone(),
                ..Spend::default()
            };
            more.cost.iter_mut().zip(&child.spend.cost).for_each(|(total, counted)| total.amount -= counted.amount);
            allowance.spend.add(&more);
            allowance.steps += seen.steps.saturating_sub(child.steps);
            allowance.working += 1;
            self.add_unreported(&seen.children, allowance);
        }
    }

    /// Near the end of a budget, subagents send one request at a time, so that it is overshot by one at most.
    pub(super) async fn turn_to_spend(&mut self) -> Result<Option<Option<OwnedMutexGuard<()>>>, Leave> {
        let (state, outlook) = (self.journal.state(), self.outlook());
        let Some(allowance) = &outlook.allowance else { return Ok(None) };
        let usage =
            Usage { input: state.view().overview().context.tokens, output: LONG_REPLY_TOKENS, ..Usage::default() };
        let dear = self.model(None).ok().and_then(|model| Some(model.price()?.of(usage, now()).amount)).unwrap_or(0.0);
        if !allowance.is_tight(dear, outlook.today.as_ref()) {
            return Ok(None);
        }
        self.commit().await?;
        let (purse, cancel) = (self.host.board.purse(allowance.goal), self.host.stopping.child_token());
        Ok(Some(self.attend(&cancel, cancel.run_until_cancelled(purse.lock_owned())).await))
    }
}
