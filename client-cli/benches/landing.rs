//! How many runs of their check it takes to land 100 goals, and the CPU that an apply takes beside `git apply`.
//!
//! The CPU is that of `rx`, of the daemon and of every program that the daemon starts. It needs Linux's `/proc`.

use std::{fs, time::Instant};

use reasonix_testkit::{Home, ScriptedModel, bash, complete};

const TRACKED_FILES: usize = 2000;
const GOALS: usize = 100;
const CHANGED_FILES: usize = 1000;
const APPLIES: usize = 20;

/// The CPU of a process and of the children that it has waited for, in the kernel's ticks of 10 ms.
fn ticks(process: &str, with_own: bool) -> u64 {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).unwrap();
    let fields = stat.rsplit(')').next().unwrap().split_whitespace();
    fields.take(15).skip(if with_own { 11 } else { 13 }).map(|count| count.parse::<u64>().unwrap()).sum()
}

fn project(model: &ScriptedModel) -> Home {
    let home = Home::new(std::env::var("RX").unwrap_or(env!("CARGO_BIN_EXE_rx").into()), model);
    for nth in 0..TRACKED_FILES {
        let text: String = (0..300).map(|line| format!("// line {line} of file {nth}\n")).collect();
        home.write(&format!("src/module{}/file{nth}.js", nth / 20), text);
    }
    home.commit_all();
    home.git(&["gc", "--quiet"]);
    home
}

fn land(model: &ScriptedModel) {
    let home = project(model);
    for nth in 0..GOALS {
        let edit = format!("echo more >> src/module{nth}/file{}.js", nth * 20);
        home.ok(&["goal", "add", &edit, "--worktree", "--group", "all", "--verify", "test -d src"]);
    }
    (1..=GOALS).for_each(|id| assert_eq!(home.settled(&id.to_string()), "completed"));
    let began = Instant::now();
    home.ok(&["goal", "land", "--all"]);
    let seconds = began.elapsed().as_secs_f64();
    assert_eq!(home.git(&["rev-list", "--count", "main"]).trim(), (GOALS + 1).to_string());
    let runs = (1..=GOALS)
        .flat_map(|id| home.events_of(&id.to_string(), "check_started"))
        .filter(|event| event["purpose"] == "merged");
    println!("{GOALS} goals landed in {seconds:.1} s; runs of their check: {}", runs.count());
}

/// Git reads a file again whenever it was written in the same second as the index. A pause of a second after each edit,
/// as a real model and a real person make, spares it that.
fn apply(model: &ScriptedModel, pause_seconds: u64) {
    let home = project(model);
    let edit = format!(
        "git ls-files | head -{CHANGED_FILES} | xargs sed -i 's/line 150 /the middle /'; sleep {pause_seconds}"
    );
    let (daemon, patch) = (home.pid().as_raw_nonzero().to_string(), home.root.join("patch"));
    let mut totals = [0; 2];
    for _ in 0..APPLIES {
        let id = home.ok(&["goal", "add", &edit, "--worktree"]);
        home.settled(&id);
        if pause_seconds > 0 {
            home.git(&["update-index", "--refresh"]);
        }
        fs::write(&patch, home.git(&["diff", "main", &format!("rx/{id}")])).unwrap();
        let ways: [&dyn Fn() -> String; 2] =
            [&|| home.ok(&["goal", "apply", &id]), &|| home.git(&["apply", patch.to_str().unwrap()])];
        for (total, way) in totals.iter_mut().zip(ways) {
            let before = ticks("self", false) + ticks(&daemon, true);
            way();
            *total += ticks("self", false) + ticks(&daemon, true) - before;
            assert_eq!(home.git(&["diff", "--name-only"]).lines().count(), CHANGED_FILES);
            home.git(&["checkout", "--quiet", "."]);
        }
    }
    let [ours, gits] = totals.map(|ticks| ticks as f64 * 10.0 / APPLIES as f64);
    println!(
        "{CHANGED_FILES} files, pauses of {pause_seconds} s, mean of {APPLIES}: git apply {gits:.0} ms of CPU, rx goal apply {ours:.0} ms ({:.2} of git's)",
        ours / gits
    );
}

fn main() {
    let model = ScriptedModel::with(|request| if request.step() == 0 { bash(request.task()) } else { complete() });
    apply(&model, 1);
    apply(&model, 0);
    land(&model);
}
