//! Keeps the machine from idle sleep while a goal is active.

use std::{process::Stdio, sync::Arc, time::Duration};

use reasonix_base::programs::find_program;
use tokio::process::{Child, Command};

use crate::scheduler::Scheduler;

/// Each holds off sleep for as long as `cat` runs, and `cat` ends when its input closes, even if we are killed.
const INHIBITORS: [(&str, &[&str]); 2] = [
    ("systemd-inhibit", &["--what=idle", "--who=reasonixd", "--why=A goal is active", "cat"]),
    ("caffeinate", &["-i", "cat"]),
];

impl Scheduler {
    pub(super) async fn keep_awake(self: Arc<Self>) {
        let (mut changes, mut inhibitor) = (self.board.changes(), None);
        loop {
            match self.board.has_active() {
                true => drop(inhibitor.get_or_insert_with(inhibit)),
                false => inhibitor = None,
            }
            let _ = changes.changed().await;
            // No machine falls asleep this fast, and a goal that is over by then costs no process.
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

fn inhibit() -> Option<Child> {
    let path = std::env::var_os("PATH");
    let (program, arguments) =
        INHIBITORS.iter().find_map(|(name, arguments)| Some((find_program(name, path.as_deref())?, arguments)))?;
    Command::new(program)
        .args(*arguments)
        .env_clear()
        .envs(path.map(|path| ("PATH", path)))
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .ok()
}
