//! How a call ends.

use std::fmt::Display;

use reasonix_proto::{
    EventKind,
    event::{Facts, Outcome},
};

/// How a call ended.
#[derive(Debug)]
pub struct ToolOutput {
    /// Whether it worked, as the host saw it.
    pub outcome: Outcome,
    /// For the model: what happened, and what to try next.
    pub output: String,
    /// What the host saw it read, change and start.
    pub facts: Facts,
    /// An event that is stored together with the result.
    pub event: Option<Box<EventKind>>,
    /// The URL that a fetch was sent on to. The gate must judge that too before it is fetched.
    pub redirect: Option<String>,
}

impl ToolOutput {
    /// An output that is only words.
    pub fn new(outcome: Outcome, output: impl Into<String>) -> Self {
        Self { outcome, output: output.into(), facts: Facts::default(), event: None, redirect: None }
    }

    pub(crate) fn ok(output: impl Into<String>) -> Self {
        Self::new(Outcome::Ok, output)
    }

    pub(crate) fn with_event(self, event: EventKind) -> Self {
        Self { event: Some(Box::new(event)), ..self }
    }
}

/// Why a call did nothing, in words for the model.
#[derive(Debug, thiserror::Error)]
#[error("{words}")]
pub struct Refusal {
    outcome: Outcome,
    words: String,
}

impl Refusal {
    /// The call was wrong or could not be done, and the model may try another.
    pub fn mistake(words: impl Display) -> Self {
        Self { outcome: Outcome::Error, words: format!("Error: {words}") }
    }

    /// The call is not allowed.
    pub fn forbidden(words: String) -> Self {
        Self { outcome: Outcome::Refused, words: format!("Refused: {words}") }
    }

    /// Whether it is [`Self::forbidden`], and not a mistake.
    pub fn is_forbidden(&self) -> bool {
        self.outcome == Outcome::Refused
    }
}

impl From<Refusal> for ToolOutput {
    fn from(Refusal { outcome, words }: Refusal) -> Self {
        Self::new(outcome, words)
    }
}

/// Fails with a [`Refusal::mistake`].
pub(crate) fn refuse<T>(words: impl Display) -> Result<T, Refusal> {
    Err(Refusal::mistake(words))
}

/// For `map_err`: words an error as `cannot VERB NAME: cause`.
pub(crate) fn cannot<E: Display>(verb: &str, name: &str) -> impl FnOnce(E) -> Refusal {
    move |error| Refusal::mistake(format!("cannot {verb} {name}: {error}."))
}

/// What a call would do, for a person who is asked to approve it.
pub struct CallDescription {
    /// The command, the address or the change, exactly.
    pub detail: String,
    /// The diff of a call that edits or creates a file.
    pub diff: Option<String>,
}
