//! Works out a rewind from a session's events.
//!
//! Nothing is ever removed from the log. A rewind is one more event, which says where the conversation
//! goes on from, and whose changes to files are recorded like any others.

use std::collections::{BTreeMap, BTreeSet};

use reasonix_proto::{
    Code, Event, EventKind, Problem, SessionId,
    authority::Confinement,
    change::{Cause, Changes, FileChange, Left, Point, Rewind, Scope, Target, Version},
    event::Call,
};

const CHANGED_SINCE: &str = "someone else has changed it since";

#[derive(Debug, Clone, PartialEq)]
pub struct RewindPlan {
    pub rewind: Rewind,
    /// For each of the rewind's changes, what had made the change that it undoes.
    pub causes: Vec<Cause>,
    pub left: Vec<Left>,
    pub cannot_undo: Vec<String>,
}

/// The events of the conversation's present version, in order.
pub(crate) fn lineage(events: &[Event]) -> Vec<&Event> {
    let mut limit = u64::MAX;
    let mut kept: Vec<&Event> = (events.iter().rev())
        .filter(|event| {
            let is_ours = event.seq <= limit;
            if let (true, EventKind::RewindStarted(Rewind { conversation: Some(seq), .. })) = (is_ours, &event.kind) {
                limit = *seq;
            }
            is_ours
        })
        .collect();
    kept.reverse();
    kept
}

pub fn changes_of(event: &Event) -> Option<&Changes> {
    match &event.kind {
        EventKind::CallFinished(result) => Some(&result.facts.changes),
        EventKind::CheckFinished(result) => Some(&result.facts.changes),
        EventKind::FilesChanged(changes) => Some(changes),
        _ => None,
    }
}

/// The changes that an event records as made.
pub fn made_by(event: &Event) -> &[FileChange] {
    match &event.kind {
        EventKind::RewindFinished(rewound) => &rewound.changes,
        _ => changes_of(event).map_or(&[], |changes| &changes.changes),
    }
}

/// The first line of a call's subject.
pub(crate) fn subject(call: &Call) -> String {
    start_of(&call.subject())
}

/// A call in a line.
pub(crate) fn describe(call: &Call) -> String {
    format!("{} {}", call.name, subject(call)).trim_end().into()
}

pub(crate) fn start_of(text: &str) -> String {
    text.trim().lines().next().unwrap_or_default().chars().take(100).collect()
}

pub fn points(events: &[Event]) -> Vec<Point> {
    let (mut points, mut turn, mut step) = (Vec::<Point>::new(), 0, 0);
    // Where the step in progress began, and how many of its calls are open.
    let (mut asked, mut open_calls, mut previous) = (0, 0usize, 0);
    for event in lineage(events) {
        let mut add = |turn, step, after, label| {
            points.push(Point { turn, step, after, time: event.time, label, files: Vec::new() })
        };
        match &event.kind {
            EventKind::UserMessage { text, .. } => {
                turn += 1;
                // A call and its result stay together, so words that came between them go back with that step.
                add(turn, None, if open_calls > 0 { asked } else { previous }, start_of(text));
            }
            EventKind::ModelAsked { .. } => asked = previous,
            EventKind::ModelReplied(reply) => {
                (step, open_calls) = (step + 1, reply.calls.len());
                let calls: Vec<String> = reply.calls.iter().map(Call::mended).map(|call| describe(&call)).collect();
                add(
                    turn,
                    Some(step),
                    asked,
                    start_of(&if calls.is_empty() { reply.text.clone() } else { calls.join("; ") }),
                );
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

/// The last event before a target, and the target in words.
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

/// `current` says what each path holds now, or why that cannot be told.
pub fn plan(
    id: SessionId,
    events: &[Event],
    (target, scope, is_goal): (Target, Scope, bool),
    mut current: impl FnMut(&str) -> Result<Option<Version>, String>,
) -> Result<RewindPlan, Problem> {
    let after = |seq: u64| &events[events.partition_point(|event| event.seq <= seq)..];
    let (mut rewind, undone) = match target {
        Target::Undo => {
            let (seq, last) = last_rewind(events).ok_or_else(|| {
                Problem::new(
                    Code::WrongState,
                    format!("session {id} has no rewind to undo"),
                    format!("See `rx session show {id}`."),
                )
            })?;
            let finished = after(seq).iter().find(|event| matches!(event.kind, EventKind::RewindFinished(_)));
            let (to, conversation) = ("before the last rewind".into(), last.conversation.map(|_| seq - 1));
            (
                Rewind { to, conversation, undoes: Some(seq), changes: Vec::new() },
                finished.map_or(&[][..], std::slice::from_ref),
            )
        }
        _ => {
            let (seq, to) = locate(id, events, target, is_goal)?;
            (Rewind { to, conversation: Some(seq), undoes: None, changes: Vec::new() }, after(seq))
        }
    };
    rewind.conversation = rewind.conversation.filter(|_| scope != Scope::Files);
    let undone = if scope == Scope::Chat { &[] } else { undone };

    let mut chains: BTreeMap<&str, Vec<&FileChange>> = BTreeMap::new();
    undone.iter().flat_map(made_by).for_each(|change| chains.entry(&change.path).or_default().push(change));
    let mut plan = RewindPlan { rewind, causes: Vec::new(), left: Vec::new(), cannot_undo: out_of_reach(undone) };
    for (path, chain) in chains {
        let wanted = chain[0].before;
        match current(path).and_then(|now| unwind(&chain, now)) {
            Ok(now) if now == wanted => {}
            Ok(now) => {
                let doubtful = chain.iter().any(|change| change.by == Cause::DuringCommand);
                plan.causes.push(if doubtful { Cause::DuringCommand } else { chain[0].by });
                let new_folders = chain[0].new_folders;
                plan.rewind.changes.push(FileChange {
                    path: path.into(),
                    before: now,
                    after: wanted,
                    by: Cause::Rewind,
                    new_folders,
                });
            }
            Err(why) => plan.left.push(Left { path: path.into(), why }),
        }
    }
    Ok(plan)
}

/// Passes `now` if this session's own changes account for all the way from the first of them to it.
fn unwind(chain: &[&FileChange], now: Option<Version>) -> Result<Option<Version>, String> {
    // A change that is not in effect, such as that of a lost call, is stepped over.
    let reached = chain
        .iter()
        .rev()
        .try_fold(now, |at, change| (at == change.after || at == change.before).then_some(change.before));
    if reached.is_some() || now == chain[0].before { Ok(now) } else { Err(CHANGED_SINCE.into()) }
}

/// Each undo takes back one more rewind. When none is left, it takes back the last undo.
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

fn out_of_reach(events: &[Event]) -> Vec<String> {
    let (mut found, mut calls, mut ran_commands) = (BTreeSet::new(), &[][..], false);
    for event in events {
        match &event.kind {
            EventKind::ModelReplied(reply) => calls = &reply.calls,
            EventKind::CallStarted { call, sandbox: Some(sandbox), .. } => {
                ran_commands = true;
                let call = calls.iter().find(|known| known.id == *call).filter(|_| *sandbox == Confinement::None);
                found.extend(call.map(|call| format!("ran outside the sandbox: {}", subject(&call.mended()))));
            }
            _ => {}
        }
        if let Some(changes) = changes_of(event) {
            found.extend(
                changes.unkept.iter().map(|path| format!("not kept (over the size limit, or it holds a key): {path}")),
            );
            found.extend(changes.ignored.iter().map(|path| format!("ignored: {path}")));
        }
    }
    let in_general = "whatever commands did to ignored files, or outside the workspace".to_owned();
    found.into_iter().chain(ran_commands.then_some(in_general)).collect()
}
