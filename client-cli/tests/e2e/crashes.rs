//! `kill -9` at random moments, while goals write, summarise, rewind and apply.
//!
//! `KILLS` and `SEED` make it longer or another run, and `RX` names another build.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::net::UnixStream,
    thread,
    time::Duration,
};

use reasonix_testkit::*;
use rustix::process::{Signal, kill_process};
use serde_json::json;

use crate::*;

const STEPS: usize = 12;
const AT_ONCE: usize = 3;

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |number| number.parse().unwrap())
}

/// Each command appends a number that no other has to `ran`, and leaves a process behind.
///
/// A step that a kill has lost is asked for again with a new number, so each goal takes all its steps however slow the
/// machine is.
fn model(ran: String, sleeper: String) -> ScriptedModel {
    let (mut asked, mut latest_steps) = (0, HashMap::<String, (usize, usize)>::new());
    ScriptedModel::with(move |request| {
        if request.asks_for_summary() {
            return text("So far, some files were written.");
        }
        let job: String = request.raw.split("job-").nth(1).unwrap().chars().take_while(char::is_ascii_digit).collect();
        let (step, number) = latest_steps.entry(job.clone()).or_default();
        let has_run = fs::read_to_string(&ran).is_ok_and(|all| all.lines().any(|line| line == number.to_string()));
        let was_taken = *step == 0 || has_run || request.raw.contains(&format!("file-{job}-{number}"));
        asked += 1;
        (*step, *number) = (*step + usize::from(was_taken), asked);
        let reply = match *step % 3 {
            _ if *step > STEPS => return ScriptedReply { anonymous: true, ..complete() },
            0 => bash(format!("echo {asked} >>{ran}; echo {asked} >>log-{job}; {sleeper} &")),
            _ => write(&format!("file-{job}-{asked}"), &format!("whole {asked}\n").repeat(100)),
        };
        ScriptedReply { anonymous: true, text: "Thinking aloud. ".repeat(200), ..reply }
    })
}

/// What the daemon has acknowledged.
#[derive(Default)]
struct Promises {
    /// For each goal, the last event that was in an answer.
    seen: BTreeMap<u64, u64>,
    said: Vec<(u64, String)>,
    rewinds: HashMap<u64, usize>,
    applied: BTreeSet<u64>,
    /// Goals that have ended, and been rewound or applied.
    done_with: BTreeSet<u64>,
    asked: usize,
}

/// `None` once the daemon has gone.
fn ask(socket: &mut BufReader<UnixStream>, method: &str, params: Value) -> Option<Value> {
    let mut line = format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
    socket.get_mut().write_all(std::mem::take(&mut line).as_bytes()).ok()?;
    socket.read_line(&mut line).ok()?;
    serde_json::from_str::<Value>(&line).ok().map(|mut answer| answer["result"].take())
}

impl Promises {
    fn note(&mut self, view: &Value) -> Option<u64> {
        let (id, seq) = (view["id"].as_str()?.parse().unwrap(), view["seq"].as_u64().unwrap());
        let before = self.seen.insert(id, seq).unwrap_or(0);
        assert!(seq >= before, "goal {id} went back from event {before} to {seq}");
        Some(id)
    }

    /// One round of what a busy person would do. Says how many goals are still to be seen to.
    fn work(
        &mut self,
        home: &Home,
        socket: &mut BufReader<UnixStream>,
        random: &mut fastrand::Rng,
        adds: bool,
    ) -> Option<usize> {
        let mut open = 0;
        for goal in ask(socket, "goal.list", json!({"latest": 20}))?.as_array().unwrap() {
            let (id, params) = (self.note(goal).unwrap(), json!({"id": goal["id"]}));
            if self.done_with.contains(&id) {
                continue;
            }
            (open, self.asked) = (open + 1, self.asked + 1);
            match goal["state"].as_str().unwrap() {
                "completed" if goal["checkout"].is_null() => {
                    let rewound =
                        ask(socket, "session.rewind", json!({"id": goal["id"], "to": {"step": 2}, "scope": "files"}))?;
                    *self.rewinds.entry(id).or_default() += usize::from(!rewound.is_null());
                    self.done_with.insert(id);
                }
                "completed" => {
                    self.applied.extend((!ask(socket, "goal.apply", params)?.is_null()).then_some(id));
                    self.done_with.insert(id);
                }
                "waiting" => drop(ask(socket, "goal.resume", params)?),
                "active" if adds && random.u8(..10) == 0 => {
                    let words = format!("remark {};", self.asked);
                    let view = ask(socket, "session.say", json!({"id": goal["id"], "text": words}))?;
                    let taken = self.note(&view);
                    self.said.extend(taken.map(|id| (id, words)));
                }
                state => assert_ne!(state, "abandoned"),
            }
        }
        if adds && open < AT_ONCE {
            self.asked += 1;
            let goal = json!({"objective": format!("job-{}.", self.asked), "workspace": home.work, "worktree": random.u8(..3) > 0});
            let added = ask(socket, "goal.add", goal)?;
            self.note(&added).expect("a goal is always taken");
        }
        Some(open)
    }
}

#[test]
fn nothing_is_lost_run_twice_or_orphaned_and_every_goal_ends() {
    let (home, sleeper) = (Home::bare(RX), Sleeper::unique());
    let ran = home.user.join("ran");
    let model = model(ran.display().to_string(), sleeper.to_string());
    home.add_provider("m", &model, &format!("context_window = 9000\n[sandbox]\nallow_write = [{:?}]", home.user));
    home.commit_all();
    let (mut random, mut promises) = (fastrand::Rng::with_seed(setting("SEED", 1)), Promises::default());
    let connect = || BufReader::new(UnixStream::connect(home.data().join("reasonixd.sock")).unwrap());
    for _ in 0..setting("KILLS", 30) {
        let (pid, pause) = (home.pid(), Duration::from_micros(random.u64(..setting("LIFE_MS", 600) * 1000)));
        let mut socket = connect();
        let killer = thread::spawn(move || (thread::sleep(pause), kill_process(pid, Signal::KILL).unwrap()));
        while promises.work(&home, &mut socket, &mut random, true).is_some() {
            thread::sleep(Duration::from_millis(5));
        }
        killer.join().unwrap();
        eventually("no process has outlived the daemon", || !sleeper.is_running());
    }
    home.pid();
    let mut socket = connect();
    eventually("every goal has ended", || promises.work(&home, &mut socket, &mut random, false) == Some(0));

    let mut counts = BTreeMap::<String, usize>::new();
    for id in promises.seen.keys() {
        let (events, goal) = (home.events(&id.to_string()), home.goal(&id.to_string()));
        assert!(is_gapless(&events) && goal["state"] == "completed", "{goal}");
        let count = |kind: &str| events.iter().filter(|event| event["type"] == kind).count();
        for (_, words) in promises.said.iter().filter(|(to, _)| to == id) {
            assert_eq!(events.iter().filter(|event| event["text"] == *words).count(), 1, "{words} of goal {id}");
        }
        assert!(count("rewind_finished") >= promises.rewinds.get(id).copied().unwrap_or(0));
        assert_eq!(
            [count("rewind_started"), count("apply_started")],
            [count("rewind_finished"), count("apply_finished")]
        );
        if !goal["checkout"].is_null() {
            assert!(promises.applied.contains(id), "goal {id} could not be applied");
            let files = home.rx(&["goal", "diff", &id.to_string(), "--json"]).json();
            files["files"]
                .as_array()
                .unwrap()
                .iter()
                .for_each(|file| assert!(home.has(file["path"].as_str().unwrap()), "{file}"));
        }
        ["daemon_restarted", "summarised", "rewind_finished", "apply_finished"]
            .iter()
            .for_each(|kind| *counts.entry(kind.to_string()).or_default() += count(kind));
        *counts.entry("unknown outcomes".into()).or_default() +=
            events.iter().filter(|event| event["outcome"] == "unknown").count();
    }
    let ran = fs::read_to_string(ran).unwrap();
    assert_eq!(ran.lines().count(), ran.lines().collect::<BTreeSet<_>>().len(), "a command ran twice");
    assert!(ran.lines().count() >= promises.seen.len() * STEPS / 3, "a goal ended without its commands");
    for name in fs::read_dir(&home.work).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
        assert!(!name.ends_with(".tmp"), "{name} was left behind");
        assert!(!name.starts_with("file-") || home.read(&name).lines().count() == 100, "{name} is not whole");
    }
    println!("{} goals, {} commands, {counts:?}", promises.seen.len(), ran.lines().count());
    assert!(counts["daemon_restarted"] > 0 && counts["summarised"] > 0, "{counts:?}");
}
