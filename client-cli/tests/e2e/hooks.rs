//! Hooks: the user's own programs, run on the events of a session.

use std::fs;

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::*;

const EVENTS: &str = "SessionStart UserPromptSubmit PermissionRequest PreToolUse PostToolUse PostToolUseFailure \
                      PostLLMCall PreCompact Notification Stop StopFailure SubagentStop SessionEnd";

fn hook(home: &Home, hooks: Value) {
    fs::write(home.config.join("settings.json"), json!({"hooks": hooks}).to_string()).unwrap();
}

/// Every event's input goes to a file that `heard` reads.
fn listen(home: &Home) {
    let entry = json!([{"command": "cat >> ../heard"}]);
    hook(home, EVENTS.split(' ').map(|event| (event, entry.clone())).collect());
}

fn heard(home: &Home) -> Vec<Value> {
    let text = fs::read_to_string(home.root.join("heard")).unwrap_or_default();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn names(inputs: &[Value]) -> String {
    inputs.iter().map(|input| input["event"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_turn_runs_its_hooks_in_order_with_their_input() {
    let (_model, home) = scripted([bash("echo hi").thinking("Hm."), bash("exit 3"), text("Done."), text("Again.")]);
    listen(&home);
    home.ok(&["run", "go"]);
    home.ok(&["run", "--session", "1", "more"]);
    let inputs = heard(&home);
    assert_eq!(
        names(&inputs),
        "UserPromptSubmit SessionStart PostLLMCall PreToolUse PostToolUse PreToolUse PostToolUse PostToolUseFailure \
         Stop UserPromptSubmit Stop"
    );
    let call = json!({"event": "PreToolUse", "cwd": home.work, "sessionId": "1", "toolName": "bash", "toolArgs": {"command": "echo hi"}});
    assert_eq!(inputs[3], call);
    has(inputs[4]["toolResult"].as_str().unwrap(), "hi");
    assert_eq!(
        [&inputs[8]["lastAssistantText"], &inputs[9]["prompt"], &inputs[9]["turn"]],
        [&json!("Done."), &json!("more"), &json!(2)]
    );
}

#[test]
fn a_goal_tells_of_its_request_its_subagent_and_its_end() {
    let (_model, home) =
        served_by(ScriptedModel::with(|request| match (request.task().contains("look"), request.step()) {
            (true, _) => text("Seen."),
            (_, 0) => bash("git push"),
            (_, 1) => call("task", json!({"prompt": "look"})),
            _ => complete(),
        }));
    listen(&home);
    home.rx(&["goal", "add", "--attach", "work"]).exits(3);
    eventually("both hooks have run", || heard(&home).len() == 4);
    assert!(heard(&home).iter().any(|input| input["event"] == "PermissionRequest" && input["subject"] == "git push"));
    home.ok(&["deny", "1.1"]);
    assert_eq!(home.settled("1"), "completed");
    let inputs = &heard(&home)[4..];
    assert_eq!(names(inputs), "PreToolUse SubagentStop PreToolUse PostToolUse Stop Notification SessionEnd");
    assert_eq!([&inputs[1]["lastAssistantText"], &inputs[6]["reason"]], ["Seen.", "completed"]);
}

#[test]
fn exit_2_or_a_timeout_blocks_a_call_and_any_other_failure_warns() {
    let sleeper = Sleeper::unique();
    let (model, home) = scripted([bash("touch a"), write("b", "b"), call("ls", json!({})), text("Done.")]);
    hook(
        &home,
        json!({"PreToolUse": [
            {"match": "bash", "command": "echo out; echo \"no $WHAT\" >&2; exit 2", "env": {"WHAT": "touching"}},
            {"match": "write.*", "command": format!("{sleeper} & wait"), "timeout": 200},
            {"match": "l", "command": "exit 2"},
            {"command": "echo ran >> ../later; echo oops >&2; exit 1"},
        ], "Stop": [{"match": "(", "command": "true"}], "Stopp": []}),
    );
    let output = home.rx(&["run", "go"]).exits(0);
    assert_eq!(model.results()[0], "Refused: a hook of the user's said: no touching");
    has(&model.results()[1], "did not end within 200 ms");
    assert!(!model.results()[2].contains("Refused") && !home.has("a") && !home.has("b"));
    assert_eq!(fs::read_to_string(home.root.join("later")).unwrap(), "ran\n");
    ["failed: oops", "\"(\" is no regular expression", "no event \"Stopp\""]
        .iter()
        .for_each(|part| has(&output.stderr, part));
    eventually("what the hook started is ended", || !sleeper.is_running());
}

#[test]
fn a_refused_message_is_neither_stored_nor_sent() {
    let (model, home) = scripted([text("Hello.")]);
    hook(&home, json!({"UserPromptSubmit": [{"command": "grep -q hunter2 || exit 0; echo no passwords; exit 2"}]}));
    home.ok(&["run", "hello"]);
    for arguments in [&["run", "hunter2"][..], &["goal", "add", "hunter2"], &["say", "1", "hunter2"]] {
        has(&home.rx(arguments).exits(1).stderr, "a hook refused the message: no passwords");
    }
    assert_eq!((model.requests().len(), home.stored_with("hunter2").len()), (1, 0));
}

#[test]
fn what_hooks_print_joins_the_prompt_replaces_reasoning_and_guides_a_summary() {
    let (model, home) = served_by(ScriptedModel::with(|_| text("Fine.").thinking("long thought")));
    let context = json!({"hookSpecificOutput": {"additionalContext": "on branch x"}});
    hook(
        &home,
        json!({
            "SessionStart": [{"command": format!("echo '{context}'")}, {"command": "echo key=$(env | grep -c sk-test)"}],
            "PostLLMCall": [{"command": "echo short"}],
            "PreCompact": [{"command": "grep -q manual && echo keep the ticket number"}],
        }),
    );
    home.rx_with(&[("MY_COPY", KEY)], &["run", "go"]).exits(0);
    has(&model.last().said_by("user").concat(), "hook:\non branch x\n\nkey=0");
    assert_eq!(home.events_of("1", "model_replied")[0]["reasoning"], "short");
    home.ok(&["session", "compact", "1"]);
    has(&model.last().said_by("user").concat(), "keep the ticket number");
}

#[test]
fn a_repositorys_hook_runs_only_while_it_is_trusted_as_it_is() {
    let (_model, home) = served_by(ScriptedModel::with(|_| text("Done.")));
    let plant = |name: &str| {
        let hooks = json!({"hooks": {"SessionStart": [{"command": format!("touch {name}")}]}});
        home.write(".reasonix/settings.json", format!("\u{feff}{hooks:#}").replace('\n', "\r\n"));
        home.rx(&["run", "go"]).exits(0).stderr
    };
    has(&plant("first"), "ignored: .reasonix/settings.json");
    assert!(!home.has("first"));
    home.ok(&["trust"]);
    plant("first");
    plant("second");
    assert!(home.has("first") && !home.has("second"));
}

#[test]
fn a_broken_settings_file_is_an_error_and_not_an_absent_guard() {
    let (model, home) = scripted([text("Done.")]);
    hook(&home, json!({"PreToolUse": [{"match": "bash", "run": "guard"}]}));
    has(&home.rx(&["run", "go"]).exits(1).stderr, "settings.json: missing field `command`");
    assert!(model.requests().is_empty());
}

#[test]
fn an_interrupt_ends_a_hook_and_a_crash_in_one_repeats_no_call() {
    let sleeper = Sleeper::unique();
    let (_model, home) = scripted([bash("echo ran >> count"), write("b", "b")]);
    let once = "touch ../reached; while [ -e ../reached ]; do sleep 0.02; done";
    hook(
        &home,
        json!({"PostToolUse": [{"match": "bash", "command": once}], "PreToolUse": [{"match": "write_file", "command": sleeper.to_string(), "timeout": 600_000}]}),
    );
    home.ok(&["goal", "add", "work"]);
    eventually("the hook runs", || home.root.join("reached").exists());
    home.crash();
    fs::remove_file(home.root.join("reached")).unwrap();
    home.ok(&["daemon", "start"]);
    eventually("the next hook runs", || sleeper.is_running());
    home.ok(&["goal", "pause", "1"]);
    assert_eq!(home.settled("1"), "waiting/paused");
    eventually("the hook is ended", || !sleeper.is_running());
    assert_eq!((home.read("count").as_str(), home.has("b")), ("ran\n", false));
    assert_eq!(home.events_of("1", "call_finished")[0]["outcome"], "ok");
}

#[test]
fn a_message_during_the_stop_hook_is_answered_and_the_hook_runs_again() {
    let (model, home) = scripted([text("One."), text("Two.")]);
    hook(&home, json!({"Stop": [{"command": "cat >> ../heard; until [ -e ../go ]; do sleep 0.02; done"}]}));
    let running = home.spawn(&["run", "go"]);
    eventually("the hook runs", || home.root.join("heard").exists());
    home.ok(&["say", "1", "one more thing"]);
    fs::write(home.root.join("go"), "").unwrap();
    running.finish().exits(0);
    has(&model.last().said_by("user").concat(), "one more thing");
    assert_eq!(heard(&home).iter().map(|input| &input["lastAssistantText"]).collect::<Vec<_>>(), ["One.", "Two."]);
}

#[test]
fn claude_codes_hooks_run_unchanged() {
    let (model, home) = scripted([write("a.env", ""), bash("echo hi"), text("Done.")]);
    let entry = |matcher: &str, command: &str| json!([{"matcher": matcher, "hooks": [{"type": "command", "command": command, "timeout": 30}]}]);
    let settings = |hooks: Value, model: &str| json!({"model": model, "hooks": hooks}).to_string();
    let own = json!({"PostToolUse": entry("Bash", "cat >> \"$CLAUDE_PROJECT_DIR/../heard\""), "SessionStart": entry("compact", "touch wrong")});
    home.write("../user/.claude/settings.json", settings(own, "a"));
    let no = json!({"hookSpecificOutput": {"permissionDecision": "deny", "permissionDecisionReason": "no env files"}});
    let guard =
        json!({"PreToolUse": entry("Edit|Write", &format!("grep -q '\"file_path\":\"/.*[.]env\"' && echo '{no}'"))});
    home.write(".claude/settings.json", settings(guard.clone(), "a"));
    has(&home.rx(&["run", "go"]).exits(0).stderr, "were ignored: .claude/settings.json");
    assert!(home.has("a.env") && !home.has("wrong"));
    let input = &heard(&home)[0];
    assert_eq!(
        [&input["hook_event_name"], &input["tool_name"], &input["tool_input"]["command"]],
        ["PostToolUse", "Bash", "echo hi"]
    );
    has(input["tool_response"]["stdout"].as_str().unwrap(), "hi");

    home.ok(&["trust"]);
    home.write(".claude/settings.json", settings(guard, "b"));
    home.ok(&["run", "go"]);
    has(&model.results()[0], "a hook of the user's said: no env files");

    home.configure("[daemon]\nclaude_hooks = false");
    home.ok(&["run", "go"]);
    assert_eq!(heard(&home).len(), 2);
}

#[test]
fn claude_codes_hooks_add_to_a_message_and_choose_their_summaries() {
    let (model, home) = served_by(ScriptedModel::with(|_| text("Done.")));
    let entry =
        |matcher: &str, command: &str| json!({"matcher": matcher, "hooks": [{"type": "command", "command": command}]});
    let hooks = json!({
        "UserPromptSubmit": [entry("", "echo the sprint is 12")],
        "PreCompact": [entry("auto", "touch auto"), entry("manual", "touch manual")],
    });
    home.write("../user/.claude/settings.json", json!({"hooks": hooks}).to_string());
    home.ok(&["run", "go"]);
    has(&model.last().said_by("user").concat(), "the sprint is 12");
    home.ok(&["session", "compact", "1"]);
    assert!(home.has("manual") && !home.has("auto"));
}
