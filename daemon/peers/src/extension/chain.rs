//! Puts a payload to each extension that intercepts its point, in order, and to the owner of its slot last.

use std::fmt::Display;

use reasonix_core::host_text::abridge;
use reasonix_extension::{
    point::{InterceptionPoint, PermissionDecision},
    wire::{InterceptAnswer, InterceptDecision},
};
use reasonix_proto::Problem;
use serde_json::{Value, json};

use super::handle::ExtensionHandle;
use crate::error::PeerError;

/// The extensions that are asked at one point, in order.
pub struct InterceptorChain(Vec<Interceptor>);

struct Interceptor {
    extension: ExtensionHandle,
    /// Whether its failure stops what was about to happen. Any other interceptor that fails is passed over.
    must_answer: bool,
}

/// One interceptor's answer, once it is known to fit its point.
enum CheckedAnswer<P> {
    Continue,
    Replace(P),
    Allow,
    Block { reason: String },
}

/// Whether what was about to happen may go on.
pub enum InterceptorVerdict {
    /// No extension stopped it.
    Continue,
    /// An extension stopped it, or one that must answer has failed.
    Blocked {
        /// The extension's name.
        by: String,
        /// The reason, in words that follow that name.
        why: String,
    },
    /// An extension lets a call run, whatever the rules say.
    Allowed {
        /// The extension's name.
        by: String,
    },
}

/// What came of asking the interceptors of a point.
pub struct Interception<P> {
    /// The payload, as the last extension left it.
    pub payload: P,
    /// The names of the extensions that changed the payload.
    pub changed_by: Vec<String>,
    /// Whether the work may go on.
    pub verdict: InterceptorVerdict,
    /// A line for each extension that failed and was passed over.
    pub warnings: Vec<String>,
}

impl<P> Interception<P> {
    /// Who stopped it and why, if anyone did.
    pub fn objection(&self) -> Option<String> {
        match &self.verdict {
            InterceptorVerdict::Blocked { by, why } => Some(format!("the extension {by} {why}")),
            InterceptorVerdict::Continue | InterceptorVerdict::Allowed { .. } => None,
        }
    }
}

impl InterceptorChain {
    /// The chain at the point `P`, or `None` if nobody is to be asked there. `own_slot` is the slot of the tool or the
    /// model that the payload is about, whose owner is asked too.
    pub fn at<P: InterceptionPoint>(extensions: Vec<ExtensionHandle>, own_slot: Option<&str>) -> Option<Self> {
        let mut interceptors = Vec::new();
        let mut slot_owners = Vec::new();
        for extension in extensions {
            let manifest = extension.manifest();
            if manifest.replaces.iter().any(|slot| slot == P::SLOT || Some(slot.as_str()) == own_slot) {
                slot_owners.push(Interceptor { must_answer: true, extension });
            } else if manifest.intercepts.iter().any(|point| point == P::NAME) {
                interceptors.push(Interceptor { must_answer: manifest.required, extension });
            }
        }
        interceptors.append(&mut slot_owners);
        (!interceptors.is_empty()).then_some(Self(interceptors))
    }

    /// Asks each extension in turn, until one blocks or allows. `check` says what is wrong with a replacement, which
    /// is then a failure of the extension that made it.
    pub async fn run<P: InterceptionPoint, E: Display>(
        &self,
        payload: P,
        check: impl Fn(&P) -> Result<(), E>,
    ) -> Interception<P> {
        let mut payload_json = json!(payload);
        let mut result = Interception {
            payload,
            changed_by: Vec::new(),
            verdict: InterceptorVerdict::Continue,
            warnings: Vec::new(),
        };
        for interceptor in &self.0 {
            let by = interceptor.extension.name().to_owned();
            match interceptor.ask(P::NAME, &payload_json).await.and_then(|answer| interceptor.read(answer, &check)) {
                Ok(CheckedAnswer::Continue) => {}
                Ok(CheckedAnswer::Replace(replacement)) => {
                    let replacement_json = json!(replacement);
                    if replacement_json != payload_json {
                        result.changed_by.push(by);
                    }
                    result.payload = replacement;
                    payload_json = replacement_json;
                }
                Ok(CheckedAnswer::Allow) => {
                    result.verdict = InterceptorVerdict::Allowed { by };
                    break;
                }
                Ok(CheckedAnswer::Block { reason }) => {
                    let why = format!("blocked it: {reason}").trim_end_matches([':', ' ', '.']).into();
                    return Interception { verdict: InterceptorVerdict::Blocked { by, why }, ..result };
                }
                Err(error) if interceptor.must_answer => {
                    let why = format!("must be asked at {}, and {error}", P::NAME);
                    return Interception { verdict: InterceptorVerdict::Blocked { by, why }, ..result };
                }
                Err(error) => {
                    let Problem { message, hint, .. } = interceptor.extension.explain(&error);
                    result.warnings.push(format!("{message}, so it was passed over at {}. {hint}", P::NAME));
                }
            }
        }
        self.announce(P::NAME, &payload_json);
        result
    }

    /// Tells the side-cars that are running and have subscribed what came of a point, and waits for none of them.
    pub fn announce(&self, point: &str, payload: &Value) {
        for sidecar in self.0.iter().filter_map(|interceptor| interceptor.extension.running()) {
            sidecar.announce(point, payload);
        }
    }
}

impl Interceptor {
    async fn ask(&self, point: &str, payload: &Value) -> Result<InterceptAnswer, PeerError> {
        let sidecar =
            if self.must_answer { self.extension.connect().await } else { self.extension.connect_unless_down().await }?;
        sidecar.intercept(point, payload).await
    }

    /// Fails if the answer is not one that the point takes.
    fn read<P: InterceptionPoint, E: Display>(
        &self,
        answer: InterceptAnswer,
        check: impl Fn(&P) -> Result<(), E>,
    ) -> Result<CheckedAnswer<P>, PeerError> {
        match answer.decision {
            InterceptDecision::Allow | InterceptDecision::Deny if P::NAME != PermissionDecision::NAME => {
                Err(PeerError::failed("answered with a decision that only permission.decision takes"))
            }
            InterceptDecision::Continue => Ok(CheckedAnswer::Continue),
            InterceptDecision::Allow => Ok(CheckedAnswer::Allow),
            InterceptDecision::Block | InterceptDecision::Deny => {
                Ok(CheckedAnswer::Block { reason: self.extension.setup.log().redact(abridge(&answer.reason, 2000)) })
            }
            InterceptDecision::Replace => {
                let replacement = serde_json::from_value(answer.replacement).map_err(wrong_replacement)?;
                check(&replacement).map_err(wrong_replacement)?;
                Ok(CheckedAnswer::Replace(replacement))
            }
        }
    }
}

fn wrong_replacement(why: impl Display) -> PeerError {
    PeerError::failed(format!("gave a replacement that is wrong: {}", abridge(&why.to_string(), 300)))
}
