//! Tells progress from going in circles.

use std::{
    collections::VecDeque,
    hash::{DefaultHasher, Hash, Hasher},
};

use reasonix_proto::event::{Call, CallResult};

use crate::prompt::parse_arguments;

/// After this many steps in a row with nothing new, the model is told.
const STEPS_TO_WARNING: u32 = 3;
/// After this many, the work stops.
const STEPS_TO_STOP: u32 = 6;
/// How many different calls are remembered, and so the longest circle that is noticed.
const REMEMBERED_CALLS: usize = 64;
/// How often one result can count as new.
const MAX_TIMES_NEW: u32 = 3;

/// What to do about a session that may be going in circles.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum StallVerdict {
    Progressing,
    Warn,
    Stop,
}

/// Counts the steps since a call last gave a result that the model had not seen.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct StallDetector {
    /// The latest comes first.
    recent: VecDeque<SeenResult>,
    /// Steps in a row that have shown nothing new, the present one included.
    steps_without_news: u32,
    has_warned: bool,
}

#[derive(Debug, Clone, PartialEq)]
struct SeenResult {
    /// The hash of the call together with its result.
    fingerprint: u64,
    /// The epoch in which it last counted as new.
    epoch: u32,
    times_new: u32,
}

impl StallDetector {
    /// Notes that a step has begun.
    pub(crate) fn begin_step(&mut self) {
        self.steps_without_news += 1;
    }

    /// Notes what a call gave.
    pub(crate) fn note_result(&mut self, call: &Call, result: &CallResult, epoch: u32) {
        let fingerprint = fingerprint(call, result);
        let times_new = match self.recent.iter().find(|seen| seen.fingerprint == fingerprint) {
            None => 1,
            // A prune or a summary may have taken the earlier result out of the prompt.
            Some(seen) if seen.epoch != epoch && seen.times_new < MAX_TIMES_NEW => seen.times_new + 1,
            Some(_) => return,
        };
        self.recent.push_front(SeenResult { fingerprint, epoch, times_new });
        self.recent.truncate(REMEMBERED_CALLS);
        self.steps_without_news = 0;
        self.has_warned = false;
    }

    /// Notes that the model has been told that it is going in circles.
    pub(crate) fn note_warning(&mut self) {
        self.has_warned = true;
    }

    pub(crate) fn verdict(&self) -> StallVerdict {
        match self.steps_without_news {
            STEPS_TO_STOP.. => StallVerdict::Stop,
            STEPS_TO_WARNING.. if !self.has_warned => StallVerdict::Warn,
            _ => StallVerdict::Progressing,
        }
    }
}

fn fingerprint(call: &Call, result: &CallResult) -> u64 {
    // All broken arguments count as the same, or a model that is cut off at a new place each time would never stop.
    let arguments = parse_arguments(&call.arguments).map(|mut arguments| {
        arguments.sort_keys();
        serde_json::Value::from(arguments).to_string()
    });
    let mut hasher = DefaultHasher::new();
    (&call.name, arguments, result.outcome, &result.output).hash(&mut hasher);
    hasher.finish()
}
