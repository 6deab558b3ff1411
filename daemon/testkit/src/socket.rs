//! A client that knows nothing but JSON lines, as `nc -U` does.

use std::{
    collections::VecDeque,
    io::{BufRead, BufReader, Write},
    os::unix::net::UnixStream,
    path::Path,
};

use serde_json::{Value, json};

use crate::wait::PATIENCE;

/// One connection to the daemon.
pub struct Socket {
    /// The socket itself, for a test that sends half a line or closes one direction.
    pub stream: UnixStream,
    reader: BufReader<UnixStream>,
    /// Notifications that came while an answer was awaited.
    early: VecDeque<Value>,
}

impl Socket {
    /// Connects to the socket at this path.
    pub fn connect(path: &Path) -> Self {
        let stream = UnixStream::connect(path).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self { reader: BufReader::new(stream.try_clone().unwrap()), stream, early: VecDeque::new() }
    }

    /// Sends a line, whether or not it is JSON-RPC.
    pub fn send(&mut self, line: impl AsRef<[u8]>) {
        self.stream.write_all(&[line.as_ref(), b"\n"].concat()).unwrap();
    }

    /// The next message, or null once the daemon has closed the connection.
    #[track_caller]
    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        match self.reader.read_line(&mut line).expect("the daemon sends a message") {
            0 => Value::Null,
            _ => serde_json::from_str(&line).unwrap(),
        }
    }

    /// Calls a method, and gives the whole response.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string());
        loop {
            match self.receive() {
                notification if notification.get("method").is_some() => self.early.push_back(notification),
                response => return response,
            }
        }
    }

    /// Calls a method, which must succeed, and gives its result.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let response = self.request(method, params);
        response.get("result").unwrap_or_else(|| panic!("{method} failed: {response}")).clone()
    }

    /// The next stored event or live delta.
    #[track_caller]
    pub fn update(&mut self) -> Value {
        let notification = match self.early.pop_front() {
            Some(notification) => notification,
            None => self.receive(),
        };
        assert_eq!(notification["method"], "session.event", "{notification}");
        notification["params"]["result"].clone()
    }

    /// The updates up to and including the first whose `key` is `value`.
    #[track_caller]
    pub fn until(&mut self, key: &str, value: &str) -> Vec<Value> {
        let mut updates = vec![self.update()];
        while updates[updates.len() - 1][key] != value {
            updates.push(self.update());
        }
        updates
    }
}
