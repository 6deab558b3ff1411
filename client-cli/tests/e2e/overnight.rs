//! What lets a goal be left alone: its check, its budgets, its schedule, and word of how it went.

use std::{fs, os::unix::fs::PermissionsExt};

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::{
    cli::{screen, snapshot},
    *,
};

#[test]
fn a_failed_check_goes_back_to_the_model() {
    let (model, home) = scripted([complete(), write("fixed", ""), complete()]);
    let check = "touch ../escaped; test -e fixed || { echo missing: fixed; exit 7; }";
    has(&home.rx(&["goal", "add", "--attach", "work", "--verify", check]).exits(0).stdout, "completed, verified");
    let told = &model.requests()[1].said_by("user")[1];
    has(told, "missing: fixed\n[exit 7]");
    assert_eq!((&home.goal("1")["verified"], home.has("../escaped")), (&json!(true), false));
}

#[test]
fn five_failed_checks_with_no_change_stall_the_goal() {
    let (model, home) = scripted([complete()]);
    home.ok(&["goal", "add", "work", "--verify", "echo $RANDOM > log; false", "--permission-mode", "ask"]);
    assert_eq!((home.settled("1").as_str(), model.requests().len()), ("waiting/stalled", 5));
    assert_eq!(home.goal("1")["verified"], false);
}

#[test]
fn a_projects_check_needs_trust_and_a_crash_runs_it_again() {
    let (_model, home) = scripted([complete()]);
    home.write("reasonix.toml", "verify = \"echo >> runs; until [ -e go ]; do sleep 0.02; done\"");
    has(&home.rx(&["goal", "add", "--attach", "work"]).exits(0).stdout, "completed, not verified");
    home.ok(&["trust"]);
    home.ok(&["goal", "add", "work"]);
    eventually("the check runs", || home.has("runs"));
    home.crash();
    home.ok(&["daemon", "start"]);
    eventually("it runs again", || home.read("runs") == "\n\n");
    home.write("go", "");
    assert_eq!((home.settled("2").as_str(), &home.goal("2")["verified"]), ("completed", &json!(true)));
}

#[test]
fn the_report_keeps_claims_and_facts_apart() {
    let sleeper = Sleeper::unique();
    let todos = json!({"todos": [{"content": "Fix the sum", "status": "completed"}, {"content": "Update the docs", "status": "pending"}]});
    let (_model, home) = scripted([
        call("todo_write", todos).and(bash("sh tests/sum_test.sh")),
        edit("sum.sh", "-", "+").and(write("tests/sum_test.sh", "true\n")).and(bash("rm tests/old_test.sh")),
        bash("git push").and(call("ask", json!({"question": "May I?"}))),
        bash(&sleeper),
        claim("completed", "Everything passes."),
    ]);
    home.write("sum.sh", "echo $((1 - 2))\n");
    home.write("tests/sum_test.sh", "test $(sh sum.sh) = 3\n");
    home.write("tests/old_test.sh", "true\n");
    home.ok(&[
        "goal",
        "add",
        "fix the sum",
        "--verify",
        "sh tests/sum_test.sh",
        "--unattended",
        "--budget",
        "$0.50",
        "--max-time",
        "2h",
    ]);
    eventually("the command runs", || sleeper.is_running());
    home.crash();
    home.settled("1");
    let shown = screen(&home, &[], &["goal", "show", "1"]) + &screen(&home, &[], &["goal", "diff", "1"]);
    snapshot("report", &shown.replace(&sleeper.to_string(), "sleep 300"));
}

#[test]
fn money_and_time_are_caps() {
    let (model, home) = served_by(ScriptedModel::with(|request| bash(format!("sleep 0.3; echo {}", request.step()))));
    home.ok(&["goal", "add", "spend", "--budget", "0.0005"]);
    assert_eq!(home.settled("1"), "waiting/budget");
    let costs: Vec<f64> =
        home.events_of("1", "model_replied").iter().map(|reply| reply["cost"]["amount"].as_f64().unwrap()).collect();
    assert!(costs[..costs.len() - 1].iter().sum::<f64>() < 0.0005 && costs.iter().sum::<f64>() >= 0.0005, "{costs:?}");
    home.ok(&["goal", "resume", "1", "--budget", "5", "--max-time", "3s"]);
    assert_eq!(home.settled("1"), "waiting/budget");
    has(home.goal("1")["detail"].as_str().unwrap(), "of its 3s");

    let unpriced = [("REASONIX_BASE_URL", model.url.as_str()), ("REASONIX_MODEL", "local")];
    has(
        &home.rx_with(&unpriced, &["goal", "add", "spend", "--budget", "1"]).exits(1).stderr,
        "the price of env/local is unknown",
    );
}

#[test]
fn the_days_budget_counts_every_session_and_outlives_them() {
    let (model, home) = scripted([text("hello")]);
    home.configure("[daemon]\ndaily_budget = 0.0001");
    home.ok(&["run", "one"]);
    home.ok(&["session", "rm", "1"]);
    home.crash();
    has(&home.rx(&["run", "two"]).exits(1).stderr, "of today's $0.0001");
    home.ok(&["goal", "add", "three"]);
    assert_eq!((home.settled("3").as_str(), model.requests().len()), ("waiting/budget", 1));
}

#[test]
fn priority_orders_the_queue() {
    let latch = Latch::default();
    let (model, home) = scripted([complete().held_by(&latch)]);
    for (name, priority) in [("first", "0"), ("low", "-1"), ("usual", "0"), ("high", "9")] {
        home.ok(&["goal", "add", name, "--priority", priority]);
    }
    latch.open();
    home.settled("2");
    assert_eq!(
        model.requests().iter().map(ReceivedRequest::task).collect::<Vec<_>>(),
        ["first", "high", "usual", "low"]
    );
}

#[test]
fn a_schedule_is_in_the_clients_zone_and_survives_a_crash() {
    let (_model, home) = scripted([complete()]);
    let added = home
        .rx_with(&[("TZ", "JST-9")], &["goal", "add", "later", "--at", "2999-01-01 9:00", "--json"])
        .exits(0)
        .json();
    assert_eq!((&added["reason"], &added["until"]), (&json!("time"), &json!("2999-01-01T00:00:00Z")));
    home.ok(&["goal", "add", "soon", "--at", "+2s"]);
    home.crash();
    assert_eq!(home.settled("2"), "completed");
    let (due, asked) = (home.goal("2")["at"].clone(), home.events_of("2", "model_asked")[0]["time"].clone());
    let time = |value: Value| value.as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert!(time(asked) >= time(due));
    assert_eq!(home.goal("1")["state"], "queued");
    for flags in [["--at", "9"], ["--every", "often"], ["--max-time", "5"], ["--budget", "0"]] {
        home.rx(&[&["goal", "add", "bad"], &flags[..]].concat()).exits(2);
    }
    has(&home.rx(&["goal", "add", "bad", "--after", "9"]).exits(1).stderr, "there is no goal or session 9");
    has(&home.rx(&["goal", "add", "bad", "--off-peak"]).exits(1).stderr, "has no off-peak hours");
}

#[test]
fn off_peak_goals_wait_out_the_peak() {
    let (_model, home) = scripted([complete()]);
    let hour = jiff::Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC).hour();
    home.configure(&format!("off_peak = {{ factor = 0.5, peak_utc = [\"{hour}:00-{}:00\"] }}", (hour + 3) % 24));
    has(&home.rx(&["goal", "add", "cheaply", "--off-peak"]).exits(0).stderr, "queued (time): off-peak hours start at");
    home.ok(&["goal", "add", "--attach", "now"]);

    home.commit_all();
    let list = home.root.join("list.txt");
    fs::write(&list, "One\nTwo").unwrap();
    let rehearsal = home.rx(&["goal", "add", "--from", list.to_str().unwrap(), "--budget", "1", "--dry-run"]).exits(0);
    has(&rehearsal.stderr, "and save 50%, or up to $1.00");
}

#[test]
fn a_repeating_goal_never_overlaps_itself_and_stops_when_cancelled() {
    let latch = Latch::default();
    let (model, home) = served_by(ScriptedModel::attempts([
        complete().held_by(&latch),
        complete(),
        complete().held_by(&Latch::default()),
    ]));
    home.ok(&["goal", "add", "tidy", "--every", "1s"]);
    home.rx(&["goal", "wait", "1", "--timeout", "2.5"]).exits(1);
    assert_eq!(model.requests().len(), 1);
    latch.open();
    model.await_requests(3);
    home.crash();
    has(&home.ok(&["goal", "cancel", "1"]), "goal 3: abandoned");
    home.ok(&["daemon", "restart"]);
    let goals = home.rx(&["goal", "list", "--json"]).json();
    assert_eq!(
        goals.as_array().unwrap().iter().map(|goal| &goal["state"]).collect::<Vec<_>>(),
        ["completed", "completed", "abandoned"]
    );
}

#[test]
fn a_model_that_waits_for_a_time_spends_nothing_and_wakes_for_a_person() {
    let wait = |until: &str| call("wait", json!({"until": until}));
    let (model, home) = scripted([wait("+1s"), wait("+5h"), complete()]);
    home.ok(&["goal", "add", "be patient"]);
    model.await_requests(2);
    eventually("it sleeps", || home.goal("1")["reason"] == "time");
    home.crash();
    assert_eq!((&home.goal("1")["state"], model.requests().len()), (&json!("queued"), 2));
    home.ok(&["say", "1", "wake up"]);
    assert_eq!(home.settled("1"), "completed");
}

#[test]
fn a_corrected_address_reaches_a_goal_that_could_not_use_its_own() {
    let (wrong, right, home) =
        (ScriptedModel::steps([ScriptedReply::error(404, "no")]), ScriptedModel::steps([complete()]), Home::bare(RX));
    home.rx_with(&[("REASONIX_BASE_URL", &wrong.url), ("REASONIX_MODEL", "a")], &["goal", "add", "--attach", "work"])
        .exits(3);
    home.rx_with(&[("REASONIX_BASE_URL", &right.url)], &["goal", "resume", "1"]).exits(0);
    assert_eq!(home.settled("1"), "completed");
}

/// Puts a shell script on the `PATH` of the home's daemon.
fn start_with_program(home: &Home, programs: &[(&str, String)]) {
    for (name, script) in programs {
        fs::set_permissions(
            home.write(&format!("../bin/{name}"), format!("#!/bin/sh\n{script}\n")),
            fs::Permissions::from_mode(0o755),
        )
        .unwrap();
    }
    let path = format!("{}/bin:{}", home.root.display(), std::env::var("PATH").unwrap());
    home.rx_with(&[("PATH", &path)], &["daemon", "start"]).exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn people_are_told_once_of_each_wait_and_end() {
    let (_model, home) = scripted([claim("waiting", "Which <b>?"), complete()]);
    home.configure("[daemon]\nnotify_command = \"cat >> told\"");
    start_with_program(&home, &[("notify-send", "printf '%s|' \"$@\" >> desktop".into())]);
    let objective = "$(touch pwned) & \"more\"";
    let count =
        |name: &str, mark: &str| fs::read_to_string(home.user.join(name)).unwrap_or_default().matches(mark).count();
    home.rx_with(&[("DISPLAY", ":fake")], &["goal", "add", "--attach", objective]).exits(3);
    eventually("the first is told", || count("told", "\n") == 1 && count("desktop", "Goal") == 1);
    home.ok(&["say", "1", "that one"]);
    home.settled("1");
    home.ok(&["rewind", "1"]);
    home.ok(&["daemon", "restart"]);
    home.ok(&["session", "show", "1"]);
    home.ok(&["daemon", "stop"]);
    let told: Vec<Value> = home.read("../user/told").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        told,
        [
            json!({"id": "1", "objective": objective, "state": "waiting", "reason": "input", "detail": "Which <b>?"}),
            json!({"id": "1", "objective": objective, "state": "completed", "reason": null, "detail": null}),
        ]
    );
    has(&home.read("../user/desktop"), "--|Goal 1 is waiting (input)|$(touch pwned) &amp; \"more\"\nWhich &lt;b&gt;?|");
}

#[test]
fn the_machine_is_kept_awake_only_while_a_goal_is_active_or_due() {
    let latch = Latch::default();
    let (_model, home) = scripted([complete().held_by(&latch)]);
    let marks = home.root.join("awake");
    fs::create_dir(&marks).unwrap();
    let inhibitor = |words: &str| format!("mark={}/{words}; touch $mark; cat; rm $mark", marks.display());
    let programs =
        [("systemd-inhibit", "logind$1"), ("gnome-session-inhibit", "gnome$1=$2"), ("caffeinate", "macos$1")];
    start_with_program(&home, &programs.map(|(name, words)| (name, inhibitor(words))));
    let all = ["gnome--inhibit=suspend", "logind--what=idle", "logind--what=sleep", "macos-i"];
    let is_awake = || all.iter().all(|mark| marks.join(mark).exists());
    let may_sleep = || fs::read_dir(&marks).unwrap().next().is_none();

    home.ok(&["goal", "add", "next week", "--at", "+7d"]);
    home.ok(&["goal", "add", "now"]);
    eventually("sleep is held off for the active goal", is_awake);
    latch.open();
    eventually("it may sleep again", may_sleep);
    home.ok(&["goal", "add", "tonight", "--at", "+5h"]);
    eventually("sleep is held off for the due goal", is_awake);
    home.crash();
    eventually("a dead daemon holds nothing", may_sleep);
}

#[test]
fn the_list_can_be_watched() {
    let (_model, home) = scripted([claim("waiting", "Which database?")]);
    let terminal = Terminal::start(home.command(&["goal", "list", "--watch"]));
    terminal.await_text("No goals yet");
    home.ok(&["goal", "add", "migrate"]);
    terminal.await_text("goal 1: waiting (input): Which database?");
}
