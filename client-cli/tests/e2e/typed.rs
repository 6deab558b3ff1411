//! What a typed line means, asked of the daemon as any client would.

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::*;

/// Types a line into a session, or into a new chat, and waits for what it set going.
fn typed(home: &Home, id: Option<&str>, line: &str) -> Value {
    let mut socket = home.socket();
    let env = json!({"PATH": std::env::var("PATH").unwrap()});
    let answer = socket.request("session.input", json!({"id": id, "workspace": home.work, "text": line, "env": env}));
    if let Some(id) = answer["result"]["session"]["id"].as_str().or(id) {
        socket.request("session.wait", json!({"id": id}));
    }
    answer.get("result").unwrap_or(&answer["error"]).clone()
}

fn echoing() -> (ScriptedModel, Home) {
    let (model, home) = served_by(ScriptedModel::with(|_| text("ok")));
    home.ok(&["daemon", "start"]);
    (model, home)
}

#[test]
fn every_listed_command_answers_with_and_without_a_session() {
    let (_model, home) = echoing();
    typed(&home, None, "hello");
    let welcome = home.socket().request("workspace.get", json!({"workspace": home.work}));
    let commands = welcome["result"]["commands"].as_array().unwrap();
    let names: Vec<&str> = commands.iter().map(|command| command["name"].as_str().unwrap()).collect();
    let promised = "goal plan model pro effort permissions diff rewind fork compact context cost memory init new \
                    resume export mcp skills detach help";
    assert!(promised.split(' ').all(|name| names.contains(&name)), "{names:?}");
    for (name, id) in names.iter().flat_map(|name| [(name, Some("1")), (name, None)]) {
        let effect = typed(&home, id, &format!("/{name}"));
        let is_explained = effect["data"]["hint"].as_str().is_some_and(|hint| !hint.is_empty());
        assert!(
            effect["code"].is_null() || (is_explained && effect["data"]["kind"] != "internal"),
            "/{name}: {effect}"
        );
    }
}

#[test]
fn a_mistyped_command_reaches_no_model_and_a_path_is_no_command() {
    let (model, home) = echoing();
    has(typed(&home, None, "/modle")["message"].as_str().unwrap(), "/modle");
    for line in ["/model nowhere/nothing", "/effort zzz", "/goal --budget 1 work", "/permissions all"] {
        assert!(typed(&home, None, line)["code"].is_i64(), "{line}");
    }
    assert_eq!((home.ok(&["session", "list", "--json"]).as_str(), model.requests().len()), ("[]", 0));
    typed(&home, None, "/etc/hosts is wrong");
    has(&model.last().task(), "/etc/hosts is wrong");
}

#[test]
fn a_users_own_command_is_filled_in_once() {
    let (model, home) = echoing();
    home.write(
        ".reasonix/commands/fix.md",
        "\u{feff}---\r\ndescription: Fix an issue\r\n---\r\nFix $1 ($ARGUMENTS) for $$5.",
    );
    has(typed(&home, None, "/help")["text"].as_str().unwrap(), "Fix an issue");
    typed(&home, None, "/fix 12 $1");
    has(&model.last().task(), "Fix 12 (12 $1) for $5.");
}

#[test]
fn a_typed_command_and_a_note_reach_the_model_with_the_next_message() {
    let (model, home) = echoing();
    typed(&home, None, "hello");
    typed(&home, Some("1"), "!echo made > made.txt; echo print''ed");
    eventually("the command has run", || home.events_of("1", "check_finished").len() == 1);
    typed(&home, Some("1"), "#we indent with tabs");
    assert_eq!((home.read("made.txt").as_str(), model.requests().len()), ("made\n", 1));
    has(&home.ok(&["memory"]), "we indent with tabs");
    typed(&home, Some("1"), "go on");
    let said = model.last().said_by("user").concat();
    ["printed", "we indent with tabs"].iter().for_each(|part| has(&said, part));
    assert!(model.last().extends(&model.requests()[0]));
}

#[test]
fn a_mention_attaches_no_text_from_outside_the_workspace() {
    let (model, home) = echoing();
    home.write("my notes.txt", "inside words");
    std::fs::write(home.root.join("outside.txt"), "outside words").unwrap();
    std::os::unix::fs::symlink(home.root.join("outside.txt"), home.work.join("link")).unwrap();
    typed(&home, None, "see @\"my notes.txt\", @../outside.txt and @link");
    let said = model.last().said_by("user").concat();
    assert!(said.contains("inside words") && !said.contains("outside words"), "{said}");
}

#[test]
fn what_only_starts_like_a_note_or_a_command_is_a_message() {
    let (model, home) = echoing();
    home.write(".reasonix/commands/clear.md", "Clear the cache.");
    for line in ["#123 is failing", "#[test] is ignored", "![shot](a.png) why?"] {
        typed(&home, None, line);
        has(&model.last().task(), line);
    }
    typed(&home, None, "/clear");
    has(&model.last().task(), "Clear the cache.");
}
