//! Trouble in one place, which must stay there; and input past every limit.

use std::{fs, io::Write};

use reasonix_testkit::*;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;

use crate::*;

#[test]
fn a_workspace_that_is_deleted_stops_only_its_own_goal() {
    let latch = Latch::default();
    let (model, home) = scripted([write("a", "a").held_by(&latch), bash("touch b"), complete()]);
    let doomed = home.write("../doomed/file", "").with_file_name("");
    home.ok(&["goal", "add", "one", "--dir", doomed.to_str().unwrap()]);
    home.ok(&["goal", "add", "two"]);
    model.await_requests(2);
    fs::remove_dir_all(&doomed).unwrap();
    latch.open();
    assert_eq!([home.settled("1"), home.settled("2")], ["waiting/stalled", "completed"]);
    has(&home.goal("1")["detail"].to_string(), "doomed");
    assert!(!doomed.exists());
}

#[test]
fn a_session_that_panics_is_set_aside_and_the_rest_carry_on() {
    let (_model, home) = served_by(ScriptedModel::with(|request| {
        if request.step() == 0 { bash(format!("echo {}", request.task())) } else { complete() }
    }));
    home.rx_with(&[("REASONIX_PANIC_ON", "poison")], &["daemon", "start"]).exits(0);
    let pid = home.pid();
    home.ok(&["goal", "add", "poison"]);
    home.ok(&["goal", "add", "food"]);
    assert_eq!([home.settled("1"), home.settled("2")], ["waiting/stalled", "completed"]);
    assert_eq!(home.pid(), pid);
    has(&home.ok(&["daemon", "logs", "-n", "1000"]), "panicked");
    fs::remove_file(home.data().join("reasonixd.log")).unwrap();
}

#[test]
fn a_thousand_connections_each_get_every_event() {
    let latch = Latch::default();
    let (_model, home) = scripted([complete().held_by(&latch)]);
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    home.ok(&["goal", "add", "be watched"]);
    let subscribe = |_| {
        let mut socket = Socket::connect(&home.data().join("reasonixd.sock"));
        socket.call("session.subscribe", json!({"id": "1", "after": 0}));
        socket
    };
    let mut sockets: Vec<Socket> = (0..1000).map(subscribe).collect();
    latch.open();
    assert!(sockets.iter_mut().all(|socket| is_gapless(&socket.until("state", "completed"))));
}

#[test]
fn input_past_each_limit_is_refused_under_a_memory_cap() {
    let deep = |depth: usize| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let nested_call = ScriptedReply {
        calls: vec![("ls".into(), format!("{{\"path\": {}}}", deep(100_000)))],
        ..ScriptedReply::default()
    };
    let nested_shell = format!("{}true{}", "$(".repeat(20_000), ")".repeat(20_000));
    let steps = [
        read("huge"),
        bash("head -c 400000000 /dev/zero | tr '\\0' x"),
        bash("x".repeat(200_000)),
        nested_call,
        bash(nested_shell),
        text("done"),
    ];
    let (model, home) = served_by(ScriptedModel::with(move |request| match request.task().as_str() {
        "babble" => text(&"x".repeat(5 << 20)),
        _ => steps[request.step()].clone(),
    }));
    home.configure("[permissions]\ndeny = [\"Bash(rm:*)\"]");
    fs::File::create(home.work.join("huge")).unwrap().set_len(4 << 30).unwrap();
    RunningProcess::start(&mut home.program("sh", &["-c", "ulimit -d 262144; exec \"$0\" daemon start", RX]))
        .finish()
        .exits(0);
    let (pid, mut socket) = (home.pid(), home.socket());

    (0..400).for_each(|_| socket.stream.write_all(&[b'x'; 1 << 20]).unwrap());
    socket.send("");
    has(&socket.receive().to_string(), "the line is over 8 MiB");
    socket.send(deep(1_000_000));
    has(&socket.receive().to_string(), "recursion limit");
    let long = json!({"objective": "x".repeat(5 << 20), "workspace": home.work});
    has(&socket.request("goal.add", long).to_string(), "the objective is over 4 MiB");

    assert_eq!(home.ok(&["run", "go"]), "done");
    let results = model.results();
    assert!(results.iter().all(|result| result.len() < 50_000));
    ["64 MiB", "[", "too long to run", "JSON"].iter().zip(&results).for_each(|(part, result)| has(result, part));
    has(&home.rx(&["run", "babble"]).exits(1).stderr, "MiB");
    for (file, content) in [("reasonix.toml", format!("a = {}", deep(100_000))), (".mcp.json", deep(100_000))] {
        let path = home.write(file, content);
        has(&home.rx(&["mcp", "list"]).exits(1).stderr, file);
        fs::remove_file(path).unwrap();
    }
    home.write(
        ".reasonix/skills/deep/SKILL.md",
        format!("---\ndescription: {}\nother:\n{}x\n---\n", deep(50_000), "- ".repeat(50_000)),
    );
    socket.call("workspace.get", json!({"workspace": home.work}));
    assert_eq!(home.pid(), pid);
}

#[test]
fn damaged_requests_never_end_the_connection() {
    let (_model, home) = scripted([complete()]);
    let (mut socket, mut random) = (home.socket(), fastrand::Rng::with_seed(1));
    let sound = json!([{"jsonrpc": "2.0", "id": "x", "method": "session.events", "params": {"id": "1", "after": 0}}])
        .to_string();
    for round in 0..2000 {
        let mut line = sound.as_bytes()[round % 2..sound.len() - round % 2].to_vec();
        for _ in 0..random.usize(1..4) {
            let (at, byte) = (
                random.usize(..line.len()),
                if random.bool() { random.u8(..) } else { *random.choice(b"{}[]\",:\n-e.9").unwrap() },
            );
            line.splice(at..at + random.usize(..2), [byte].repeat(random.usize(..3)));
        }
        socket.send([&line[..], b"\n", br#"{"jsonrpc":"2.0","id":"probe","method":"goal.list"}"#].concat());
        while Some(socket.receive())
            .inspect(|answer| assert!(!answer.is_null()))
            .is_some_and(|answer| answer["id"] != "probe")
        {}
    }
}
