//! Old steps whose outputs are gone shrink to a line for each call.
//!
//! Their calls, with the reasoning and the file contents in them, would otherwise be most of the prompt. The
//! lines of a run of steps go into the stub of its first, so the conversation keeps a shape that every server takes.

use std::collections::{HashMap, HashSet};

use reasonix_proto::context::Stub;

use super::{
    conversation::Prompt,
    message::{PromptEntry, PromptMessage},
    outputs::{MIN_PRUNED_BYTES, is_never_pruned, stub_gist},
};
use crate::labels::short_subject;

/// A reply that says more than this is the model's own record, and stays.
const MAX_TEXT_BYTES: usize = 2000;
/// A run of steps is folded only if that saves this much for each step, besides what its heading takes.
const MIN_SAVED_BYTES: usize = 256;
/// From this step on, small steps add up, and it is enough if a whole run saves `MIN_SAVED_BYTES`.
const LONG_SESSION_STEPS: u32 = 128;
const HEADING: &str = "[The next steps were pruned too. The number on each line is a ref for recall.]";

/// A reply with its results, or any other entry alone.
struct FoldableStep<'a> {
    entries: &'a [PromptEntry],
    /// Its size once the prune is made.
    bytes: usize,
    /// What would stand for it, if it can be folded.
    lines: Option<String>,
}

impl Prompt {
    /// Folds the steps that can go with a prune into its stubs, and returns the `seq` of each reply that goes.
    pub(crate) fn fold(&self, stubs: &mut Vec<Stub>) -> Vec<u64> {
        let mut stub_texts: HashMap<u64, String> = stubs.iter().map(|stub| (stub.of, stub.text.clone())).collect();
        let mut steps: Vec<FoldableStep> =
            (self.entries.chunk_by(|_, next| matches!(next.message, PromptMessage::Result { .. })))
                .map(|entries| FoldableStep::of(entries, &stub_texts))
                .collect();
        // A step whose arguments are still of use stays, however small its outputs are.
        let still_wanted: HashSet<u64> =
            self.outputs.whole.iter().map(|output| output.seq).filter(|seq| !stub_texts.contains_key(seq)).collect();
        for step in steps.iter_mut().filter(|step| step.entries.iter().any(|entry| still_wanted.contains(&entry.seq))) {
            step.lines = None;
        }
        steps.truncate(steps.len().saturating_sub(self.outputs.recent_steps() as usize));

        // From the first stub on, the cache misses anyway. An earlier fold must save more than it causes to be sent
        // again.
        let changed = steps
            .iter()
            .position(|step| step.entries.iter().any(|entry| stub_texts.contains_key(&entry.seq)))
            .unwrap_or(steps.len());
        let mut first_folded = changed;
        let mut balance = 0;
        for (nth, step) in steps[..changed].iter().enumerate().rev() {
            let kept = step.lines.as_ref().map_or(step.bytes, String::len) as isize;
            balance += step.bytes as isize - 2 * kept;
            if balance > 0 {
                first_folded = nth;
                balance = 0;
            }
        }
        let is_worth_folding = |run: &&[FoldableStep]| {
            let saved =
                run[1..].iter().map(|step| step.bytes.saturating_sub(step.lines.as_ref().map_or(0, String::len)));
            let is_long_session = self.outputs.step >= LONG_SESSION_STEPS;
            let times = if is_long_session { 1 } else { run.len() };
            saved.sum::<usize>() >= HEADING.len() + MIN_SAVED_BYTES * times
        };
        let mut folded = Vec::new();
        for run in
            steps[first_folded..].chunk_by(|a, b| a.lines.is_some() && b.lines.is_some()).filter(is_worth_folding)
        {
            let Some(PromptEntry { seq, message: PromptMessage::Result { output, .. } }) = run[0].entries.last() else {
                continue;
            };
            let lines: String = run[1..].iter().flat_map(|step| step.lines.as_deref()).collect();
            let text = stub_texts.remove(seq).unwrap_or(output.clone());
            stubs.retain(|stub| {
                stub.of != *seq && !run[1..].iter().flat_map(|step| step.entries).any(|entry| entry.seq == stub.of)
            });
            stubs.push(Stub { of: *seq, text: format!("{text}\n{HEADING}{lines}") });
            folded.extend(run[1..].iter().map(|step| step.entries[0].seq));
        }
        folded
    }
}

impl<'a> FoldableStep<'a> {
    fn of(entries: &'a [PromptEntry], stubs: &HashMap<u64, String>) -> Self {
        let bytes = entries.iter().map(|entry| stubs.get(&entry.seq).map_or(entry.message.bytes(), String::len)).sum();
        Self { entries, bytes, lines: folded_lines(entries, stubs) }
    }
}

/// What would stand for a step, or `None` if something in it must stay in the prompt.
fn folded_lines(entries: &[PromptEntry], stubs: &HashMap<u64, String>) -> Option<String> {
    let [PromptEntry { seq: reply, message: PromptMessage::Assistant(assistant) }, results @ ..] = entries else {
        return None;
    };
    if results.is_empty() || assistant.text.len() > MAX_TEXT_BYTES {
        return None;
    }
    let mut lines = if assistant.text.trim().is_empty() {
        String::new()
    } else {
        format!("\n{reply} you said: {}", assistant.text.trim())
    };
    for PromptEntry { seq, message } in results {
        let PromptMessage::Result { call, output, images, .. } = message else { return None };
        let call =
            assistant.calls.iter().find(|known| known.id == *call).filter(|call| !is_never_pruned(&call.name))?;
        // The ref is that of whichever is no longer shown: the output, or else the call.
        let own_seq = seq;
        let (seq, output) = match stub_gist(stubs.get(seq).unwrap_or(output)) {
            Some(gist) => (seq, gist),
            None if output.len() < MIN_PRUNED_BYTES && images.is_empty() => (reply, output.as_str()),
            None => return None,
        };
        let subject = short_subject(call);
        let output_names_subject = subject.len() > 2 && output.contains(&subject) && call.name != "bash";
        if output_names_subject {
            lines += &format!("\n{seq} {output}");
        } else {
            lines += &format!("\n{seq} {} {subject}: {output}", call.name);
        }
        if seq == own_seq && call.arguments.len() >= MIN_PRUNED_BYTES {
            lines += &format!(" (the call is {reply})");
        }
    }
    Some(lines)
}
