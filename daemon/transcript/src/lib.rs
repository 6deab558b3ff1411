//! Turns a session's events into the items of its transcript. It pairs calls with their results and requests with their
//! answers, and decides what is shown and in which words. It does no I/O, and reads no clock.
#![warn(missing_docs, clippy::wildcard_enum_match_arm)]

mod calls;
mod change;
mod notes;
mod reducer;
mod requests;
#[cfg(test)]
mod tests;

pub use reducer::TranscriptReducer;
