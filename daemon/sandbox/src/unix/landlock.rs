//! Walls as Landlock rules and a seccomp filter, for machines where bubblewrap cannot run.

use std::{collections::BTreeMap, error::Error, fs, path::Path};

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetStatus, Scope,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::{PathAccess, SandboxPolicy};

/// Linux 6.2. Before it, Landlock let any file be truncated.
const NEEDED: ABI = ABI::V3;
const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/shm"];

fn ruleset() -> Result<Ruleset, landlock::RulesetError> {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::from_all(NEEDED))
}

pub fn is_available() -> bool {
    ruleset().and_then(Ruleset::create).is_ok()
}

/// Abstract sockets, such as X11's, have no path for a mount to cover. Linux 6.12 can wall them off.
pub fn close_abstract_sockets() {
    let _ = Ruleset::default()
        .scope(Scope::AbstractUnixSocket)
        .and_then(Ruleset::create)
        .and_then(RulesetCreated::restrict_self);
}

/// Confines this process, which must have one thread, and all that it starts.
pub fn confine(walls: &SandboxPolicy) -> Result<(), Box<dyn Error>> {
    let mut rules = ruleset()?.set_compatibility(CompatLevel::BestEffort).scope(Scope::Signal)?.create()?;
    let (read, write) =
        (AccessFs::from_read(NEEDED), AccessFs::from_all(NEEDED) & !(AccessFs::MakeChar | AccessFs::MakeBlock));
    // Rights cannot be taken back further down, so names in hidden folders can be listed, though nothing in them can be read.
    allow(&mut rules, Path::new("/"), AccessFs::ReadDir.into())?;
    allow_around_hidden(&mut rules, walls, Path::new("/"), read)?;
    for layer in walls.layers.iter().filter(|layer| layer.access != PathAccess::Hidden) {
        allow_around_hidden(
            &mut rules,
            walls,
            &layer.path,
            if layer.access == PathAccess::Read { read } else { write },
        )?;
    }
    DEVICES.iter().map(Path::new).chain([walls.temp.as_path()]).try_for_each(|path| allow(&mut rules, path, write))?;
    if rules.restrict_self()?.ruleset == RulesetStatus::NotEnforced {
        return Err("the kernel does not enforce Landlock".into());
    }
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    Ok(seccompiler::apply_filter(&socket_filter(walls.network)?)?)
}

/// Rules only add rights, so a folder with something hidden in it is allowed entry by entry.
fn allow_around_hidden(
    rules: &mut RulesetCreated,
    walls: &SandboxPolicy,
    path: &Path,
    rights: BitFlags<AccessFs>,
) -> Result<(), Box<dyn Error>> {
    let mut hidden =
        walls.layers.iter().filter(|layer| layer.access == PathAccess::Hidden && layer.path.starts_with(path));
    match hidden.next() {
        None => allow(rules, path, rights),
        Some(layer) if layer.path == path => Ok(()),
        Some(_) => {
            let mut entries = fs::read_dir(path)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path())
                .filter(|entry| !entry.is_symlink());
            entries.try_for_each(|entry| allow_around_hidden(rules, walls, &entry, rights))
        }
    }
}

fn allow(rules: &mut RulesetCreated, path: &Path, rights: BitFlags<AccessFs>) -> Result<(), Box<dyn Error>> {
    // What cannot be opened here could not be by a command either.
    if let Ok(handle) = PathFd::new(path) {
        rules.add_rule(PathBeneath::new(
            handle,
            if path.is_dir() { rights } else { rights & AccessFs::from_file(NEEDED) },
        ))?;
    }
    Ok(())
}

/// Landlock on most kernels lets a command connect to any socket file, the daemon's included. So it gets no Unix sockets.
fn socket_filter(network: bool) -> Result<BpfProgram, Box<dyn Error>> {
    let is_unix = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::AF_UNIX as u64)?;
    // No rule means every call.
    let sockets = if network { vec![SeccompRule::new(vec![is_unix])?] } else { Vec::new() };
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
