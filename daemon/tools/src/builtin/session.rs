//! `update_goal`, `todo_write`, `ask`, `wait`, `task` and `report_findings`: calls that touch only the session. The core decides what
//! follows.

use reasonix_base::clock::{now, time_zone_of};
use reasonix_core::{host_text::abridge, schedule};
use reasonix_proto::{
    EventKind,
    event::ClaimedStatus,
    review::{Todo, TodoStatus},
    verdict::Finding,
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    context::CallContext,
    output::{Refusal, ToolOutput, refuse},
};

const MAX_TODOS: usize = 50;
const MAX_TODO_BYTES: usize = 500;
const MAX_FINDINGS: usize = 20;
const MAX_FINDING_BYTES: usize = 2000;

/// Ask the user a question and wait for the answer.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Ask {
    pub question: String,
    /// Answers to pick from.
    pub choices: Option<Vec<String>>,
}

/// Report on a goal: completed once it is done and checked, waiting to ask a person, abandoned if it
/// cannot be done, active to note progress.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct UpdateGoal {
    #[schemars(with = "String", extend("enum" = ["active", "waiting", "completed", "abandoned"]))]
    status: ClaimedStatus,
    /// What you did and how you checked it; for waiting, your question.
    #[serde(default)]
    #[schemars(!default)]
    summary: String,
}

impl UpdateGoal {
    pub(crate) fn run(&self, context: &CallContext) -> ToolOutput {
        if !context.is_goal {
            return ToolOutput::ok("This session is a chat and has no goal. To finish, reply without a tool call.");
        }
        let claim = EventKind::GoalClaimed { status: self.status, summary: self.summary.clone() };
        ToolOutput::ok("Recorded.").with_event(claim)
    }
}

/// Replace your to-do list, which the user sees. Use it for work of many steps.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct TodoWrite {
    todos: Vec<TodoArgument>,
}

// The socket's `Todo` has descriptions that are written for clients, and would lengthen every prompt.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
struct TodoArgument {
    content: String,
    #[schemars(with = "String", extend("enum" = ["pending", "in_progress", "completed"]))]
    status: TodoStatus,
}

impl TodoWrite {
    pub(crate) fn run(&self) -> Result<ToolOutput, Refusal> {
        if self.todos.len() > MAX_TODOS || self.todos.iter().any(|todo| todo.content.len() > MAX_TODO_BYTES) {
            return refuse(format!("give at most {MAX_TODOS} to-dos, each of a line."));
        }
        let todos =
            self.todos.iter().cloned().map(|TodoArgument { content, status }| Todo { content, status }).collect();
        Ok(ToolOutput::ok("Recorded.").with_event(EventKind::TodosWritten { todos }))
    }
}

/// Do nothing, at no cost, until a time. To wait for a job, use job_output.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct WaitUntil {
    /// Such as +10m, 23:30 or tomorrow 9:00.
    until: String,
}

impl WaitUntil {
    pub(crate) fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let now = now().to_zoned(time_zone_of(&context.env));
        let until = schedule::parse_future_time(&self.until, &now)
            .map_err(|problem| Refusal::mistake(format!("{problem}. {}", problem.hint)))?;
        let output = format!(
            "Your next step comes at {}, or sooner if a person writes.",
            schedule::format_local(until, now.time_zone())
        );
        Ok(ToolOutput::ok(output).with_event(EventKind::AlarmSet { until }))
    }
}

/// Give a job to a subagent, which starts with nothing but your prompt and returns only its answer. Calls in one reply run at once.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Task {
    pub prompt: String,
    /// explore and review are read-only.
    pub profile: Option<String>,
}

/// End your review with the faults that you found, the worst first.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct ReportFindings {
    findings: Vec<FindingArgument>,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct FindingArgument {
    /// 0: must not be used. 1: must be fixed first. 2: should be fixed. 3: minor. 0 and 1 go back to the author.
    #[schemars(with = "i64")]
    priority: u8,
    path: Option<String>,
    line: Option<u32>,
    /// The fault, in a line.
    title: String,
    /// When it shows, and why it is one.
    #[serde(default)]
    body: String,
}

impl ReportFindings {
    /// The tool's name. Only a reviewer is offered it.
    pub const NAME: &str = "report_findings";

    pub(crate) fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        if self.findings.len() > MAX_FINDINGS || self.findings.iter().any(|finding| finding.priority > 3) {
            return refuse(format!("give at most {MAX_FINDINGS} findings, each with a priority from 0 to 3."));
        }
        let short = |text: &String| {
            let mut text = text.clone();
            context.redactor.redact(&mut text);
            abridge(&text, MAX_FINDING_BYTES)
        };
        let finding = |FindingArgument { priority, path, line, title, body }: &FindingArgument| Finding {
            priority: *priority,
            path: path.as_ref().map(short),
            line: *line,
            title: short(title),
            body: short(body),
        };
        let mut findings: Vec<Finding> = self.findings.iter().map(finding).collect();
        findings.sort_by_key(|finding| finding.priority);
        Ok(ToolOutput::ok("Recorded.").with_event(EventKind::FindingsReported { findings }))
    }
}
