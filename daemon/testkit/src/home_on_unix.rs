//! What a test can do with its home only on Unix: signal the daemon, talk to its socket, and script its peers.

use std::path::Path;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::{home::Home, peer::ScriptedPeer, socket::Socket};

impl Home {
    /// Adds an MCP server. `more` is further lines of its table.
    pub fn add_server(&self, name: &str, peer: &ScriptedPeer, more: &str) {
        let program = peer.program(&self.root.join(name), "");
        self.configure(&format!("[[plugins]]\nname = \"{name}\"\ncommand = {program:?}\n{more}"));
    }

    /// The daemon's process. The daemon is started if need be.
    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.status()["pid"].as_i64().unwrap() as i32).unwrap()
    }

    /// A new connection to the daemon, which is started if need be.
    pub fn socket(&self) -> Socket {
        Socket::connect(Path::new(self.status()["socket"].as_str().unwrap()))
    }

    /// A connection that is subscribed to all of a session's events.
    #[track_caller]
    pub fn watch(&self, id: &str) -> Socket {
        let mut socket = self.socket();
        socket.call("session.subscribe", json!({"id": id, "after": 0}));
        socket
    }

    /// Signals the daemon, and returns when it is gone.
    pub fn signal_daemon(&self, signal: Signal) {
        let mut socket = self.socket();
        let pid = socket.call("daemon.status", json!({}))["pid"].as_i64().unwrap();
        kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
        assert!(socket.receive().is_null());
    }

    /// Kills the daemon with no warning, and returns when it is gone.
    pub fn crash(&self) {
        self.signal_daemon(Signal::KILL);
    }
}
