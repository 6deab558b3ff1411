//! Lets the user's `prepare-commit-msg` and `commit-msg` hooks change or refuse the message of a goal's commit.
//!
//! A hook in the repository, even in `.git/hooks`, commonly runs the project's own scripts, and a goal that has landed may
//! have written those. So such a hook runs in the sandbox, where it can write nothing but the message.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use reasonix_base::{blocking, files};
use reasonix_proto::authority::Confinement;
use reasonix_sandbox::{LaunchRequest, NetworkAccess, Program, SandboxPolicy, home::SessionHome};
use tempfile::TempDir;

use super::user_program::{self, ProgramError};
use crate::git::{Repository, scratch_folder};

/// Each hook, with the arguments that git gives it after the file.
const HOOKS: [(&str, &[&str]); 2] = [("prepare-commit-msg", &["message"]), ("commit-msg", &[])];
const MESSAGE_FILE: &str = "COMMIT_EDITMSG";

/// Why a message was not accepted.
#[derive(Debug, thiserror::Error)]
#[error("your {hook} hook refused its message: {cause}")]
pub struct RefusedMessage {
    hook: &'static str,
    cause: ProgramError,
}

/// One hook, ready to run on a message.
struct HookRun {
    launch: LaunchRequest,
    policy: Option<SandboxPolicy>,
    message_file: PathBuf,
    _scratch: TempDir,
}

/// The message as the user's hooks leave it.
pub async fn run(repository: &Arc<Repository>, mut message: String) -> Result<String, RefusedMessage> {
    for (hook, arguments) in HOOKS {
        let (repository, text) = (repository.clone(), message.clone());
        let run_hook = async {
            let Some(run) = blocking(move || prepare(&repository, hook, arguments, &text)).await? else {
                return Ok(None);
            };
            user_program::run(&run.launch, run.policy.as_ref()).await?;
            Ok(files::read(&run.message_file)?)
        };
        if let Some(changed) = run_hook.await.map_err(|cause| RefusedMessage { hook, cause })? {
            message = String::from_utf8_lossy(&changed).into();
        }
    }
    Ok(message)
}

/// `None` if the user has no such hook, or if it is one of the project's files and this machine has no sandbox.
fn prepare(
    repository: &Repository,
    hook: &str,
    arguments: &[&str],
    message: &str,
) -> Result<Option<HookRun>, ProgramError> {
    let (access, checkout) = (&repository.access, repository.checkout());
    let folder = match repository.users_hooks_path() {
        Some(path) => checkout.join(reasonix_base::paths::expand_home(path, access.env.get("HOME").map(Path::new))),
        None => repository.common_folder.join("hooks"),
    };
    let program = folder.join(hook);
    let is_executable = |file: &PathBuf| files::mode(file).is_some_and(|mode| cfg!(windows) || mode & 0o100 != 0);
    let Some(real) = dunce::canonicalize(&program).ok().filter(is_executable) else { return Ok(None) };
    let is_of_repository =
        [&program, &real].iter().any(|file| file.starts_with(checkout) || file.starts_with(&repository.common_folder));
    let sandbox = if access.sandbox.is_enabled { reasonix_sandbox::available() } else { Confinement::None };
    let is_project_file = real.starts_with(checkout) && !real.starts_with(&repository.common_folder);
    if is_project_file && access.sandbox.is_enabled && sandbox == Confinement::None {
        return Ok(None);
    }

    let scratch = scratch_folder(repository)?;
    let temp = scratch.path().join("hook");
    fs::create_dir(&temp)?;
    fs::write(temp.join(MESSAGE_FILE), message)?;
    let (mut env, mut seen_temp, mut policy) = (repository.users_env(), temp.clone(), None);
    if is_of_repository && sandbox != Confinement::None {
        env.clone_from(&access.env);
        let home = SessionHome::find(&env, scratch.path().join("home"));
        let policy = policy.insert(access.read_only_policy(temp.clone(), home.as_ref()));
        if let Some(home) = &home {
            home.prepare(&env, policy)?;
            home.adapt_env(&mut env);
        }
        // There is no proxy for hooks.
        if policy.network == NetworkAccess::Listed {
            policy.network = NetworkAccess::Off;
        }
        policy.show(&real);
        seen_temp = reasonix_sandbox::point_at_temp(&mut env, sandbox, &seen_temp).into();
    }
    env.insert("GIT_EDITOR".into(), ":".into());
    // The shell also runs a hook that has no `#!` line, as git does.
    let words = ["-c", r#""$0" "$@""#, &program.to_string_lossy(), &seen_temp.join(MESSAGE_FILE).to_string_lossy()]
        .map(String::from);
    let arguments = words.into_iter().chain(arguments.iter().map(ToString::to_string)).collect();
    let launch = LaunchRequest { program: Program::Exec("sh".into(), arguments), folder: checkout.into(), env };
    Ok(Some(HookRun { launch, policy, message_file: temp.join(MESSAGE_FILE), _scratch: scratch }))
}
