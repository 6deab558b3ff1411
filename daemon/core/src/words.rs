//! Everything that the host says to the model on its own account.

use std::path::Path;

use reasonix_proto::goal::Terms;

/// The system text. It holds nothing that changes from day to day, since that would cost the cache.
pub fn system(workspace: &Path, platform: &str) -> String {
    format!("{}\nWorkspace: {}\nPlatform: {platform}", include_str!("system.md"), workspace.display())
}

/// Marks the host's words, which travel in the same role as a person's.
pub(crate) fn notice(text: &str) -> String {
    format!("<host>{text}</host>")
}

const BRIEFING: &str = "This is a goal: nobody is watching, and it stays open until you call update_goal. \
When it is done and checked, call update_goal with status \"completed\".";

pub fn briefing(terms: &Terms) -> String {
    let check = terms.verify.iter().map(|command| format!(" The host then runs `{command}`, which must pass."));
    let worktree =
        terms.worktree.then(|| " You are in a git worktree of your own, and the host commits your work.".to_owned());
    [BRIEFING.to_owned()].into_iter().chain(check).chain(worktree).collect()
}

pub(crate) const REMINDER: &str = "The goal is still open. Go on with the next tool call, or call update_goal: \
\"completed\" if it is done, \"waiting\" if you need a person, \"abandoned\" if it cannot be done.";

pub(crate) const STALL: &str = "Your last steps made no progress: they repeated calls that gave the same results, \
or made none. Try something different, or say what blocks you. If this goes on, the work will be stopped.";

pub(crate) const CUT_OFF: &str = "Your reply hit the output limit. Go on from where it stopped, more briefly.";

pub(crate) const RESUMED: &str = "A person resumed this goal without a message. Go on, using your own judgment.";

pub(crate) const UNKNOWN_OUTCOME: &str = "Outcome unknown: the host went down while this call ran. It may have done \
all, part or none of its work, and it was not run again. Check what it did before you repeat it.";

pub(crate) const NOT_RUN: &str = "Not run: a person interrupted the work first.";

pub(crate) const INCOMPLETE_CALL: &str = "Not run: this call was incomplete, as its arguments were not a whole JSON \
object. Send it again. If it was long, do the work in smaller calls.";

pub(crate) const RESULT_LOST: &str = "Outcome unknown: this session has no record of the call's result.";

pub(crate) fn lost_variables(names: &[&str]) -> String {
    format!("These variables are not stored, and commands no longer get them: {}.", names.join(", "))
}

pub(crate) fn stale_files(names: &[String]) -> String {
    let more = if names.len() > 20 { format!(" and {} more", names.len() - 20) } else { String::new() };
    let names = names[..names.len().min(20)].join(", ");
    format!("Changed since you read them: {names}{more}. Read them again before you rely on them or edit them.")
}

pub(crate) fn denied(reason: Option<&str>) -> String {
    let reason =
        reason.map_or("Do not try to do the same another way.".into(), |reason| format!("Their reason: {reason}"));
    format!("Refused: a person denied this. {reason}")
}

pub(crate) fn failed_check(command: &str, output: &str) -> String {
    let verdict = format!(
        "The goal is not complete: its check, `{command}`, failed. Fix the cause, then call update_goal again. Its output:"
    );
    format!("{}\n{output}", notice(&verdict))
}
