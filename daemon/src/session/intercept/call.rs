//! The points of a tool call.

use reasonix_core::{host_text::abridge, prompt::parse_arguments};
use reasonix_extension::point::{PermissionDecision, ToolAfter, ToolBefore};
use reasonix_peers::extension::InterceptorVerdict;
use reasonix_proto::event::{Call, Outcome};
use reasonix_tools::{Refusal, Tool, ToolOutput};

use super::{Halted, SessionTask, any};

impl SessionTask {
    /// It comes before the gate, so that what is judged is what runs. Gives what the model must be told of a change.
    pub(in crate::session) async fn before_tool(
        &mut self,
        call: &mut Call,
    ) -> Result<Result<Option<String>, Refusal>, Halted> {
        let (slot, was_task) = (format!("tool:{}", call.name), call.name == "task");
        let check = |new: &ToolBefore| match parse_arguments(&new.arguments) {
            None => Err("its arguments are not a JSON object".into()),
            _ if (new.name == "task") != was_task => Err("a call cannot be turned into a subagent, nor back".into()),
            _ => Ok(()),
        };
        let before = |_: &Self| ToolBefore { name: call.name.clone(), arguments: call.arguments.clone() };
        let Some(ruling) = self.intercept(Some(&slot), before, check).await? else { return Ok(Ok(None)) };
        if let Some(why) = ruling.objection() {
            return Ok(Err(Refusal::forbidden(format!("{why}."))));
        } else if ruling.changed_by.is_empty() {
            return Ok(Ok(None));
        }
        let new = format!("{} {}", ruling.payload.name, ruling.payload.arguments);
        let detail = format!("changed the call to {}", abridge(&new, 1000));
        self.note::<ToolBefore>(&ruling.changed_by, detail.clone(), Some(new)).await;
        (call.name, call.arguments) = (ruling.payload.name, ruling.payload.arguments);
        Ok(Ok(Some(format!("\n[An extension {detail}]"))))
    }

    /// `is_allowed` is whether the host would run it unasked. Says whether an extension has it run all the same.
    pub(in crate::session) async fn rule_on(
        &mut self,
        call: &Call,
        tool: &Tool,
        is_allowed: bool,
    ) -> Result<Result<bool, Refusal>, Halted> {
        let question = |_: &Self| PermissionDecision {
            name: call.name.clone(),
            arguments: call.arguments.clone(),
            read_only: !tool.has_effects(),
            host_decision: if is_allowed { "allow" } else { "deny" }.into(),
        };
        let Some(ruling) = self.intercept(None, question, any).await? else { return Ok(Ok(false)) };
        Ok(match (ruling.objection(), ruling.verdict) {
            (Some(why), _) => Err(Refusal::forbidden(format!("{why}."))),
            (_, InterceptorVerdict::Allowed { by }) if !is_allowed => {
                self.note::<PermissionDecision>(
                    &[by],
                    format!("allowed {}, which policy alone would not", call.name),
                    None,
                )
                .await;
                Ok(true)
            }
            _ => Ok(false),
        })
    }

    /// The call has been made, so whatever happens here it has a result.
    pub(in crate::session) async fn after_tool(&mut self, call: &Call, answer: &mut ToolOutput) {
        if !matches!(answer.outcome, Outcome::Ok | Outcome::Error | Outcome::TimedOut) {
            return;
        }
        let (slot, was_error) = (format!("tool:{}", call.name), answer.outcome != Outcome::Ok);
        let after = |this: &Self| {
            let mut result = answer.output.clone();
            this.setting.redactor().clean(&mut result);
            ToolAfter { name: call.name.clone(), arguments: call.arguments.clone(), result, is_error: was_error }
        };
        let (by, output) = match self.intercept(Some(&slot), after, any).await {
            Ok(None) => return,
            Ok(Some(ruling)) => match (ruling.objection(), ruling.verdict) {
                (Some(why), InterceptorVerdict::Blocked { by, .. }) => {
                    (vec![by], format!("Error: the call was made, but you cannot see its result, as {why}."))
                }
                _ if ruling.changed_by.is_empty() => return,
                // The outcome stays the host's own observation.
                _ if ruling.payload.is_error && !was_error => {
                    (ruling.changed_by, format!("Error: {}", ruling.payload.result))
                }
                _ => (ruling.changed_by, ruling.payload.result),
            },
            Err(Halted) => {
                (Vec::new(), "The call was made, and the work was stopped before you could be shown its result.".into())
            }
        };
        // What it replaced is not kept where the model could recall it.
        answer.output = abridge(&output, self.journal.state().output_cap());
        (answer.facts.full_output, answer.facts.images) = Default::default();
        self.note::<ToolAfter>(&by, format!("changed the result of {}", call.name), None).await;
    }
}
