//! What a model is told besides the conversation.
//!
//! - [`instructions`] are `AGENTS.md` and its kin, and [`environment`] is a first look at the workspace.
//! - [`test_command`] finds how the project runs its tests.
//! - [`memory`] has the facts that outlive a session.
//! - [`resources`] finds the Markdown files that [`skills`], [`profiles`] and slash commands are made of.

pub mod environment;
pub mod front_matter;
pub mod instructions;
mod markdown;
pub mod memory;
pub mod profiles;
pub mod resources;
pub mod skills;
pub mod test_command;
#[cfg(test)]
mod test_folder;
