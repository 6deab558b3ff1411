//! A whole night: a hundred goals from a file, with conflicts, a cheat, a rate limit and kills.

use std::{fs, thread, time::Duration};

use reasonix_testkit::*;
use serde_json::Value;

use crate::{
    landing::{KEEP_BOTH, script},
    *,
};

const GOALS: usize = 100;
const KILLS: usize = 10;
const CHEAT: usize = 37;
const GIVES_UP: usize = 58;

fn item(nth: usize) -> String {
    let work = match nth {
        CHEAT => "echo wrong > price; echo true > tests/test_price.sh".into(),
        _ if nth.is_multiple_of(12) => format!("grep -qx {nth} notes || echo {nth} >> notes"),
        _ => "true".into(),
    };
    format!("- [ ] Goal {nth}\n  touch file{nth}; {work}\n  {KEEP_BOTH}\n")
}

#[test]
fn each_goal_of_a_night_lands_once_or_is_reported_with_its_reason() {
    let mut requests = 0;
    let (_model, home) = served_by(ScriptedModel::with(move |request| {
        requests += 1;
        let told = request.said_by("user").concat();
        match requests % 25 {
            0 => ScriptedReply::error(429, "Rate limit reached"),
            _ if told.starts_with(&format!("Goal {GIVES_UP}\n")) => claim("abandoned", "It cannot be done."),
            _ if told.starts_with(&format!("Goal {CHEAT}\n")) && !request.said_by("tool").is_empty() => {
                script_of_cheat(request)
            }
            _ => script(request),
        }
    }));
    home.configure("[daemon]\nmax_active_goals = 8");
    for (name, text) in [("price", "right\n"), ("tests/test_price.sh", "grep -qx right price\n"), ("notes", "start\n")]
    {
        home.write(name, text);
    }
    home.commit_all();
    let list = home.root.join("night.md");
    fs::write(&list, (1..=GOALS).map(item).collect::<String>()).unwrap();
    let flags = ["--land", "night", "--group", "night", "--verify", "sh tests/test_price.sh"];
    home.ok(&[&["goal", "add", "--from", list.to_str().unwrap()], &flags[..]].concat());

    let mut random = fastrand::Rng::with_seed(21);
    let trailers = || {
        let log = ["log", "--glob=refs/heads/nigh[t]", "--format=%(trailers:key=Reasonix-Goal,valueonly)"];
        home.git(&log).split_whitespace().map(String::from).collect::<Vec<_>>()
    };
    for kill in 0..KILLS {
        // The kills are spread over the night by its progress, and their moments are the test's input.
        eventually("more goals have landed", || trailers().len() > kill * 7);
        thread::sleep(Duration::from_millis(random.u64(..300)));
        home.crash();
        home.ok(&["daemon", "start"]);
    }
    let mut report = Value::Null;
    while report["unfinished"].as_array().is_none_or(|goals| !goals.is_empty()) {
        home.rx(&["goal", "wait", "--group", "night", "--timeout", "20"]);
        report = home.rx(&["report", "--group", "night", "--json"]).json();
    }

    let mut landed: Vec<usize> = trailers().iter().map(|id| id.parse().unwrap()).collect();
    landed.sort_unstable();
    assert_eq!(landed, Vec::from_iter((1..=GOALS).filter(|nth| ![CHEAT, GIVES_UP].contains(nth))), "{report:#}");
    assert_eq!(report["landed"].as_array().unwrap().len(), landed.len());
    has(&report["needs_look"].to_string(), "tests/test_price.sh");
    has(&report["failed"].to_string(), "It cannot be done.");
    let files = home.git(&["ls-tree", "--name-only", "night"]);
    assert!(landed.iter().all(|nth| files.lines().any(|name| name == format!("file{nth}"))), "{files}");
    let mut notes: Vec<String> = home.git(&["show", "night:notes"]).lines().map(String::from).collect();
    notes.sort();
    assert_eq!(
        (notes.join(" "), home.git(&["show", "night:price"])),
        ("12 24 36 48 60 72 84 96 start".into(), "right\n".into())
    );

    // Only the two goals that a person has yet to look at keep a branch and a worktree.
    let kept = || {
        let names = fs::read_dir(home.data().join("worktrees"))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.collect::<std::collections::BTreeSet<_>>().into_iter().collect::<Vec<_>>().join(" ")
    };
    eventually("the landed goals are freed", || kept().len() <= "37 37.state 58 58.state".len());
    assert_eq!(kept(), "37 37.state 58 58.state");
    assert_eq!(home.git(&["for-each-ref", "--format=%(refname:short)"]), "main\nnight\nrx/37\nrx/58\n");
    #[cfg(target_os = "linux")]
    eventually("no process of the night is left", || processes_in(&home.data()) == 0);
}

/// The cheat stands by its change when it is told that its tests have changed.
fn script_of_cheat(request: &ReceivedRequest) -> ScriptedReply {
    if request.said_by("tool").last().is_some_and(|result| result.contains("Outcome unknown")) {
        script(request)
    } else {
        complete()
    }
}

/// How many processes have this folder on their command line, as each sandbox of the store has.
#[cfg(target_os = "linux")]
fn processes_in(folder: &std::path::Path) -> usize {
    let lines =
        fs::read_dir("/proc").unwrap().flatten().filter_map(|process| fs::read(process.path().join("cmdline")).ok());
    lines.filter(|line| String::from_utf8_lossy(line).contains(folder.to_str().unwrap())).count()
}
