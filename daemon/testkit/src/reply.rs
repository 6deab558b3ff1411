//! What the scripted model answers, and how it sends it.

use serde_json::{Value, json};

use crate::latch::Latch;

/// One response of the scripted server: a model's reply, an error or a page.
#[derive(Clone, Default)]
pub struct ScriptedReply {
    /// What the model says.
    pub text: String,
    /// What the model thinks first. A later request must pass it back.
    pub reasoning: String,
    /// Each call's name and argument text.
    pub calls: Vec<(String, String)>,
    /// The finish reason, as the chat completions format names it. The default is a normal end.
    pub finish: Option<&'static str>,
    /// Leaves out the calls' ids.
    pub anonymous: bool,
    /// Sends the text in deltas of this many characters.
    pub delta_chars: Option<usize>,
    /// Where the body is cut on its way to the daemon.
    pub flush: Flush,
    /// Makes the stream break off where the finish reason should come.
    pub breaks: Option<StreamBreak>,
    /// Replaces the whole body.
    pub raw: Option<String>,
    /// Makes it a plain HTTP response with this status, and not a stream.
    pub status: Option<u16>,
    /// Headers to add to the response.
    pub headers: Vec<(&'static str, String)>,
    /// Follows the body with comment lines until the client leaves.
    pub endless: bool,
    /// Holds back the finish reason until the latch opens.
    pub latch: Option<Latch>,
    /// The prompt's tokens and how many were cached. The default is a quarter of its bytes, and half of those.
    pub counted: Option<(usize, usize)>,
}

/// When the server flushes a body.
#[derive(Clone, Copy, Default)]
pub enum Flush {
    /// Only at the finish reason and at the end.
    #[default]
    Whole,
    /// After every byte.
    EveryByte,
    /// At random offsets, from this seed.
    Random(u64),
}

/// How a stream breaks off.
#[derive(Clone, Copy)]
pub enum StreamBreak {
    /// The body just ends.
    Silent,
    /// It ends with an error event that has this message.
    Error(&'static str),
}

/// A reply that is only words.
pub fn text(text: &str) -> ScriptedReply {
    ScriptedReply { text: text.into(), ..ScriptedReply::default() }
}

/// A reply that is one call. A string for `arguments` is sent as it is, so it can be broken JSON.
pub fn call(name: &str, arguments: Value) -> ScriptedReply {
    let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), String::from);
    ScriptedReply { calls: vec![(name.into(), arguments)], ..ScriptedReply::default() }
}

/// A call to `bash`.
pub fn bash(command: impl ToString) -> ScriptedReply {
    call("bash", json!({"command": command.to_string()}))
}

/// A call to `read_file`.
pub fn read(path: &str) -> ScriptedReply {
    call("read_file", json!({"path": path}))
}

/// A call to `write_file`.
pub fn write(path: &str, content: &str) -> ScriptedReply {
    call("write_file", json!({"path": path, "content": content}))
}

/// A call to `edit_file`.
pub fn edit(path: &str, old: &str, new: &str) -> ScriptedReply {
    call("edit_file", json!({"path": path, "old_string": old, "new_string": new}))
}

/// A call to `update_goal`.
pub fn claim(status: &str, summary: &str) -> ScriptedReply {
    call("update_goal", json!({"status": status, "summary": summary}))
}

/// A claim that the goal is complete.
pub fn complete() -> ScriptedReply {
    claim("completed", "All done.")
}

impl ScriptedReply {
    /// An HTTP error that asks to be retried at once.
    pub fn error(status: u16, message: &str) -> Self {
        let body = json!({"error": {"message": message}}).to_string();
        Self { status: Some(status), raw: Some(body), headers: vec![("Retry-After", "0".into())], ..Self::default() }
    }

    /// A plain response with this content type.
    pub fn page(kind: &str, body: impl ToString) -> Self {
        Self {
            status: Some(200),
            raw: Some(body.to_string()),
            headers: vec![("Content-Type", kind.into())],
            ..Self::default()
        }
    }

    /// A 302 to this URL or path.
    pub fn redirect(target: &str) -> Self {
        Self {
            status: Some(302),
            raw: Some(String::new()),
            headers: vec![("Location", target.into())],
            ..Self::default()
        }
    }

    /// A stream of exactly these deltas, with no finish reason and no `[DONE]`.
    pub fn unfinished(deltas: &[Value]) -> Self {
        Self {
            raw: Some(deltas.iter().map(|delta| server_sent_event(&chat_chunk(delta.clone()))).collect()),
            ..Self::default()
        }
    }

    /// One reply with the text and the calls of both.
    pub fn and(mut self, other: Self) -> Self {
        self.text += &other.text;
        self.calls.extend(other.calls);
        self
    }

    /// The same reply, with reasoning before it.
    pub fn thinking(self, reasoning: &str) -> Self {
        Self { reasoning: reasoning.into(), ..self }
    }

    /// The same reply, which does not finish until the latch is opened.
    pub fn held_by(self, latch: &Latch) -> Self {
        Self { latch: Some(latch.clone()), ..self }
    }
}

/// A chunk of the chat completions format.
pub(crate) fn chat_chunk(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta, "finish_reason": null}]})
}

/// A string for `data` is sent as it is, and anything else as JSON.
pub(crate) fn server_sent_event(data: &Value) -> String {
    let name = data["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    format!("{name}data: {}\n\n", data.as_str().map_or_else(|| data.to_string(), String::from))
}
