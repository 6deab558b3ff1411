//! How a call looks, short or in full.

use reasonix_proto::{
    SessionId,
    event::Outcome,
    transcript::{CallEnding, CallItem, CallOrigin, ItemId},
};
use serde_json::Value;

use super::{
    highlight::highlight,
    row::{self, BAD, BOLD, DIM, GOOD, PLAIN, Row, at_most, fit, paragraph, styled, wrap},
};
use crate::view::text::{capitalised, count};

/// What follows "… 5 more lines", to say how to see them.
pub const EXPAND: &str = " (ctrl-o)";
const MARGIN: &str = "    ";
/// How many rows the short form has of a diff, of a failure, of live output, and of a typed command's output.
const SHORT_DIFF: usize = 10;
const SHORT_FAILURE: usize = 4;
const LIVE_OUTPUT: usize = 6;
const TYPED_OUTPUT: usize = 40;

/// A tool call, or a command that the host ran.
#[derive(Clone)]
pub struct CallCell {
    pub id: ItemId,
    pub call: CallItem,
    /// The end of what it has printed so far, while it runs.
    pub live_output: String,
}

impl CallCell {
    /// The session of the subagent that carries it out.
    pub fn subagent(&self) -> Option<SessionId> {
        Some(self.call.subagent.as_ref()?.session)
    }

    fn has_failed(&self) -> bool {
        self.call.result.as_ref().is_some_and(|result| result.outcome != Outcome::Ok)
    }

    pub fn rows(&self, width: usize, in_full: bool) -> Vec<Row> {
        let call = &self.call;
        let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        let has_edited =
            matches!(call.name.as_str(), "edit_file" | "multi_edit") && call.result.is_some() && !self.has_failed();
        let patch = if has_edited { patch_of(&arguments) } else { None };
        let mut rows = self.heading(&arguments, patch.as_deref(), width, in_full);
        rows.extend(match (patch, arguments["content"].as_str()) {
            (Some(patch), _) => {
                at_most(row::diff(&patch, MARGIN, width), if in_full { usize::MAX } else { SHORT_DIFF }, MARGIN, EXPAND)
            }
            (_, Some(content)) if in_full && !self.has_failed() && call.name == "write_file" => {
                let extension = arguments["path"].as_str().and_then(|path| path.rsplit('.').next());
                let (lines, margin) = (highlight(content, extension.unwrap_or_default()), styled(MARGIN, PLAIN));
                lines.into_iter().flat_map(|line| wrap(line, width, &margin, &margin)).collect()
            }
            _ => self.output_rows(width, in_full),
        });
        let changed = call.result.as_ref().map(CallEnding::changed_during_command).unwrap_or_default();
        if !changed.is_empty() {
            rows.push(fit([styled(format!("{MARGIN}changed {}", changed.join(", ")), DIM)], width));
        }
        if in_full && let Some(mended) = &call.mended {
            rows.extend(dim_paragraph(&format!("mended: {}", mended.faults.join("; ")), width));
        }
        rows
    }

    fn heading(&self, arguments: &Value, patch: Option<&str>, width: usize, in_full: bool) -> Vec<Row> {
        let call = &self.call;
        let mark = match call.result {
            None => styled("○ ", DIM),
            Some(_) if self.has_failed() => styled("✗ ", BAD),
            Some(_) => styled("● ", GOOD),
        };
        let name = match (&call.title, &call.subagent) {
            _ if call.origin == CallOrigin::Typed => "!".into(),
            (Some(title), _) => capitalised(title),
            (None, Some(subagent)) if matches!(call.origin, CallOrigin::Planning | CallOrigin::Review) => {
                subagent.name.clone()
            }
            _ if call.name == "task" => arguments["profile"].as_str().unwrap_or(verb("task")).into(),
            _ => verb(&call.name).into(),
        };
        let name = styled(format!("{name} "), BOLD);
        let end = fit([styled(self.ending(arguments, patch), if self.has_failed() { BAD } else { DIM })], width / 2);
        if in_full {
            let pieces = [name, styled(&call.subject, PLAIN)].into_iter().chain(end.spans);
            return wrap(pieces, width, &mark, &styled(MARGIN, PLAIN));
        }
        let start = fit([mark, name, styled(call.subject.trim(), PLAIN)], width.saturating_sub(end.width()));
        vec![start.into_iter().chain(end.spans).collect()]
    }

    fn output_rows(&self, width: usize, in_full: bool) -> Vec<Row> {
        let Some(result) = &self.call.result else {
            let output = &self.live_output;
            return if in_full { dim_paragraph(output, width) } else { last_lines(output, LIVE_OUTPUT, width) };
        };
        let shortened = |most| at_most(dim_paragraph(&result.output, width), most, MARGIN, EXPAND);
        match result.exit_code {
            // The heading has the exit code, so the trailer that repeats it is left out even in full.
            Some(_) if in_full => dim_paragraph(&result.output, width),
            None if in_full => dim_paragraph(&result.whole_output(), width),
            _ if self.call.origin == CallOrigin::Typed => shortened(TYPED_OUTPUT),
            Some(_) if self.has_failed() => last_lines(&result.output, SHORT_FAILURE, width),
            _ if self.has_failed() || matches!(self.call.name.as_str(), "ask" | "task") => shortened(SHORT_FAILURE),
            _ => Vec::new(),
        }
    }

    /// What follows the heading, such as " · outside the sandbox · exit 1".
    fn ending(&self, arguments: &Value, patch: Option<&str>) -> String {
        let lines = |mark| patch.unwrap_or_default().lines().filter(|line| line.starts_with(mark)).count();
        let gist = |result: &CallEnding| match (result.outcome, result.exit_code) {
            (_, Some(0)) => String::new(),
            (_, Some(code)) => format!("exit {code}"),
            (Outcome::Ok, _) if patch.is_some() => format!("+{} -{}", lines('+'), lines('-')),
            (Outcome::Ok, _) => match self.call.name.as_str() {
                "write_file" => count(arguments["content"].as_str().unwrap_or_default().lines().count(), "line"),
                "read_file" | "ls" | "glob" | "grep" | "web_fetch" | "recall" if result.output.contains('\n') => {
                    count(result.output.lines().count(), "line")
                }
                _ => String::new(),
            },
            (Outcome::Unknown | Outcome::Unrecognised, _) => "outcome unknown".into(),
            (outcome, _) => outcome.to_string().replace('_', " "),
        };
        let notes = [
            self.subagent().map(|session| format!("session {session}")),
            (self.call.origin == CallOrigin::Model && self.call.is_unconfined_command())
                .then(|| "outside the sandbox".into()),
            self.call.result.as_ref().map(gist),
        ];
        notes.into_iter().flatten().filter(|note| !note.is_empty()).map(|note| format!(" · {note}")).collect()
    }
}

fn dim_paragraph(text: &str, width: usize) -> Vec<Row> {
    if text.trim_end().is_empty() { Vec::new() } else { paragraph(text, DIM, MARGIN, width) }
}

fn last_lines(text: &str, most: usize, width: usize) -> Vec<Row> {
    let lines = text.trim_end().lines();
    let skipped = lines.clone().count().saturating_sub(most);
    lines.skip(skipped).map(|line| fit([styled(MARGIN, PLAIN), styled(line, DIM)], width)).collect()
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
