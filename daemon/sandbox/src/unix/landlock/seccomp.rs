//! Refuses the system calls that Landlock cannot limit.

use std::{collections::BTreeMap, error::Error, ffi::c_int};

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen,
    SeccompCmpOp::{self, Eq, MaskedEq, Ne},
    SeccompCondition, SeccompFilter, SeccompRule,
};

use super::SocketsAndTerminals;
use crate::settings::NetworkAccess;

/// The bits of a socket's type that are not flags.
const SOCKET_TYPE_BITS: u64 = 0xf;
/// x86-64 has a second set of system calls, whose numbers have this bit.
const X32: i64 = 0x4000_0000;
/// The calls of that set which have numbers of their own: `ioctl`, `sendmsg` and `sendmmsg`.
const X32_ONLY: [i64; 3] = [514, 518, 538];

/// Each refused call, with the uses of it that are refused. An empty list stands for every use.
type RefusedCalls = BTreeMap<i64, Vec<SeccompRule>>;

/// Refuses the sockets that Landlock cannot limit. On most kernels it lets a command connect to any socket file, the
/// daemon's included, and it knows of no protocol but TCP.
pub(super) fn refuse_sockets(network: NetworkAccess, unix: SocketsAndTerminals) -> Result<(), Box<dyn Error>> {
    let mut sockets = match unix {
        SocketsAndTerminals::Refused => vec![rule(&[(0, Eq, libc::AF_UNIX)])?],
        // A datagram can be sent to any socket file without connecting, so a broker would not see it.
        SocketsAndTerminals::Brokered => [libc::SOCK_DGRAM, libc::SOCK_RAW]
            .into_iter()
            .map(|kind| rule(&[(0, Eq, libc::AF_UNIX), (1, MaskedEq(SOCKET_TYPE_BITS), kind)]))
            .collect::<Result<_, _>>()?,
    };
    // io_uring opens and connects sockets without the system calls.
    let mut refused = RefusedCalls::from([(libc::SYS_io_uring_setup, Vec::new())]);
    match network {
        NetworkAccess::Open => {}
        NetworkAccess::Off => sockets.push(rule(&[(0, Ne, libc::AF_UNIX)])?),
        NetworkAccess::Listed => {
            // Netlink only tells a program of this machine's own addresses.
            let families = [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
            sockets.push(rule(&families.map(|family| (0, Ne, family)))?);
            for family in [libc::AF_INET, libc::AF_INET6] {
                sockets.push(rule(&[(0, Eq, family), (2, Ne, 0), (2, Ne, libc::IPPROTO_TCP)])?);
                // The type of a stream is 1, so each other type has one of these bits.
                for bit in [2, 4, 8] {
                    sockets.push(rule(&[(0, Eq, family), (1, MaskedEq(bit as u64), bit)])?);
                }
            }
            // TCP Fast Open connects without the call that Landlock looks at.
            for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
                refused.insert(call, vec![rule(&[(flags, MaskedEq(libc::MSG_FASTOPEN as u64), libc::MSG_FASTOPEN)])?]);
            }
        }
    }
    refused.insert(libc::SYS_socket, sockets);
    apply(refused)
}

/// Leaves this thread, and all that it starts, no way around its broker.
pub(super) fn refuse_ways_around_broker() -> Result<(), Box<dyn Error>> {
    let new_listener = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    apply(RefusedCalls::from([
        // A command that had ended its supervisor could otherwise answer its own calls.
        (libc::SYS_seccomp, vec![rule(&[(1, MaskedEq(new_listener), new_listener as c_int)])?]),
        // On this error, libraries go on to open a terminal by its name, which the broker sees.
        (libc::SYS_ioctl, vec![rule(&[(1, Eq, libc::TIOCGPTPEER as c_int)])?]),
        (libc::SYS_connect | X32, Vec::new()),
    ]))
}

/// Matches a call if each of these tests holds for the argument that it numbers.
fn rule(conditions: &[(u8, SeccompCmpOp, c_int)]) -> Result<SeccompRule, BackendError> {
    let conditions = conditions.iter().map(|(argument, test, value)| {
        SeccompCondition::new(*argument, SeccompCmpArgLen::Dword, test.clone(), *value as u64)
    });
    SeccompRule::new(conditions.collect::<Result<_, _>>()?)
}

fn apply(mut refused: RefusedCalls) -> Result<(), Box<dyn Error>> {
    let second_numbers: Vec<i64> = refused.keys().chain(&X32_ONLY).map(|call| call | X32).collect();
    refused.extend(second_numbers.into_iter().map(|call| (call, Vec::new())));
    let filter = SeccompFilter::new(
        refused,
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
