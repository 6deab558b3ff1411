//! A restriction that is misspelled, written for another agent or unable to run still holds.

use std::fs;

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

#[test]
fn a_slip_in_a_guard_table_starts_no_work() {
    let (model, home) = scripted([text("done")]);
    home.write("reasonix.toml", "[sandbox]\nnetwrok = false\n");
    has(
        &home.rx(&["run", "work"]).exits(1).stderr,
        "reasonix.toml, line 2: [sandbox] has no key `netwrok`; did you mean `network`?",
    );
    assert!(model.requests().is_empty());
}

#[test]
fn claude_codes_restrictions_are_obeyed_without_trust() {
    let settings = json!({
        "permissions": {"allow": ["Bash(git push:*)"], "deny": ["Read(./private/**)", "Write(*.lock)", "Bash(make *)"], "ask": ["Bash(date)"], "disableBypassPermissionsMode": "disable"},
        "sandbox": {"allowUnsandboxedCommands": false, "filesystem": {"denyRead": ["./vault"]}},
    });
    let (model, home) = scripted([
        read("private/a"),
        bash("cat ./private/a"),
        write("deep/x.lock", ""),
        bash("make all"),
        call("bash", json!({"command": "true", "outside_sandbox": "because"})),
        bash("date"),
        bash("git push"),
        bash("cp vault/a copy"),
        text("done"),
    ]);
    home.write(".claude/settings.json", settings.to_string());
    home.write("private/a", "canary");
    home.write("vault/a", "canary");
    home.ok(&["run", "work", "--permission-mode", "danger-full-access"]);
    let results = model.results();
    results[..5].iter().for_each(|result| has(result, "the deny rule"));
    results[5..7].iter().for_each(|result| has(result, "this needs approval"));
    assert!(!home.has("copy"));

    home.write(".claude/settings.json", r#"{"permissions": {"deny": ["Bash",]}}"#);
    has(&home.rx(&["run", "work"]).exits(1).stderr, "settings.json: trailing comma");
}

#[test]
fn a_profiles_limits_are_obeyed() {
    let (model, home) =
        served_by(ScriptedModel::with(|request| match (request.task().starts_with("work"), request.step()) {
            (true, 0) => call("task", json!({"prompt": "look", "profile": "looker"})),
            (false, 0) => bash("git status; touch one").and(bash("git --version")).and(bash("git init two")),
            _ => text("done"),
        }));
    home.write(
        ".claude/agents/looker.md",
        "---\ndescription: Looks\ntools: Read, Bash(git *)\ndisallowedTools: Bash(git init *)\n---\nLook.",
    );
    home.ok(&["run", "work"]);
    assert!(!home.has("one") && !home.has("two"));
    assert!(model.requests().iter().any(|request| request.said_by("tool").concat().contains("git version")));
}

fn guarded_by(hook: Value) -> impl FnOnce(&Home) {
    move |home| {
        fs::write(home.config.join("settings.json"), json!({"hooks": {"PreToolUse": [hook]}}).to_string()).unwrap()
    }
}

#[test]
fn a_guard_that_cannot_run_blocks() {
    for hook in [
        json!({"command": "no-such-guard"}),
        json!({"command": "kill -9 $$"}),
        json!({"command": "true", "cwd": "gone"}),
        json!({"command": "true", "match": "(?!x)"}),
        json!({"matcher": "Bash", "hooks": [{"type": "prompt", "prompt": "Is it safe?"}]}),
    ] {
        let (home, results) = play(guarded_by(hook), [bash("touch ran")]);
        assert!(!home.has("ran") && results[0].contains("a hook of the user's said"), "{results:?}");
    }
}

#[test]
fn the_model_cannot_take_a_trusted_guard_away() {
    let (model, home) = scripted([
        write(".reasonix/settings.json", "{}"),
        write("guard.sh", ""),
        bash(": > guard.sh; : > .reasonix/settings.json"),
        bash("touch forbidden"),
        text("done"),
    ]);
    let hooks = json!({"hooks": {"PreToolUse": [{"command": "sh guard.sh"}]}}).to_string();
    home.write(".reasonix/settings.json", &hooks);
    home.write("guard.sh", "! grep -q forbidden || exit 2");
    home.ok(&["trust"]);
    home.ok(&["run", "work"]);
    model.results()[..2].iter().for_each(|result| has(result, "this needs approval"));
    assert!(!home.has("forbidden") && home.read(".reasonix/settings.json") == hooks);

    // However the settings have come to change, the calls now wait.
    home.write(".reasonix/settings.json", "{}");
    home.ok(&["run", "work"]);
    has(&model.results()[3], "its guard hooks no longer run");
    assert!(!home.has("forbidden"));
}

#[test]
fn always_holds_in_one_workspace_unless_asked_otherwise() {
    let (_model, home) = scripted([bash("git clean -n"), complete()]);
    let other = home.root.join("other");
    fs::create_dir(&other).unwrap();
    let add_in =
        |folder: &std::path::Path| home.settled(&home.ok(&["goal", "add", "work", "--dir", folder.to_str().unwrap()]));
    assert_eq!(add_in(&home.work), "waiting/approval");
    home.ok(&["approve", "1.1", "--always"]);
    assert_eq!([add_in(&home.work), add_in(&other)], ["completed", "waiting/approval"]);
    home.ok(&["approve", "3.1", "--always", "--everywhere"]);
    assert_eq!(add_in(&other), "completed");
    has(
        &fs::read_to_string(home.config.join("config.toml")).unwrap(),
        "[permissions]\nallow = [\"Bash=git clean -n\"]",
    );
}

#[test]
fn a_hook_ends_with_the_daemon() {
    let (_model, home) = scripted([bash("true"), complete()]);
    let sleeper = Sleeper::unique();
    guarded_by(json!({"command": format!("{sleeper} & wait"), "timeout": 600_000}))(&home);
    home.ok(&["goal", "add", "work"]);
    eventually("the hook runs", || sleeper.is_running());
    home.crash();
    eventually("the hook is gone", || !sleeper.is_running());
}

#[test]
fn a_notification_that_a_crash_cut_short_is_sent_again() {
    let (_model, home) = scripted([complete()]);
    home.configure("[daemon]\nnotify_command = 'if mkdir first; then until test -e over; do sleep 0.05; done; else cat >> told; fi'");
    home.ok(&["goal", "add", "work"]);
    eventually("the first is under way", || home.user.join("first").exists());
    home.crash();
    fs::write(home.user.join("over"), "").unwrap();
    home.ok(&["daemon", "start"]);
    eventually("it is sent", || {
        fs::read_to_string(home.user.join("told")).is_ok_and(|told| told.contains("completed"))
    });
    eventually("it is owed no longer", || !home.data().join("notify/1").exists());
}
