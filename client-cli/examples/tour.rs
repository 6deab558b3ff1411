//! A tour for someone with no model at hand: `cargo run --example tour`.

use std::{env, process::Command};

use reasonix_testkit::{
    Home, ReceivedRequest, ScriptedModel, ScriptedReply, bash, call, claim, edit, eventually, read, text, write,
};
use serde_json::json;

const GREET: &str = "#!/bin/sh\necho \"Helo, $1!\"\n";
const TEST: &str = "got=$(sh greet.sh Ada)\n[ \"$got\" = \"Hello, Ada!\" ] || { echo \"FAILED: got $got\"; exit 1; }\n";

fn script(request: &ReceivedRequest) -> ScriptedReply {
    match (request.task().split(' ').next(), request.step()) {
        (Some("make"), 0) => text("First I'll see how the test fails.").and(bash("sh test.sh")).and(read("greet.sh")),
        (Some("make"), 1) => text("The greeting has a typo.").and(edit("greet.sh", "Helo", "Hello")),
        (Some("make"), 2) => bash("sleep 30"),
        (Some("make"), _) => claim("completed", "Fixed a typo in greet.sh."),
        (Some("write"), 0) => write("README.md", "Run `sh greet.sh NAME`.\n"),
        (Some("tag"), 0) => call("bash", json!({"command": "git tag v1.0", "outside_sandbox": "a tag writes to .git"})),
        _ => claim("completed", "Done."),
    }
}

fn main() {
    let examples = env::current_exe().expect("the tour knows where it is");
    let folder = examples.ancestors().nth(2).expect("examples are built two folders down");
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--quiet", "--bin", "rx"]).args(folder.ends_with("release").then_some("--release"));
    assert!(build.current_dir(env!("CARGO_MANIFEST_DIR")).status().is_ok_and(|status| status.success()), "rx builds");

    let model = ScriptedModel::with(script);
    let home = Home::new(folder.join("rx"), &model);
    home.write("greet.sh", GREET);
    home.write("test.sh", TEST);
    home.commit_all();
    let rx = |arguments: &[&str]| {
        let quoted =
            arguments.iter().map(|word| if word.contains(' ') { format!("{word:?}") } else { word.to_string() });
        println!("\n$ rx {}", quoted.collect::<Vec<_>>().join(" "));
        let status = home.command(arguments).envs(env::var("TERM").map(|term| ("TERM", term))).status();
        assert!(status.is_ok_and(|status| status.success()), "the command succeeds");
    };

    println!("Only the model is scripted in this tour: its replies and token counts are fixed in advance.");
    println!("rx, the daemon, the sandbox and the files are real, in a scratch folder that is then removed.");
    rx(&["goal", "add", "make test.sh pass", "--worktree", "--verify", "sh test.sh", "--budget", "0.50"]);
    rx(&["goal", "add", "write a README", "--worktree", "--after", "1"]);
    rx(&["goal", "add", "tag a release", "--after", "2"]);
    eventually("the slow command starts", || home.events_of("1", "call_started").len() == 3);
    println!("\n$ kill -9 {}    # the daemon, in the middle of a command", home.pid().as_raw_nonzero());
    home.crash();
    rx(&["attach", "1"]);
    assert_eq!(home.settled("3"), "waiting/approval");
    rx(&["goal", "list"]);
    rx(&["goal", "show", "1"]);
    rx(&["goal", "apply", "2"]);
    rx(&["deny", "3.1", "not before I have read it"]);
}
