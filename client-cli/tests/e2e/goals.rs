//! A goal's life: it outlives its terminal and its daemon, and people can steer it.

use reasonix_testkit::*;
use rustix::process::Signal;
use serde_json::json;

use crate::*;

#[test]
fn a_goal_outlives_its_terminal_and_its_daemon() {
    let sleeper = Sleeper::unique();
    let model = ScriptedModel::steps([
        text("Starting.").and(write("auth.rs", "fn login() {}\n")),
        bash(format!("echo ran >> count; echo working; {sleeper}")),
        text("Carrying on.").and(complete()),
    ]);
    let home = Home::bare(RX);
    let env = [("REASONIX_BASE_URL", model.url.as_str()), ("REASONIX_MODEL", "local")];
    assert_eq!(home.rx_with(&env, &["goal", "add", "refactor auth"]).exits(0).stdout, "1\n");

    let first = home.spawn(&["attach"]);
    first.await_stdout("• bash");
    first.signal(Signal::HUP);
    assert_eq!(first.finish().code, -1);
    let (plain, json) = (home.spawn(&["attach"]), home.spawn(&["attach", "--json"]));
    plain.await_stdout("• bash");
    json.await_stdout("echo working");
    eventually("the command runs", || sleeper.is_running());

    home.crash();
    home.rx(&["goal", "wait", "1"]).exits(0);
    eventually("the command has ended with its daemon", || !sleeper.is_running());
    assert_eq!(home.read("count"), "ran\n");
    has(&model.results()[1], "Outcome unknown");

    let plain = plain.finish().exits(0).stdout;
    assert_eq!((plain.matches("Starting.").count(), plain.matches("Carrying on.").count()), (1, 1), "{plain}");
    let followed = json.finish().exits(0).json_lines();
    assert!(is_gapless(&followed));
    assert_eq!(followed.last(), home.events("1").last());

    let goal = home.goal("1");
    let expected = json!({"id": "1", "objective": "refactor auth", "workspace": home.work, "state": "completed",
        "reason": null, "summary": "All done.", "verified": null, "steps": 3, "cost": null});
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(goal.get(key), Some(value), "{key}");
    }
    assert_eq!(goal["changed_files"], json!(["auth.rs", "count"]), "what the lost command changed is known too");
}

#[test]
fn many_goals_run_at_once_up_to_the_limit() {
    let latch = Latch::default();
    let (model, home) = scripted([complete().held_by(&latch)]);
    home.configure("[daemon]\nmax_active_goals = 3");
    for name in ["a", "b", "c", "d", "e"] {
        let folder = home.root.join(name);
        std::fs::create_dir(&folder).unwrap();
        RunningProcess::start(home.command(&["goal", "add", name]).current_dir(folder)).finish().exits(0);
    }
    model.await_requests(3);
    let goals = home.rx(&["goal", "list", "--json"]).json();
    let reasons: Vec<_> = goals.as_array().unwrap().iter().map(|goal| goal["reason"].as_str()).collect();
    assert_eq!(reasons, [None, None, None, Some("slot"), Some("slot")]);
    has(&home.rx(&["attach"]).exits(2).stderr, "several goals are running: 1, 2, 3, 4, 5");

    home.ok(&["goal", "pause", "1"]);
    model.await_requests(4);
    assert_eq!(model.last().task(), "d");
    latch.open();
    assert_eq!(
        ["1", "2", "3", "4", "5"].map(|id| home.settled(id)),
        ["waiting/paused", "completed", "completed", "completed", "completed"]
    );
}

#[test]
fn pause_ends_the_command_and_holds_across_a_crash() {
    let sleeper = Sleeper::unique();
    let (model, home) = scripted([bash(&sleeper), complete()]);
    home.ok(&["goal", "add", "work"]);
    eventually("the command runs", || sleeper.is_running());
    has(&home.ok(&["goal", "pause", "1"]), "waiting (paused)");
    assert!(!sleeper.is_running());
    home.crash();
    home.rx(&["goal", "wait", "1"]).exits(3);
    home.rx(&["attach", "1"]).exits(3);
    assert_eq!(model.requests().len(), 1);

    home.ok(&["goal", "resume", "1"]);
    home.rx(&["goal", "wait", "1"]).exits(0);
    has(&model.results()[0], "interrupted");
}

#[test]
fn cancel_is_for_good() {
    let (model, home) = scripted([write("late", "x").held_by(&Latch::default())]);
    home.ok(&["goal", "add", "work"]);
    model.await_requests(1);
    has(&home.rx(&["goal", "wait", "1", "--timeout", "0.1"]).exits(1).stderr, "timed out: goal 1 is still active");
    has(&home.rx(&["session", "rm", "1"]).exits(1).stderr, "rx goal cancel 1");
    home.ok(&["goal", "cancel", "1"]);
    home.ok(&["goal", "cancel", "1"]);
    home.rx(&["goal", "wait", "1"]).exits(1);
    for order in [&["goal", "resume", "1"][..], &["goal", "pause", "1"], &["say", "1", "hello"]] {
        has(&home.rx(order).exits(1).stderr, "goal 1 is abandoned");
    }
    assert!(!home.has("late"));
}

#[test]
fn a_question_waits_for_its_answer_and_a_completed_goal_reopens() {
    let (model, home) = scripted([claim("waiting", "Which database?"), complete(), write("b", "b"), complete()]);
    home.ok(&["goal", "add", "migrate"]);
    assert_eq!(home.settled("1"), "waiting/input");
    assert_eq!(home.goal("1")["detail"], "Which database?");
    home.ok(&["say", "1", "Postgres"]);
    assert_eq!(home.settled("1"), "completed");
    home.ok(&["say", "1", "One", "more", "thing"]);
    assert_eq!(home.settled("1"), "completed");
    assert!(home.has("b"));
    assert_eq!(model.last().said_by("user")[1..], ["Postgres", "One more thing"]);
}

#[test]
fn words_that_cross_a_claim_of_completion_still_reach_the_model() {
    let latch = Latch::default();
    let (model, home) = scripted([complete().held_by(&latch), write("also", "x"), complete()]);
    home.ok(&["goal", "add", "work"]);
    model.await_requests(1);
    home.ok(&["say", "1", "Also do this"]);
    latch.open();
    assert_eq!(home.settled("1"), "completed");
    assert!(home.has("also"));
    let roles: Vec<_> = model.requests()[1].messages().iter().map(|message| message["role"].clone()).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "user"]);
}

#[test]
fn words_alone_do_not_end_a_goal() {
    let (model, home) = scripted([text("I am done."), claim("abandoned", "It cannot be done.")]);
    has(&home.rx(&["goal", "add", "--attach", "work"]).exits(1).stdout, "abandoned");
    has(&model.last().said_by("user")[1], "update_goal");
}

#[test]
fn the_step_limit_is_a_cap_that_resume_can_raise() {
    let (model, home) = served_by(ScriptedModel::with(|request| bash(format!("echo {}", request.step()))));
    home.ok(&["goal", "add", "count", "--max-steps", "3"]);
    assert_eq!((home.settled("1").as_str(), model.requests().len()), ("waiting/budget", 3));
    has(&home.rx(&["goal", "resume", "1"]).exits(1).stderr, "--max-steps");
    home.ok(&["goal", "resume", "1", "--max-steps", "5"]);
    assert_eq!((home.settled("1").as_str(), model.requests().len()), ("waiting/budget", 5));
}

#[test]
fn cost_is_the_reported_usage_at_the_configured_price() {
    let (model, home) = scripted([read("a"), complete()]);
    home.ok(&["goal", "add", "--attach", "work"]);
    let tokens = model.requests().into_iter().map(|request| request.raw.len() / 4);
    let dollars: f64 =
        tokens.map(|all| (all / 2) as f64 * 0.006 + (all - all / 2) as f64 * 0.30 + 20.0 * 1.20).sum::<f64>() / 1e6;
    let cost = &home.goal("1")["cost"];
    assert!((cost["amount"].as_f64().unwrap() - dollars).abs() < 1e-12, "{cost} against {dollars}");
    assert_eq!(cost["currency"], "USD");
}
