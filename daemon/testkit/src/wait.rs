//! Waiting, with a limit that only a failing test reaches.

use std::time::{Duration, Instant};

/// How long a test waits for something that should happen, before it fails. It measures nothing.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until something holds that gives no event, such as the end of a process. `what` names it if it never does.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "it never came to pass that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
