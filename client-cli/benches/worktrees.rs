//! How soon a worktree goal is ready, and what it takes on disk, beside `git worktree add`.
//!
//! The project has 2,000 tracked files and 100 MB of dependencies in 8,000 files. A goal is ready when its first request
//! reaches the model, counted from the start of `rx goal add`. Disk use is the drop in the file system's free space, so
//! nothing else may be writing to it. `REASONIX_SANDBOX=landlock` measures the fallback.

use std::time::{Duration, Instant};

use reasonix_testkit::{Home, ScriptedModel, bash, complete};

const TRACKED_FILES: usize = 2000;
const DEPENDENCY_FILES: usize = 8000;
const DEPENDENCY_BYTES: usize = 100_000_000;
const RUNS: usize = 15;

fn used_bytes(home: &Home) -> f64 {
    rustix::fs::sync();
    let facts = rustix::fs::statvfs(&home.root).unwrap();
    ((facts.f_blocks - facts.f_bfree) * facts.f_frsize) as f64
}

/// The time that `work` reports in milliseconds, and the megabytes that it has taken.
fn measure(home: &Home, work: impl FnOnce() -> Duration) -> [f64; 2] {
    let before = used_bytes(home);
    let time = work();
    [time.as_secs_f64() * 1000.0, (used_bytes(home) - before) / 1e6]
}

fn medians(runs: &[[f64; 2]]) -> [f64; 2] {
    [0, 1].map(|column| {
        let mut values: Vec<f64> = runs.iter().map(|run| run[column]).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    })
}

fn main() {
    let model = ScriptedModel::steps([bash("cat node_modules/package0/lib/file0.js > used"), complete()]);
    let home = Home::new(std::env::var("RX").unwrap_or(env!("CARGO_BIN_EXE_rx").into()), &model);
    (0..TRACKED_FILES).for_each(|nth| {
        drop(home.write(&format!("src/module{}/file{nth}.js", nth / 20), format!("// file {nth}\n").repeat(300)))
    });
    home.write(".gitignore", "node_modules\n");
    home.commit_all();
    home.git(&["gc", "--quiet"]);
    for nth in 0..DEPENDENCY_FILES {
        home.write(
            &format!("node_modules/package{}/lib/file{nth}.js", nth / 16),
            vec![b'x'; DEPENDENCY_BYTES / DEPENDENCY_FILES],
        );
    }
    home.ok(&["daemon", "start"]);

    let (mut goals, mut plain) = (Vec::new(), Vec::new());
    for nth in 0..=RUNS {
        goals.push(measure(&home, || {
            let (asked_before, began) = (model.requests().len(), Instant::now());
            let id = home.ok(&["goal", "add", "work", "--worktree", "--verify", "test -s used"]);
            model.await_requests(asked_before + 1);
            assert_eq!(home.settled(&id), "completed");
            model.requests()[asked_before].arrived - began
        }));
        plain.push(measure(&home, || {
            let began = Instant::now();
            home.git(&["worktree", "add", "--quiet", &format!("../plain{nth}")]);
            began.elapsed()
        }));
    }
    let ([first_time, first_size], [time, size], [git_time, git_size]) =
        (goals[0], medians(&goals[1..]), medians(&plain[1..]));
    println!("sandbox {}, medians of {RUNS} runs", home.sandbox("1"));
    println!("git worktree add: {git_time:.0} ms, {git_size:.1} MB");
    println!("the first goal: {first_time:.0} ms, {:.1} MB beyond its checkout", first_size - git_size);
    println!(
        "later goals: {time:.0} ms ({:.2} of git's), {:.1} MB beyond the checkout",
        time / git_time,
        size - git_size
    );
}
