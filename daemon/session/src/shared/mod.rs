//! What all the sessions of one daemon have in common.

mod batch;
mod budget_locks;
mod check_turns;
mod config_loader;
mod directory;
mod drafting;
mod factory;
mod index;
mod loans;
mod mailbox;
mod overlay;
pub(crate) mod screening;
mod services;
mod worktree_terms;

pub use batch::Screening;
pub use budget_locks::BudgetLocks;
pub(crate) use check_turns::{CheckTurn, CheckTurns};
pub use config_loader::ConfigLoader;
pub use directory::{SessionDirectory, SessionToStart};
pub(crate) use drafting::require_image_support;
pub use drafting::{NewSession, SessionDraft};
pub use factory::SessionFactory;
pub use index::{LandingLine, LandingTarget, RecentChanges, SessionIndex};
pub use loans::ClientLoans;
pub(crate) use mailbox::{Envelope, ReplySender};
pub use mailbox::{Mailbox, SessionRequest, SettleAction};
pub use services::SessionServices;
pub use worktree_terms::{WantedStart, check_branch_name, diff_of, git_problem};
