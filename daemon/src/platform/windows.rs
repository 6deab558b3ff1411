//! Console events, the named pipe and sleep on Windows.
#![allow(unsafe_code)]

use std::{convert::Infallible, io, path::Path, sync::mpsc, thread};

use interprocess::{
    local_socket::{GenericFilePath, ListenerOptions, ToFsName, tokio::Listener},
    os::windows::{local_socket::ListenerOptionsExt, security_descriptor::SecurityDescriptor},
};
use reasonix_proto::socket::only_our_user;
use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close, ctrl_logoff, ctrl_shutdown};
use tokio_util::sync::CancellationToken;
use widestring::U16CString;
use windows_sys::Win32::System::Power::{ES_CONTINUOUS, ES_SYSTEM_REQUIRED, SetThreadExecutionState};

/// The task scheduler hands nothing over.
pub struct InheritedSocket;

impl InheritedSocket {
    pub fn is_there(&self) -> bool {
        false
    }
}

pub fn prepare() -> InheritedSocket {
    InheritedSocket
}

pub fn listen(pipe: &Path, _: InheritedSocket) -> io::Result<Listener> {
    let rules = SecurityDescriptor::deserialize(&U16CString::from_str_truncate(only_our_user()?))?;
    ListenerOptions::new().name(pipe.to_fs_name::<GenericFilePath>()?).security_descriptor(rules).create_tokio()
}

/// The heap gives freed pages back by itself on Windows.
pub fn release_memory() {}

pub fn announce_readiness() {}

/// Logging out always stops the daemon on Windows.
pub fn remedy_for_logout() -> Option<&'static str> {
    Some("Lock the screen instead")
}

/// Keeps the machine from sleeping by itself, until it is dropped.
pub struct SleepInhibitor {
    _keeps_thread_alive: mpsc::Sender<Infallible>,
}

impl SleepInhibitor {
    /// The request belongs to the thread that makes it, and ends with that thread.
    pub fn start() -> Self {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            // SAFETY: it takes only flags.
            unsafe { SetThreadExecutionState(ES_CONTINUOUS | ES_SYSTEM_REQUIRED) };
            let _ = receiver.recv();
        });
        Self { _keeps_thread_alive: sender }
    }
}

pub fn stop_on_signals(stopping: CancellationToken) -> io::Result<()> {
    let (mut interrupt, mut halt, mut close) = (ctrl_c()?, ctrl_break()?, ctrl_close()?);
    let (mut logoff, mut shutdown) = (ctrl_logoff()?, ctrl_shutdown()?);
    tokio::spawn(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = halt.recv() => {}
            _ = close.recv() => {}
            _ = logoff.recv() => {}
            _ = shutdown.recv() => {}
        }
        stopping.cancel();
    });
    Ok(())
}
