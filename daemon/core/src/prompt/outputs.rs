//! Keeps track of the tool outputs that could be pruned, and of how relevant each still is.

use std::collections::{HashMap, HashSet};

use reasonix_proto::{
    BlobId,
    context::Stub,
    event::{Call, CallResult, Outcome},
};

use super::message::{IMAGE_BYTES, PromptEntry, parse_arguments};

/// The outputs of this many steps are recent work, which only a full window displaces.
const RECENT_STEPS: u32 = 16;
/// A stub would save too little of a smaller output.
pub(super) const MIN_PRUNED_BYTES: usize = 256;
/// An output whose stub saves less than this is kept twice as long.
const SMALL_GAIN_BYTES: usize = 1024;
/// About how long the line is that stands for a folded call.
const FOLDED_LINE_BYTES: usize = 100;
/// Each time that the model goes back for a pruned output, outputs are kept this many steps longer.
const STEPS_PER_REGRET: u32 = 8;
const MAX_REGRETS: u32 = 32;

/// Whether a tool's calls and outputs always stay. They are the user's own words, a subagent's whole work, the to-dos
/// or a skill.
pub(super) fn is_never_pruned(tool: &str) -> bool {
    matches!(tool, "ask" | "task" | "todo_write" | "run_skill")
}

fn stub_text(seq: u64, result: &CallResult) -> String {
    let exit = result.facts.exit_code.map(|code| format!(", exit {code}")).unwrap_or_default();
    format!("[Pruned: {} lines{exit}. Use recall with ref \"{seq}\".]", result.output.lines().count())
}

/// What a stub says of its output, if `text` is a stub and no more.
pub(super) fn stub_gist(text: &str) -> Option<&str> {
    if text.contains('\n') {
        return None;
    }
    Some(text.strip_prefix("[Pruned: ")?.split_once(". Use recall")?.0)
}

/// An output that has not been pruned.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct WholeOutput {
    pub(super) seq: u64,
    /// The size of the entries before it.
    pub(super) offset: usize,
    stub_text: String,
    /// The bytes that its stub would save.
    pub(super) gain: usize,
    /// The further bytes that folding its step would save: the arguments of its call, and the reasoning before that.
    pub(super) bulk: usize,
    /// The step that made it.
    pub(super) step: u32,
    /// The name and the arguments of its call.
    call: String,
    /// The file that it shows, if its call was a read.
    file: Option<ShownFile>,
    /// Whether the same call has been made again since, which supersedes it.
    is_superseded: bool,
}

impl WholeOutput {
    pub(super) fn stub(&self) -> Stub {
        Stub { of: self.seq, text: self.stub_text.clone() }
    }
}

#[derive(Debug, Clone, PartialEq)]
struct ShownFile {
    path: String,
    content: Option<BlobId>,
    /// Whether the output shows it, and not the arguments of a write.
    is_read: bool,
}

/// The last call that read or changed a file.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
struct LastFileUse {
    step: u32,
    was_change: bool,
}

/// A read whose output was pruned. The model makes the same one again only if it wanted that output.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct PrunedRead {
    call: String,
    content: Option<BlobId>,
}

/// The outputs that are still whole, and what bears on their relevance.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct PrunableOutputs {
    /// The oldest comes first.
    pub(super) whole: Vec<WholeOutput>,
    /// How many replies there have been.
    pub(super) step: u32,
    /// What stubs have saved of the prompt's present size.
    pub(super) saved_bytes: usize,
    /// The last use of each file that an output shows, by its path.
    file_uses: HashMap<String, LastFileUse>,
    pruned_events: HashSet<u64>,
    pruned_reads: HashSet<PrunedRead>,
    /// How often the model has lately gone back for a pruned output.
    regrets: u32,
}

impl PrunableOutputs {
    pub(super) fn begin_step(&mut self) {
        self.step += 1;
    }

    /// Notes a result that is about to follow `offset` bytes of entries. `reasoning_bytes` is the size of its reply's
    /// reasoning, if it is that reply's first result.
    pub(super) fn add(&mut self, seq: u64, offset: usize, call: &Call, result: &CallResult, reasoning_bytes: usize) {
        let mut arguments = parse_arguments(&call.arguments).unwrap_or_default();
        arguments.sort_keys();
        let recalled = arguments.get("ref").and_then(|reference| reference.as_str()?.trim().parse().ok());
        let call_text = format!("{} {}", call.name, serde_json::Value::from(arguments));
        let is_read = call.name == "read_file" && result.outcome == Outcome::Ok;
        let seen = if is_read { result.facts.seen.first() } else { None };

        let wants_pruned_output = recalled.is_some_and(|seq| self.pruned_events.remove(&seq))
            || seen.is_some_and(|seen| {
                self.pruned_reads.remove(&PrunedRead { call: call_text.clone(), content: seen.content })
            });
        if wants_pruned_output {
            self.regrets = (self.regrets + 1).min(MAX_REGRETS);
        }
        for output in self.whole.iter_mut().filter(|output| output.call == call_text) {
            output.is_superseded = true;
        }
        for change in &result.facts.changes.changes {
            if let Some(last_use) = self.file_uses.get_mut(&change.path) {
                *last_use = LastFileUse { step: self.step, was_change: true };
            }
        }
        if let Some(seen) = seen {
            self.file_uses.insert(seen.path.clone(), LastFileUse { step: self.step, was_change: false });
        }

        let size = result.output.len() + result.facts.images.len() * IMAGE_BYTES;
        let bulk = (call.arguments.len() + reasoning_bytes).saturating_sub(FOLDED_LINE_BYTES);
        if size.max(bulk) >= MIN_PRUNED_BYTES && !is_never_pruned(&call.name) {
            let stub_text = if size >= MIN_PRUNED_BYTES { stub_text(seq, result) } else { result.output.clone() };
            // What the model has written into a file is a view of that file too.
            let written = result.facts.seen.first().filter(|_| !is_read && call.arguments.len() >= MIN_PRUNED_BYTES);
            if let Some(file) = written {
                self.file_uses.insert(file.path.clone(), LastFileUse { step: self.step, was_change: true });
            }
            self.whole.push(WholeOutput {
                seq,
                offset,
                gain: size - stub_text.len(),
                bulk,
                stub_text,
                step: self.step,
                call: call_text,
                file: seen.or(written).map(|seen| ShownFile {
                    path: seen.path.clone(),
                    content: seen.content,
                    is_read,
                }),
                is_superseded: false,
            });
        }
    }

    /// How many steps count as recent work for this model.
    pub(super) fn recent_steps(&self) -> u32 {
        RECENT_STEPS + self.regrets * STEPS_PER_REGRET
    }

    /// The step from which an output is of too little relevance to keep.
    pub(super) fn stale_from(&self, output: &WholeOutput) -> u32 {
        if output.is_superseded {
            return output.step + RECENT_STEPS;
        }
        let recent = self.recent_steps();
        let last_use =
            output.file.as_ref().and_then(|file| self.file_uses.get(&file.path)).copied().unwrap_or_default();
        let lifetime = if last_use.was_change {
            recent
        } else if output.gain + output.bulk < SMALL_GAIN_BYTES {
            recent * 2
        } else if output.file.is_none() {
            // What a command printed was true of a moment. A file that was read is still there to be built on.
            recent
        } else {
            recent * 3 / 2
        };
        // While its file is being worked on, a read is the model's only view of it.
        let while_in_use = (output.step + lifetime).max(last_use.step + recent);
        // The longer ago a change was made, the more of it later changes have made untrue.
        let is_change = output.file.as_ref().is_some_and(|file| !file.is_read);
        if is_change { while_in_use.min(output.step + recent * 2) } else { while_in_use }
    }

    /// Notes that the outputs of these events have been pruned.
    pub(super) fn note_pruned(&mut self, events: HashSet<u64>) {
        for output in self.whole.extract_if(.., |output| events.contains(&output.seq)) {
            if let Some(file) = output.file.filter(|file| file.is_read)
                && !output.is_superseded
            {
                self.pruned_reads.insert(PrunedRead { call: output.call, content: file.content });
            }
        }
        self.pruned_events.extend(events);
        // The model's habits may have changed since it last went back for something.
        self.regrets -= self.regrets / 4;
    }

    /// Forgets the outputs that have left `entries`, notes where the others are, and returns the entries' size.
    pub(super) fn locate(&mut self, entries: &[PromptEntry]) -> usize {
        let mut offsets = HashMap::new();
        let mut bytes = 0;
        for entry in entries {
            offsets.entry(entry.seq).or_insert(bytes);
            bytes += entry.message.bytes();
        }
        self.whole.retain(|output| offsets.contains_key(&output.seq));
        for output in &mut self.whole {
            output.offset = offsets[&output.seq];
        }
        let shown: HashSet<&String> =
            self.whole.iter().filter_map(|output| Some(&output.file.as_ref()?.path)).collect();
        self.file_uses.retain(|path, _| shown.contains(path));
        bytes
    }
}
