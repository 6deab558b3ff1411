//! The daemon's way into a loopback that a session has to itself.
//!
//! A socket belongs for good to the network that it was made in. So the runner makes one, and the daemon listens or
//! connects with it.

use std::{
    fs::File,
    io,
    net::{IpAddr, SocketAddr},
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
    sync::Weak,
    time::Duration,
};

use reasonix_base::blocking;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio_util::sync::CancellationToken;

use super::{handles, handles::RunnerRequest, start_runner::Runner};

const REPLY_TIMEOUT: Duration = Duration::from_secs(10);
/// The state of a listening socket, in the kernel's tables.
const LISTENING: &str = "0A";

/// The loopback of one runner's commands. It does not keep that runner going.
#[derive(Clone)]
pub struct Loopback {
    pub(super) runner: Weak<Runner>,
    /// It is cancelled when the runner is let go.
    pub ended: CancellationToken,
}

impl PartialEq for Loopback {
    fn eq(&self, other: &Self) -> bool {
        self.runner.ptr_eq(&other.runner)
    }
}

impl Loopback {
    /// Takes the connections that commands make to `address`.
    pub async fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        let socket = self.socket_for(address.ip()).await?;
        socket.bind(address)?;
        socket.listen(1024)
    }

    /// Connects to a server that a command has started.
    pub async fn connect(&self, address: SocketAddr) -> io::Result<TcpStream> {
        self.socket_for(address.ip()).await?.connect(address).await
    }

    /// The TCP ports that anything listens on.
    pub async fn listening_ports(&self) -> Vec<u16> {
        let mut tables = String::new();
        for request in [RunnerRequest::TcpTable4, RunnerRequest::TcpTable6] {
            tables.extend(self.ask(request).await.and_then(|table| io::read_to_string(File::from(table))));
        }
        // A line reads `NUMBER: ADDRESS:PORT ADDRESS:PORT STATE …`, in hexadecimal.
        let port_of = |line: &str| {
            let fields: Vec<&str> = line.split_whitespace().collect();
            u16::from_str_radix(fields.get(1)?.rsplit(':').next()?, 16)
                .ok()
                .filter(|_| fields.get(3) == Some(&LISTENING))
        };
        let mut ports: Vec<u16> = tables.lines().filter_map(port_of).collect();
        ports.sort_unstable();
        ports.dedup();
        ports
    }

    async fn socket_for(&self, address: IpAddr) -> io::Result<TcpSocket> {
        let request = if address.is_ipv4() { RunnerRequest::Socket4 } else { RunnerRequest::Socket6 };
        let socket = std::net::TcpStream::from(self.ask(request).await?);
        socket.set_nonblocking(true)?;
        Ok(TcpSocket::from_std_stream(socket))
    }

    async fn ask(&self, request: RunnerRequest) -> io::Result<OwnedFd> {
        let (our_end, runners_end) = UnixStream::pair()?;
        let runner = self.runner.upgrade().ok_or(io::ErrorKind::NotConnected)?;
        handles::send(&runner.socket, request, &[runners_end.as_fd()])?;
        drop((runners_end, runner));
        our_end.set_read_timeout(Some(REPLY_TIMEOUT))?;
        let reply = blocking(move || handles::receive(&our_end)).await;
        reply.and_then(|(_, mut handles)| handles.pop()).ok_or(io::ErrorKind::Unsupported.into())
    }
}
