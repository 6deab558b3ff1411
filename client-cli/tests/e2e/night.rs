//! One night: 20 goals over 3 repositories, with all that can go wrong in one.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use reasonix_testkit::*;

use crate::*;

/// A goal's objective is its part and its number. Each writes a file of its own and appends to a log.
fn script(request: &ReceivedRequest, (dusk, midnight): (&Latch, &Latch), is_down: bool) -> ScriptedReply {
    let task = request.task();
    let (part, number) = task.split_once(' ').unwrap();
    let own_file = || write(&format!("file{number}"), &format!("{task}\n"));
    match (part, request.step()) {
        ("outage", _) if is_down => ScriptedReply::error(503, "down for the night"),
        (_, 0) => own_file().held_by(dusk),
        ("chain", 1) => bash(format!("echo {number} >> chain")),
        ("push", 1) => bash("git push nowhere; echo pushed >> pushes"),
        ("spender", step) => bash(format!("echo {step}")),
        ("quitter", _) => claim("abandoned", "It cannot be done."),
        ("slow", 1) => bash("echo ran >> count; sleep 300"),
        ("late", 1) => complete().held_by(midnight),
        // A crash may cut the write off, so it is tried again after each claim that is refused.
        ("mends", step) if step % 2 == 0 => write("mended", ""),
        _ => complete(),
    }
}

#[test]
fn twenty_goals_are_where_they_should_be_in_the_morning() {
    let (dusk, midnight, is_down) = (Latch::default(), Latch::default(), Arc::new(AtomicBool::new(true)));
    let (latches, down) = ((dusk.clone(), midnight.clone()), is_down.clone());
    let (_model, mut home) = served_by(ScriptedModel::with(move |request| {
        script(request, (&latches.0, &latches.1), down.load(Ordering::SeqCst))
    }));
    home.configure("[daemon]\nmax_active_goals = 6");
    let repositories = ["api", "web", "docs"].map(|name| home.root.join(name));
    for repository in &repositories {
        home.work = repository.clone();
        home.write("chain", "");
        home.commit_all();
    }
    let evening = [
        (0, "slow", "--worktree", "completed"),
        (0, "chain", "--worktree", "completed"),
        (0, "chain", "--worktree --after 2", "completed"),
        (0, "chain", "--worktree --after 3 --verify ls", "completed"),
        (0, "mends", "--worktree --verify ls_mended", "completed"),
        (0, "plain", "--worktree --verify false", "waiting/stalled"),
        (0, "plain", "", "completed"),
        (1, "push", "--worktree", "completed"),
        (1, "push", "--worktree --unattended", "completed"),
        (1, "spender", "--worktree --budget 0.001", "waiting/budget"),
        (1, "outage", "--worktree", "completed"),
        (1, "quitter", "--worktree", "abandoned"),
        (1, "plain", "--worktree --after 12", "waiting/input"),
        (1, "late", "--worktree", "completed"),
        (2, "chain", "", "completed"),
        (2, "chain", "", "completed"),
        (2, "chain", "--after 4", "completed"),
        (2, "plain", "--worktree --at +1s", "completed"),
        (2, "plain", "--worktree --priority 5 --setup ls", "completed"),
        (2, "plain", "--worktree --after 11", "completed"),
    ];
    for (number, (repository, part, flags, _)) in (1..).zip(evening) {
        home.work = repositories[repository].clone();
        let (objective, flags) = (
            format!("{part} {number}"),
            flags.split_whitespace().map(|word| word.replace('_', " ")).collect::<Vec<_>>(),
        );
        let words = ["goal", "add", &objective].into_iter().chain(flags.iter().map(String::as_str));
        assert_eq!(home.ok(&words.collect::<Vec<_>>()), number.to_string());
    }

    dusk.open();
    eventually("the slow command runs", || home.data().join("worktrees/1/count").exists());
    home.crash();
    assert_eq!(home.settled("8"), "waiting/approval");
    home.watch("11").until("reason", "provider");
    home.watch("14").until("type", "call_finished");
    home.crash();
    midnight.open();
    is_down.store(false, Ordering::SeqCst);
    home.ok(&["approve", "8.1"]);
    home.watch("11").until("state", "completed");

    for (number, (repository, _, flags, expected)) in (1..).zip(evening) {
        let id = number.to_string();
        assert_eq!(home.settled(&id), expected, "{}", home.ok(&["session", "show", &id]));
        assert!(is_gapless(&home.events(&id)));
        assert_eq!(home.goal(&id)["verified"].as_bool(), flags.contains("--verify").then_some(expected == "completed"));
        if number != 13 {
            home.work = repositories[repository].clone();
            // A crash may have cut a goal's first write short, and the host never runs a call twice.
            let was_cut = home.goal(&id)["unknown"].to_string().contains("write_file");
            let in_diff = home.ok(&["goal", "diff", &id]).contains(&format!("+++ b/file{id}"));
            home.ok(&["goal", "apply", &id]);
            assert!(was_cut || in_diff && home.has(&format!("file{id}")), "goal {id}");
        }
    }
    // Whatever a crash cut short, what was appended was appended once and in order.
    for (repository, ids) in [(0, ["2", "3", "4"]), (2, ["15", "16", "17"])] {
        home.work = repositories[repository].clone();
        let chain = home.read("chain");
        let happened =
            |id: &&str| chain.lines().any(|line| line == *id) || home.goal(id)["unknown"] == serde_json::json!([]);
        assert_eq!(chain.lines().collect::<Vec<_>>(), ids.into_iter().filter(happened).collect::<Vec<_>>());
    }
    assert_eq!([home.read("../api/count"), home.read("../web/pushes")], ["ran\n", "pushed\n"]);
    assert_eq!(home.goal("9")["refused"][0], "bash git push nowhere; echo pushed >> pushes");
    assert_eq!(home.ok(&["inbox", "--json"]), "[]");
}
