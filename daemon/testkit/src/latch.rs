//! Lets a test choose the moment at which a reply finishes.

use std::sync::{Arc, Condvar, Mutex};

use crate::wait::PATIENCE;

/// Keeps a request in flight until the test lets it go. Its clones are the same latch.
#[derive(Clone, Default)]
pub struct Latch(Arc<LatchState>);

#[derive(Default)]
struct LatchState {
    is_open: Mutex<bool>,
    opened: Condvar,
}

impl Latch {
    /// Lets every reply that it holds finish, now and from now on.
    pub fn open(&self) {
        *self.0.is_open.lock().unwrap() = true;
        self.0.opened.notify_all();
    }

    pub(crate) fn wait(&self) {
        drop(self.0.opened.wait_timeout_while(self.0.is_open.lock().unwrap(), PATIENCE, |is_open| !*is_open));
    }
}
