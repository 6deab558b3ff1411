//! Has the kernel hold some of a command's system calls until another thread answers them. See `seccomp_unotify(2)`.
#![allow(unsafe_code)]

use std::{
    io,
    mem::offset_of,
    os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd},
};

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, seccomp_data, sock_filter};
use rustix::{
    event::{PollFd, PollFlags, poll},
    io::{Errno, retry_on_intr},
};

/// The flags with which programs open the far end of a new pseudo-terminal, and next to nothing else.
const TERMINAL_FLAGS: u32 = (libc::O_RDWR | libc::O_NOCTTY) as u32;
/// The older call for opening a file, which musl uses where there is one.
#[cfg(target_arch = "x86_64")]
const OLDER_OPEN: i64 = libc::SYS_open;
#[cfg(not(target_arch = "x86_64"))]
const OLDER_OPEN: i64 = -1;

/// A system call that a command's thread waits in.
#[derive(Clone, Copy)]
pub(super) struct HeldCall {
    id: u64,
    pub thread: u32,
    pub kind: CallKind,
}

/// What the thread has asked for. Each address is one in that thread's memory.
#[derive(Clone, Copy)]
pub(super) enum CallKind {
    Connect { socket: i32, address: u64, length: usize },
    Open { path_address: u64, flags: i32 },
}

/// The receiving end of the held calls of one command.
pub(super) struct HeldCalls(OwnedFd);

impl HeldCalls {
    /// From now on, holds this thread's calls to `connect` and those that may open a terminal, and the same calls of all
    /// that it starts. An earlier filter must have refused the calls of other architectures.
    pub fn hold_from_this_thread() -> io::Result<Self> {
        let step = |code: u32, k: u32| sock_filter { code: code as u16, jt: 0, jf: 0, k };
        let load = |offset: usize| step(BPF_LD | BPF_W | BPF_ABS, offset as u32);
        let argument = |nth: usize| load(offset_of!(seccomp_data, args) + nth * size_of::<u64>());
        // The two numbers say how many steps to skip if the value is equal, and if it is not.
        let compare = |value: u32, jt, jf| sock_filter { jt, jf, ..step(BPF_JMP | BPF_JEQ | BPF_K, value) };
        let mut steps = [
            load(offset_of!(seccomp_data, nr)),
            compare(libc::SYS_connect as u32, 7, 0),
            compare(libc::SYS_openat as u32, 0, 2),
            argument(2),
            step(BPF_JMP | libc::BPF_JA, 2),
            compare(OLDER_OPEN as u32, 0, 4),
            argument(1),
            step(BPF_ALU | BPF_AND | BPF_K, TERMINAL_FLAGS),
            compare(TERMINAL_FLAGS, 0, 1),
            step(BPF_RET | BPF_K, libc::SECCOMP_RET_USER_NOTIF),
            step(BPF_RET | BPF_K, libc::SECCOMP_RET_ALLOW),
        ];
        let program = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
        // With the second flag, a signal cannot make the thread repeat a call that is being carried out for it.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        rustix::thread::set_no_new_privs(true)?;
        // SAFETY: `program` and its steps outlive the call, which copies them.
        let listener = unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
        if listener < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the kernel has just opened this descriptor for us.
        Ok(Self(unsafe { OwnedFd::from_raw_fd(listener as i32) }))
    }

    /// Waits for a call. Returns `None` once no process is left that could make one.
    pub fn next(&self) -> Option<HeldCall> {
        loop {
            let mut wanted = [PollFd::new(&self.0, PollFlags::IN)];
            retry_on_intr(|| poll(&mut wanted, None)).ok()?;
            if !wanted[0].revents().contains(PollFlags::IN) {
                return None;
            }
            let data = seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
            let mut call = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
            // SAFETY: this request fills in that structure. It fails if the caller has been interrupted meanwhile.
            if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call) } == 0 {
                let [first, second, third, ..] = call.data.args;
                let kind = match i64::from(call.data.nr) {
                    libc::SYS_connect => {
                        CallKind::Connect { socket: first as i32, address: second, length: third as u32 as usize }
                    }
                    libc::SYS_openat => CallKind::Open { path_address: second, flags: third as i32 },
                    _ => CallKind::Open { path_address: first, flags: second as i32 },
                };
                return Some(HeldCall { id: call.id, thread: call.pid, kind });
            }
        }
    }

    /// Ends the call with this result, without the kernel carrying it out.
    pub fn answer(&self, call: HeldCall, result: Result<(), Errno>) {
        let error = result.err().map_or(0, |errno| -errno.raw_os_error());
        self.send(libc::seccomp_notif_resp { id: call.id, val: 0, error, flags: 0 });
    }

    /// Lets the kernel carry the call out, under the thread's own limits.
    pub fn let_through(&self, call: HeldCall) {
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        self.send(libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags });
    }

    /// Ends the call with a copy of `file` as its result. Of `open_flags`, only `O_CLOEXEC` has a bearing on the copy.
    pub fn answer_with_file(&self, call: HeldCall, file: BorrowedFd, open_flags: i32) {
        let copy = libc::seccomp_notif_addfd {
            id: call.id,
            flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
            srcfd: file.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: (open_flags & libc::O_CLOEXEC) as u32,
        };
        // SAFETY: this request only reads that structure.
        if unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &copy) } < 0 {
            self.answer(call, Err(Errno::MFILE));
        }
    }

    fn send(&self, answer: libc::seccomp_notif_resp) {
        // SAFETY: this request only reads that structure. It fails if the caller is gone, and then nobody waits.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) };
    }
}
