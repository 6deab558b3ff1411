//! Exit codes.

use std::process::ExitCode;

use reasonix_proto::{Code, Problem, SessionView, Standing, event::TurnEndReason};

/// How a command ended. A problem is printed by `main`.
pub type CommandResult = Result<Exit, Problem>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Waiting = 3,
    Interrupted = 130,
}

impl Exit {
    pub fn of_problem(problem: &Problem) -> Self {
        if problem.code == Code::InvalidParams { Self::Usage } else { Self::Failed }
    }

    /// The exit code of a command that has done several things. A failure counts for more than a wait.
    pub fn or_worse(self, other: Self) -> Self {
        if self == Self::Done || other == Self::Failed { other } else { self }
    }

    /// The exit code for a session that has settled.
    pub fn of_session(view: &SessionView) -> Self {
        match view {
            SessionView::Goal(goal) => match goal.standing {
                Standing::Completed => Self::Done,
                Standing::Waiting(_) => Self::Waiting,
                _ => Self::Failed,
            },
            SessionView::Chat(chat) if chat.overview.request.is_some() => Self::Waiting,
            SessionView::Chat(chat) => match chat.ended.as_ref().map(|end| end.reason) {
                None | Some(TurnEndReason::Done) => Self::Done,
                Some(TurnEndReason::Interrupted) => Self::Interrupted,
                Some(TurnEndReason::Storage) => Self::Waiting,
                Some(
                    TurnEndReason::Stalled
                    | TurnEndReason::Provider
                    | TurnEndReason::Budget
                    | TurnEndReason::Unrecognised,
                ) => Self::Failed,
            },
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
