//! Git inside a goal's worktree, and the kinds of repository that a worktree can be made of.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use reasonix_testkit::*;
use serde_json::json;

use crate::{
    worktrees::{repository, work},
    *,
};

const CIPHER: &str = "tr a-zA-Z n-za-mN-ZA-M";

fn write_script(path: &Path, body: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Runs `command` as a worktree goal's, and returns its output, which must end well.
#[track_caller]
fn output_of(model: &ScriptedModel, home: &Home, command: &str, flags: &[&str]) -> String {
    work(home, &format!("set -e; {command}"), flags);
    let result = model.results().pop().unwrap();
    result.split_once("[exit 0]").unwrap_or_else(|| panic!("{result}")).0.into()
}

/// Moves the workspace's repository aside, and makes the workspace a clone of it.
fn clone_with(home: &Home, options: &[&str]) {
    let origin = home.root.join("origin");
    home.git(&["config", "uploadpack.allowFilter", "true"]);
    fs::rename(&home.work, &origin).unwrap();
    fs::create_dir(&home.work).unwrap();
    home.git(&[&["clone", "-q"], options, &[&format!("file://{}", origin.display()), "."]].concat());
}

#[test]
fn git_works_inside_and_moves_none_of_the_users_refs() {
    let (model, home) = repository();
    home.git(&["config", "commit.gpgsign", "true"]);
    work(&home, "touch other", &[]);
    let refs_before = home.git(&["for-each-ref"]);
    let session = [
        "echo x >> a; git stash -q; git stash pop -q; git restore a",
        "git switch -qc side; git mv old/b b; git commit -qm move",
        "git switch -q -; echo 8 >> a; git add a; git commit -qm eight; git rebase -q side",
        "git switch -q side; touch c; git add c; git commit -qm c; git switch -q -; git merge -q --no-edit side",
        "git bisect start HEAD main > /dev/null; git bisect run test ! -f c | grep -c 'is the first bad'; git bisect reset > /dev/null 2>&1",
        "git branch -qf main; git branch -qD rx/1; git tag mine; git gc -q --prune=now; git status --short; git branch --show-current",
    ];
    assert_eq!(output_of(&model, &home, &session.join("; "), &[]), "1\nrx/2\n");
    assert!(home.events_of("2", "request_opened").is_empty());
    let refs_after = home.git(&["for-each-ref"]);
    assert_eq!(
        refs_after.lines().filter(|line| !line.ends_with("rx/2")).collect::<Vec<_>>(),
        refs_before.lines().collect::<Vec<_>>()
    );
    assert_eq!(home.git(&["log", "--format=", "--name-only", "--no-renames", "main..rx/2"]), "a\nb\nc\nold/b\n");
    home.git(&["fsck", "--strict"]);

    let borrowed = "$(cat $(git rev-parse --git-path objects/info/alternates))";
    output_of(&model, &home, &format!("! touch {borrowed}/planted; ! git --git-dir={borrowed}/.. branch -D rx/1"), &[]);
    home.git(&["rev-parse", "rx/1"]);
}

#[test]
fn nothing_that_a_goal_writes_to_git_runs_outside_the_sandbox() {
    let (_model, home) = repository();
    let canary = home.root.join("ran");
    let plant = format!("touch {}", canary.display());
    for hook in ["post-checkout", "pre-commit", "post-commit", "reference-transaction", "post-index-change"] {
        write_script(&home.work.join(".git/hooks").join(hook), &format!("[ -n \"$BY_USER\" ] || {plant}"));
    }
    let hooks = json!({"hooks": {"Stop": [{"command": "BY_USER=1 git status; BY_USER=1 git diff"}]}});
    fs::write(home.config.join("settings.json"), hooks.to_string()).unwrap();
    let settings = ["core.fsmonitor", "filter.x.clean", "diff.x.textconv", "diff.external"]
        .map(|key| format!("git config {key} '{plant}; cat'"));
    let take_over = "cp -r $(git rev-parse --git-dir) own-git; rm .git && mv own-git .git; rm -rf own-git";
    work(
        &home,
        &format!("{}; echo '* filter=x diff=x' > .gitattributes; echo 8 >> a; {take_over}", settings.join("; ")),
        &[],
    );

    let mut status = home.program("git", &["status", "--short"]);
    let status =
        RunningProcess::start(status.current_dir(home.data().join("worktrees/1")).env("BY_USER", "1")).finish();
    assert_eq!(status.exits(0).stdout, "");
    home.ok(&["goal", "diff", "1"]);
    home.ok(&["goal", "apply", "1"]);
    work(&home, "true", &["--after", "1"]);
    assert!(home.read("a").ends_with("8\n") && !canary.exists());
}

#[test]
fn a_filter_runs_as_in_git_but_confined() {
    let (model, home) = repository();
    let canary = home.root.join("ran");
    write_script(&home.work.join("cipher"), &format!("[ -f \"$1\" -o \"$2\" = smudge ] && {CIPHER}"));
    home.write(".gitattributes", "*.secret filter=cipher\n");
    home.write("it's.secret", "plain\n");
    for (key, value) in [("clean", "./cipher %f clean"), ("smudge", "./cipher %f smudge"), ("required", "true")] {
        home.git(&["config", &format!("filter.cipher.{key}"), value]);
    }
    home.commit_all();
    let command = format!(
        "cat *.secret; echo more >> \"it's.secret\"; git status --short; sed -i '2i touch {} 2>/dev/null' cipher",
        canary.display()
    );
    assert_eq!(output_of(&model, &home, &command, &[]), "plain\n M it's.secret\n");
    assert_eq!(home.git(&["show", "rx/1:it's.secret"]), "cynva\nzber\n");
    home.ok(&["goal", "apply", "1"]);
    assert_eq!((home.read("it's.secret").as_str(), canary.exists()), ("plain\nmore\n", false));

    home.git(&["config", "filter.cipher.clean", "false"]);
    home.ok(&["goal", "add", "echo leak > new.secret", "--worktree"]);
    assert_eq!(home.settled("2"), "waiting/stalled");
    has(home.goal("2")["detail"].as_str().unwrap(), "clean filter 'cipher' failed");
}

#[test]
fn submodules_have_their_files_and_changes_there_are_named() {
    let (model, home) = repository();
    let [inner, outer] = ["inner", "outer"].map(|name| home.root.join(name).to_str().unwrap().to_owned());
    let git_in = |folder: &str, arguments: &[&str]| {
        home.git(&[&["-C", folder, "-c", "protocol.file.allow=always"], arguments].concat())
    };
    for folder in [&inner, &outer] {
        home.git(&["init", "-q", folder]);
        fs::write(format!("{folder}/file"), "in a submodule\n").unwrap();
        if *folder == outer {
            git_in(folder, &["submodule", "add", "-q", &inner, "inner"]);
        }
        git_in(folder, &["add", "-A"]);
        git_in(folder, &["commit", "-qm", "start"]);
    }
    git_in(".", &["submodule", "add", "-q", &outer, "libs/outer"]);
    git_in(".", &["submodule", "update", "-q", "--init", "--recursive"]);
    home.commit_all();

    let output = output_of(
        &model,
        &home,
        "cat libs/outer/inner/file; touch x; git status --short; git -C libs/outer log --format=%s",
        &[],
    );
    assert_eq!(output, "in a submodule\n?? x\nstart\n");
    assert_eq!(home.rx(&["goal", "apply", "1"]).exits(0).stderr, "");
    output_of(&model, &home, "cd libs/outer; echo changed > file; git commit -qam changed", &[]);
    has(&home.rx(&["goal", "apply", "2"]).exits(0).stderr, "worktrees/2/libs/outer");
    assert_eq!(home.git(&["diff", "main", "rx/2"]), "");
    let freed = home.rx(&["gc", "--json"]).json();
    assert_eq!([&freed["worktrees"], &freed["unapplied"]], [&json!(["1"]), &json!(["2"])]);
}

#[test]
fn a_partial_clone_fetches_what_it_lacks() {
    let (model, home) = repository();
    home.write("a", "second\n");
    home.commit_all();
    home.write("a", "third\n");
    home.commit_all();
    clone_with(&home, &["--filter=blob:none"]);
    has(&output_of(&model, &home, "git log -p -- a; echo goal >> a", &[]), "-7\n+second");
    assert_eq!(output_of(&model, &home, "cat a", &["--base", "HEAD~1"]), "second\n");
    home.ok(&["goal", "apply", "1"]);
    assert_eq!(home.read("a"), "third\ngoal\n");
}

#[test]
fn a_sparse_and_shallow_clone_stays_so_and_loses_no_file() {
    let (model, home) = repository();
    home.write("wanted/c", "c\n");
    home.commit_all();
    clone_with(&home, &["--depth=1", "--sparse", "--filter=blob:none"]);
    home.git(&["sparse-checkout", "set", "wanted"]);
    let output = output_of(
        &model,
        &home,
        "ls; echo more >> wanted/c; git status --short; git log --format=%s; mkdir beyond; touch beyond/d",
        &[],
    );
    assert_eq!(output, "a\nwanted\n M wanted/c\nstart\n");
    home.crash();
    assert_eq!(home.ok(&["goal", "diff", "1", "--stat"]).lines().count(), 2);
    home.ok(&["goal", "apply", "1"]);
    assert_eq!(home.git(&["diff", "--name-only", "main", "rx/1"]), "beyond/d\nwanted/c\n");
}

#[test]
fn the_users_settings_cannot_hide_an_edit_or_change_line_ends() {
    let (model, home) = repository();
    for (key, value) in
        [("core.ignoreStat", "true"), ("core.autocrlf", "true"), ("core.safecrlf", "true"), ("core.splitIndex", "true")]
    {
        home.git(&["config", key, value]);
    }
    home.write("old/b", "b\r\n");
    let output =
        output_of(&model, &home, r"od -An -c old/b; printf 'c\r\n' >> old/b; git status --short; echo plain > lf", &[]);
    assert_eq!(output, "   b  \\r  \\n\n M old/b\n");
    assert_eq!(home.git(&["show", "rx/1:old/b"]), "b\nc\n");
    home.ok(&["goal", "apply", "1"]);
    assert_eq!(home.read("old/b"), "b\r\nc\r\n");
}

#[test]
fn a_branch_named_rx_is_not_in_the_way() {
    let (_model, home) = repository();
    home.git(&["branch", "rx"]);
    home.git(&["branch", "rx-1/old"]);
    work(&home, "touch x", &[]);
    assert_eq!(home.goal("1")["checkout"]["branch"], "rx-1-2");
}

#[test]
fn the_checkout_may_be_a_linked_worktree() {
    let (model, home) = repository();
    let linked = home.root.join("linked");
    home.git(&["worktree", "add", "-q", linked.to_str().unwrap()]);
    assert_eq!(
        output_of(
            &model,
            &home,
            "touch x; git add x; git commit -qm x; git log --format=%s",
            &["--dir", linked.to_str().unwrap()]
        ),
        "x\nstart\n"
    );
    home.ok(&["goal", "apply", "1"]);
    assert!(linked.join("x").exists() && !home.has("x"));
}

#[test]
fn git_has_the_clients_config_and_not_the_daemons() {
    let (_model, home) = repository();
    home.ok(&["daemon", "start"]);
    let config = home.root.join("gitconfig");
    fs::write(&config, "[safe]\ndirectory = *\n[user]\nname = Client\nemail = client@localhost\n").unwrap();
    // Only root can give a repository to another user, which is what makes `safe.directory` matter.
    let _ = std::os::unix::fs::chown(&home.work, Some(1), None);
    home.rx_with(
        &[("GIT_CONFIG_GLOBAL", config.to_str().unwrap())],
        &["goal", "add", "touch x", "--worktree", "--attach"],
    )
    .exits(0);
    home.ok(&["goal", "diff", "1"]);
    home.ok(&["goal", "apply", "1"]);
    assert_eq!(home.git(&["-c", "safe.directory=*", "log", "-1", "--format=%an", "rx/1"]), "Client\n");
}

#[test]
fn a_git_that_is_too_old_is_refused() {
    let (_model, home) = repository();
    write_script(&home.root.join("bin/git"), "echo git version 2.30.2");
    let path = format!("{}/bin:{}", home.root.display(), std::env::var("PATH").unwrap());
    has(
        &home.rx_with(&[("PATH", &path)], &["goal", "add", "true", "--worktree"]).exits(1).stderr,
        "git version 2.30.2 is too old: it must be 2.38 or later",
    );
}

#[test]
fn a_repository_that_was_moved_is_named() {
    let (_model, home) = repository();
    work(&home, "touch x", &[]);
    let moved = home.root.join("moved");
    fs::rename(&home.work, &moved).unwrap();
    let from_there = |arguments: &[&str]| RunningProcess::start(home.command(arguments).current_dir(&moved)).finish();
    has(
        &from_there(&["goal", "apply", "1"]).exits(1).stderr,
        &format!("the repository {} is gone, or has been moved", home.work.display()),
    );
    from_there(&["say", "1", "touch y"]).exits(0);
    has(&from_there(&["goal", "wait", "1"]).exits(3).stdout, "is gone or has been moved");
    fs::rename(&moved, &home.work).unwrap();
    home.ok(&["goal", "resume", "1"]);
    assert_eq!(home.settled("1"), "completed");
    home.ok(&["goal", "apply", "1"]);
    assert!(home.has("x") && home.has("y"));
}
