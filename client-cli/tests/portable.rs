//! The main job, with nothing in the test that only Unix has. It is the end-to-end test that runs on Windows.

use reasonix_testkit::*;

#[test]
fn worktree_goals_survive_a_crash_and_are_checked_and_landed() {
    let after_crash = Latch::default();
    let model = ScriptedModel::with({
        let after_crash = after_crash.clone();
        move |request| match (request.task().as_str(), request.step()) {
            ("first", 0) => read("notes.txt").and(edit("notes.txt", "old", "new")),
            ("second", 0) => write("deep/second.txt", "second\n").and(bash("git add deep")),
            _ => complete().held_by(&after_crash),
        }
    });
    let home = Home::new(env!("CARGO_BIN_EXE_rx"), &model);
    // With no sandbox, as on Windows, each command would otherwise ask first.
    home.configure("[permissions]\nallow = [\"Bash(git add:*)\"]");
    home.write("notes.txt", "old\n");
    home.write(".gitignore", "node_modules\n");
    home.write("node_modules/dependency/index.js", "dependency\n");
    home.commit_all();
    let check = "git hash-object node_modules/dependency/index.js";
    for objective in ["first", "second"] {
        home.ok(&["goal", "add", objective, "--worktree", "--verify", check]);
    }
    model.await_requests(4);
    home.crash();
    after_crash.open();

    for id in ["1", "2"] {
        assert_eq!(home.settled(id), "completed", "{:#}", home.goal(id));
        assert_eq!(home.goal(id)["verdict"], "verified", "{:#}", home.goal(id));
    }
    assert_eq!(home.events_of("2", "call_finished")[1]["exit_code"], 0);
    assert_eq!(home.read("notes.txt"), "old\n");
    home.ok(&["goal", "land", "--all", "--wait"]);
    assert_eq!([home.read("notes.txt").trim(), home.read("deep/second.txt").trim()], ["new", "second"]);
    assert_eq!(home.git(&["log", "--format=%s"]).lines().collect::<Vec<_>>(), ["second", "first", "start"]);
    assert_eq!(home.git(&["status", "--porcelain", "--ignored"]).trim(), "!! node_modules/");
}
