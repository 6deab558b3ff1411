//! Which old outputs give way to stubs, and when.
//!
//! An output in the prompt costs rent: its size at the hit price, at every step. Dropping it costs once:
//! all that follows it is sent at the miss price. Pruning when the rent paid has reached that price is
//! never more than twice as dear as the best choice in hindsight, however long the session turns out to be.

use std::collections::{HashMap, HashSet};

use reasonix_proto::{
    BlobId,
    context::Stub,
    cost::MissCause,
    event::{Call, CallResult, Outcome},
};

use super::{IMAGE_BYTES, Prompt, PromptEntry, PromptMessage, parse_arguments};

/// The outputs of this many steps are recent work, which only a full window displaces.
const RECENT_STEPS: u32 = 16;
/// A stub would save too little of a smaller output.
pub(super) const SMALLEST_BYTES: usize = 256;
const SMALL_BYTES: usize = 1024;
/// Each time that the model goes back for something, outputs are kept this many steps longer.
const STEPS_PER_REGRET: u32 = 8;
const MAX_REGRETS: u32 = 32;

/// Whether a tool's calls and outputs are never pruned. They are the user's own words, a subagent's whole work, or the to-dos.
pub(super) fn stays(tool: &str) -> bool {
    matches!(tool, "ask" | "task" | "todo_write" | "run_skill")
}

/// What a stub says of its output, if `text` is a stub and no more.
pub(super) fn gist(text: &str) -> Option<&str> {
    Some(text.strip_prefix("[Pruned: ").filter(|_| !text.contains('\n'))?.split_once(". Use recall")?.0)
}

/// The prices of a token, in any one unit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CacheRates {
    pub hit: f64,
    pub miss: f64,
}

#[derive(Debug, Clone, PartialEq)]
struct WholeOutput {
    seq: u64,
    /// The bytes of the entries before it.
    offset: usize,
    stub: String,
    /// The bytes that its stub would save.
    gain: usize,
    step: u32,
    /// Its call. The same call again supersedes it.
    call: String,
    /// The file that it shows.
    file: Option<(String, Option<BlobId>)>,
    repeated: bool,
}

/// The outputs that are still whole, oldest first, and what bears on their relevance.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct PrunableOutputs {
    whole: Vec<WholeOutput>,
    step: u32,
    /// For each file that an output shows: the last step that read or changed it, and whether any changed it.
    touched: HashMap<String, (u32, bool)>,
    /// What was pruned: each event, and each read with the content that it showed.
    gone: HashSet<u64>,
    gone_reads: HashSet<(String, Option<BlobId>)>,
    regrets: u32,
    /// What stubs have saved of the prompt's present size.
    saved_bytes: usize,
}

impl PrunableOutputs {
    pub fn step(&mut self) {
        self.step += 1;
    }

    pub fn add(&mut self, seq: u64, offset: usize, call: &Call, result: &CallResult) {
        let mut arguments = parse_arguments(&call.arguments).unwrap_or_default();
        arguments.sort_keys();
        let seen = result.facts.seen.first().filter(|_| call.name == "read_file" && result.outcome == Outcome::Ok);
        let recalled = arguments.get("ref").and_then(|reference| reference.as_str()?.trim().parse().ok());
        let key = format!("{} {}", call.name, serde_json::Value::from(arguments));
        let wants_back = recalled.is_some_and(|seq| self.gone.remove(&seq))
            || seen.is_some_and(|seen| self.gone_reads.remove(&(key.clone(), seen.content)));
        self.regrets = (self.regrets + u32::from(wants_back)).min(MAX_REGRETS);

        self.whole.iter_mut().filter(|output| output.call == key).for_each(|output| output.repeated = true);
        for change in &result.facts.changes.changes {
            if let Some(touched) = self.touched.get_mut(&change.path) {
                *touched = (self.step, true);
            }
        }
        if let Some(seen) = seen {
            self.touched.insert(seen.path.clone(), (self.step, false));
        }
        let size = result.output.len() + result.facts.images.len() * IMAGE_BYTES;
        if size >= SMALLEST_BYTES && !stays(&call.name) {
            let exit = result.facts.exit_code.map(|code| format!(", exit {code}")).unwrap_or_default();
            let stub =
                format!("[Pruned: {} lines{exit}. Use recall with ref \"{seq}\".]", result.output.lines().count());
            self.whole.push(WholeOutput {
                seq,
                offset,
                gain: size - stub.len(),
                stub,
                step: self.step,
                call: key,
                file: seen.map(|seen| (seen.path.clone(), seen.content)),
                repeated: false,
            });
        }
    }

    pub fn steps(&self) -> u32 {
        self.step
    }

    pub fn recent(&self) -> u32 {
        RECENT_STEPS + self.regrets * STEPS_PER_REGRET
    }

    /// The step from which an output is of too little relevance to keep.
    fn stale_from(&self, output: &WholeOutput) -> u32 {
        let recent = self.recent();
        let touched = output.file.as_ref().and_then(|(path, _)| self.touched.get(path));
        let (last_touch, edited) = touched.copied().unwrap_or_default();
        let life = match () {
            () if output.repeated => return output.step + RECENT_STEPS,
            () if edited => recent,
            () if output.gain < SMALL_BYTES => recent * 2,
            // What a command printed was true of a moment. A file that was read is still there to be built on.
            () if output.file.is_none() => recent,
            () => recent * 3 / 2,
        };
        // While its file is being worked on, a read is the model's only view of it.
        (output.step + life).max(last_touch + recent)
    }

    /// Forgets the outputs that have left `entries`, notes where the others are, and returns the entries' size.
    pub fn locate(&mut self, entries: &[PromptEntry]) -> usize {
        let (mut offsets, mut bytes) = (HashMap::new(), 0);
        for entry in entries {
            offsets.entry(entry.seq).or_insert(bytes);
            bytes += entry.message.bytes();
        }
        self.whole.retain_mut(|output| offsets.get(&output.seq).map(|offset| output.offset = *offset).is_some());
        let shown: HashSet<&String> = self.whole.iter().filter_map(|output| Some(&output.file.as_ref()?.0)).collect();
        self.touched.retain(|path, _| shown.contains(path));
        bytes
    }

    pub fn summarised(&mut self) {
        self.saved_bytes = 0;
    }
}

fn stubs<'a>(outputs: impl Iterator<Item = &'a WholeOutput>) -> (Vec<Stub>, usize) {
    outputs.fold((Vec::new(), 0), |(mut stubs, gain), output| {
        stubs.push(Stub { of: output.seq, text: output.stub.clone() });
        (stubs, gain + output.gain)
    })
}

impl Prompt {
    /// The largest batch whose rent has paid for its pruning. It is empty if there is none.
    pub(crate) fn paid_for(&self, CacheRates { hit, miss }: CacheRates) -> Vec<Stub> {
        let outputs = &self.outputs;
        let overdue = |output: &WholeOutput| outputs.step.checked_sub(outputs.stale_from(output));
        let (mut rent, mut gain, mut first) = (0.0, 0, None);
        // From the end, since a batch costs what follows its first output.
        for (nth, output) in outputs.whole.iter().enumerate().rev() {
            let Some(steps) = overdue(output) else { continue };
            rent += output.gain as f64 * f64::from(steps) * hit;
            gain += output.gain;
            let tail = self.entry_bytes.saturating_sub(output.offset + gain);
            if rent > 0.0 && rent >= tail as f64 * (miss - hit) {
                first = Some(nth);
            }
        }
        stubs(outputs.whole[first.unwrap_or(outputs.whole.len())..].iter().filter(|output| overdue(output).is_some())).0
    }

    /// Stubs for the least relevant outputs before the last `spared` bytes, until they save `wanted`, and what they save.
    /// The last step's outputs, which the model has yet to see, go only if nothing is spared.
    pub(crate) fn least_relevant(&self, spared: usize, wanted: usize) -> (Vec<Stub>, usize) {
        let outputs = &self.outputs;
        let is_old = |output: &&WholeOutput| {
            spared == 0 || output.step < outputs.step && output.offset + output.gain + spared < self.entry_bytes
        };
        let mut old: Vec<&WholeOutput> = outputs.whole.iter().filter(is_old).collect();
        old.sort_by_key(|output| (output.step == outputs.step, outputs.stale_from(output)));
        let mut saved = 0;
        stubs(old.into_iter().take_while(|output| {
            let is_needed = saved < wanted;
            saved += output.gain;
            is_needed
        }))
    }

    pub(crate) fn prune(&mut self, stubs: &[Stub], folded: &[u64]) {
        let mut texts: HashMap<u64, &String> = stubs.iter().map(|stub| (stub.of, &stub.text)).collect();
        let (folded, mut gone): (HashSet<&u64>, HashSet<u64>) = (folded.iter().collect(), HashSet::new());
        let (mut first, mut kept, mut is_folded) = (usize::MAX, 0, false);
        self.entries.retain_mut(|entry| {
            match &mut entry.message {
                PromptMessage::Result { output, images, .. } => {
                    if let Some(text) = texts.remove(&entry.seq) {
                        (*output, *images, first) = (text.clone(), Vec::new(), first.min(kept));
                        gone.insert(entry.seq);
                    }
                }
                _ => is_folded = folded.contains(&entry.seq),
            }
            gone.extend(is_folded.then_some(entry.seq));
            kept += usize::from(!is_folded);
            !is_folded
        });
        let outputs = &mut self.outputs;
        for output in outputs.whole.extract_if(.., |output| gone.contains(&output.seq)) {
            outputs
                .gone_reads
                .extend(output.file.filter(|_| !output.repeated).map(|(_, content)| (output.call, content)));
        }
        outputs.gone.extend(gone);
        // The model's habits may have changed since it last went back for something.
        outputs.regrets -= outputs.regrets / 4;
        let before = self.entry_bytes;
        self.rewritten(first.min(kept), MissCause::Prune);
        self.outputs.saved_bytes += before.saturating_sub(self.entry_bytes);
    }

    pub(crate) fn pruned_bytes(&self) -> usize {
        self.outputs.saved_bytes
    }
}
