//! `update_goal` and `ask`: what the model tells and asks people. The core decides what follows.

use reasonix_proto::{EventKind, event::ClaimedStatus};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, Context, Refusal};

/// Ask the user a question and wait for the answer.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Ask {
    pub question: String,
    /// Answers to pick from.
    pub choices: Option<Vec<String>>,
}

/// Report on a goal: completed once it is done and checked, waiting to ask a person, abandoned if it
/// cannot be done, active to note progress.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct UpdateGoal {
    status: ClaimedStatus,
    /// What you did and how you checked it; for waiting, your question.
    #[serde(default)]
    #[schemars(!default)]
    summary: String,
}

impl UpdateGoal {
    pub fn run(&self, context: &Context) -> Result<Answer, Refusal> {
        if !context.is_goal {
            return Ok(Answer::ok("This session is a chat and has no goal. To finish, reply without a tool call."));
        }
        let claim = EventKind::GoalClaimed { status: self.status, summary: self.summary.clone() };
        Ok(Answer { event: Some(Box::new(claim)), ..Answer::ok("Recorded.") })
    }
}
