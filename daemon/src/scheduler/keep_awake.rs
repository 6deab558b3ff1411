//! Keeps the machine from idle sleep while a goal is active.

use std::{process::Stdio, sync::Arc, time::Duration};

use reasonix_base::programs::find_program;
use reasonix_session::SessionIndex;
use tokio::process::{Child, Command};

/// Each of these programs holds off sleep for as long as `cat` runs. `cat` ends when its input closes, which happens
/// even if the daemon is killed.
const INHIBITORS: [(&str, &[&str]); 2] = [
    ("systemd-inhibit", &["--what=idle", "--who=reasonixd", "--why=A goal is active", "cat"]),
    ("caffeinate", &["-i", "cat"]),
];

/// Holds an inhibitor for as long as any goal is active.
pub async fn while_goals_are_active(index: Arc<SessionIndex>) {
    let mut milestones = index.milestones();
    let mut inhibitor = None;
    loop {
        if index.has_active_goal() {
            inhibitor.get_or_insert_with(start_inhibitor);
        } else {
            inhibitor = None;
        }
        let _ = milestones.changed().await;
        // No machine falls asleep this fast, and a goal that is over by then costs no process.
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

fn start_inhibitor() -> Option<Child> {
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
