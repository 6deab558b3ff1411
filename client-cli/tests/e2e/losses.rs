//! Nothing is destroyed that cannot be brought back.

use std::fs;

use reasonix_testkit::*;
use serde_json::json;

use crate::{
    worktrees::{repository, work},
    *,
};

#[track_caller]
fn work_in_place(home: &Home, command: &str) -> String {
    let id = home.ok(&["goal", "add", command, "--unattended"]);
    assert_eq!(home.settled(&id), "completed");
    id
}

fn write_zeros(home: &Home, name: &str, megabytes: u64) {
    fs::File::create(home.write(name, "")).unwrap().set_len(megabytes << 20).unwrap();
}

#[test]
fn ignored_and_large_files_come_back() {
    let (_model, home) = repository();
    home.write(".gitignore", ".env\ndata/\nnode_modules/\nout/\nlib/\n");
    home.commit_all();
    for name in [".env", "data/deep/rows", "node_modules/x", "out/results.csv", "lib/built.js"] {
        home.write(name, "mine\n");
    }
    write_zeros(&home, "big.bin", 20);
    work_in_place(&home, "rm -rf .env data out lib big.bin node_modules/x");
    assert_eq!(home.goal("1")["ignored_files"], json!([".env", "data/deep/rows", "out/results.csv"]));
    let report = home.ok(&["goal", "show", "1"]);
    ["ignored   .env\n", "changed   big.bin"].iter().for_each(|part| has(&report, part));

    home.ok(&["goal", "discard", "1"]);
    assert_eq!(home.read(".env") + &home.read("data/deep/rows"), "mine\nmine\n");
    assert_eq!(home.work.join("big.bin").metadata().unwrap().len(), 20 << 20);
    home.ok(&["session", "rm", "1"]);
    home.ok(&["gc", "--older-than", "0"]);
    home.ok(&["goal", "restore", "1"]);
    assert!(!home.has(".env") && !home.has("big.bin"));
}

#[test]
fn work_that_was_discarded_in_place_outlives_a_collection() {
    let (_model, home) = repository();
    work_in_place(&home, "echo work > new");
    home.ok(&["goal", "discard", "1"]);
    home.ok(&["gc", "--older-than", "0"]);
    home.ok(&["goal", "restore", "1"]);
    assert_eq!(home.read("new"), "work\n");
}

#[test]
fn what_is_too_big_to_keep_stays_until_a_person_allows_it() {
    let (model, home) = repository();
    write_zeros(&home, "huge.bin", 70);
    home.write("keys", KEY);
    work_in_place(&home, "rm huge.bin keys");
    assert!(home.has("huge.bin") && home.read("keys") == KEY);
    has(&model.results()[0], "outside_sandbox");

    // A command may do as it likes with a file that it has made, and a rewind says that it leaves that.
    let (model, home) = scripted([bash("truncate -s 70M made"), bash("truncate -s 71M made"), text("done")]);
    home.ok(&["run", "work"]);
    has(&model.results()[1], "[exit 0]");
    has(&home.rx(&["rewind", "1"]).exits(1).stdout, "left     made: its content was not kept");
}

#[test]
fn an_ignored_folder_that_is_too_big_is_read_only() {
    let (model, home) = repository();
    home.write(".gitignore", "data\n");
    (0..5).for_each(|nth| write_zeros(&home, &format!("data/{nth}"), 60));
    work_in_place(&home, "rm -r data");
    if home.sandbox("1") == "bubblewrap" {
        has(&model.results()[0], "data is read-only, because no checkpoint could bring it back");
        home.configure("[sandbox]\nallow_write = ['data']");
        work_in_place(&home, "rm data/0");
        assert!(!home.has("data/0") && home.has("data/1"));
        home.rx(&["goal", "discard", "2"]).exits(1);
        assert!(home.has("data/1"));
    } else {
        has(&home.rx(&["goal", "discard", "1"]).exits(1).stderr, "data was left as it is");
    }
}

#[test]
fn git_and_the_settings_are_as_they_were_after_any_command() {
    let (_model, home) = repository();
    home.write("reasonix.toml", "permissions.deny = ['Bash(make:*)']\n");
    home.commit_all();
    let state = || {
        [
            home.git(&["log", "--all", "--format=%H %d"]),
            home.read(".git/config"),
            home.git(&["status", "--short"]),
            home.git(&["fsck", "--no-dangling"]),
        ]
    };
    let before = state();
    for command in [
        "echo 'touch ran' > .git/hooks/pre-commit; git config core.fsmonitor ./x; truncate -s 0 reasonix.toml; mkdir .claude; echo {} > .claude/settings.json",
        "git -c user.name=a -c user.email=a@b commit --allow-empty -m x; git branch -m other; git tag v1",
        "rm -rf .git",
    ] {
        work_in_place(&home, command);
        assert_eq!(state(), before, "{command}");
        assert!(!home.has(".git/hooks/pre-commit") && !home.has(".claude/settings.json"));
    }
    has(&home.goal("1")["warnings"].to_string(), "they were put back");
}

#[test]
fn the_users_own_commit_during_a_command_stays() {
    let (_model, home) = repository();
    home.ok(&["goal", "add", "touch began; until test -e committed; do sleep 0.05; done"]);
    eventually("the command has begun", || home.has("began"));
    home.commit_all();
    let head = home.git(&["rev-parse", "HEAD"]);
    home.write("committed", "");
    assert_eq!(home.settled("1"), "completed");
    assert_eq!((home.git(&["rev-parse", "HEAD"]), home.git(&["status", "--short"])), (head, "?? committed\n".into()));
}

#[test]
fn the_users_own_merge_worktree_rebase_and_rules_during_a_command_stay() {
    let (_model, home) = repository();
    home.git(&["checkout", "--quiet", "-b", "team"]);
    home.write(".mcp.json", "{}");
    home.commit_all();
    home.git(&["checkout", "--quiet", "main"]);
    home.ok(&["goal", "add", "touch began; until test -e go; do sleep 0.05; done"]);
    eventually("the command has begun", || home.has("began"));
    home.git(&["merge", "--quiet", "team"]);
    home.git(&["worktree", "add", "--quiet", "--track", "-b", "side", "../side", "main"]);
    home.git(&["-c", "sequence.editor=sed -i 1ibreak", "rebase", "--quiet", "--interactive", "HEAD~"]);
    home.write("reasonix.toml", "permissions.deny = ['Bash(make:*)']\n");
    home.write("go", "");
    assert_eq!(home.settled("1"), "completed");
    home.git(&["rebase", "--continue"]);
    assert_eq!(home.git(&["-C", "../side", "status", "--short", "--branch"]), "## side...main\n");
    assert!(home.has(".mcp.json") && home.has("reasonix.toml"));
}

#[test]
fn settings_that_a_command_checks_in_are_taken_back_all_the_same() {
    let (_model, home) = repository();
    work_in_place(&home, "echo {} > .mcp.json; git add .; git -c user.name=a -c user.email=a@b commit -m x");
    assert!(!home.has(".mcp.json"));
}

#[test]
fn a_carried_file_that_a_worktree_goal_changed_is_named() {
    let (_model, home) = repository();
    home.write(".gitignore", ".env*\n");
    home.commit_all();
    home.write(".env", "A=1\n");
    home.write(".env.test", "A=1\n");
    work(&home, "echo B=2 >> .env; touch new", &[]);
    has(&home.rx(&["goal", "apply", "1"]).exits(0).stderr, "worktrees/1: .env\n");
}

#[test]
fn an_ignored_file_that_a_worktree_goal_made_is_named_and_kept() {
    let (_model, home) = repository();
    home.write(".gitignore", "reports/\n__pycache__\n");
    home.commit_all();
    work(&home, "mkdir reports __pycache__; echo found > reports/audit.md; touch __pycache__/x.pyc new", &[]);
    has(&home.ok(&["goal", "show", "1"]), "ignored   reports/audit.md\n");
    has(&home.rx(&["goal", "apply", "1"]).exits(0).stderr, "worktrees/1: reports/audit.md\n");
    home.ok(&["gc", "--older-than", "0"]);
    home.ok(&["session", "rm", "1"]);
    home.ok(&["goal", "restore", "1"]);
    assert_eq!(fs::read_to_string(home.data().join("worktrees/1/reports/audit.md")).unwrap(), "found\n");
}

#[test]
fn discarded_and_removed_work_is_restored_until_it_is_purged() {
    let (_model, home) = repository();
    work(&home, "echo work > x", &[]);
    has(&home.rx(&["goal", "restore", "1"]).exits(1).stderr, "goal 1 is not discarded");
    for command in [["goal", "discard", "1"], ["session", "rm", "1"]] {
        home.ok(&command);
        assert_eq!(home.git(&["branch", "--list", "rx/*"]), "");
        home.ok(&["gc", "--older-than", "0"]);
        home.git(&["gc", "--quiet", "--prune=now"]);
        home.crash();
        home.ok(&["goal", "restore", "1"]);
        assert_eq!(home.git(&["show", "rx/1:x"]), "work\n");
    }
    home.ok(&["say", "1", "echo more >> x"]);
    assert_eq!(home.settled("1"), "completed");
    home.ok(&["goal", "apply", "1"]);
    assert_eq!(home.read("x"), "work\nmore\n");

    work(&home, "echo work > y", &[]);
    home.ok(&["goal", "discard", "2"]);
    home.ok(&["goal", "purge", "2"]);
    has(&home.rx(&["goal", "restore", "2"]).exits(1).stderr, "no longer kept");
    work(&home, "echo work > z", &[]);
    home.ok(&["session", "rm", "3"]);
    let long_ago = std::time::SystemTime::now() - std::time::Duration::from_secs(31 * 86_400);
    fs::File::open(home.data().join("kept/3")).unwrap().set_modified(long_ago).unwrap();
    assert_eq!(home.rx(&["gc", "--json"]).json()["purged"], json!(["3"]));
    assert_eq!(home.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main\nrefs/heads/rx/1\n");
}

#[test]
fn a_step_that_a_message_came_into_is_listed_under_that_message() {
    let (_model, home) =
        scripted([write("first", "1").and(bash("touch began; until test -e go; do sleep 0.05; done")), text("done")]);
    let running = home.spawn(&["run", "work"]);
    eventually("the command has begun", || home.has("began"));
    home.ok(&["say", "1", "steer"]);
    home.write("go", "");
    running.finish().exits(0);
    let points = home.rx(&["rewind", "1", "--list", "--json"]).json();
    let step = points.as_array().unwrap().iter().find(|point| point["step"] == 1).unwrap();
    assert_eq!((&step["turn"], &step["files"][0]), (&json!(2), &json!("first")));
    home.ok(&["rewind", "1", "--turn", "2"]);
    assert!(!home.has("first"));
}

#[test]
fn an_apply_that_a_crash_cut_short_still_counts_for_the_goals_before_it() {
    let (_model, home) = repository();
    work(&home, "touch one", &[]);
    work(&home, "touch two", &["--after", "1"]);
    home.ok(&["daemon", "stop"]);
    let before = fs::read(home.log("1")).unwrap();
    home.ok(&["goal", "apply", "2"]);
    home.crash();
    let log = fs::read_to_string(home.log("2")).unwrap();
    let kept: String = log.split_inclusive('\n').take_while(|line| !line.contains("apply_finished")).collect();
    [(home.log("1"), before), (home.log("2"), kept.into_bytes()), (home.data().join("live/2"), Vec::new())]
        .into_iter()
        .for_each(|(file, bytes)| fs::write(file, bytes).unwrap());
    eventually("neither needs a review", || {
        home.goal("2")["attention"].is_null() && home.goal("1")["attention"].is_null()
    });
}
