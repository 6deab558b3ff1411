//! Approvals and questions: stored, seen by every client, and answered once.

use std::fs;

use reasonix_testkit::*;
use serde_json::json;

use crate::{
    cli::{screen, snapshot},
    *,
};

fn asking(replies: impl Into<Vec<ScriptedReply>>) -> (ScriptedModel, Home) {
    let (model, home) = scripted(replies);
    home.configure("[permissions]\nmode = \"ask\"");
    (model, home)
}

#[test]
fn a_request_survives_a_crash_and_the_first_answer_wins() {
    let (_model, home) = asking([bash("echo ran >> count"), complete()]);
    home.ok(&["goal", "add", "work"]);
    assert_eq!(home.settled("1"), "waiting/approval");
    home.crash();
    let item = &home.rx(&["inbox", "--json"]).json()[0];
    assert_eq!(
        ["id", "session", "kind", "detail"].map(|key| &item[key]),
        ["1.1", "1", "approval", "echo ran >> count"]
    );

    let mut clients = [(); 2].map(|()| Terminal::start(home.command(&["attach", "1"])));
    clients.iter().for_each(|client| drop(client.sees(&["Allow this?"])));
    assert!(!home.has("count"));
    clients[0].press("y\r");
    clients[1].sees(&["1.1 was approved", "-Allow this?"]);
    assert_eq!(home.settled("1"), "completed");
    clients.iter().for_each(|client| client.press("\x04"));
    assert_eq!(clients.each_mut().map(Terminal::exit_code), [Some(0); 2]);
    has(&home.rx(&["deny", "1.1"]).exits(1).stderr, "already answered");
    has(&home.rx(&["approve", "1.9"]).exits(1).stderr, "there is no request 1.9");
    assert_eq!((home.read("count").as_str(), home.ok(&["inbox", "--json"]).as_str()), ("ran\n", "[]"));
    assert_eq!(home.events_of("1", "call_started")[0]["allowed_by"], "person");
}

#[test]
fn of_racing_answers_exactly_one_is_taken() {
    let (_model, home) = asking([bash("echo ran >> count"), complete()]);
    home.rx(&["goal", "add", "--attach", "work"]).exits(3);
    let racers = ["approve", "deny"].repeat(4).into_iter().map(|verb| home.spawn(&[verb, "1.1"])).collect::<Vec<_>>();
    assert_eq!(racers.into_iter().map(RunningProcess::finish).filter(|output| output.code == 0).count(), 1);
    assert_eq!((home.settled("1").as_str(), home.events_of("1", "request_answered").len()), ("completed", 1));
}

#[test]
fn the_inbox_shows_the_exact_diff_command_or_question() {
    let question = call("ask", json!({"question": "Which database?", "choices": ["Postgres", "SQLite"]}));
    let commit = call("bash", json!({"command": "git add -A\ngit commit -m fix", "outside_sandbox": "to commit"}));
    let (model, home) = asking([edit("a.txt", "two", "2"), commit, question, complete()]);
    home.write("a.txt", "one\ntwo\nthree\n");
    home.ok(&["goal", "add", "work"]);
    let mut shown = String::new();
    for answer in [&["approve", "1.1"][..], &["deny", "1.2", "not", "yet"], &["say", "1", "2"]] {
        home.settled("1");
        shown += &(screen(&home, &[], &["inbox"]) + &screen(&home, &[], answer));
    }
    assert_eq!(home.settled("1"), "completed");
    snapshot("inbox", &shown);
    assert_eq!(model.results()[1..], ["Refused: a person denied this. Their reason: not yet", "SQLite"]);
}

#[test]
fn a_diff_that_has_changed_since_it_was_shown_is_asked_about_again() {
    let (_model, home) = asking([write("a.txt", "model\n"), complete()]);
    home.rx(&["goal", "add", "--attach", "work"]).exits(3);
    home.write("a.txt", "mine\n");
    home.ok(&["approve", "1.1"]);
    assert_eq!((home.settled("1").as_str(), home.read("a.txt").as_str()), ("waiting/approval", "mine\n"));
    has(&home.ok(&["inbox"]), "-mine");
}

#[test]
fn pausing_withdraws_a_request_and_words_do_not_answer_it() {
    let (model, home) = asking([bash("touch a"), complete()]);
    home.rx(&["goal", "add", "--attach", "work"]).exits(3);
    has(&home.ok(&["say", "1", "yes"]), "waiting (approval)");
    has(&home.rx(&["goal", "resume", "1"]).exits(1).stderr, "rx approve 1.1");
    home.ok(&["goal", "pause", "1"]);
    home.rx(&["approve", "1.1"]).exits(1);
    home.ok(&["goal", "resume", "1"]);
    assert_eq!((home.settled("1").as_str(), home.has("a")), ("completed", false));
    has(&model.results()[0], "Not run");
}

#[test]
fn run_asks_on_a_terminal_and_refuses_without_one() {
    let (model, home) = asking([bash("touch a").and(bash("touch b")), text("done")]);
    home.ok(&["run", "go"]);
    has(&model.results()[0], "nobody is there");
    let mut terminal = Terminal::start(home.command(&["run", "go"]));
    terminal.await_text("Allow?");
    terminal.type_line("use another name");
    eventually("it asks again", || terminal.screen().matches("Allow?").count() == 2);
    terminal.type_line("y");
    assert_eq!(terminal.exit_code(), Some(0));
    has(&model.results()[0], "use another name");
    assert!(!home.has("a") && home.has("b"));
}

#[test]
fn always_saves_a_narrow_rule_and_keeps_the_configs_comments() {
    let (_model, home) = scripted([bash("echo one"), bash("echo one"), write("a", ""), bash("echo two"), complete()]);
    home.configure("[permissions] # mine\nmode = \"ask\"\nallow = [\n  \"Bash(ls)\", # harmless\n]\n# the end");
    let path = home.config.join("config.toml");
    let before = fs::read_to_string(&path).unwrap().replace('\n', "\r\n");
    fs::write(&path, &before).unwrap();
    home.rx(&["goal", "add", "--attach", "work"]).exits(3);
    has(&home.ok(&["approve", "1.1", "--always", "--everywhere"]), "Bash=echo one");
    home.settled("1");
    home.ok(&["approve", "1.2", "--always", "--everywhere"]);
    home.settled("1");
    assert_eq!(home.goal("1")["detail"], "echo two");
    let added = format!("# harmless\r\n  \"Bash=echo one\",\r\n  \"Edit={}/a\",\r\n", home.work.display());
    assert_eq!(fs::read_to_string(path).unwrap(), before.replace("# harmless\r\n", &added));
}

#[test]
fn a_commit_leaves_the_sandbox_by_approval_or_by_a_chosen_prefix() {
    let commit = |message: &str| {
        let command = format!("git -c user.name=a -c user.email=a@localhost commit -q --allow-empty -m {message}");
        call("bash", json!({"command": command, "outside_sandbox": "to commit"}))
    };
    let (_model, home) = scripted([commit("one"), commit("two"), bash("touch ../escaped"), complete()]);
    home.commit_all();
    home.rx(&["goal", "add", "--attach", "work"]).exits(3);
    home.rx(&["approve", "1.1", "--always", "--prefix", "rm"]).exits(2);
    has(&home.ok(&["approve", "1.1", "--always", "--prefix", "git"]), "Unsandboxed(git:*)");
    assert_eq!(home.settled("1"), "completed");
    assert_eq!(home.git(&["log", "--format=%s"]), "two\none\nstart\n");
    assert!(!home.has("../escaped"), "only the approved commands left the sandbox");
}

#[test]
#[cfg(target_os = "linux")]
fn a_rule_that_cannot_be_saved_approves_nothing() {
    let (_model, home) = asking([bash("touch a"), complete()]);
    home.rx(&["goal", "add", "--attach", "work"]).exits(3);
    let before = fs::read(home.config.join("config.toml")).unwrap();
    disk::limit_file_size(&home, Some(before.len() as u64 / 2));
    has(&home.rx(&["approve", "1.1", "--always"]).exits(1).stderr, "the disk is full");
    home.crash();
    assert_eq!(fs::read(home.config.join("config.toml")).unwrap(), before);
    assert_eq!((home.settled("1").as_str(), fs::read_dir(&home.config).unwrap().count()), ("waiting/approval", 3));
}

#[test]
fn the_inbox_has_all_that_needs_a_person_and_nothing_else() {
    let (_model, home) = served_by(ScriptedModel::with(|request| match (request.task(), request.step()) {
        (task, 0) if task.contains("write notes") => write("NOTES.md", "noted\n"),
        (task, _) if task.contains("write notes") => complete(),
        _ => bash("true"),
    }));
    home.write("a.txt", "a\n");
    home.git(&["init", "-q"]);
    home.commit_all();
    home.ok(&["goal", "add", "write notes", "--worktree"]);
    home.ok(&["goal", "add", "go round", "--max-steps", "1"]);
    assert_eq!(["1", "2"].map(|id| home.settled(id)), ["completed", "waiting/budget"]);
    let inbox = home.ok(&["inbox"]);
    has(&inbox, "goal 1: completed, not verified\n  Review it with `rx goal diff 1`");
    has(&inbox, "goal 2: waiting (budget)");
    assert_eq!(home.ok(&["inbox", "--json"]), "[]");

    home.ok(&["goal", "apply", "1"]);
    home.ok(&["goal", "pause", "2"]);
    assert_eq!(home.ok(&["inbox"]), "Nothing waits for you.");
}
