//! Turns a session's events into cells, and keeps what is still in progress apart.

use ratatui::style::Style;
use reasonix_proto::{
    Event, EventKind, Standing, WaitReason,
    authority::{Answer, Confinement, RequestKind},
    event::{Call, Facts, Fault, NoticeKind, Outcome, Purpose, Reply, TurnEndReason},
    live::Delta,
    model::Switch,
    surface::Severity,
};
use serde_json::json;

use super::{
    cell::{Action, TranscriptCell},
    markdown,
    row::{ACCENT, ALERT, BAD, DIM, GOOD, PLAIN},
};
use crate::view::{
    surface,
    text::{count, duration},
};

const MAX_LIVE_OUTPUT: usize = 16 << 10;

#[derive(Default)]
pub struct TranscriptCells {
    pub cells: Vec<TranscriptCell>,
    /// The reply that is arriving, and how much of it is in cells already.
    text: String,
    settled: usize,
    pub reasoning: String,
    has_shown_reasoning: bool,
    /// Calls that have no result yet.
    pub running: Vec<Action>,
    /// What the host is doing besides those.
    pub chore: Option<String>,
}

impl TranscriptCells {
    /// The part of the reply that may yet change its look.
    pub fn unsettled(&self) -> &str {
        &self.text[self.settled..]
    }

    pub fn note(&mut self, style: Style, text: impl Into<String>) {
        self.cells.push(TranscriptCell::Note(style, text.into()));
    }

    pub fn preview(&mut self, delta: Delta) {
        match delta {
            // After a missed delta the offsets no longer meet, and the stored reply brings the rest.
            Delta::TextDelta { offset, text } if offset == self.text.len() => {
                self.show_reasoning();
                self.text += &text;
                let more = if text.contains('\n') { markdown::settled_len(self.unsettled()) } else { 0 };
                let whole = &self.unsettled()[..more];
                self.cells.extend((!whole.trim().is_empty()).then(|| TranscriptCell::Text(whole.into())));
                self.settled += more;
            }
            Delta::ReasoningDelta { offset, text } if offset == self.reasoning.len() => self.reasoning += &text,
            Delta::OutputDelta { call, text } => {
                if let Some(Action { output, .. }) = self.running.iter_mut().find(|action| action.call.id == call) {
                    output.extend(anstream::adapter::strip_str(&text.replace("\r\n", "\n").replace('\r', "\n")));
                    output.drain(..output.floor_char_boundary(output.len().saturating_sub(MAX_LIVE_OUTPUT)));
                }
            }
            _ => {}
        }
    }

    fn show_reasoning(&mut self) {
        if !self.reasoning.trim().is_empty() && !std::mem::replace(&mut self.has_shown_reasoning, true) {
            self.cells.push(TranscriptCell::Reasoning(self.reasoning.clone()));
        }
    }

    fn forget_previews(&mut self) {
        (self.text, self.settled, self.reasoning, self.has_shown_reasoning, self.chore) = Default::default();
    }

    pub fn event(&mut self, event: Event) {
        match event.kind {
            EventKind::UserMessage { text, images } => {
                self.cells.push(TranscriptCell::User(text));
                images.iter().for_each(|image| self.note(DIM, format!("with the image {}", image.name)));
            }
            EventKind::ModelAsked { .. } => self.forget_previews(),
            EventKind::ModelReplied(reply) => self.reply(reply),
            EventKind::ModelFailed { failure, attempt, retry_at, .. } => {
                if self.settled > 0 {
                    self.note(DIM, "That reply broke off, and does not count.");
                }
                self.forget_previews();
                if let Some(time) = retry_at.filter(|_| failure.fault != Fault::Overflow) {
                    self.chore = Some(format!(
                        "Attempt {attempt} failed, retrying in {}: {}",
                        duration(time.duration_since(event.time)),
                        failure.message
                    ));
                }
            }
            EventKind::CallStarted { call, sandbox, .. } => {
                self.chore = None;
                self.running.iter_mut().filter(|action| action.call.id == call).for_each(|action| {
                    action.is_unconfined = sandbox == Some(Confinement::None) && action.call.name == "bash"
                });
            }
            EventKind::ChildStarted { child, call, profile, .. } => {
                match self.running.iter_mut().find(|action| Some(&action.call.id) == call.as_ref()) {
                    Some(action) => action.child = Some(child),
                    None => {
                        let call = Call {
                            name: "task".into(),
                            arguments: json!({"profile": profile, "prompt": "make a plan"}).to_string(),
                            ..Call::default()
                        };
                        self.running.push(Action { call, child: Some(child), ..Action::default() });
                    }
                }
            }
            EventKind::HostNotice { kind: NoticeKind::Plan, text, .. } => {
                self.finish(&Call::default(), Outcome::Ok, String::new(), Facts::default());
                self.cells.push(TranscriptCell::Text(text.split_once('\n').map_or(&*text, |(_, plan)| plan).into()));
            }
            EventKind::CallFinished(result) => {
                self.finish(&Call { id: result.call, ..Call::default() }, result.outcome, result.output, result.facts)
            }
            EventKind::CheckStarted { purpose, command, .. } => {
                let name = match purpose {
                    Purpose::Verify => "The host checks",
                    Purpose::Setup => "The host sets up",
                    Purpose::Typed => "!",
                };
                // One that a crash cut short is run again, with no end of its own.
                self.running.retain(|action| !action.call.id.0.is_empty() || action.child.is_some());
                let call =
                    Call { name: name.into(), arguments: json!({"command": command}).to_string(), ..Call::default() };
                self.running.insert(0, Action { call, ..Action::default() });
            }
            EventKind::CheckFinished(result) => {
                self.finish(&Call::default(), result.outcome, result.output, result.facts)
            }
            EventKind::LockAwaited { holder } => {
                self.chore = Some(format!("Waiting for the write lock, which session {holder} holds"))
            }
            EventKind::SummaryAsked { .. } => self.chore = Some("Summarising".into()),
            // A status has its place in the status line.
            EventKind::SurfaceShown(shown) if !surface::is_status(&shown) => {
                let surface::SurfaceText { severity, heading, markdown, lines } = surface::text_of(&shown);
                self.note(style_of(severity), format!("▪ {heading}"));
                self.cells.extend(markdown.map(TranscriptCell::Text));
                self.cells.extend((!lines.is_empty()).then(|| TranscriptCell::Note(PLAIN, lines.join("\n"))));
            }
            EventKind::TodosWritten { todos } => self.cells.push(TranscriptCell::Todos(todos)),
            EventKind::GoalClaimed { status, summary } => {
                self.note(DIM, format!("The model says {status}:"));
                self.cells.push(TranscriptCell::Text(summary));
            }
            kind => {
                if matches!(&kind, EventKind::TurnEnded(_) | EventKind::Forked { .. } | EventKind::RewindStarted(_)) {
                    self.running.clear();
                }
                if matches!(
                    &kind,
                    EventKind::TurnEnded(_)
                        | EventKind::GoalChanged(_)
                        | EventKind::Summarised { .. }
                        | EventKind::SummaryFailed { .. }
                        | EventKind::DaemonRestarted { .. }
                ) {
                    self.forget_previews();
                }
                self.cells.extend(remark(kind).map(|(style, text)| TranscriptCell::Note(style, text)));
            }
        }
    }

    fn reply(&mut self, Reply { text, reasoning, calls, .. }: Reply) {
        self.reasoning = reasoning;
        self.show_reasoning();
        let rest = text.strip_prefix(&self.text[..self.settled]).unwrap_or(&text);
        self.cells.extend((!rest.trim().is_empty()).then(|| TranscriptCell::Text(rest.into())));
        self.forget_previews();
        self.running = calls.iter().map(|call| Action { call: call.mended(), ..Action::default() }).collect();
    }

    fn finish(&mut self, call: &Call, outcome: Outcome, output: String, facts: Facts) {
        self.chore = None;
        let Some(nth) = self.running.iter().position(|action| action.call.id == call.id) else { return };
        let action = Action {
            outcome: Some(outcome),
            output,
            exit_code: facts.exit_code,
            changes: facts.changes,
            ..self.running.remove(nth)
        };
        // These have cells of their own.
        if outcome != Outcome::Ok || !matches!(action.call.name.as_str(), "update_goal" | "todo_write") {
            self.cells.push(TranscriptCell::Call(action.into()));
        }
    }
}

pub fn style_of(severity: Severity) -> Style {
    match severity {
        Severity::Info => ACCENT,
        Severity::Warn => ALERT.not_bold(),
        Severity::Error => BAD,
        Severity::Unrecognised => ACCENT,
    }
}

/// The events that are a line of their own.
fn remark(event: EventKind) -> Option<(Style, String)> {
    let with = |what: String, more: [Option<String>; 2]| {
        more.into_iter().flatten().fold(what, |all, more| format!("{all}\n{more}"))
    };
    Some(match event {
        EventKind::HostNotice { kind: NoticeKind::Attached, text, .. } => {
            (DIM, text.lines().next()?.trim_end_matches(':').replacen("The user", "You", 1))
        }
        EventKind::HostNotice {
            kind: NoticeKind::Stall | NoticeKind::Lost | NoticeKind::Stale | NoticeKind::Hook,
            text,
            ..
        } => (DIM, format!("To the model: {text}")),
        EventKind::HostNews { topic, .. } if topic.starts_with("instructions") => {
            (DIM, format!("The model was told of the {topic}"))
        }
        EventKind::Warning { text } => (ALERT.not_bold(), format!("Warning: {text}")),
        EventKind::RequestOpened(request) if request.kind == RequestKind::Plan => return None,
        EventKind::RequestAnswered { request, answer: Answer::Approved } => {
            (DIM, format!("Request {request} was approved."))
        }
        EventKind::RequestAnswered { request, answer: Answer::Filled { values } } => {
            (DIM, format!("Form {request} was answered: {}", serde_json::json!(values)))
        }
        EventKind::Intercepted { extension, detail, .. } => (DIM, format!("The extension {extension} {detail}")),
        EventKind::RequestWithdrawn { request } => (DIM, format!("Request {request} was withdrawn.")),
        EventKind::Summarised { .. } => (DIM, "From here the model has a summary of what came before.".into()),
        EventKind::SummaryFailed { why, .. } => (BAD, format!("The summary failed, and nothing changed: {why}")),
        EventKind::ModelChanged { model, switch, .. } => match switch {
            Switch::Session => (DIM, format!("The model is now {model}.")),
            Switch::Turn => (DIM, format!("This turn goes to {model}.")),
            Switch::Fallback => (ALERT.not_bold(), format!("The model is down, so the work goes on with {model}.")),
            Switch::Recovered => (DIM, format!("Going back to {model}.")),
        },
        EventKind::EffortChanged { effort } => {
            (DIM, format!("The effort is now {}.", effort.as_deref().unwrap_or("the provider's own")))
        }
        EventKind::RewindStarted(rewind) => {
            let what =
                [rewind.conversation.map(|_| "the conversation".into()), Some(count(rewind.changes.len(), "file"))];
            (
                ACCENT,
                format!(
                    "── Took {} back to {} ──",
                    what.into_iter().flatten().collect::<Vec<_>>().join(" and "),
                    rewind.to
                ),
            )
        }
        EventKind::Forked { from } => (ACCENT, format!("── Forked from session {from} ──")),
        EventKind::ApplyStarted { changes, .. } => (GOOD, format!("Applied to {}.", count(changes.len(), "file"))),
        EventKind::DaemonRestarted { crashed } => (
            DIM,
            format!(
                "The daemon {}, and goes on from its last finished step. A reply that was cut off is asked for again.",
                if crashed { "went down" } else { "was restarted" }
            ),
        ),
        EventKind::TurnEnded(end) => match end.reason {
            TurnEndReason::Done => return None,
            TurnEndReason::Interrupted => (BAD, "Interrupted.".into()),
            _ => (BAD, with("The turn failed:".into(), [end.detail, end.hint.as_deref().map(crate::view::text::hint)])),
        },
        EventKind::GoalChanged(change) => match change.standing {
            Standing::Completed => (GOOD, "The goal is completed.".into()),
            Standing::Abandoned
            | Standing::Waiting(WaitReason::Budget | WaitReason::Stalled | WaitReason::Provider) => {
                (PLAIN, with(format!("The goal is {}:", change.standing), [change.detail, None]))
            }
            _ => return None,
        },
        _ => return None,
    })
}
