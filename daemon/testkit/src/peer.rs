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

use crate::wait::eventually;

#[derive(Default)]
struct PeerActivity {
    /// What all copies have been sent.
    messages: Vec<Value>,
    started: usize,
    ended: usize,
}

/// A script that answers for every copy of an MCP server or a side-car that the daemon starts.
pub struct ScriptedPeer {
    port: u16,
    activity: Arc<Mutex<PeerActivity>>,
}

/// The stdin and stdout of one running copy.
pub struct PeerStdio {
    /// Which copy this is, counting from 1.
    pub copy: usize,
    /// The id of the message that the script has been given.
    pub request_id: Value,
    reader: BufReader<TcpStream>,
    activity: Arc<Mutex<PeerActivity>>,
    requests_sent: u64,
}

impl PeerStdio {
    /// Writes bytes to the daemon, whether or not they are JSON-RPC.
    pub fn send_raw(&mut self, bytes: &[u8]) {
        // The daemon may have ended the process already.
        let _ = self.reader.get_mut().write_all(bytes);
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.send_raw(format!("{message}\n").as_bytes());
    }

    /// Sends the daemon a notification.
    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    /// Sends the daemon a request, and gives the whole response. Messages that come before it are only recorded.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.requests_sent += 1;
        let id = json!(self.requests_sent);
        self.send(json!({"id": id, "method": method, "params": params}));
        std::iter::from_fn(|| self.receive())
            .find(|message| message["id"] == id && message["method"].is_null())
            .unwrap_or_default()
    }

    /// Makes the process exit. It gives `None`, so that a script can return it.
    pub fn hang_up(&mut self) -> Option<Value> {
        let _ = self.reader.get_ref().shutdown(Shutdown::Both);
        None
    }

    /// Answers each message as the script says, until the process ends.
    fn play(mut self, script: &impl Fn(&mut Self, &str, &Value) -> Option<Value>) {
        while let Some(message) = self.receive() {
            self.request_id = message["id"].clone();
            let result = message["method"].as_str().and_then(|method| script(&mut self, method, &message["params"]));
            match result.zip(message.get("id")) {
                Some((result, id)) if result["error"].is_object() => {
                    self.send(json!({"id": id, "error": result["error"]}))
                }
                Some((result, id)) => self.send(json!({"id": id, "result": result})),
                None => {}
            }
        }
        self.activity.lock().unwrap().ended += 1;
    }

    fn receive(&mut self) -> Option<Value> {
        let mut text = String::new();
        self.reader.read_line(&mut text).ok()?;
        if !text.ends_with('\n') {
            return None;
        }
        let message: Value = serde_json::from_str(&text).unwrap();
        self.activity.lock().unwrap().messages.push(message.clone());
        Some(message)
    }
}

impl ScriptedPeer {
    /// `script` gets each message's method and params, and gives its result, or `None` to leave it unanswered. A result
    /// that has an `error` object is sent as that error.
    pub fn with(script: impl Fn(&mut PeerStdio, &str, &Value) -> Option<Value> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let script = Arc::new(script);
        let activity = Arc::<Mutex<PeerActivity>>::default();
        let peer = Self { port: listener.local_addr().unwrap().port(), activity: activity.clone() };
        thread::spawn(move || {
            for (copy, stream) in (1..).zip(listener.incoming().flatten()) {
                activity.lock().unwrap().started = copy;
                let stdio = PeerStdio {
                    copy,
                    request_id: Value::Null,
                    reader: BufReader::new(stream),
                    activity: activity.clone(),
                    requests_sent: 0,
                };
                let script = script.clone();
                thread::spawn(move || stdio.play(&*script));
            }
        });
        peer
    }

    /// An MCP server with these tools. `call` gets each call's name and arguments.
    pub fn server(
        tools: Value,
        call: impl Fn(&mut PeerStdio, &str, &Value) -> Option<Value> + Send + Sync + 'static,
    ) -> Self {
        Self::with(move |stdio, method, params| match method {
            "initialize" => Some(greeting()),
            "tools/list" => Some(json!({"tools": tools})),
            "tools/call" => call(stdio, params["name"].as_str()?, &params["arguments"]),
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

    /// How many copies have been started.
    pub fn started(&self) -> usize {
        self.activity.lock().unwrap().started
    }

    /// Waits until no copy is running.
    #[track_caller]
    pub fn await_all_ended(&self) {
        eventually("every copy has ended", || {
            self.activity.lock().is_ok_and(|activity| activity.ended == activity.started)
        });
    }

    /// The params of each message with this method.
    pub fn got(&self, method: &str) -> Vec<Value> {
        let messages = &self.activity.lock().unwrap().messages;
        messages.iter().filter(|message| message["method"] == method).map(|message| message["params"].clone()).collect()
    }

    /// Waits for a message with this method, and gives the params of the first.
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
