//! What a goal's worktree has of the user's checkout: where it starts, its dependencies, and its set-up.

use std::{fs, os::unix::fs::PermissionsExt};

use reasonix_testkit::*;
use serde_json::json;

use crate::{
    worktrees::{repository, work},
    *,
};

/// A repository with installed packages, and other files that git ignores.
fn add_installed_project(home: &Home) {
    home.write(".gitignore", "node_modules/\n.env\ndata/\ndist/\n*.local.md\n.claude/\nlocal/\n");
    home.commit_all();
    home.write("node_modules/left/index.js", "the user's");
    home.write("node_modules/gone/index.js", "removed by the goal");
    home.write("dist/app.js", "built");
    home.write(".env", "MODE=dev\n");
    home.write("data/big.csv", "1,2");
}

fn last_result(model: &ScriptedModel) -> String {
    model.results().pop().unwrap()
}

#[test]
fn dependencies_come_along_and_the_users_own_stay_as_they_are() {
    let (model, home) = repository();
    add_installed_project(&home);
    let change = "echo goal > node_modules/left/index.js; rm -r node_modules/gone dist; mkdir node_modules/new";
    work(&home, &format!("cat node_modules/left/index.js dist/app.js .env; ls data; {change}; rm .gitignore"), &[]);
    has(&last_result(&model), "the user'sbuiltMODE=dev\nls: ");
    has(&model.requests()[0].said_by("user").concat(), "are not in it: data/.");
    assert_eq!(home.git(&["diff", "--name-only", "main", "rx/1"]), ".gitignore\n");
    assert_eq!(
        (home.read("node_modules/left/index.js").as_str(), home.has("node_modules/gone"), home.has("node_modules/new")),
        ("the user's", true, false)
    );

    home.write("node_modules/left/index.js", "upgraded!!");
    work(&home, "cat node_modules/left/index.js; ls node_modules", &[]);
    has(&last_result(&model), "upgraded!!gone\nleft\n");
    home.ok(&["say", "1", "cat node_modules/left/index.js; ls node_modules"]);
    assert_eq!(home.settled("1"), "completed");
    has(&last_result(&model), "goal\nleft\nnew\n");

    home.ok(&["goal", "discard", "1"]);
    home.ok(&["goal", "discard", "2"]);
    home.ok(&["gc"]);
    assert_eq!((home.stored_bytes("worktrees"), home.stored_bytes("shared")), (0, 0));
}

#[test]
fn file_tools_see_what_commands_see() {
    let checkout_path = |request: &ReceivedRequest| request.task().lines().next().unwrap().to_owned();
    let (model, home) = served_by(ScriptedModel::with(move |request| match request.step() {
        0 => bash(
            "rm -r node_modules/gone; mkdir node_modules/new; echo the goal\\'s > node_modules/new/index.js; ln -s ../src node_modules/own",
        ),
        1 => write(&format!("{}/src/x", checkout_path(request)), "through the checkout's path"),
        2 => call("ls", json!({"path": "node_modules"})),
        3 => call("grep", json!({"pattern": "the", "path": "node_modules"})),
        4 => read("node_modules/left/index.js"),
        5 => read("node_modules/gone/index.js"),
        6 => read("node_modules/own/x"),
        7 => read(&format!("{}/data/big.csv", checkout_path(request))),
        _ => complete(),
    }));
    add_installed_project(&home);
    work(&home, home.work.to_str().unwrap(), &[]);
    let results = model.results();
    assert_eq!(results[2], "left/\nnew/\nown -> ../src");
    has(&results[3], "node_modules/left/index.js");
    has(&results[3], "node_modules/new/index.js");
    assert!(!results[3].contains("gone"), "{}", results[3]);
    has(&results[4], "the user's");
    has(&results[5], "does not exist");
    has(&results[6], "through the checkout's path");
    has(&results[7], "does not exist");
    assert!(!home.has("src"));
}

#[test]
fn nothing_leads_to_the_users_checkout() {
    let (model, home) = repository();
    add_installed_project(&home);
    home.write("a", "uncommitted");
    let tool = home.write("node_modules/.bin/tool", format!("#!/bin/sh\ncat {}/a", home.work.display()));
    fs::set_permissions(&tool, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", tool.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let command =
        format!("echo mine > a; tool; cat $PROJECT/a {0}/data/big.csv; echo x > {0}/planted", home.work.display());
    home.rx_with(
        &[("PATH", &path), ("PROJECT", home.work.to_str().unwrap())],
        &["goal", "add", &command, "--worktree", "--attach"],
    )
    .exits(0);
    let result = last_result(&model);
    assert!(result.starts_with("mine\nmine\n") && !result.contains("1,2") && !home.has("planted"), "{result}");
}

#[test]
fn the_include_file_lists_what_else_is_copied_and_hidden_files_never_are() {
    let (model, home) = repository();
    add_installed_project(&home);
    home.write(".worktreeinclude", "data/*.csv\r\n");
    home.write("data/other.bin", "");
    home.configure("[sandbox]\nforbid_read = [\"node_modules/gone\"]");
    work(&home, "cat data/big.csv; ls -A data node_modules .env", &[]);
    has(
        &last_result(&model),
        "1,2ls: cannot access '.env': No such file or directory\ndata:\nbig.csv\n\nnode_modules:\nleft\n",
    );
    has(&model.requests()[0].said_by("user").concat(), "are not in it: .env, the rest of data/.");
}

#[test]
fn ignored_instructions_skills_and_hooks_work_as_in_place() {
    let (model, home) = scripted([call("run_skill", json!({"name": "local"})), write("a", "edited"), complete()]);
    add_installed_project(&home);
    home.write("CLAUDE.local.md", "Speak Latin.");
    home.write(".claude/skills/local/SKILL.md", "---\ndescription: Mine alone\n---\nDo it my way.");
    home.write(
        "local/hook.sh",
        "cat a node_modules/left/index.js > \"$HOME/heard\"; git status --short >> \"$HOME/heard\"; echo formatted > a",
    );
    let hooks = json!({"hooks": {"PostToolUse": [{"matcher": "Write", "hooks": [{"type": "command", "command": "sh $CLAUDE_PROJECT_DIR/local/hook.sh"}]}]}});
    home.write(".claude/settings.local.json", hooks.to_string());
    home.ok(&["trust"]);
    work(&home, "edit", &[]);
    has(&model.requests()[0].said_by("system")[0], "Speak Latin.");
    has(&model.results()[0], "Do it my way.");
    assert_eq!(fs::read_to_string(home.user.join("heard")).unwrap(), "editedthe user's?? a\n");
    assert_eq!((home.git(&["show", "rx/1:a"]).as_str(), home.has("a")), ("formatted\n", false));
}

#[test]
fn a_typed_command_has_the_goals_files_and_packages() {
    let (model, home) = repository();
    add_installed_project(&home);
    work(&home, "echo goal > node_modules/left/index.js", &[]);
    let typed = "!cat node_modules/left/index.js > made; echo typed > node_modules/left/index.js";
    home.socket().call("session.input", json!({"workspace": home.work, "id": "1", "text": typed}));
    eventually("it has run", || !home.events_of("1", "check_finished").is_empty());
    home.ok(&["say", "1", "cat made node_modules/left/index.js"]);
    assert_eq!(home.settled("1"), "completed");
    has(&last_result(&model), "goal\ntyped\n");
    assert!(!home.has("made"));
}

#[test]
fn two_goals_send_the_same_bytes_up_to_their_objectives() {
    let (model, home) = repository();
    home.write("apps/till/AGENTS.md", "Count the coins.");
    home.write("apps/till/check.sh", "test -f here");
    add_installed_project(&home);
    work(&home, "true", &[]);
    let in_subfolder = ["--dir", "apps/till", "--verify", "sh check.sh", "--setup", "touch ready"];
    work(&home, "mv apps/till/ready apps/till/here", &in_subfolder);
    assert_eq!(home.goal("2")["verified"], true);

    let requests = model.requests();
    let [first, second] = [&requests[0], &requests[2]];
    assert_eq!((&first.messages()[0], &first.body["tools"]), (&second.messages()[0], &second.body["tools"]));
    assert!(first.said_by("user")[0].starts_with("true") && second.said_by("user")[0].starts_with("mv "));
    has(&second.said_by("user").concat(), "Count the coins.");
    has(&second.said_by("user").concat(), "runs `sh check.sh` in apps/till/");
}

#[test]
fn it_starts_from_the_branch_that_the_user_saw_or_named() {
    let (model, home) = repository();
    home.git(&["switch", "-qc", "feature"]);
    home.ok(&["goal", "add", "hold the next one back", "--at", "+1h"]);
    home.ok(&["goal", "add", "ls", "--worktree", "--after", "1"]);
    home.write("later", "");
    home.commit_all();
    home.git(&["switch", "-q", "main"]);
    home.ok(&["goal", "cancel", "1"]);
    assert_eq!(home.settled("2"), "waiting/input");
    home.ok(&["goal", "resume", "2"]);
    assert_eq!(home.settled("2"), "completed");
    has(&last_result(&model), "later");

    home.git(&["tag", "v1", "feature"]);
    work(&home, "ls", &["--base", "v1"]);
    has(&last_result(&model), "later");
    has(
        &home.rx(&["goal", "add", "ls", "--worktree", "--base", "nope"]).exits(1).stderr,
        "no branch, tag or commit \"nope\"",
    );
    has(
        &home.rx(&["goal", "add", "ls", "--worktree", "--base", "v1", "--after", "2"]).exits(2).stderr,
        "Leave out --base or --after",
    );
}

#[test]
fn uncommitted_work_is_named_when_left_out_and_never_landed_when_taken() {
    let (model, home) = repository();
    home.write("node_modules/unignored", "");
    home.write("a", "one\n2\n3\n4\n5\n6\n7\n");
    home.write("new", "draft\n");
    let said = home.rx(&["goal", "add", "true", "--worktree"]).exits(0).stderr;
    has(&said, "without your uncommitted work on 2 files");
    home.settled("1");

    work(&home, "cat new; head -1 a; sed -i s/7/seven/ a", &["--with-changes"]);
    has(&last_result(&model), "draft\none\n");
    work(&home, "cat new; touch more", &["--after", "2"]);
    assert_eq!(home.ok(&["goal", "diff", "2", "--stat"]), "a +1 -1");
    home.git(&["gc", "--quiet", "--prune=now"]);
    assert_eq!(home.git(&["diff", "--numstat", "main", "rx/3"]), "1\t1\ta\n0\t0\tmore\n");
    assert_eq!(home.git(&["rev-list", "--count", "main..rx/3"]), "1\n");
    home.ok(&["goal", "apply", "3"]);
    assert_eq!(home.read("a"), "one\n2\n3\n4\n5\n6\nseven\n");

    work(&home, "echo final > new", &["--with-changes"]);
    has(&home.ok(&["goal", "show", "4"]), "has that work too");
    home.ok(&["goal", "apply", "4"]);
    assert_eq!(home.read("new"), "final\n");
    for id in ["1", "2", "3", "4"] {
        ["discard", "purge"].iter().for_each(|verb| drop(home.ok(&["goal", verb, id])));
    }
    assert_eq!(home.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main\n");
}

#[test]
fn set_up_runs_once_for_goals_with_the_same_inputs() {
    let (model, home) = repository();
    add_installed_project(&home);
    let runs = home.root.join("runs");
    fs::create_dir(&runs).unwrap();
    home.configure(&format!("[sandbox]\nallow_write = [{runs:?}]"));
    let setup = format!(
        "echo ran >> {}/log; rm -r node_modules/gone old/b; mkdir -p p/node_modules/.bin; echo \"cat $PWD/a\" > p/node_modules/.bin/x; echo made > generated",
        runs.display()
    );
    let command = "echo $$ > a; sh p/node_modules/.bin/x | grep -c $$; cat generated; ls old/* 2>/dev/null; ls . node_modules; touch p/node_modules/own$$; ls p/node_modules | wc -l";
    let ids = [(); 3].map(|()| home.ok(&["goal", "add", command, "--worktree", "--setup", &setup]));
    ids.iter().for_each(|id| assert_eq!(home.settled(id), "completed"));
    let results: Vec<String> = model.requests().iter().flat_map(|request| request.said_by("tool")).collect();
    assert_eq!(
        results,
        ["1\nmade\n.:\na\ndist\ngenerated\nnode_modules\nold\np\n\nnode_modules:\nleft\n1\n[exit 0]"; 3]
    );
    assert_eq!(fs::read_to_string(runs.join("log")).unwrap(), "ran\n");
    assert_eq!(home.git(&["diff", "--name-only", "main", "rx/3"]), "a\n");

    home.write("node_modules/left/index.js", "upgraded");
    work(&home, "true", &["--setup", &setup]);
    assert_eq!(fs::read_to_string(runs.join("log")).unwrap(), "ran\nran\n");
}

#[test]
fn what_set_up_writes_never_reaches_the_repository() {
    let (_model, home) = repository();
    fs::write(home.root.join("secret"), "hunter2\n").unwrap();
    let setup = &format!("cp {}/secret token; sed -i \"1s/.*/$(cat token)/\" a", home.root.display());
    work(&home, "sed -i s/7/seven/ a; echo more >> token; git add -Af; git commit -qm all", &["--setup", setup]);
    assert_eq!(home.git(&["log", "--format=", "--numstat", "main..rx/1"]), "1\t1\ta\n");
    assert!(!home.git(&["cat-file", "--batch-all-objects", "--batch"]).contains("hunter2"));
    has(&home.rx(&["goal", "apply", "1"]).exits(0).stderr, "the goal's changes to them stay in");
    assert_eq!((home.read("a").as_str(), home.has("token")), ("1\n2\n3\n4\n5\n6\nseven\n", false));
}

#[test]
fn new_files_follow_the_clients_umask_and_not_the_daemons() {
    let (_model, home) =
        scripted([write("by/tool", ""), bash("touch by/command; stat -c %a start by by/* > modes"), complete()]);
    home.write("start", "");
    home.commit_all();
    let under = |umask: &str, arguments: &str| {
        RunningProcess::start(&mut home.program("sh", &["-c", &format!("umask {umask}; {RX} {arguments}")]))
            .finish()
            .exits(0)
    };
    under("077", "daemon start");
    under("002", "goal add work --worktree --attach");
    under("002", "goal apply 1");
    assert_eq!(home.read("modes"), "664\n775\n664\n664\n");
    assert_eq!(
        ["by", "by/tool"].map(|name| home.work.join(name).metadata().unwrap().permissions().mode() & 0o777),
        [0o775, 0o664]
    );
}

#[test]
fn a_goal_goes_on_under_another_sandbox() {
    let (model, home) = repository();
    add_installed_project(&home);
    work(&home, "echo kept > data; echo goal > a", &[]);
    home.ok(&["daemon", "stop"]);
    home.rx_with(
        &[("REASONIX_SANDBOX", "landlock")],
        &["say", "1", "cat a data node_modules/left/index.js; git status --short"],
    )
    .exits(0);
    assert_eq!(home.settled("1"), "completed");
    assert!(last_result(&model).starts_with("goal\nkept\nthe user's"), "{}", last_result(&model));
}
