//! The write lock orders calls, and the lease orders goals.

use reasonix_testkit::*;

use crate::*;

#[test]
fn writes_take_turns_and_whoever_waits_is_told_who_has_the_lock() {
    let (_model, home) = served_by(ScriptedModel::with(|request| match (request.task().as_str(), request.step()) {
        ("hold", 0) => bash("echo hold >> order; until [ -e go ]; do sleep 0.02; done"),
        ("read", 0) => read("order"),
        (name, 0) => bash(format!("echo {name} >> order")),
        _ => text("done"),
    }));
    let mut runs = vec![home.spawn(&["run", "hold"])];
    eventually("the lock is held", || home.has("order"));
    for (id, name) in [("2", "second"), ("3", "dropped"), ("4", "third")] {
        runs.push(home.spawn(&["run", name]));
        eventually("it waits", || {
            home.rx(&["session", "show", id]).stdout.contains("the write lock, which session 1 holds")
        });
    }
    home.ok(&["run", "read"]);
    home.ok(&["session", "interrupt", "3"]);
    home.write("go", "");
    assert_eq!(runs.into_iter().map(|run| run.finish().code).collect::<Vec<_>>(), [0, 0, 130, 0]);
    assert_eq!(home.read("order"), "hold\nsecond\nthird\n");
}

#[test]
fn a_crash_leaves_no_stale_lock() {
    let sleeper = Sleeper::unique();
    let command = sleeper.to_string();
    let (_model, home) =
        served_by(ScriptedModel::with(move |request| match (request.task().as_str(), request.step()) {
            ("hold", 0) => bash(&command),
            (_, 0) => write("a", ""),
            _ => text("done"),
        }));
    let _holder = home.spawn(&["run", "hold"]);
    eventually("the lock is held", || sleeper.is_running());
    home.crash();
    home.ok(&["run", "write"]);
    assert!(home.has("a"));
}

#[test]
fn a_goal_keeps_its_folder_while_it_has_changes_there() {
    let (_model, home) = served_by(ScriptedModel::with(|request| match (request.task().as_str(), request.step()) {
        ("look", 0) | ("change", 1) => claim("waiting", "Well?"),
        ("change" | "chat", 0) => write(&request.task(), ""),
        ("chat", _) => text("done"),
        _ => complete(),
    }));
    home.rx(&["goal", "add", "--attach", "look"]).exits(3);
    home.rx(&["goal", "add", "--attach", "change"]).exits(3);
    home.crash();
    let third = home.rx(&["goal", "add", "next"]).exits(0);
    has(&third.stderr, "queued (workspace): goal 2 is working in this folder");
    has(&third.stderr, "--worktree");
    has(&home.ok(&["say", "1", "go on"]), "queued (workspace)");
    home.ok(&["goal", "add", "--attach", "only reads", "--permission-mode", "read-only"]);
    has(&home.rx(&["run", "chat"]).exits(0).stderr, "goal 2 is working in this folder too");

    home.ok(&["goal", "pause", "2"]);
    assert_eq!(["1", "3"].map(|id| home.settled(id)), ["completed"; 2]);
}
