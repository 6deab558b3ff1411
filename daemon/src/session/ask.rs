//! One attempt at one model request, with the pruning or summary that must come first.

use jiff::Timestamp;
use reasonix_base::clock::now;
use reasonix_config::{KeySource, ResolvedModel};
use reasonix_core::{
    NextStep, cost, decide, host_text, plan,
    repair::leaks_markup,
    window::{PromptUpkeep, WindowLimits},
};
use reasonix_proto::{
    EventKind, Problem, WaitReason,
    cost::Charge,
    event::{Failure, Fault, Reply},
    money::Usage,
};
use reasonix_providers::{RequestError, Urgency};

use crate::session::{Leave, SessionTask, intercept::Halted};

const SEEMS_CUT: &str = "counts far fewer tokens than it was sent, so its server is probably dropping part of the prompt. \
Raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH), and set `context_window` to match";

impl SessionTask {
    /// The model for the next request. If there is none, that attempt has failed.
    async fn reach_model(&mut self) -> Option<(ResolvedModel, WindowLimits)> {
        self.refresh_config();
        self.recover_from_fallback();
        let model = match self.known_model(None, false).await {
            Ok(model) => model,
            Err(Problem { message, hint, .. }) => {
                self.fail(Failure { fault: Fault::Unconfigured, message, hint }.into(), None).await;
                return None;
            }
        };
        self.takes_images = model.takes_images();
        let config = self.config();
        let may_prune = config.prunes_for_cost && !self.journal.state().model_choice.is_away();
        let rates = model.price().filter(|_| may_prune).and_then(|price| price.rates());
        let fit = WindowLimits {
            window: model.window(),
            reply_tokens: model.reply_tokens(),
            ratio: config.compact_ratio,
            rates,
        };
        Some((model, fit))
    }

    pub(super) async fn ask(&mut self) -> Result<(), Leave> {
        let Some(turn) = self.turn_to_spend().await? else { return self.ask_now().await };
        // A sibling may have spent what was left meanwhile.
        if decide(self.journal.state(), &self.outlook()) == NextStep::Ask && !self.host.stopping.is_cancelled() {
            self.ask_now().await?;
            self.commit().await?;
        }
        drop(turn);
        Ok(())
    }

    async fn get_ready(&mut self, window: Option<u64>) -> Result<(), Halted> {
        self.discover().await?;
        self.open_extensions().await?;
        self.brief(window).await?;
        self.announce_turn().await
    }

    async fn ask_now(&mut self) -> Result<(), Leave> {
        let Some((model, fit)) = self.reach_model().await else { return Ok(()) };
        if self.journal.state().prompt.system.is_empty() && !self.start_hooks().await {
            return Ok(());
        }
        self.has_asked = true;
        if self.get_ready(fit.window).await.is_err() {
            return Ok(());
        }
        loop {
            match self.journal.state().upkeep(&fit) {
                PromptUpkeep::Nothing => break,
                PromptUpkeep::Prune(reason, stubs) => self.journal.stage(self.journal.state().pruned(reason, stubs)),
                PromptUpkeep::Summarise => return self.summarise(&model, &fit, "auto").await,
                PromptUpkeep::Stop(why) => {
                    self.halt(WaitReason::Provider, why);
                    return Ok(());
                }
            }
        }
        self.journal.stage(EventKind::ModelAsked { step: self.journal.state().steps + 1, window: fit.window });
        self.commit().await?;

        let Ok(body) = self.request_body(&model, None).await else { return Ok(()) };
        let Some(mut reply) = self.exchange(&model, body, true).await else { return Ok(()) };
        if reply.calls.is_empty() && leaks_markup(&reply.text) {
            let message = format!("{} wrote a tool call as text", model.reference());
            let hint =
                "Check that its server parses tool calls (llama.cpp needs --jinja, vLLM a --tool-call-parser).".into();
            self.fail(Failure { fault: Fault::Garbled, message, hint }.into(), Some(reply.charge)).await;
            return Ok(());
        }
        if self.review_reply(&model, &mut reply).await.is_err() {
            return Ok(());
        }
        self.reasoning_hooks(&mut reply.reasoning).await;
        self.show_extensions("message", &reply.text, "");
        let state = self.journal.state();
        state.mend_calls(&mut reply);
        let is_cut = model.is_nearby() && reply.charge.usage.is_some_and(|usage| state.seems_truncated(usage.input));
        self.journal.stage(EventKind::ModelReplied(reply));
        if is_cut {
            self.warn_once(format!("{} {SEEMS_CUT}", model.reference()));
        }
        Ok(())
    }

    pub(super) async fn compact(&mut self) -> Result<(), Leave> {
        let Some((model, fit)) = self.reach_model().await else { return Ok(()) };
        self.summarise(&model, &fit, "manual").await
    }

    async fn summarise(&mut self, model: &ResolvedModel, fit: &WindowLimits, trigger: &str) -> Result<(), Leave> {
        let Some(guidance) = self.compact_hooks(trigger).await else { return Ok(()) };
        let ask = |this: &Self, guidance: &str| this.journal.state().summary_request(fit, guidance);
        let Ok(request) = self.prepare_summary(model, guidance, ask).await else { return Ok(()) };
        self.journal.stage(EventKind::SummaryAsked { bytes: request.bytes() });
        self.commit().await?;
        let Ok(body) = self.request_body(model, Some(&request)).await else { return Ok(()) };
        if let Some(mut reply) = self.exchange(model, body, false).await
            && self.review_summary(&mut reply).await.is_ok()
        {
            let event = self.journal.state().summarised(fit, reply);
            if matches!(&event, EventKind::Summarised { text, .. } if text.contains(host_text::CUT_SHORT)) {
                self.warn_once("a message of yours is too long for the model's window, so the model has only its start and its end, and must recall the rest".into());
            }
            self.journal.stage(event);
        }
        Ok(())
    }

    /// Asks whether the task needs a plan. It gets one attempt, and a failure is a no.
    pub(super) async fn triage(&mut self) -> Result<(), Leave> {
        self.commit().await?;
        let (mut needs_plan, mut charge, sent) = (false, None, now());
        if let Ok(model) = self.known_model(None, false).await {
            let request = self.journal.state().triage_request();
            let Ok(body) = self.request_body(&model, Some(&request)).await else { return Ok(()) };
            let Some(result) = self.send(&model, body, false).await else { return Ok(()) };
            if let Ok(reply) = result {
                needs_plan = plan::needs_plan(&reply.text);
                let charge = charge.insert(cost::aside(model.reference(), model.price(), reply.charge.usage, sent));
                self.host.store.ledger.spend(self.id, charge.clone());
            }
        }
        self.journal.stage(EventKind::Triaged { needs_plan, charge });
        Ok(())
    }

    /// A priced reply. `None` if it failed, which is then staged, or was cut off, which leaves no trace.
    async fn exchange(&mut self, model: &ResolvedModel, body: Vec<u8>, is_shown: bool) -> Option<Reply> {
        let sent = now();
        match self.send(model, body, is_shown).await? {
            Ok(mut reply) => {
                reply.charge = self.charge(model, reply.charge.usage, sent);
                Some(reply)
            }
            Err(setback) => {
                if let (Fault::Key, Some((_, KeySource::Client(name)))) = (setback.failure.fault, &model.key) {
                    self.setting.forget_key(name);
                }
                let charge = setback.usage.map(|usage| self.charge(model, Some(usage), sent));
                self.fail(setback, charge).await;
                None
            }
        }
    }

    /// Prices a request, and puts it in the ledger.
    fn charge(&self, model: &ResolvedModel, usage: Option<Usage>, sent: Timestamp) -> Charge {
        let mut charge = self.journal.state().charge(model.reference(), model.price(), usage, sent);
        self.blame_miss(&mut charge);
        self.host.store.ledger.spend(self.id, charge.clone());
        charge
    }

    async fn send(
        &mut self,
        model: &ResolvedModel,
        body: Vec<u8>,
        is_shown: bool,
    ) -> Option<Result<Reply, RequestError>> {
        let (host, feed) = (self.host.clone(), self.journal.feed().clone());
        let extension = host.peers.serving(model, || self.caller());
        let is_for_goal = self.journal.state().goal.is_some() || self.root_goal().is_some();
        let terms = (if is_for_goal { Urgency::Background } else { Urgency::Interactive }, self.config().stall);
        let (cancel, preview) = (host.stopping.child_token(), |delta| {
            if is_shown {
                feed.preview(delta)
            }
        });
        self.attend(&cancel, cancel.run_until_cancelled(host.providers.ask((model, extension), body, terms, preview)))
            .await
    }

    pub(super) async fn fail(
        &mut self,
        RequestError { mut failure, retry_after, .. }: RequestError,
        charge: Option<Charge>,
    ) {
        self.setting.redactor().clean(&mut failure.message);
        tracing::warn!(session = %self.id, "{}", failure.message);
        let event = self.journal.state().failed(failure, retry_after, charge, now());
        self.journal.stage(event);
        self.fall_back().await;
    }
}
