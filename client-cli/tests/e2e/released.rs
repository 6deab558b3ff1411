//! The stores that released versions wrote. Every later version must open each, whole.

use std::{fs, path::Path};

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

const STORES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stores");

fn model() -> Model {
    Model::with(|request| match (request.task().as_str(), request.step()) {
        _ if request.asks_for_summary() => text("A summary."),
        ("edit", 0) => edit("a.txt", "old", "new").thinking("Why not."),
        ("edit", 1) => call("task", json!({"prompt": "look"})).and(bash("seq 20000")),
        ("ask", 0) => bash("touch approved"),
        ("edit" | "ask", _) => complete(),
        _ => text("Hello."),
    })
}

fn copy(from: &Path, to: &Path, home: &Home) {
    Running::start(home.program("cp", &["-R"]).args([from, to])).finish().exits(0);
}

/// What a version has added is no difference.
fn contains(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| contains(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| contains(now, then))
        }
        _ => now == then,
    }
}

fn shown(home: &Home) -> Value {
    let sessions = home.rx(&["session", "list", "--json"]).exits(0).json();
    let events: Vec<_> =
        sessions.as_array().unwrap().iter().map(|session| home.events(session["id"].as_str().unwrap())).collect();
    json!({"sessions": sessions, "events": events, "inbox": home.rx(&["inbox", "--json"]).json(), "cost": home.rx(&["cost", "--json"]).json()["total"]})
}

#[test]
fn each_opens_whole_and_its_work_goes_on() {
    let stores: Vec<_> = fs::read_dir(STORES).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!stores.is_empty());
    for store in stores {
        let (_model, home) = served_by(model());
        let then: Value = serde_json::from_slice(&fs::read(store.join("shown.json")).unwrap()).unwrap();
        copy(&store.join("daemon"), &home.data(), &home);
        for rebuilds in [false, true] {
            if rebuilds {
                home.rx(&["doctor", "--rebuild", "--offline"]).exits(0);
            }
            let now = shown(&home);
            assert!(contains(&now, &then), "{} now shows {now:#}", store.display());
        }

        // Its workspace is long gone, so it is given this one.
        home.ok(&["daemon", "stop"]);
        for log in fs::read_dir(home.data().join("sessions")).unwrap().map(|entry| entry.unwrap().path()) {
            let text = fs::read_to_string(&log).unwrap();
            fs::write(
                &log,
                text.replace(then["sessions"][0]["workspace"].as_str().unwrap(), home.work.to_str().unwrap()),
            )
            .unwrap();
        }
        home.write("a.txt", "new\n");
        home.ok(&["rewind", "1", "--files"]);
        assert_eq!(home.read("a.txt"), "old\n");
        home.ok(&["approve", "5.1"]);
        assert_eq!((home.settled("5").as_str(), home.has("approved")), ("completed", true));
        assert_eq!(home.ok(&["run", "--session", "4", "again"]), "Hello.");
    }
}

/// Run it once for a release: `cargo test --test e2e -- --ignored released`.
#[test]
#[ignore = "it writes this version's store"]
fn write_this_versions() {
    let (_model, home) = served_by(model());
    home.write("a.txt", "old\n");
    for command in [
        "goal add edit --verify true --attach",
        "run hello",
        "run --session 3 more",
        "session compact 3",
        "session fork 3",
        "run --session 3 mistake",
        "rewind 3 --chat",
        "goal add ask --permission-mode ask",
    ] {
        home.rx_with(&[("PATH", "/usr/bin:/bin")], &command.split(' ').collect::<Vec<_>>()).exits(0);
    }
    assert_eq!(home.settled("5"), "waiting/approval");
    let store = Path::new(STORES).join(env!("CARGO_PKG_VERSION"));
    fs::create_dir_all(store.join("daemon")).unwrap();
    fs::write(store.join("shown.json"), shown(&home).to_string()).unwrap();
    home.ok(&["daemon", "stop"]);
    ["sessions", "blobs", "live", "catalogue", "ledger.jsonl"]
        .iter()
        .for_each(|name| copy(&home.data().join(name), &store.join("daemon"), &home));
}
