//! The parts of a transcript, and how each looks, short or in full.

use ratatui::style::Style;
use reasonix_proto::{
    SessionId,
    change::{Cause, Changes},
    event::{Call, Outcome},
    review::{Todo, TodoStatus},
};
use serde_json::Value;

use super::{
    highlight::highlight,
    markdown, row,
    row::{ACCENT, BAD, BOLD, DIM, GOOD, PLAIN, Row, at_most, fit, paragraph, styled, wrap},
};
use crate::view::text::count;

const MARGIN: &str = "    ";
const SHORT_DIFF: usize = 10;
const SHORT_FAILURE: usize = 4;
const LIVE_OUTPUT: usize = 6;
const TYPED_OUTPUT: usize = 40;
const EXPAND: &str = " (ctrl-o)";

#[derive(Clone)]
pub enum TranscriptCell {
    User(String),
    /// Markdown.
    Text(String),
    Reasoning(String),
    Call(Box<Action>),
    Todos(Vec<Todo>),
    Note(Style, String),
}

/// A tool call, or a command that the host ran.
#[derive(Clone, Default)]
pub struct Action {
    pub call: Call,
    /// `None` while it runs.
    pub outcome: Option<Outcome>,
    pub output: String,
    pub exit_code: Option<i32>,
    pub changes: Changes,
    pub child: Option<SessionId>,
    pub is_unconfined: bool,
}

impl TranscriptCell {
    /// Whether a blank row parts it from the cell before.
    pub fn stands_apart_from(&self, before: &Self) -> bool {
        let is_prose = |cell: &Self| matches!(cell, Self::User(_) | Self::Text(_));
        is_prose(self) || is_prose(before)
    }

    pub fn rows(&self, width: usize, in_full: bool) -> Vec<Row> {
        match self {
            Self::User(text) => {
                let rows =
                    wrap([styled(text.trim_end(), BOLD)], width, &styled("› ", ACCENT.bold()), &styled("  ", PLAIN));
                at_most(rows, if in_full { usize::MAX } else { 20 }, "  ", EXPAND)
            }
            Self::Text(text) => markdown::render(text, width, true),
            Self::Reasoning(text) if in_full => paragraph(text, DIM.italic(), "∴ ", width),
            Self::Reasoning(text) => vec![fit(
                [styled("∴ ", DIM), styled(text.trim().lines().next().unwrap_or_default(), DIM.italic())],
                width,
            )],
            Self::Call(action) => action.rows(width, in_full),
            Self::Todos(todos) => todos.iter().map(|item| todo(item, width)).collect(),
            Self::Note(style, text) => paragraph(text, *style, "  ", width),
        }
    }
}

pub fn todo(todo: &Todo, width: usize) -> Row {
    let (mark, style) = match todo.status {
        TodoStatus::Pending => ("  □ ", PLAIN),
        TodoStatus::InProgress => ("  ▸ ", ACCENT),
        TodoStatus::Completed => ("  ✓ ", DIM),
        TodoStatus::Unrecognised => ("  ? ", PLAIN),
    };
    fit([styled(mark, style), styled(&todo.content, style)], width)
}

impl Action {
    pub fn rows(&self, width: usize, in_full: bool) -> Vec<Row> {
        let arguments: Value = serde_json::from_str(&self.call.arguments).unwrap_or_default();
        let (name, has_failed) = (self.call.name.as_str(), self.outcome.is_some_and(|outcome| outcome != Outcome::Ok));
        let (subject, is_edit) = (self.call.subject(), matches!(name, "edit_file" | "multi_edit"));
        let patch = (is_edit && self.outcome == Some(Outcome::Ok)).then(|| patch_of(&arguments)).flatten();

        let mark = match self.outcome {
            None => styled("○ ", DIM),
            Some(_) if has_failed => styled("✗ ", BAD),
            Some(_) => styled("● ", GOOD),
        };
        let verb = styled(
            format!("{} ", arguments["profile"].as_str().filter(|_| name == "task").unwrap_or(verb(name))),
            BOLD,
        );
        let end =
            fit([styled(self.ending(&arguments, patch.as_deref()), if has_failed { BAD } else { DIM })], width / 2);
        let mut rows = match in_full {
            true => {
                wrap([verb, styled(subject, PLAIN)].into_iter().chain(end.spans), width, &mark, &styled(MARGIN, PLAIN))
            }
            false => vec![
                fit([mark, verb, styled(subject.trim(), PLAIN)], width.saturating_sub(end.width()))
                    .into_iter()
                    .chain(end.spans)
                    .collect(),
            ],
        };
        // The line above has its exit code.
        let output = self
            .exit_code
            .and_then(|code| self.output.strip_suffix(&format!("[exit {code}]")))
            .unwrap_or(&self.output)
            .trim_end();
        let shown = |text: &str| if text.is_empty() { Vec::new() } else { paragraph(text, DIM, MARGIN, width) };
        let last = |most: usize| {
            output
                .lines()
                .skip(output.lines().count().saturating_sub(most))
                .map(|line| fit([styled(MARGIN, PLAIN), styled(line, DIM)], width))
                .collect()
        };
        rows.extend(match (patch, arguments["content"].as_str()) {
            (Some(patch), _) => {
                at_most(row::diff(&patch, MARGIN, width), if in_full { usize::MAX } else { SHORT_DIFF }, MARGIN, EXPAND)
            }
            (_, Some(content)) if in_full && !has_failed && name == "write_file" => {
                let lines = highlight(
                    content,
                    arguments["path"].as_str().and_then(|path| path.rsplit('.').next()).unwrap_or_default(),
                );
                lines
                    .into_iter()
                    .flat_map(|line| wrap(line, width, &styled(MARGIN, PLAIN), &styled(MARGIN, PLAIN)))
                    .collect()
            }
            _ if in_full => shown(output),
            _ if self.outcome.is_none() => last(LIVE_OUTPUT),
            _ if name == "!" => at_most(shown(output), TYPED_OUTPUT, MARGIN, EXPAND),
            _ if has_failed && self.exit_code.is_some() => last(SHORT_FAILURE),
            // The rest of a refusal is advice to the model.
            _ if self.outcome == Some(Outcome::Refused) => {
                at_most(shown(output.split(" Do not try to ").next().unwrap_or(output)), SHORT_FAILURE, MARGIN, EXPAND)
            }
            _ if has_failed || matches!(name, "ask" | "task") => at_most(shown(output), SHORT_FAILURE, MARGIN, EXPAND),
            _ => Vec::new(),
        });
        let changed: Vec<&str> = self
            .changes
            .changes
            .iter()
            .filter(|change| change.by == Cause::DuringCommand)
            .map(|change| change.path.as_str())
            .collect();
        rows.extend(
            (!changed.is_empty()).then(|| fit([styled(format!("{MARGIN}changed {}", changed.join(", ")), DIM)], width)),
        );
        rows.extend(
            self.call
                .repaired
                .iter()
                .filter(|_| in_full)
                .flat_map(|repair| shown(&format!("mended: {}", repair.faults.join("; ")))),
        );
        rows
    }

    fn ending(&self, arguments: &Value, patch: Option<&str>) -> String {
        let lines = |mark| patch.unwrap_or_default().lines().filter(|line| line.starts_with(mark)).count();
        let result = match (self.outcome, self.exit_code) {
            (None, _) | (_, Some(0)) => String::new(),
            (_, Some(code)) => format!("exit {code}"),
            (Some(Outcome::Ok), _) if patch.is_some() => format!("+{} -{}", lines('+'), lines('-')),
            (Some(Outcome::Ok), _) => match self.call.name.as_str() {
                "write_file" => count(arguments["content"].as_str().unwrap_or_default().lines().count(), "line"),
                "read_file" | "ls" | "glob" | "grep" | "web_fetch" | "recall" if self.output.contains('\n') => {
                    count(self.output.lines().count(), "line")
                }
                _ => String::new(),
            },
            (Some(Outcome::Unknown), _) => "outcome unknown".into(),
            (Some(outcome), _) => outcome.to_string().replace('_', " "),
        };
        let notes = [
            self.child.map(|child| format!("session {child}")),
            self.is_unconfined.then(|| "outside the sandbox".into()),
            Some(result),
        ];
        notes.into_iter().flatten().filter(|note| !note.is_empty()).map(|note| format!(" · {note}")).collect()
    }
}

fn verb(tool: &str) -> &str {
    match tool {
        "read_file" => "Read",
        "write_file" => "Write",
        "edit_file" | "multi_edit" => "Edit",
        "move_file" => "Move",
        "ls" => "List",
        "glob" => "Find",
        "grep" => "Search",
        "bash" => "Run",
        "web_fetch" => "Fetch",
        "task" => "Subagent",
        "run_skill" => "Skill",
        "ask" => "Ask",
        "recall" => "Recall",
        "remember" => "Remember",
        "forget" => "Forget",
        other => other,
    }
}

/// The lines that an edit's arguments change, with one on each side.
fn patch_of(arguments: &Value) -> Option<String> {
    let hunks = |edit: &Value| {
        let (old, new) = (
            format!("{}\n", edit["old_string"].as_str()?.trim_end_matches('\n')),
            format!("{}\n", edit["new_string"].as_str()?.trim_end_matches('\n')),
        );
        let diff = similar::TextDiff::configure()
            .timeout(std::time::Duration::from_millis(50))
            .diff_lines(&old, &new)
            .unified_diff()
            .context_radius(1)
            .to_string();
        Some(
            diff.lines()
                .skip(1)
                .map(|line| if line.starts_with("@@") { " ⋮\n".into() } else { format!("{line}\n") })
                .collect::<String>(),
        )
    };
    let edits = arguments["edits"].as_array().map_or(std::slice::from_ref(arguments), Vec::as_slice);
    Some(edits.iter().map(hunks).collect::<Option<Vec<_>>>()?.join(" ⋮\n"))
}
