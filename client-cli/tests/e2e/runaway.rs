//! Retries and loops end.

use reasonix_testkit::*;

use crate::*;

#[test]
fn retries_are_capped_and_seen() {
    for status in [500, 429] {
        let (model, home) = served_by(ScriptedModel::with(move |request| match request.said_by("user").len() {
            1 => ScriptedReply::error(status, "try later"),
            _ => text("back"),
        }));
        let run = home.rx(&["run", "go"]).exits(1);
        assert_eq!((model.requests().len(), run.stderr.matches("retrying").count()), (5, 4));
        has(&run.stderr, &format!("failed (HTTP {status}): try later\nhint: "));
        assert_eq!(home.ok(&["run", "--session", "1", "again"]), "back");
    }
}

#[test]
fn what_a_retry_cannot_mend_is_not_retried() {
    for (status, message, advice) in [
        (401, "Authentication Fails", "Put a working key in MODEL_KEY in "),
        (402, "Insufficient Balance", "Add credit"),
        (429, "insufficient_quota", "Add credit"),
        (404, "no such model", "base URL"),
    ] {
        let (model, home) = scripted([ScriptedReply::error(status, message)]);
        let stderr = home.rx(&["run", "go"]).exits(1).stderr;
        assert_eq!((model.requests().len(), stderr.lines().count()), (1, 2), "{stderr}");
        has(&stderr, message);
        has(&stderr, advice);
    }
}

#[test]
fn a_goal_with_a_bad_key_waits_and_takes_a_new_one() {
    let (_model, home) = served_by(ScriptedModel::with(|request| match request.headers["authorization"].as_str() {
        "Bearer sk-good-0123456789" => complete(),
        bad => ScriptedReply::error(401, &format!("{bad} is not valid")),
    }));
    home.ok(&["goal", "add", "work"]);
    assert_eq!(home.settled("1"), "waiting/provider");
    assert!(home.stored_with(KEY).is_empty(), "a key that the server echoes is not stored");
    home.rx_with(&[("MODEL_KEY", "sk-good-0123456789")], &["goal", "resume", "1"]).exits(0);
    assert_eq!(home.settled("1"), "completed");
}

#[test]
fn going_in_circles_is_told_once_and_then_stopped() {
    let circle =
        |request: &ReceivedRequest| if request.step().is_multiple_of(2) { read("a") } else { bash("echo same") };
    let (model, home) = served_by(ScriptedModel::with(circle));
    has(&home.rx(&["run", "go"]).exits(1).stderr, "stalled");
    assert_eq!(model.last().raw.matches("made no progress").count(), 1);
    assert_eq!(model.requests().len(), 8);
}

#[test]
fn a_goal_that_gets_only_words_stalls_until_a_person_speaks() {
    let (model, home) = served_by(ScriptedModel::with(|request| match request.raw.contains("Call the tool") {
        true => complete(),
        false => text(&format!("Thinking about it, take {}.", request.step())),
    }));
    home.ok(&["goal", "add", "work"]);
    assert_eq!((home.settled("1").as_str(), model.requests().len()), ("waiting/stalled", 6));
    home.ok(&["say", "1", "Call the tool"]);
    assert_eq!(home.settled("1"), "completed");
}

#[test]
fn new_results_are_progress_however_long_they_go_on() {
    let (_, results) = play(|_| {}, vec![bash("echo x >> f; wc -l < f"); 20]);
    assert_eq!(results[19].trim(), "20\n[exit 0]");
}

#[test]
fn a_session_that_is_live_through_five_crashes_is_set_aside() {
    let latch = Latch::default();
    let (model, home) = scripted([complete().held_by(&latch)]);
    home.ok(&["goal", "add", "work"]);
    for attempt in 1..=10 {
        home.ok(&["daemon", "start"]);
        model.await_requests(attempt);
        // Clean stops do not count.
        if attempt <= 5 { drop(home.ok(&["daemon", "stop"])) } else { home.crash() }
    }
    assert_eq!(home.settled("1"), "waiting/stalled");
    latch.open();
    home.ok(&["goal", "resume", "1"]);
    assert_eq!(home.settled("1"), "completed");
}
