//! What the sandbox and change tracking add to a command, in a repository of 50,000 files.
//!
//! A step is timed from one model request to the next, so it also has the gate, both syncs of the
//! log and the HTTP round trip. The same command run bare is taken off, which leaves an upper bound.

use std::time::{Duration, Instant};

use reasonix_testkit::{Home, ScriptedModel, bash, text};

const FILES: usize = 50_000;
const COMMANDS: usize = 100;

fn name(nth: usize) -> String {
    format!("package{}/module{}/file{nth}.rs", nth / 1000, nth / 20 % 50)
}

/// Each changes another file that git has, so its old content must be fetched and stored.
fn command(nth: usize) -> String {
    format!("echo changed >> {}", name(nth * 97))
}

fn millis(mut times: Vec<Duration>) -> [f64; 2] {
    times.sort();
    [times.len() / 2, times.len() * 95 / 100].map(|rank| times[rank].as_secs_f64() * 1000.0)
}

fn main() {
    let model =
        ScriptedModel::steps((0..=COMMANDS).map(|nth| bash(command(nth))).chain([text("done")]).collect::<Vec<_>>());
    let home = Home::new(std::env::var("RX").unwrap_or(env!("CARGO_BIN_EXE_rx").into()), &model);
    (0..FILES).for_each(|nth| drop(home.write(&name(nth), format!("// file {nth}\n").repeat(100))));
    home.git(&["init", "-q"]);
    home.git(&["config", "gc.auto", "0"]);
    home.commit_all();
    assert!(home.program("sync", &[]).status().is_ok_and(|status| status.success()));

    home.ok(&["run", "go"]);
    let steps: Vec<Duration> = model.requests().windows(2).map(|pair| pair[1].arrived - pair[0].arrived).collect();
    let recorded =
        home.events_of("1", "call_finished").iter().filter(|result| result["changes"][0]["before"].is_object()).count();
    assert_eq!(recorded, COMMANDS + 1, "every change was recorded");
    let bare = |nth| {
        let began = Instant::now();
        assert!(home.program("bash", &["-c", &command(nth)]).status().is_ok_and(|status| status.success()));
        began.elapsed()
    };
    let ([median, slow], [bare, _]) = (millis(steps[1..].to_vec()), millis((0..COMMANDS).map(bare).collect()));
    println!("{FILES} files, sandbox {}", home.sandbox("1"));
    println!("first command: {:.0} ms", steps[0].as_secs_f64() * 1000.0);
    println!(
        "later commands add: median {:.1} ms, 95th percentile {:.1} ms (bare: {bare:.1} ms)",
        median - bare,
        slow - bare
    );
}
