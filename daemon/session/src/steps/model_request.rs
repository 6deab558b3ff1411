//! One attempt at one request to a model, with the briefing, pruning or summary that must come first.

use std::time::Duration;

use jiff::Timestamp;
use reasonix_base::clock::now;
use reasonix_config::{KeySource, ResolvedModel};
use reasonix_core::{
    NextStep, PromptUpkeep,
    cost::{self, RequestProgress},
    decide, host_text,
    planning::says_plan_is_needed,
    prompt::Prompt,
    repair::leaks_markup,
    window::{WindowLimits, output_cap},
};
use reasonix_proto::{
    EventKind, Problem, SessionId, WaitReason,
    cost::Charge,
    event::{Failure, Fault, Reply},
    live::Delta,
    money::Usage,
};
use reasonix_providers::{ModelRequest, RequestError, Urgency};
use reasonix_store::Store;
use tokio::time::timeout;

use super::inputs;
use crate::{
    control::{Interrupted, SessionControl},
    loaded::{ModelDetail, ModelResolver},
    parts::{
        Briefing, GateBuilder, PeerTools,
        hooks::{self, SummaryTrigger},
        interceptors::{ExtensionLifecycle, Interceptors, RequestRewriter, replies},
    },
    shared::BudgetLocks,
};

/// The length of the reply that a request is reckoned to get, when its cost must be guessed beforehand.
const LONG_REPLY_TOKENS: u64 = 16_000;
const PROMPT_SEEMS_CUT: &str = "counts far fewer tokens than it was sent, so its server is probably dropping part of the prompt. \
    Raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH), and set `context_window` to match";
const MESSAGE_CUT_SHORT: &str = "a message of yours is too long for the model's window, so the model has only its start and \
    its end, and must recall the rest";

/// What one request leaves for the next, besides the log.
#[derive(Default)]
pub struct RequestState {
    pub briefing: Briefing,
    rewriter: RequestRewriter,
    /// Whether the model of the last request is known to take images.
    pub takes_images: bool,
    /// Whether the session has been on its way to the model since it was loaded, and so may have started peers.
    pub has_asked: bool,
}

pub struct ModelRequestStep<'a> {
    pub control: &'a mut SessionControl,
    pub state: &'a mut RequestState,
    pub peer_tools: &'a mut PeerTools,
    pub extensions: &'a mut ExtensionLifecycle,
    pub interceptors: &'a Interceptors,
    pub models: &'a ModelResolver,
    pub gates: &'a GateBuilder,
    pub store: &'a Store,
}

impl ModelRequestStep<'_> {
    /// Sends the session's prompt. Near the end of a goal's budget, its subagents send one request at a time, so that
    /// the budget is overshot by one request at most.
    pub async fn ask(&mut self, budget_locks: &BudgetLocks) -> Result<(), Interrupted> {
        let Some(goal) = self.goal_with_tight_budget() else { return self.send_prompt().await };
        self.control.commit().await?;
        let what = "its turn to spend the last of the budget";
        let _turn = self.control.wait_unless_stopped(what, budget_locks.of(goal).lock_owned()).await?;
        // Another subagent may have spent what was left meanwhile.
        let session = &self.control.session;
        if decide(session.state(), &inputs::gather(session, self.store)) == NextStep::AskModel {
            // Whatever came of the request, the others must see its cost before their turn.
            let _ = self.send_prompt().await;
            self.control.commit().await?;
        }
        Ok(())
    }

    /// The goal that this subagent works for, if requests that are made at once could overshoot its budget.
    fn goal_with_tight_budget(&self) -> Option<SessionId> {
        let session = &self.control.session;
        if !session.state().is_subagent() {
            return None;
        }
        let inputs = inputs::gather(session, self.store);
        let allowance = inputs.allowance?;
        let input = session.state().view().overview().context.tokens;
        let usage = Usage { input, output: LONG_REPLY_TOKENS, ..Usage::default() };
        let cost =
            session.configured_model(None).ok().and_then(|model| Some(model.price()?.cost_of(usage, now()).amount));
        allowance.is_nearly_exhausted(cost.unwrap_or(0.0), inputs.daily_budget.as_ref()).then_some(allowance.goal)
    }

    async fn send_prompt(&mut self) -> Result<(), Interrupted> {
        let (model, limits) = self.find_model().await?;
        if self.control.session.state().has_lost_request() {
            // The loop then decides again, with this against the budgets.
            let charge = Some(self.estimated_charge(&model, RequestProgress::default(), now()));
            self.control.session.stage(EventKind::ReplyInterrupted { text: String::new(), charge });
            return Ok(());
        }
        if !self.control.session.state().has_prefix() {
            hooks::on_session_start(self.control).await?;
        }
        self.state.has_asked = true;
        self.peer_tools.discover(self.control).await?;
        self.extensions.open(self.control, self.interceptors).await?;
        self.brief_model(limits.window).await?;
        self.extensions.announce_turn(self.control, self.interceptors).await?;
        loop {
            let session = &mut self.control.session;
            match session.state().upkeep(&limits) {
                PromptUpkeep::Nothing => break,
                PromptUpkeep::Prune(reason, stubs) => session.stage(session.state().prune_event(reason, stubs)),
                PromptUpkeep::Summarise => return self.summarise(&model, &limits, SummaryTrigger::Auto).await,
                PromptUpkeep::Stop(why) => {
                    self.control.block(WaitReason::Provider, why);
                    return Ok(());
                }
            }
        }
        let step = self.control.session.state().steps + 1;
        self.control.session.stage(EventKind::ModelAsked { step, window: limits.window });
        self.control.commit().await?;
        let reply = self.priced_reply(&model, None).await?;
        self.take_reply(&model, reply).await
    }

    /// The model for the next request. If there is none, that attempt is recorded as failed.
    async fn find_model(&mut self) -> Result<(ResolvedModel, WindowLimits), Interrupted> {
        let session = &mut self.control.session;
        session.refresh_config();
        session.stage_all(session.state().model_choice.end_of_fallback(now()));
        let model = match self.models.resolve(session, None, ModelDetail::ForNextRequest).await {
            Ok(model) => model,
            Err(Problem { message, hint, .. }) => {
                return Err(self.fail(Failure { fault: Fault::Unconfigured, message, hint }.into(), None).await);
            }
        };
        self.state.takes_images = model.takes_images();
        let config = session.config();
        let may_prune_for_cost = config.prunes_for_cost && !session.state().model_choice.has_stand_in();
        let mut rates = if may_prune_for_cost { model.price().and_then(|price| price.cache_rates()) } else { None };
        // Once the cache has expired, all of the prompt misses anyway, so a prune costs nothing.
        if session.state().time_since_request(now()).unsigned_abs() > model.cache_lifetime() {
            rates.iter_mut().for_each(|rates| rates.miss = rates.hit);
        }
        let limits = WindowLimits {
            window: model.window(),
            reply_tokens: model.reply_tokens(),
            ratio: config.compact_ratio,
            rates,
        };
        Ok((model, limits))
    }

    /// Freezes the prefix if there is none yet, and tells the model of whatever has changed around it.
    async fn brief_model(&mut self, window: Option<u64>) -> Result<(), Interrupted> {
        let session = &mut self.control.session;
        let first_tools = (!session.state().has_prefix()).then(|| self.peer_tools.tools_for_prefix(session, window));
        let tools = first_tools.as_ref().unwrap_or(&session.state().prompt.tools);
        let tool_notes = self.peer_tools.catalog().notes(tools, output_cap(window) / 8);
        let mut surroundings = self.state.briefing.look(session, self.gates, window, tool_notes).await;
        if let Some(tools) = first_tools {
            let system = surroundings.system_text(session, self.gates, window).await;
            let system = self.interceptors.review_system_text(self.control, system).await;
            // If the step goes no further, the next must read everything again.
            let system = system.inspect_err(|_| self.state.briefing = Briefing::default())?;
            let session = &mut self.control.session;
            // The environment is looked at only before the epoch, so no log may hold the epoch without it.
            session.stage_all(surroundings.take_environment_news(session));
            session.stage(EventKind::EpochStarted { system, tools, topics: surroundings.digests() });
        }
        let session = &mut self.control.session;
        session.stage_all(surroundings.news(session));
        Ok(())
    }

    async fn take_reply(&mut self, model: &ResolvedModel, mut reply: Reply) -> Result<(), Interrupted> {
        if reply.calls.is_empty() && leaks_markup(&reply.text) {
            let message = format!("{} wrote a tool call as text", model.reference());
            let hint = "Check that its server parses tool calls (llama.cpp needs --jinja, vLLM a --tool-call-parser).";
            let failure = Failure { fault: Fault::Garbled, message, hint: hint.into() };
            return Err(self.fail(failure.into(), Some(reply.charge)).await);
        }
        replies::review_reply(self.interceptors, self.control, model, &mut reply).await?;
        hooks::rewrite_reasoning(self.control, &mut reply.reasoning).await;
        let session = &mut self.control.session;
        self.interceptors.announce(session, "message", &reply.text, "");
        session.state().mend_calls(&mut reply);
        let seems_cut =
            model.is_nearby() && reply.charge.usage.is_some_and(|usage| session.state().seems_truncated(usage.input));
        session.stage(EventKind::ModelReplied(reply));
        if seems_cut {
            session.warn_once(format!("{} {PROMPT_SEEMS_CUT}", model.reference()));
        }
        Ok(())
    }

    /// Makes the summary that a person has asked for.
    pub async fn summarise_on_request(&mut self) -> Result<(), Interrupted> {
        let (model, limits) = self.find_model().await?;
        self.summarise(&model, &limits, SummaryTrigger::Manual).await
    }

    async fn summarise(
        &mut self,
        model: &ResolvedModel,
        limits: &WindowLimits,
        trigger: SummaryTrigger,
    ) -> Result<(), Interrupted> {
        let guidance = hooks::summary_guidance(self.control, trigger).await?;
        let prompt = self
            .interceptors
            .review_summary_request(self.control, model, guidance, |session, guidance| {
                session.state().summary_request(limits, guidance)
            })
            .await?;
        self.control.session.stage(EventKind::SummaryAsked { bytes: prompt.bytes() });
        self.control.commit().await?;
        let mut reply = self.priced_reply(model, Some(&prompt)).await?;
        replies::review_summary(self.interceptors, self.control, &mut reply).await?;
        let session = &mut self.control.session;
        let event = session.state().summary_event(limits, reply);
        if matches!(&event, EventKind::Summarised { text, .. } if text.contains(host_text::CUT_SHORT)) {
            session.warn_once(MESSAGE_CUT_SHORT.into());
        }
        session.stage(event);
        Ok(())
    }

    /// Asks whether the task needs a plan. The question gets one attempt, and a failure counts as a no.
    pub async fn ask_whether_to_plan(&mut self) -> Result<(), Interrupted> {
        self.control.commit().await?;
        let mut event = EventKind::Triaged { needs_plan: false, charge: None };
        let prompt = self.control.session.state().prompt_on_whether_to_plan();
        if let Ok(model) = self.models.resolve(&self.control.session, None, ModelDetail::ForNextRequest).await
            && let (Ok(reply), sent) = self.send(&model, Some(&prompt)).await?
        {
            let charge = cost::charge_aside(model.reference(), model.price(), &reply.charge, sent);
            self.store.ledger.spend(self.control.session.id, self.control.session.group(), charge.clone());
            event = EventKind::Triaged { needs_plan: says_plan_is_needed(&reply.text), charge: Some(charge) };
        }
        self.control.session.stage(event);
        Ok(())
    }

    /// Sends a request, and prices its reply. A failure is recorded, with what it has cost.
    async fn priced_reply(
        &mut self,
        model: &ResolvedModel,
        side_prompt: Option<&Prompt>,
    ) -> Result<Reply, Interrupted> {
        let (result, sent) = self.send(model, side_prompt).await?;
        match result {
            Ok(reply) => Ok(Reply { charge: self.charge(model, &reply.charge, sent), ..reply }),
            Err(error) => {
                if let (Fault::Key, Some((_, KeySource::Client(variable)))) = (error.failure.fault, &model.key) {
                    self.control.session.env.forget_key(variable);
                }
                let is_paid_for = error.progress.has_begun || error.progress.usage.is_some();
                let charge = is_paid_for.then(|| self.estimated_charge(model, error.progress, sent));
                Err(self.fail(error, charge).await)
            }
        }
    }

    /// Sends the session's own prompt, whose reply clients see as it arrives, or else a `side_prompt`. It also gives
    /// the time of sending, on which the price may depend.
    async fn send(
        &mut self,
        model: &ResolvedModel,
        side_prompt: Option<&Prompt>,
    ) -> Result<(Result<Reply, RequestError>, Timestamp), Interrupted> {
        let body = self.state.rewriter.body(self.control, self.interceptors, model, side_prompt).await?;
        let session = &self.control.session;
        let extension = self.models.peers.extension_serving(model, || session.peer_context());
        let is_for_goal = session.state().goal.is_some() || session.ancestors.root_goal(session.state()).is_some();
        let urgency = match (is_for_goal, session.state().is_nearly_done()) {
            (false, _) => Urgency::Interactive,
            (true, true) => Urgency::NearlyDone,
            (true, false) => Urgency::Background,
        };
        let seconds_left = session.state().own_seconds_left().or_else(|| session.goal_allowance()?.seconds_left());
        let time_left =
            seconds_left.filter(|_| session.state().is_working()).map_or(Duration::MAX, Duration::from_secs);
        let (prompt, has_cache) =
            (&session.state().prompt, model.price().is_some_and(|price| price.cache_rates().is_some()));
        let shared_prefix =
            (is_for_goal && has_cache && side_prompt.is_none() && session.state().steps == 0).then(|| {
                reasonix_base::content_id(
                    format!("{} {} {:?}", model.reference(), prompt.system, prompt.tools).as_bytes(),
                )
            });
        let feed = session.journal.feed().clone();
        let mut written = String::new();
        let preview = |delta| {
            if side_prompt.is_none() {
                if let Delta::TextDelta { text, .. } = &delta {
                    written += text;
                }
                feed.preview(delta)
            }
        };
        let (sent, mut progress) = (now(), RequestProgress::default());
        let request = ModelRequest {
            model,
            extension,
            body,
            shared_prefix,
            urgency,
            stall_timeout: session.config().stall_timeout,
        };
        let reply = timeout(time_left, self.models.providers.ask(request, &mut progress, preview));
        if let Ok(Ok(result)) =
            self.control.wait_unless_stopped(&format!("the reply of {}", model.reference()), reply).await
        {
            return Ok((result, sent));
        }
        let charge = progress.is_sent.then(|| self.estimated_charge(model, progress, sent));
        let is_kept = self.control.session.state().is_stopping() && !written.trim().is_empty();
        self.control
            .session
            .stage(EventKind::ReplyInterrupted { text: if is_kept { written } else { String::new() }, charge });
        Err(Interrupted)
    }

    /// Prices a request by what its provider has `reported`, and puts it in the ledger.
    fn charge(&self, model: &ResolvedModel, reported: &Charge, sent: Timestamp) -> Charge {
        let session = &self.control.session;
        let mut charge = session.state().charge(model.reference(), model.price(), reported, sent);
        self.state.rewriter.attribute_cache_miss(&mut charge);
        self.store.ledger.spend(session.id, session.group(), charge.clone());
        charge
    }

    /// Like [`Self::charge`], for a request that went no further than `progress`.
    fn estimated_charge(&self, model: &ResolvedModel, progress: RequestProgress, sent: Timestamp) -> Charge {
        self.charge(model, &self.control.session.state().estimate(&model.reference(), progress), sent)
    }

    async fn fail(&mut self, error: RequestError, charge: Option<Charge>) -> Interrupted {
        self.control.session.record_failure(error, charge);
        self.models.fall_back_if_needed(&mut self.control.session).await;
        Interrupted
    }
}
