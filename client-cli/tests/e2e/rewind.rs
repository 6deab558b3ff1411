//! Checkpoints, rewinds and forks.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::{MetadataExt, symlink},
    path::Path,
};

use reasonix_testkit::*;
use serde_json::json;

use crate::{
    cli::{screen, snapshot},
    *,
};

/// A model that does what each message says: `run COMMAND`, `write PATH TEXT`, or nothing.
fn obedient() -> (ScriptedModel, Home) {
    served_by(ScriptedModel::with(|request| {
        let last = request.messages().last().unwrap();
        let said = request.said_by("user").join("\n");
        let order = said.lines().rfind(|line| !line.is_empty() && !line.starts_with("<host>")).unwrap_or_default();
        match order.split_once(' ').filter(|_| last["role"] == "user") {
            Some(("run", command)) => bash(command),
            Some(("write", rest)) => {
                rest.split_once(' ').map(|(path, text)| read(path).and(write(path, text))).unwrap()
            }
            _ => text("done"),
        }
    }))
}

/// Leaves a stopped daemon's store as a crash just before a session's last event would have.
pub fn crash_before_last_event(home: &Home, id: &str) {
    let log = fs::read_to_string(home.log(id)).unwrap();
    fs::write(home.log(id), &log[..=log.trim_end().rfind('\n').unwrap()]).unwrap();
    fs::write(home.data().join("live").join(id), "").unwrap();
}

/// Everything in a folder but `.git`: each entry's mode, and its bytes or target.
fn tree(folder: &Path) -> BTreeMap<String, (u32, Vec<u8>)> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with(".git"))
    {
        let (name, entry) = (path.file_name().unwrap().to_str().unwrap(), path.symlink_metadata().unwrap());
        if entry.is_dir() {
            found.extend(tree(&path).into_iter().map(|(inner, entry)| (format!("{name}/{inner}"), entry)));
        }
        let content = fs::read_link(&path)
            .map(|target| target.into_os_string().into_encoded_bytes())
            .or_else(|_| fs::read(&path));
        found.insert(name.into(), (entry.mode(), content.unwrap_or_default()));
    }
    found
}

#[test]
fn whatever_a_command_did_is_undone_with_or_without_git() {
    for with_git in [true, false] {
        let (_model, home) = obedient();
        for name in ["edited", "removed", "moved/deep/a", "mode", "becomes-folder", "becomes-file/a", "same-size"] {
            home.write(name, format!("{name}\r\n\0"));
        }
        symlink("edited", home.work.join("link")).unwrap();
        if with_git {
            home.commit_all();
        }
        home.write("untracked", "mine");
        home.write("edited", "uncommitted");
        let (before, index) = (tree(&home.work), fs::read(home.work.join(".git/index")).ok());
        home.ok(&["run", "run echo x >> edited; rm removed untracked becomes-folder; mv moved there; chmod 755 mode; ln -sfn mode link"]);
        home.ok(&["run", "--session", "1", "run mkdir -p becomes-folder new/a/b; touch becomes-folder/a new/a/b/c new/d; rm -r becomes-file; touch becomes-file"]);
        home.ok(&["run", "--session", "1", "run touch -r same-size $TMPDIR/t; printf X 1<>same-size; touch -r $TMPDIR/t same-size; echo y > there/deep/a"]);
        let after = tree(&home.work);
        home.ok(&["rewind", "1", "--turn", "1"]);
        assert_eq!(tree(&home.work), before);
        assert_eq!(fs::read(home.work.join(".git/index")).ok(), index);
        home.ok(&["rewind", "1", "--undo"]);
        assert_eq!(tree(&home.work), after);
        home.ok(&["rewind", "1", "--undo"]);
        assert_eq!(tree(&home.work), before);
    }
}

#[test]
fn only_the_sessions_own_changes_are_undone() {
    let (_model, home) = obedient();
    ["a.txt", "b.txt", "c.txt"].iter().for_each(|name| drop(home.write(name, "old")));
    home.ok(&["run", "run printf A > a.txt"]);
    home.ok(&["run", "write b.txt B"]);
    home.write("c.txt", "by hand");
    home.ok(&["run", "--session", "1", "run true"]);
    home.ok(&["rewind", "1", "--turn", "1"]);
    assert_eq!(["a.txt", "b.txt", "c.txt"].map(|name| home.read(name)), ["old", "B", "by hand"]);
}

#[test]
fn ignored_files_are_never_touched() {
    let (_model, home) = obedient();
    home.write("a.txt", "old");
    home.write("data/tracked", "old");
    home.commit_all();
    home.write(".gitignore", "data/\n");
    home.write("data/keep.db", "precious");
    home.ok(&["run", "write a.txt new"]);
    home.ok(&["rewind", "1"]);
    assert_eq!(["a.txt", ".gitignore", "data/keep.db"].map(|name| home.read(name)), ["old", "data/\n", "precious"]);

    home.ok(&["run", "run : > .gitignore; echo new > data/tracked"]);
    home.ok(&["rewind", "2"]);
    assert_eq!(
        [".gitignore", "data/keep.db", "data/tracked"].map(|name| home.read(name)),
        ["data/\n", "precious", "old"]
    );
}

#[test]
fn a_rewind_says_what_it_does_leaves_and_cannot_undo() {
    let (_model, home) = obedient();
    home.write(".gitignore", "*.log\n");
    home.write("big", vec![b'x'; 9 << 20]);
    home.ok(&["run", "write a.txt one"]);
    home.ok(&["run", "--session", "1", "run echo two | tee b.txt c.txt out.log >> big"]);
    home.write("c.txt", "mine");
    let commands =
        ["--list", "--turn 1 --dry-run", "--turn 9", "--undo", "--files", "--undo", "--step 2 --chat", "--list"];
    let shown = commands.map(|flags| screen(&home, &[], &format!("rewind 1 {flags}").split(' ').collect::<Vec<_>>()));
    snapshot("rewind", &shown.concat());
    assert_eq!(["a.txt", "b.txt", "c.txt"].map(|name| home.read(name)), ["one", "two\n", "mine"]);
}

#[test]
fn on_a_terminal_it_asks_first() {
    let (_model, home) = obedient();
    home.ok(&["run", "write a one"]);
    for (answer, stays) in [("", true), ("y", false)] {
        let mut terminal = Terminal::start(home.command(&["rewind", "1"]));
        terminal.await_text("Go ahead?");
        terminal.type_line(answer);
        assert_eq!((terminal.exit_code(), home.has("a")), (Some(stays.into()), stays));
    }
}

#[test]
fn a_rewound_conversation_is_a_new_version_and_the_old_one_stays() {
    let (model, home) = obedient();
    home.ok(&["run", "one"]);
    let say = |text: &str| {
        home.ok(&["run", "--session", "1", text]);
        model.last().said_by("user").join(" ")
    };
    say("two");
    say("three");
    home.ok(&["rewind", "1"]);
    home.ok(&["rewind", "1"]);
    assert_eq!(say("four"), "one four");
    home.crash();
    assert_eq!(say("five"), "one four five");
    has(&home.ok(&["session", "show", "1"]), "> three");
    home.ok(&["rewind", "1", "--undo"]);
    home.ok(&["rewind", "1", "--undo"]);
    assert_eq!(say("six"), "one two three six");
}

#[test]
fn a_goal_is_rewound_when_stopped_and_keeps_its_objective() {
    let latch = Latch::default();
    let (model, home) = served_by(ScriptedModel::attempts([write("a", "one"), complete().held_by(&latch), complete()]));
    home.ok(&["goal", "add", "the objective"]);
    model.await_requests(2);
    has(&home.rx(&["rewind", "1"]).exits(1).stderr, "rx goal pause 1");
    home.ok(&["goal", "pause", "1"]);
    home.ok(&["rewind", "1"]);
    assert_eq!((home.has("a"), &home.goal("1")["changed_files"]), (false, &json!([])));
    home.ok(&["goal", "resume", "1"]);
    assert_eq!(home.settled("1"), "completed");
    assert_eq!(model.last().raw, model.requests()[0].raw);
}

#[test]
fn a_rewind_that_a_crash_cut_short_completes() {
    let (_model, home) = obedient();
    home.ok(&["run", "run touch a b c"]);
    home.ok(&["rewind", "1"]);
    home.ok(&["daemon", "stop"]);
    crash_before_last_event(&home, "1");
    // Only `a` had been dealt with.
    home.write("b", "");
    home.write("c", "saved since");
    let finished = home.watch("1").until("type", "rewind_finished").pop().unwrap();
    assert_eq!((home.has("a"), home.has("b"), &finished["left"][0]["path"]), (false, false, &json!("c")));
    home.ok(&["rewind", "1", "--undo"]);
    assert!(home.has("a") && home.has("b") && home.read("c") == "saved since");
}

#[test]
fn what_a_command_did_before_a_crash_can_be_undone() {
    let (sleeper, (_model, home)) = (Sleeper::unique(), obedient());
    home.write("a", "precious");
    let run = home.spawn(&["run", &format!("run rm a; {sleeper}")]);
    eventually("the command runs", || sleeper.is_running());
    home.crash();
    run.finish().exits(0);
    home.ok(&["rewind", "1"]);
    assert_eq!(home.read("a"), "precious");
}

#[test]
fn a_background_jobs_changes_and_a_moved_folder_are_recorded() {
    let job = call(
        "bash",
        json!({"command": "until [ -e go ]; do sleep 0.02; done; echo job > a", "run_in_background": true}),
    );
    let mv = call("move_file", json!({"source_path": "src", "destination_path": "lib/src"}));
    let prepare = |home: &Home| ["a", "src/deep/b"].iter().for_each(|name| drop(home.write(name, "old")));
    let (home, _) =
        play(prepare, [job, mv, write("go", ""), call("job_output", json!({"job_id": 1, "wait_seconds": 600}))]);
    assert_eq!(home.read("a"), "job\n");
    home.ok(&["rewind", "1"]);
    assert_eq!(Vec::from_iter(tree(&home.work).into_keys()), ["a", "src", "src/deep", "src/deep/b"]);
    assert_eq!(home.read("a"), "old");
}

#[test]
fn more_changes_than_the_watcher_holds_are_found_by_a_scan() {
    let (_model, home) = obedient();
    home.write(".gitignore", "*.o\n");
    home.write("z", "old");
    home.ok(&["run", "run seq -f %g.o 12000 | xargs touch; seq 600 | xargs touch; echo new > z"]);
    assert_eq!(home.rx(&["rewind", "1", "--json"]).json()["restored"].as_array().unwrap().len(), 601);
    assert_eq!((home.read("z").as_str(), home.has("600"), home.has("1.o")), ("old", false, true));
}

#[test]
fn the_model_is_told_once_when_a_file_changes_under_it() {
    let (model, home) = obedient();
    home.ok(&["run", "write a one"]);
    home.ok(&["run", "--session", "1", "unchanged"]);
    home.write("a", "two");
    home.ok(&["run", "--session", "1", "changed"]);
    home.ok(&["run", "--session", "1", "again"]);
    let told: Vec<bool> =
        model.last().said_by("user").iter().map(|text| text.contains("Changed since you read them: a.")).collect();
    assert_eq!(told, [false, false, true, false]);
}

#[test]
fn a_fork_shares_history_and_outlives_its_ancestors() {
    let (model, home) = obedient();
    let long = "x".repeat(50_000);
    home.ok(&["run", &long]);
    home.ok(&["run", "--session", "1", "two"]);
    assert_eq!(home.ok(&["session", "fork", "1"]), "2");
    assert!(home.log("2").metadata().unwrap().len() < 500);
    home.ok(&["run", "--session", "1", "only in the parent"]);
    home.ok(&["run", "--session", "2", "three"]);
    assert_eq!(["3", "4"], [home.ok(&["session", "fork", "2"]), home.ok(&["session", "fork", "2", "--turn", "2"])]);
    home.ok(&["session", "rm", "1"]);
    home.ok(&["session", "rm", "2"]);
    home.crash();
    for (id, expected) in [("3", &["two", "three", "last"][..]), ("4", &["last"])] {
        home.ok(&["run", "--session", id, "last"]);
        let said = model.last().said_by("user");
        assert!(said[0] == long && said[1..] == *expected && is_gapless(&home.events(id)), "{:?}", &said[1..]);
    }
}

/// Mixes edits, commands, a person's own saves (some in the middle of a command), rewinds and undos.
#[test]
fn what_a_person_wrote_is_in_place_or_one_undo_away() {
    const NAMES: [&str; 3] = ["a", "b", "folder/c"];
    for seed in 0..6 {
        let (mut random, (_model, home)) = (fastrand::Rng::with_seed(seed), obedient());
        home.write(".gitignore", "*.flag\n");
        if seed % 2 == 0 {
            home.commit_all();
        }
        home.ok(&["run", "hello"]);
        let content = |name: &str| fs::read_to_string(home.work.join(name)).ok();
        let (mut saved, mut story) = (BTreeMap::new(), Vec::new());
        for nth in 0..30 {
            let (name, action) = (NAMES[random.usize(..3)], random.u8(..9));
            let say = |order: String| home.spawn(&["run", "--session", "1", &order]);
            let mut save = || {
                saved.insert(name, home.write(name, format!("person {nth}")).exists().then(|| content(name)).flatten())
            };
            story.push((name, action));
            match action {
                0 => drop(say(format!("write {name} tool {nth}")).finish().exits(0)),
                1 => drop(say(format!("run mkdir -p folder; echo command {nth} > {name}")).finish().exits(0)),
                2 => drop(say(format!("run rm -f {name}")).finish().exits(0)),
                3 | 4 => drop(save()),
                5 => {
                    let run = say(format!("run touch {nth}.flag; while [ -e {nth}.flag ]; do sleep 0.01; done"));
                    eventually("the command runs", || home.has(&format!("{nth}.flag")));
                    save();
                    fs::remove_file(home.work.join(format!("{nth}.flag"))).unwrap();
                    run.finish().exits(0);
                }
                _ => {
                    let (before, point) = (NAMES.map(content), random.u32(1..4).to_string());
                    let choices = [&["--undo"][..], &["--files"], &["--turn", &point], &["--step", &point], &[]];
                    let flags = choices[random.usize(..choices.len())];
                    let report = home.rx(&[&["rewind", "1", "--json"], flags].concat());
                    let restored = if !report.stdout.is_empty() {
                        report.json()["restored"].as_array().unwrap().clone()
                    } else {
                        Vec::new()
                    };
                    for (name, was) in NAMES.iter().zip(&before).filter(|(name, was)| content(name) != **was) {
                        let change =
                            restored.iter().find(|change| change["path"] == *name).expect("every change is reported");
                        let is_latest_save = saved.get(name).is_some_and(|text| text == was);
                        assert!(
                            !is_latest_save || change["by"] != "tool",
                            "seed {seed}: {story:?} took a save for the model's edit"
                        );
                    }
                    if !restored.is_empty() && flags != ["--undo"] {
                        let after = NAMES.map(content);
                        home.ok(&["rewind", "1", "--undo"]);
                        assert_eq!(NAMES.map(content), before, "seed {seed}: {story:?}");
                        home.rx(&[&["rewind", "1"], flags].concat());
                        assert_eq!(NAMES.map(content), after, "seed {seed}: {story:?}");
                    }
                }
            }
            // Whatever the model overwrites, one rewind brings back.
            if action <= 2
                && let Some(Some(text)) = saved.remove(name).filter(|_| {
                    story.iter().rev().nth(1).is_some_and(|last| last.0 == name && (3..=5).contains(&last.1))
                })
            {
                home.ok(&["rewind", "1", "--files"]);
                assert_eq!(content(name), Some(text), "seed {seed}: {story:?}");
            }
        }
    }
}
