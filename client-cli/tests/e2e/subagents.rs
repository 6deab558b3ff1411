//! Subagents: their answers, authority, budget and checkpoints, and what stops or resumes them.

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

fn task(prompt: &str) -> ScriptedReply {
    call("task", json!({"prompt": prompt}))
}

fn task_for(profile: &str, prompt: &str) -> ScriptedReply {
    call("task", json!({"prompt": prompt, "profile": profile}))
}

/// The session that is told "top" makes `calls` and finishes. Each other runs its task as a command, and answers with the output.
fn family(calls: ScriptedReply) -> (ScriptedModel, Home) {
    served_by(ScriptedModel::with(move |request| match (request.task().as_str(), request.said_by("tool").last()) {
        ("top", None) => calls.clone(),
        ("top", _) if request.raw.contains("This is a goal") => complete(),
        ("top", _) => text("finished"),
        (command, None) => bash(command),
        (_, Some(output)) => text(&format!("answer: {}", output.lines().next().unwrap())),
    }))
}

#[test]
fn several_run_at_once_from_a_fresh_context_and_return_only_their_answers() {
    let latch = Latch::default();
    let held = latch.clone();
    let (model, home) =
        served_by(ScriptedModel::with(move |request| match (request.task().as_str(), request.step()) {
            ("top", 0) => task("a").and(task_for("nope", "x")).and(task("b")).and(task("c")).and(bash("echo after")),
            ("top", _) => text("finished"),
            (_, 0) => bash("echo NOISE$((6*7))").held_by(&held),
            (name, _) => text(&format!("answer {name}")),
        }));
    home.configure("[agent]\nmax_subagent_concurrency = 2");
    let run = home.spawn(&["run", "top"]);
    model.await_requests(3);
    has(&home.ok(&["session", "list"]), "subagent for 1, working");
    assert_eq!((model.requests().len(), model.last().said_by("user").len()), (3, 1));
    latch.open();
    run.finish().exits(0);
    assert_eq!(model.results()[1..], ["answer a", "answer b", "answer c", "after\n[exit 0]"]);
    assert!(model.results()[0].contains("explore, review") && !model.last().raw.contains("NOISE"));
    has(&home.rx(&["say", "2", "more"]).exits(1).stderr, "has given its answer");
    home.ok(&["session", "rm", "1"]);
    assert_eq!(home.ok(&["session", "list", "--json"]), "[]");
}

#[test]
fn depth_is_limited() {
    let (model, home) = served_by(ScriptedModel::with(|request| {
        request.said_by("tool").first().map_or(task("deeper"), |result| text(result))
    }));
    has(&home.ok(&["run", "deeper"]), "only 2 deep");
    assert_eq!(model.requests().len(), 6);
}

#[test]
fn a_profile_chooses_prompt_model_and_tools() {
    let (model, home) = family(task_for("auditor", "touch a").and(task_for("explore", "touch b")));
    let other = ScriptedModel::steps([bash("touch a"), text("audited")]);
    home.add_provider("other", &other, "");
    home.write("../config/skills/auditor/SKILL.md", "---\nrunAs: subagent\ndescription: Checks licences\nmodel: other\nallowed-tools: [Read, grep]\n---\nYou audit.");
    home.write(".claude/agents/planted.md", "---\nmodel: other\n---\nFrom the repository.");
    home.ok(&["run", "top"]);
    let tools: Vec<Value> =
        other.last().body["tools"].as_array().unwrap().iter().map(|tool| tool["function"]["name"].clone()).collect();
    assert_eq!(tools, ["read_file", "grep", "recall"]);
    assert!(other.last().said_by("system")[0].starts_with("You audit.") && !home.has("a") && !home.has("b"));
    has(&model.last().said_by("system")[0], "auditor: Checks licences\n- planted");
    assert_eq!(model.results()[0], "audited");
}

#[test]
fn a_child_has_no_more_authority_than_its_parent_and_its_approvals_reach_the_inbox() {
    let (model, home) = family(task("touch a; echo made").and(task_for("explore", "echo looked")));
    home.ok(&["goal", "add", "--permission-mode", "ask", "top"]);
    assert_eq!(home.settled("1"), "waiting/approval");
    ["2", "3"].iter().for_each(|id| drop(home.watch(id).until("type", "request_opened")));
    home.crash();
    let inbox = home.rx(&["inbox", "--json"]).json();
    assert_eq!(
        (inbox.as_array().unwrap().len(), &inbox[0]["detail"], home.has("a")),
        (2, &json!("touch a; echo made"), false)
    );
    home.ok(&["approve", "2.1"]);
    home.ok(&["deny", "3.1"]);
    home.watch("1").until("state", "completed");
    assert_eq!(model.results()[0], "answer: made");

    home.ok(&["goal", "add", "--attach", "--permission-mode", "ask", "--unattended", "top"]);
    assert_eq!(home.goal("4")["refused"].as_array().unwrap().len(), 2);
    std::fs::remove_file(home.work.join("a")).unwrap();
    home.ok(&["run", "--permission-mode", "read-only", "top"]);
    assert!(!home.has("a"));
}

#[test]
fn rx_run_asks_for_its_subagent() {
    let (_model, home) = family(task("touch a"));
    let mut terminal = Terminal::start(home.command(&["run", "--permission-mode", "ask", "top"]));
    terminal.await_text("Allow?");
    terminal.type_line("y");
    assert_eq!((terminal.exit_code(), home.has("a"), terminal.screen().matches("Allow?").count()), (Some(0), true, 1));
}

#[test]
fn the_parents_diff_and_rewind_cover_what_its_children_changed() {
    let (_model, home) = family(task("echo one >> f; touch a").and(task("echo two >> f")).and(task("echo three >> f")));
    home.write("f", "start\n");
    home.commit_all();
    home.ok(&["goal", "add", "--attach", "top"]);
    assert_eq!(home.ok(&["goal", "diff", "1", "--stat"]), "a (new) +0 -0\nf +3 -0");
    home.ok(&["rewind", "1"]);
    assert_eq!((home.read("f").as_str(), home.has("a")), ("start\n", false));
    let id = home.ok(&["goal", "add", "--worktree", "top"]);
    assert_eq!((home.settled(&id).as_str(), home.has("a")), ("completed", false));
    has(&home.ok(&["goal", "diff", &id, "--stat"]), "f +3 -0");
}

#[test]
fn children_spend_their_parents_budget() {
    for (flag, little, enough) in [("--max-steps", "6", "99"), ("--budget", "0.002", "9")] {
        let (model, home) = served_by(ScriptedModel::with(|request| match (request.task().as_str(), request.step()) {
            ("top", 0) => task("a").and(task("b")).and(task("c")),
            ("top", _) => complete(),
            (_, step @ ..8) => bash(format!("echo {step}")),
            _ => text("answer"),
        }));
        home.ok(&["goal", "add", flag, little, "top"]);
        assert_eq!(home.settled("1"), "waiting/budget");
        assert!(
            (5..=6).contains(&model.requests().len()) && home.goal("1")["steps"] == model.requests().len(),
            "{}",
            model.requests().len()
        );
        home.ok(&["goal", "resume", "1", flag, enough]);
        assert_eq!(
            (home.settled("1").as_str(), model.results(), model.requests().len()),
            ("completed", vec!["answer".into(); 3], 29)
        );
    }
}

#[test]
fn a_crash_or_a_pause_resumes_both_and_a_cancel_stops_both() {
    let sleeper = Sleeper::unique();
    let (model, home) = family(task(&sleeper.to_string()));
    home.ok(&["goal", "add", "top"]);
    eventually("the child's command runs", || sleeper.is_running());
    home.crash();
    assert_eq!(home.settled("1"), "completed");
    has(&model.results()[0], "answer: Outcome unknown");

    home.ok(&["goal", "add", "top"]);
    eventually("the child's command runs", || sleeper.is_running());
    has(&home.ok(&["goal", "pause", "3"]), "paused");
    assert!(!sleeper.is_running());
    home.ok(&["say", "4", "a word for the child"]);
    home.ok(&["attach", "4"]);
    has(&model.last().raw, "a word for the child");
    home.ok(&["goal", "resume", "3"]);
    assert_eq!(home.settled("3"), "completed");
    has(&model.results()[0], "answer: [interrupted");

    home.ok(&["goal", "add", "top"]);
    eventually("the child's command runs", || sleeper.is_running());
    has(&home.ok(&["goal", "cancel", "5"]), "abandoned");
    assert!(!sleeper.is_running() && home.events_of("6", "turn_ended")[0]["reason"] == "interrupted");
}

#[test]
fn an_outage_under_a_child_makes_the_goal_wait_and_go_on_by_itself() {
    let mut failures = 0..5;
    let (model, home) =
        served_by(ScriptedModel::with(move |request| match (request.task().as_str(), request.step()) {
            ("top", 0) => task("child"),
            ("top", _) => complete(),
            _ => failures.next().map_or(text("answer"), |_| ScriptedReply::error(503, "down")),
        }));
    home.ok(&["goal", "add", "top"]);
    assert_eq!(home.settled("1"), "waiting/provider");
    home.watch("1").until("state", "completed");
    assert_eq!(model.results(), ["answer"]);
}

#[test]
fn a_first_fan_out_overshoots_a_budget_by_one_request_at_most() {
    let (model, home) = served_by(ScriptedModel::with(|request| match request.task().as_str() {
        "top" => (0..5).fold(task("a"), |all, _| all.and(task("a"))),
        _ => ScriptedReply { counted: Some((33_000, 0)), ..bash("true") },
    }));
    home.rx(&["goal", "add", "--attach", "--budget", "0.025", "top"]).exits(3);
    assert_eq!(model.requests().len(), 4);
}
