//! The store: how it grows, a full disk, lost derived data, and data from a later version.

use std::fs;

use reasonix_testkit::*;

use crate::*;

#[test]
fn stored_bytes_grow_with_the_reply_and_not_with_its_deltas() {
    let reply = |request: &ReceivedRequest| ScriptedReply {
        delta_chars: Some(20),
        ..text(&"x".repeat(request.task().parse().unwrap()))
    };
    let (_model, home) = served_by(ScriptedModel::with(reply));
    assert_eq!(["100000", "200000"].map(|size| home.ok(&["run", size]).len()), [100_000, 200_000]);
    let [small, large] = ["1", "2"].map(|id| home.log(id).metadata().unwrap().len());
    assert!(small < 120_000 && (large - small).abs_diff(100_000) < 100, "{small} and {large}");
}

/// Makes the daemon's writes fail past this offset in any file, part-way through, as on a full disk.
#[cfg(target_os = "linux")]
pub fn limit_file_size(home: &Home, bytes: Option<u64>) {
    use rustix::process::{Resource, Rlimit, prlimit};
    prlimit(Some(home.pid()), Resource::Fsize, Rlimit { current: bytes, maximum: None }).unwrap();
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported_and_nothing_unsaved_is_called_saved() {
    let (model, home) = scripted([text("fine")]);
    home.ok(&["run", "one"]);
    let before = fs::read(home.log("1")).unwrap();
    limit_file_size(&home, Some(before.len() as u64 + 20));
    has(&home.rx(&["run", "--session", "1", "unsaved"]).exits(1).stderr, "the disk is full");
    assert_eq!(fs::read(home.log("1")).unwrap(), before);
    limit_file_size(&home, Some(100));
    let refused = home.rx(&["goal", "add", "unsaved"]).exits(1);
    has(&refused.stderr, "the disk is full");
    assert_eq!(refused.stdout, "");

    home.crash();
    home.ok(&["run", "--session", "1", "two"]);
    assert_eq!(model.last().said_by("user"), ["one", "two"]);
    assert_eq!(home.ok(&["goal", "list", "--json"]), "[]");
}

#[test]
#[cfg(target_os = "linux")]
fn a_goal_waits_for_room_and_goes_on_by_itself() {
    let latch = Latch::default();
    let (model, home) = scripted([bash("echo ran >> count").held_by(&latch), complete()]);
    home.ok(&["goal", "add", "work"]);
    model.await_requests(1);
    limit_file_size(&home, Some(home.log("1").metadata().unwrap().len() + 20));
    latch.open();
    assert_eq!(home.settled("1"), "waiting/storage");
    assert!(!home.has("count"), "no effect comes before its intent is stored");
    assert!(home.events_of("1", "model_replied").is_empty(), "nothing is shown before it is stored");

    limit_file_size(&home, None);
    assert!(is_gapless(&home.watch("1").until("state", "completed")));
    assert_eq!((home.read("count").as_str(), model.requests().len()), ("ran\n", 2));
}

#[test]
#[cfg(target_os = "linux")]
fn a_disk_that_fills_during_a_command_does_not_cost_its_checkpoint() {
    let command = "head -c 200000 /dev/urandom > big; touch started; until [ -e full ]; do sleep 0.01; done";
    let (_model, home) = scripted([bash(command), complete()]);
    home.ok(&["goal", "add", "work"]);
    eventually("the command has written", || home.has("started"));
    limit_file_size(&home, Some(100_000));
    home.write("full", "");
    assert_eq!(home.settled("1"), "waiting/storage");
    limit_file_size(&home, None);
    home.watch("1").until("state", "completed");
    home.ok(&["rewind", "1"]);
    assert!(!home.has("big"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_worktree_that_does_not_fit_waits_for_room() {
    let (_model, home) = scripted([complete()]);
    home.write("big", vec![b'x'; 500_000]);
    home.commit_all();
    limit_file_size(&home, Some(400_000));
    home.ok(&["goal", "add", "work", "--worktree"]);
    assert_eq!(home.settled("1"), "waiting/storage");
    limit_file_size(&home, None);
    home.watch("1").until("state", "completed");
}

#[test]
fn the_catalogue_is_rebuilt_from_the_logs() {
    let (_model, home) = scripted([claim("waiting", "Which?"), text("hello")]);
    home.rx(&["goal", "add", "--attach", "work"]).exits(3);
    home.ok(&["run", "chat"]);
    let listed = home.ok(&["session", "list", "--json"]);
    let catalogue = home.data().join("catalogue");
    home.ok(&["daemon", "stop"]);
    fs::remove_dir_all(&catalogue).unwrap();
    assert_eq!(home.ok(&["session", "list", "--json"]), listed);
    home.ok(&["daemon", "stop"]);
    for file in ["db", "conf"] {
        fs::write(catalogue.join(file), [0xAB; 5000]).unwrap();
    }
    assert_eq!(home.ok(&["session", "list", "--json"]), listed);
}

#[test]
fn an_id_is_never_given_twice() {
    let (_model, home) = scripted([complete()]);
    home.ok(&["goal", "add", "--attach", "a private matter"]);
    home.ok(&["session", "rm", "1"]);
    assert!(!home.log("1").exists());
    home.crash();
    has(&home.rx(&["goal", "show", "1"]).exits(1).stderr, "there is no goal or session 1");
    assert_eq!(home.ok(&["goal", "list", "--json"]), "[]");
    assert_eq!(home.ok(&["goal", "add", "next"]), "2");
}

#[test]
fn data_from_a_newer_version_is_refused_untouched() {
    let (_model, home) = scripted([text("hello")]);
    home.ok(&["run", "one"]);
    home.ok(&["run", "two"]);
    let from_the_future = |path: &std::path::Path| {
        home.ok(&["daemon", "stop"]);
        let content = fs::read_to_string(path).unwrap().replacen(r#"{"format":2}"#, r#"{"format":99}"#, 1) + "{\"torn";
        fs::write(path, &content).unwrap();
        content
    };
    let content = from_the_future(&home.log("1"));
    for command in [&["run", "--session", "1", "more"][..], &["session", "show", "1"], &["session", "rm", "1"]] {
        has(&home.rx(command).exits(1).stderr, "written by a newer version");
    }
    home.ok(&["run", "--session", "2", "more"]);
    assert_eq!(fs::read_to_string(home.log("1")).unwrap(), content);

    let ledger = home.data().join("ledger.jsonl");
    let content = from_the_future(&ledger);
    let catalogue = fs::read(home.data().join("catalogue/db")).unwrap();
    has(&home.rx(&["goal", "list"]).exits(1).stderr, "Upgrade rx");
    assert_eq!(fs::read_to_string(ledger).unwrap(), content);
    assert_eq!(fs::read(home.data().join("catalogue/db")).unwrap(), catalogue);
}

#[test]
fn a_session_with_a_line_from_a_newer_version_waits_untouched_for_an_upgrade() {
    let latch = Latch::default();
    let (model, home) = served_by(ScriptedModel::with({
        let latch = latch.clone();
        move |request| if request.task().contains("unfinished") { complete().held_by(&latch) } else { complete() }
    }));
    home.ok(&["goal", "add", "--attach", "finished"]);
    home.ok(&["goal", "add", "unfinished"]);
    model.await_requests(2);
    home.crash();
    let with_newer_line = |id: &str, fields: &str| {
        let log = fs::read_to_string(home.log(id)).unwrap();
        let line = format!(r#"{{"seq":{},"time":"2031-01-01T00:00:00Z",{fields}}}"#, log.lines().count());
        let content = format!("{log}{line}\n{{\"torn");
        fs::write(home.log(id), &content).unwrap();
        content
    };
    let logs = [
        ("1", with_newer_line("1", r#""type":"a_new_kind_of_event""#)),
        ("2", with_newer_line("2", r#""type":"goal_changed","state":"a_new_state""#)),
    ];
    let listed_as_waiting =
        || home.ok(&["goal", "list"]).lines().filter(|line| line.contains("  waiting (upgrade)  ")).count();

    for (id, _) in &logs {
        let goal = home.rx(&["goal", "show", id, "--json"]).json();
        assert_eq!([&goal["state"], &goal["reason"], &goal["attention"]], ["waiting", "upgrade", "upgrade"]);
        assert_eq!(goal["actions"], serde_json::json!([]));
        for command in [&["goal", "resume", id][..], &["goal", "cancel", id], &["session", "rm", id]] {
            has(&home.rx(command).exits(1).stderr, "written by a newer version");
        }
    }
    assert_eq!(listed_as_waiting(), 2);
    has(&home.rx(&["doctor", "--offline"]).stdout, "written by a newer version");
    home.ok(&["gc", "--older-than", "0s"]);
    home.ok(&["goal", "add", "--attach", "other work goes on"]);
    home.ok(&["daemon", "stop"]);
    assert_eq!(listed_as_waiting(), 2);
    for (id, content) in logs {
        assert_eq!(fs::read_to_string(home.log(id)).unwrap(), content);
    }
    assert_eq!(model.requests().len(), 3);
}

#[test]
fn a_start_takes_the_ledgers_balance_only_while_it_holds() {
    let (_model, home) = served_by(ScriptedModel::with(|request| {
        if request.step() < 30 { read(&request.step().to_string()) } else { text("done") }
    }));
    let (ledger, verify) =
        (home.data().join("ledger.jsonl"), || home.rx(&["config", "goal.verify", "--json"]).json()[0]["value"].clone());
    home.write("reasonix.toml", "verify = \"make\"");
    home.ok(&["trust"]);
    home.ok(&["run", "go"]);
    home.ok(&["daemon", "stop"]);
    let sound = fs::read_to_string(&ledger).unwrap();
    let restart_with = |content: &str| {
        home.ok(&["daemon", "stop"]);
        fs::write(&ledger, content).unwrap();
    };

    // What the balance covers is not read at the start, but it is by the doctor.
    restart_with(&sound.replace("\"trust\"", "\"?????\""));
    assert_eq!(verify(), "make");
    has(&home.rx(&["doctor", "--offline", "--rebuild"]).stdout, "ledger.jsonl has 1 damaged lines");
    assert_eq!(verify(), Value::Null);

    // One from a backup is shorter than the balance.
    restart_with(&sound.split_inclusive('\n').take(5).collect::<String>());
    assert_eq!(verify(), "make");

    // What came after the last balance is added to it.
    home.ok(&["daemon", "restart"]);
    home.ok(&["session", "fork", "1"]);
    home.ok(&["session", "rm", "2"]);
    home.crash();
    assert_eq!(home.rx(&["session", "fork", "1", "--json"]).json()["id"], "3");
}
