//! In a long session, old steps whose outputs are gone shrink to a line for each call.
//!
//! Their calls, with the reasoning and the file contents in them, would otherwise be most of the prompt. The
//! lines of a run of steps go into the stub of its first, so the conversation keeps a shape that every server takes.

use std::collections::HashMap;

use reasonix_proto::context::Stub;

use super::{Prompt, PromptEntry, PromptMessage, prune};
use crate::rewind::subject;

/// In a shorter session there is too little to gain.
const LONG_SESSION: u32 = 128;
/// A reply that says more than this is the model's own record, and stays.
const MAX_TEXT_BYTES: usize = 200;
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
    /// Adds to a prune the steps that can go with it, and returns the replies that those begin with.
    pub(crate) fn fold(&self, stubs: &mut Vec<Stub>) -> Vec<u64> {
        if self.outputs.steps() <= LONG_SESSION {
            return Vec::new();
        }
        let mut texts: HashMap<u64, String> = stubs.iter().map(|stub| (stub.of, stub.text.clone())).collect();
        let mut steps: Vec<FoldableStep> =
            (self.entries.chunk_by(|_, next| matches!(next.message, PromptMessage::Result { .. })))
                .map(|entries| FoldableStep::of(entries, &texts))
                .collect();
        steps.truncate(steps.len().saturating_sub(self.outputs.recent() as usize));

        // From the first stub on, all is sent again anyway. Before it, a fold must save more than it has sent again.
        let changed = steps
            .iter()
            .position(|step| step.entries.iter().any(|entry| texts.contains_key(&entry.seq)))
            .unwrap_or(steps.len());
        let (mut first, mut balance) = (changed, 0);
        for (nth, step) in steps[..changed].iter().enumerate().rev() {
            let kept = step.lines.as_ref().map_or(step.bytes, String::len) as isize;
            balance += step.bytes as isize - 2 * kept;
            if balance > 0 {
                (first, balance) = (nth, 0);
            }
        }
        let mut folded = Vec::new();
        for run in steps[first..].chunk_by(|a, b| a.lines.is_some() && b.lines.is_some()).filter(|run| run.len() > 2) {
            let Some(PromptEntry { seq, message: PromptMessage::Result { output, .. } }) = run[0].entries.last() else {
                continue;
            };
            let lines: String = run[1..].iter().flat_map(|step| step.lines.as_deref()).collect();
            let text = texts.remove(seq).unwrap_or(output.clone());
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
        Self { entries, bytes, lines: lines(entries, stubs) }
    }
}

fn lines(entries: &[PromptEntry], stubs: &HashMap<u64, String>) -> Option<String> {
    let [PromptEntry { seq: reply, message: PromptMessage::Assistant(said) }, results @ ..] = entries else {
        return None;
    };
    if results.is_empty() || said.text.len() > MAX_TEXT_BYTES {
        return None;
    }
    let mut lines =
        if said.text.trim().is_empty() { String::new() } else { format!("\n{reply} you said: {}", said.text.trim()) };
    for PromptEntry { seq, message } in results {
        let PromptMessage::Result { call, output, images, .. } = message else { return None };
        let call = said.calls.iter().find(|known| known.id == *call).filter(|call| !prune::stays(&call.name))?;
        // The ref is that of whichever is no longer shown: the output, or else the call.
        let (seq, output) = match prune::gist(stubs.get(seq).unwrap_or(output)) {
            Some(gist) => (seq, gist),
            None if output.len() < prune::SMALLEST_BYTES && images.is_empty() => (reply, output.as_str()),
            None => return None,
        };
        lines += &match subject(call) {
            subject if subject.len() > 2 && output.contains(&subject) && call.name != "bash" => {
                format!("\n{seq} {output}")
            }
            subject => format!("\n{seq} {} {subject}: {output}", call.name),
        };
    }
    Some(lines)
}
