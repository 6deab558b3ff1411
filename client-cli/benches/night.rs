//! A night of goals: from a list to landed commits beside plain git, a long queue beside a short one, and a provider's
//! limit as it is learned beside one that is set by hand.

use std::{
    fs,
    time::{Duration, Instant},
};

use reasonix_testkit::{Home, RunningProcess, ScriptedModel, ScriptedReply, bash, call, complete};
use serde_json::json;

const TRACKED_FILES: usize = 2000;
const GOALS: usize = 100;
const CHECK: &str = "test -d src";
const SAMPLES: usize = 41;

fn seconds_of(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}

fn home_for(model: &ScriptedModel) -> Home {
    Home::new(std::env::var("RX").unwrap_or(env!("CARGO_BIN_EXE_rx").into()), model)
}

fn project(model: &ScriptedModel, files: usize) -> Home {
    let home = home_for(model);
    for nth in 0..files {
        let text: String = (0..300).map(|line| format!("// line {line} of file {nth}\n")).collect();
        home.write(&format!("src/module{}/file{nth}.js", nth / 20), text);
    }
    home.commit_all();
    home.git(&["config", "user.name", "bench"]);
    home.git(&["config", "user.email", "bench@localhost"]);
    home.git(&["gc", "--quiet"]);
    home
}

/// The edit is the whole objective.
fn edit_of(nth: usize) -> String {
    format!("echo more >> src/module{nth}/file{}.js", nth * 20)
}

fn add_list(home: &Home, items: impl Iterator<Item = String>, flags: &[&str]) {
    let list = home.root.join("list.txt");
    fs::write(&list, items.collect::<Vec<_>>().join("\n")).unwrap();
    home.ok(&[&["goal", "add", "--from", list.to_str().unwrap(), "--group", "all"], flags].concat());
}

/// It may take longer than the kit waits for one command.
fn wait_for_group(home: &Home) {
    while !home.command(&["goal", "wait", "--group", "all"]).output().unwrap().status.success() {
        assert_eq!(home.rx(&["report", "--group", "all", "--json"]).json()["failed"], json!([]));
    }
}

/// Plain git does for each goal what the host does: a checkout to work in, a commit, a fresh checkout for the check, and a
/// commit on the branch. It also runs the check on the start and on the tip, and works on as many goals at once as there are cores.
fn night(model: &ScriptedModel) {
    let home = project(model, TRACKED_FILES);
    let ours = seconds_of(|| {
        add_list(&home, (0..GOALS).map(edit_of), &["--verify", CHECK]);
        wait_for_group(&home);
        assert!(home.command(&["goal", "land", "--group", "all"]).output().unwrap().status.success());
    });
    assert_eq!(home.git(&["rev-list", "--count", "main"]).trim(), (GOALS + 1).to_string());

    let home = project(model, TRACKED_FILES);
    let shell =
        |script: String| drop(RunningProcess::start(&mut home.program("sh", &["-ec", &script])).finish().exits(0));
    let checked = |name: &str, commit: &str| {
        format!("git worktree add -qd ../{name} {commit}; (cd ../{name}; {CHECK}); git worktree remove ../{name}")
    };
    let cores = std::thread::available_parallelism().unwrap().get();
    let gits = seconds_of(|| {
        shell(checked("start", "main"));
        std::thread::scope(|scope| {
            for core in 0..cores {
                scope.spawn(move || {
                    for nth in (core..GOALS).step_by(cores) {
                        let work = format!("git worktree add -qb g{nth} ../g{nth}; (cd ../g{nth}; {}; git add -A; git commit -qm {nth})", edit_of(nth));
                        shell(format!("{work}; {}; git worktree remove ../g{nth}", checked(&format!("c{nth}"), &format!("g{nth}"))));
                    }
                });
            }
        });
        (0..GOALS).for_each(|nth| shell(format!("git cherry-pick g{nth}; git branch -qD g{nth}")));
        shell(checked("tip", "main"));
    });
    println!(
        "{GOALS} goals on {TRACKED_FILES} files, from a list to landed: {ours:.1} s, and {:.2} times plain git's {gits:.1} s",
        ours / gits
    );
}

fn queue(model: &ScriptedModel) {
    let [short, long] = [100, 10_000].map(|count| {
        let home = project(model, 1);
        let whole_list = seconds_of(|| add_list(&home, (0..count).map(|nth| format!("true {nth}")), &["--at", "+9h"]));
        let median_of = |arguments: &[&str]| {
            let mut samples: Vec<f64> = (0..SAMPLES).map(|_| seconds_of(|| drop(home.ok(arguments)))).collect();
            samples.sort_by(f64::total_cmp);
            samples[SAMPLES / 2] * 1000.0
        };
        let times = [median_of(&["goal", "list"]), median_of(&["goal", "add", "true", "--worktree", "--at", "+9h"])];
        let status = fs::read_to_string(format!("/proc/{}/status", home.pid().as_raw_nonzero())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap().trim().to_owned();
        println!(
            "{count} queued in {whole_list:.2} s: a list {:.1} ms, an add {:.1} ms, the daemon's peak {peak}",
            times[0], times[1]
        );
        times
    });
    println!(
        "with 100 times the queue, a list takes {:.2} times as long, and an add {:.2}",
        long[0] / short[0],
        long[1] / short[1]
    );
}

fn narrow_provider() {
    let [set, learned] = ["max_concurrent = 4", ""].map(|setting| {
        let script = |request: &reasonix_testkit::ReceivedRequest| -> ScriptedReply {
            if request.step() < 7 {
                call("ls", json!({"path": format!(".{}", "/.".repeat(request.step()))}))
            } else {
                complete()
            }
        };
        let (model, refusals) = ScriptedModel::narrow(4, Duration::from_millis(250), script);
        let home = project(&model, 1);
        home.configure(setting);
        let seconds = seconds_of(|| {
            add_list(&home, (0..32).map(|nth| format!("Goal {nth}")), &[]);
            wait_for_group(&home);
        });
        println!(
            "32 goals, 4 requests at once, {setting:?}: {seconds:.1} s, {} of {} requests refused",
            refusals.count(),
            model.requests().len()
        );
        seconds
    });
    println!("the learned limit takes {:.2} times as long", learned / set);
}

fn main() {
    let model = ScriptedModel::with(|request| if request.step() == 0 { bash(request.task()) } else { complete() });
    let is_wanted = |name: &str| std::env::var("PARTS").ok().is_none_or(|parts| parts.contains(name));
    let parts: [(&str, &dyn Fn()); 3] =
        [("queue", &|| queue(&model)), ("provider", &narrow_provider), ("night", &|| night(&model))];
    parts.into_iter().filter(|(name, _)| is_wanted(name)).for_each(|(_, run)| run());
}
