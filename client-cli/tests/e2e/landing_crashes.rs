//! Landing under kills: each goal is on the branch once or not at all, and the branch is never red.

use std::{fs, thread, time::Duration};

use reasonix_testkit::*;

use crate::landing::{CHECK, KEEP_BOTH, add, done, project, subjects};

/// Makes each call that names no function name one that exists.
const MEND_CALLS: &str = "for file in calls/*; do test -e functions/$(cat $file) || echo price > $file; done";

#[test]
fn random_goals_land_once_on_a_branch_that_is_always_green() {
    let seeds = std::env::var("LANDING_SEEDS").map_or(3, |count| count.parse().unwrap());
    (1..=seeds).for_each(land_random_goals);
}

fn land_random_goals(seed: u64) {
    const GOALS: usize = 10;
    let mut random = fastrand::Rng::with_seed(seed);
    let (_model, home) = project();
    (0..2).for_each(|nth| drop(home.write(&format!("functions/spare{nth}"), "")));
    home.commit_all();
    let mut all = vec!["goal".to_owned(), "wait".into()];
    for nth in 1..=GOALS {
        let spare = random.usize(..2);
        let work = match random.usize(..4) {
            0 => format!("echo {nth} >> notes"),
            1 => format!("rm functions/spare{spare}"),
            2 => format!("echo spare{spare} > calls/{nth}"),
            _ => "true".into(),
        };
        all.push(add(
            &home,
            &format!("Goal {nth}"),
            &format!("touch file{nth}; {work}"),
            &format!("{KEEP_BOTH}; {MEND_CALLS}"),
            &[],
        ));
    }
    home.ok(&all.iter().map(String::as_str).collect::<Vec<_>>());

    let ids: Vec<&str> = all[2..].iter().map(String::as_str).collect();
    home.socket().call("goal.land", serde_json::json!({"ids": ids}));
    for _ in 0..8 {
        // The moment of a kill is the test's input, and nothing waits for it.
        thread::sleep(Duration::from_millis(random.u64(..250)));
        home.crash();
        home.ok(&["daemon", "start"]);
    }
    let reports = home.socket().call("goal.wait_for_landing", serde_json::json!({"ids": ids, "for_returned": true}));

    let trailers = home.git(&["log", "--format=%(trailers:key=Reasonix-Goal,valueonly)"]);
    for report in reports.as_array().unwrap() {
        let (id, has_landed) = (report["id"].as_str().unwrap(), report["result"] == "landed");
        assert_eq!(
            trailers.lines().filter(|line| *line == id).count(),
            usize::from(has_landed),
            "seed {seed}: {report}"
        );
        assert_eq!(home.has(&format!("file{id}")), has_landed, "seed {seed}: {report}");
        assert!(has_landed || report["detail"].to_string().contains("after 2 returns"), "seed {seed}: {report}");
    }
    assert_eq!(home.git(&["status", "--porcelain"]), "", "seed {seed}");
    home.git(&["fsck", "--no-dangling"]);
    for tip in home.git(&["reflog", "--format=%H", "main"]).lines() {
        home.git(&["checkout", "-q", tip]);
        RunningProcess::start(&mut home.program("sh", &["-c", CHECK])).finish().exits(0);
        assert!(!home.read("notes").contains("<<<"), "seed {seed}");
    }
}

#[test]
fn a_move_that_a_power_cut_tore_is_finished() {
    let (_model, home) = project();
    done(&home, "Edit", "echo goal >> notes; echo new > new; echo other > other", "");
    home.ok(&["goal", "land", "1"]);
    home.ok(&["daemon", "stop"]);
    let log = fs::read_to_string(home.log("1")).unwrap();
    let prepared = log.find("landing_prepared").unwrap();
    fs::write(home.log("1"), &log[..=prepared + log[prepared..].find('\n').unwrap()]).unwrap();
    fs::write(home.data().join("live/1"), "").unwrap();
    let landed = home.git(&["rev-parse", "main"]);
    home.git(&["reset", "-q", "--mixed", "main~"]);
    home.write("notes", "");
    fs::remove_file(home.work.join("other")).unwrap();
    home.write(".git/index.lock", "reasonixd is landing goals here\n");
    home.write(".git/refs/heads/main.lock", &landed);

    home.ok(&["goal", "wait", "1"]);
    assert_eq!((subjects(&home, "main"), home.git(&["rev-parse", "main"])), ("start, Edit".into(), landed));
    assert_eq!((home.git(&["status", "--porcelain"]), home.read("notes")), (String::new(), "start\ngoal\n".into()));
    assert!(!home.has(".git/index.lock"));
}
