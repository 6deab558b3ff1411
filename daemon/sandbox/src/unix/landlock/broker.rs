//! Lets a command under Landlock use its own Unix sockets and pseudo-terminals, and nobody else's.
//!
//! Landlock can tell neither apart from the user's. So the kernel holds the command's calls, and its supervisor makes
//! them in its place. The supervisor is under the same policy, and works on its own copy of each argument, so a command
//! gains nothing by changing an argument after it has been looked at.
#![allow(unsafe_code)]

use std::{
    error::Error,
    ffi::{CStr, OsStr},
    fs::{self, File},
    io,
    os::{
        fd::{AsFd, AsRawFd, OwnedFd},
        unix::{ffi::OsStrExt, fs::FileExt},
    },
    path::{Path, PathBuf},
    process::{Child, Command},
    sync::Arc,
    thread,
};

use landlock::RulesetCreated;
use rustix::{
    fs::{Mode, OFlags, open},
    io::Errno,
    net::{SocketAddrUnix, connect},
    process::{Pid, PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open},
};

use super::{
    TERMINALS,
    notifications::{CallKind, HeldCall, HeldCalls},
    seccomp,
};
use crate::{path_rule::PathAccess, platform::process_table::ProcessTable, policy::SandboxPolicy};

/// Starts commands, and serves their held calls.
pub struct Broker {
    policy: SandboxPolicy,
    all_but_terminals: RulesetCreated,
    /// Whether the kernel keeps the whole sandbox from the abstract sockets of others. If not, no such socket is reached.
    are_abstract_sockets_confined: bool,
}

impl Broker {
    /// Whether a supervisor could take a command's descriptors and hold its calls. Containers often forbid the first.
    pub(super) fn is_possible() -> bool {
        let tracing_limit = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
        let can_hold_calls = || HeldCalls::hold_from_this_thread().is_ok();
        ["", "0", "1"].contains(&tracing_limit.trim())
            && copy_descriptor(getpid(), 0).is_ok()
            && thread::spawn(can_hold_calls).join().unwrap_or(false)
    }

    pub(super) fn new(
        policy: SandboxPolicy,
        all_but_terminals: RulesetCreated,
        are_abstract_sockets_confined: bool,
    ) -> Self {
        Self { policy, all_but_terminals, are_abstract_sockets_confined }
    }

    /// Starts `command`, and serves it on other threads for as long as any of its processes lives.
    pub fn start(self, mut command: Command) -> io::Result<Child> {
        let all_but_terminals = self.all_but_terminals.try_clone()?;
        // These limits bind only the thread that takes them on, and what that thread starts.
        let confine = || -> Result<HeldCalls, Box<dyn Error>> {
            all_but_terminals.restrict_self()?;
            let calls = HeldCalls::hold_from_this_thread()?;
            seccomp::refuse_ways_around_broker().map(|()| calls)
        };
        let starter = thread::Builder::new().spawn(move || {
            let calls = confine().map_err(|error| io::Error::other(error.to_string()))?;
            command.spawn().map(|child| (child, calls))
        });
        let (child, calls) = starter?.join().map_err(|_| io::ErrorKind::Other)??;
        thread::Builder::new().spawn(move || Arc::new(self).serve(Arc::new(calls)))?;
        Ok(child)
    }

    fn serve(self: Arc<Self>, calls: Arc<HeldCalls>) {
        while let Some(call) = calls.next() {
            let (broker, own_calls) = (self.clone(), calls.clone());
            // Connecting can take long, and must not hold up the command's other threads.
            if thread::Builder::new().spawn(move || broker.carry_out(call, &own_calls)).is_err() {
                calls.answer(call, Err(Errno::AGAIN));
            }
        }
    }

    fn carry_out(&self, call: HeldCall, calls: &HeldCalls) {
        let caller = Caller(PathBuf::from(format!("/proc/{}", call.thread)));
        match call.kind {
            CallKind::Connect { socket, address, length } => {
                calls.answer(call, self.connect_for(&caller, socket, address, length));
            }
            CallKind::Open { path_address, flags } => match open_own_terminal(&caller, path_address, flags) {
                Some(terminal) => calls.answer_with_file(call, terminal.as_fd(), flags),
                None => calls.let_through(call),
            },
        }
    }

    fn connect_for(&self, caller: &Caller, socket: i32, address: u64, length: usize) -> Result<(), Errno> {
        if length > size_of::<libc::sockaddr_storage>() {
            return Err(Errno::INVAL);
        }
        let socket = copy_descriptor(caller.process().ok_or(Errno::PERM)?, socket)?;
        let address = caller.read(address, length).filter(|bytes| bytes.len() == length).ok_or(Errno::FAULT)?;
        match address.strip_prefix(&(libc::AF_UNIX as libc::sa_family_t).to_ne_bytes()) {
            Some([0, ..]) if !self.are_abstract_sockets_confined => Err(Errno::PERM),
            Some([0, ..]) | None => connect_to_raw_address(&socket, &address),
            Some(path) => {
                let path = OsStr::from_bytes(path.split(|byte| *byte == 0).next().unwrap_or_default());
                // The file is opened once, so the one that is judged is the one that is connected to.
                let file = open(caller.0.join("cwd").join(path), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
                let link = format!("/proc/self/fd/{}", file.as_raw_fd());
                if !fs::read_link(&link).is_ok_and(|real| self.may_write(&real)) {
                    return Err(Errno::PERM);
                }
                connect(&socket, &SocketAddrUnix::new(link)?)
            }
        }
    }

    /// A socket counts as a command's own if it is where commands could have made it.
    fn may_write(&self, path: &Path) -> bool {
        self.policy.own_folders().any(|folder| path.starts_with(folder))
            || self.policy.access(path) <= PathAccess::Cache
    }
}

/// The folder in `/proc` of the thread that made a call.
struct Caller(PathBuf);

impl Caller {
    fn process(&self) -> Option<Pid> {
        let status = fs::read(self.0.join("status")).ok()?;
        let status = String::from_utf8_lossy(&status);
        Pid::from_raw(status.lines().find_map(|line| line.strip_prefix("Tgid:"))?.trim().parse().ok()?)
    }

    /// Up to `length` bytes of the thread's memory.
    fn read(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length];
        let count = File::open(self.0.join("mem")).ok()?.read_at(&mut bytes, address).ok()?;
        bytes.truncate(count);
        Some(bytes)
    }
}

fn copy_descriptor(process: Pid, descriptor: i32) -> Result<OwnedFd, Errno> {
    pidfd_getfd(pidfd_open(process, PidfdFlags::empty())?, descriptor, PidfdGetfdFlags::empty())
}

fn connect_to_raw_address(socket: &OwnedFd, address: &[u8]) -> Result<(), Errno> {
    // SAFETY: the kernel copies no more than the slice's bytes, whatever their alignment.
    if unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as libc::socklen_t) } == 0 {
        return Ok(());
    }
    Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO))
}

/// Opens the file that the caller names, if that is a terminal whose other end one of the command's processes holds.
fn open_own_terminal(caller: &Caller, path_address: u64, flags: i32) -> Option<OwnedFd> {
    let bytes = caller.read(path_address, 32)?;
    let path = CStr::from_bytes_until_nul(&bytes).ok()?.to_str().ok()?;
    let number: u32 = path.strip_prefix(TERMINALS)?.strip_prefix('/')?.parse().ok()?;
    let sign = format!("tty-index:\t{number}");
    let holds_other_end = |process: &Path| {
        let descriptions = fs::read_dir(process.join("fdinfo")).into_iter().flatten().flatten();
        descriptions
            .filter_map(|description| fs::read_to_string(description.path()).ok())
            .any(|description| description.lines().any(|line| line == sign))
    };
    let is_own = holds_other_end(&caller.0)
        || (ProcessTable::read().descendants_of(std::process::id()).iter())
            .any(|process| holds_other_end(Path::new(&format!("/proc/{}", process.id))));
    if !is_own {
        return None;
    }
    let blocking = OFlags::from_bits_retain(flags as u32) & OFlags::NONBLOCK;
    open(path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC | blocking, Mode::empty()).ok()
}
