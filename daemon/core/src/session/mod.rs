//! A session's state, which is the fold of its events, and what can be asked of it.
//!
//! `state` defines the type. Every other file here adds one group of methods to it.

mod apply;
mod attention;
mod charge;
mod checks;
mod files;
mod news;
mod outcomes;
mod peers;
mod plans;
mod state;
mod upkeep;
mod view;

pub use files::{ChangedFiles, SeenByModel};
pub use peers::PeerSurfaces;
pub use state::Session;
pub use upkeep::PromptUpkeep;
