//! A short conversation that takes a real provider through what long sessions need of it.

use std::collections::BTreeMap;

use reasonix_proto::{
    context::Stub,
    event::{CallResult, Facts, Image, Outcome, Reply, ToolSpec},
};
use serde_json::json;

use super::conversation::Prompt;

/// Providers cache no prefix of fewer than up to 4,096 tokens.
const PADDING_LINES: usize = 450;
/// What the tool answers, and what the model must then say.
pub const TRIAL_WORD: &str = "marmalade";

/// The conversation so far.
pub struct TrialConversation {
    /// What is to be sent next.
    pub prompt: Prompt,
    last_seq: u64,
    first_result: Option<u64>,
}

impl Default for TrialConversation {
    fn default() -> Self {
        let padding: String = (0..PADDING_LINES)
            .map(|nth| format!("Line {nth} only makes this text long enough to be cached.\n"))
            .collect();
        let parameters = json!({"type": "object", "properties": {}});
        let tool = ToolSpec { name: "get_word".into(), description: "Gives the word of the day.".into(), parameters };
        let mut prompt = Prompt::default();
        prompt.start_epoch(&format!("This is a test of a connection. Be brief.\n{padding}"), &[tool], &BTreeMap::new());
        let mut conversation = Self { prompt, last_seq: 0, first_result: None };
        conversation.ask("Call get_word, and then say the word.", &[]);
        conversation
    }
}

impl TrialConversation {
    fn next_seq(&mut self) -> u64 {
        self.last_seq += 1;
        self.last_seq
    }

    /// Adds a person's message.
    pub fn ask(&mut self, text: &str, images: &[Image]) {
        let seq = self.next_seq();
        self.prompt.hold_user_message(seq, text, images);
        self.prompt.release_held(seq);
    }

    /// Adds the model's reply, and a result for each of its calls.
    pub fn take_reply(&mut self, mut reply: Reply) {
        let seq = self.next_seq();
        for (nth, call) in reply.calls.iter_mut().enumerate().filter(|(_, call)| call.id.0.is_empty()) {
            call.id.0 = format!("call_{seq}_{nth}");
        }
        self.prompt.add_reply(seq, &reply);
        for call in reply.calls {
            let result =
                CallResult { call: call.id, outcome: Outcome::Ok, output: TRIAL_WORD.into(), facts: Facts::default() };
            let seq = self.next_seq();
            self.prompt.add_result(seq, &result);
            self.first_result.get_or_insert(seq);
        }
    }

    /// Puts a stub in the place of the first result, as a long session does.
    pub fn prune(&mut self) {
        self.prompt.prune(&Vec::from_iter(self.first_result.map(|of| Stub { of, text: "[pruned]".into() })), &[]);
    }
}
