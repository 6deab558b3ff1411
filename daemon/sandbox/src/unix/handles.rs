//! Passes open files and sockets between the daemon and a runner.

use std::{
    io,
    io::{IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
};

use rustix::{
    io::{FdFlags, fcntl_setfd, retry_on_intr},
    net::{
        RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
        recvmsg, sendmsg,
    },
};

/// What the daemon wants of a runner. The first handle that comes with it is a socket for the answer.
#[derive(Clone, Copy, PartialEq, Eq, strum::FromRepr)]
#[repr(u8)]
pub(super) enum RunnerRequest {
    /// To fork a supervisor. The other handles are the command's streams.
    Command,
    Socket4,
    Socket6,
    /// To open the kernel's list of its network's TCP sockets.
    TcpTable4,
    TcpTable6,
}

pub(super) fn send(socket: impl AsFd, request: RunnerRequest, handles: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(handles));
    sendmsg(socket, &[IoSlice::new(&[request as u8])], &mut attached, SendFlags::DONTWAIT)?;
    Ok(())
}

/// Waits for what [`send`] sends. Returns `None` once the other end has closed the socket.
pub(super) fn receive(socket: impl AsFd) -> Option<(RunnerRequest, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(4))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let mut request = [0];
    #[cfg(target_os = "linux")]
    let flags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = RecvFlags::empty();
    retry_on_intr(|| recvmsg(&socket, &mut [IoSliceMut::new(&mut request)], &mut attached, flags)).ok()?;
    let RecvAncillaryMessage::ScmRights(handles) = attached.drain().next()? else { return None };
    let handles: Vec<OwnedFd> = handles.collect();
    for handle in &handles {
        fcntl_setfd(handle, FdFlags::CLOEXEC).ok()?;
    }
    Some((RunnerRequest::from_repr(request[0])?, handles))
}
