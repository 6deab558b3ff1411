//! `rx` against a daemon of another version, which is played by a socket that rewrites what a real daemon says.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::Shutdown,
    os::unix::net::{UnixListener, UnixStream},
    thread,
};

use reasonix_testkit::*;
use serde_json::{Map, Value, json};

use crate::*;

/// Edits one object of a message.
type Rewrite = fn(&mut Map<String, Value>);

/// A home whose socket leads to the daemon of `real`, with each object of each message, either way, put through
/// `rewrite`.
fn behind_fake_socket(real: &Home, rewrite: Rewrite) -> Home {
    let fake = Home::bare(RX);
    fs::create_dir(fake.data()).unwrap();
    let listener = UnixListener::bind(fake.data().join("reasonixd.sock")).unwrap();
    let socket = real.rx(&["daemon", "start", "--json"]).exits(0).json()["socket"].as_str().unwrap().to_owned();
    thread::spawn(move || {
        for client in listener.incoming().map_while(Result::ok) {
            let daemon = UnixStream::connect(&socket).unwrap();
            relay(client.try_clone().unwrap(), daemon.try_clone().unwrap(), rewrite);
            relay(daemon, client, rewrite);
        }
    });
    fake
}

fn relay(from: UnixStream, mut to: UnixStream, rewrite: Rewrite) {
    thread::spawn(move || {
        for line in BufReader::new(from).lines().map_while(Result::ok) {
            let mut message: Value = serde_json::from_str(&line).unwrap();
            rewrite_all(&mut message, rewrite);
            if writeln!(to, "{message}").is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}

fn rewrite_all(value: &mut Value, rewrite: Rewrite) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite_all(item, rewrite)),
        Value::Object(object) => {
            rewrite(object);
            object.values_mut().for_each(|inner| rewrite_all(inner, rewrite));
        }
        _ => {}
    }
}

/// Sets the keys of `changes` on an object whose `key` is `value`.
fn change_where(object: &mut Map<String, Value>, key: &str, value: &str, changes: Value) {
    if object.get(key).is_some_and(|found| found == value) {
        object.extend(changes.as_object().unwrap().clone());
    }
}

#[test]
fn a_later_versions_values_are_shown_as_unknown_beside_the_rest() {
    let (_model, real) = served_by(ScriptedModel::with(|request| match request.task() {
        task if task.contains("push") => bash("git push"),
        task if task.contains("chat") => text("hello"),
        _ => complete(),
    }));
    for (id, objective) in [("1", "usual"), ("2", "landing"), ("3", "waits for the moon"), ("4", "push")] {
        real.ok(&["goal", "add", objective]);
        real.settled(id);
    }
    real.ok(&["run", "chat"]);
    real.ok(&["memory", "add", "--global", "--name", "tabs", "Use tabs"]);
    let home = behind_fake_socket(&real, |object| {
        let todos = json!([{"content": "merge", "status": "blocked"}]);
        let landing = json!({"state": "landing", "permission_mode": "audited", "actions": ["land"], "todos": todos});
        change_where(object, "objective", "landing", landing);
        let waiting = json!({"state": "waiting", "reason": "moon", "attention": "tide"});
        change_where(object, "objective", "waits for the moon", waiting);
        change_where(object, "kind", "approval", json!({"kind": "signature"}));
        change_where(object, "title", "chat", json!({"kind": "review", "attention": "findings"}));
        change_where(object, "kind", "claim", json!({"kind": "verdict"}));
        change_where(object, "scope", "global", json!({"scope": "team"}));
        change_where(object, "kind", "help", json!({"kind": "chart"}));
    });

    let rows = |arguments: &[&str]| {
        home.ok(arguments).split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
    };
    let goals = rows(&["goal", "list"]);
    for row in ["\n1 completed, not verified 1", "\n2 unknown 1", "\n3 waiting (unknown) 1", "\n4 waiting (approval) 1"]
    {
        has(&goals, row);
    }
    has(&home.ok(&["goal", "show", "2"]), "[?] merge");
    has(&home.ok(&["session", "show", "1"]), "> usual\n• update_goal\nan item of an unknown kind\n");
    let sessions = rows(&["session", "list"]);
    has(&sessions, "\n1 goal, completed 1");
    has(&sessions, "\n5 unknown - ");
    assert_eq!(home.rx(&["session", "list", "--json"]).json()[4]["kind"], "review");
    let inbox = home.ok(&["inbox"]);
    for entry in ["unknown request 4.1", "goal 3: waiting (unknown)", "session 5: needs you (findings)"] {
        has(&inbox, entry);
    }
    has(&rows(&["memory", "list"]), "tabs unknown - Use tabs");

    let terminal = Terminal::sized(home.command(&["attach", "2"]), 100, 30);
    terminal.sees(&["Goal 2 is unknown", "An item of an unknown kind.", "The goal is completed."]);
    terminal.press("/help\r");
    terminal.sees(&["The answer is of an unknown kind"]);
}

#[test]
fn an_earlier_versions_views_have_no_attention_and_no_actions() {
    let (_model, real) = scripted([bash("git push")]);
    real.ok(&["goal", "add", "push"]);
    assert_eq!(real.settled("1"), "waiting/approval");
    let home = behind_fake_socket(&real, |object| object.retain(|key, _| key != "attention" && key != "actions"));
    has(&home.ok(&["goal", "list"]), "waiting (approval)");
    has(&home.ok(&["inbox"]), "approval 1.1");
    assert_eq!((&home.goal("1")["attention"], &home.goal("1")["actions"]), (&json!(null), &json!([])));
}

#[test]
fn a_daemon_that_lacks_a_method_is_named_with_the_remedy() {
    let (_model, real) = scripted([text("Hello.")]);
    real.ok(&["run", "go"]);
    let home = behind_fake_socket(&real, |object| {
        change_where(object, "method", "transcript.get", json!({"method": "no.such.method"}));
        change_where(object, "version", env!("CARGO_PKG_VERSION"), json!({"version": "0.1.0"}));
    });
    let refusal = home.rx(&["session", "show", "1"]).exits(1).stderr;
    has(&refusal, "the daemon is version 0.1.0");
    has(&refusal, "rx daemon restart");
}
