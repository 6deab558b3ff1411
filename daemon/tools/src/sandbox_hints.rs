//! Tells the model when the sandbox may be why its command failed.
//!
//! The kernel does not say that a sandbox was the cause, so this goes by the words that programs print.

use std::path::Path;

use reasonix_proto::{authority::Confinement, event::Outcome};
use reasonix_sandbox::{NetworkAccess, PathAccess};

use crate::{gate::Gate, output::ToolOutput};

const DENIED: &[&str] = &["permission denied", "operation not permitted", "eacces", "eperm", "device or resource busy"];
const OFFLINE: &[&str] =
    &["network is unreachable", "could not resolve", "name resolution", "eai_again", "enetunreach"];
const REFUSED: &[&str] = &["connection refused", "econnrefused", "failed to connect", "couldn't connect"];
/// How many words of a command's output are taken for paths, and looked up.
const MAX_WORDS: usize = 500;

/// What to add to the result of a command that ran in the sandbox of `gate`.
pub(crate) fn hint_for(gate: &Gate, result: &ToolOutput) -> Option<String> {
    let (policy, output) = (&gate.sandbox_policy, result.output.to_lowercase());
    let says = |signs: &[&str]| result.outcome != Outcome::Ok && signs.iter().any(|sign| output.contains(sign));
    let is_denied =
        says(DENIED) || ["read-only file system", "readonly database"].iter().any(|sign| output.contains(sign));
    let worktree = policy.worktree.as_ref();
    let names = |path: &Path| path.file_name().is_some_and(|name| result.output.contains(&*name.to_string_lossy()));
    let is_read_only =
        |path: &&std::path::PathBuf| policy.access(path) == PathAccess::Read && gate.sandbox != Confinement::Landlock;
    let hint = if let Some(path) = gate.irreplaceable.iter().filter(is_read_only).find(|path| is_denied && names(path))
    {
        format!(
            "{} is read-only, because no checkpoint could bring it back. To change it, call again with outside_sandbox.",
            gate.workspace.name_path(path.clone()).name
        )
    } else if says(&["resource busy", "ebusy"]) && worktree.is_some_and(|view| !view.overlays.is_empty()) {
        "A folder of dependencies, such as node_modules, is a mount here: empty it instead of removing it.".into()
    } else if policy.network == NetworkAccess::Off
        && (says(OFFLINE) || says(REFUSED) || says(DENIED) && says(&["socket"]))
    {
        "The sandbox may have stopped this. The network is off. If the command must use it, call it again with outside_sandbox.".into()
    } else if policy.network == NetworkAccess::Listed
        && (says(OFFLINE) || says(REFUSED) || says(DENIED) && says(&["connect", "socket"]))
    {
        let loopback = if gate.sandbox == Confinement::Bubblewrap {
            "localhost is this session's own"
        } else {
            "no port of localhost is open"
        };
        format!(
            "The sandbox may have stopped this: other hosts are reached only through $HTTPS_PROXY, and {loopback}. A service on the user's machine is reached once they add \"localhost:PORT\" to allow_hosts."
        )
    } else {
        let is_covered = |path: &Path| worktree.is_some_and(|view| view.is_mounted && view.checkout == path);
        let is_hidden = |path: &Path| {
            path.is_absolute()
                && policy.access(path) == PathAccess::Hidden
                && !path.ancestors().any(is_covered)
                && path.exists()
        };
        let words = result.output.split(|c: char| c.is_whitespace() || "'\"`:,()".contains(c));
        let names_hidden = result.outcome != Outcome::Ok && words.clone().any(|word| is_hidden(Path::new(word)));
        let hidden_target = |word: &str| {
            let link = gate.workspace.root().join(word).ancestors().find(|path| path.is_symlink())?.to_owned();
            let is_in_workspace = link.starts_with(gate.workspace.root());
            link.canonicalize().ok().filter(|target| is_in_workspace && is_hidden(target))
        };
        if (is_denied || says(&["no such file"]))
            && let Some(target) = words.take(MAX_WORDS).find_map(hidden_target)
        {
            return Some(format!(
                "\n[A link leads to {}, which the sandbox hides until the user adds it to allow_read.]",
                target.display()
            ));
        }
        let (hidden, read_only) = match worktree {
            Some(view) if !view.is_mounted => (" and their own checkout", ""),
            Some(_) => ("", ""),
            None => ("", ".git and "),
        };
        (is_denied || names_hidden).then(|| {
            format!(
                "The sandbox may have stopped this: it hides the user's home folder{hidden}, and {read_only}most places outside the workspace are read-only. If the command must do this, call it again with outside_sandbox, or the user can add the path to allow_read or allow_write."
            )
        })?
    };
    Some(format!("\n[{hint}]"))
}
