//! Which model a session's next request goes to.

use jiff::{SignedDuration, Timestamp};
use reasonix_proto::{Event, EventKind, event::Fault, model::Switch};

/// How long the fallback model stands in before the session's own model is tried again.
const FALLBACK_DURATION: SignedDuration = SignedDuration::from_mins(10);

/// A model as the log names it.
#[derive(Debug, Clone, PartialEq)]
pub struct NamedModel {
    /// The reference, as `provider/model`.
    pub model: String,
    /// The currency of the model's price, if it has one.
    pub currency: Option<String>,
}

/// A session's lasting model, and whichever takes its place for now.
#[derive(Debug, Clone, PartialEq)]
pub struct ModelChoice {
    lasting: NamedModel,
    for_this_turn: Option<NamedModel>,
    fallback: Option<Fallback>,
    last_fault: Option<Fault>,
    /// How hard the model thinks. `None` is the provider's own setting.
    pub effort: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
struct Fallback {
    model: NamedModel,
    until: Timestamp,
    /// How the session's own model has failed.
    cause: Option<Fault>,
}

impl ModelChoice {
    pub(crate) fn new(lasting: NamedModel) -> Self {
        Self { lasting, for_this_turn: None, fallback: None, last_fault: None, effort: None }
    }

    /// The model that the next request goes to.
    pub fn current(&self) -> &NamedModel {
        self.fallback.as_ref().map_or(self.chosen_by_person(), |fallback| &fallback.model)
    }

    fn chosen_by_person(&self) -> &NamedModel {
        self.for_this_turn.as_ref().unwrap_or(&self.lasting)
    }

    /// The model that the session always comes back to.
    pub fn lasting(&self) -> &NamedModel {
        &self.lasting
    }

    /// Whether another model than the lasting one is in use. The prompt is then pruned only if it must be, so that the
    /// lasting model's cache still matches it afterwards.
    pub fn has_stand_in(&self) -> bool {
        self.current() != &self.lasting
    }

    /// Whether the fallback model is in use because of an outage.
    pub fn has_fallen_back(&self) -> bool {
        self.fallback.is_some()
    }

    /// How the session's own model has failed, if the fallback model is in use.
    pub(crate) fn cause_of_fallback(&self) -> Option<Fault> {
        self.fallback.as_ref()?.cause
    }

    /// The event that ends the use of the fallback model, if it is time for that.
    pub fn end_of_fallback(&self, now: Timestamp) -> Option<EventKind> {
        if self.fallback.as_ref()?.until > now {
            return None;
        }
        let NamedModel { model, currency } = self.chosen_by_person().clone();
        Some(EventKind::ModelChanged { model, currency, switch: Switch::Recovered })
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        match &event.kind {
            EventKind::ModelChanged { model, currency, switch } => {
                let model = NamedModel { model: model.clone(), currency: currency.clone() };
                self.fallback = None;
                match switch {
                    Switch::Session => (self.lasting, self.for_this_turn) = (model, None),
                    Switch::Turn => self.for_this_turn = Some(model),
                    Switch::Fallback => {
                        self.fallback =
                            Some(Fallback { model, until: event.time + FALLBACK_DURATION, cause: self.last_fault })
                    }
                    Switch::Recovered => {}
                }
            }
            EventKind::Escalated { model, currency, .. } => {
                *self = Self::new(NamedModel { model: model.clone(), currency: currency.clone() })
            }
            EventKind::EffortChanged { effort } => self.effort.clone_from(effort),
            EventKind::UserMessage { .. } | EventKind::TurnEnded(_) | EventKind::Forked { .. } => {
                self.for_this_turn = None
            }
            // The fallback model is down too, so the next attempt goes to the session's own.
            EventKind::ModelFailed { retry_at: None, failure, .. } => {
                self.last_fault = Some(failure.fault);
                if let Some(fallback) = &mut self.fallback {
                    fallback.until = event.time;
                }
            }
            _ => {}
        }
    }
}
