//! Signals and process settings on Unix.

use std::io;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

pub fn prepare() {
    // `rx daemon run` should show in `ps` as what it is.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_name(c"reasonixd");
    // Every client, log and command takes descriptors, and macOS starts with 256.
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(10_240, |most| most.min(10_240));
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}

pub fn stop_on_signals(stopping: CancellationToken) -> io::Result<()> {
    // With a handler, a write past the file size limit fails like one to a full disk, and kills nothing.
    drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
    for kind in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()] {
        let (mut signals, stopping) = (signal(kind)?, stopping.clone());
        tokio::spawn(async move {
            signals.recv().await;
            stopping.cancel();
        });
    }
    Ok(())
}
