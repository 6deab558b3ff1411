//! A sandbox policy as Landlock rules and a seccomp filter, for machines where bubblewrap cannot run.

use std::{collections::BTreeMap, error::Error, fs, path::Path};

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, NetPort, PathBeneath, PathFd, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetStatus, Scope,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::{path_rule::PathAccess, policy::SandboxPolicy, settings::NetworkAccess};

/// The version of Landlock in Linux 6.2. Earlier ones let any file be truncated.
const MINIMUM_ABI: ABI = ABI::V3;
/// The devices that commands may write.
const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/shm"];

fn empty_ruleset() -> Result<Ruleset, landlock::RulesetError> {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::from_all(MINIMUM_ABI))
}

/// Whether this kernel has Landlock, in a version that is recent enough.
pub(super) fn is_available() -> bool {
    empty_ruleset().and_then(Ruleset::create).is_ok()
}

/// Whether it can limit the ports that are connected to, which takes Linux 6.7.
pub(super) fn can_limit_ports() -> bool {
    empty_ruleset().and_then(|ruleset| ruleset.handle_access(AccessNet::ConnectTcp)).and_then(Ruleset::create).is_ok()
}

/// Cuts this process off from abstract sockets, such as X11's, which have no path that a mount could cover. It does
/// nothing before Linux 6.12.
pub(super) fn close_abstract_sockets() {
    let _ = Ruleset::default()
        .scope(Scope::AbstractUnixSocket)
        .and_then(Ruleset::create)
        .and_then(RulesetCreated::restrict_self);
}

/// Confines this process, which must have one thread, and all that it starts.
pub(super) fn confine(policy: &SandboxPolicy) -> Result<(), Box<dyn Error>> {
    let network =
        if policy.network == NetworkAccess::Listed && !can_limit_ports() { NetworkAccess::Off } else { policy.network };
    let mut handled = empty_ruleset()?;
    if network == NetworkAccess::Listed {
        handled = handled.handle_access(AccessNet::ConnectTcp)?;
    }
    let mut ruleset = handled.set_compatibility(CompatLevel::BestEffort).scope(Scope::Signal)?.create()?;
    if network == NetworkAccess::Listed {
        for port in &policy.local_ports {
            (&mut ruleset).add_rule(NetPort::new(*port, AccessNet::ConnectTcp))?;
        }
    }
    let read = AccessFs::from_read(MINIMUM_ABI);
    let write = AccessFs::from_all(MINIMUM_ABI) & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    // A right cannot be taken back further down the tree, so the names in hidden folders can be listed too.
    allow(&mut ruleset, Path::new("/"), AccessFs::ReadDir.into())?;
    allow_around_hidden(&mut ruleset, policy, Path::new("/"), read)?;
    for rule in policy.rules.iter().filter(|rule| rule.access != PathAccess::Hidden) {
        let rights = if rule.access > PathAccess::Cache { read } else { write };
        allow_around_hidden(&mut ruleset, policy, &rule.path, rights)?;
    }
    let own_home = policy.home.as_ref().map(|home| home.own());
    for path in DEVICES.iter().map(Path::new).chain([policy.temp.as_path()]).chain(own_home.as_deref()) {
        allow(&mut ruleset, path, write)?;
    }
    if ruleset.restrict_self()?.ruleset == RulesetStatus::NotEnforced {
        return Err("the kernel does not enforce Landlock".into());
    }
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    Ok(seccompiler::apply_filter(&socket_filter(network)?)?)
}

/// Allows `rights` on `path`, except on what the policy hides below it. Landlock's rules only add rights, so a folder
/// with something hidden in it is allowed entry by entry.
fn allow_around_hidden(
    ruleset: &mut RulesetCreated,
    policy: &SandboxPolicy,
    path: &Path,
    rights: BitFlags<AccessFs>,
) -> Result<(), Box<dyn Error>> {
    let mut hidden =
        policy.rules.iter().filter(|rule| rule.access == PathAccess::Hidden && rule.path.starts_with(path));
    match hidden.next() {
        None => allow(ruleset, path, rights),
        Some(rule) if rule.path == path => Ok(()),
        Some(_) => {
            let entries = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
            for entry in entries.filter(|entry| !entry.is_symlink()) {
                allow_around_hidden(ruleset, policy, &entry, rights)?;
            }
            Ok(())
        }
    }
}

fn allow(ruleset: &mut RulesetCreated, path: &Path, rights: BitFlags<AccessFs>) -> Result<(), Box<dyn Error>> {
    // A path that cannot be opened here could not be opened by a command either.
    if let Ok(handle) = PathFd::new(path) {
        let rights = if path.is_dir() { rights } else { rights & AccessFs::from_file(MINIMUM_ABI) };
        ruleset.add_rule(PathBeneath::new(handle, rights))?;
    }
    Ok(())
}

/// A filter that refuses the sockets which Landlock cannot limit. On most kernels it lets a command connect to any socket
/// file, the daemon's included, and it knows of no protocol but TCP.
fn socket_filter(network: NetworkAccess) -> Result<BpfProgram, Box<dyn Error>> {
    use SeccompCmpOp::{Eq, MaskedEq, Ne};
    let rule = |conditions: &[(u8, SeccompCmpOp, libc::c_int)]| {
        let conditions = conditions.iter().map(|(argument, test, value)| {
            SeccompCondition::new(*argument, SeccompCmpArgLen::Dword, test.clone(), *value as u64)
        });
        SeccompRule::new(conditions.collect::<Result<_, _>>()?)
    };
    // io_uring opens sockets without the system call. An empty list of rules matches every use of a call.
    let mut refused = BTreeMap::from([(libc::SYS_io_uring_setup, Vec::new()), (libc::SYS_socket, Vec::new())]);
    match network {
        NetworkAccess::Off => {}
        NetworkAccess::Open => drop(refused.insert(libc::SYS_socket, vec![rule(&[(0, Eq, libc::AF_UNIX)])?])),
        NetworkAccess::Listed => {
            // Netlink only tells a program of this machine's own addresses.
            let mut sockets =
                vec![rule(&[(0, Ne, libc::AF_INET), (0, Ne, libc::AF_INET6), (0, Ne, libc::AF_NETLINK)])?];
            for family in [libc::AF_INET, libc::AF_INET6] {
                sockets.push(rule(&[(0, Eq, family), (2, Ne, 0), (2, Ne, libc::IPPROTO_TCP)])?);
                // The type of a stream is 1, so each other type has one of these bits.
                for bit in [2, 4, 8] {
                    sockets.push(rule(&[(0, Eq, family), (1, MaskedEq(bit as u64), bit)])?);
                }
            }
            refused.insert(libc::SYS_socket, sockets);
            // TCP Fast Open connects without the call that Landlock looks at.
            for (call, flags) in [(libc::SYS_sendto, 3), (libc::SYS_sendmsg, 2), (libc::SYS_sendmmsg, 3)] {
                refused.insert(call, vec![rule(&[(flags, MaskedEq(libc::MSG_FASTOPEN as u64), libc::MSG_FASTOPEN)])?]);
            }
        }
    }
    // x86-64 has a second number for each call, and for those that send messages it is 518 and 538.
    const X32: i64 = 0x4000_0000;
    let second_numbers: Vec<i64> = refused.keys().chain(&[518, 538]).map(|call| call | X32).collect();
    refused.extend(second_numbers.into_iter().map(|call| (call, Vec::new())));
    let filter = SeccompFilter::new(
        refused,
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(filter.try_into()?)
}
