//! Tells progress from going in circles.

use std::{
    collections::VecDeque,
    hash::{DefaultHasher, Hash, Hasher},
};

use reasonix_proto::event::{Call, CallResult};

use crate::prompt::parse_arguments;

/// Steps in a row with nothing new, before the model is told.
const WARN_AFTER: u32 = 3;
/// And before the work stops.
const STOP_AFTER: u32 = 6;
/// How many different calls are remembered, and so the longest circle that is noticed.
const MEMORY: usize = 64;
/// How often one result can count as new.
const MAX_SIGHTINGS: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum StallVerdict {
    Going,
    Warn,
    Stop,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct StallDetector {
    /// Each call with its result, the epoch that it last counted in, and how often it has.
    recent: VecDeque<(u64, u32, u32)>,
    /// Steps in a row that have shown nothing new, the present one included.
    barren: u32,
    warned: bool,
}

impl StallDetector {
    pub fn step(&mut self) {
        self.barren += 1;
    }

    pub fn result(&mut self, call: &Call, result: &CallResult, epoch: u32) {
        let mut hasher = DefaultHasher::new();
        // Broken calls all count as one, or a model that is cut off at a new place each time never stops.
        let arguments = parse_arguments(&call.arguments).map(|mut arguments| {
            arguments.sort_keys();
            serde_json::Value::from(arguments).to_string()
        });
        (&call.name, arguments, result.outcome, &result.output).hash(&mut hasher);
        let print = hasher.finish();
        let known = self.recent.iter().find(|(known, ..)| *known == print);
        // A prune or a summary may have taken the earlier result out of the prompt.
        if known.is_none_or(|(_, then, times)| *then != epoch && *times < MAX_SIGHTINGS) {
            self.recent.push_front((print, epoch, known.map_or(1, |(.., times)| times + 1)));
            self.recent.truncate(MEMORY);
            self.barren = 0;
            self.warned = false;
        }
    }

    pub fn warned(&mut self) {
        self.warned = true;
    }

    pub fn verdict(&self) -> StallVerdict {
        match self.barren {
            STOP_AFTER.. => StallVerdict::Stop,
            WARN_AFTER.. if !self.warned => StallVerdict::Warn,
            _ => StallVerdict::Going,
        }
    }
}
