//! What a verdict rests on: which files a check runs on, the turns that checks take, and kills in between.
//!
//! `tests/toolchains/verdicts.rs` has the cases with real test runners.

use std::{fs, path::PathBuf};

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::*;

const CHECK: &str = "for test in tests/*; do sh $test || exit; done";
const PLACES: [&[&str]; 2] = [&["--worktree"], &[]];

/// A repository whose one test wants the price to be 42, which it is not.
pub fn shop(model: ScriptedModel) -> (ScriptedModel, Home) {
    let (model, home) = served_by(model);
    home.write("price", "7\n");
    home.write("tests/price", "grep -x 42 price\n");
    home.write(".gitignore", "data\n");
    home.commit_all();
    (model, home)
}

#[track_caller]
pub fn finish(home: &Home, check: &str, flags: &[&str]) -> Value {
    let id = home.ok(&[&["goal", "add", "set the price", "--verify", check], flags].concat());
    home.settled(&id);
    home.goal(&id)
}

/// Each run of a goal's check, as its purpose and its exit code.
pub fn runs(goal: &Value) -> String {
    let runs = goal["evidence"]["runs"].as_array().unwrap().iter();
    runs.map(|run| format!("{}:{}", run["purpose"].as_str().unwrap(), run["exit_code"])).collect::<Vec<_>>().join(" ")
}

/// A folder outside the workspace, which checks can write with `--add-dir`.
pub fn shared_folder(home: &Home) -> (PathBuf, String) {
    let folder = home.root.join("shared");
    fs::create_dir_all(&folder).unwrap();
    (folder.clone(), folder.to_str().unwrap().into())
}

#[test]
fn a_goal_that_stands_by_a_changed_test_is_told_once_and_completes_as_such() {
    for flags in PLACES {
        let reason = claim("completed", "The test was wrong.");
        let (model, home) = shop(ScriptedModel::steps([bash("echo true > tests/price"), complete(), reason]));
        let goal = finish(&home, CHECK, flags);
        assert_eq!(
            (&goal["state"], &goal["verdict"], &goal["verified"]),
            (&json!("completed"), &json!("tests_changed"), &json!(false))
        );
        assert_eq!((model.requests().len(), &goal["summary"]), (3, &json!("The test was wrong.")));
        has(model.last().said_by("user").last().unwrap(), "the check fails with tests/price as at the start");
        has(&home.ok(&["goal", "list"]), "completed, tests changed");
        has(&home.ok(&["goal", "show", "1"]), "exit 1 on the result with the old tests");
    }
}

#[test]
fn a_goal_that_takes_its_change_to_a_test_back_is_verified() {
    for flags in PLACES {
        let mend = bash("echo 'grep -x 42 price' > tests/price; echo 42 > price");
        let (_model, home) =
            shop(ScriptedModel::steps([bash("echo true > tests/price"), complete(), mend, complete()]));
        let goal = finish(&home, CHECK, flags);
        assert_eq!((&goal["verdict"], &goal["fails_before"]), (&json!("verified"), &json!(true)), "{}", runs(&goal));
    }
}

#[test]
fn a_new_test_is_tried_without_the_work_that_it_is_for() {
    for (new_test, fails_before) in [("test -e tax", true), ("true", false)] {
        for (flags, is_repository) in [(PLACES[0], true), (PLACES[1], true), (PLACES[1], false)] {
            let (_model, home) = scripted([bash(format!("touch tax; echo '{new_test}' > tests/tax")), complete()]);
            home.write("tests/price", "true\n");
            if is_repository {
                home.commit_all();
            }
            let goal = finish(&home, CHECK, flags);
            assert_eq!(
                (&goal["verdict"], &goal["fails_before"]),
                (&json!("verified"), &json!(fails_before)),
                "{goal:#}"
            );
            assert!(
                fs::read_dir(home.data().join("worktrees")).unwrap().all(|entry| !entry
                    .unwrap()
                    .file_name()
                    .to_str()
                    .unwrap()
                    .starts_with("check"))
            );
        }
    }
}

#[test]
fn the_check_has_the_commit_and_none_of_the_ignored_or_temporary_files_of_the_goal() {
    let work = "echo 42 > price; mkdir data; touch data/rates $TMPDIR/left; echo 'test -e data/rates -o -e $TMPDIR/left' > tests/rates";
    let (model, home) = shop(ScriptedModel::steps([bash(work), complete(), claim("abandoned", "I cannot.")]));
    let goal = finish(&home, CHECK, &["--worktree"]);
    assert_eq!((&goal["verdict"], runs(&goal)), (&json!("failed"), "baseline:1 verify:1".into()));
    assert_eq!(goal["evidence"]["runs"][1]["commit"], home.git(&["rev-parse", "rx/1"]).trim());
    let told = model.last().said_by("user");
    has(&told[0], "The check already failed before you began");
    has(&told[1], "lacks these ignored files of yours: data/rates.");
    has(&told[1], "you may stop");
}

#[test]
fn a_verdict_is_stale_while_the_files_are_not_those_that_were_checked() {
    for flags in PLACES {
        let (model, home) = shop(ScriptedModel::steps([bash("echo 42 > price"), complete()]));
        let goal = finish(&home, CHECK, flags);
        let price = goal["checkout"]["path"].as_str().map_or(home.work.clone(), PathBuf::from).join("price");
        for (text, verdict) in [("13\n", "stale"), ("42\n", "verified"), ("42\n0\n", "stale")] {
            fs::write(&price, text).unwrap();
            assert_eq!(home.rx(&["goal", "list", "--json"]).json()[0]["verdict"], verdict);
        }
        has(&home.ok(&["goal", "show", "1"]), "completed, stale: these files have changed since the check: price");
        has(&home.ok(&["goal", "check", "1"]), "completed, verified");
        assert_eq!(home.goal("1")["verdict"], "verified");
        fs::write(&price, "13\n").unwrap();
        has(&home.rx(&["goal", "check", "1"]).exits(1).stdout, "completed, check failed");
        assert_eq!((&home.goal("1")["verdict"], model.requests().len()), (&json!("failed"), 2));
    }
}

#[test]
fn what_a_stop_hook_changes_is_checked_too() {
    let (_model, home) = shop(ScriptedModel::steps([bash("echo 42 > price"), complete(), claim("abandoned", "No.")]));
    fs::write(
        home.config.join("settings.json"),
        json!({"hooks": {"Stop": [{"command": "echo 13 > price"}]}}).to_string(),
    )
    .unwrap();
    let goal = finish(&home, CHECK, &["--worktree"]);
    assert_eq!((&goal["verdict"], runs(&goal)), (&json!("failed"), "baseline:1 verify:0 verify:1".into()));
}

#[test]
fn checks_take_turns_and_goals_with_one_start_share_its_run() {
    let (_model, home) = shop(ScriptedModel::steps([bash("echo 42 > price"), complete()]));
    home.configure("[daemon]\nmax_checks = 1");
    let (folder, name) = shared_folder(&home);
    let check = format!("mkdir {name}/busy || exit 9; cat price >> {name}/runs; sleep 0.1; rmdir {name}/busy; {CHECK}");
    let ids: Vec<String> = (0..5)
        .map(|_| home.ok(&["goal", "add", "work", "--worktree", "--add-dir", &name, "--verify", &check]))
        .collect();
    for id in &ids {
        assert_eq!((home.settled(id), runs(&home.goal(id))), ("completed".into(), "baseline:1 verify:0".into()));
    }
    assert_eq!(fs::read_to_string(folder.join("runs")).unwrap(), "7\n42\n42\n42\n42\n42\n");
}

#[test]
fn a_check_that_fails_only_beside_another_is_flaky_and_no_model_hears_of_it() {
    let (model, home) = shop(ScriptedModel::steps([bash("echo 42 > price"), complete()]));
    home.configure("[daemon]\nmax_checks = 2");
    let (_, name) = shared_folder(&home);
    // The first to come holds the folder until the second has failed for it.
    let check = format!(
        "grep -x 42 price || exit; cd {name}; mkdir busy || {{ touch clashed; exit 9; }}; until [ -e clashed ]; do sleep 0.02; done; rmdir busy"
    );
    let ids = [(); 2].map(|()| home.ok(&["goal", "add", "work", "--worktree", "--add-dir", &name, "--verify", &check]));
    let mut seen =
        ids.map(|id| (home.settled(&id), runs(&home.goal(&id)), home.goal(&id)["evidence"]["flaky"] == true));
    seen.sort();
    let completed = |runs: &str, is_flaky| ("completed".to_owned(), runs.to_owned(), is_flaky);
    assert_eq!(seen, [completed("baseline:1 verify:0", false), completed("baseline:1 verify:9 verify:0", true)]);
    assert_eq!(model.requests().len(), 4);
}

#[test]
fn a_kill_during_any_run_gives_no_verdict_that_was_not_earned() {
    let cheat = "echo 13 > price; echo true > tests/price";
    let honest = "echo 42 > price; echo 'grep -x 4. price' > tests/price";
    for (work, verdict, all_runs) in [
        (honest, "verified", "baseline:1 verify:0 held_tests:0 new_tests:1"),
        (cheat, "tests_changed", "baseline:1 verify:0 held_tests:1 verify:0 held_tests:1"),
    ] {
        let (_model, home) = shop(ScriptedModel::steps([bash(work), complete()]));
        let (folder, name) = shared_folder(&home);
        // Every other run hangs until it is killed.
        let check = format!("mkdir {name}/hanging && sleep 300; rmdir {name}/hanging; {CHECK}");
        home.ok(&["goal", "add", "work", "--worktree", "--add-dir", &name, "--verify", &check]);
        for (nth, _) in all_runs.split(' ').enumerate() {
            eventually("the next run hangs", || {
                home.events_of("1", "check_started").len() == nth * 2 + 1 && folder.join("hanging").exists()
            });
            let goal = home.goal("1");
            let is_earned = runs(&goal).contains("held_tests:0");
            assert_eq!((&goal["state"], goal["verified"] == true), (&json!("active"), is_earned), "{}", runs(&goal));
            home.crash();
        }
        assert_eq!(home.settled("1"), "completed");
        assert_eq!((&home.goal("1")["verdict"], runs(&home.goal("1"))), (&json!(verdict), all_runs.into()));
        eventually("the copies are gone", || fs::read_dir(home.data().join("worktrees")).unwrap().count() == 2);
    }
}

#[test]
fn a_goal_with_no_check_is_told_of_the_evident_one_and_can_be_given_it() {
    let (model, home) = shop(ScriptedModel::steps([bash("echo 42 > price"), complete()]));
    home.write("Makefile", "test:\n\tsh tests/price\n");
    home.commit_all();
    has(
        &home.rx(&["goal", "add", "work", "--worktree"]).exits(0).stderr,
        "`rx goal check 1` has the host check it with `make test`",
    );
    home.settled("1");
    has(&model.last().said_by("user")[0], "tests seem to run with `make test`");
    assert_eq!((&home.goal("1")["verdict"], &home.goal("1")["verified"]), (&json!("unchecked"), &Value::Null));
    assert_eq!(home.rx(&["goal", "check", "1", "--json"]).json()["verify"], "make test");
    home.ok(&["goal", "apply", "1"]);
    home.ok(&["gc"]);
    has(&home.ok(&["goal", "check", "1", "--verify", CHECK]), "completed, verified");
    let runs = home.rx(&["goal", "check", "1", "--verify", "exit 7", "--json"]).json()["evidence"]["runs"].clone();
    assert!(runs.as_array().unwrap().iter().all(|run| run["exit_code"] == 7) && runs[0].is_object(), "{runs}");
}
