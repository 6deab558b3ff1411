//! The history stays whole and acceptable after an interrupt, a crash or damage.

use std::fs;

use reasonix_testkit::*;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::*;

#[test]
fn an_interrupt_answers_every_call() {
    let sleeper = Sleeper::unique();
    let (model, home) = scripted([bash(&sleeper).and(bash("touch second")), text("hello")]);
    let run = home.spawn(&["run", "go"]);
    eventually("the command runs", || sleeper.is_running());
    run.signal(Signal::INT);
    run.finish().exits(130);
    assert!(!sleeper.is_running());
    assert_eq!(home.ok(&["run", "--session", "1", "hi"]), "hello");
    assert!(!home.has("second"));
    let results = model.results();
    has(&results[0], "interrupted");
    has(&results[1], "Not run");
    assert_eq!(model.last().messages().last().unwrap()["content"], "hi");
}

#[test]
fn reasoning_survives_a_crash_in_mid_call() {
    let sleeper = Sleeper::unique();
    let (model, home) = scripted([bash(&sleeper).thinking("plan A"), text("done")]);
    let run = home.spawn(&["run", "go"]);
    eventually("the command runs", || sleeper.is_running());
    home.crash();
    assert_eq!(run.finish().exits(0).stdout, "done\n");
    home.ok(&["run", "--session", "1", "go on"]);
    assert_eq!(model.last().messages()[2]["reasoning_content"], "plan A");
    assert_eq!(home.events_of("1", "call_finished")[0]["outcome"], "unknown");
}

#[test]
fn a_torn_last_record_costs_only_itself() {
    let (model, home) = served_by(ScriptedModel::with(|request| text(&format!("reply {}", request.step()))));
    home.ok(&["run", "one"]);
    home.ok(&["run", "--session", "1", "two"]);
    home.ok(&["run", "--session", "1", "three"]);
    let whole = home.events("1");
    home.ok(&["daemon", "stop"]);
    let bytes = fs::read(home.log("1")).unwrap();
    fs::write(home.log("1"), &bytes[..bytes.len() - 10]).unwrap();

    let run = home.rx(&["run", "--session", "1", "four"]).exits(0);
    assert_eq!(run.stdout, "reply 3\n");
    has(&run.stderr, "torn record");
    home.crash();
    let events = home.events("1");
    assert!(is_gapless(&events) && events.starts_with(&whole[..whole.len() - 1]));
    home.ok(&["run", "--session", "1", "five"]);
    assert_eq!(model.last().said_by("user"), ["one", "two", "three", "four", "five"]);
}

#[test]
fn a_damaged_record_anywhere_leaves_a_history_that_is_accepted() {
    let (model, home) = scripted([bash("echo a").and(read("b")), text("first"), text("second")]);
    home.ok(&["run", "one"]);
    home.ok(&["daemon", "stop"]);
    let log = fs::read_to_string(home.log("1")).unwrap();
    // The header and the session's origin cannot be done without.
    for damaged in 2..log.lines().count() {
        let copy = Home::new(RX, &model);
        let lines =
            log.lines().enumerate().map(|(number, line)| format!("{}\n", &line[usize::from(number == damaged) * 9..]));
        transplant(&home, &copy, &lines.collect::<String>());
        copy.ok(&["run", "--session", "1", "two"]);
        copy.ok(&["run", "--session", "1", "three"]);
        assert_eq!(model.last().body["tools"], model.requests()[0].body["tools"]);
        assert_eq!(
            copy.ok(&["session", "show", "1"]).matches(&format!("line {} of the log is damaged", damaged + 1)).count(),
            1
        );
    }
}

/// Gives `to` a store that has nothing but this log and the blobs of `from`.
fn transplant(from: &Home, to: &Home, log: &str) {
    for folder in ["sessions", "blobs"] {
        fs::create_dir_all(to.data().join(folder)).unwrap();
    }
    for blob in fs::read_dir(from.data().join("blobs")).unwrap().flatten() {
        fs::copy(blob.path(), to.data().join("blobs").join(blob.file_name())).unwrap();
    }
    fs::write(to.log("1"), log).unwrap();
}

/// Cuts the log after each event in turn, and lets a new daemon go on from there.
#[test]
fn a_session_rebuilt_after_every_event_sends_the_same_requests() {
    let (model, home) = scripted([
        read("a.txt").and(call("grep", json!({"pattern": "apple"}))).thinking("Look first."),
        ScriptedReply { anonymous: true, ..bash("echo one").and(call("nope", json!({}))) },
        text("Only words."),
        call("write_file", json!(r#"{"path":"#)),
        claim("active", "Halfway."),
        complete(),
    ]);
    home.write("a.txt", "apple\n");
    home.ok(&["goal", "add", "--attach", "work"]);
    home.ok(&["daemon", "stop"]);
    let original: Vec<String> = model.requests().into_iter().map(|request| request.raw).collect();
    let log = fs::read_to_string(home.log("1")).unwrap();
    let lines: Vec<&str> = log.split_inclusive('\n').collect();
    let kind = |line: &str| serde_json::from_str::<Value>(line).unwrap()["type"].clone();
    // The events up to the briefing are written as one file, so no log ends among them.
    let first_cut = 1 + lines.iter().position(|line| kind(line) == "host_notice").unwrap();
    assert!(lines.len() - first_cut > 20);

    for cut in first_cut..=lines.len() {
        let (copy, sent_before) = (Home::new(RX, &model), model.requests().len());
        transplant(&home, &copy, &lines[..cut].concat());
        assert_eq!(copy.settled("1"), "completed", "cut after line {cut}");
        let sent: Vec<String> = model.requests().into_iter().skip(sent_before).map(|request| request.raw).collect();
        let replies = lines[..cut].iter().filter(|line| kind(line) == "model_replied").count();
        let mut expected = original[replies..].to_vec();
        // The one thing that a log cannot know is how a call ended that it only saw start.
        if kind(lines[cut - 1]) == "call_started" {
            let unknown =
                copy.events_of("1", "call_finished").into_iter().find(|result| result["outcome"] == "unknown").unwrap();
            expected
                .iter_mut()
                .for_each(|raw| *raw = raw.replace(r#""one\n[exit 0]""#, &unknown["output"].to_string()));
        }
        assert_eq!(sent, expected, "cut after line {cut}");
    }
}

#[test]
fn secrets_are_not_stored_and_their_loss_is_told() {
    let latch = Latch::default();
    let show = || bash("echo \"[$DEPLOY_TOKEN] [$COLOUR] [$MODEL_KEY] [$COPY]\" | tr a-z A-Z");
    let (model, home) = scripted([show(), show().held_by(&latch), complete()]);
    fs::remove_file(home.config.join(".env")).unwrap();
    home.configure("[sandbox]\npass_env = ['DEPLOY_TOKEN']");
    home.ok(&["daemon", "start"]);
    let env = [("DEPLOY_TOKEN", "hunter-two"), ("COLOUR", "blue"), ("MODEL_KEY", KEY), ("COPY", KEY)];
    has(&home.rx_with(&env, &["goal", "add", "deploy"]).exits(0).stderr, "MODEL_KEY is not saved");
    model.await_requests(2);
    home.crash();
    latch.open();
    assert_eq!(home.settled("1"), "waiting/provider");
    has(home.goal("1")["detail"].as_str().unwrap(), "MODEL_KEY");

    home.rx_with(&[("MODEL_KEY", KEY)], &["goal", "wait", "1"]).exits(0);
    assert_eq!(model.results()[..2], ["[HUNTER-TWO] [BLUE] [] []\n[exit 0]", "[] [BLUE] [] []\n[exit 0]"]);
    has(&model.last().said_by("user")[1], "DEPLOY_TOKEN");
    assert_eq!(model.last().headers["authorization"], format!("Bearer {KEY}"));
    assert!(home.stored_with(KEY).is_empty() && home.stored_with("hunter-two").is_empty());
    assert!(!home.stored_with("\"COLOUR\":\"blue\"").is_empty());
}

#[test]
fn a_goal_that_lacks_its_key_goes_on_when_the_config_has_it() {
    let latch = Latch::default();
    let (model, home) = scripted([complete().held_by(&latch)]);
    home.ok(&["goal", "add", "work"]);
    model.await_requests(1);
    fs::rename(home.config.join(".env"), home.root.join("saved")).unwrap();
    home.crash();
    latch.open();
    assert_eq!(home.settled("1"), "waiting/provider");
    home.ok(&["daemon", "restart"]);
    fs::rename(home.root.join("saved"), home.config.join(".env")).unwrap();
    home.watch("1").until("state", "completed");
}
