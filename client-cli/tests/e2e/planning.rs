//! Plan mode, and a planner beside an executor.

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

#[test]
fn plan_mode_changes_nothing_until_a_plan_is_approved() {
    let attempts = write("a", "early")
        .and(bash("touch b"))
        .and(call("bash", json!({"command": "touch c", "outside_sandbox": "please"})));
    let (model, home) =
        scripted([attempts, text("1. Write a."), text("1. Write a, twice."), write("a", "done"), complete()]);
    home.ok(&["goal", "add", "--plan", "work"]);
    assert_eq!(home.settled("1"), "waiting/approval");
    home.crash();
    let inbox = home.rx(&["inbox", "--json"]).json();
    assert_eq!([&inbox[0]["id"], &inbox[0]["kind"], &inbox[0]["detail"]], ["1.1", "plan", "1. Write a."]);
    home.ok(&["say", "1", "twice, please"]);
    assert_eq!(home.settled("1"), "waiting/approval");
    assert!(!home.has("a") && !home.has("b") && !home.has("c"));
    home.ok(&["approve", "1.2"]);
    assert_eq!((home.settled("1"), home.read("a")), ("completed".into(), "done".into()));
    assert!(model.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));
}

#[test]
fn a_refused_plan_ends_the_work_and_a_claim_cannot_skip_the_plan() {
    let (model, home) = scripted([claim("completed", "Do it so.")]);
    home.rx(&["goal", "add", "--plan", "--attach", "work"]).exits(3);
    home.ok(&["deny", "1.1"]);
    assert_eq!((home.settled("1").as_str(), model.requests().len()), ("abandoned", 1));
}

#[test]
fn rx_run_prints_a_plan_or_asks_about_it() {
    let (_model, home) = scripted([text("The plan."), write("a", "x"), text("Done.")]);
    assert_eq!(home.rx(&["run", "--plan", "go"]).exits(3).stdout, "The plan.\n");
    home.ok(&["deny", "1.1", "not now"]);
    home.rx(&["run", "--session", "1", "try again"]).exits(3);
    assert!(!home.has("a"), "a refusal does not lift plan mode");
    let mut terminal = Terminal::start(home.command(&["run", "--plan", "go"]));
    terminal.await_text("Carry this plan out?");
    assert!(!home.has("a"));
    terminal.type_line("y");
    assert_eq!((terminal.exit_code(), home.has("a")), (Some(0), true));
}

fn with_planner(executor: &ScriptedModel, planner: &ScriptedModel, more: &str) -> Home {
    let home = Home::new(RX, executor);
    home.add_provider("big", planner, &format!("[agent]\nplanner_model = \"big\"\n{more}"));
    home
}

#[test]
fn planner_and_executor_each_keep_a_prompt_that_only_grows() {
    let planner = ScriptedModel::steps([
        read("notes").and(write("planted", "x")),
        text("PLAN ONE"),
        text("PLAN TWO"),
        text("PLAN THREE"),
    ]);
    let attempt = |nth: u8| write("try", &nth.to_string()).and(claim("completed", "I tried."));
    let ask = call("task", json!({"profile": "planner", "prompt": "I am stuck."}));
    let executor = ScriptedModel::steps([
        bash("echo EXECUTOR$((6*7))"),
        ask,
        attempt(1),
        attempt(2),
        attempt(3),
        write("ok", "").and(complete()),
    ]);
    let home = with_planner(&executor, &planner, "");
    home.write("notes", "PLANNER'S READING");
    home.ok(&["goal", "add", "--attach", "--verify", "ls ok", "the objective"]);

    for model in [&planner, &executor] {
        assert!(model.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));
    }
    let (told, heard) = (planner.last().said_by("user"), executor.last().raw);
    assert_eq!((planner.requests().len(), told.len(), home.has("planted")), (4, 3, false));
    ["the objective", "I am stuck.", "keeps failing"].iter().zip(&told).for_each(|(part, message)| has(message, part));
    assert!(["PLAN ONE", "PLAN TWO", "PLAN THREE"].iter().all(|plan| heard.contains(plan)));
    assert!(!heard.contains("PLANNER'S READING") && !planner.last().raw.contains("EXECUTOR42"));

    let bill = home.rx(&["cost", "1", "--json"]).json();
    let split: Vec<_> =
        bill["models"].as_array().unwrap().iter().map(|line| json!([line["name"], line["requests"]])).collect();
    assert_eq!(json!(split), json!([["big/big", 4], ["m/scripted", 6]]));
    let amount = |of: &Value| (of["cost"]["amount"].as_f64().unwrap() * 1e9).round();
    assert_eq!(amount(&bill), amount(&home.goal("1")));
}

#[test]
fn a_planner_that_fails_does_not_stop_the_work() {
    for status in [401, 503] {
        let (executor, planner) =
            (ScriptedModel::steps([complete()]), ScriptedModel::steps([ScriptedReply::error(status, "no")]));
        with_planner(&executor, &planner, "").ok(&["goal", "add", "--attach", "work"]);
        has(&executor.last().raw, "The planner gave no plan");
    }
}

fn triaging() -> ScriptedModel {
    ScriptedModel::with(|request| match request.body["tools"].is_null() {
        true => text(if request.task() == "hard" { "Yes." } else { "no" }),
        false => text("words"),
    })
}

#[test]
fn auto_plan_lets_a_short_request_decide() {
    let (executor, planner) = (triaging(), ScriptedModel::steps([text("A PLAN")]));
    let home = with_planner(&executor, &planner, "auto_plan = \"on\"");
    home.ok(&["run", "easy"]);
    assert_eq!((planner.requests().len(), executor.requests()[0].raw.len() < 1000), (0, true));
    home.ok(&["run", "--session", "1", "hard"]);
    has(&executor.last().raw, "A PLAN");

    let (_model, home) = served_by(triaging());
    home.configure("[agent]\nauto_plan = true");
    home.ok(&["goal", "add", "hard"]);
    assert_eq!(home.settled("1"), "waiting/approval");
}
