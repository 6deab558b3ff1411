//! Starts a command where the session works: in the sandbox or outside it, in place or in a worktree.

use std::{io, path::PathBuf, time::Duration};

use reasonix_proto::{
    Environment,
    authority::{Confinement, Mode},
};
use reasonix_sandbox::{LaunchRequest, NetworkAccess, PathAccess, Program, SandboxPolicy};
use reasonix_workspace::{
    git::store_large_files_in,
    worktree::{GitFolder, pnpm_variables},
};

use crate::{
    context::CallContext,
    jobs::{Job, JobTerms},
    network::SessionPorts,
};

/// Nobody is there to page through output or to type into an editor.
const UNATTENDED_ENV: [(&str, &str); 5] =
    [("TERM", "dumb"), ("PAGER", "cat"), ("GIT_PAGER", "cat"), ("GIT_EDITOR", "true"), ("GIT_TERMINAL_PROMPT", "0")];

/// Starts `line`, with no sandbox if there is no `policy`. `limit` bounds the shell, and not what that leaves running.
pub(crate) async fn start(
    context: &CallContext,
    line: &str,
    policy: Option<&SandboxPolicy>,
    limit: Option<Duration>,
) -> io::Result<Job> {
    let gate = &context.gate;
    // A command that leaves the sandbox must not run what a confined one has put in the goal's git folder.
    let has_left_sandbox = policy.is_none() && gate.sandbox != Confinement::None && gate.mode != Mode::DangerFullAccess;
    let git = if has_left_sandbox { GitFolder::Host } else { GitFolder::Goal };
    let root = if policy.is_some() { gate.workspace.seen_root() } else { gate.workspace.root() };
    let folder: PathBuf =
        root.iter().chain(context.subfolder.iter().flat_map(|inner| std::path::Path::new(inner).iter())).collect();
    let mut env = environment(context, policy);
    // With no sandbox to leave, a command is the model's all the same.
    if !has_left_sandbox && gate.mode != Mode::DangerFullAccess {
        env.retain(|name, _| !context.withheld.contains(name));
    }
    let mut launch = LaunchRequest { program: Program::Shell(line.into()), folder, env };

    let mut git_loan = None;
    if let Some(manifest) = &gate.worktree {
        let view = manifest.view(git);
        if !view.overlays.is_empty() && context.workspace.note_command_by(policy.map(|_| context.session)) {
            context.shell.sandbox.release().await;
        }
        match git {
            GitFolder::Goal => git_loan = Some(context.workspace.lend_git(manifest.clone())?),
            GitFolder::Host => manifest.point_at(git)?,
        }
        if policy.is_none() {
            launch = launch.with_worktree_mounted(&view)?;
        }
    }
    context.shell.sandbox.set_limits(context.limits);
    let mut policy = policy.cloned();
    if let Some(policy) = policy.as_mut().filter(|policy| policy.network == NetworkAccess::Listed) {
        SessionPorts::point_at_proxy(&mut launch.env, open_proxy(context, policy).await?);
    }
    let written_folders = vec![gate.workspace.root().into(), context.store.temp_folders()];
    context.shell.start(&launch, policy.as_ref(), JobTerms { time_limit: limit, git_loan, written_folders }).await
}

/// Gives the port on which commands under `policy` reach the daemon's proxy, and has the policy allow that if it must.
async fn open_proxy(context: &CallContext, policy: &mut SandboxPolicy) -> io::Result<u16> {
    let (shell, rules) = (&context.shell, &context.host_rules);
    shell.admission.set_rules(rules.clone());
    if context.gate.sandbox == Confinement::Bubblewrap {
        return shell.ports.open_own(shell.sandbox.loopback(policy).await?, &shell.admission, rules).await;
    }
    policy.local_ports = shell.ports.open_shared(&shell.admission, rules).await?;
    Ok(policy.local_ports[0])
}

fn environment(context: &CallContext, policy: Option<&SandboxPolicy>) -> Environment {
    let mut env = context.env.clone();
    if context.sandbox == Some(Confinement::Bubblewrap) {
        env.extend(pnpm_variables(context.gate.workspace.root()));
    }
    if let Some(manifest) = &context.gate.worktree {
        manifest.adapt_env(&mut env);
    }
    if let Some(home) = context.gate.home.as_ref().filter(|_| policy.is_some()) {
        home.adapt_env(&mut env);
    }
    env.extend(UNATTENDED_ENV.map(|(name, value)| (name.into(), value.into())));
    if let Some(policy) = policy {
        let temp = reasonix_sandbox::point_at_temp(&mut env, context.gate.sandbox, &policy.temp);
        if context.sandbox == Some(Confinement::Landlock) && context.gate.worktree.is_none() {
            env.insert("GIT_COMMITTER_EMAIL".into(), reasonix_workspace::COMMANDS_EMAIL.into());
        }
        // Git LFS stores a file's content even for `git status` and `git diff`.
        let can_write_git = context.gate.mode != Mode::ReadOnly
            && (context.gate.worktree.is_some() || context.sandbox == Some(Confinement::Landlock));
        if !can_write_git
            && policy.rules.iter().any(|rule| rule.access == PathAccess::Read && rule.path.join("lfs").is_dir())
        {
            store_large_files_in(&mut env, temp);
        }
    }
    env
}
