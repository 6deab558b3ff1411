//! What each model may have in its cache.

use std::collections::HashMap;

use reasonix_proto::cost::Charge;

/// What a session last sent to each model.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct SentPrompts {
    pub(crate) last_model: String,
    pub(crate) by_model: HashMap<String, SentPrompt>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct SentPrompt {
    pub(crate) epoch: u32,
    pub(crate) tokens: u64,
    /// Whether the provider said how much it had in its cache.
    pub(crate) reports_cache: bool,
}

impl SentPrompts {
    /// Records a request that was sent with the prompt of this epoch.
    pub(crate) fn note(&mut self, charge: &Charge, epoch: u32) {
        self.last_model.clone_from(&charge.model);
        let tokens = charge.usage.map_or(0, |usage| usage.input);
        self.by_model.insert(
            charge.model.clone(),
            SentPrompt { epoch, tokens, reports_cache: charge.usage.is_some_and(|usage| usage.cached.is_some()) },
        );
    }
}
