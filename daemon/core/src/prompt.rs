//! The conversation as the model sees it, in no provider's format.
//!
//! It only grows, and whatever order the log has, every call is directly followed by its one result.

use std::collections::VecDeque;

use reasonix_proto::{
    CallId,
    event::{Call, Reply, ToolSpec},
};
use serde_json::{Map, Value};

use crate::words;

#[derive(Debug, Clone, PartialEq)]
pub enum Message {
    /// A person's words, or the host's.
    User(String),
    Assistant {
        text: String,
        reasoning: String,
        calls: Vec<Call>,
        opaque: Map<String, Value>,
    },
    Result {
        call: CallId,
        output: String,
    },
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Prompt {
    /// Counts from 1. Within an epoch, `messages` is only appended to.
    pub epoch: u32,
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub messages: Vec<Message>,
    /// Words that wait for the next request. They cannot go between a call and its result, nor
    /// ahead of a reply that was written without them.
    held: Vec<String>,
    /// Calls of the last reply that have no result, as the model wrote them.
    unanswered: VecDeque<Call>,
}

impl Prompt {
    pub(crate) fn start_epoch(&mut self, system: &str, tools: &[ToolSpec]) {
        self.epoch += 1;
        self.system = system.into();
        self.tools = tools.into();
    }

    pub(crate) fn hold(&mut self, text: String) {
        self.held.push(text);
    }

    pub(crate) fn has_held(&self) -> bool {
        !self.held.is_empty()
    }

    /// Goes back to an earlier version of itself, which starts an epoch.
    pub(crate) fn return_to(&mut self, earlier: &Self) {
        *self = Self { epoch: self.epoch + 1, ..earlier.clone() };
        self.close_calls();
    }

    /// Only a damaged log, or a fork of running work, leaves a call without a result.
    pub(crate) fn close_calls(&mut self) {
        while let Some(call) = self.unanswered.pop_front() {
            self.messages.push(Message::Result { call: call.id, output: words::RESULT_LOST.into() });
        }
    }

    /// Makes the prompt ready to send.
    pub(crate) fn release(&mut self) {
        self.close_calls();
        if self.has_held() {
            // One message, since some chat templates refuse two in a row from the user.
            self.messages.push(Message::User(self.held.join("\n\n")));
            self.held.clear();
        }
    }

    pub(crate) fn reply(&mut self, reply: &Reply) {
        self.close_calls();
        self.unanswered = reply.calls.iter().cloned().collect();
        // Some servers fail every later request over arguments that are not JSON.
        let sendable = |call: &Call| match parse_arguments(&call.arguments) {
            Some(_) => call.clone(),
            None => Call { arguments: "{}".into(), ..call.clone() },
        };
        self.messages.push(Message::Assistant {
            text: reply.text.clone(),
            reasoning: reply.reasoning.clone(),
            calls: reply.calls.iter().map(sendable).collect(),
            opaque: reply.opaque.clone(),
        });
    }

    /// Adds a result, and returns the call that it answers.
    pub(crate) fn answer(&mut self, id: &CallId, output: &str) -> Option<Call> {
        let call = self.unanswered.remove(self.unanswered.iter().position(|call| call.id == *id)?)?;
        self.messages.push(Message::Result { call: id.clone(), output: output.into() });
        Some(call)
    }

    pub(crate) fn unanswered(&self) -> &VecDeque<Call> {
        &self.unanswered
    }
}

/// A call's arguments, if they are a whole JSON object.
pub fn parse_arguments(text: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(text).ok()
}
