//! Runs sessions: each loaded session is one task that decides, does, records, and decides again.
//!
//! The modules are layers, and each uses only those below it:
//!
//! ```text
//! task        the loop, which hands each step the parts that it uses
//! steps       one file for each thing that `decide` can ask for
//! parts       what several steps use: hooks, interceptors, peers' tools, the gate, the write lock
//! control     stores and shows events, and takes people's commands while a step waits
//! loaded      one session's log, state, environment and config
//! shared      what all sessions have in common: the index, the directory and the factory
//! journal     the one writer of a log
//! ```

mod control;
mod journal;
mod loaded;
mod parts;
mod shared;
mod steps;
mod task;

pub use journal::Journal;
pub use loaded::{OwnersRepository, repository_of};
pub use shared::{
    ClientLoans, ConfigLoader, LandingLine, LandingTarget, Mailbox, NewSession, RecentChanges, Screening,
    SessionDirectory, SessionDraft, SessionFactory, SessionIndex, SessionRequest, SessionServices, SessionToStart,
    SettleAction, WantedStart, check_branch_name, diff_of, git_problem,
};
pub use steps::account_for_lost_call;
pub use task::SessionTask;
