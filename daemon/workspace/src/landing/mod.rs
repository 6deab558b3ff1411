//! Takes a goal's work into the user's own repository. All merges are git's, in its object store.
//!
//! | Module | Job |
//! |---|---|
//! | [`apply`] | Merges the work with the user's files, and leaves it uncommitted |
//! | [`branch`] | Moves a branch of the user's, with any checkout of it |
//! | [`message_hooks`] | Lets the user's hooks see the message of a goal's commit |
//! | [`pull_request`] | Pushes a goal's branch, and opens a pull request for it |
//! | [`whereabouts`] | Finds out what the user has done with the work by hand |
//! | `file_update` | Writes the difference between two trees to a checkout, unless other work is in the way |

pub mod apply;
pub mod branch;
mod file_update;
pub mod message_hooks;
pub mod pull_request;
mod user_program;
pub mod whereabouts;
