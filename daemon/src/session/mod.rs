//! A live session: the task that decides, does, records, and decides again.

mod added;
mod ask;
mod brief;
mod call;
mod checkout;
mod children;
mod delegate;
mod forms;
mod goal;
mod hook;
mod intercept;
mod journal;
mod letter;
mod model;
mod notify;
mod permit;
mod rewind;
mod screen;
mod setting;
mod stale;
mod writes;

use std::{sync::Arc, time::Duration};

pub use checkout::Settle;
use jiff::Timestamp;
pub use journal::Journal;
pub use letter::{Envelope, SessionRequest};
pub use model::check_takes_images;
use reasonix_base::blocking;
use reasonix_config::Config;
use reasonix_context::shelves::ResourceDirs;
use reasonix_core::{
    DecisionInputs, NextStep, decide,
    goal::{Explanation, GoalTrigger},
};
use reasonix_proto::{EventKind, Problem, SessionId, SessionView, Standing, WaitReason, event::Purpose};
use reasonix_providers::RequestEncoder;
use reasonix_tools::SessionShell;
use reasonix_workspace::WorkspaceState;
pub use screen::screen_message;
pub use setting::{Parted, SessionEnv, part};
use tokio::{
    sync::{mpsc, oneshot},
    time::sleep,
};
use tokio_util::sync::CancellationToken;
pub use writes::events_for;

use crate::scheduler::Scheduler;

/// How often a session looks for what it lacks: disk space, or a key in the config.
const LOOK_AGAIN: Duration = Duration::from_secs(1);
/// Timers stand still while the machine sleeps, so a long wait keeps checking the clock.
const LONGEST_NAP: Duration = Duration::from_secs(30);

/// The session's task is to end here.
struct Leave;

pub struct SessionTask {
    id: SessionId,
    host: Arc<Scheduler>,
    journal: Journal,
    setting: SessionEnv,
    mailbox: mpsc::Receiver<Envelope>,
    /// People who are answered once their order has had its effect.
    owed: Vec<oneshot::Sender<Result<SessionView, Problem>>>,
    transcript: RequestEncoder,
    shell: Arc<SessionShell>,
    site: Arc<WorkspaceState>,
    looked: brief::Looked,
    added: added::Added,
    forms: forms::Forms,
    extended: intercept::Extended,
    /// Whether the model is known to.
    takes_images: bool,
    told: Option<notify::Told>,
    /// Whether the goal has been at work, or changed state, since its owner was last told.
    has_moved: bool,
    /// Whether the last step did nothing but run the hooks for a stop that is yet to be recorded.
    has_told_stop: bool,
    /// Whether it has been on its way to the model since it was loaded.
    has_asked: bool,
}

impl SessionTask {
    pub async fn new(host: Arc<Scheduler>, journal: Journal, mailbox: mpsc::Receiver<Envelope>) -> Self {
        let (id, origin, shared) = (journal.state().id, journal.state().origin.clone(), host.clone());
        let site = host.site(journal.state().root());
        let setting = blocking(move || SessionEnv::load(&shared, id, &origin, shared.board.secrets(id))).await;
        let (owed, transcript, shell, looked, added, forms, extended) = Default::default();
        let told = notify::Told::of(&journal.state().view());
        Self {
            id,
            host,
            journal,
            setting,
            mailbox,
            owed,
            transcript,
            shell,
            site,
            looked,
            added,
            forms,
            extended,
            takes_images: false,
            told,
            has_moved: false,
            has_told_stop: false,
            has_asked: false,
        }
    }

    pub async fn run(mut self) {
        self.tend_forms();
        while !self.host.stopping.is_cancelled() {
            if let Err(Leave) = self.step().await {
                break;
            }
        }
        // The marker stays, so the next start goes on from here.
        if self.host.stopping.is_cancelled() {
            self.end_jobs().await;
            let _ = self.commit().await;
        }
        self.shell.end_jobs().await;
    }

    async fn step(&mut self) -> Result<(), Leave> {
        let next = decide(self.journal.state(), &self.outlook());
        self.has_moved |= !matches!(
            next,
            NextStep::Rest
                | NextStep::Compact
                | NextStep::Check(Purpose::Typed, _)
                | NextStep::Sleep(_)
                | NextStep::Restore(_)
                | NextStep::Apply(_)
        );
        let has_told_stop = std::mem::take(&mut self.has_told_stop);
        match next {
            NextStep::Record(event) => {
                let rounds = if has_told_stop { Vec::new() } else { self.stop_rounds(&event) };
                if !rounds.is_empty() {
                    // An order may come meanwhile, so the event is decided on again.
                    self.has_told_stop = true;
                    return self.run_rounds(rounds).await;
                }

                // A goal that follows this one starts from the commit.
                if matches!(&event, EventKind::GoalChanged(change) if change.standing.has_ended())
                    && let Err(problem) = self.commit_worktree().await
                {
                    self.warn_once(problem.message);
                }
                self.journal.stage(event);
                Ok(())
            }
            NextStep::Ask | NextStep::Check(Purpose::Verify | Purpose::Setup, _) if self.has_lost_its_folder() => {
                self.stop_for_lost_folder();
                Ok(())
            }
            NextStep::Check(purpose, command) => self.check(purpose, command).await,
            NextStep::Prepare => self.prepare().await,
            NextStep::Apply(changes) => self.resume_apply(changes).await,
            NextStep::Repeat(terms) => self.repeat(terms).await,
            NextStep::Ask | NextStep::Compact | NextStep::Run(_) if !self.host.store.has_reserve() => {
                self.wait_for_reserve().await
            }
            NextStep::Ask => self.ask().await,
            NextStep::Triage => self.triage().await,
            NextStep::Consult(question) => {
                self.consult(&question).await;
                Ok(())
            }
            NextStep::Attend => self.attend_children().await,
            NextStep::Compact => self.compact().await,
            NextStep::Run(call) => self.call(call).await,
            NextStep::Restore(rewind) => self.resume_rewind(rewind).await,
            NextStep::Queue => self.queue().await,
            NextStep::Sleep(time) => self.sleep_until(time).await,
            NextStep::Rest => self.rest().await,
        }
    }

    fn outlook(&self) -> DecisionInputs {
        let state = self.journal.state();
        let (config, allowance) = (self.setting.config().ok(), self.allowance());
        let currency =
            state.model_choice.current().currency.clone().or_else(|| Some(state.account().spend.cost?.currency));
        let cap = config.and_then(|config| config.daily_budget).zip(currency);
        // A subagent keeps its goal's hours.
        let hours_of = match (&state.goal, allowance.as_ref().filter(|allowance| allowance.terms.off_peak)) {
            (Some(goal), _) => goal.terms.off_peak.then(|| state.model_choice.current().model.clone()),
            (None, off_peak) => off_peak.and_then(|_| self.root_goal()).map(|goal| goal.overview.model),
        };
        DecisionInputs {
            now: self.journal.now().to_zoned(self.setting.zone.clone()),
            off_peak: hours_of.and_then(|model| self.model(Some(&model)).ok()?.price?.value.off_peak),
            today: cap.map(|(cap, currency)| (self.host.store.ledger.spent_today(&currency), cap)),
            has_planner: self.has_planner(),
            auto_plan: config.is_some_and(|config| config.roles.auto_plan),
            allowance,
        }
    }

    /// Puts what is staged on disk, then shows it. While the disk is full, the session waits here.
    async fn commit(&mut self) -> Result<(), Leave> {
        while let Err(problem) = self.journal.flush().await {
            self.show_storage_wait(&problem);
            tokio::select! {
                () = sleep(LOOK_AGAIN) => {}
                Some(letter) = self.mailbox.recv() => drop(letter.reply.send(Err(problem))),
                () = self.host.stopping.cancelled() => return Err(Leave),
            }
        }
        self.show();
        Ok(())
    }

    fn show(&mut self) {
        let view = self.journal.state().view();
        self.host.board.publish(view.clone());
        self.notify(&view);
        self.owed.drain(..).for_each(|reply| drop(reply.send(Ok(view.clone()))));
    }

    fn show_storage_wait(&mut self, problem: &Problem) {
        let view = self.host.board.publish_storage_wait(self.id, problem).ok_or_else(|| problem.clone());
        view.iter().for_each(|view| self.notify(view));
        self.owed.drain(..).for_each(|reply| drop(reply.send(view.clone())));
    }

    /// Starts nothing whose result there might be no room to record.
    async fn wait_for_reserve(&mut self) -> Result<(), Leave> {
        let store = self.host.store.clone();
        let Err(problem) = blocking(move || store.restore_reserve()).await else { return Ok(()) };
        if self.journal.flush().await.is_ok() {
            self.host.board.publish_quietly(self.journal.state().view());
        }
        self.show_storage_wait(&problem);
        self.idle(sleep(LOOK_AGAIN)).await
    }

    /// Runs `work` while taking orders, and cancels it if one of them is to stop.
    async fn attend<T>(&mut self, cancel: &CancellationToken, work: impl Future<Output = T>) -> T {
        tokio::pin!(work);
        loop {
            tokio::select! {
                biased;
                Some(letter) = self.mailbox.recv(), if !cancel.is_cancelled() => {
                    self.read(letter).await;
                    if self.journal.state().is_stopping() {
                        cancel.cancel();
                    } else if self.journal.flush().await.is_ok() {
                        self.show();
                    }
                }
                result = &mut work => return result,
            }
        }
    }

    /// Does nothing until `alarm` or a letter comes.
    async fn idle(&mut self, alarm: impl Future) -> Result<(), Leave> {
        tokio::select! {
            Some(letter) = self.mailbox.recv() => return self.read_at_rest(letter).await,
            _ = alarm => {}
            () = self.host.stopping.cancelled() => {}
        }
        Ok(())
    }

    async fn sleep_until(&mut self, time: Timestamp) -> Result<(), Leave> {
        self.commit().await?;
        self.idle(sleep(time.duration_since(self.journal.now()).try_into().unwrap_or(Duration::ZERO).min(LONGEST_NAP)))
            .await
    }

    /// With nothing to do, a session leaves memory, unless it has a request open, jobs to keep or a key to look for.
    async fn rest(&mut self) -> Result<(), Leave> {
        let state = self.journal.state();
        if state.lacks_provider() {
            self.setting.refresh(&self.host);
            if self.model(None).is_ok() {
                self.shift(GoalTrigger::Resume, Explanation::default());
                return Ok(());
            }
            self.commit().await?;
            return self.idle(sleep(LOOK_AGAIN)).await;
        }
        let (standing, asks) = (state.goal.as_ref().map(|goal| goal.standing()), state.open_request().is_some());
        if !asks && !matches!(standing, Some(Standing::Waiting(reason)) if reason != WaitReason::Paused) {
            self.end_jobs().await;
        }
        self.shell.sandbox.release().await;
        self.commit().await?;
        // The inbox is made of live sessions' views.
        if asks || self.shell.running() > 0 || self.journal.state().peer_surfaces.form.is_some() {
            return self.idle(sleep(LONGEST_NAP)).await;
        }
        self.end_jobs().await;
        // A chat may go on at any moment, so its peers stay until they are idle.
        let is_over = standing.is_some_and(Standing::has_ended) || self.is_subagent();
        // An order may have come meanwhile.
        if self.close_extensions(is_over).await {
            return Ok(());
        }
        self.commit().await?;
        if let Ok(letter) = self.mailbox.try_recv() {
            return self.read_at_rest(letter).await;
        }
        // A person may still use an ended goal's peers, and those then stop when idle.
        if is_over && self.has_asked {
            self.host.peers.release(self.id);
        }
        let shelved = self.journal.shelve().await;
        let retire = || self.host.board.shelve(self.id, shelved, self.setting.secret());
        if self.host.unload(self.id, &self.mailbox, retire) { Err(Leave) } else { Ok(()) }
    }

    fn shift(&mut self, trigger: GoalTrigger, why: Explanation) {
        if let Some(event) = self.journal.state().goal.as_ref().and_then(|goal| goal.shift(trigger, why)) {
            self.journal.stage(event);
        }
    }

    fn halt(&mut self, reason: WaitReason, why: Explanation) {
        if let Some(event) = self.journal.state().halt(reason, why) {
            self.stop_rounds(&event).into_iter().for_each(|round| self.mention(Some(round)));
            self.journal.stage(event);
        }
    }

    /// Takes up changes to the config, and tells people of what is broken or ignored in it.
    fn refresh_config(&mut self) {
        self.setting.refresh(&self.host);
        let broken =
            self.setting.complaint.take().map(|problem| format!("{problem}; the last good config stays in force"));
        let config = self.config();
        broken.into_iter().chain(config.warnings()).for_each(|text| self.warn_once(text));
    }

    fn warn_once(&mut self, text: String) {
        if let Some(warning) = self.journal.state().warn_once(text) {
            self.journal.stage(warning);
        }
    }

    fn shelves(&self) -> ResourceDirs {
        ResourceDirs::of(&self.host.places, self.journal.state().root(), self.setting.home(), &self.config())
    }

    fn config(&self) -> Arc<Config> {
        self.setting.config().map_or_else(|_| Arc::new(Config::defaults(&self.host.places)), Arc::clone)
    }
}
