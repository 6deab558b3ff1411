//! Puts a payload to each extension that intercepts its point, in order, and to the owner of its slot last.

use std::sync::atomic::Ordering;

use reasonix_core::host_text::abridge;
use reasonix_extension::{
    point::{PermissionDecision, Point},
    wire,
    wire::Occurrence,
};
use serde_json::{Value, json};

use super::ExtensionHandle;
use crate::PeerError;

/// Each with whether it must answer.
pub struct InterceptorChain(Vec<(ExtensionHandle, bool)>);

pub enum InterceptorVerdict {
    Go,
    /// In words that follow the name of the extension.
    Blocked {
        by: String,
        why: String,
    },
    Allowed {
        by: String,
    },
}

pub struct Interception<P> {
    /// As the last extension left it.
    pub payload: P,
    /// Those that changed it.
    pub changed_by: Vec<String>,
    pub verdict: InterceptorVerdict,
    pub warnings: Vec<String>,
}

impl<P> Interception<P> {
    /// In full.
    pub fn objection(&self) -> Option<String> {
        if let InterceptorVerdict::Blocked { by, why } = &self.verdict {
            Some(format!("the extension {by} {why}"))
        } else {
            None
        }
    }
}

impl InterceptorChain {
    /// `own_slot` is that of the tool or the model that it is about. `None` if nobody is to be asked.
    pub fn at<P: Point>(extensions: Vec<ExtensionHandle>, own_slot: Option<&str>) -> Option<Self> {
        let owns = |extension: &ExtensionHandle| {
            extension.runtime().replaces.iter().any(|slot| slot == P::SLOT || Some(slot.as_str()) == own_slot)
        };
        let (owners, others): (Vec<_>, Vec<_>) = extensions.into_iter().partition(owns);
        let others =
            others.into_iter().filter(|extension| extension.runtime().intercepts.iter().any(|point| point == P::NAME));
        let links = others
            .map(|extension| (extension.runtime().required, extension))
            .chain(owners.into_iter().map(|owner| (true, owner)));
        let links: Vec<_> = links.map(|(must, extension)| (extension, must)).collect();
        (!links.is_empty()).then_some(Self(links))
    }

    /// `check` says what is wrong with a replacement, which is then a failure of the extension that made it.
    pub async fn run<P: Point>(&self, payload: P, check: impl Fn(&P) -> Result<(), String>) -> Interception<P> {
        let mut now = json!(payload);
        let mut ruling =
            Interception { payload, changed_by: Vec::new(), verdict: InterceptorVerdict::Go, warnings: Vec::new() };
        for (extension, must) in &self.0 {
            let by = extension.name().to_owned();
            let answer = ask(extension, *must, P::NAME, &now).await.and_then(|answer| match answer.decision {
                wire::Verdict::Allow | wire::Verdict::Deny if P::NAME != PermissionDecision::NAME => {
                    Err(PeerError::failed("answered with a decision that only permission.decision takes"))
                }
                wire::Verdict::Replace => {
                    let replacement = serde_json::from_value(answer.replacement).map_err(|error| error.to_string());
                    let checked = replacement.and_then(|payload| check(&payload).map(|()| payload));
                    let wrong = |why: String| {
                        PeerError::failed(format!("gave a replacement that is wrong: {}", abridge(&why, 300)))
                    };
                    Ok((answer.decision, answer.reason, Some(checked.map_err(wrong)?)))
                }
                decision => Ok((decision, answer.reason, None)),
            });
            ruling.verdict = match answer {
                Ok((_, _, Some(payload))) => {
                    let new = json!(payload);
                    ruling.changed_by.extend((new != now).then_some(by));
                    (ruling.payload, now) = (payload, new);
                    continue;
                }
                Ok((wire::Verdict::Allow, ..)) => InterceptorVerdict::Allowed { by },
                Ok((wire::Verdict::Block | wire::Verdict::Deny, reason, _)) => {
                    let reason = extension.record.diary.clean(abridge(&reason, 2000));
                    InterceptorVerdict::Blocked {
                        by,
                        why: format!("blocked it: {reason}").trim_end_matches([':', ' ', '.']).into(),
                    }
                }
                Ok(_) => continue,
                Err(trouble) if *must => InterceptorVerdict::Blocked {
                    by,
                    why: format!("must be asked at {}, and {}", P::NAME, trouble.why),
                },
                Err(trouble) => {
                    let reasonix_proto::Problem { message: what, hint, .. } = extension.explain(&trouble);
                    ruling.warnings.push(format!("{what}, so it was passed over at {}. {hint}", P::NAME));
                    continue;
                }
            };
            break;
        }
        if !matches!(ruling.verdict, InterceptorVerdict::Blocked { .. }) {
            self.announce(P::NAME, &now);
        }
        ruling
    }

    /// Tells those that are running and have subscribed what came of a point, and waits for none.
    pub fn announce(&self, point: &str, payload: &Value) {
        for sidecar in self.0.iter().filter_map(|(extension, _)| extension.all.pool.running(&extension.key)) {
            let is_wanted = sidecar.declaration.subscriptions.iter().any(|wanted| wanted == point);
            if let Some(event) = is_wanted.then(|| sidecar.shared.contents.occurrence(point, payload)).flatten() {
                sidecar.shared.link.mention("extension/event", event);
            }
        }
    }
}

async fn ask(extension: &ExtensionHandle, must: bool, point: &str, payload: &Value) -> Result<wire::Ruling, PeerError> {
    let sidecar = if must { extension.connect().await } else { extension.connect_unless_down().await }?;
    let (limit, seq) = (extension.runtime().patience_at(point), sidecar.intercepts.fetch_add(1, Ordering::Relaxed) + 1);
    let too_long = || PeerError::failed(format!("cannot be sent a payload of over {} MiB", wire::MAX_FRAME >> 20));
    let occurrence = sidecar.shared.contents.occurrence(point, payload).ok_or_else(too_long)?;
    sidecar
        .request(
            "extension/intercept",
            Occurrence { seq, timeout_millis: limit.as_millis() as u64, ..occurrence },
            limit,
        )
        .await
}
