//! A worktree after a kill, and after the damage that a power cut can do.

use std::{fs, path::PathBuf};

use reasonix_testkit::*;

use crate::{
    worktrees::{repository, work},
    *,
};

fn in_worktree(home: &Home, name: &str) -> PathBuf {
    home.data().join("worktrees/1").join(name)
}

#[test]
fn damaged_files_are_put_back_before_the_goal_goes_on() {
    let latch = Latch::default();
    let look = "cat a old/b made edited .env; git status --short";
    let (model, home) =
        scripted([bash("echo new > made; echo changed > edited"), bash(look).held_by(&latch), complete()]);
    for (name, text) in
        [("a", "untouched\n"), ("old/b", "b\n"), ("edited", "old\n"), ("by-hand", "1\n"), (".gitignore", ".env")]
    {
        home.write(name, text);
    }
    home.commit_all();
    home.write(".env", "A=1\n");
    home.ok(&["goal", "add", "work", "--worktree"]);
    model.await_requests(2);
    home.crash();
    for (name, left) in
        [("a", ""), ("made", "\0\0\0\0"), ("edited", "old\n"), (".env", ""), (".git", ""), ("by-hand", "2\n")]
    {
        fs::write(in_worktree(&home, name), left).unwrap();
    }
    fs::remove_dir_all(in_worktree(&home, "old")).unwrap();
    for name in ["git/index", "goal-git/config"] {
        fs::write(home.data().join("worktrees/1.state").join(name), "").unwrap();
    }
    latch.open();
    assert_eq!(home.settled("1"), "completed");
    has(&model.results()[1], "untouched\nb\nnew\nchanged\nA=1\n M by-hand\n M edited\n?? made\n");
    has(&model.last().said_by("user").concat(), "left them: a, edited, made, old/b.");
    assert_eq!(home.git(&["diff", "--name-only", "main", "rx/1"]), "by-hand\nedited\nmade\n");
}

#[test]
fn damage_is_not_taken_for_the_work_of_a_lost_command() {
    let (_model, home) = repository();
    home.ok(&["goal", "add", "echo work > x; sleep 600", "--worktree"]);
    eventually("the command has begun", || fs::read(in_worktree(&home, "x")).is_ok_and(|bytes| !bytes.is_empty()));
    home.crash();
    fs::write(in_worktree(&home, "a"), "").unwrap();
    home.ok(&["goal", "pause", "1"]);
    home.settled("1");
    assert_eq!(home.ok(&["goal", "diff", "1", "--stat"]).lines().collect::<Vec<_>>(), ["x (new) +1 -0"]);
}

#[test]
fn a_file_that_was_emptied_after_the_end_is_never_applied() {
    for command in ["diff", "apply"] {
        let (_model, home) = repository();
        work(&home, "echo work > x", &["--verify", "true"]);
        home.crash();
        for name in ["a", "x"] {
            fs::write(in_worktree(&home, name), "").unwrap();
        }
        assert!(!home.ok(&["goal", command, "1"]).contains("-1"));
        home.ok(&["goal", "apply", "1"]);
        assert_eq!((home.read("a").len(), home.read("x").as_str()), (14, "work\n"));
        has(&home.ok(&["goal", "show", "1"]), "put back as the log has them: a, x");
    }
}

#[test]
fn a_lost_commit_and_a_stale_lock_leave_the_users_repository_whole() {
    let (_model, home) = repository();
    work(&home, "echo work > x", &[]);
    home.crash();
    let tip = home.git(&["rev-parse", "rx/1"]);
    let object = home.work.join(".git/objects").join(&tip[..2]).join(tip[2..].trim());
    fs::remove_file(&object).unwrap();
    fs::write(object, "").unwrap();
    home.write(".git/refs/heads/rx/1.lock", "");
    home.ok(&["goal", "apply", "1"]);
    assert_eq!((home.read("x").as_str(), home.git(&["show", "rx/1:x"]).as_str()), ("work\n", "work\n"));
    home.git(&["gc", "--quiet"]);
}

#[test]
fn kills_while_worktrees_are_made_stall_no_goal_and_leave_no_litter() {
    const GOALS: usize = 12;
    let (_model, home) = repository();
    // Each checkout stays in this filter until the test lets it go.
    let hold = home.root.join("hold");
    home.write(".gitattributes", "a filter=slow\n");
    home.commit_all();
    home.git(&["config", "filter.slow.smudge", &format!("while [ -e {} ]; do sleep 0.05; done; cat", hold.display())]);
    fs::write(&hold, "").unwrap();
    (0..GOALS).for_each(|_| drop(home.ok(&["goal", "add", "touch x", "--worktree"])));
    for _ in 0..7 {
        home.ok(&["daemon", "start"]);
        eventually("a checkout has begun", || {
            fs::read_dir(home.data().join("tmp")).is_ok_and(|mut entries| entries.next().is_some())
        });
        home.crash();
    }
    fs::remove_file(hold).unwrap();
    for id in 1..=GOALS {
        assert_eq!(home.settled(&id.to_string()), "completed");
        assert_eq!(home.git(&["diff", "--name-only", "main", &format!("rx/{id}")]), "x\n");
    }
    assert_eq!(home.git(&["branch"]).lines().count(), GOALS + 1);
    assert_eq!(
        (fs::read_dir(home.data().join("worktrees")).unwrap().count(), home.has(".git/worktrees")),
        (2 * GOALS, false)
    );
    eventually("the half-made folders are gone", || home.stored_bytes("shared") + home.stored_bytes("tmp") == 0);
}
