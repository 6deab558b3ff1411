//! Extensions made with our SDKs, built as `rx ext new` says to.

use std::{env, fs, path::Path, process::Command};

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::*;

const PROTO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../proto");

/// With an `example`, its files take the place of the template's.
fn build_and_install(home: &Home, name: &str, language: &str, example: Option<&str>) {
    let (told, folder) = (home.ok(&["ext", "new", name, "--language", language]), home.work.join(name));
    for file in example.into_iter().flat_map(|example| fs::read_dir(Path::new(PROTO).join(example)).unwrap()).flatten()
    {
        let place = if file.file_name() == "main.rs" { folder.join("src") } else { folder.clone() };
        if file.path().is_file() && !file.file_name().to_string_lossy().ends_with("_test.go") {
            fs::copy(file.path(), place.join(file.file_name())).unwrap();
        }
    }
    let steps: Vec<&str> = told.lines().filter_map(|line| line.strip_prefix("  ")).collect();
    let mut build = Command::new("sh");
    build
        .args(["-c", steps[1]])
        .current_dir(&folder)
        .env("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/sdk"));
    // It need not be fast, only built.
    let built = build.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0").output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let install: Vec<&str> = steps[2].split(' ').skip(1).collect();
    has(
        &RunningProcess::start(home.command(&install).current_dir(&folder)).finish().exits(0).stderr,
        "full trust, outside the sandbox",
    );
}

#[test]
fn a_new_extension_in_either_language_serves_its_tool() {
    for language in ["rust", "go"] {
        let count = |text: Value| call("ext__words__count_words", json!({"text": text}));
        let model = ScriptedModel::steps([count("one two three".into()), count(json!([])), text("Done.")]);
        let home = Home::new(RX, &model);
        build_and_install(&home, "words", language, None);
        home.ok(&["run", "--permission-mode", "read-only", "go"]);
        assert_eq!(model.results()[0], "3");
        assert_eq!(home.events_of("1", "call_finished")[1]["outcome"], "error");
    }
}

#[test]
fn the_go_example_scans_guards_and_starts_a_goal_from_a_form() {
    // A call this long reaches the interceptor by reference.
    let padded = format!("npm install left-pad # {}", "x".repeat(300_000));
    let model = ScriptedModel::with(move |request| match (request.task().as_str(), request.step()) {
        ("look", 0) => call("ext__depscan__scan", json!({})).and(bash(&padded)),
        ("look", _) => text("Done."),
        _ => complete(),
    });
    let home = Home::new(RX, &model);
    build_and_install(&home, "depscan", "go", Some("go/examples/depscan"));
    home.write("package.json", r#"{"dependencies": {"react": "18.2.0", "lodash": "^4.17.0"}}"#);
    home.write("requirements.txt", "flask\n");
    home.write(".depscan-deny", "left-pad\n");
    home.ok(&["run", "look"]);
    has(&model.results()[0], "3 dependencies, 2 unpinned\npackage.json: lodash ^4.17.0 (unpinned)");
    has(&model.results()[1], "the extension depscan blocked it: left-pad is listed in .depscan-deny");

    let mut socket = home.socket();
    let mut enter =
        |text: &Value| socket.call("session.input", json!({"id": "1", "workspace": home.work, "text": text}));
    enter(&"/depscan:report".into());
    let card = home.watch("1").until("kind", "card").pop().unwrap();
    enter(&card["actions"][0]["input"]);
    eventually("it asks", || home.ok(&["inbox"]).contains("any of lodash, flask"));
    home.ok(&["say", "1", "lodash"]);
    assert_eq!(home.watch("1").until("kind", "notification").pop().unwrap()["title"], "Added goal 2 to pin lodash.");
    assert_eq!(home.settled("2"), "completed");
    has(home.goal("2")["objective"].as_str().unwrap(), "- lodash ^4.17.0 in package.json");
}

#[test]
fn the_rust_example_records_a_model_and_then_stands_in_for_it() {
    let long = format!("Done. {}", "word ".repeat(60_000));
    let model = ScriptedModel::steps([write("made.txt", "a"), text(&long)]);
    let home = Home::new(RX, &model);
    build_and_install(&home, "tape", "rust", Some("extension/examples/tape"));
    let mut socket = home.socket();
    socket.call("session.input", json!({"workspace": home.work, "text": "/tape:record"}));
    let form = home.watch("1").until("kind", "form").pop().unwrap();
    socket.call("session.input", json!({"id": "1", "workspace": home.work, "text": form["input"]}));
    assert_eq!(home.watch("1").until("kind", "status").pop().unwrap()["label"], "recording to replies.tape");
    home.ok(&["run", "--session", "1", "go"]);

    fs::remove_file(home.work.join("made.txt")).unwrap();
    assert_eq!(home.ok(&["run", "--model", "plugin/tape/file/replay", "go"]), long.trim());
    assert!(home.has("made.txt") && model.requests().len() == 2);
}
