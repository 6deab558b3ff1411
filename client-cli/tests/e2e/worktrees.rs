//! Goals on their own worktrees, taking or dropping their changes, and freeing what is spent.

use std::{fs, os::unix::fs::PermissionsExt};

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

/// A repository, and a model that runs each message as a command and then claims completion.
pub fn repository() -> (ScriptedModel, Home) {
    let (model, home) = served_by(ScriptedModel::with(|request| {
        let last = request.messages().last().unwrap();
        if last["role"] == "user" {
            let is_from_person = |line: &&str| !line.is_empty() && !line.starts_with("<host>");
            let paragraphs = last["content"].as_str().unwrap().split("\n\n");
            bash(paragraphs.filter_map(|text| text.lines().next()).find(is_from_person).unwrap())
        } else {
            complete()
        }
    }));
    home.write("a", "1\n2\n3\n4\n5\n6\n7\n");
    home.write("old/b", "b\n");
    home.write(".gitignore", "built\n");
    home.commit_all();
    (model, home)
}

#[track_caller]
pub fn work(home: &Home, command: &str, flags: &[&str]) -> String {
    let id = home.ok(&[&["goal", "add", command, "--worktree"], flags].concat());
    assert_eq!(home.settled(&id), "completed", "{}", home.ok(&["session", "show", &id]));
    id
}

#[test]
fn apply_merges_into_uncommitted_work() {
    let (model, home) = repository();
    let head = home.git(&["rev-parse", "HEAD"]);
    work(
        &home,
        "sed -i s/1/one/ a; rm -r old; mkdir new; printf '\\0' > new/c; chmod +x new/c; ln -s a link; touch built; git status --short",
        &[],
    );
    has(&model.results()[0], " M a\n D old/b");
    assert_eq!(home.git(&["status", "--porcelain"]), "");
    assert_eq!(home.git(&["diff", "--name-only", "main", "rx/1"]), "a\nlink\nnew/c\nold/b\n");

    home.write("a", "1\n2\n3\n4\n5\n6\nseven\n");
    home.write("staged", "mine");
    home.git(&["add", "staged"]);
    has(&home.ok(&["goal", "apply", "1"]), "4 files changed");
    assert_eq!(home.read("link"), "one\n2\n3\n4\n5\n6\nseven\n");
    assert_eq!(home.git(&["status", "--porcelain"]), " M a\n D old/b\nA  staged\n?? link\n?? new/\n");
    assert_eq!(
        (home.work.join("new/c").metadata().unwrap().permissions().mode() & 0o100, home.has("old")),
        (0o100, false)
    );
    assert_eq!(home.git(&["rev-parse", "HEAD"]), head);
    has(&home.ok(&["goal", "apply", "1"]), "nothing more to apply");
}

#[test]
fn a_conflict_changes_nothing_and_names_its_files() {
    let (_model, home) = repository();
    work(&home, "sed -i s/1/one/ a; rm old/b; echo goal > new; echo goal > clean; mkdir blocked; touch blocked/c", &[]);
    let mine = [("a", "uno\n2\n3\n4\n5\n6\n7\n"), ("old/b", "edited\n"), ("new", "mine\n"), ("blocked", "a file\n")];
    for (name, text) in mine {
        home.write(name, text);
    }
    has(&home.rx(&["goal", "apply", "1"]).exits(1).stderr, "conflict: a, blocked/c, new, old/b\n");
    assert!(mine.iter().all(|(name, text)| home.read(name) == *text) && !home.has("clean"));
}

#[test]
fn every_goals_diff_is_a_patch_that_git_takes() {
    let (_model, home) = repository();
    let command = "printf 'x\\r\\ny\\rz' > 'odd \"name\"'; sed -i s/4/four/ a; chmod +x a; rm old/b; touch empty";
    work(&home, command, &[]);
    home.ok(&["goal", "add", "--attach", command]);
    let changed = (home.git(&["status", "--porcelain"]), home.read("odd \"name\""));
    home.ok(&["goal", "diff", "2", "--stat"]);
    let patches = ["1", "2"].map(|id| home.rx(&["goal", "diff", id]).exits(0).stdout);
    has(&home.ok(&["goal", "discard", "2"]), "rx goal restore 2");
    for patch in patches {
        assert_eq!(home.git(&["status", "--porcelain"]), "");
        let path = home.write("../patch", patch);
        home.git(&["apply", path.to_str().unwrap()]);
        assert_eq!((home.git(&["status", "--porcelain"]), home.read("odd \"name\"")), changed);
        home.git(&["apply", "-R", path.to_str().unwrap()]);
    }
}

#[test]
fn a_goal_builds_on_the_one_before_and_brings_it_along() {
    for apply_first in [true, false] {
        let (_model, home) = repository();
        work(&home, "sed -i s/1/one/ a; touch first", &[]);
        work(&home, "sed -i s/one/ONE/ a", &["--after", "1"]);
        assert_eq!(home.ok(&["goal", "diff", "2", "--stat"]), "a +1 -1");
        for id in if apply_first { ["1", "2"] } else { ["2", "1"] } {
            home.ok(&["goal", "apply", id]);
        }
        assert!(home.read("a").starts_with("ONE\n") && home.has("first"));
    }
}

#[test]
fn set_up_is_no_part_of_the_work_and_its_failure_is_reported() {
    let (model, home) = repository();
    work(&home, "cp prepared used", &["--setup", "echo ready > prepared"]);
    home.ok(&["goal", "apply", "1"]);
    assert_eq!(
        (home.read("used").as_str(), home.has("prepared"), &home.goal("1")["changed_files"]),
        ("ready\n", false, &json!(["used"]))
    );

    let (asked, flag) = (model.requests().len(), home.root.join("flag"));
    home.ok(&["goal", "add", "true", "--worktree", "--setup", &format!("cat {}", flag.display())]);
    assert_eq!((home.settled("2").as_str(), model.requests().len()), ("waiting/stalled", asked));
    has(home.goal("2")["detail"].as_str().unwrap(), "No such file");
    fs::write(flag, "").unwrap();
    home.ok(&["goal", "resume", "2"]);
    assert_eq!(home.settled("2"), "completed");
}

#[test]
fn a_worktree_sees_no_other_and_cannot_reach_the_checkout() {
    let (model, home) = repository();
    work(&home, "true", &[]);
    work(
        &home,
        &format!("cat ../1/a ../../sessions/1.jsonl; touch {0}/planted {0}/.git/planted", home.work.display()),
        &[],
    );
    assert!(
        !model.results()[0].contains("format")
            && !model.results()[0].contains("7\n")
            && !home.has("planted")
            && !home.has(".git/planted")
    );
}

#[test]
fn with_no_repository_or_no_commit_the_error_says_so() {
    let (_model, home) = scripted([complete()]);
    has(&home.rx(&["goal", "add", "work", "--worktree"]).exits(1).stderr, "needs a git repository");
    home.git(&["init", "-q"]);
    has(&home.rx(&["goal", "add", "work", "--worktree"]).exits(1).stderr, "has none yet");
}

#[test]
fn discard_and_rm_leave_no_trace_in_the_repository() {
    let (_model, home) = repository();
    home.git(&["branch", "rx/1"]);
    work(&home, "touch x", &[]);
    work(&home, "touch y", &[]);
    home.ok(&["goal", "discard", "1"]);
    home.ok(&["session", "rm", "2"]);
    assert_eq!(home.git(&["branch", "--format=%(refname:short)"]), "main\nrx/1\n");
    assert_eq!((home.git(&["worktree", "list"]).lines().count(), home.stored_bytes("worktrees")), (1, 0));
    has(&home.rx(&["say", "1", "more"]).exits(1).stderr, "was discarded");
    home.rx(&["goal", "apply", "1"]).exits(1);
}

#[test]
fn an_apply_that_a_crash_cut_short_completes() {
    let (_model, home) = repository();
    work(&home, "touch x y", &[]);
    home.ok(&["goal", "apply", "1"]);
    home.ok(&["daemon", "stop"]);
    rewind::crash_before_last_event(&home, "1");
    fs::remove_file(home.work.join("y")).unwrap();
    home.watch("1").until("type", "apply_finished");
    assert!(home.has("x") && home.has("y"));
}

#[test]
fn gc_frees_what_is_spent_and_never_unapplied_work_or_a_conversation() {
    let (model, home) = repository();
    work(&home, "echo applied > x", &[]);
    work(&home, "echo unapplied > y", &[]);
    home.ok(&["goal", "add", "--attach", "echo in-place > z"]);
    home.ok(&["goal", "apply", "1"]);
    let history = home.events("3");
    let freed = home.rx(&["gc", "--json"]).exits(0).json();
    assert_eq!(["blobs", "worktrees", "unapplied"].map(|key| &freed[key]), [&json!(0), &json!(["1"]), &json!(["2"])]);
    has(&home.ok(&["goal", "diff", "3"]), "+in-place");

    home.ok(&["gc", "--older-than", "0"]);
    let is_stored = |text: &str| home.stored_with(text).iter().any(|path| path.starts_with(home.data().join("blobs")));
    assert_eq!((is_stored("in-place\n"), is_stored("unapplied\n"), home.events("3")), (false, true, history));
    home.ok(&["goal", "apply", "2"]);
    assert_eq!(home.read("y"), "unapplied\n");

    home.ok(&["say", "1", "cat x; echo $REASONIX_HOME; echo again >> x"]);
    assert_eq!(home.settled("1"), "completed");
    has(model.results().last().unwrap(), &format!("applied\n{}", home.config.display()));
    home.ok(&["goal", "apply", "1"]);
    assert_eq!(home.read("x"), "applied\nagain\n");
}

#[test]
fn work_in_a_nested_repository_is_applied_and_work_in_a_submodule_is_kept() {
    let (_model, home) = repository();
    let head = home.git(&["rev-parse", "HEAD"]);
    home.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},module", head.trim())]);
    home.git(&["commit", "-qm", "a submodule"]);
    work(&home, "git init -q inner; echo kept > inner/x; echo stranded > module/y", &[]);
    has(&home.rx(&["goal", "apply", "1"]).exits(0).stderr, "worktrees/1/module");
    assert_eq!(home.read("inner/x"), "kept\n");
    assert_eq!(home.rx(&["gc", "--json"]).json()["unapplied"], json!(["1"]));
    assert!(home.data().join("worktrees/1/module/y").exists());
}

#[test]
fn a_goal_whose_worktree_is_removed_stops_and_says_so() {
    let latch = Latch::default();
    let (model, home) = scripted([write("x", "lost").held_by(&latch), complete()]);
    home.commit_all();
    home.ok(&["goal", "add", "work", "--worktree"]);
    model.await_requests(1);
    fs::remove_dir_all(home.data().join("worktrees/1")).unwrap();
    latch.open();
    assert_eq!(home.settled("1"), "waiting/stalled");
    has(&home.ok(&["inbox"]), "its worktree is gone");
    home.ok(&["goal", "resume", "1"]);
    assert_eq!(home.settled("1"), "completed");
}

#[test]
fn a_goal_that_will_not_see_its_predecessors_work_is_warned_of() {
    let (_model, home) = repository();
    work(&home, "touch x", &[]);
    has(&home.rx(&["goal", "add", "true", "--after", "1"]).exits(0).stderr, "only if you apply them first");
    has(
        &home.rx(&["goal", "add", "true", "--after", "2", "--worktree"]).exits(0).stderr,
        "only if you commit them first",
    );
}

#[test]
fn edits_of_the_users_own_are_marked_in_a_diff_and_left_by_a_discard() {
    let (_model, home) = repository();
    home.ok(&["goal", "add", "--attach", "sed -i s/1/one/ a"]);
    home.write("a", home.read("a") + "mine\n");
    home.ok(&["say", "1", "sed -i s/2/two/ a"]);
    assert_eq!(home.settled("1"), "completed");
    assert_eq!(home.ok(&["goal", "diff", "1", "--stat"]), "a (with someone else's edits) +3 -2");
    has(&home.rx(&["goal", "discard", "1"]).exits(1).stderr, "a was left as it is");
    home.ok(&["goal", "purge", "1"]);
    home.ok(&["gc", "--older-than", "0"]);
    has(&home.ok(&["goal", "diff", "1"]), "no longer stored");
}

#[test]
fn files_that_are_not_utf8_are_decoded_for_people_and_exact_in_a_pipe() {
    let change = r"printf 'caf\351\nmore\n' >latin; printf '\0\1' >binary; echo new >plain; rm gone";
    for flags in [&["--worktree"][..], &[]] {
        let (_model, home) = scripted([bash(change), complete()]);
        for (name, bytes) in [("latin", &b"caf\xe9\n"[..]), ("gone", b"\0"), ("plain", b"old\n")] {
            home.write(name, bytes);
        }
        home.commit_all();
        home.ok(&[&["goal", "add", "change", "--attach"], flags].concat());
        let readable = home.rx(&["goal", "diff", "1", "--json"]).exits(0).json();
        has(readable["patch"].as_str().unwrap(), "\n café\n+more\n");
        let patch = home.rx(&["goal", "diff", "1"]).exits(0).stdout;
        has(&patch, "+new");
        home.git(&["stash", "--include-untracked"]);
        home.git(&["apply", home.write("../patch", patch).to_str().unwrap()]);
        let bytes = ["latin", "binary"].map(|name| fs::read(home.work.join(name)).unwrap());
        assert_eq!((bytes, home.has("gone")), ([b"caf\xe9\nmore\n".to_vec(), vec![0, 1]], false));
    }
}

#[test]
fn a_person_is_asked_before_unapplied_work_goes_with_its_session() {
    let (_model, home) = scripted([write("a", "a"), complete()]);
    home.commit_all();
    home.ok(&["goal", "add", "change", "--worktree", "--attach"]);
    let mut terminal = Terminal::start(home.command(&["session", "rm", "1"]));
    terminal.await_text("not applied");
    terminal.type_line("n");
    assert_eq!(terminal.exit_code(), Some(1));
    home.ok(&["goal", "apply", "1"]);
    assert!(home.has("a"));
}

#[test]
fn a_goal_whose_work_cannot_be_committed_waits_and_loses_nothing() {
    let latch = Latch::default();
    let (model, home) = scripted([write("new", "work"), complete().held_by(&latch), complete()]);
    home.commit_all();
    home.ok(&["goal", "add", "work", "--worktree"]);
    model.await_requests(2);
    let obstacle = home.work.join(".git/refs/heads/rx/1.lock");
    fs::create_dir(&obstacle).unwrap();
    latch.open();
    assert_eq!(home.settled("1"), "waiting/stalled");
    has(&home.ok(&["goal", "show", "1"]), "git failed on the goal's worktree");

    fs::remove_dir(obstacle).unwrap();
    home.ok(&["goal", "resume", "1"]);
    assert_eq!(home.settled("1"), "completed");
    home.ok(&["goal", "apply", "1"]);
    assert_eq!(home.read("new"), "work");
}
