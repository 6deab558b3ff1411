//! For tests: a scripted model server, and a private home that runs the real binaries against it.

#[cfg(feature = "deepseek")]
pub mod deepseek;
mod format;
mod history;
mod home;
mod model;
mod peer;
mod reply;
mod socket;
mod terminal;

use std::time::{Duration, Instant};

pub use format::{FORMATS, Format};
pub use home::{Home, KEY, Output, Running};
pub use model::{Model, Request};
pub use peer::{Line, Peer, greeting, says, tools};
pub use reply::{Latch, Reply, bash, call, claim, complete, edit, read, text, write};
pub use socket::Socket;
pub use terminal::Terminal;

/// How long a test waits for something that should happen, before it fails. It measures nothing.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Waits for what gives no event, such as the end of a process.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "it never came to pass that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A command that sleeps for minutes, and can be found again from outside any pid namespace.
pub struct Sleeper(String);

impl Sleeper {
    pub fn unique() -> Self {
        static COUNT: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
        let count = COUNT.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        Self(format!("sleep 300.{:07}{count:04}", std::process::id()))
    }

    pub fn is_running(&self) -> bool {
        let is_ours = |line: Vec<u8>| String::from_utf8_lossy(&line).replace('\0', " ").trim_end() == self.0;
        match std::fs::read_dir("/proc") {
            Ok(entries) => {
                entries.flatten().any(|entry| std::fs::read(entry.path().join("cmdline")).is_ok_and(is_ours))
            }
            Err(_) => {
                let listing = std::process::Command::new("ps").args(["-A", "-o", "args="]).output().expect("ps runs");
                listing.stdout.split(|byte| *byte == b'\n').any(|line| is_ours(line.into()))
            }
        }
    }
}

impl std::fmt::Display for Sleeper {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}
