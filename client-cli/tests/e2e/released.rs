//! The stores that released versions wrote. Every later version must open each, whole.
//!
//! Each format has a folder with two samples. `daemon/` and `shown.json` are a store with a little of every kind of
//! history, and what its version showed of it. `goals.tar.gz` is a store and a repository as a crash left them, with
//! worktree goals at every stage.
//!
//! `cargo test --test e2e -- --ignored released` writes both for a new format.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

const STORES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stores");

fn model() -> ScriptedModel {
    ScriptedModel::with(|request| match (request.task().as_str(), request.step()) {
        _ if request.asks_for_summary() => text("A summary."),
        ("edit", 0) => edit("a.txt", "old", "new").thinking("Why not."),
        ("edit", 1) => call("task", json!({"prompt": "look"})).and(bash("seq 20000")),
        ("ask", 0) => bash("touch approved"),
        ("edit" | "ask", _) => complete(),
        _ => text("Hello."),
    })
}

fn copy(from: &Path, to: &Path, home: &Home) {
    RunningProcess::start(home.program("cp", &["-R"]).args([from, to])).finish().exits(0);
}

/// What a version has added is no difference.
fn contains(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| contains(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| contains(now, then))
        }
        _ => now == then,
    }
}

fn shown(home: &Home) -> Value {
    let sessions = home.rx(&["session", "list", "--json"]).exits(0).json();
    let events: Vec<_> =
        sessions.as_array().unwrap().iter().map(|session| home.events(session["id"].as_str().unwrap())).collect();
    json!({"sessions": sessions, "events": events, "inbox": home.rx(&["inbox", "--json"]).json(), "cost": home.rx(&["cost", "--json"]).json()["total"]})
}

fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!entries.is_empty());
    entries
}

fn replace_in(file: &Path, old: &str, new: &Path) {
    fs::write(file, fs::read_to_string(file).unwrap().replace(old, new.to_str().unwrap())).unwrap();
}

/// Makes each text file and link under `folder` name the folder `new` wherever it names `old`.
fn move_paths_under(folder: &Path, old: &str, new: &Path) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if let Ok(target) = fs::read_link(&path) {
            fs::remove_file(&path).unwrap();
            symlink(target.strip_prefix(old).map_or(target.clone(), |rest| new.join(rest)), &path).unwrap();
        } else if path.is_dir() {
            move_paths_under(&path, old, new);
        } else if fs::read_to_string(&path).is_ok_and(|text| text.contains(old)) {
            replace_in(&path, old, new);
        }
    }
}

#[test]
fn each_opens_whole_and_its_work_goes_on() {
    for store in entries(STORES) {
        let (_model, home) = served_by(model());
        let then: Value = serde_json::from_slice(&fs::read(store.join("shown.json")).unwrap()).unwrap();
        copy(&store.join("daemon"), &home.data(), &home);
        for rebuilds in [false, true] {
            if rebuilds {
                home.rx(&["doctor", "--rebuild", "--offline"]).exits(0);
            }
            let now = shown(&home);
            assert!(contains(&now, &then), "{} now shows {now:#}", store.display());
        }

        // Its workspace is long gone, so it is given this one.
        home.ok(&["daemon", "stop"]);
        for log in entries(home.data().join("sessions")) {
            replace_in(&log, then["sessions"][0]["workspace"].as_str().unwrap(), &home.work);
        }
        home.write("a.txt", "new\n");
        home.ok(&["rewind", "1", "--files"]);
        assert_eq!(home.read("a.txt"), "old\n");
        home.ok(&["approve", "5.1"]);
        assert_eq!((home.settled("5").as_str(), home.has("approved")), ("completed", true));
        assert_eq!(home.ok(&["run", "--session", "4", "again"]), "Hello.");
    }
}

/// Each goal writes a file that is named after its objective. Where a goal is to be caught by the crash, `before_crash`
/// holds its reply back.
fn goals_model(before_crash: Latch) -> ScriptedModel {
    ScriptedModel::with(move |request| {
        let task = request.task();
        let objective = OBJECTIVES.into_iter().find(|objective| task.contains(objective)).unwrap();
        match (objective, request.step()) {
            ("planned", _) if request.body["model"] == "planner" => text("THE PLAN").held_by(&before_crash),
            (_, 0) => write(objective, "written\n"),
            ("interrupted", 1) => complete().held_by(&before_crash),
            _ => complete(),
        }
    })
}

const OBJECTIVES: [&str; 8] =
    ["applied", "finished", "stacked", "asking", "interrupted", "queued", "planned", "landed"];

fn add_planner(home: &Home, model: &ScriptedModel) {
    home.add_provider("planner", model, "[agent]\nplanner_model = \"planner\"");
}

#[test]
fn the_goals_in_each_can_be_finished_and_applied() {
    for store in entries(STORES) {
        let after_crash = Latch::default();
        after_crash.open();
        let (model, home) = served_by(goals_model(after_crash));
        add_planner(&home, &model);
        let mut unpack = home.program("tar", &["--no-same-owner", "-xzf"]);
        RunningProcess::start(unpack.arg(store.join("goals.tar.gz")).current_dir(&home.root)).finish().exits(0);

        // The logs and git name the folder in which the sample was made.
        let old_root = fs::read_to_string(home.root.join("root")).unwrap();
        move_paths_under(&home.root, &old_root, &home.root);

        assert_eq!(home.goal("1")["attention"], Value::Null);
        assert_eq!(home.goal("2")["attention"], "review");
        assert_eq!(home.settled("4"), "waiting/approval");
        home.ok(&["approve", "4.1"]);
        for id in ["2", "3", "4", "5", "6", "7"] {
            assert_eq!(home.settled(id), "completed", "goal {id}");
        }
        for id in ["3", "4", "6", "7"] {
            home.ok(&["goal", "apply", id]);
        }
        // The first format had no landing and no groups.
        let has_landed_goal = !store.ends_with("format-1");
        if has_landed_goal {
            let report = home.rx(&["report", "--group", "night", "--json"]).json();
            has(&report["landed"].to_string(), r#""id":"9""#);
            assert_eq!(home.goal("9")["landed_commit"], home.git(&["rev-parse", "main"]).trim());
        }
        for objective in OBJECTIVES.into_iter().filter(|objective| has_landed_goal || *objective != "landed") {
            assert_eq!(home.read(objective), "written\n");
        }
        assert!(model.requests().iter().any(|request| request.raw.contains("THE PLAN")));
        assert_eq!(home.goal("7")["children"][0]["role"], "planner");
        assert_eq!(home.ok(&["inbox", "--json"]), "[]");
    }
}

fn run_all(home: &Home, commands: &[&str]) {
    for command in commands {
        home.rx_with(&[("PATH", "/usr/bin:/bin")], &command.split(' ').collect::<Vec<_>>()).exits(0);
    }
}

/// The folder for the samples of the format that this home's store is in.
fn samples_folder(home: &Home) -> PathBuf {
    let header: Value =
        serde_json::from_str(fs::read_to_string(home.log("1")).unwrap().lines().next().unwrap()).unwrap();
    let folder = Path::new(STORES).join(format!("format-{}", header["format"]));
    fs::create_dir_all(&folder).unwrap();
    folder
}

#[test]
#[ignore = "it writes a sample"]
fn write_the_sample_of_goals() {
    let model = goals_model(Latch::default());
    let home = Home::new(RX, &model);
    home.write("README", "A project.\n");
    home.commit_all();
    run_all(
        &home,
        &[
            "goal add applied --worktree --attach",
            "goal apply 1",
            "goal add finished --worktree --verify ls --attach",
            "goal add stacked --worktree --after 2 --attach",
            "goal add asking --worktree --permission-mode ask",
            "goal add interrupted --worktree",
            "goal add queued --worktree --after 5",
        ],
    );
    assert_eq!(home.settled("4"), "waiting/approval");
    model.await_requests(9);
    let without_planner = fs::read(home.config.join("config.toml")).unwrap();
    add_planner(&home, &model);
    run_all(&home, &["goal add planned --worktree"]);
    model.await_requests(10);
    fs::write(home.config.join("config.toml"), without_planner).unwrap();
    run_all(&home, &["goal add landed --worktree --verify ls --group night --group-budget 5 --attach", "goal land 9"]);
    home.crash();

    fs::write(home.root.join("root"), home.root.to_str().unwrap()).unwrap();
    // The catalogue has that folder's path in a form that cannot be replaced, so it is made anew.
    let left_out =
        ["*.sample", "*.sock", "*.log", "*.lock", "reserve", "catalogue"].map(|name| format!("--exclude={name}"));
    let mut pack = home.program("tar", &["--numeric-owner", "-czf"]);
    pack.arg(samples_folder(&home).join("goals.tar.gz")).args(left_out).args(["root", "work", "config/daemon"]);
    RunningProcess::start(pack.current_dir(&home.root)).finish().exits(0);
}

#[test]
#[ignore = "it writes a sample"]
fn write_the_sample_of_history() {
    let model = model();
    let home = Home::new(RX, &model);
    home.write("a.txt", "old\n");
    run_all(
        &home,
        &[
            "goal add edit --verify true --attach",
            "run hello",
            "run --session 3 more",
            "session compact 3",
            "session fork 3",
            "run --session 3 mistake",
            "rewind 3 --chat",
            "goal add ask --permission-mode ask",
        ],
    );
    assert_eq!(home.settled("5"), "waiting/approval");
    let store = samples_folder(&home);
    fs::create_dir_all(store.join("daemon")).unwrap();
    fs::write(store.join("shown.json"), shown(&home).to_string()).unwrap();
    home.ok(&["daemon", "stop"]);
    ["sessions", "blobs", "live", "catalogue", "ledger.jsonl"]
        .iter()
        .for_each(|name| copy(&home.data().join(name), &store.join("daemon"), &home));
}
