//! Pushes a goal's branch, and opens a pull request for it with the user's own `gh` or `glab`.

use reasonix_base::programs::find_program;
use reasonix_sandbox::{LaunchRequest, Program};
use serde_json::Value;

use super::user_program::{self, ProgramError};
use crate::git::Repository;

/// Why there is no pull request.
#[derive(Debug, thiserror::Error)]
pub enum PullRequestError {
    /// There is nowhere to push to.
    #[error("the repository has no remote named {0}. Add it with `git remote add`")]
    NoRemote(String),
    /// Nothing could open it.
    #[error("{0} is not on your PATH. Install it, and log in")]
    NoTool(&'static str),
    /// A program failed.
    #[error("`{command}` failed: {cause}")]
    Failed {
        /// The program and its first words.
        command: String,
        /// What went wrong.
        cause: ProgramError,
    },
}

/// The remote that a pull request goes to, and the program that speaks to its host.
pub struct Forge<'a> {
    repository: &'a Repository,
    remote: &'a str,
    tool: ForgeTool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum ForgeTool {
    GitHub,
    GitLab,
}

impl ForgeTool {
    fn name(self) -> &'static str {
        match self {
            Self::GitHub => "gh",
            Self::GitLab => "glab",
        }
    }
}

impl<'a> Forge<'a> {
    /// The one that git would push the branch `target` to.
    pub fn for_branch(repository: &'a Repository, target: &str) -> Result<Self, PullRequestError> {
        let keys =
            [format!("branch.{target}.pushremote"), "remote.pushdefault".into(), format!("branch.{target}.remote")];
        let remote =
            keys.iter().find_map(|key| repository.setting(key)).filter(|name| *name != ".").unwrap_or("origin");
        let url = repository
            .setting(&format!("remote.{remote}.url"))
            .ok_or_else(|| PullRequestError::NoRemote(remote.into()))?;
        let is_installed =
            |tool: ForgeTool| find_program(tool.name(), repository.access.env.get("PATH").map(AsRef::as_ref)).is_some();
        let host = url.rsplit("://").next().unwrap_or(url).split(['/', ':']).next().unwrap_or_default();
        let is_gitlab = host.contains("gitlab")
            || !host.contains("github") && !is_installed(ForgeTool::GitHub) && is_installed(ForgeTool::GitLab);
        let tool = if is_gitlab { ForgeTool::GitLab } else { ForgeTool::GitHub };
        if is_installed(tool) {
            Ok(Self { repository, remote, tool })
        } else {
            Err(PullRequestError::NoTool(tool.name()))
        }
    }

    async fn run(&self, program: &str, arguments: &[&str]) -> Result<String, PullRequestError> {
        let mut env = self.repository.users_env();
        let quiet = [
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
            ("GLAB_CHECK_UPDATE", "false"),
            ("NO_COLOR", "1"),
        ];
        env.extend(quiet.map(|(name, value)| (name.into(), value.into())));
        // A hook could be a script that a goal has written, and nothing confines this program.
        let no_hooks = crate::git::no_hooks_setting();
        let options: &[&str] = if program == "git" { &["-c", &no_hooks, "-c", "core.fsmonitor=false"] } else { &[] };
        let words = options.iter().chain(arguments).map(ToString::to_string).collect();
        let launch = LaunchRequest {
            program: Program::Exec(program.into(), words),
            folder: self.repository.checkout().into(),
            env,
        };
        let command = format!("{program} {}", arguments[..if program == "git" { 1 } else { 2 }].join(" "));
        user_program::run(&launch, None).await.map_err(|cause| PullRequestError::Failed { command, cause })
    }

    /// Makes the remote's `branch` this commit, unless someone else has pushed to it. `last_pushed` is our own last push.
    pub async fn push(&self, branch: &str, commit: &str, last_pushed: Option<&str>) -> Result<(), PullRequestError> {
        // Git LFS leaves this to a hook.
        if self.repository.common_folder.join("lfs/objects").is_dir()
            && self.repository.setting("filter.lfs.clean").is_some()
        {
            self.run("git", &["lfs", "push", self.remote, commit]).await?;
        }
        let lease = format!("--force-with-lease=refs/heads/{branch}:{}", last_pushed.unwrap_or_default());
        let refspec = format!("{commit}:refs/heads/{branch}");
        self.run("git", &["push", "--quiet", "--no-follow-tags", &lease, "--", self.remote, &refspec]).await.map(drop)
    }

    /// The address of the open pull request for `branch`. One is made if there is none.
    pub async fn open(&self, branch: &str, target: &str, title: &str, body: &str) -> Result<String, PullRequestError> {
        let (list, address_key, create): (&[&str], _, &[&str]) = match self.tool {
            ForgeTool::GitHub => (
                &["pr", "list", "--head", branch, "--json", "url"],
                "url",
                &["pr", "create", "--head", branch, "--base", target, "--title", title, "--body", body],
            ),
            ForgeTool::GitLab => (
                &["mr", "list", "--source-branch", branch, "--output", "json"],
                "web_url",
                &[
                    "mr",
                    "create",
                    "--source-branch",
                    branch,
                    "--target-branch",
                    target,
                    "--title",
                    title,
                    "--description",
                    body,
                    "--yes",
                ],
            ),
        };
        // If the list cannot be had, the forge itself still refuses a second request for one branch.
        let listed = self.run(self.tool.name(), list).await.unwrap_or_default();
        let mut lists = listed.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        if let Some(address) = lists.find_map(|list| list[0][address_key].as_str().map(String::from)) {
            return Ok(address);
        }
        let printed = self.run(self.tool.name(), create).await?;
        Ok(printed.split_whitespace().rfind(|word| word.starts_with("http")).unwrap_or_default().into())
    }
}
