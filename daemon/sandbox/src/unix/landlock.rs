//! A sandbox policy as Landlock rules and a seccomp filter, for machines where bubblewrap cannot run.

use std::{collections::BTreeMap, error::Error, fs, path::Path};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetStatus, Scope,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::{path_rule::PathAccess, policy::SandboxPolicy};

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
    let mut ruleset = empty_ruleset()?.set_compatibility(CompatLevel::BestEffort).scope(Scope::Signal)?.create()?;
    let read = AccessFs::from_read(MINIMUM_ABI);
    let write = AccessFs::from_all(MINIMUM_ABI) & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    // A right cannot be taken back further down the tree, so the names in hidden folders can be listed too.
    allow(&mut ruleset, Path::new("/"), AccessFs::ReadDir.into())?;
    allow_around_hidden(&mut ruleset, policy, Path::new("/"), read)?;
    for rule in policy.rules.iter().filter(|rule| rule.access != PathAccess::Hidden) {
        let rights = if rule.access == PathAccess::Read { read } else { write };
        allow_around_hidden(&mut ruleset, policy, &rule.path, rights)?;
    }
    for path in DEVICES.iter().map(Path::new).chain([policy.temp.as_path()]) {
        allow(&mut ruleset, path, write)?;
    }
    if ruleset.restrict_self()?.ruleset == RulesetStatus::NotEnforced {
        return Err("the kernel does not enforce Landlock".into());
    }
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    Ok(seccompiler::apply_filter(&socket_filter(policy)?)?)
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

/// A filter that refuses Unix sockets, and with the network off all sockets. On most kernels, Landlock lets a command
/// connect to any socket file, the daemon's included.
fn socket_filter(policy: &SandboxPolicy) -> Result<BpfProgram, Box<dyn Error>> {
    let is_unix = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::AF_UNIX as u64)?;
    // An empty list of rules matches every use of a system call.
    let sockets = if policy.network { vec![SeccompRule::new(vec![is_unix])?] } else { Vec::new() };
    // io_uring opens sockets without the system call, and x86-64 has a second number for each call.
    const X32: i64 = 0x4000_0000;
    let always = [libc::SYS_io_uring_setup, libc::SYS_io_uring_setup | X32, libc::SYS_socket | X32]
        .map(|call| (call, Vec::new()));
    let refused: BTreeMap<i64, Vec<SeccompRule>> = always.into_iter().chain([(libc::SYS_socket, sockets)]).collect();
    let filter = SeccompFilter::new(
        refused,
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(filter.try_into()?)
}
