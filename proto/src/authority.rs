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
    /// How much a session may do without asking, from the least to the most.
    #[derive(Default, PartialOrd, Ord)]
    pub enum Mode as "kebab-case" {
        /// It may only read.
        ReadOnly,
        /// It asks before it changes anything.
        Ask,
        /// It may change the workspace, and run commands in the sandbox.
        #[default]
        WorkspaceWrite,
        /// Its commands run with no sandbox.
        DangerFullAccess,
    }
}

/// What a session may do by itself.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Authority {
    /// What runs without asking.
    pub permission_mode: Mode,
    /// Whether a call that would need a person is refused instead.
    pub unattended: bool,
    /// Whether it may only read, until a person approves its plan.
    #[serde(default)]
    pub plan: bool,
}

growing_enum! {
    /// Why a call may run.
    pub enum Permit as "snake_case" {
        /// The permission mode allows it.
        Mode,
        /// An `allow` rule covers it.
        Rule,
        /// A person approved it.
        Person,
        /// An extension allowed it.
        Extension,
    }
}

growing_enum! {
    /// The sandbox that a command runs in.
    pub enum Confinement as "snake_case" {
        /// bubblewrap, on Linux.
        Bubblewrap,
        /// Landlock, on Linux without bubblewrap.
        Landlock,
        /// Seatbelt, on macOS.
        Seatbelt,
        /// It runs outside any sandbox.
        None,
    }
}

/// Something that waits for a person's answer: an item of the inbox.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Request {
    /// What an answer names it by.
    pub id: RequestId,
    /// The session that asks, which may be a subagent.
    pub session: SessionId,
    /// The call that waits for the answer.
    pub call: CallId,
    /// What kind of answer it takes.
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
    /// The host that a running command waits to reach, if that is what is to be approved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
}

impl Request {
    /// Whether a program that is running waits for the answer. Such a request ends with that program.
    pub fn is_from_running_program(&self) -> bool {
        self.form.is_some() || self.host.is_some()
    }

    /// Whether it is a plan or a question that the model has stopped on, and that no call waits for.
    pub fn is_between_calls(&self) -> bool {
        self.kind == RequestKind::Plan
            || self.kind == RequestKind::Question && self.call == CallId::default() && self.form.is_none()
    }

    /// A sentence that gives the commands that answer it.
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
    /// What a request asks for.
    pub enum RequestKind as "snake_case" {
        /// A yes or a no to a call.
        Approval,
        /// Words, one of its choices, or the values of its form.
        Question,
        /// A yes, a no, or changes to a plan.
        Plan,
    }
}

/// A person's answer to a request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Answer {
    /// Yes.
    Approved,
    /// No.
    Denied {
        /// Why, in words for the model.
        reason: Option<String>,
    },
    /// Words: the answer to a question, or the changes to a plan.
    Text {
        /// What the person wrote.
        text: String,
    },
    /// The answers to a form.
    Filled {
        /// The answers, by the keys of the form's fields.
        values: Values,
    },
}

/// The part of a workspace's own config that counts only when the user trusts it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Trust {
    /// The workspace whose config it is.
    pub workspace: PathBuf,
    /// The settings, each as `name = value`.
    pub settings: Vec<String>,
    /// A hash that changes whenever the settings do.
    pub fingerprint: String,
    /// Whether the user trusts them as they now are.
    pub trusted: bool,
}
