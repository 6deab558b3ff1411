//! A goal on real input: a scratch copy of the published `strsim` crate, with a bug planted in it.

use std::{env, path::PathBuf, process::Command};

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::*;

/// `strsim` is one of our own dependencies, so cargo has its source, and it needs no other crate.
fn published_source() -> PathBuf {
    let arguments = ["metadata", "--format-version", "1", "--offline", "--filter-platform", "host-tuple"];
    let metadata = RunningProcess::start(Command::new(env!("CARGO")).args(arguments)).finish().exits(0).json();
    let is_it = |package: &&Value| package["name"] == "strsim";
    let manifest = &metadata["packages"].as_array().unwrap().iter().find(is_it).unwrap()["manifest_path"];
    PathBuf::from(manifest.as_str().unwrap()).parent().unwrap().into()
}

#[test]
fn a_goal_fixes_a_bug_in_a_published_crate() {
    let (right, wrong) = ("let cost = usize::from(a_elem != b_elem);", "let cost = usize::from(a_elem == b_elem);");
    let test = || call("bash", json!({"command": "cargo test --offline --quiet", "timeout_seconds": 600}));
    let (model, home) = scripted([
        test(),
        call("grep", json!({"pattern": "let cost =", "path": "src"})),
        call("read_file", json!({"path": "src/lib.rs", "offset": 220, "limit": 60})),
        edit("src/lib.rs", wrong, right),
        test(),
        complete(),
    ]);
    let source = format!("{}/.", published_source().display());
    RunningProcess::start(&mut home.program("cp", &["-R", &source, "."])).finish().exits(0);
    let original = home.read("src/lib.rs");
    home.write("src/lib.rs", original.replacen(right, wrong, 1));
    home.write(".gitignore", "/target\nCargo.lock\n");
    home.commit_all();

    let toolchain = PathBuf::from(env!("CARGO")).parent().unwrap().to_owned();
    let path = format!("{}:{}", toolchain.display(), env::var("PATH").unwrap());
    home.rx_with(&[("PATH", &path)], &["goal", "add", "--attach", "The levenshtein tests fail. Fix the cause."])
        .exits(0);

    let results = model.results();
    has(&results[0], "test result: FAILED");
    has(&results[1], wrong);
    has(&results[2], wrong);
    assert!(results[4].contains("test result: ok") && results[4].ends_with("[exit 0]"), "{}", results[4]);
    assert_eq!(home.read("src/lib.rs"), original);
    assert_eq!(home.goal("1")["changed_files"], json!(["Cargo.lock", "src/lib.rs"]));
    assert_eq!(home.goal("1")["ignored_files"], json!(["Cargo.lock"]));
}
