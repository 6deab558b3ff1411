//! How the daemon's costs grow with a history, with goals at once, with stored sessions and with time.
//!
//! Its arguments choose among `history`, `crowd`, `archive` and `soak`. `RX` names another build to measure.

mod footprint;
mod model;

use std::{
    fs, thread,
    time::{Duration, Instant},
};

use footprint::{Footprint, processor_time};
use model::{TimingModel, objective};
use reasonix_testkit::{Home, Socket};
use serde_json::{Value, json};

const FILES: usize = 10;
/// Twice this is long enough for idle threads to end, and for idle connections to the model to close.
const REST: Duration = Duration::from_secs(95);

fn home(model: &TimingModel) -> Home {
    let home = Home::bare(std::env::var("RX").unwrap_or(env!("CARGO_BIN_EXE_rx").into()));
    home.configure(&format!(
        "[provider]\nbase_url = \"{}\"\nmodel = \"m\"\ncontext_window = 1000000\nmax_concurrent = 200\n\
         price = {{ cache_hit = 0.006, input = 0.30, output = 1.20 }}\n[daemon]\nmax_active_goals = 200",
        model.url
    ));
    home
}

/// The parameters that add a goal, in a workspace of its own.
fn goal(home: &Home, name: &str, steps: usize, think: u64) -> Value {
    for nth in 0..FILES.min(steps / 3 + 1) {
        home.write(&format!("{name}/file{nth}.txt"), format!("a line of {name} {nth}\n").repeat(100) + "the end\n");
    }
    json!({"objective": objective(name, steps, think), "workspace": home.work.join(name), "max_steps": steps + 1})
}

fn finish(socket: &mut Socket, added: &Value) {
    socket.stream.set_read_timeout(None).unwrap();
    let goal = socket.call("session.wait", json!({"id": added["id"]}));
    assert_eq!(goal["state"], "completed", "{goal}");
}

fn millis_at(share: f64, times: &[Duration]) -> f64 {
    let mut times = times.to_vec();
    times.sort();
    times[((times.len() - 1) as f64 * share) as usize].as_secs_f64() * 1000.0
}

/// Not through `Home::rx`, which looks for the end only every 2 ms.
fn timed(home: &Home, arguments: &[&str]) -> Duration {
    let began = Instant::now();
    assert!(home.command(arguments).output().unwrap().status.success());
    began.elapsed()
}

fn history(model: &TimingModel) {
    let home = home(model);
    let mut socket = home.socket();
    let added = socket.call("goal.add", goal(&home, "long", 3020, 0));
    finish(&mut socket, &added);
    let waits = model.waits("long");
    // The mean of the medians for a read, an edit and a command.
    let around = |step: usize| {
        (0..3)
            .map(|kind| millis_at(0.5, &Vec::from_iter(waits[step - 15 + kind..step + 15].iter().step_by(3).copied())))
            .sum::<f64>()
            / 3.0
    };
    println!("history: step 30 takes {:.2} ms, and step 3,000 {:.2} ms", around(30), around(3000));
}

fn crowd(model: &TimingModel) {
    let home = home(model);
    let (goals, pid) = (Vec::from_iter((0..200).map(|nth| goal(&home, &format!("crowd{nth}"), 15, 1000))), home.pid());
    let (began, mut socket, mut lists, mut peak) = (Instant::now(), home.socket(), Vec::new(), Footprint::default());
    let all = thread::spawn(move || {
        let added: Vec<Value> = goals.into_iter().map(|goal| socket.call("goal.add", goal)).collect();
        added.iter().for_each(|added| finish(&mut socket, added));
    });
    while !all.is_finished() {
        lists.push(timed(&home, &["goal", "list"]));
        peak = std::cmp::max_by(peak, Footprint::of(pid), |a, b| a.megabytes.total_cmp(&b.megabytes));
        thread::sleep(Duration::from_millis(200));
    }
    all.join().unwrap();
    let [median, slow] = [0.5, 0.95].map(|share| millis_at(share, &lists));
    println!("crowd: 200 goals took {:.1} s, at most {peak}", began.elapsed().as_secs_f64());
    println!("crowd: `rx goal list` took {median:.1} ms, and {slow:.1} ms at the 95th percentile");
}

fn archive(model: &TimingModel) {
    for count in [10, 10_000] {
        let home = home(model);
        let mut socket = home.socket();
        let added = socket.call("goal.add", goal(&home, &format!("old{count}"), 3, 0));
        finish(&mut socket, &added);
        home.ok(&["daemon", "stop"]);
        let ledger = home.data().join("ledger.jsonl");
        let mut records = fs::read_to_string(&ledger).unwrap();
        let first = records.split_once('\n').unwrap().1.to_owned();
        for id in 2..=count {
            fs::copy(home.log("1"), home.log(&id.to_string())).unwrap();
            records += &first.replace("\"1\"", &format!("\"{id}\""));
        }
        fs::write(ledger, records).unwrap();
        assert_eq!(home.socket().call("store.rebuild", json!({})), count);
        let round = |_| {
            home.ok(&["daemon", "stop"]);
            (timed(&home, &["daemon", "start"]), timed(&home, &["goal", "list"]))
        };
        let (starts, lists): (Vec<_>, Vec<_>) = (0..21).map(round).unzip();
        let (start, list) = (millis_at(0.5, &starts), millis_at(0.5, &lists));
        println!(
            "archive of {count}: start-up {start:.1} ms, `rx goal list` {list:.1} ms, {}",
            Footprint::of(home.pid())
        );
    }
}

fn soak(model: &TimingModel) {
    let home = home(model);
    let pid = home.pid();
    // Each goal has a client that comes, reads a little, and goes.
    let work = |lane: usize, goals: std::ops::Range<usize>| {
        for nth in goals {
            let mut socket = home.socket();
            let added = socket.call("goal.add", goal(&home, &format!("soak{lane}-{nth}"), 199, 0));
            home.watch(added["id"].as_str().unwrap()).until("type", "call_finished");
            finish(&mut socket, &added);
        }
    };
    let rest = |when: &str| {
        thread::sleep(REST);
        let before = processor_time(pid);
        thread::sleep(REST);
        println!(
            "soak: {when}, {}, {:.4}% of a core",
            Footprint::of(pid),
            (processor_time(pid) - before) / REST.as_secs_f64() * 100.0
        );
    };
    work(0, 0..1);
    rest("after one goal");
    for (goals, when) in [(0..25, "after 20,000 steps"), (25..125, "after 100,000 steps")] {
        thread::scope(|scope| {
            for (lane, goals) in (1..=4).zip(std::iter::repeat(goals)) {
                scope.spawn(move || work(lane, goals));
            }
        });
        rest(when);
    }
}

fn main() {
    let chosen: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let (model, all) = (
        TimingModel::start(),
        [("history", history as fn(&TimingModel)), ("crowd", crowd), ("archive", archive), ("soak", soak)],
    );
    all.iter()
        .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|word| word == name))
        .for_each(|(_, run)| run(&model));
}
