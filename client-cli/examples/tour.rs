//! A tour for someone with no model at hand: `cargo run --example tour`.

use std::{env, process::Command};

use reasonix_testkit::{Home, Model, bash, claim, edit, eventually, read, text};

const GREET: &str = "#!/bin/sh\necho \"Helo, $1!\"\n";
const TEST: &str = "#!/bin/sh\ngot=$(sh greet.sh Ada)\n[ \"$got\" = \"Hello, Ada!\" ] || { echo \"FAILED: got $got\"; exit 1; }\necho ok\n";

fn main() {
    let examples = env::current_exe().expect("the tour knows where it is");
    let folder = examples.ancestors().nth(2).expect("examples are built two folders down");
    let mut build = Command::new(env!("CARGO"));
    build.args(["build", "--quiet", "--bin", "rx"]).args(folder.ends_with("release").then_some("--release"));
    assert!(build.current_dir(env!("CARGO_MANIFEST_DIR")).status().is_ok_and(|status| status.success()), "rx builds");

    let model = Model::steps([
        text("First I'll see how the test fails.").and(bash("sh test.sh")),
        read("greet.sh"),
        text("The greeting has a typo.").and(edit("greet.sh", "Helo", "Hello")),
        bash("sleep 30; sh test.sh"),
        text("I can't tell whether that finished, so I'll run the test again.").and(bash("sh test.sh")),
        claim("completed", "Fixed a typo in greet.sh. test.sh passes."),
    ]);
    let home = Home::new(folder.join("rx"), &model);
    home.write("greet.sh", GREET);
    home.write("test.sh", TEST);
    let rx = |arguments: &[&str]| {
        let quoted =
            arguments.iter().map(|word| if word.contains(' ') { format!("{word:?}") } else { word.to_string() });
        println!("\n$ rx {}", quoted.collect::<Vec<_>>().join(" "));
        let status = home.command(arguments).envs(env::var("TERM").map(|term| ("TERM", term))).status();
        assert!(status.is_ok_and(|status| status.success()), "the command succeeds");
    };

    println!("Only the model is scripted in this tour: its replies and token counts are fixed in advance.");
    println!("rx, the daemon, the tools and the files are real, in a scratch folder that is then removed.");
    rx(&["goal", "add", "make test.sh pass"]);
    eventually("the slow command starts", || home.events_of("1", "call_started").len() == 3);
    println!("\n$ kill -9 {}    # the daemon, in the middle of a command", home.pid().as_raw_nonzero());
    home.crash();
    rx(&["attach"]);
    rx(&["goal", "show", "1"]);
}
