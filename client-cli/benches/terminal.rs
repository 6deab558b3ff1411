//! How soon the terminal UI is on screen, and what it uses while nothing happens.

use std::{
    fs,
    time::{Duration, Instant},
};

use reasonix_testkit::{Home, ScriptedModel, Terminal, read, text};

const RUNS: usize = 21;
const EVENTS: usize = 10_000;
const CALLS_PER_STEP: usize = 250;
const IDLE: Duration = Duration::from_secs(10);

/// From the exec of the process until it has written `text`.
fn time(name: &str, home: &Home, arguments: &[&str], text: &str, before: impl Fn()) {
    let once = |_| {
        before();
        // The time to fork this process, which holds every request that the model got, is not the UI's.
        let (terminal, began) = (Terminal::sized(home.command(arguments), 120, 40), Instant::now());
        while !terminal.screen().contains(text) {
            assert!(began.elapsed() < IDLE, "{text:?} never came");
            std::thread::sleep(Duration::from_micros(200));
        }
        let taken = began.elapsed().as_secs_f64() * 1000.0;
        terminal.sees(&["workspace-write"]);
        taken
    };
    let mut times: Vec<f64> = (0..RUNS).map(once).collect();
    times.sort_by(f64::total_cmp);
    println!("{name}: median {:.1} ms, slowest {:.1} ms", times[RUNS / 2], times[RUNS - 1]);
}

/// The nanoseconds that all its threads have run for.
fn busy(terminal: &Terminal) -> u64 {
    let threads = fs::read_dir(format!("/proc/{}/task", terminal.pid().as_raw_nonzero())).into_iter().flatten();
    let stats = threads.flatten().filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok());
    let total = stats.filter_map(|stat| stat.split(' ').next()?.parse::<u64>().ok()).sum();
    assert!(total > 0, "this benchmark needs /proc/PID/schedstat");
    total
}

fn main() {
    let step = |first: usize| {
        (first..first + CALLS_PER_STEP).fold(text("Next, **these**."), |reply, nth| reply.and(read(&format!("f{nth}"))))
    };
    let model = ScriptedModel::steps(
        (0..EVENTS).step_by(CALLS_PER_STEP).map(step).chain([text("The end.")]).collect::<Vec<_>>(),
    );
    let home = Home::new(std::env::var("RX").unwrap_or(env!("CARGO_BIN_EXE_rx").into()), &model);
    (0..EVENTS).for_each(|nth| drop(home.write(&format!("f{nth}"), format!("line of file {nth}\n").repeat(5))));
    home.ok(&["run", "read them all"]);
    let events = home.events("1").len();
    assert!(events >= EVENTS, "only {events} events");

    let stop = || drop(home.rx(&["daemon", "stop"]));
    time("first frame", &home, &[], "Ask anything", || {});
    time("first frame with its status line", &home, &[], "workspace-write", || {});
    time("the same, starting the daemon", &home, &[], "workspace-write", stop);
    time(&format!("the last of {events} events"), &home, &["attach", "1"], "The end.", || {});
    time("the same, starting the daemon", &home, &["attach", "1"], "The end.", stop);

    let terminal = Terminal::sized(home.command(&["attach", "1"]), 120, 40);
    terminal.sees(&["The end."]);
    std::thread::sleep(Duration::from_secs(1));
    let before = busy(&terminal);
    std::thread::sleep(IDLE);
    println!("idle for {IDLE:?}: {} µs of CPU", busy(&terminal).saturating_sub(before) / 1000);
}
