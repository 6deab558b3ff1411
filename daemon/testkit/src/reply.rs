//! What the scripted model answers, and how it sends it.

use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};

use crate::format::{Format, chunk};

#[derive(Clone, Default)]
pub struct Reply {
    pub text: String,
    pub reasoning: String,
    /// Each call's name and argument text.
    pub calls: Vec<(String, String)>,
    pub finish: Option<&'static str>,
    /// Leaves out the calls' ids.
    pub anonymous: bool,
    /// Sends the text in deltas of this many characters.
    pub delta_chars: Option<usize>,
    /// Flushes after every byte.
    pub bytewise: bool,
    /// Flushes at random offsets, from this seed.
    pub split: Option<u64>,
    /// Ends with this error instead of a finish reason, or if it is empty, with nothing.
    pub breaks: Option<&'static str>,
    /// Replaces the whole body.
    pub raw: Option<String>,
    pub status: Option<u16>,
    pub headers: Vec<(&'static str, String)>,
    /// Follows the body with comment lines until the client leaves.
    pub endless: bool,
    /// Holds back the finish reason until the latch opens.
    pub latch: Option<Latch>,
    /// The prompt's tokens and how many were cached. The default is a quarter of its bytes, and half of those.
    pub counted: Option<(usize, usize)>,
}

pub fn text(text: &str) -> Reply {
    Reply { text: text.into(), ..Reply::default() }
}

/// A string for `arguments` is sent as it is, so it can be broken JSON.
pub fn call(name: &str, arguments: Value) -> Reply {
    let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), String::from);
    Reply { calls: vec![(name.into(), arguments)], ..Reply::default() }
}

pub fn bash(command: impl ToString) -> Reply {
    call("bash", json!({"command": command.to_string()}))
}

pub fn read(path: &str) -> Reply {
    call("read_file", json!({"path": path}))
}

pub fn write(path: &str, content: &str) -> Reply {
    call("write_file", json!({"path": path, "content": content}))
}

pub fn edit(path: &str, old: &str, new: &str) -> Reply {
    call("edit_file", json!({"path": path, "old_string": old, "new_string": new}))
}

pub fn claim(status: &str, summary: &str) -> Reply {
    call("update_goal", json!({"status": status, "summary": summary}))
}

pub fn complete() -> Reply {
    claim("completed", "All done.")
}

impl Reply {
    /// An HTTP error that asks to be retried at once.
    pub fn error(status: u16, message: &str) -> Self {
        let body = json!({"error": {"message": message}}).to_string();
        Self { status: Some(status), raw: Some(body), headers: vec![("Retry-After", "0".into())], ..Self::default() }
    }

    /// A plain answer to a GET.
    pub fn page(kind: &str, body: impl ToString) -> Self {
        Self {
            status: Some(200),
            raw: Some(body.to_string()),
            headers: vec![("Content-Type", kind.into())],
            ..Self::default()
        }
    }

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
        Self { raw: Some(deltas.iter().map(|delta| event(&chunk(delta.clone()))).collect()), ..Self::default() }
    }

    /// One reply with the text and the calls of both.
    pub fn and(mut self, other: Self) -> Self {
        self.text += &other.text;
        self.calls.extend(other.calls);
        self
    }

    pub fn thinking(self, reasoning: &str) -> Self {
        Self { reasoning: reasoning.into(), ..self }
    }

    pub fn held_by(self, latch: &Latch) -> Self {
        Self { latch: Some(latch.clone()), ..self }
    }

    pub(crate) fn call_id(step: usize, index: usize) -> String {
        format!("call-{step}-{index}")
    }

    /// The body up to the finish reason, and from it.
    pub(crate) fn body(&self, format: Format, step: usize, prompt_tokens: usize) -> (String, String) {
        if let Some(raw) = &self.raw {
            return (raw.clone(), String::new());
        }
        let (start, end) = format.events(self, step, self.counted.unwrap_or((prompt_tokens, prompt_tokens / 2)));
        let end = match self.breaks {
            None => end,
            Some("") => Vec::new(),
            Some(message) => vec![format.error(message)],
        };
        (start.iter().map(event).collect(), end.iter().map(event).collect())
    }
}

fn event(data: &Value) -> String {
    let name = data["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
    format!("{name}data: {}\n\n", data.as_str().map_or_else(|| data.to_string(), String::from))
}

/// Keeps a request in flight until the test lets it go.
#[derive(Clone, Default)]
pub struct Latch(Arc<(Mutex<bool>, Condvar)>);

impl Latch {
    pub fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }

    pub(crate) fn wait(&self) {
        drop(self.0.1.wait_timeout_while(self.0.0.lock().unwrap(), crate::PATIENCE, |open| !*open));
    }
}
