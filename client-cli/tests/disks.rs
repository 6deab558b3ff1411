//! Goals on a small, case-insensitive disk. `CASE_INSENSITIVE_FOLDER` names an empty folder on one, as `.ci/release` mounts it.

use std::fs;

use reasonix_testkit::*;
use tempfile::TempDir;

const RENAME: &str = "mv Foo.js x; mv x foo.js; mv Lib x; mv x lib";

/// A home whose workspace is a repository on that disk.
fn project(model: &ScriptedModel) -> (TempDir, Home) {
    let folder = tempfile::tempdir_in(std::env::var("CASE_INSENSITIVE_FOLDER").unwrap()).unwrap();
    let mut home = Home::new(env!("CARGO_BIN_EXE_rx"), model);
    home.work = folder.path().into();
    home.write("Foo.js", "foo\n");
    home.write("Lib/a.js", "a\n");
    assert!(home.has("FOO.JS"));
    home.commit_all();
    (folder, home)
}

fn names(home: &Home) -> String {
    let mut names: Vec<_> = fs::read_dir(&home.work).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(home.read("foo.js") + &home.read("lib/a.js"), "foo\na\n");
    names.join(" ".as_ref()).into_string().unwrap()
}

#[test]
fn a_rename_by_case_in_place_is_taken_back_and_done_again() {
    let model = ScriptedModel::steps([bash(RENAME), complete()]);
    let (_folder, home) = project(&model);
    home.ok(&["goal", "add", "rename"]);
    assert_eq!(home.settled("1"), "completed");
    home.ok(&["goal", "discard", "1"]);
    assert_eq!(names(&home), ".git Foo.js Lib");
    home.ok(&["rewind", "1", "--undo"]);
    assert_eq!(names(&home), ".git foo.js lib");
}

#[test]
fn a_rename_by_case_in_a_worktree_is_applied() {
    let model = ScriptedModel::steps([bash(format!("{RENAME}; git status --short")), complete()]);
    let (_folder, home) = project(&model);
    home.ok(&["goal", "add", "rename", "--worktree"]);
    assert_eq!(home.settled("1"), "completed");
    home.ok(&["goal", "apply", "1"]);
    assert_eq!(names(&home), ".git foo.js lib");
}

#[test]
fn a_command_that_fills_the_disk_is_stopped_and_one_that_frees_it_is_not() {
    let fill = "mkdir node_modules; while head -c 8000000 /dev/zero >> node_modules/x; do sleep 0.1; done";
    let model = ScriptedModel::steps([bash(fill), bash("sleep 0.6; rm -r node_modules"), complete()]);
    let (_folder, home) = project(&model);
    home.ok(&["goal", "add", "fill"]);
    assert_eq!(home.settled("1"), "completed");
    assert!(model.results()[0].starts_with("[stopped, because it was filling the disk"), "{:?}", model.results());
    assert_eq!(model.results()[1], "[exit 0]");
}
