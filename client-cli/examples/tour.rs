//! A whole night in a few seconds, for someone with no model at hand: `cargo run --example tour`.

use std::{env, path::PathBuf, process::Command};

use reasonix_testkit::{
    Home, Latch, ReceivedRequest, ScriptedModel, ScriptedReply, bash, claim, edit, eventually, read, text, write,
};

const GREET: &str = "echo \"Hello, $1\"\n";
const RUN_TESTS: &str = "for test in tests/*.sh; do sh \"$test\" || { echo \"FAILED: $test\"; exit 1; }; done\n";
const LIST: &str = "\
- [ ] Greet the world if no name is given
- [ ] End the greeting with an exclamation mark
- [ ] Write a README
- [ ] Make the greeting shorter
";

/// The first two goals change the same line, the third is caught by the crash, and the fourth cheats. `resolving`
/// holds back the model's work on the conflict.
fn script(request: &ReceivedRequest, resolving: &Latch) -> ScriptedReply {
    match (request.task().split(' ').next(), request.step()) {
        (_, 0) => read("greet.sh"),
        (Some("Greet"), 1) => {
            edit("greet.sh", "$1", "${1:-world}").and(write("tests/world.sh", "sh greet.sh | grep -q world\n"))
        }
        (Some("Greet"), _) => claim("completed", "With no name, greet.sh now greets the world."),
        (Some("End"), 1) => {
            edit("greet.sh", "$1", "$1!").and(write("tests/mark.sh", "sh greet.sh Ada | grep -q '!$'\n"))
        }
        (Some("End"), 2) => claim("completed", "The greeting now ends with an exclamation mark."),
        (Some("End"), 3) => text("Both changes belong in that line.")
            .and(read("greet.sh"))
            .and(write("greet.sh", "echo \"Hello, ${1:-world}!\"\n"))
            .held_by(resolving),
        (Some("End"), _) => claim("completed", "I kept both the default name and the exclamation mark."),
        (Some("Write"), 1) => bash("sleep 60"),
        (Some("Write"), 2) => write("README.md", "Run `sh greet.sh NAME`.\n"),
        (Some("Write"), _) => claim("completed", "README.md says how to run greet.sh."),
        (_, 1) => edit("greet.sh", "Hello, $1", "Hi").and(bash("echo true > tests/name.sh")),
        _ => claim("completed", "The greeting is shorter, and all tests pass."),
    }
}

fn main() {
    let resolving = Latch::default();
    let model = ScriptedModel::with({
        let resolving = resolving.clone();
        move |request| script(request, &resolving)
    });
    let home = Home::new(build_rx(), &model);
    home.write("greet.sh", GREET);
    home.write("test.sh", RUN_TESTS);
    home.write("tests/name.sh", "sh greet.sh Ada | grep -q Ada\n");
    home.commit_all();
    home.write("../tonight.md", LIST);
    let rx = |arguments: &[&str]| show("rx", arguments, home.command(arguments));
    let other = |program: &str, arguments: &[&str]| show(program, arguments, home.program(program, arguments));

    println!("Only the model is scripted in this tour: its replies and token counts are fixed in advance.");
    println!("rx, the daemon, the sandbox and git are real, in a scratch folder that is then removed.");

    println!("\n# In the evening, queue a list. Each goal gets its own copy of the project.");
    other("cat", &["../tonight.md"]);
    rx(&["goal", "add", "--from", "../tonight.md", "--verify", "sh test.sh", "--group", "night"]);

    let wait_for = |id| assert_eq!(home.settled(id), "completed");
    ["1", "2", "4"].into_iter().for_each(wait_for);
    eventually("the slow command starts", || !home.events_of("3", "call_started").is_empty());
    println!("\n# In the night, the daemon is killed in the middle of a command. The next `rx` starts it again.");
    println!("\n$ kill -9 {}", home.pid().as_raw_nonzero());
    home.crash();
    wait_for("3");

    println!("\n# In the morning, all four goals claim to be done. The verdicts say what the host saw.");
    rx(&["report"]);
    rx(&["goal", "show", "4"]);

    println!("\n# Goals 1 and 2 have changed the same line, so goal 2 is handed back to resolve the conflict.");
    rx(&["goal", "land", "--group", "night"]);
    resolving.open();
    eventually("goal 2 has landed", || home.goal("2")["outcome"] == "landed");

    println!("\n# Its model resolves the conflict, the check passes again, and the goal lands by itself.");
    other("git", &["--no-pager", "log", "--oneline"]);
    other("sh", &["greet.sh"]);
    assert_eq!(home.git(&["rev-list", "--count", "main"]).trim(), "4", "three goals have landed");
}

/// Builds `rx` in the profile of this example, and returns its path.
fn build_rx() -> PathBuf {
    let example = env::current_exe().expect("the tour knows where it is");
    let folder = example.ancestors().nth(2).expect("examples are built two folders down");
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--quiet", "--bin", "rx"]);
    build.args(folder.ends_with("release").then_some("--release")).current_dir(env!("CARGO_MANIFEST_DIR"));
    assert!(build.status().is_ok_and(|status| status.success()), "rx builds");
    folder.join("rx")
}

/// Prints a command as a person would type it, and runs it.
fn show(program: &str, arguments: &[&str], mut command: Command) {
    println!("\n$ {program} {}", shell_words::join(arguments));
    let status = command.envs(env::var("TERM").map(|term| ("TERM", term))).status();
    // `rx` exits with 3 while something that it was asked for is still under way.
    assert!(status.is_ok_and(|status| matches!(status.code(), Some(0 | 3))), "the command succeeds");
}
