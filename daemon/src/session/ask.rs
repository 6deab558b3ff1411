//! One attempt at one model request, with the pruning or summary that must come first.

use reasonix_core::window::{Fit, Upkeep};
use reasonix_proto::{
    EventKind, Problem, WaitReason,
    event::{Failure, Fault, Reply},
};

use super::{Leave, Live, now};
use crate::{
    config::{KeySource, Model},
    providers::{Setback, Transcript},
};

impl Live {
    pub(super) fn model(&self) -> Result<Model, Problem> {
        self.setting.config()?.model(Some(&self.journal.state().origin.model), &self.setting.whole_env())
    }

    /// The model for the next request. If there is none, that attempt has failed.
    fn reach_model(&mut self) -> Option<(Model, Fit)> {
        self.refresh_config();
        let unconfigured = |Problem { message, hint, .. }| Setback {
            failure: Failure { fault: Fault::Unconfigured, message, hint },
            retry_after: None,
        };
        let model = self.model().map_err(|problem| self.fail(unconfigured(problem))).ok()?;
        let config = self.config();
        let fit = Fit {
            window: model.window,
            reply_tokens: model.max_output_tokens.unwrap_or(0),
            ratio: config.compact_ratio,
            rates: model.price.as_ref().filter(|_| config.prunes_for_cost).and_then(|price| price.rates()),
        };
        Some((model, fit))
    }

    pub(super) async fn ask(&mut self) -> Result<(), Leave> {
        let Some((model, fit)) = self.reach_model() else { return Ok(()) };
        self.brief(fit.window).await;
        loop {
            match self.journal.state().upkeep(&fit) {
                Upkeep::Nothing => break,
                Upkeep::Prune(reason, stubs) => self.journal.stage(EventKind::Pruned { reason, stubs }),
                Upkeep::Summarise => return self.summarise(&model, &fit).await,
                Upkeep::Stop(why) => {
                    self.halt(WaitReason::Provider, why);
                    return Ok(());
                }
            }
        }
        self.journal.stage(EventKind::ModelAsked { step: self.journal.state().steps + 1, window: fit.window });
        self.commit().await?;
        let body = self.transcript.body(&self.journal.state().prompt, &model);
        if let Some(mut reply) = self.send(&model, body, true).await {
            self.journal.state().mend_call_ids(&mut reply);
            self.journal.stage(EventKind::ModelReplied(reply));
        }
        Ok(())
    }

    pub(super) async fn compact(&mut self) -> Result<(), Leave> {
        let Some((model, fit)) = self.reach_model() else { return Ok(()) };
        self.summarise(&model, &fit).await
    }

    async fn summarise(&mut self, model: &Model, fit: &Fit) -> Result<(), Leave> {
        let request = self.journal.state().summary_request(fit);
        self.journal.stage(EventKind::SummaryAsked { bytes: request.bytes() });
        self.commit().await?;
        if let Some(reply) = self.send(model, Transcript::default().body(&request, model), false).await {
            let event = self.journal.state().summarised(fit, reply);
            self.journal.stage(event);
        }
        Ok(())
    }

    /// `None` if it failed, which is then staged, or was cut off, which leaves no trace.
    async fn send(&mut self, model: &Model, body: Vec<u8>, is_shown: bool) -> Option<Reply> {
        let (host, feed, sent) = (self.host.clone(), self.journal.feed().clone(), now());
        let cancel = host.stopping.child_token();
        let request = host.providers.ask(model, body, self.config().stall, |delta| {
            if is_shown {
                feed.preview(delta)
            }
        });
        match self.attend(&cancel, cancel.run_until_cancelled(request)).await? {
            Ok(mut reply) => {
                reply.charge =
                    self.journal.state().charge(model.reference(), model.price.as_ref(), reply.charge.usage, sent);
                self.host.store.ledger.spend(self.id, reply.charge.clone());
                Some(reply)
            }
            Err(setback) => {
                if let (Fault::Key, Some((_, KeySource::Client(name)))) = (setback.failure.fault, &model.key) {
                    self.setting.forget_key(name);
                }
                self.fail(setback);
                None
            }
        }
    }

    fn fail(&mut self, Setback { mut failure, retry_after }: Setback) {
        self.setting.redactor().clean(&mut failure.message);
        tracing::warn!(session = %self.id, "{}", failure.message);
        let event = self.journal.state().failed(failure, retry_after, now());
        self.journal.stage(event);
    }
}
