//! Facts that outlive a session.

use std::fs;

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

#[test]
fn a_later_session_has_the_index_and_recalls_a_fact_dated_and_doubted() {
    let (model, home) = served_by(ScriptedModel::with(|request| match (request.task().as_str(), request.step()) {
        ("learn", 0) => call(
            "remember",
            json!({"description": "How to test: the short way", "body": format!("Run just check with {KEY}."), "name": "../Testing"}),
        ),
        ("use", 0) => call("recall", json!({"ref": "memory/testing"}))
            .and(call("recall", json!({"query": "JUST CHECK"})))
            .and(call("forget", json!({"name": "testing"}))),
        _ => text("ok"),
    }));
    home.ok(&["run", "learn"]);
    home.ok(&["memory", "add", "--global", "--pin", "用中文回答"]);
    let facts = home.rx(&["memory", "--json"]).exits(0).json();
    let slug = home.work.to_str().unwrap().replace('/', "-");
    assert_eq!(facts[0]["path"], home.config.join(format!("projects/{slug}/memory/testing.md")).to_str().unwrap());

    home.ok(&["run", "use"]);
    let system = model.last().said_by("system").concat();
    assert!(
        system.contains("How to test: the short way")
            && system.contains("用中文回答")
            && !system.contains("just check")
    );
    has(&model.results()[0], &format!("Saved on {}. It may be stale", facts[0]["saved"].as_str().unwrap()));
    has(&model.results()[0], "Run just check with [provider key].");
    has(&model.results()[1], "ref memory/testing");
    assert_eq!(home.ok(&["memory", "list"]).lines().count(), 2);

    let mut elsewhere = home.command(&["run", "other"]);
    RunningProcess::start(elsewhere.current_dir(&home.user)).finish().exits(0);
    has(&model.last().raw, "用中文回答");
}

#[test]
fn a_read_only_session_remembers_nothing() {
    let (model, home) = scripted([call("remember", json!({"description": "d", "body": "b"})), text("ok")]);
    home.ok(&["run", "--permission-mode", "read-only", "go"]);
    has(&model.results()[0], "read-only");
    assert_eq!(home.ok(&["memory", "--json"]), "[]");
}

#[test]
fn reasonixs_facts_are_read_and_never_written() {
    let (_model, home) = scripted([text("ok")]);
    let theirs = "---\r\nname: style\r\ndescription: Tabs: always\r\nkeywords: [a]\r\n---\r\nUse tabs.\r\n";
    let path = home.write("../user/.reasonix/memory/global/style.md", theirs);
    home.write("../user/.reasonix/memory/global/old.md", "---\nexpires_at: 2020-01-01T00:00:00Z\n---\nExpired.");
    let rx = |arguments: &[&str]| RunningProcess::start(home.command(arguments).env_remove("REASONIX_HOME")).finish();
    let listed = rx(&["memory", "--json"]).json();
    let forgotten = (rx(&["memory", "rm", "style"]).code, rx(&["memory", "--json"]).json());
    rx(&["daemon", "stop"]);
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["description"]), (1, &json!("Tabs: always")));
    assert_eq!((forgotten, fs::read_to_string(path).unwrap()), ((0, json!([])), theirs.into()));
}

#[test]
fn the_model_cannot_change_what_the_user_pinned() {
    let remember = |name| call("remember", json!({"name": name, "description": "d", "body": "the model's"}));
    let pin = |home: &Home| {
        home.ok(&["memory", "add", "--pin", "--name", "pinned", "the user's"]);
        home.ok(&["memory", "add", "--json", "--name", "loose", "the user's"]);
    };
    let (home, results) = play(pin, [remember("Pinned"), call("forget", json!({"name": "pinned"})), remember("loose")]);
    assert!(
        results[0].contains("only they can")
            && results[1].contains("only they can")
            && results[2].ends_with("It replaces: the user's")
    );
    has(&home.ok(&["memory", "show", "pinned"]), "the user's");
}

#[test]
fn a_name_means_one_fact() {
    let names = ["how-to-run-the-tests-in-backend", "how-to-run-the-tests-in-frontend", "c++", "c#"];
    let prepare = |home: &Home| {
        for name in names {
            home.ok(&["memory", "add", "--name", name, name]);
        }
        home.ok(&["memory", "add", "--global", "--pin", "--name", "g", "the user's"]);
    };
    let remember = |name| call("remember", json!({"name": name, "description": "d", "body": "the model's"}));
    let (home, results) = play(prepare, [remember("global g"), remember("memory/global/g")]);
    has(&results[1], "only they can");
    has(&home.rx(&["memory", "rm", "how-to-run-the-tests-in-nowhere"]).exits(1).stderr, "rx memory list");
    names.iter().for_each(|name| assert!(home.ok(&["memory", "show", name]).starts_with(name)));
    has(&home.ok(&["memory", "show", "global/g"]), "the user's");
}
