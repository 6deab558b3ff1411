//! The methods by which a person answers what sessions ask.

use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::definition::{Access, Method, MethodSchemas, methods};
use crate::{RequestId, SessionView, authority::Request, form::Values};

methods! {
    fn inbox_schemas;

    /// The requests that wait for an answer, across all sessions. A session's `attention` has the other needs too.
    Reads "inbox.list": InboxList {} -> Vec<Request>;

    /// Lets a call run. The first answer to a request wins.
    Changes "inbox.approve": InboxApprove {
        /// As `SESSION.NUMBER`.
        pub request: RequestId,
        /// Also save a rule for this exact call in the user's config, for the session's workspace.
        #[serde(default)]
        pub always: bool,
        /// Save a rule for commands that start with these words instead.
        pub prefix: Option<String>,
        /// Save the rule for every workspace.
        #[serde(default)]
        pub everywhere: bool,
    } -> Approved;

    /// Refuses a call, or declines a question. The model is told the reason.
    Changes "inbox.deny": InboxDeny {
        /// As `SESSION.NUMBER`.
        pub request: RequestId,
        /// Why, in words for the model.
        pub reason: Option<String>,
    } -> SessionView;

    /// Answers a question.
    Changes "inbox.answer": InboxAnswer {
        /// As `SESSION.NUMBER`.
        pub request: RequestId,
        /// The answer. For a form, it is `key=value` words.
        #[serde(default)]
        pub text: String,
        /// A form's answers, instead of `text`. A field that is left out gets its default.
        pub values: Option<Values>,
    } -> SessionView;
}

/// What came of an approval.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Approved {
    /// The session, after the approval.
    pub session: SessionView,
    /// The rules that were added to the user's config.
    pub saved: Vec<String>,
}
