//! The one gate that every call passes: the policy, the mode, and the sandbox policy, which no rule loosens.

use std::{
    io,
    net::SocketAddr,
    path::{Path, PathBuf},
    sync::Arc,
};

use reasonix_base::{Redactor, files, files::resolve, paths::with_forward_slashes};
use reasonix_core::policy::{Endpoint, FileNames, HostVerdict, Policy, PolicyAction, PolicyVerdict, is_private};
use reasonix_network::ip_address;
use reasonix_proto::authority::{Confinement, Mode, Permit};
use reasonix_sandbox::{NetworkAccess, PathAccess, SandboxPolicy, home::SessionHome, other_shell};
use reasonix_workspace::{MAX_FILE_BYTES, ResolvedPath, Workspace, worktree::WorktreeManifest};
use reqwest::Url;

use crate::{access::CallAccess, output::Refusal};

/// All that decides one call, as things stand at that moment.
pub struct Gate {
    /// The folder that paths are relative to.
    pub workspace: Workspace,
    /// What the workspace has besides its files, if it is a goal's worktree.
    pub worktree: Option<Arc<WorktreeManifest>>,
    /// How much the session may do without asking.
    pub mode: Mode,
    /// The user's rules.
    pub policy: Policy,
    /// Which paths the session may write, may only read and may not see.
    pub sandbox_policy: SandboxPolicy,
    /// What confined commands have of the user's home folder.
    pub home: Option<Arc<SessionHome>>,
    /// The project's settings and the scripts of its hooks, which only a person's yes lets a file tool change.
    pub guarded: Vec<PathBuf>,
    /// What no checkpoint could bring back, as far as that is known for this call.
    pub irreplaceable: Vec<PathBuf>,
    /// Knows the provider keys, which no checkpoint may hold.
    pub redactor: Redactor,
    /// For a fetch, what the config and the registries say of its host.
    pub fetched_host: HostVerdict,
    /// The sandbox that commands get unless they leave it.
    pub sandbox: Confinement,
    /// Whether the workspace contains the user's home folder.
    pub holds_home: bool,
    /// A reason to ask before a write or a command, even in a mode that would not.
    pub caution: Option<&'static str>,
}

/// A call that nothing forbids.
pub struct ClearedCall {
    /// Where its paths lead. The tool uses these, so what was judged is what is touched.
    pub paths: Vec<ResolvedPath>,
    /// What confines it, if it runs a program.
    pub sandbox: Option<Confinement>,
    /// For a fetch that may run unasked, the addresses that its host was judged by.
    pub addresses: Option<Vec<SocketAddr>>,
    /// Whether it may run now.
    pub permission: Permission,
}

/// Whether a call that nothing forbids may run now.
pub enum Permission {
    /// It may, on the strength of this.
    Given(Permit),
    /// A person must agree first.
    Needed {
        /// The reason, for that person.
        why: String,
        /// The rules that would allow it from now on.
        always: Vec<String>,
    },
}

impl Gate {
    /// Decides on a call to `tool`. It fails if the call is forbidden, or if one of its paths cannot be resolved.
    pub fn judge(&self, tool: &str, access: &CallAccess) -> Result<ClearedCall, Refusal> {
        let mut paths = Vec::new();
        let mut sandbox = None;
        let mut file = |written: &str, resolved: io::Result<ResolvedPath>| {
            let path = resolved.map_err(|error| Refusal::mistake(format!("cannot find {written}: {error}.")))?;
            paths.push(path.clone());
            Ok::<_, Refusal>(self.file_names(&path, vec![self.workspace.name_as_written(written)]))
        };
        let action = match *access {
            CallAccess::Reads(path) => PolicyAction::Read { tool, file: file(path, self.workspace.resolve(path))? },
            CallAccess::Writes(path) => {
                PolicyAction::Write { tool, files: vec![file(path, self.workspace.resolve(path))?] }
            }
            CallAccess::Moves { from, to } => {
                let from = file(from, self.workspace.resolve_entry(from))?;
                let to = file(to, self.workspace.resolve_entry(to))?;
                PolicyAction::Write { tool, files: vec![from, to] }
            }
            CallAccess::Runs { line, outside_sandbox } => {
                let unconfined = self.why_unconfined(outside_sandbox);
                sandbox = Some(if unconfined.is_some() { Confinement::None } else { self.sandbox });
                PolicyAction::Command { line, unconfined }
            }
            CallAccess::Fetches(url) => return self.judge_fetch(url),
            CallAccess::ChangesMemory(subject) => PolicyAction::ChangeMemory { tool, subject },
            CallAccess::Peer { group, subject, read_only, is_local } => {
                // It counts as a command outside the sandbox, so that its changes are tracked as a command's are.
                sandbox = (is_local && !read_only).then_some(Confinement::None);
                PolicyAction::Peer { tool, group, subject, read_only }
            }
            CallAccess::Uses(subject) => PolicyAction::Other { tool, subject },
            CallAccess::Nothing => PolicyAction::Other { tool, subject: "" },
        };
        let mut permission = permission_from(self.policy.judge(self.mode, &action, self.caution))?;
        // Rules are held against the line as bash would read it, and another shell reads these characters otherwise.
        if let (Permission::Given(Permit::Rule), CallAccess::Runs { line, .. }) = (&permission, access)
            && let Some(shell) = other_shell()
            && line.contains(|c| "'\"`^%$@#(){}\\".contains(c))
        {
            permission =
                Permission::Needed { why: format!("no rule can tell how {shell} would read it"), always: Vec::new() };
        }
        for path in &mut paths {
            match access {
                CallAccess::Reads(_) => path.real = self.readable(&path.real).ok_or_else(|| hidden(path))?,
                _ => self.check_writable(path)?,
            }
        }
        if matches!((&permission, &action), (Permission::Given(Permit::Mode), PolicyAction::Write { .. }))
            && self.mode != Mode::DangerFullAccess
            && let Some(why) = paths.iter().find_map(|path| self.why_write_needs_approval(path, access))
        {
            permission = Permission::Needed { why, always: action.rules_to_allow() };
        }
        Ok(ClearedCall { paths, sandbox, addresses: None, permission })
    }

    fn why_write_needs_approval(&self, path: &ResolvedPath, access: &CallAccess) -> Option<String> {
        if self.guarded.iter().any(|file| file.starts_with(&path.real)) {
            return Some(format!("{} holds the project's rules, or runs outside the sandbox", path.name));
        }
        let is_rewrite = matches!(access, CallAccess::Writes(_));
        let old = files::snapshot(&path.real, MAX_FILE_BYTES).ok().flatten().filter(|_| is_rewrite)?;
        self.redactor
            .finds_key_in_bytes(&old.0)
            .then(|| format!("{} holds a provider key, so no checkpoint could bring it back", path.name))
    }

    /// The host and the port of a URL that is to be fetched.
    pub fn endpoint_of(url: &str) -> Option<Endpoint> {
        let url: Url = url.trim().parse().ok()?;
        Some(Endpoint::new(url.host_str()?, url.port_or_known_default()?))
    }

    fn judge_fetch(&self, url: &str) -> Result<ClearedCall, Refusal> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        };
        let url = url.trim().parse().ok().filter(is_plain).ok_or_else(|| {
            Refusal::mistake("give a URL that starts with http:// or https:// and has no login in it.")
        })?;
        if self.sandbox_policy.network == NetworkAccess::Off && self.mode != Mode::DangerFullAccess {
            return Err(Refusal::forbidden("the network is off for this session.".into()));
        }
        let mut verdict = self.verdict_on(&url, ip_address(&url).is_some_and(is_private));
        let mut addresses = None;
        // Looking a name up already sends that name out, so it is done only if the rules allow the fetch.
        if matches!(verdict, PolicyVerdict::Allow(_)) {
            let found = url.socket_addrs(|| None).unwrap_or_default();
            verdict = self.verdict_on(&url, found.iter().any(|address| is_private(address.ip())));
            addresses = Some(found);
        }
        Ok(ClearedCall { paths: Vec::new(), sandbox: None, addresses, permission: permission_from(verdict)? })
    }

    fn verdict_on(&self, url: &Url, is_private: bool) -> PolicyVerdict {
        let origin = url.origin().ascii_serialization();
        let host = url.host_str().unwrap_or_default().trim_end_matches('.');
        let is_named = self.fetched_host == HostVerdict::Named;
        let is_listed =
            is_named || self.fetched_host == HostVerdict::Covered || self.sandbox_policy.network == NetworkAccess::Open;
        self.policy.judge(
            self.mode,
            &PolicyAction::Fetch {
                url: url.as_str(),
                origin: &origin,
                host,
                is_private: is_private && !is_named,
                is_listed,
            },
            self.caution,
        )
    }

    /// Whether one of the user's `deny` or `ask` rules covers a URL. It is for a redirect within a site that has been
    /// cleared.
    pub(crate) fn has_rule_against(&self, url: &Url) -> bool {
        match self.verdict_on(url, false) {
            PolicyVerdict::Allow(_) => false,
            PolicyVerdict::Ask { always, .. } => always.is_empty(),
            PolicyVerdict::Deny { .. } => true,
        }
    }

    /// Why a command would run with no sandbox, if it would.
    fn why_unconfined(&self, models_reason: Option<&str>) -> Option<String> {
        if self.mode == Mode::DangerFullAccess {
            Some("the session has full access".into())
        } else if self.sandbox == Confinement::None {
            Some("there is no sandbox here, so it would run unconfined".into())
        } else {
            models_reason.map(|reason| format!("it would run outside the sandbox. The model's reason: {reason}"))
        }
    }

    /// The file that a command would get at this path, if it could read it.
    fn readable(&self, path: &Path) -> Option<PathBuf> {
        let temp = &self.sandbox_policy.temp;
        if self.mode == Mode::DangerFullAccess || path.starts_with(temp) {
            return Some(path.into());
        }
        if let Some(own) = self.sandbox_policy.own_version_of(path) {
            return Some(own);
        }
        if let Some(layer) = self.sandbox_policy.rule_for(&self.workspace.nominal(path)) {
            return (layer.access != PathAccess::Hidden).then(|| path.into());
        }
        // Under bubblewrap, a command's `/tmp` is the session's own temporary folder.
        if self.sandbox == Confinement::Bubblewrap
            && let Ok(inside) = path.strip_prefix("/tmp")
        {
            return resolve(&temp.join(inside)).ok().filter(|real| real.starts_with(temp));
        }
        let is_system = ["/proc", "/dev", "/run"].iter().any(|folder| path.starts_with(folder));
        (!is_system).then(|| path.into())
    }

    /// Whether `tool` may read a file with nobody asked. It is for the files that a search meets on its way.
    pub fn shows(&self, tool: &str, path: &Path) -> bool {
        if self.readable(path).is_none_or(|seen| seen != path) {
            return false;
        }
        if self.policy.deny.is_empty() && self.policy.ask.is_empty() {
            return true;
        }
        let action =
            PolicyAction::Read { tool, file: self.file_names(&self.workspace.name_path(path.into()), Vec::new()) };
        matches!(self.policy.judge(self.mode, &action, None), PolicyVerdict::Allow(_))
    }

    /// Fails if a move may not touch this path. It is for all that is inside a folder that is being moved.
    pub(crate) fn check_movable(&self, path: &ResolvedPath) -> Result<(), Refusal> {
        let action = PolicyAction::Write { tool: "move_file", files: vec![self.file_names(path, Vec::new())] };
        match self.policy.judge(self.mode, &action, None) {
            PolicyVerdict::Deny { why } => Err(Refusal::forbidden(format!("it would move {}, and {why}.", path.name))),
            _ => self.check_writable(path),
        }
    }

    fn check_writable(&self, path: &ResolvedPath) -> Result<(), Refusal> {
        if self.workspace.is_in_overlay(&path.real) {
            return Err(Refusal::mistake(format!(
                "{} is in a folder of dependencies, which only a command can change.",
                path.name
            )));
        } else if self.mode == Mode::DangerFullAccess {
            return Ok(());
        }
        let access = self.sandbox_policy.access(&path.real);
        if self.sandbox_policy.is_secret(&path.real) {
            return Err(hidden(path));
        }
        let name = &path.name;
        if path.real.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
            return Err(Refusal::forbidden(format!(
                "{name} is in .git, which only git may change, with outside_sandbox."
            )));
        }
        // Commands cannot write a guarded file. A file tool may, since that is put to a person.
        if access == PathAccess::Work || self.guarded.contains(&path.real) {
            return Ok(());
        } else if path.real.starts_with(self.workspace.root()) {
            return Err(Refusal::forbidden(format!("{name} is read-only in this session.")));
        }
        Err(Refusal::forbidden(format!(
            "{name} is outside the workspace, {}, so it cannot be written.",
            self.workspace.seen_root().display()
        )))
    }

    fn file_names(&self, path: &ResolvedPath, aliases: Vec<String>) -> FileNames {
        let absolute = with_forward_slashes(&self.workspace.as_in_checkout(&path.real));
        FileNames { absolute, relative: path.name.clone(), aliases }
    }
}

fn permission_from(verdict: PolicyVerdict) -> Result<Permission, Refusal> {
    match verdict {
        PolicyVerdict::Deny { why } => {
            Err(Refusal::forbidden(format!("{why}. Do not try to do the same another way.")))
        }
        PolicyVerdict::Allow(permit) => Ok(Permission::Given(permit)),
        PolicyVerdict::Ask { why, always } => Ok(Permission::Needed { why, always }),
    }
}

fn hidden(path: &ResolvedPath) -> Refusal {
    Refusal::forbidden(format!(
        "the sandbox hides {}. Do not try to reach it another way: the user can open it with allow_read.",
        path.name
    ))
}
