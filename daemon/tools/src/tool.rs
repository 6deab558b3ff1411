//! The table of built-in tools, and the way from a call to the code that runs it.

use std::sync::Arc;

use reasonix_base::blocking;
use reasonix_proto::event::{Call, ToolSpec};

use crate::{
    CallDescription,
    access::CallAccess,
    builtin::{bash, edit, fetch, grep, list, memory, read, recall, session, skill, write},
    context::CallContext,
    output::{Refusal, ToolOutput, refuse},
    peer::{FindTools, PeerCall},
    schema::{arguments, spec},
    write_plan::{RecordedWrite, WritePlan},
};

macro_rules! tools {
    ($($name:literal => $variant:ident($arguments:ty),)*) => {
        /// A call whose arguments are of the right shape.
        pub enum Tool {
            $(
                #[doc = concat!("A call to `", $name, "`.")]
                $variant($arguments),
            )*
            /// A call to a tool of an MCP server or an extension.
            Peer(Box<PeerCall>),
            /// A search for such tools, with `use_tool`.
            FindTools(FindTools),
            /// A reviewer's report.
            ReportFindings(session::ReportFindings),
        }

        /// The built-in tools. The list is the same for every session and mode, since it is part of the cached prefix.
        pub fn specs() -> Vec<ToolSpec> {
            vec![$(spec::<$arguments>($name),)*]
        }

        impl Tool {
            /// Reads a call to a built-in tool.
            pub fn parse(call: &Call) -> Result<Self, Refusal> {
                match call.name.as_str() {
                    $($name => arguments(call).map(Self::$variant),)*
                    session::ReportFindings::NAME => arguments(call).map(Self::ReportFindings),
                    other => refuse(format!("there is no tool {other:?}. The tools are {}.", [$($name),*].join(", "))),
                }
            }
        }
    };
}

tools! {
    "read_file" => ReadFile(read::ReadFile),
    "write_file" => WriteFile(write::WriteFile),
    "edit_file" => EditFile(edit::EditFile),
    "multi_edit" => MultiEdit(edit::MultiEdit),
    "move_file" => MoveFile(write::MoveFile),
    "ls" => Ls(list::Ls),
    "glob" => Glob(list::Glob),
    "grep" => Grep(grep::Grep),
    "bash" => Bash(bash::Bash),
    "job_output" => JobOutput(bash::JobOutput),
    "job_kill" => JobKill(bash::JobKill),
    "web_fetch" => WebFetch(fetch::WebFetch),
    "task" => Task(session::Task),
    "run_skill" => RunSkill(skill::RunSkill),
    "recall" => Recall(recall::Recall),
    "remember" => Remember(memory::Remember),
    "forget" => Forget(memory::Forget),
    "todo_write" => TodoWrite(session::TodoWrite),
    "wait" => Wait(session::WaitUntil),
    "ask" => Ask(session::Ask),
    "update_goal" => UpdateGoal(session::UpdateGoal),
}

impl Tool {
    /// What the call would touch, for the gate to judge.
    pub fn access(&self) -> CallAccess<'_> {
        match self {
            Self::ReadFile(read::ReadFile { path, .. }) => CallAccess::Reads(path),
            Self::Ls(list::Ls { path }) | Self::Glob(list::Glob { path, .. }) | Self::Grep(grep::Grep { path, .. }) => {
                CallAccess::Reads(path.as_deref().unwrap_or("."))
            }
            Self::WriteFile(write::WriteFile { path, .. })
            | Self::EditFile(edit::EditFile { path, .. })
            | Self::MultiEdit(edit::MultiEdit { path, .. }) => CallAccess::Writes(path),
            Self::MoveFile(call) => CallAccess::Moves { from: &call.source_path, to: &call.destination_path },
            Self::Bash(call) => CallAccess::Runs {
                line: &call.command,
                outside_sandbox: call.outside_sandbox.as_deref().filter(|why| !why.trim().is_empty()),
            },
            Self::Remember(call) => CallAccess::ChangesMemory(&call.description),
            Self::Forget(call) => CallAccess::ChangesMemory(&call.name),
            Self::WebFetch(call) => CallAccess::Fetches(&call.url),
            Self::Peer(call) => call.access(),
            Self::Task(call) => CallAccess::Uses(call.profile.as_deref().unwrap_or_default().trim()),
            Self::RunSkill(call) => CallAccess::Uses(call.name.trim()),
            Self::FindTools(_)
            | Self::JobOutput(_)
            | Self::JobKill(_)
            | Self::Recall(_)
            | Self::TodoWrite(_)
            | Self::Wait(_)
            | Self::Ask(_)
            | Self::ReportFindings(_)
            | Self::UpdateGoal(_) => CallAccess::Nothing,
        }
    }

    /// Whether it runs a shell command.
    pub fn is_command(&self) -> bool {
        matches!(self.access(), CallAccess::Runs { .. })
    }

    /// Whether it is a file tool that writes, and so needs a [plan](Self::plan).
    pub fn writes_files(&self) -> bool {
        matches!(self.access(), CallAccess::Writes(_) | CallAccess::Moves { .. })
    }

    /// Whether it needs the workspace's write lock.
    pub fn may_write(&self) -> bool {
        self.is_command()
            || self.writes_files()
            || matches!(self.access(), CallAccess::Peer { read_only: false, is_local: true, .. })
    }

    /// Whether it only looks at files or at a page, and so may run beside other such calls.
    pub fn only_reads(&self) -> bool {
        matches!(self.access(), CallAccess::Reads(_) | CallAccess::Fetches(_))
    }

    /// Whether running it twice could differ from running it once. Such a call is recorded before it starts.
    pub fn has_effects(&self) -> bool {
        self.may_write()
            || matches!(self, Self::JobKill(_))
            || matches!(self.access(), CallAccess::ChangesMemory(_) | CallAccess::Peer { read_only: false, .. })
    }

    /// What a file tool would write, or `None` for any other tool. This changes nothing.
    pub fn plan(&self, context: &CallContext) -> Result<Option<WritePlan>, Refusal> {
        match self {
            Self::WriteFile(call) => call.plan(context).map(Some),
            Self::EditFile(call) => call.plan(context).map(Some),
            Self::MultiEdit(call) => call.plan(context).map(Some),
            Self::MoveFile(call) => call.plan(context).map(Some),
            _ => Ok(None),
        }
    }

    /// For a person who is asked to approve the call: exactly what it would do, and its diff if it has one.
    pub fn describe(&self, call: &Call, context: &CallContext) -> Result<CallDescription, Refusal> {
        let detail = match (self.plan(context)?, self.access()) {
            (Some(plan), _) => return plan.describe(),
            (None, CallAccess::Runs { line, .. } | CallAccess::Fetches(line)) => line.into(),
            (None, _) => format!("{} {}", call.name, call.arguments),
        };
        Ok(CallDescription { detail, diff: None })
    }

    /// Runs a call that the gate has cleared. A file tool needs its `plan`.
    ///
    /// # Panics
    ///
    /// If the call is to `ask` or `task`, which the session answers itself, or to a file tool with no plan.
    pub async fn run(self: Arc<Self>, context: Arc<CallContext>, plan: Option<RecordedWrite>) -> ToolOutput {
        let result = match &*self {
            Self::Bash(call) => call.run(&context).await,
            Self::JobOutput(call) => call.run(&context).await,
            Self::JobKill(call) => call.run(&context).await,
            Self::WebFetch(call) => call.run(&context).await,
            Self::RunSkill(call) => call.run(&context).await,
            Self::Peer(call) => Ok(call.run(&context).await),
            Self::FindTools(call) => Ok(call.run(&context)),
            Self::TodoWrite(call) => call.run(),
            Self::ReportFindings(call) => call.run(&context),
            Self::Wait(call) => call.run(&context),
            Self::UpdateGoal(call) => Ok(call.run(&context)),
            _ => blocking(move || self.run_blocking(&context, plan)).await,
        };
        result.unwrap_or_else(ToolOutput::from)
    }

    /// Runs a tool that waits for the disk.
    fn run_blocking(&self, context: &CallContext, plan: Option<RecordedWrite>) -> Result<ToolOutput, Refusal> {
        if let Some(plan) = plan {
            return plan.commit(context);
        }
        match self {
            Self::ReadFile(call) => call.run(context),
            Self::Ls(call) => call.run(context),
            Self::Glob(call) => call.run(context),
            Self::Grep(call) => call.run(context),
            Self::Recall(call) => call.run(context),
            Self::Remember(call) => call.run(context),
            Self::Forget(call) => call.run(context),
            _ => unreachable!("a write has a plan, a question is answered by a person, and a task by a subagent"),
        }
    }
}
