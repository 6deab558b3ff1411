//! All that a call may use.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use reasonix_base::Redactor;
use reasonix_context::{memory::MemoryStore, resources::ResourceDirs};
use reasonix_core::SeenByModel;
use reasonix_proto::{CallId, Environment, SessionId, authority::Confinement};
use reasonix_sandbox::ResourceLimits;
use reasonix_store::{SessionFeed, Store};
use reasonix_workspace::{ResolvedPath, WorkspaceState};
use tokio_util::sync::CancellationToken;

use crate::{gate::Gate, jobs::SessionShell, network::HostRules, output::Refusal};

/// All that one call may use. The session makes it once the gate has cleared the call.
pub struct CallContext {
    /// The call's id, which its live output is sent under.
    pub call: CallId,
    /// The gate that cleared it, for the files and the redirects that it meets on its way.
    pub gate: Gate,
    /// Where the paths of the call's [`CallAccess`](crate::CallAccess) lead, in the same order.
    pub paths: Vec<ResolvedPath>,
    /// What confines the call, if it runs a program.
    pub sandbox: Option<Confinement>,
    /// For a fetch: the addresses that its host was judged by, unless a person approved it whatever they are.
    pub addresses: Option<Vec<SocketAddr>>,
    /// Whether the model is known to take images.
    pub takes_images: bool,
    /// The files, outputs and jobs that the model has been shown.
    pub seen: Arc<SeenByModel>,
    /// Whether the session is a goal.
    pub is_goal: bool,
    /// The environment that a command gets outside the sandbox.
    pub env: Environment,
    /// The names of the secrets in it, which other commands do not get.
    pub withheld: Vec<String>,
    /// Which hosts commands may reach, where the network is a list.
    pub host_rules: Arc<HostRules>,
    /// The most that the session's commands may use.
    pub limits: ResourceLimits,
    /// The folder that a command starts in, if that is not the workspace's root.
    pub subfolder: Option<String>,
    /// What the sessions in the workspace share.
    pub workspace: Arc<WorkspaceState>,
    /// How long a command may run in the foreground, unless the call says otherwise.
    pub bash_timeout: Option<Duration>,
    /// The most bytes that an output may have, for the model's window.
    pub output_cap: usize,
    /// The session's sandbox and jobs.
    pub shell: Arc<SessionShell>,
    /// The session that the call belongs to.
    pub session: SessionId,
    /// The store, for blobs and for the session's history.
    pub store: Arc<Store>,
    /// The facts of the workspace and of the user.
    pub memory: MemoryStore,
    /// Where skills are found.
    pub resources: ResourceDirs,
    /// Takes live output to the session's clients.
    pub feed: Arc<SessionFeed>,
    /// Takes provider keys and secrets out of what is shown or logged.
    pub redactor: Redactor,
    /// It is cancelled when the call is interrupted.
    pub cancel: CancellationToken,
}

impl CallContext {
    /// Where the path of a call that has one leads.
    pub(crate) fn path(&self) -> &ResolvedPath {
        &self.paths[0]
    }

    /// Like [`Self::path`], but fails if nothing is there.
    pub(crate) fn existing_path(&self) -> Result<&ResolvedPath, Refusal> {
        let path = self.path();
        if path.real.exists() { Ok(path) } else { Err(self.does_not_exist(path)) }
    }

    /// `text` with each mask turned back into the value that it stands for in a file which now holds `old`.
    pub(crate) fn unmasked<'a>(&self, text: &'a str, old: &str) -> Result<std::borrow::Cow<'a, str>, Refusal> {
        self.redactor.unmask(text, old).map_err(|mask| {
            Refusal::mistake(format!(
                "{mask} only stands for a value that you are not shown, and cannot be written here. Edit around it, or have the code read the variable."
            ))
        })
    }

    pub(crate) fn does_not_exist(&self, path: &ResolvedPath) -> Refusal {
        let root = self.gate.workspace.seen_root().display();
        // macOS names screenshots with a narrow space, which a model writes as a plain one.
        let plain = |name: &std::ffi::OsStr| name.to_string_lossy().replace(char::is_whitespace, " ");
        let wanted = path.real.file_name().map(plain).filter(|name| name.contains(' '));
        let neighbours = wanted.iter().flat_map(|_| path.real.parent()?.read_dir().ok()).flatten().flatten();
        let mut twins = neighbours
            .filter(|entry| Some(plain(&entry.file_name())) == wanted && self.gate.shows("ls", &entry.path()));
        if let Some(name) = twins.next().map(|entry| entry.file_name().to_string_lossy().into_owned()) {
            let odd_spaces: String = name
                .chars()
                .filter(|c| c.is_whitespace() && *c != ' ')
                .map(|c| format!(" U+{:04X}", u32::from(c)))
                .collect();
            return Refusal::mistake(format!(
                "{} does not exist, but \"{name}\" does, with other spaces in its name:{odd_spaces}",
                path.name
            ));
        }
        Refusal::mistake(format!("{} does not exist. Paths are relative to {root}; ls and glob find files.", path.name))
    }
}
