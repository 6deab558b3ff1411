//! Commands: bounded in time and output, with no terminal, and never outliving their session.

use std::{fs, os::unix::fs::PermissionsExt};

use reasonix_testkit::*;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::*;

fn timed(command: impl ToString, seconds: u32) -> ScriptedReply {
    call("bash", json!({"command": command.to_string(), "timeout_seconds": seconds}))
}

fn background(command: impl ToString) -> ScriptedReply {
    call("bash", json!({"command": command.to_string(), "run_in_background": true}))
}

fn job_output(wait_seconds: impl Into<Value>) -> ScriptedReply {
    call("job_output", json!({"job_id": 1, "wait_seconds": wait_seconds.into()}))
}

#[test]
fn output_and_exit_are_reported_in_order() {
    let (home, results) = play(
        |_| {},
        [bash("echo out; echo err >&2; echo more; exit 3"), bash("pwd"), bash("kill -9 $$"), bash("printf 'a\\0b'")],
    );
    assert_eq!(
        results,
        [
            "out\nerr\nmore\n[exit 3]",
            &format!("{}\n[exit 0]", home.work.display()),
            "[killed by signal 9]",
            "a␀b\n[exit 0]"
        ]
    );
    assert_eq!(home.events_of("1", "call_finished")[0]["exit_code"], 3);
}

#[test]
fn a_child_that_holds_the_pipe_does_not_hold_the_call() {
    let sleeper = Sleeper::unique();
    let (home, results) = play(
        |_| {},
        [
            timed(format!("{sleeper} & echo done"), 1200),
            timed("while :; do echo tick; sleep 0.1; done & echo done", 1200),
            job_output(Value::Null),
        ],
    );
    assert_eq!(results[0], "done\n[exit 0]\n[It left processes running, as job 1.]");
    has(&results[1], "done");
    has(&results[1], "[exit 0]");
    has(&results[2], "still running");
    assert!(!sleeper.is_running(), "jobs end with the turn");
    drop(home);
}

#[test]
fn commands_have_no_input_and_no_terminal() {
    let (model, home) = scripted([timed("read x", 1200).and(timed("read x </dev/tty", 1200)), text("done")]);
    let terminal = Terminal::start(home.command(&["daemon", "run"]));
    terminal.await_text("started");
    terminal.type_line("typed\ntyped");
    home.ok(&["run", "go"]);
    assert_eq!(model.results()[0], "[exit 1]");
    assert!(model.results()[1].ends_with("[exit 1]"));
}

#[test]
fn a_flood_is_bounded_in_the_foreground_and_the_background() {
    let in_background = call("bash", json!({"command": "yes", "timeout_seconds": 3, "run_in_background": true}));
    let (home, results) = play(|_| {}, [timed("yes", 3), in_background, job_output(600)]);
    for result in [&results[0], &results[2]] {
        assert!(result.len() < 21_000);
        has(result, "dropped");
        has(result, "timed out");
    }
    assert!(home.stored_bytes("sessions") + home.stored_bytes("blobs") < 1 << 20);
}

#[test]
fn the_middle_of_a_long_output_can_be_recalled() {
    let (model, home) = served_by(ScriptedModel::with(|request| match request.said_by("tool").as_slice() {
        [] => bash("seq 20000"),
        [shortened] => call("recall", json!({"ref": shortened.split('"').nth(1), "offset": 48_883})),
        _ => text("done"),
    }));
    home.ok(&["run", "go"]);
    let results = model.results();
    assert!(
        results[0].starts_with("1\n2\n") && results[0].ends_with("20000\n[exit 0]") && !results[0].contains("\n9999\n")
    );
    assert!(results[1].starts_with("9999\n10000\n"));
}

/// A grandchild that leaves the session, and a child that ignores polite signals.
fn stubborn(sleepers: &[Sleeper; 2]) -> String {
    format!("({IN_NEW_SESSION} {} &); sh -c 'trap \"\" TERM HUP; {} & wait'", sleepers[0], sleepers[1])
}

#[test]
fn a_timeout_ends_the_whole_tree() {
    let (latch, sleepers) = (Latch::default(), [Sleeper::unique(), Sleeper::unique()]);
    let (model, home) = scripted([timed(stubborn(&sleepers), 1), text("done").held_by(&latch)]);
    let _run = home.spawn(&["run", "go"]);
    model.await_requests(2);
    has(&model.results()[0], "timed out");
    assert!(!sleepers.iter().any(Sleeper::is_running));
}

#[test]
fn an_interrupt_a_stop_and_a_crash_each_end_the_whole_tree() {
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let sleepers = [Sleeper::unique(), Sleeper::unique()];
        let (_model, home) = scripted([bash(stubborn(&sleepers)), text("done")]);
        let run = home.spawn(&["run", "go"]);
        eventually("both run", || sleepers.iter().all(Sleeper::is_running));
        if signal == Signal::INT {
            run.signal(signal)
        } else {
            home.signal_daemon(signal)
        }
        eventually("both are gone", || !sleepers.iter().any(Sleeper::is_running));
    }
}

#[test]
fn commands_get_the_environment_of_the_client_that_made_the_session() {
    let (model, home) = scripted([bash("mytool"), text("done")]);
    fs::set_permissions(home.write("bin/mytool", "#!/bin/sh\necho mine\n"), fs::Permissions::from_mode(0o755)).unwrap();
    home.rx_with(&[("PATH", "/usr/bin:/bin")], &["daemon", "start"]).exits(0);
    home.rx_with(&[("PATH", &format!("{}/bin:/usr/bin:/bin", home.work.display()))], &["run", "go"]).exits(0);
    assert_eq!(model.results(), ["mine\n[exit 0]"]);
    home.rx_with(&[("PATH", "/usr/bin:/bin")], &["run", "go"]).exits(0);
    has(&model.results()[0], "[exit 127]");
}

#[test]
fn jobs_run_beside_other_calls() {
    let sleeper = Sleeper::unique();
    let (_, results) = play(
        |_| {},
        [
            background("echo waiting; until [ -e go ]; do sleep 0.02; done; echo went; exit 4"),
            background(&sleeper),
            write("go", ""),
            job_output(600),
            call("job_kill", json!({"job_id": 2})),
            call("job_output", json!({"job_id": 9})),
        ],
    );
    assert_eq!(results[3..5], ["waiting\nwent\n[exit 4]", "[stopped]"]);
    has(&results[5], "there is no job 9");
}

#[test]
fn output_is_shown_while_the_command_runs() {
    let latch = Latch::default();
    let (_model, home) =
        scripted([bash("echo early; until [ -e go ]; do sleep 0.02; done").held_by(&latch), complete()]);
    home.ok(&["goal", "add", "work"]);
    let mut watcher = home.watch("1");
    watcher.until("type", "model_asked");
    latch.open();
    assert_eq!(watcher.until("type", "output_delta").pop().unwrap()["text"], "early\n");
    home.write("go", "");
    assert_eq!(home.settled("1"), "completed");
}

#[test]
fn a_command_that_kills_its_keeper_does_not_hang_the_session() {
    let (_, results) = play(|_| {}, [bash("kill -9 $PPID"), bash("echo still here")]);
    has(&results[0], "was killed");
    assert_eq!(results[1], "still here\n[exit 0]");
}
