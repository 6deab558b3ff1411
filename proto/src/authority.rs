//! What a session may do by itself, and what it puts to a person.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    CallId, RequestId, SessionId,
    form::{Form, Values},
    growing::growing_enum,
};

growing_enum! {
    /// From the least authority to the most.
    #[derive(Default, PartialOrd, Ord)]
    pub enum Mode as "kebab-case" {
        ReadOnly,
        Ask,
        #[default]
        WorkspaceWrite,
        DangerFullAccess,
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Authority {
    pub permission_mode: Mode,
    /// Whether a call that would need a person is refused instead.
    pub unattended: bool,
    /// Whether it may only read, until a person approves its plan.
    #[serde(default)]
    pub plan: bool,
}

/// Why a call may run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Permit {
    Mode,
    Rule,
    Person,
    Extension,
}

growing_enum! {
    pub enum Confinement as "snake_case" {
        Bubblewrap,
        Landlock,
        Seatbelt,
        None,
    }
}

/// An item of the inbox.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    pub id: RequestId,
    pub session: SessionId,
    pub call: CallId,
    pub kind: RequestKind,
    /// The exact command, the change in a line, the question or the plan.
    pub detail: String,
    /// Why the host asks.
    pub why: Option<String>,
    /// The exact change to a file.
    pub diff: Option<String>,
    /// Answers that the model offers for its question.
    pub choices: Vec<String>,
    /// The rules that would allow this call for good. Empty when an `ask` rule would beat them.
    pub always: Vec<String>,
    /// The fields to fill in, if an MCP server or an extension asks the question.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub form: Option<Box<Form>>,
}

impl Request {
    /// The commands that answer it.
    pub fn hint(&self) -> String {
        if let Some(form) = &self.form {
            let (session, pattern) = (self.session, form.pattern());
            return format!("Answer with `rx say {session} \"{pattern}\"`, or decline with `rx deny {}`.", self.id);
        }
        match self.kind {
            RequestKind::Question => format!("Answer with `rx say {} \"…\"`.", self.session),
            RequestKind::Plan => format!(
                "Run `rx approve {0}`, ask for changes with `rx say {1} \"…\"`, or refuse it with `rx deny {0}`.",
                self.id, self.session
            ),
            RequestKind::Approval => format!("Run `rx approve {0}` or `rx deny {0} [REASON]`.", self.id),
            RequestKind::Unrecognised => "Upgrade rx to answer it.".into(),
        }
    }
}

growing_enum! {
    pub enum RequestKind as "snake_case" {
        Approval,
        Question,
        Plan,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Answer {
    Approved,
    Denied { reason: Option<String> },
    Text { text: String },
    Filled { values: Values },
}

/// The part of a workspace's own config that counts only when the user trusts it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trust {
    pub workspace: PathBuf,
    /// Each as `name = value`.
    pub settings: Vec<String>,
    /// Changes whenever they do.
    pub fingerprint: String,
    pub trusted: bool,
}
