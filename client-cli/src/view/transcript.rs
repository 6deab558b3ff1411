//! Prints a transcript as plain lines, which are never redrawn.

use std::collections::VecDeque;

use anstyle::Style;
use reasonix_proto::{
    event::Outcome,
    surface::{Surface, SurfaceContent},
    transcript::{
        CallEnding, CallItem, CallOrigin, CallStage, ItemContent, ItemId, NoteItem, NoteTone, NoteTopic, Prominence,
        RequestItem, TranscriptChange, TranscriptItem, TranscriptUpdate,
    },
};

use super::{
    BOLD, CYAN, DIM, GREEN, OutputStream, RED, YELLOW, note, report, request, surface,
    text::{count, one_line, plain_output, safe},
};

/// How much of a finished command's output is shown, from its end.
const OUTPUT_LINES: usize = 8;
const WIDTH: usize = 160;
/// Live output that is longer than this no longer matches the shortened result, so no more of it is remembered.
const MAX_PRINTED_OUTPUT: usize = 64 << 10;

pub struct TranscriptPrinter {
    stream: OutputStream,
    is_mid_line: bool,
    /// The part of the coming reply that has been printed from its deltas.
    printed_reply: String,
    /// The same for the output of the running command.
    printed_output: String,
    has_printed_thinking: bool,
    last_status_label: String,
    /// The calls in progress. They run one at a time, so each is announced only when it is the first.
    calls: VecDeque<QueuedCall>,
    /// Where the work last stopped. It is printed only if the work goes on; the last stop is the caller's to report.
    held_stop: Option<(Style, String)>,
}

struct QueuedCall {
    id: ItemId,
    call: CallItem,
    is_announced: bool,
}

impl TranscriptPrinter {
    pub fn new(stream: OutputStream) -> Self {
        Self {
            stream,
            is_mid_line: false,
            printed_reply: String::new(),
            printed_output: String::new(),
            has_printed_thinking: false,
            last_status_label: String::new(),
            calls: VecDeque::new(),
            held_stop: None,
        }
    }

    pub fn print(&mut self, update: TranscriptUpdate) {
        match update {
            TranscriptUpdate::Change(change) => self.print_change(change),
            // After a missed delta the offsets no longer meet, and the reply's item brings the rest.
            TranscriptUpdate::TextDelta { offset, text } if offset == self.printed_reply.len() => {
                self.put(Style::new(), "", &text);
                self.printed_reply += &text;
            }
            TranscriptUpdate::ReasoningDelta { .. } if !self.has_printed_thinking && self.stream.is_terminal() => {
                self.has_printed_thinking = true;
                self.line(DIM, "thinking…");
            }
            TranscriptUpdate::OutputDelta { text, .. } => {
                let text = plain_output(&text);
                self.put(DIM, "    ", &text);
                if self.printed_output.len() < MAX_PRINTED_OUTPUT {
                    self.printed_output += &text;
                }
            }
            TranscriptUpdate::TextDelta { .. }
            | TranscriptUpdate::ReasoningDelta { .. }
            | TranscriptUpdate::Unrecognised(_) => {}
        }
    }

    pub fn print_change(&mut self, change: TranscriptChange) {
        for item in change.items {
            self.item(item);
        }
        if change.ends_preview {
            (self.printed_reply, self.has_printed_thinking) = Default::default();
        }
        if let Some(mut first) = self.calls.pop_front() {
            self.announce(&mut first);
            self.calls.push_front(first);
        }
    }

    fn item(&mut self, TranscriptItem { id, content, .. }: TranscriptItem) {
        match content {
            ItemContent::Message { text, images } => {
                self.print_held_stop();
                self.paragraph(BOLD, "> ", text.trim_end());
                for image in images {
                    self.line(DIM, &format!("  with the image {}", one_line(&image.name, WIDTH)));
                }
            }
            // The calls of an earlier step that never got a result will not get one.
            ItemContent::Step { .. } => self.calls.clear(),
            ItemContent::Thought { .. } => {}
            ItemContent::Reply { text, .. } => {
                let printed = std::mem::take(&mut self.printed_reply);
                self.put(Style::new(), "", text.strip_prefix(&printed).unwrap_or(&text).trim_end());
                self.end_line();
            }
            ItemContent::Call(call) => self.call(id, *call),
            ItemContent::Claim { status, summary } => {
                self.paragraph(Style::new(), "  ", &format!("the model says {status}: {}", summary.trim_end()))
            }
            ItemContent::Todos { todos } => {
                for todo in &todos {
                    self.line(DIM, &format!("    {}", report::todo(todo)));
                }
            }
            ItemContent::Plan { text } => self.paragraph(DIM, "    ", &text),
            ItemContent::Request(asked) => self.request(&asked),
            ItemContent::Surface { surface } => self.surface(&surface),
            ItemContent::Note(note) => self.note(&note),
            ItemContent::Unrecognised(_) => self.line(DIM, "an item of an unknown kind"),
        }
    }

    /// Prints what is new about a call since it was last seen.
    fn call(&mut self, id: ItemId, call: CallItem) {
        let place = self.calls.iter().position(|queued| queued.id == id);
        let earlier = place.and_then(|nth| self.calls.remove(nth));
        let is_announced = earlier.as_ref().is_some_and(|earlier| earlier.is_announced);
        let earlier = earlier.map(|earlier| earlier.call).unwrap_or_default();
        let mut queued = QueuedCall { id, call, is_announced };
        if matches!(queued.call.stage, CallStage::Running | CallStage::Finished) {
            self.announce(&mut queued);
        }
        let call = &queued.call;
        if let Some(result) = &call.result {
            return self.result(call, result);
        }
        if !call.is_in_progress() {
            return;
        }
        if call.subagent != earlier.subagent
            && let Some(subagent) = &call.subagent
        {
            let (name, task) = (one_line(&subagent.name, 40), one_line(&subagent.task, WIDTH / 2));
            self.line(CYAN, &format!("◇ {name}, session {}: {task}", subagent.session));
        }
        if call.origin == CallOrigin::Model && call.is_unconfined_command() && !earlier.is_unconfined_command() {
            self.line(YELLOW, "    running outside the sandbox");
        }
        self.calls.insert(place.unwrap_or(self.calls.len()), queued);
    }

    /// Prints a call's own line, once. A subagent has a line of its own instead, which is printed when it starts.
    fn announce(&mut self, QueuedCall { call, is_announced, .. }: &mut QueuedCall) {
        if std::mem::replace(is_announced, true) || call.name == "task" {
            return;
        }
        if let Some(title) = &call.title {
            let unconfined = if call.is_unconfined_command() { ", outside the sandbox" } else { "" };
            return self.line(CYAN, &format!("◆ {title}{unconfined}: {}", one_line(&call.subject, WIDTH)));
        }
        let (name, subject) = (one_line(&call.name, 40), one_line(&call.subject.trim().replace('\n', " ⏎ "), WIDTH));
        self.end_line();
        self.stream.write(format!("{CYAN}• {name}{CYAN:#} {subject}").trim_end());
        self.stream.write("\n");
        if let Some(mended) = &call.mended {
            self.line(DIM, &format!("    mended: {}", one_line(&mended.faults.join("; "), WIDTH)));
        }
    }

    fn result(&mut self, call: &CallItem, result: &CallEnding) {
        let (printed, output) = (std::mem::take(&mut self.printed_output), result.whole_output());
        let lines = |text: &str| text.lines().map(|line| format!("{}\n", cut(line))).collect::<Vec<_>>();
        let text = match (call.name.as_str(), result.outcome) {
            _ if call.is_restated || matches!(call.origin, CallOrigin::Planning | CallOrigin::Review) => String::new(),
            ("task", Outcome::Ok) => format!("answered: {}", one_line(&output, WIDTH)),
            ("ask", Outcome::Ok) => lines(&output).concat(),
            ("bash" | "job_output" | "job_kill", _) => {
                let rest = output.strip_prefix(&printed).unwrap_or_else(|| {
                    self.end_line();
                    &output
                });
                let lines = lines(rest);
                let skipped = lines.len().saturating_sub(OUTPUT_LINES);
                let note = (skipped > 0).then(|| format!("… {}\n", count(skipped, "line")));
                note.unwrap_or_default() + &lines[skipped..].concat()
            }
            ("read_file", Outcome::Ok) if output.starts_with(|c: char| c.is_ascii_digit()) => {
                count(output.lines().count(), "line")
            }
            (_, Outcome::Ok) if output.contains('\n') => count(output.lines().count(), "line"),
            _ => lines(&output).into_iter().take(1).collect(),
        };
        self.put(if result.outcome == Outcome::Ok { DIM } else { RED }, "    ", &text);
        self.end_line();
        let changed = result.changed_during_command();
        if !changed.is_empty() {
            self.line(DIM, &format!("    changed during a command: {}", one_line(&changed.join(", "), WIDTH)));
        }
    }

    fn request(&mut self, RequestItem { request, repeats_reply, ending }: &RequestItem) {
        match ending {
            Some(ending) => {
                if let Some(remark) = &ending.remark {
                    self.line(DIM, &format!("  {}", one_line(remark, 2 * WIDTH)));
                }
            }
            None if *repeats_reply => self.line(YELLOW, &format!("plan {}, as above", request.id)),
            None => {
                self.end_line();
                self.stream.write(&request::describe(request));
            }
        }
    }

    fn surface(&mut self, shown: &Surface) {
        // A status whose progress alone has changed is left out, since each step of it would take a line.
        if let SurfaceContent::Status { label, .. } = &shown.content
            && (std::mem::replace(&mut self.last_status_label, label.clone()) == *label || label.is_empty())
        {
            return;
        }
        self.end_line();
        self.stream.write(&surface::describe(shown));
    }

    fn note(&mut self, note: &NoteItem) {
        let is_stop = matches!(note.topic, Some(NoteTopic::TurnFailed | NoteTopic::GoalMoved { has_stopped: true }));
        if matches!(note.topic, Some(NoteTopic::GoalMoved { .. })) {
            self.print_held_stop();
        }
        if note.prominence < Prominence::Detail {
            return;
        }
        let style = match note.tone {
            NoteTone::Plain | NoteTone::Unrecognised => DIM,
            NoteTone::Good => GREEN,
            NoteTone::Warn => YELLOW,
            NoteTone::Bad => RED,
        };
        let headline = one_line(&note::headline(note), 2 * WIDTH);
        let text = match &note.detail {
            None => headline,
            // A warning is printed whole, since nothing else will show it.
            Some(detail) if note.tone == NoteTone::Warn && !is_stop => format!("{headline}: {detail}"),
            Some(detail) => format!("{headline}: {}", one_line(detail, 2 * WIDTH)),
        };
        if is_stop {
            self.held_stop = Some((style, text));
        } else if note.divides {
            self.line(YELLOW, &format!("── {text} ──"));
        } else {
            self.line(style, &text);
        }
    }

    fn print_held_stop(&mut self) {
        if let Some((style, text)) = self.held_stop.take() {
            self.line(style, &text);
        }
    }

    fn line(&mut self, style: Style, text: &str) {
        self.paragraph(style, "", text);
    }

    /// Writes outside text on lines of its own.
    fn paragraph(&mut self, style: Style, margin: &str, text: &str) {
        self.end_line();
        self.put(style, margin, text);
        self.end_line();
    }

    /// Writes outside text, with `margin` at the start of each line.
    fn put(&mut self, style: Style, margin: &str, text: &str) {
        let mut styled = String::new();
        for piece in safe(text).split_inclusive('\n') {
            let (words, end) = piece.strip_suffix('\n').map_or((piece, ""), |words| (words, "\n"));
            styled += &format!("{style}{}{words}{style:#}{end}", if self.is_mid_line { "" } else { margin });
            self.is_mid_line = end.is_empty();
        }
        self.stream.write(&styled);
    }

    pub fn end_line(&mut self) {
        if std::mem::take(&mut self.is_mid_line) {
            self.stream.write("\n");
        }
    }
}

fn cut(line: &str) -> String {
    let end = line.floor_char_boundary(2 * WIDTH);
    format!("{}{}", &line[..end], if end < line.len() { "…" } else { "" })
}
