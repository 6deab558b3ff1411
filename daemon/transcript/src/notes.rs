//! The words of each note, and how prominent it is.

use jiff::{SignedDuration, Timestamp};
use reasonix_proto::{
    RequestId, SessionId, Standing, WaitReason,
    authority::Authority,
    change::{Cause, Changes, Rewind},
    context::{PruneReason, Stub},
    cost::Miss,
    event::{Failure, Fault, GoalChange, NoticeKind, TurnEnd, TurnEndReason},
    landing::LandedWork,
    model::Switch,
    transcript::{
        NoteItem, NoteTone, NoteTopic,
        Prominence::{self, Detail, Important, Normal, Record},
        RequestEnding,
    },
    verdict::Finding,
};

fn note(prominence: Prominence, title: impl Into<String>) -> NoteItem {
    NoteItem { title: title.into(), prominence, ..NoteItem::default() }
}

/// Something that went wrong, and why.
fn trouble(prominence: Prominence, title: &str, why: &str) -> NoteItem {
    NoteItem { detail: Some(why.into()), tone: NoteTone::Warn, ..note(prominence, title) }
}

fn files(count: usize) -> String {
    format!("{count} file{}", if count == 1 { "" } else { "s" })
}

pub fn host_notice(kind: NoticeKind, text: &str) -> NoteItem {
    let prominence = match kind {
        NoticeKind::Attached => {
            // The stored text is written for the model, as in "The user attached a.txt:" and then the file.
            let first_line = text.lines().next().unwrap_or_default().trim_end_matches(':');
            return NoteItem { body: Some(text.into()), ..note(Normal, first_line.replacen("The user", "you", 1)) };
        }
        NoticeKind::Briefing | NoticeKind::Resumed | NoticeKind::Ruling | NoticeKind::Plan => Record,
        NoticeKind::RedBaseline | NoticeKind::TestsChanged | NoticeKind::Findings | NoticeKind::BranchMerged => {
            let first_sentence = text.split(". ").next().unwrap_or_default();
            return NoteItem { detail: Some(first_sentence.into()), body: Some(text.into()), ..note(Normal, "host") };
        }
        NoticeKind::Reminder | NoticeKind::CutOff => Detail,
        NoticeKind::Stall | NoticeKind::Lost | NoticeKind::Stale | NoticeKind::Hook | NoticeKind::Mended => Normal,
    };
    NoteItem { detail: Some(text.into()), ..note(prominence, "host") }
}

pub fn host_news(topic: &str, text: &str) -> NoteItem {
    let prominence = match topic {
        "date" | "environment" => Record,
        _ if topic.starts_with("instructions") => Normal,
        _ => Detail,
    };
    NoteItem { body: Some(text.into()), ..note(prominence, format!("host: told the model of the {topic}")) }
}

pub fn pruned(reason: PruneReason, stubs: &[Stub], folded_steps: usize) -> NoteItem {
    NoteItem {
        body: Some(stubs.iter().map(|stub| stub.text.as_str()).collect::<Vec<_>>().join("\n")),
        topic: Some(NoteTopic::Pruned { reason, outputs: stubs.len(), folded_steps }),
        ..note(Detail, "pruned old output from the prompt")
    }
}

pub fn summarising() -> NoteItem {
    NoteItem { is_transient: true, ..note(Normal, "summarising the conversation…") }
}

pub fn summarised(summary: &str, miss: Option<Miss>) -> NoteItem {
    NoteItem {
        body: Some(summary.into()),
        divides: true,
        topic: Some(NoteTopic::Summarised { miss }),
        ..note(Important, "from here the model has a summary of what came before")
    }
}

pub fn summary_failed(why: &str) -> NoteItem {
    trouble(Normal, "the summary failed, and nothing changed", why)
}

pub fn empty_reply() -> NoteItem {
    trouble(Detail, "warning", "the model's reply was empty")
}

pub fn model_failed(failure: &Failure, attempt: u32, retry_in: Option<SignedDuration>) -> NoteItem {
    let worded = match retry_in {
        _ if failure.fault == Fault::Overflow => {
            NoteItem { body: Some(failure.message.clone()), ..note(Detail, "the server found the prompt too long") }
        }
        Some(wait) => {
            let title = format!("attempt {attempt} failed, retrying in {}", short_wait(wait));
            NoteItem { is_transient: true, ..trouble(Important, &title, &failure.message) }
        }
        // The end of the turn, or the goal's wait, says it next.
        None => trouble(Record, "the request failed", &failure.message),
    };
    NoteItem { topic: Some(NoteTopic::ModelFailed), ..worded }
}

fn short_wait(wait: SignedDuration) -> String {
    match wait.as_secs().max(0) {
        0 if wait.as_millis() >= 100 => format!("{:.1}s", wait.as_secs_f64()),
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m", seconds / 60),
    }
}

fn setting(prominence: Prominence, title: String) -> NoteItem {
    NoteItem { topic: Some(NoteTopic::SettingsChanged), ..note(prominence, title) }
}

pub fn model_changed(model: &str, switch: Switch) -> NoteItem {
    let (what, tone) = match switch {
        Switch::Session => ("the model is now", NoteTone::Plain),
        Switch::Turn => ("this turn goes to", NoteTone::Plain),
        Switch::Fallback => ("the model is down, so the work goes on with", NoteTone::Warn),
        Switch::Recovered => ("going back to", NoteTone::Plain),
    };
    NoteItem { tone, ..setting(Normal, format!("{what} {model}")) }
}

pub fn effort_changed(effort: Option<&str>) -> NoteItem {
    setting(Normal, format!("the effort is now {}", effort.unwrap_or("auto")))
}

pub fn authority_changed(authority: Authority) -> NoteItem {
    let plan = if authority.plan { ", in plan mode" } else { "" };
    setting(Detail, format!("permissions: {}{plan}", authority.permission_mode))
}

pub fn request_closed(request: RequestId, RequestEnding { outcome, text, .. }: RequestEnding) -> NoteItem {
    NoteItem {
        detail: text,
        topic: Some(NoteTopic::RequestClosed { request }),
        ..note(Normal, format!("request {request} was {outcome}"))
    }
}

pub fn intercepted(extension: &str, what_it_did: &str) -> NoteItem {
    note(Normal, format!("the extension {extension} {what_it_did}"))
}

pub fn lock_awaited(holder: SessionId) -> NoteItem {
    let title = format!("waiting for the write lock, which session {holder} holds");
    NoteItem { is_transient: true, session: Some(holder), ..note(Normal, title) }
}

pub fn check_awaited() -> NoteItem {
    NoteItem { is_transient: true, ..note(Normal, "the check waits for its turn") }
}

pub fn reviewed(findings: &[Finding], failure: Option<&str>) -> NoteItem {
    let lines =
        |line: fn(&Finding) -> String, between| Some(findings.iter().map(line).collect::<Vec<_>>().join(between));
    match failure {
        Some(why) => trouble(Important, "the review could not be made", why),
        None if findings.is_empty() => note(Normal, "the reviewer says that it found no fault"),
        None => NoteItem {
            detail: lines(Finding::headline, "; "),
            body: lines(|finding| format!("{}\n{}", finding.headline(), finding.body), "\n\n"),
            ..note(Important, "the reviewer says")
        },
    }
}

pub fn escalated(model: &str, why: &str, account: &str) -> NoteItem {
    NoteItem {
        body: Some(account.into()),
        divides: true,
        ..trouble(Important, &format!("starting again with {model}"), why)
    }
}

/// `None` if no file changed during a command. The other changes are shown with the call or the rewind that made them.
pub fn files_changed(changes: &Changes) -> Option<NoteItem> {
    let during = changes.changes.iter().filter(|change| change.by == Cause::DuringCommand);
    let paths: Vec<&str> = during.map(|change| change.path.as_str()).collect();
    (!paths.is_empty()).then(|| NoteItem { detail: Some(paths.join(", ")), ..note(Detail, "changed during a command") })
}

pub fn rewound(rewind: &Rewind) -> NoteItem {
    let what = match (rewind.conversation, rewind.changes.len()) {
        (Some(_), 0) => "the conversation".into(),
        (Some(_), count) => format!("the conversation and {}", files(count)),
        (None, count) => files(count),
    };
    NoteItem {
        divides: true,
        topic: Some(NoteTopic::Rewound { conversation: rewind.conversation }),
        ..note(Important, format!("rewound {what} to {}", rewind.to))
    }
}

pub fn forked(from: SessionId) -> NoteItem {
    NoteItem { divides: true, session: Some(from), ..note(Normal, format!("forked from session {from}")) }
}

pub fn alarm_set(until: Timestamp) -> NoteItem {
    NoteItem { until: Some(until), ..note(Detail, "the model waits") }
}

pub fn goal_moved(GoalChange { standing, detail, hint, .. }: &GoalChange) -> NoteItem {
    let (prominence, tone) = match standing {
        // Work, or the request that it waits on, shows itself.
        Standing::Active | Standing::Waiting(WaitReason::Approval) => (Record, NoteTone::Plain),
        Standing::Queued(_) if detail.is_none() => (Record, NoteTone::Plain),
        Standing::Queued(_) | Standing::Abandoned | Standing::Unrecognised => (Important, NoteTone::Plain),
        Standing::Waiting(_) => (Important, NoteTone::Warn),
        // Only a verdict that needs a look has a reason.
        Standing::Completed if detail.is_some() => (Important, NoteTone::Warn),
        Standing::Completed => (Important, NoteTone::Good),
    };
    let is_transient = matches!(
        standing,
        Standing::Queued(_) | Standing::Waiting(WaitReason::Input | WaitReason::Paused | WaitReason::Storage)
    );
    NoteItem {
        detail: detail.clone(),
        hint: hint.clone(),
        tone,
        is_transient,
        topic: Some(NoteTopic::GoalMoved { has_stopped: standing.is_settled() }),
        ..note(prominence, format!("the goal is {standing}"))
    }
}

pub fn goal_repeated(next: SessionId) -> NoteItem {
    NoteItem { session: Some(next), ..note(Detail, format!("its next run is goal {next}")) }
}

pub fn worktree_not_committed(why: &str) -> NoteItem {
    trouble(Important, "the worktree could not be committed", why)
}

pub fn worktree_not_removed(why: &str) -> NoteItem {
    trouble(Important, "the worktree could not be removed", why)
}

pub fn applied(file_count: usize) -> NoteItem {
    NoteItem { tone: NoteTone::Good, ..note(Normal, format!("applied to {}", files(file_count))) }
}

pub fn landing_requested(branch: &str) -> NoteItem {
    note(Normal, format!("queued to land on {branch}"))
}

pub fn landed(LandedWork { branch, commit, .. }: &LandedWork) -> NoteItem {
    NoteItem { tone: NoteTone::Good, ..note(Important, format!("landed on {branch} as {commit:.8}")) }
}

pub fn landing_undone() -> NoteItem {
    note(Normal, "its work is no longer on the branch")
}

pub fn not_landed(title: &str, why: &str) -> NoteItem {
    trouble(Important, title, why)
}

pub fn prompt_mended(remedy: reasonix_proto::context::Remedy) -> NoteItem {
    use reasonix_proto::context::Remedy;
    let words = match remedy {
        Remedy::OldImages => "left the older images out of the prompt",
        Remedy::NewestImages => "left the newest images out of the prompt",
        Remedy::NewestResults => "withheld the newest outputs from the model",
        Remedy::RecentSteps => "withheld the last few steps from the model",
        Remedy::Undo => "put back what was withheld, since that did not help",
        Remedy::Unrecognised => "changed the prompt",
    };
    note(Normal, words)
}

pub fn objective_changed(text: &str) -> NoteItem {
    NoteItem { detail: Some(text.into()), ..note(Normal, "the objective was changed") }
}

pub fn goal_retried(next: SessionId) -> NoteItem {
    note(Normal, format!("started afresh as goal {next}"))
}

pub fn pull_request_opened(url: &str) -> NoteItem {
    NoteItem { detail: Some(url.into()), tone: NoteTone::Good, ..note(Normal, "pushed, with a pull request") }
}

/// `None` for a turn that ended with its answer.
pub fn turn_ended(TurnEnd { reason, detail, hint, .. }: &TurnEnd) -> Option<NoteItem> {
    match reason {
        TurnEndReason::Done => None,
        TurnEndReason::Interrupted => Some(NoteItem { tone: NoteTone::Warn, ..note(Normal, "interrupted") }),
        TurnEndReason::Stalled
        | TurnEndReason::Provider
        | TurnEndReason::Budget
        | TurnEndReason::Storage
        | TurnEndReason::Unrecognised => Some(NoteItem {
            detail: Some(detail.clone().unwrap_or_else(|| reason.to_string())),
            hint: hint.clone(),
            tone: NoteTone::Bad,
            topic: Some(NoteTopic::TurnFailed),
            ..note(Important, "the turn failed")
        }),
    }
}

pub fn daemon_restarted(crashed: bool) -> NoteItem {
    let (title, tone) = if crashed {
        ("the daemon went down, and has picked up from here", NoteTone::Warn)
    } else {
        ("the daemon was restarted", NoteTone::Plain)
    };
    let hint = "It goes on from its last finished step. A reply that was cut off is asked for again.";
    NoteItem { hint: Some(hint.into()), tone, ..note(Important, title) }
}

pub fn warning(text: &str) -> NoteItem {
    trouble(Important, "warning", text)
}

pub fn unreadable_event(seq: u64) -> NoteItem {
    NoteItem { tone: NoteTone::Warn, ..note(Important, format!("event {seq} is unknown to this version")) }
}
