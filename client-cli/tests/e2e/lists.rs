//! Lists of goals, groups and their budgets, a change of mind, and the report.

use std::fs;

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::{
    landing::{CHECK, KEEP_BOTH, add, done, project, script, subjects},
    *,
};

fn ids_in(section: &Value) -> String {
    section.as_array().unwrap().iter().map(|goal| goal["id"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

fn add_list(home: &Home, name: &str, list: impl AsRef<[u8]>, flags: &[&str]) -> ProcessOutput {
    let path = home.root.join(name);
    fs::write(&path, list).unwrap();
    home.rx(&[&["goal", "add", "--from", path.to_str().unwrap()], flags].concat())
}

#[test]
fn a_list_is_added_whole_or_not_at_all_and_never_twice() {
    let (_model, home) = project();
    let later = ["--at", "+1h", "--budget", "0.25"];
    let wrong = "{\"title\": \"A\"}\n{\"title\": \"B\", \"max_steps\": \"many\"}";
    has(&add_list(&home, "a.jsonl", wrong, &later).exits(2).stderr, "a.jsonl, line 2: max_steps: invalid type");
    let unknown_model = "{\"title\": \"A\"}\n\n{\"title\": \"B\", \"after\": 99}";
    has(&add_list(&home, "a.jsonl", unknown_model, &later).exits(1).stderr, "a.jsonl, line 3: ");
    let list = "\u{feff}# Tonight\r\n- [ ] Añadir\r\n  more\r\n- [x] Done\r\n\x1b[32m- [ ] B\x1b[0m\r\n- [ ] B\r\n";
    let utf16: Vec<u8> = list.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let rehearsal = add_list(&home, "tonight.md", &utf16, &[&later[..], &["--dry-run"]].concat()).exits(0);
    assert_eq!(rehearsal.stdout, "line 2: Añadir more\nline 5: B\nline 6: B (a repeat)\n");
    assert_eq!(home.rx(&["goal", "list", "--json"]).json(), json!([]));

    let added = add_list(&home, "tonight.md", &utf16, &later).exits(0);
    has(&added.stderr, "This can cost at most $0.50");
    let first = home.goal("1");
    assert_eq!(
        (&*added.stdout, &first["objective"], &first["reason"]),
        ("1\n2\n2\n", &json!("Añadir\nmore"), &json!("time"))
    );
    home.ok(&["goal", "cancel", "2"]);
    assert_eq!(add_list(&home, "tonight.md", list, &later).exits(0).stdout, "1\n3\n3\n");
    assert!(home.goal("3")["group"] == first["group"] && first["group"].as_str().unwrap().starts_with("tonight-"));
}

#[test]
fn a_batch_that_a_crash_cut_short_is_whole_or_absent() {
    for (folder, expected) in [("batch", 2), ("batch.draft", 0)] {
        let (_model, home) = project();
        add_list(&home, "a.txt", "A\nB", &["--at", "+1h"]).exits(0);
        home.crash();
        fs::remove_dir_all(home.data().join("catalogue")).unwrap();
        fs::create_dir(home.data().join(folder)).unwrap();
        for id in &["1", "2"][expected / 2..] {
            fs::rename(home.log(id), home.data().join(format!("{folder}/{id}.jsonl"))).unwrap();
        }
        assert_eq!(home.rx(&["goal", "list", "--json"]).json().as_array().unwrap().len(), expected);
        assert!(!home.data().join(folder).exists());
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_queued_goal_holds_no_file_and_starts_after_a_restart() {
    let (_model, home) = project();
    let list: String = (0..300).map(|nth| format!("- Goal {nth}\n  true\n")).collect();
    add_list(&home, "a.md", list, &["--at", "+1h"]).exits(0);
    add(&home, "Single", "true", "", &["--after", "300"]);
    home.ok(&["daemon", "restart"]);
    let descriptors = format!("/proc/{}/fd", home.pid().as_raw_nonzero());
    // Start-up reads each log for a moment.
    eventually("no log is open", || {
        let mut files =
            fs::read_dir(&descriptors).unwrap().flatten().filter_map(|file| fs::read_link(file.path()).ok());
        !files.any(|path| path.starts_with(home.data().join("sessions")))
    });
    home.ok(&["goal", "resume", "300"]);
    assert_eq!((home.settled("301"), &home.goal("299")["reason"]), ("completed".into(), &json!("time")));
}

#[test]
fn a_goal_starts_from_the_results_of_all_that_it_follows() {
    let (_model, home) = project();
    let list = json!([
        {"objective": "Both\ncat left right > both\n", "after": ["left", "right"]},
        {"objective": "Left\necho l > left\n", "id": "left"},
        {"objective": "Right\necho r > right\n", "id": "right"},
    ]);
    assert_eq!(add_list(&home, "a.json", list.to_string(), &["--verify", CHECK]).exits(0).stdout, "3\n1\n2\n");
    assert_eq!((home.settled("3"), home.git(&["show", "rx/3:both"])), ("completed".into(), "l\nr\n".into()));
    assert_eq!(home.rx(&["goal", "diff", "3", "--json"]).json()["with"], json!(["1", "2"]));
    home.ok(&["goal", "land", "3"]);
    assert_eq!(subjects(&home, "main"), "start, Left, Right, Both");

    let rivals = ["a", "b"].map(|name| done(&home, name, &format!("echo {name} >> notes"), KEEP_BOTH));
    let last = add(&home, "Last", "cp notes copy", "", &["--after", &rivals[0], "--after", &rivals[1]]);
    assert_eq!(home.settled(&last), "waiting/stalled");
    has(home.goal(&last)["detail"].as_str().unwrap(), "conflict with each other in notes");
    home.ok(&["goal", "land", &rivals[0], &rivals[1], "--wait"]);
    home.ok(&["goal", "resume", &last]);
    assert_eq!(
        (home.settled(&last), home.git(&["show", &format!("rx/{last}:copy")])),
        ("completed".into(), "start\na\nb\n".into())
    );
}

#[test]
fn a_groups_budget_finishes_the_goals_that_it_starts_and_its_owner_is_told_once() {
    let (_model, home) = project();
    home.configure("[daemon]\nnotify_command = 'cat >> told'");
    let cost_of_one = home.goal(&done(&home, "Goal x", "touch fx", ""))["cost"]["amount"].as_f64().unwrap();
    let told = || fs::read_to_string(home.user.join("told")).unwrap_or_default();
    let list: String = (0..8).map(|nth| format!("- Goal {nth}\n  touch f{nth}\n")).collect();
    let budget = format!("{:.8}", cost_of_one * 4.2);
    add_list(&home, "a.md", list, &["--group", "night", "--group-budget", &budget, "--verify", CHECK]).exits(0);
    home.rx(&["goal", "wait", "--group", "night"]).exits(3);
    let goals = home.rx(&["goal", "list", "--group", "night", "--json"]).json();
    let count = |holds: fn(&Value) -> bool| goals.as_array().unwrap().iter().filter(|goal| holds(goal)).count();
    let (completed, unfinished) =
        (count(|goal| goal["state"] == "completed"), count(|goal| goal["reason"] == "budget" && goal["steps"] != 0));
    assert!((4..8).contains(&completed) && unfinished <= 1, "{goals:#}");
    eventually("the group is told of", || told().contains("\"group\":\"night\""));
    has(&home.ok(&["report", "--group", "night"]), &format!("{} goals: its group has spent its budget", 8 - completed));
    has(&home.rx(&["goal", "resume", "9"]).exits(1).stderr, "--group-budget");

    home.ok(&["daemon", "restart"]);
    assert_eq!(told().lines().count(), 2);
    home.ok(&["goal", "resume", "--group", "night", "--group-budget", "9"]);
    home.ok(&["goal", "wait", "--group", "night"]);
    eventually("the rest is told of", || told().contains("8 ready to land"));
}

#[test]
fn a_goal_is_edited_before_it_starts_and_while_it_runs() {
    let latch = Latch::default();
    let (model, home) = scripted([complete().held_by(&latch), bash("touch wanted"), complete()]);
    home.ok(&["goal", "add", "First words", "--at", "+1h"]);
    home.ok(&["goal", "edit", "1", "Second words"]);
    home.ok(&["goal", "resume", "1"]);
    model.await_requests(1);
    let told = model.last().said_by("user").concat();
    assert!(told.contains("Second words") && !told.contains("First words"), "{told}");
    home.ok(&["goal", "edit", "1", "Third words", "--verify", "test -e wanted", "--max-steps", "2"]);
    latch.open();
    assert_eq!(home.settled("1"), "waiting/budget");
    has(&model.last().said_by("user").concat(), "This replaces it:\n\nThird words");
    home.ok(&["goal", "edit", "1", "--max-steps", "9"]);
    let goal = (home.settled("1"), home.goal("1")).1;
    assert_eq!((&goal["objective"], &goal["verdict"]), (&json!("Third words"), &json!("verified")));
    home.ok(&["goal", "edit", "1", "--verify", "false"]);
    eventually("it is checked again", || home.goal("1")["verdict"] == "failed");
}

#[test]
fn the_report_puts_each_goal_under_what_to_do_about_it() {
    let (_model, home) = served_by(ScriptedModel::with(|request| match request.said_by("user")[0].lines().next() {
        Some("Ask") => claim("waiting", "Which one?"),
        Some("Give up") => claim("abandoned", "It cannot be done."),
        _ => script(request),
    }));
    home.write("notes", "start\n");
    home.commit_all();
    let goals = [
        ("Land *it*", "touch a"),
        ("Ready", "touch b"),
        ("Ask", ""),
        ("Give up", ""),
        ("Give up", ""),
        ("Idle", "true"),
    ];
    for (title, command) in goals {
        home.settled(&add(&home, title, command, "", &["--verify", "true"]));
    }
    home.settled(&home.ok(&["goal", "add", "Unchecked\ntouch c", "--worktree"]));
    home.ok(&["goal", "land", "1"]);
    let report = home.rx(&["report", "--json"]).json();
    let sections = ["needs_answer", "needs_look", "ready", "landed", "closed"].map(|name| ids_in(&report[name]));
    assert_eq!(
        (sections, ids_in(&report["failed"][0]["goals"])),
        (["3", "7", "2", "1", "6"].map(String::from), "4 5".into())
    );
    let page = home.ok(&["report"]);
    has(&page, "  7  Unchecked  it has no check");
    assert!(page.contains("for each landed goal") && page.ends_with("Next: rx say 3 \"…\""), "{page}");
    has(&home.ok(&["report", "--markdown"]), "## Landed (1)\n\n- Goal 1, Land \\*it\\*");

    has(&home.rx(&["goal", "resume", "3"]).exits(1).stderr, "waits for an answer");
    assert_eq!(home.ok(&["goal", "retry", "4", "--objective", "Again\ntouch d"]), "8");
    home.ok(&["goal", "cancel", "3"]);
    home.settled("8");
    let report = home.rx(&["report", "--json"]).json();
    assert_eq!(
        (ids_in(&report["failed"][0]["goals"]), &report["next_command"]),
        ("5".into(), &json!("rx goal land 2 8 --wait"))
    );
    assert_eq!(home.rx(&["report", "--since", "2999-01-01", "--json"]).json()["landed"], json!([]));
}

#[test]
fn a_retry_corrects_a_set_up_command_and_a_retried_follower_follows_the_new_goal() {
    let (_model, home) = project();
    let first = add(&home, "First", "touch first", "", &["--setup", "false"]);
    let second = add(&home, "Second", "cp first second", "", &["--after", &first]);
    assert_eq!(home.settled(&first), "waiting/stalled");
    has(&home.ok(&["goal", "show", &first]), "rx goal retry 1 --setup CMD");

    assert_eq!(home.ok(&["goal", "retry", &first, "--setup", "true"]), "3");
    eventually("the follower asks", || home.goal(&second)["reason"] == "input");
    has(&home.ok(&["goal", "show", &second]), "`rx goal retry 2` follows the new goal");
    assert_eq!(home.ok(&["goal", "retry", &second]), "4");
    assert_eq!(home.settled("4"), "completed");
    home.ok(&["goal", "land", "4", "--wait"]);
    assert!(home.has("first") && home.has("second"));
}

#[test]
fn comments_outlive_the_daemon_and_go_as_one_message() {
    let (model, home) = project();
    let id = done(&home, "Edit", "echo more >> notes", "");
    for (line, text) in [(2, "Dropped"), (0, "Split this file"), (2, ""), (1, "Why?")] {
        let comment =
            json!({"path": "notes", "line": line, "quote": if line == 1 { "start" } else { "" }, "text": text});
        home.socket().call("review.comment", json!({"id": id, "comment": comment}));
    }
    home.crash();
    has(&home.ok(&["goal", "show", &id]), "notes: Split this file\n  notes:1: Why?");
    let sent = home.socket().call("review.send", json!({"id": id, "text": "Nearly."}));
    home.settled(&id);
    let expected = "Nearly.\n\nI reviewed your changes. Address these comments:\n\nnotes\nSplit this file\n\nnotes:1\n> start\nWhy?";
    has(&model.last().said_by("user").concat(), expected);
    assert_eq!(sent["comments"], Value::Null);
}
