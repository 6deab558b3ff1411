//! Which model a session's next request goes to.

use jiff::{SignedDuration, Timestamp};
use reasonix_proto::{Event, EventKind, model::Switch};

/// How long a fallback stands in before the session's own model is tried again.
const STAND_IN: SignedDuration = SignedDuration::from_mins(10);

#[derive(Debug, Clone, PartialEq)]
pub struct NamedModel {
    /// As `provider/model`.
    pub model: String,
    /// That of its price.
    pub currency: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ModelChoice {
    session: NamedModel,
    turn: Option<NamedModel>,
    /// With the time from which it has had its day.
    fallback: Option<(NamedModel, Timestamp)>,
    pub effort: Option<String>,
}

impl ModelChoice {
    pub(crate) fn new(session: NamedModel) -> Self {
        Self { session, turn: None, fallback: None, effort: None }
    }

    pub fn current(&self) -> &NamedModel {
        self.fallback.as_ref().map_or(self.own(), |(fallback, _)| fallback)
    }

    fn own(&self) -> &NamedModel {
        self.turn.as_ref().unwrap_or(&self.session)
    }

    /// The one that it always comes back to.
    pub fn lasting(&self) -> &NamedModel {
        &self.session
    }

    /// Whether another model is standing in. The lasting one's prefix is then left as it is, if it can be.
    pub fn is_away(&self) -> bool {
        self.current() != &self.session
    }

    pub fn has_fallen_back(&self) -> bool {
        self.fallback.is_some()
    }

    /// The event that ends a fallback, if it is time.
    pub fn recovery(&self, now: Timestamp) -> Option<EventKind> {
        let NamedModel { model, currency } =
            self.fallback.as_ref().filter(|(_, until)| *until <= now).map(|_| self.own().clone())?;
        Some(EventKind::ModelChanged { model, currency, switch: Switch::Recovered })
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        match &event.kind {
            EventKind::ModelChanged { model, currency, switch } => {
                let named = NamedModel { model: model.clone(), currency: currency.clone() };
                self.fallback = None;
                match switch {
                    Switch::Session => (self.session, self.turn) = (named, None),
                    Switch::Turn => self.turn = Some(named),
                    Switch::Fallback => self.fallback = Some((named, event.time + STAND_IN)),
                    Switch::Recovered => {}
                }
            }
            EventKind::EffortChanged { effort } => self.effort.clone_from(effort),
            EventKind::UserMessage { .. } | EventKind::TurnEnded(_) | EventKind::Forked { .. } => self.turn = None,
            // It is down too.
            EventKind::ModelFailed { retry_at: None, .. } => {
                self.fallback.iter_mut().for_each(|(_, until)| *until = event.time)
            }
            _ => {}
        }
    }
}
