//! The daemon as a process, and clients that come and go.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::{
        fs::MetadataExt,
        net::{UnixListener, UnixStream},
    },
    path::PathBuf,
    thread,
};

use reasonix_testkit::*;
use rustix::process::Signal;
use serde_json::json;

use crate::*;

#[test]
fn a_turn_finishes_when_its_only_client_is_killed() {
    let (_model, home) = scripted([
        bash("touch began; until [ -e go ]; do sleep 0.02; done; echo ok >> out; echo result"),
        text("done"),
    ]);
    let run = home.spawn(&["run", "go"]);
    eventually("the command runs", || home.has("began"));
    run.signal(Signal::KILL);
    home.write("go", "");
    home.socket().call("session.wait", json!({"id": "1"}));
    assert_eq!(home.read("out"), "ok\n");
    let shown = home.ok(&["attach", "1"]);
    assert!(shown.contains("\n    result\n    [exit 0]\n") && shown.ends_with("\ndone"), "{shown}");
    assert_eq!(shown.matches("\ndone").count(), 1);
}

#[test]
fn a_client_that_never_reads_holds_up_nobody_and_misses_nothing() {
    let latch = Latch::default();
    let long = |step: usize| ScriptedReply {
        delta_chars: Some(1000),
        ..text(&"x".repeat(2_000_000)).and(read(&step.to_string()))
    };
    let mut replies: Vec<ScriptedReply> = (0..5).map(long).chain([complete()]).collect();
    replies[0].latch = Some(latch.clone());
    let (_model, home) = scripted(replies);
    home.ok(&["goal", "add", "talk"]);
    let mut stalled = home.watch("1");
    let healthy = home.spawn(&["attach", "1", "--json"]);
    latch.open();
    assert!(is_gapless(&healthy.finish().exits(0).json_lines()));
    let late = stalled.until("state", "completed");
    assert!(is_gapless(&late));
    assert!(late.len() < 2000, "of 10,000 deltas, {} were queued for a client that did not read", late.len());
}

#[test]
fn a_newer_client_shows_and_replaces_an_older_daemon() {
    let (_model, home) = scripted([text("hello")]);
    home.ok(&["run", "one"]);
    let (old_pid, socket) = (home.pid(), home.data().join("reasonixd.sock"));
    pose_as_an_old_daemon(socket, home.data().join("real.sock"));
    let status = home.rx(&["daemon", "status"]).exits(0);
    has(&status.stdout, "version 0.0.1");
    has(&status.stderr, concat!("the daemon is version 0.0.1 and rx is ", env!("CARGO_PKG_VERSION")));
    has(&home.ok(&["daemon", "restart"]), concat!("version ", env!("CARGO_PKG_VERSION")));
    assert_ne!(home.pid(), old_pid);
    assert_eq!(home.ok(&["run", "--session", "1", "two"]), "hello");
}

/// Stands in front of the real daemon, reporting another version and not knowing `daemon.stop`.
fn pose_as_an_old_daemon(socket: PathBuf, moved: PathBuf) {
    fs::rename(&socket, &moved).unwrap();
    let listener = UnixListener::bind(socket).unwrap();
    let relay = |from: UnixStream, mut to: UnixStream, old: &'static str, new: &'static str| {
        thread::spawn(move || {
            let _ = BufReader::new(from).lines().try_for_each(|line| writeln!(to, "{}", line?.replace(old, new)));
            to.shutdown(std::net::Shutdown::Both)
        });
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(daemon) = UnixStream::connect(&moved) else { return };
            relay(client.try_clone().unwrap(), daemon.try_clone().unwrap(), "daemon.stop", "daemon.unheard_of");
            relay(daemon, client, concat!("\"", env!("CARGO_PKG_VERSION"), "\""), "\"0.0.1\"");
        }
    });
}

#[test]
fn racing_clients_get_one_daemon_even_over_a_dead_socket() {
    let (_model, home) = scripted([complete()]);
    home.crash();
    assert!(home.data().join("reasonixd.sock").exists());
    let racers: Vec<RunningProcess> = (0..50).map(|_| home.spawn(&["goal", "add", "race"])).collect();
    let mut ids: Vec<u32> =
        racers.into_iter().map(|racer| racer.finish().exits(0).stdout.trim().parse().unwrap()).collect();
    ids.sort();
    assert_eq!(ids, Vec::from_iter(1..=50));
    assert_eq!(home.ok(&["daemon", "logs", "-n", "1000"]).matches("started version").count(), 2);
    has(&home.rx(&["daemon", "run"]).exits(1).stderr, "already running");
}

#[test]
fn asking_for_an_id_as_it_is_given_out_makes_no_second_writer() {
    let (model, home) = scripted([complete()]);
    let (mut asker, mut adder) = (home.socket(), home.socket());
    for id in 1..=20 {
        adder.send(
            json!({"jsonrpc": "2.0", "method": "goal.add", "params": {"objective": "a", "workspace": home.work}})
                .to_string(),
        );
        while asker.request("session.wait", json!({"id": id}))["error"]["code"] == 1 {}
        assert!(is_gapless(&home.events(&id.to_string())));
    }
    assert_eq!(model.requests().len(), 20);
}

#[test]
fn status_and_stop_start_nothing() {
    let home = Home::bare(RX);
    home.rx(&["daemon", "status", "--json"]).exits(1);
    home.ok(&["daemon", "stop"]);
    assert!(!home.data().exists());
    home.ok(&["daemon", "start"]);
    assert_eq!(
        [home.data(), home.data().join("reasonixd.sock")].map(|path| path.metadata().unwrap().mode() & 0o777),
        [0o700, 0o600]
    );
    home.ok(&["daemon", "stop"]);
    home.rx(&["daemon", "status"]).exits(1);
}

#[test]
fn a_stop_is_not_undone_by_a_client_that_was_watching() {
    let sleeper = Sleeper::unique();
    let (model, home) = scripted([bash(&sleeper), complete()]);
    let watcher = home.spawn(&["goal", "add", "--attach", "work"]);
    watcher.await_stdout("• bash");
    eventually("the command runs", || sleeper.is_running());
    home.ok(&["daemon", "stop"]);
    has(&watcher.finish().exits(1).stderr, "the daemon was stopped");
    home.rx(&["daemon", "status"]).exits(1);
    assert_eq!(home.settled("1"), "completed");
    has(&model.results()[0], "interrupted");
}

#[test]
fn a_long_home_gets_a_short_socket_of_its_own() {
    let [mut first, mut second] = [Home::bare(RX), Home::bare(RX)];
    for home in [&mut first, &mut second] {
        home.config = home.root.join("long".repeat(40));
    }
    assert_ne!(first.pid(), second.pid());
    std::os::unix::fs::symlink(&first.config, first.root.join("short")).unwrap();
    let status = first.rx_with(&[("REASONIX_HOME", "../short")], &["daemon", "status", "--json"]).exits(0).json();
    assert_eq!(status["pid"], first.pid().as_raw_nonzero().get());
}

#[test]
fn the_log_says_where_each_goal_is_stuck() {
    let sleeper = Sleeper::unique();
    let command = format!("{sleeper} # {KEY}");
    let (_model, home) = served_by(ScriptedModel::with(move |request| {
        if request.task().contains("refused") { ScriptedReply::error(401, "no such key") } else { bash(&command) }
    }));
    home.ok(&["goal", "add", "refused"]);
    assert_eq!(home.settled("1"), "waiting/provider");
    home.ok(&["goal", "add", "hang"]);
    let line_with = |words: &str| {
        home.ok(&["daemon", "logs"]).lines().find(|line| line.contains(words)).unwrap_or_default().to_owned()
    };
    has(&line_with("no such key"), "session{id=1}:step{kind=ask_model replies=0}");
    has(&line_with("the goal is waiting (provider)"), "session{id=1}");

    eventually("the long call is logged", || !line_with("still waiting").is_empty());
    let line = line_with("still waiting");
    has(&line, r#"session{id=2}:step{kind=run_call replies=1}:call{tool="bash""#);
    has(&line, &sleeper.to_string());
    assert_eq!(line_with(KEY), "");
}
