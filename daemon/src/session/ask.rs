//! One attempt at one model request.

use std::path::Path;

use reasonix_core::words;
use reasonix_proto::{
    EventKind, Problem,
    event::{Failure, Fault},
};

use super::{Leave, Live, now};
use crate::{
    config::{KeySource, Model},
    providers::Setback,
    tools,
};

/// The frozen start of the prompt, for a session that works in `root`.
pub fn epoch(root: &Path) -> EventKind {
    EventKind::EpochStarted { system: words::system(root, std::env::consts::OS), tools: tools::specs() }
}

impl Live {
    pub(super) fn model(&self) -> Result<Model, Problem> {
        self.setting.config()?.model(Some(&self.journal.state().origin.model), &self.setting.whole_env())
    }

    pub(super) async fn ask(&mut self) -> Result<(), Leave> {
        self.refresh_config();
        let model = match self.model() {
            Ok(model) => model,
            Err(Problem { message, hint, .. }) => {
                self.fail(Setback {
                    failure: Failure { fault: Fault::Unconfigured, message, hint },
                    retry_after: None,
                });
                return Ok(());
            }
        };
        // Only a damaged log has no epoch.
        if self.journal.state().prompt.epoch == 0 {
            self.journal.stage(epoch(self.journal.state().root()));
        }
        let stale = self.stale_files().await;
        let state = self.journal.state();
        for notice in [state.tell_lost(&self.setting.lost()), state.tell_stale(stale)].into_iter().flatten() {
            self.journal.stage(notice);
        }
        self.journal.stage(EventKind::ModelAsked { step: self.journal.state().steps + 1 });
        self.commit().await?;

        let body = self.transcript.body(&self.journal.state().prompt, &model);
        let (host, feed, sent) = (self.host.clone(), self.journal.feed().clone(), now());
        let cancel = host.stopping.child_token();
        let request = host.providers.ask(&model, body, self.config().stall, |delta| feed.preview(delta));
        match self.attend(&cancel, cancel.run_until_cancelled(request)).await {
            Some(Ok(mut reply)) => {
                self.journal.state().mend_call_ids(&mut reply);
                reply.cost = model.price.as_ref().zip(reply.usage).map(|(price, usage)| price.of(usage, sent));
                reply.cost.iter().for_each(|cost| self.host.store.ledger.spend(cost.clone()));
                self.journal.stage(EventKind::ModelReplied(reply));
            }
            Some(Err(setback)) => {
                let refused = setback.failure.fault == Fault::Key;
                self.fail(setback);
                if let (true, Some((_, KeySource::Client(name)))) = (refused, &model.key) {
                    self.setting.forget_key(name);
                }
            }
            // A reply that was cut off leaves no trace.
            None => {}
        }
        Ok(())
    }

    async fn stale_files(&mut self) -> Vec<String> {
        let state = self.journal.state();
        let (mut checked, root, known) =
            (std::mem::take(&mut self.checked), state.root().to_owned(), state.known.clone());
        let stale;
        (stale, self.checked) = crate::blocking(move || (checked.stale(&root, &known), checked)).await;
        stale
    }

    fn fail(&mut self, Setback { mut failure, retry_after }: Setback) {
        self.setting.redactor().clean(&mut failure.message);
        tracing::warn!(session = %self.id, "{}", failure.message);
        let event = self.journal.state().failed(failure, retry_after, now());
        self.journal.stage(event);
    }
}
