//! Pairs each call with its start, its subagent and its result.

use reasonix_proto::{
    CallId,
    authority::{Confinement, Permit},
    event::{Call, Facts, Outcome, Purpose},
    family::SubagentRole,
    transcript::{CallEnding, CallItem, CallOrigin, CallStage, CallSubagent, ItemContent, ItemId, MendedSyntax},
};

use crate::change::{ChangeBuilder, ItemPlace};

/// The tools whose whole effect is an event that has an item of its own.
const RESTATED_TOOLS: [&str; 2] = ["update_goal", "todo_write"];
/// How the advice begins that the gate adds to a refusal. A stored result has it only as text.
const ADVICE_AFTER_REFUSAL: &str = " Do not try to ";

/// What an event names an open call by.
#[derive(Debug, Clone, PartialEq)]
enum CallKey {
    Model(CallId),
    /// The host runs one command at a time.
    HostCommand,
    HostsSubagent,
}

#[derive(Debug, Clone)]
struct OpenCall {
    key: CallKey,
    place: ItemPlace,
    item: CallItem,
}

/// The calls that have no result yet.
#[derive(Debug, Clone, Default)]
pub struct OpenCalls {
    open: Vec<OpenCall>,
    /// Whether a claim or a to-do list has come since the last result.
    has_restatement: bool,
}

impl OpenCalls {
    pub fn model_called(&mut self, call: &Call, change: &mut ChangeBuilder) {
        let as_run = call.mended();
        let mended = call.repaired.as_ref().map(|repair| MendedSyntax {
            as_written: format!("{} {}", call.name, call.arguments),
            faults: repair.faults.clone(),
        });
        let item = CallItem {
            call: Some(call.id.clone()),
            subject: as_run.subject(),
            is_restated: RESTATED_TOOLS.contains(&as_run.name.as_str()),
            name: as_run.name,
            arguments: as_run.arguments,
            mended,
            ..CallItem::default()
        };
        self.add(CallKey::Model(call.id.clone()), item, change);
    }

    pub fn started(&mut self, id: &CallId, permit: Permit, sandbox: Option<Confinement>, change: &mut ChangeBuilder) {
        self.update(&CallKey::Model(id.clone()), change, |item| {
            (item.stage, item.allowed_by, item.sandbox) = (CallStage::Running, Some(permit), sandbox);
        });
    }

    /// With no call, the host has asked the planner or a reviewer.
    pub fn subagent_started(
        &mut self,
        call: Option<&CallId>,
        role: SubagentRole,
        subagent: CallSubagent,
        change: &mut ChangeBuilder,
    ) {
        let key = call.cloned().map_or(CallKey::HostsSubagent, CallKey::Model);
        let start = |item: &mut CallItem| (item.stage, item.subagent) = (CallStage::Running, Some(subagent.clone()));
        if !self.update(&key, change, start) {
            let (origin, subject) = match call {
                Some(_) => (CallOrigin::Model, subagent.task.clone()),
                None if role == SubagentRole::Reviewer => (CallOrigin::Review, "review the result".into()),
                None => (CallOrigin::Planning, "make a plan".into()),
            };
            let mut item =
                CallItem { origin, call: call.cloned(), name: "task".into(), subject, ..CallItem::default() };
            start(&mut item);
            self.add(key, item, change);
        }
    }

    pub fn hosts_subagent_answered(&mut self, change: &mut ChangeBuilder) {
        self.finish(&CallKey::HostsSubagent, ending(change.seq(), Outcome::Ok, "", &Facts::default()), None, change);
    }

    pub fn command_started(&mut self, purpose: Purpose, line: &str, sandbox: Confinement, change: &mut ChangeBuilder) {
        // A command that a crash cut short has no end in the log.
        let lost = ending(change.seq(), Outcome::Unknown, "", &Facts::default());
        self.finish(&CallKey::HostCommand, lost, None, change);
        let item =
            CallItem { subject: line.into(), stage: CallStage::Running, sandbox: Some(sandbox), ..command(purpose) };
        self.add(CallKey::HostCommand, item, change);
    }

    pub fn command_finished(&mut self, purpose: Purpose, result: CallEnding, change: &mut ChangeBuilder) {
        self.finish(&CallKey::HostCommand, result, Some(command(purpose)), change);
    }

    pub fn finished(&mut self, id: &CallId, result: CallEnding, change: &mut ChangeBuilder) {
        let stand_in = CallItem { call: Some(id.clone()), name: "an earlier call".into(), ..CallItem::default() };
        self.finish(&CallKey::Model(id.clone()), result, Some(stand_in), change);
    }

    /// Notes that the call at work has led to a claim or a to-do list.
    pub fn restated(&mut self) {
        self.has_restatement = true;
    }

    /// Marks each open call as stopped. They stay open, since a subagent's turn that was cut short can go on.
    pub fn stop_all(&mut self, change: &mut ChangeBuilder) {
        for OpenCall { place, item, .. } in self.open.iter_mut().filter(|open| open.item.is_in_progress()) {
            item.stage = CallStage::Stopped;
            change.replace(place, ItemContent::Call(item.clone().into()));
        }
    }

    /// The item that live output belongs to. The host's commands have an id that is no call's.
    pub fn item_printing(&self, id: &CallId) -> Option<ItemId> {
        let find = |key: CallKey| self.open.iter().find(|open| open.key == key);
        find(CallKey::Model(id.clone())).or_else(|| find(CallKey::HostCommand)).map(|open| open.place.id.clone())
    }

    fn add(&mut self, key: CallKey, item: CallItem, change: &mut ChangeBuilder) {
        let place = change.add(ItemContent::Call(item.clone().into()));
        self.open.push(OpenCall { key, place, item });
    }

    /// Returns whether the call is open.
    fn update(&mut self, key: &CallKey, change: &mut ChangeBuilder, edit: impl Fn(&mut CallItem)) -> bool {
        let Some(OpenCall { place, item, .. }) = self.open.iter_mut().find(|open| open.key == *key) else {
            return false;
        };
        edit(item);
        change.replace(place, ItemContent::Call(item.clone().into()));
        true
    }

    /// A result whose call is not open, as after a damaged line, is shown on `stand_in`.
    fn finish(&mut self, key: &CallKey, result: CallEnding, stand_in: Option<CallItem>, change: &mut ChangeBuilder) {
        let was_restated = std::mem::take(&mut self.has_restatement) && result.outcome == Outcome::Ok;
        let finished = |item: CallItem| {
            let is_restated = item.is_restated && was_restated;
            ItemContent::Call(CallItem { stage: CallStage::Finished, is_restated, result: Some(result), ..item }.into())
        };
        if let Some(nth) = self.open.iter().position(|open| open.key == *key) {
            let OpenCall { place, item, .. } = self.open.remove(nth);
            change.replace(&place, finished(item));
        } else if let Some(item) = stand_in {
            change.add(finished(item));
        }
    }
}

fn command(purpose: Purpose) -> CallItem {
    let (origin, title) = match purpose {
        Purpose::Verify => (CallOrigin::Verify, "the host checks"),
        Purpose::Baseline => (CallOrigin::Verify, "the host checks the start"),
        Purpose::HeldTests => (CallOrigin::Verify, "the host checks with the old tests"),
        Purpose::NewTests => (CallOrigin::Verify, "the host tries the new tests on the start"),
        Purpose::Merged => (CallOrigin::Verify, "the host checks the merge"),
        Purpose::Unrecognised => (CallOrigin::Unrecognised, "the host runs"),
        Purpose::Setup => (CallOrigin::Setup, "the host sets up"),
        Purpose::Typed => (CallOrigin::Typed, "you ran"),
    };
    CallItem { origin, name: "bash".into(), title: Some(title.into()), ..CallItem::default() }
}

/// A stored result, with the host's closing words to the model set apart.
pub fn ending(seq: u64, outcome: Outcome, whole_output: &str, facts: &Facts) -> CallEnding {
    let trailer_start = match facts.exit_code {
        Some(code) => whole_output.strip_suffix(&format!("[exit {code}]")).map(str::len),
        None if outcome == Outcome::Refused => whole_output.find(ADVICE_AFTER_REFUSAL),
        None => None,
    };
    let (output, trailer) = whole_output.split_at(trailer_start.unwrap_or(whole_output.len()));
    CallEnding {
        seq,
        outcome,
        output: output.into(),
        trailer: trailer.into(),
        exit_code: facts.exit_code,
        job: facts.job,
        full_output: facts.full_output,
        images: facts.images.clone(),
        changes: facts.changes.changes.clone(),
    }
}
