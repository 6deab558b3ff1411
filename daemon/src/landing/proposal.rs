//! Proposes a goal's work in a pull request, and moves no branch of the user's.

use reasonix_base::blocking;
use reasonix_core::landing::{
    LandingCommand,
    message::{commit_message, pull_request_body, subject},
};
use reasonix_proto::{Code, Environment, Goal, Problem, landing::PullRequest, review::Worktree};
use reasonix_workspace::{
    landing::{message_hooks, pull_request::Forge},
    worktree,
};

use super::{LandingQueue, stack::git_failure};

/// Gives the request's address. Each step finds what an earlier try has done, so asking again only pushes what is new.
pub async fn propose(
    queue: &LandingQueue,
    goal: &Goal,
    record: &Worktree,
    target: &str,
    env: Option<Environment>,
) -> Result<String, Problem> {
    let id = goal.overview.id;
    // Two people who ask at once must not both find that there is no request.
    let _turn = queue.services.shared_copies.turn_at(&record.path, 1).await;
    let (repository, redactor) = queue.open_repository(goal, env).await?;
    let redacted = |mut text: String| {
        redactor.redact(&mut text);
        text
    };
    let refuse = |why: String| Problem::new(Code::WrongState, redacted(why), "");
    let forge = Forge::for_branch(&repository, target).map_err(|error| refuse(error.to_string()))?;
    let message = message_hooks::run(&repository, redacted(commit_message(goal)))
        .await
        .map_err(|error| refuse(error.to_string()))?;
    let (for_git, squashed) = (repository.clone(), record.clone());
    let commit = blocking(move || worktree::squash_branch(&for_git, &squashed, &message)).await.map_err(git_failure)?;
    let commit = commit
        .ok_or_else(|| refuse("its branch has your uncommitted work too, which is never pushed for you".into()))?;
    if record.uncommitted.is_none() && commit != record.tip {
        queue.tell(id, LandingCommand::RewriteTip(commit.clone())).await?;
    }
    let last_pushed = goal.pull_request.as_ref().map(|request| &*request.pushed);
    forge.push(&record.branch, &commit, last_pushed).await.map_err(|error| refuse(error.to_string()))?;
    let url = match &goal.pull_request {
        Some(request) => request.url.clone(),
        None => {
            let (title, body) = (redacted(subject(&goal.objective)), redacted(pull_request_body(goal)));
            forge.open(&record.branch, target, &title, &body).await.map_err(|error| refuse(error.to_string()))?
        }
    };
    let request = PullRequest { url: url.clone(), pushed: commit };
    if goal.pull_request.as_ref() != Some(&request) {
        queue.tell(id, LandingCommand::Propose(request)).await?;
    }
    Ok(url)
}
