//! Which old outputs give way to stubs, and when.
//!
//! An output in the prompt costs rent: its size at the hit price, at every step. Dropping it costs once:
//! all that follows it is sent at the miss price. Pruning when the rent paid has reached that price is
//! never more than twice as dear as the best choice in hindsight, however long the session turns out to be.

use std::collections::{HashMap, HashSet};

use reasonix_proto::{context::Stub, cost::MissCause};

use super::{conversation::Prompt, message::PromptMessage, outputs::WholeOutput};

/// The prices of an input token, in any one unit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CacheRates {
    /// The price when the provider has the token in its cache.
    pub hit: f64,
    /// The price when it has not.
    pub miss: f64,
}

/// A prune that could be made.
#[derive(Default)]
pub(crate) struct PruneCandidate {
    pub(crate) stubs: Vec<Stub>,
    pub(crate) saved_bytes: usize,
}

impl Prompt {
    /// The stubs of the largest batch of outputs whose rent has paid for pruning them. There may be none.
    pub(crate) fn stubs_paid_for(&self, CacheRates { hit, miss }: CacheRates) -> Vec<Stub> {
        let outputs = &self.outputs;
        let steps_overdue = |output: &WholeOutput| outputs.step.checked_sub(outputs.stale_from(output));
        let mut rent = 0.0;
        let mut gain = 0;
        let mut batch_start = outputs.whole.len();
        // The search goes from the end, since the price of a batch is that of all that follows its first output.
        for (index, output) in outputs.whole.iter().enumerate().rev() {
            let Some(steps) = steps_overdue(output) else { continue };
            rent += (output.gain + output.bulk) as f64 * f64::from(steps) * hit;
            gain += output.gain + output.bulk;
            let resent_bytes = self.entry_bytes.saturating_sub(output.offset + gain);
            if rent > 0.0 && rent >= resent_bytes as f64 * (miss - hit) {
                batch_start = index;
            }
        }
        let batch = outputs.whole[batch_start..].iter().filter(|output| steps_overdue(output).is_some());
        batch.map(WholeOutput::stub).collect()
    }

    /// Stubs for the least relevant outputs before the last `spared_bytes`, until they save `wanted_bytes`.
    /// The last step's outputs, which the model has yet to see, go only if nothing is spared.
    pub(crate) fn least_relevant(&self, spared_bytes: usize, wanted_bytes: usize) -> PruneCandidate {
        let outputs = &self.outputs;
        let may_go = |output: &&WholeOutput| {
            spared_bytes == 0
                || output.step < outputs.step && output.offset + output.gain + spared_bytes < self.entry_bytes
        };
        let mut by_relevance: Vec<&WholeOutput> =
            outputs.whole.iter().filter(|output| output.gain > 0).filter(may_go).collect();
        by_relevance.sort_by_key(|output| (output.step == outputs.step, outputs.stale_from(output)));
        let mut candidate = PruneCandidate::default();
        for output in by_relevance {
            if candidate.saved_bytes >= wanted_bytes {
                break;
            }
            candidate.stubs.push(output.stub());
            candidate.saved_bytes += output.gain;
        }
        candidate
    }

    /// Puts stubs in the place of their outputs, and removes the `folded` replies with their results.
    pub(crate) fn prune(&mut self, stubs: &[Stub], folded: &[u64]) {
        let mut stub_texts: HashMap<u64, &String> = stubs.iter().map(|stub| (stub.of, &stub.text)).collect();
        let folded: HashSet<&u64> = folded.iter().collect();
        let mut pruned_events = HashSet::new();
        let mut first_changed = None;
        let mut kept_entries = 0;
        let mut is_in_folded_step = false;
        self.entries.retain_mut(|entry| {
            match &mut entry.message {
                PromptMessage::Result { output, images, .. } => {
                    if let Some(text) = stub_texts.remove(&entry.seq) {
                        *output = text.clone();
                        images.clear();
                        first_changed.get_or_insert(kept_entries);
                        pruned_events.insert(entry.seq);
                    }
                }
                _ => is_in_folded_step = folded.contains(&entry.seq),
            }
            if is_in_folded_step {
                pruned_events.insert(entry.seq);
            } else {
                kept_entries += 1;
            }
            !is_in_folded_step
        });
        self.outputs.note_pruned(pruned_events);
        let bytes_before = self.entry_bytes;
        self.start_epoch_after_rewrite(first_changed.unwrap_or(kept_entries), MissCause::Prune);
        self.outputs.saved_bytes += bytes_before.saturating_sub(self.entry_bytes);
    }

    /// How much larger the prompt would be had nothing been pruned since the last summary.
    pub(crate) fn pruned_bytes(&self) -> usize {
        self.outputs.saved_bytes
    }
}
