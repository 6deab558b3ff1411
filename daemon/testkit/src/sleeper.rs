//! A process to look for, when a test must know whether a command was really ended.

use std::{
    fmt, fs,
    process::{self, Command},
    sync::atomic::{AtomicU32, Ordering},
};

/// A command that sleeps for minutes, and can be found again from outside any pid namespace. It is displayed as its
/// command line.
pub struct Sleeper(String);

impl Sleeper {
    /// A command that no other test has. This does not start it.
    pub fn unique() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        Self(format!("sleep 300.{:07}{count:04}", process::id()))
    }

    /// Whether any process has this command line.
    pub fn is_running(&self) -> bool {
        let is_ours = |line: Vec<u8>| String::from_utf8_lossy(&line).replace('\0', " ").trim_end() == self.0;
        match fs::read_dir("/proc") {
            Ok(entries) => entries.flatten().any(|entry| fs::read(entry.path().join("cmdline")).is_ok_and(is_ours)),
            Err(_) => {
                let listing = Command::new("ps").args(["-A", "-o", "args="]).output().expect("ps runs");
                listing.stdout.split(|byte| *byte == b'\n').any(|line| is_ours(line.into()))
            }
        }
    }
}

impl fmt::Display for Sleeper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
