//! The one gate that every call passes: first the walls, which no rule moves, then policy.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
};

use reasonix_base::{files::resolve, paths::slashed};
use reasonix_core::policy::{FileNames, Policy, PolicyAction, PolicyVerdict, is_private};
use reasonix_network::address;
use reasonix_proto::authority::{Confinement, Mode, Permit};
use reasonix_sandbox::{PathAccess, SandboxPolicy, other_shell};
use reasonix_workspace::{ResolvedPath, Workspace};
use reqwest::Url;

use crate::{CallAccess, Refusal};

/// All that decides one call.
pub struct Gate {
    pub workspace: Workspace,
    pub mode: Mode,
    pub policy: Policy,
    pub walls: SandboxPolicy,
    /// The sandbox that commands get unless they leave it.
    pub sandbox: Confinement,
    pub holds_home: bool,
    /// Why even a mode that does not ask should.
    pub caution: Option<&'static str>,
}

/// A call that nothing forbids.
pub struct ClearedCall {
    /// Where its paths lead. The tool uses these, so what was judged is what is touched.
    pub places: Vec<ResolvedPath>,
    /// What confines it, if it is a command.
    pub sandbox: Option<Confinement>,
    pub addresses: Option<Vec<SocketAddr>>,
    pub leave: Permission,
}

pub enum Permission {
    Given(Permit),
    /// A person must agree first.
    Needed {
        why: String,
        always: Vec<String>,
    },
}

impl Gate {
    pub fn judge(&self, tool: &str, reach: &CallAccess) -> Result<ClearedCall, Refusal> {
        let (mut places, mut sandbox) = (Vec::new(), None);
        let mut file = |path: &str, place: std::io::Result<ResolvedPath>| {
            let place = place.map_err(|error| Refusal::mistake(format!("cannot find {path}: {error}.")))?;
            places.push(place.clone());
            Ok::<_, Refusal>(names(&place, vec![self.workspace.as_written(path)]))
        };
        let deed = match *reach {
            CallAccess::Reads(path) => PolicyAction::Read { tool, file: file(path, self.workspace.locate(path))? },
            CallAccess::Writes(path) => {
                PolicyAction::Write { tool, files: vec![file(path, self.workspace.locate(path))?] }
            }
            CallAccess::Moves(paths) => {
                let files = paths.iter().map(|path| file(path, self.workspace.locate_entry(path)));
                PolicyAction::Write { tool, files: files.collect::<Result<_, _>>()? }
            }
            CallAccess::Runs { line, outside } => {
                let unconfined = self.why_unconfined(outside);
                sandbox = Some(if unconfined.is_some() { Confinement::None } else { self.sandbox });
                PolicyAction::Command { line, unconfined }
            }
            CallAccess::Fetches(url) => return self.judge_fetch(url),
            CallAccess::Keeps(subject) => PolicyAction::ChangeMemory { tool, subject },
            CallAccess::Peer { group, subject, read_only, is_local } => {
                // What it changes is tracked as a command's changes are.
                sandbox = (is_local && !read_only).then_some(Confinement::None);
                PolicyAction::Peer { tool, group, subject, read_only }
            }
            CallAccess::Nothing => PolicyAction::Other { tool },
        };
        let leave = match (leave(self.policy.judge(self.mode, &deed, self.caution))?, reach, other_shell()) {
            // Rules are held against the line as bash would read it.
            (Permission::Given(Permit::Rule), CallAccess::Runs { line, .. }, Some(shell))
                if line.contains(|c| "'\"`^%$@#(){}\\".contains(c)) =>
            {
                Permission::Needed { why: format!("no rule can tell how {shell} would read it"), always: Vec::new() }
            }
            (leave, ..) => leave,
        };
        for place in &mut places {
            match reach {
                CallAccess::Reads(_) => place.real = self.readable(&place.real).ok_or_else(|| hidden(place))?,
                _ => self.check_writable(place)?,
            }
        }
        Ok(ClearedCall { places, sandbox, addresses: None, leave })
    }

    fn judge_fetch(&self, url: &str) -> Result<ClearedCall, Refusal> {
        let is_plain = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        };
        let url = url.trim().parse().ok().filter(is_plain).ok_or_else(|| {
            Refusal::mistake("give a URL that starts with http:// or https:// and has no login in it.")
        })?;
        if !self.walls.network && self.mode != Mode::DangerFullAccess {
            return Err(Refusal::forbidden("the network is off for this session.".into()));
        }
        let (mut verdict, mut addresses) = (self.verdict_on(&url, address(&url).is_some_and(is_private)), None);
        // Looking a name up already tells someone something, so it comes after the rules.
        if matches!(verdict, PolicyVerdict::Allow(_)) {
            let found = url.socket_addrs(|| None).unwrap_or_default();
            verdict = self.verdict_on(&url, found.iter().any(|address| is_private(address.ip())));
            addresses = Some(found);
        }
        Ok(ClearedCall { places: Vec::new(), sandbox: None, addresses, leave: leave(verdict)? })
    }

    fn verdict_on(&self, url: &Url, is_private: bool) -> PolicyVerdict {
        let (origin, host) =
            (url.origin().ascii_serialization(), url.host_str().unwrap_or_default().trim_end_matches('.'));
        self.policy.judge(
            self.mode,
            &PolicyAction::Fetch { url: url.as_str(), origin: &origin, host, is_private },
            self.caution,
        )
    }

    /// For a redirect within a site that has been let through.
    pub fn has_rule_against(&self, url: &Url) -> bool {
        match self.verdict_on(url, false) {
            PolicyVerdict::Allow(_) => false,
            PolicyVerdict::Ask { always, .. } => always.is_empty(),
            PolicyVerdict::Deny { .. } => true,
        }
    }

    fn why_unconfined(&self, asked: Option<&str>) -> Option<String> {
        match asked {
            _ if self.mode == Mode::DangerFullAccess => Some("the session has full access".into()),
            _ if self.sandbox == Confinement::None => {
                Some("there is no sandbox here, so it would run unconfined".into())
            }
            reason => reason.map(|reason| format!("it would run outside the sandbox. The model's reason: {reason}")),
        }
    }

    /// The file that a command would get at this path, if it could read it.
    fn readable(&self, path: &Path) -> Option<PathBuf> {
        let layer = self.walls.layer_of(path);
        let is_system = ["/proc", "/dev", "/run"].iter().any(|folder| path.starts_with(folder));
        match (layer.map(|layer| layer.access), path.strip_prefix("/tmp")) {
            _ if self.mode == Mode::DangerFullAccess || path.starts_with(&self.walls.temp) => Some(path.into()),
            (Some(PathAccess::Hidden), _) => None,
            (None, Ok(rest)) if self.sandbox == Confinement::Bubblewrap => {
                resolve(&self.walls.temp.join(rest)).ok().filter(|own| own.starts_with(&self.walls.temp))
            }
            (None, _) if is_system => None,
            _ => Some(path.into()),
        }
    }

    /// For what a search meets on its way, where there is no asking.
    pub fn shows(&self, tool: &str, path: &Path) -> bool {
        let has_rules = !self.policy.deny.is_empty() || !self.policy.ask.is_empty();
        let deed = || PolicyAction::Read { tool, file: names(&self.workspace.place(path.into()), Vec::new()) };
        self.readable(path).is_some_and(|seen| seen == path)
            && (!has_rules || matches!(self.policy.judge(self.mode, &deed(), None), PolicyVerdict::Allow(_)))
    }

    /// For what a move of a folder takes along.
    pub fn check_carried(&self, place: &ResolvedPath) -> Result<(), Refusal> {
        let deed = PolicyAction::Write { tool: "move_file", files: vec![names(place, Vec::new())] };
        match self.policy.judge(self.mode, &deed, None) {
            PolicyVerdict::Deny { why } => Err(Refusal::forbidden(format!("it would move {}, and {why}.", place.name))),
            _ => self.check_writable(place),
        }
    }

    fn check_writable(&self, place: &ResolvedPath) -> Result<(), Refusal> {
        let (name, root) = (&place.name, self.workspace.root());
        let in_git = place.real.iter().any(|part| part.eq_ignore_ascii_case(".git"));
        // Commands cannot write the project's config. A file tool may, since policy puts that to a person.
        let is_config = place.real == root.join("reasonix.toml");
        Err(match self.walls.access(&place.real) {
            _ if self.mode == Mode::DangerFullAccess => return Ok(()),
            PathAccess::Hidden => hidden(place),
            _ if in_git => {
                Refusal::forbidden(format!("{name} is in .git, which only git may change, with outside_sandbox."))
            }
            PathAccess::Work => return Ok(()),
            _ if is_config => return Ok(()),
            _ => Refusal::forbidden(format!(
                "{name} is outside the workspace, {}, so it cannot be written.",
                root.display()
            )),
        })
    }
}

fn leave(verdict: PolicyVerdict) -> Result<Permission, Refusal> {
    match verdict {
        PolicyVerdict::Deny { why } => {
            Err(Refusal::forbidden(format!("{why}. Do not try to do the same another way.")))
        }
        PolicyVerdict::Allow(permit) => Ok(Permission::Given(permit)),
        PolicyVerdict::Ask { why, always } => Ok(Permission::Needed { why, always }),
    }
}

fn names(place: &ResolvedPath, aliases: Vec<String>) -> FileNames {
    FileNames { absolute: slashed(&place.real), relative: place.name.clone(), aliases }
}

fn hidden(place: &ResolvedPath) -> Refusal {
    Refusal::forbidden(format!("the sandbox hides {}. Do not try to reach it another way.", place.name))
}
