//! Keeps count of what the host saw of a session's calls, for its report.

use reasonix_proto::{
    event::{Call, CallResult, Outcome},
    review::{CommandRun, Tally},
};

use crate::labels::{describe_call, short_subject};

/// A report lists this many of the latest commands.
const KEPT_COMMANDS: usize = 5;
/// A report lists this many of the latest calls that were refused, and as many whose outcome is unknown.
const KEPT_CALLS: usize = 20;

/// Adds a finished call to a tally.
pub(crate) fn count_call(tally: &mut Tally, call: &Call, result: &CallResult) {
    count_refused_hosts(tally, &result.facts.refused_hosts);
    match result.outcome {
        Outcome::Refused => push_bounded(&mut tally.refused, describe_call(call), KEPT_CALLS),
        Outcome::Unknown => push_bounded(&mut tally.unknown, describe_call(call), KEPT_CALLS),
        Outcome::NotRun => {}
        outcome if call.name == "bash" => {
            tally.commands_run += 1;
            tally.commands_failed += u32::from(outcome != Outcome::Ok);
            let run = CommandRun { command: short_subject(call), outcome, exit_code: result.facts.exit_code };
            push_bounded(&mut tally.commands, run, KEPT_COMMANDS);
        }
        _ => {}
    }
}

/// Lists each host that a command was kept from among what was refused, once.
pub(crate) fn count_refused_hosts(tally: &mut Tally, hosts: &[String]) {
    for entry in hosts.iter().map(|host| format!("connect to {host}")) {
        if !tally.refused.contains(&entry) {
            push_bounded(&mut tally.refused, entry, KEPT_CALLS);
        }
    }
}

/// Adds a subagent's tally to its parent's.
pub(crate) fn merge(tally: &mut Tally, other: &Tally) {
    tally.commands_run += other.commands_run;
    tally.commands_failed += other.commands_failed;
    for call in &other.refused {
        push_bounded(&mut tally.refused, call.clone(), KEPT_CALLS);
    }
    for call in &other.unknown {
        push_bounded(&mut tally.unknown, call.clone(), KEPT_CALLS);
    }
}

/// Appends an item, and drops the oldest so that at most `most` remain.
pub(crate) fn push_bounded<T>(latest: &mut Vec<T>, item: T, most: usize) {
    latest.drain(..latest.len().saturating_sub(most - 1));
    latest.push(item);
}
