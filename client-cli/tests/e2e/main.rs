//! The real `rx` and daemon, through real processes, sockets and files. Only the model is scripted.

mod add_ons;
mod approvals;
mod cli;
mod compaction;
mod config;
mod context;
mod cost;
mod crashes;
mod daemon;
mod disk;
mod doctor;
mod extensions;
mod faults;
mod fetch;
mod files;
mod formats;
mod goals;
mod guards;
mod history;
mod hooks;
mod interceptors;
mod landing;
mod landing_crashes;
mod limits;
mod lists;
mod locks;
mod losses;
mod mcp;
mod mcp_login;
mod mcp_prefix;
mod memory;
mod models;
mod network;
mod night;
mod other_versions;
mod overnight;
mod permissions;
mod planning;
mod real_crate;
mod released;
mod reviews;
mod rewind;
mod runaway;
mod sandbox;
mod secrets;
mod setup;
mod shell;
mod skills;
mod socket;
mod sockets_and_terminals;
mod streams;
mod subagents;
mod terminal;
mod thrift;
mod transcript;
mod typed;
mod vendors;
mod verdicts;
mod whole_night;
mod worktree_copies;
mod worktree_crashes;
mod worktree_git;
mod worktrees;

use reasonix_testkit::{Home, ScriptedModel, ScriptedReply, text};
use serde_json::Value;

/// The program that is tested. `RX_UNDER_TEST`, when the tests are compiled, names another build, such as the static one.
const RX: &str = match option_env!("RX_UNDER_TEST") {
    Some(other_build) => other_build,
    None => env!("CARGO_BIN_EXE_rx"),
};

/// Runs the command that follows in a Unix session of its own, as `setsid` does where there is one.
const IN_NEW_SESSION: &str = "perl -MPOSIX -e 'setsid; exec @ARGV'";

/// A home whose model gives these replies, one a step.
fn scripted(replies: impl Into<Vec<ScriptedReply>>) -> (ScriptedModel, Home) {
    served_by(ScriptedModel::steps(replies))
}

fn served_by(model: ScriptedModel) -> (ScriptedModel, Home) {
    let home = Home::new(RX, &model);
    (model, home)
}

/// Runs one turn in which the model makes these calls, and returns what it was told of each.
#[track_caller]
fn play(prepare: impl FnOnce(&Home), calls: impl Into<Vec<ScriptedReply>>) -> (Home, Vec<String>) {
    let (model, home) = scripted([calls.into(), vec![text("done")]].concat());
    prepare(&home);
    assert_eq!(home.ok(&["run", "go"]), "done");
    (home, model.results())
}

/// Says whether these are stored events 1, 2, 3… with none missing or repeated, ignoring deltas.
fn is_gapless(updates: &[Value]) -> bool {
    let numbers: Vec<u64> = updates.iter().filter_map(|update| update["seq"].as_u64()).collect();
    !numbers.is_empty() && numbers.iter().copied().eq(1..=numbers.len() as u64)
}

/// Asserts that a text holds a part, and shows the text if not.
#[track_caller]
fn has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
