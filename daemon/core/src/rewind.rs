//! Works out a rewind from a session's events.
//!
//! Nothing is ever removed from the log. A rewind is one more event, which says where the conversation
//! goes on from, and whose changes to files are recorded like any others.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
};

use reasonix_proto::{
    Code, Event, EventKind, Problem, SessionId,
    authority::Confinement,
    change::{Cause, Changes, FileChange, Left, Point, Rewind, Scope, Target, Version},
    event::Call,
};

use crate::labels::{describe_call, first_line, short_subject};

/// What a rewind would do, worked out before anything is written.
#[derive(Debug, Clone, PartialEq)]
pub struct RewindPlan {
    /// The event's content: where the conversation goes, and which files are written.
    pub rewind: Rewind,
    /// For each of the rewind's changes, what had made the change that it undoes.
    pub causes: Vec<Cause>,
    /// The files that it must leave as they are.
    pub left: Vec<Left>,
    /// The effects that no rewind reaches, in words.
    pub cannot_undo: Vec<String>,
}

/// The events of the conversation's present version, in order. What a rewind has taken back is left out.
pub(crate) fn lineage(events: &[Event]) -> Vec<&Event> {
    let mut kept = Vec::new();
    let mut last_wanted = u64::MAX;
    for event in events.iter().rev() {
        if event.seq <= last_wanted {
            kept.push(event);
            if let EventKind::RewindStarted(Rewind { conversation: Some(seq), .. }) = &event.kind {
                last_wanted = *seq;
            }
        }
    }
    kept.reverse();
    kept
}

/// The changes to files that a call, a command or a job made, if this event carries any.
pub fn changes_of(event: &Event) -> Option<&Changes> {
    match &event.kind {
        EventKind::CallFinished(result) => Some(&result.facts.changes),
        EventKind::CheckFinished(result) => Some(&result.facts.changes),
        EventKind::FilesChanged(changes) => Some(changes),
        _ => None,
    }
}

/// The changes that an event records as made.
pub(crate) fn made_by(event: &Event) -> &[FileChange] {
    match &event.kind {
        EventKind::RewindFinished(rewound) => &rewound.changes,
        _ => changes_of(event).map_or(&[], |changes| &changes.changes),
    }
}

/// The changed paths that differ from another changed path only in case, as those of a file that was renamed so do.
pub fn paths_with_other_spellings(events: &[Event]) -> BTreeSet<&str> {
    let mut spellings: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for change in events.iter().flat_map(made_by) {
        spellings.entry(change.path.to_lowercase()).or_default().insert(&change.path);
    }
    spellings.into_values().filter(|paths| paths.len() > 1).flatten().collect()
}

/// The turns and steps of the present version of a conversation, each of which a rewind can go back to before.
pub fn points(events: &[Event]) -> Vec<Point> {
    let (mut points, mut turn, mut step) = (Vec::<Point>::new(), 0, 0);
    // Where the step in progress began, and how many of its calls are open.
    let (mut asked, mut open_calls, mut previous) = (0, 0usize, 0);
    for event in lineage(events) {
        let point = |turn, step, after, label| Point { turn, step, after, time: event.time, label, files: Vec::new() };
        match &event.kind {
            EventKind::UserMessage { text, .. } => {
                turn += 1;
                // A call and its result stay together, so the step that these words came into goes back with them, and
                // is listed under them.
                let open_step = points.pop_if(|_| open_calls > 0);
                points.push(point(turn, None, if open_step.is_some() { asked } else { previous }, first_line(text)));
                points.extend(open_step.map(|step| Point { turn, ..step }));
            }
            EventKind::ModelAsked { .. } => asked = previous,
            EventKind::ModelReplied(reply) => {
                (step, open_calls) = (step + 1, reply.calls.len());
                let calls: Vec<String> =
                    reply.calls.iter().map(Call::mended).map(|call| describe_call(&call)).collect();
                let label = first_line(&if calls.is_empty() { reply.text.clone() } else { calls.join("; ") });
                points.push(point(turn, Some(step), asked, label));
            }
            EventKind::CallFinished(_) => open_calls = open_calls.saturating_sub(1),
            EventKind::Forked { .. } => open_calls = 0,
            _ => {}
        }
        if let Some((point, changes)) = points.last_mut().zip(changes_of(event)) {
            point.files.extend(changes.changes.iter().map(|change| change.path.clone()));
        }
        previous = event.seq;
    }
    points
}

/// The last event before a target, and the target in words. A goal cannot go back to before its objective.
pub fn locate(id: SessionId, events: &[Event], target: Target, is_goal: bool) -> Result<(u64, String), Problem> {
    let points = points(events);
    let is_it = |point: &&Point| match target {
        Target::LastTurn => point.step.is_none(),
        Target::Turn(turn) => point.step.is_none() && point.turn == turn,
        Target::Step(step) => point.step == Some(step),
        Target::Undo => false,
    };
    let Some(point) = points.iter().rfind(is_it) else {
        let message = format!("session {id} has no such turn or step");
        return Err(Problem::new(Code::NotFound, message, format!("See `rx rewind {id} --list`.")));
    };
    Ok(match point.step {
        Some(step) => (point.after, format!("before step {step}")),
        // A goal keeps its objective.
        None if is_goal && point.turn == 1 => {
            let first_ask = events.iter().find(|event| matches!(event.kind, EventKind::ModelAsked { .. }));
            (
                first_ask.map_or(events.last().map_or(0, |event| event.seq), |event| event.seq - 1),
                "before turn 1".into(),
            )
        }
        None => (point.after, format!("before turn {}", point.turn)),
    })
}

/// Works out how to go back to before `target`.
///
/// `read_version` gives what a path holds now, or an error whose text says why the file must be left alone.
pub fn plan<E: Display>(
    id: SessionId,
    is_goal: bool,
    events: &[Event],
    target: Target,
    scope: Scope,
    mut read_version: impl FnMut(&str) -> Result<Option<Version>, E>,
) -> Result<RewindPlan, Problem> {
    let (mut rewind, mut undone) = events_to_undo(id, is_goal, events, target)?;
    match scope {
        Scope::Files => rewind.conversation = None,
        Scope::Chat => undone = &[],
        Scope::Both => {}
    }
    let mut changes_by_path: BTreeMap<&str, Vec<&FileChange>> = BTreeMap::new();
    for change in undone.iter().flat_map(made_by) {
        changes_by_path.entry(&change.path).or_default().push(change);
    }
    let mut plan = RewindPlan { rewind, causes: Vec::new(), left: Vec::new(), cannot_undo: out_of_reach(undone) };
    let unkept: BTreeSet<&String> = undone.iter().filter_map(changes_of).flat_map(|changes| &changes.unkept).collect();
    changes_by_path.retain(|path, _| !unkept.contains(&path.to_string()));
    let why = "its content was not kept: it is too large, or holds a provider key";
    plan.left.extend(unkept.into_iter().map(|path| Left { path: path.clone(), why: why.into() }));
    for (path, changes) in changes_by_path {
        let first = changes[0];
        let mut leave = |why: String| plan.left.push(Left { path: path.into(), why });
        match read_version(path) {
            Err(error) => leave(error.to_string()),
            Ok(now) if now == first.before => {}
            Ok(now) if !changes_account_for(&changes, now) => leave("someone else has changed it since".into()),
            Ok(now) => {
                let may_be_persons = changes.iter().any(|change| change.by == Cause::DuringCommand);
                plan.causes.push(if may_be_persons { Cause::DuringCommand } else { first.by });
                plan.rewind.changes.push(FileChange {
                    path: path.into(),
                    before: now,
                    after: first.before,
                    by: Cause::Rewind,
                    new_folders: first.new_folders,
                });
            }
        }
    }
    Ok(plan)
}

/// The rewind with no file in it yet, and the events whose changes it takes back.
fn events_to_undo(
    id: SessionId,
    is_goal: bool,
    events: &[Event],
    target: Target,
) -> Result<(Rewind, &[Event]), Problem> {
    let after = |seq: u64| &events[events.partition_point(|event| event.seq <= seq)..];
    if target != Target::Undo {
        let (seq, to) = locate(id, events, target, is_goal)?;
        return Ok((Rewind { to, conversation: Some(seq), undoes: None, changes: Vec::new() }, after(seq)));
    }
    let (seq, last) = last_rewind(events).ok_or_else(|| {
        Problem::new(
            Code::WrongState,
            format!("session {id} has no rewind to undo"),
            format!("See `rx session show {id}`."),
        )
    })?;
    let finished = after(seq).iter().find(|event| matches!(event.kind, EventKind::RewindFinished(_)));
    let conversation = last.conversation.map(|_| seq - 1);
    let rewind = Rewind { to: "before the last rewind".into(), conversation, undoes: Some(seq), changes: Vec::new() };
    Ok((rewind, finished.map_or(&[], std::slice::from_ref)))
}

/// Whether these changes to one file lead all the way to what it holds `now`, with nobody else's change in between.
fn changes_account_for(changes: &[&FileChange], now: Option<Version>) -> bool {
    // A change that never took effect, such as that of a lost call, is stepped over.
    let step_back =
        |version, change: &&FileChange| (version == change.after || version == change.before).then_some(change.before);
    changes.iter().rev().try_fold(now, step_back).is_some()
}

/// Whether an undo would take a rewind back, and not another undo.
pub fn has_rewind_in_force(events: &[Event]) -> bool {
    last_rewind(events).is_some_and(|(_, rewind)| rewind.undoes.is_none())
}

/// What an undo takes back: the latest rewind that is still in force, or if there is none, the last undo.
fn last_rewind(events: &[Event]) -> Option<(u64, &Rewind)> {
    let (mut in_force, mut last) = (Vec::new(), None);
    for event in events {
        match &event.kind {
            EventKind::RewindStarted(rewind) => {
                last = Some((event.seq, rewind));
                if in_force.pop_if(|(seq, _)| Some(*seq) == rewind.undoes).is_none() {
                    in_force.push((event.seq, rewind));
                }
            }
            EventKind::Forked { .. } => (in_force, last) = (Vec::new(), None),
            _ => {}
        }
    }
    in_force.pop().or(last)
}

/// The effects among these events that a rewind cannot take back, in words.
fn out_of_reach(events: &[Event]) -> Vec<String> {
    let (mut found, mut calls, mut ran_commands) = (BTreeSet::new(), &[][..], false);
    for event in events {
        match &event.kind {
            EventKind::ModelReplied(reply) => calls = &reply.calls,
            EventKind::CallStarted { call, sandbox: Some(sandbox), .. } => {
                ran_commands = true;
                if *sandbox == Confinement::None
                    && let Some(call) = calls.iter().find(|known| known.id == *call)
                {
                    found.insert(format!("ran outside the sandbox: {}", short_subject(&call.mended())));
                }
            }
            _ => {}
        }
        if let Some(changes) = changes_of(event) {
            found.extend(changes.ignored.iter().map(|path| format!("not checkpointed: {path}")));
        }
    }
    let in_general = "whatever commands did to dependency and build folders, or outside the workspace".to_owned();
    found.into_iter().chain(ran_commands.then_some(in_general)).collect()
}
