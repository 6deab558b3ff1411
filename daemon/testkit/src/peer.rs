//! A scripted MCP server or extension. The daemon starts a real process, which passes its stdio on to the script.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::{Shutdown, TcpListener, TcpStream},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    thread,
};

use serde_json::{Value, json};

use crate::eventually;

#[derive(Default)]
struct Seen {
    /// With the number of the copy that got each.
    messages: Vec<(usize, Value)>,
    started: usize,
    ended: usize,
}

pub struct Peer {
    port: u16,
    seen: Arc<Mutex<Seen>>,
}

/// One running copy's stdio.
pub struct Line {
    /// Counts from 1.
    pub copy: usize,
    reader: BufReader<TcpStream>,
    seen: Arc<Mutex<Seen>>,
    asked: u64,
}

impl Line {
    pub fn send_raw(&mut self, bytes: &[u8]) {
        // The daemon may have let go of it.
        let _ = self.reader.get_mut().write_all(bytes);
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_raw(format!("{message}\n").as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    /// The whole answer. What comes before it is only recorded.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.asked += 1;
        let id = json!(self.asked);
        self.send(json!({"id": id, "method": method, "params": params}));
        std::iter::from_fn(|| self.receive())
            .find(|message| message["id"] == id && message["method"].is_null())
            .unwrap_or_default()
    }

    /// Makes the process exit.
    pub fn hang_up(&mut self) -> Option<Value> {
        let _ = self.reader.get_ref().shutdown(Shutdown::Both);
        None
    }

    fn receive(&mut self) -> Option<Value> {
        let mut text = String::new();
        self.reader.read_line(&mut text).ok().filter(|_| text.ends_with('\n'))?;
        let message: Value = serde_json::from_str(&text).unwrap();
        self.seen.lock().unwrap().messages.push((self.copy, message.clone()));
        Some(message)
    }
}

impl Peer {
    /// `script` gets each message's method and params, and gives its result, or `None` to leave it unanswered.
    pub fn with(script: impl Fn(&mut Line, &str, &Value) -> Option<Value> + Send + Sync + 'static) -> Self {
        let (listener, script, seen) =
            (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(script), Arc::<Mutex<Seen>>::default());
        let peer = Self { port: listener.local_addr().unwrap().port(), seen: seen.clone() };
        thread::spawn(move || {
            for (copy, stream) in (1..).zip(listener.incoming().flatten()) {
                let (script, mut line) =
                    (script.clone(), Line { copy, reader: BufReader::new(stream), seen: seen.clone(), asked: 0 });
                seen.lock().unwrap().started = copy;
                thread::spawn(move || {
                    while let Some(message) = line.receive() {
                        let result =
                            message["method"].as_str().and_then(|method| script(&mut line, method, &message["params"]));
                        match result.zip(message.get("id")) {
                            Some((result, id)) if result["error"].is_object() => {
                                line.send(json!({"id": id, "error": result["error"]}))
                            }
                            Some((result, id)) => line.send(json!({"id": id, "result": result})),
                            None => {}
                        }
                    }
                    line.seen.lock().unwrap().ended += 1;
                });
            }
        });
        peer
    }

    /// An MCP server with these tools. `call` gets each call's name and arguments.
    pub fn server(
        tools: Value,
        call: impl Fn(&mut Line, &str, &Value) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        Self::with(move |line, method, params| match method {
            "initialize" => Some(greeting()),
            "tools/list" => Some(json!({"tools": tools})),
            "tools/call" => call(line, params["name"].as_str()?, &params["arguments"]),
            _ => None,
        })
    }

    /// Writes the program to `path`. `first` is shell code for it to run before it listens.
    pub fn program(&self, path: &Path, first: &str) -> PathBuf {
        let script = format!(
            "#!/usr/bin/env bash\n{first}\nexec 3<>/dev/tcp/127.0.0.1/{}\ncat <&0 >&3 &\nexec cat <&3\n",
            self.port
        );
        fs::write(path, script).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        path.into()
    }

    pub fn started(&self) -> usize {
        self.seen.lock().unwrap().started
    }

    #[track_caller]
    pub fn await_all_ended(&self) {
        eventually("every copy has ended", || self.seen.lock().is_ok_and(|seen| seen.ended == seen.started));
    }

    /// The params of each message with this method.
    pub fn got(&self, method: &str) -> Vec<Value> {
        let messages = &self.seen.lock().unwrap().messages;
        messages
            .iter()
            .filter(|(_, message)| message["method"] == method)
            .map(|(_, message)| message["params"].clone())
            .collect()
    }

    #[track_caller]
    pub fn await_message(&self, method: &str) -> Value {
        eventually(&format!("{method} is sent"), || !self.got(method).is_empty());
        self.got(method).remove(0)
    }
}

/// An MCP server's answer to `initialize`.
pub fn greeting() -> Value {
    json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "scripted", "version": "1"}})
}

/// MCP tools that take any arguments. One whose name starts with `get` is read-only.
pub fn tools(names: &str) -> Value {
    let tool = |name: &str| json!({"name": name, "description": format!("Does {name}."), "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": name.starts_with("get")}});
    names.split(' ').map(tool).collect()
}

/// An MCP tool's result.
pub fn says(text: impl ToString) -> Option<Value> {
    Some(json!({"content": [{"type": "text", "text": text.to_string()}]}))
}
