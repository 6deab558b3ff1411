//! A sandbox policy as Landlock rules and seccomp filters, for machines where bubblewrap cannot run.

mod broker;
mod notifications;
mod seccomp;

use std::{error::Error, fs, path::Path};

use landlock::{
    ABI, Access as _, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, NetPort, PathBeneath, PathFd, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetStatus, Scope,
};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};

pub(super) use self::broker::Broker;
use crate::{path_rule::PathAccess, policy::SandboxPolicy, settings::NetworkAccess};

/// The version of Landlock in Linux 6.2. Earlier ones let any file be truncated.
const MINIMUM_ABI: ABI = ABI::V3;
/// The devices that commands may write.
const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/shm"];
/// The folder of all pseudo-terminals, the user's own among them.
const TERMINALS: &str = "/dev/pts";

/// What becomes of a confined process's Unix sockets and pseudo-terminals.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SocketsAndTerminals {
    Refused,
    /// The process may use any of them, so it must start all other programs through a [`Broker`].
    Brokered,
}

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

/// Whether it can keep a process from the abstract sockets of other processes, which takes Linux 6.12.
fn can_close_abstract_sockets() -> bool {
    empty_ruleset().and_then(|ruleset| ruleset.scope(Scope::AbstractUnixSocket)).and_then(Ruleset::create).is_ok()
}

/// Cuts this process off from abstract sockets, such as X11's, which have no path that a mount could cover. It does
/// nothing before Linux 6.12.
pub(super) fn close_abstract_sockets() {
    let _ = Ruleset::default()
        .scope(Scope::AbstractUnixSocket)
        .and_then(Ruleset::create)
        .and_then(RulesetCreated::restrict_self);
}

/// Confines this process, which must have one thread, and all that it starts. None of them can use a Unix socket or a
/// pseudo-terminal.
pub(super) fn confine(policy: &SandboxPolicy) -> Result<(), Box<dyn Error>> {
    restrict(policy, SocketsAndTerminals::Refused)
}

/// Confines a runner, which must have one thread. If a broker is returned, every command must be started through it.
pub(super) fn confine_runner(policy: SandboxPolicy) -> Result<Option<Broker>, Box<dyn Error>> {
    if !Broker::is_possible() {
        return confine(&policy).map(|()| None);
    }
    restrict(&policy, SocketsAndTerminals::Brokered)?;
    Ok(Some(Broker::new(policy, all_but_terminals()?, can_close_abstract_sockets())))
}

/// A further layer of rules, which takes away nothing but the pseudo-terminals.
fn all_but_terminals() -> Result<RulesetCreated, Box<dyn Error>> {
    // A layer that says nothing of moving files between folders forbids it.
    let rights = AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Refer;
    let mut ruleset =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(rights)?.create()?;
    allow_around(&mut ruleset, &[Path::new(TERMINALS)], Path::new("/"), rights)?;
    // In a container, this is a link into the folder of terminals.
    allow(&mut ruleset, Path::new("/dev/ptmx"), rights)?;
    Ok(ruleset)
}

fn restrict(policy: &SandboxPolicy, sockets_and_terminals: SocketsAndTerminals) -> Result<(), Box<dyn Error>> {
    let network =
        if policy.network == NetworkAccess::Listed && !can_limit_ports() { NetworkAccess::Off } else { policy.network };
    let mut handled = empty_ruleset()?;
    if network == NetworkAccess::Listed {
        handled = handled.handle_access(AccessNet::ConnectTcp)?;
    }
    let mut ruleset = handled
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::Signal | Scope::AbstractUnixSocket)?
        .create()?;
    if network == NetworkAccess::Listed {
        for port in &policy.local_ports {
            (&mut ruleset).add_rule(NetPort::new(*port, AccessNet::ConnectTcp))?;
        }
    }
    let read = AccessFs::from_read(MINIMUM_ABI);
    let write = AccessFs::from_all(MINIMUM_ABI) & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    // A right cannot be taken back further down the tree, so the names in hidden folders can be listed too.
    allow(&mut ruleset, Path::new("/"), AccessFs::ReadDir.into())?;
    let hidden = policy.rules.iter().filter(|rule| rule.access == PathAccess::Hidden).map(|rule| &*rule.path);
    let hidden: Vec<&Path> = hidden.chain([Path::new(TERMINALS)]).collect();
    allow_around(&mut ruleset, &hidden, Path::new("/"), read)?;
    for rule in policy.rules.iter().filter(|rule| rule.access != PathAccess::Hidden) {
        let rights = if rule.access > PathAccess::Cache { read } else { write };
        allow_around(&mut ruleset, &hidden, &rule.path, rights)?;
    }
    for path in DEVICES.iter().map(Into::into).chain(policy.own_folders()) {
        allow(&mut ruleset, &path, write)?;
    }
    if sockets_and_terminals == SocketsAndTerminals::Brokered {
        allow(&mut ruleset, Path::new(TERMINALS), write)?;
    }
    if ruleset.restrict_self()?.ruleset == RulesetStatus::NotEnforced {
        return Err("the kernel does not enforce Landlock".into());
    }
    let none = CapabilitySet::empty();
    set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    seccomp::refuse_sockets(network, sockets_and_terminals)
}

/// Allows `rights` on `path`, except on what is `hidden` below it. Landlock's rules only add rights, so a folder with
/// something hidden in it is allowed entry by entry.
fn allow_around(
    ruleset: &mut RulesetCreated,
    hidden: &[&Path],
    path: &Path,
    rights: BitFlags<AccessFs>,
) -> Result<(), Box<dyn Error>> {
    match hidden.iter().find(|hidden| hidden.starts_with(path)) {
        None => allow(ruleset, path, rights),
        Some(hidden) if *hidden == path => Ok(()),
        Some(_) => {
            let entries = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
            for entry in entries.filter(|entry| !entry.is_symlink()) {
                allow_around(ruleset, hidden, &entry, rights)?;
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
