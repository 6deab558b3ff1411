//! Prints a session as it happens, as plain lines.

use std::collections::VecDeque;

use anstyle::Style;
use reasonix_proto::{
    Event, EventKind, Standing, WaitReason,
    authority::{Answer, Confinement, RequestKind},
    change::{Cause, Changes},
    event::{Call, CallResult, CheckResult, Failure, Fault, NoticeKind, Outcome, Purpose, Reply, TurnEndReason},
    live::{Delta, Update},
    model::Switch,
    surface::SurfaceContent,
};

use super::{
    BOLD, CYAN, DIM, OutputStream, RED, YELLOW, report, request, style_of, surface,
    text::{count, duration, one_line, safe},
};

/// How much of a finished command's output is shown, from its end.
const OUTPUT_LINES: usize = 8;
const WIDTH: usize = 160;

pub struct TranscriptPrinter {
    stream: OutputStream,
    /// The part of the next reply, or of the running command's output, that is on screen already.
    previewed: String,
    last_text: String,
    status: String,
    thinking: bool,
    claimed: bool,
    mid_line: bool,
    calls: VecDeque<Call>,
    /// Where the work last stopped. It is printed only if the work goes on; the last stop is the caller's to report.
    stop: Option<(Style, String)>,
}

impl TranscriptPrinter {
    pub fn new(stream: OutputStream) -> Self {
        Self {
            stream,
            previewed: String::new(),
            last_text: String::new(),
            status: String::new(),
            thinking: false,
            claimed: false,
            mid_line: false,
            calls: VecDeque::new(),
            stop: None,
        }
    }

    pub fn update(&mut self, update: &Update) {
        match update {
            Update::Stored(event) => self.event(event),
            // After a missed delta the offsets no longer meet, and the stored reply brings the rest.
            Update::Live(Delta::TextDelta { offset, text }) if *offset == self.previewed.len() => {
                self.put(Style::new(), "", text);
                self.previewed += text;
            }
            Update::Live(Delta::ReasoningDelta { .. }) if !self.thinking && self.stream.is_terminal() => {
                self.thinking = true;
                self.line(DIM, "thinking…");
            }
            Update::Live(Delta::OutputDelta { text, .. }) => {
                let text = anstream::adapter::strip_str(&text.replace("\r\n", "\n").replace('\r', "\n")).to_string();
                self.put(DIM, "    ", &text);
                // Past this size it no longer matches the shortened result anyway.
                if self.previewed.len() < 64 << 10 {
                    self.previewed += &text;
                }
            }
            Update::Live(_) => {}
        }
    }

    pub fn event(&mut self, event: &Event) {
        let goes_on = matches!(event.kind, EventKind::UserMessage { .. } | EventKind::GoalChanged(_));
        if let Some((style, text)) = self.stop.take_if(|_| goes_on) {
            self.line(style, &text);
        }
        let with_detail = |what: String, detail: &Option<String>| {
            detail.iter().fold(what, |what, detail| format!("{what}: {}", one_line(detail, 2 * WIDTH)))
        };
        match &event.kind {
            EventKind::UserMessage { text, images } => {
                self.end_line();
                self.put(BOLD, "> ", text.trim_end());
                images
                    .iter()
                    .for_each(|image| self.line(DIM, &format!("  with the image {}", one_line(&image.name, WIDTH))));
                self.end_line();
            }
            EventKind::HostNotice { kind: NoticeKind::Briefing | NoticeKind::Resumed | NoticeKind::Ruling, .. } => {}
            EventKind::HostNotice { kind: NoticeKind::Plan, text, .. } => {
                self.put(DIM, "    ", text.split_once('\n').map_or(text, |(_, plan)| plan));
                self.end_line();
            }
            EventKind::ModelChanged { model, switch, .. } => {
                let what = match switch {
                    Switch::Session => "the model is now",
                    Switch::Turn => "this turn goes to",
                    Switch::Fallback => "the model is down, so the work goes on with",
                    Switch::Recovered => "going back to",
                };
                self.line(YELLOW, &format!("{what} {}", one_line(model, WIDTH)));
            }
            EventKind::ChildStarted { child, profile, prompt, .. } => {
                let profile = one_line(profile.as_deref().unwrap_or("subagent"), 40);
                self.line(CYAN, &format!("◇ {profile}, session {child}: {}", one_line(prompt, WIDTH / 2)));
            }
            EventKind::HostNotice { text, .. } => self.line(DIM, &format!("host: {}", one_line(text, 2 * WIDTH))),
            EventKind::HostNews { topic, .. } if topic != "date" => {
                self.line(DIM, &format!("host: told the model of the {}", one_line(topic, WIDTH)))
            }
            EventKind::Pruned { .. } => self.line(DIM, "pruned old output from the prompt"),
            EventKind::SummaryAsked { .. } => self.line(DIM, "summarising the conversation…"),
            EventKind::Summarised { .. } => {
                self.line(YELLOW, "── from here the model has a summary of what came before ──")
            }
            EventKind::SummaryFailed { why, .. } => {
                self.line(YELLOW, &format!("the summary failed, and nothing changed: {why}"))
            }
            EventKind::ModelAsked { .. } => {
                self.previewed.clear();
                self.thinking = false;
            }
            EventKind::ModelReplied(reply) => self.reply(reply),
            EventKind::ModelFailed { failure: Failure { fault: Fault::Overflow, .. }, .. } => {
                self.line(DIM, "the server found the prompt too long")
            }
            EventKind::ModelFailed { failure, attempt, retry_at: Some(time), .. } => {
                let wait = duration(time.duration_since(event.time));
                self.line(YELLOW, &format!("attempt {attempt} failed, retrying in {wait}: {}", failure.message));
            }
            EventKind::CallFinished(result) => self.result(result),
            EventKind::GoalClaimed { status, summary } => {
                self.claimed = true;
                self.end_line();
                self.put(Style::new(), "  ", &format!("the model says {status}: {}", summary.trim_end()));
                self.end_line();
            }
            EventKind::GoalChanged(change) => {
                let (style, text) =
                    (style_of(change.standing), with_detail(change.standing.to_string(), &change.detail));
                match change.standing {
                    Standing::Active | Standing::Waiting(WaitReason::Approval) => {}
                    Standing::Queued(_) => change.detail.iter().for_each(|_| self.line(style, &text)),
                    _ => self.stop = Some((style, text)),
                }
            }
            EventKind::TurnEnded(end) => match end.reason {
                TurnEndReason::Done => {}
                TurnEndReason::Interrupted => self.line(YELLOW, "interrupted"),
                _ => self.stop = Some((RED, with_detail("the turn failed".into(), &end.detail))),
            },
            // The plan is the reply that was just shown.
            EventKind::RequestOpened(asked)
                if asked.kind == RequestKind::Plan && std::mem::take(&mut self.last_text).trim() == asked.detail =>
            {
                self.line(YELLOW, &format!("plan {}, as above", asked.id));
            }
            EventKind::RequestOpened(asked) | EventKind::ChildAsked { request: Some(asked) } => {
                self.end_line();
                self.stream.write(&request::describe(asked));
            }
            EventKind::RequestAnswered { request, answer: Answer::Approved } => {
                self.line(DIM, &format!("  {request} was approved"))
            }
            EventKind::Intercepted { extension, detail, .. } => {
                self.line(DIM, &one_line(&format!("the extension {extension} {detail}"), 2 * WIDTH))
            }
            EventKind::RequestWithdrawn { request } => self.line(DIM, &format!("  {request} was withdrawn")),
            EventKind::SurfaceShown(shown) => {
                // A status that only moves along would fill the screen.
                if let SurfaceContent::Status { label, .. } = &shown.content
                    && (std::mem::replace(&mut self.status, label.clone()) == *label || label.is_empty())
                {
                    return;
                }
                self.end_line();
                self.stream.write(&surface::describe(shown));
            }
            EventKind::LockAwaited { holder } => {
                self.line(DIM, &format!("    waiting for the write lock, which session {holder} holds"))
            }
            // A peer's tool always does.
            EventKind::CallStarted { sandbox: Some(Confinement::None), .. }
                if self.calls.front().is_some_and(|call| call.name == "bash") =>
            {
                self.line(YELLOW, "    running outside the sandbox")
            }
            EventKind::CheckStarted { purpose, command, sandbox } => {
                let what = match purpose {
                    Purpose::Verify => "the host checks",
                    Purpose::Setup => "the host sets up",
                    Purpose::Typed => "you ran",
                };
                let unconfined = if *sandbox == Confinement::None { ", outside the sandbox" } else { "" };
                self.line(CYAN, &format!("◆ {what}{unconfined}: {}", one_line(command, WIDTH)));
            }
            EventKind::CheckFinished(CheckResult { outcome, output, facts, .. }) => {
                self.output("bash", *outcome, output, &facts.changes)
            }
            EventKind::TodosWritten { todos } => {
                self.claimed = true;
                todos.iter().for_each(|todo| self.line(DIM, &format!("    {}", report::todo(todo))));
            }
            EventKind::GoalRepeated { next } => self.line(DIM, &format!("its next run is goal {next}")),
            EventKind::ApplyStarted { changes, .. } => {
                self.line(DIM, &format!("applied to {}", count(changes.len(), "file")))
            }
            EventKind::FilesChanged(changes) => self.changed(changes),
            EventKind::RewindStarted(rewind) => {
                let what = if rewind.conversation.is_some() { "the conversation" } else { "the files" };
                self.line(YELLOW, &format!("── rewound: from here {what} went back to {} ──", rewind.to));
            }
            EventKind::Forked { from } => self.line(YELLOW, &format!("── forked from session {from} ──")),
            EventKind::DaemonRestarted { crashed: true } => {
                self.line(YELLOW, "the daemon went down, and has picked up from here")
            }
            EventKind::DaemonRestarted { crashed: false } => self.line(DIM, "the daemon was restarted"),
            EventKind::Warning { text } => self.line(YELLOW, &format!("warning: {text}")),
            _ => {}
        }
    }

    fn reply(&mut self, reply: &Reply) {
        let shown = std::mem::take(&mut self.previewed);
        self.put(Style::new(), "", reply.text.strip_prefix(&shown).unwrap_or(&reply.text).trim_end());
        self.end_line();
        self.last_text.clone_from(&reply.text);
        self.calls = reply.calls.iter().map(Call::mended).collect();
        self.announce_call();
    }

    /// Calls run one at a time, so the first without a result is the one at work.
    fn announce_call(&mut self) {
        // A subagent is announced when it starts.
        if let Some(call) = self.calls.front().filter(|call| call.name != "task").cloned() {
            let (name, subject) =
                (one_line(&call.name, 40), one_line(&call.subject().trim().replace('\n', " ⏎ "), WIDTH));
            self.end_line();
            self.stream.write(format!("{CYAN}• {name}{CYAN:#} {subject}").trim_end());
            self.stream.write("\n");
            call.repaired.iter().for_each(|repair| {
                self.line(DIM, &format!("    mended: {}", one_line(&repair.faults.join("; "), WIDTH)))
            });
        }
    }

    fn result(&mut self, result: &CallResult) {
        let call = self.calls.iter().position(|call| call.id == result.call).and_then(|nth| self.calls.remove(nth));
        let name = call.map(|call| call.name).unwrap_or_default();
        self.output(&name, result.outcome, &result.output, &result.facts.changes);
        self.announce_call();
    }

    fn output(&mut self, name: &str, outcome: Outcome, output: &str, changes: &Changes) {
        let shown = std::mem::take(&mut self.previewed);
        let style = if outcome == Outcome::Ok { DIM } else { RED };
        let lines = |text: &str| text.lines().map(|line| format!("{}\n", cut(line))).collect::<Vec<_>>();
        let text = match (name, outcome) {
            ("update_goal" | "todo_write", Outcome::Ok) if std::mem::take(&mut self.claimed) => String::new(),
            ("task", Outcome::Ok) => format!("answered: {}", one_line(output, WIDTH)),
            ("ask", Outcome::Ok) => lines(output).concat(),
            ("bash" | "job_output" | "job_kill", _) => {
                let rest = output.strip_prefix(&shown).unwrap_or_else(|| {
                    self.end_line();
                    output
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
            _ => lines(output).into_iter().take(1).collect(),
        };
        self.put(style, "    ", &text);
        self.end_line();
        self.changed(changes);
    }

    fn changed(&mut self, changes: &Changes) {
        let during = changes.changes.iter().filter(|change| change.by == Cause::DuringCommand);
        let paths: Vec<&str> = during.map(|change| change.path.as_str()).collect();
        if !paths.is_empty() {
            self.line(DIM, &format!("    changed during a command: {}", one_line(&paths.join(", "), WIDTH)));
        }
    }

    fn line(&mut self, style: Style, text: &str) {
        self.end_line();
        self.put(style, "", text);
        self.end_line();
    }

    /// Writes outside text, with `margin` at the start of each line.
    fn put(&mut self, style: Style, margin: &str, text: &str) {
        let mut styled = String::new();
        for piece in safe(text).split_inclusive('\n') {
            let (words, end) = piece.strip_suffix('\n').map_or((piece, ""), |words| (words, "\n"));
            styled += &format!("{style}{}{words}{style:#}{end}", if self.mid_line { "" } else { margin });
            self.mid_line = end.is_empty();
        }
        self.stream.write(&styled);
    }

    pub fn end_line(&mut self) {
        if std::mem::take(&mut self.mid_line) {
            self.stream.write("\n");
        }
    }
}

fn cut(line: &str) -> String {
    let end = line.floor_char_boundary(2 * WIDTH);
    format!("{}{}", &line[..end], if end < line.len() { "…" } else { "" })
}
