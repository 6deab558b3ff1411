//! Summaries, small windows, and prompts that the server refuses as too long.

use reasonix_testkit::*;

use crate::*;

fn too_long() -> ScriptedReply {
    ScriptedReply::error(400, "This model's maximum context length is exceeded.")
}

#[test]
fn a_summary_reuses_the_prefix_and_keeps_the_users_words() {
    let (model, home) = served_by(ScriptedModel::with(|request| match request.step() {
        _ if request.asks_for_summary() => text("THE GIST"),
        0 if !request.raw.contains("THE GIST") => write("made.txt", "x").and(bash("seq 2000")),
        _ => text("chatter"),
    }));
    home.ok(&["run", "first \"words\"\n  exactly"]);
    home.ok(&["run", "--session", "1", "第二句"]);
    has(&home.ok(&["session", "compact", "1", "the tests"]), "Summarised session 1");
    let requests = model.requests();
    assert!(requests[3].extends(&requests[2]) && requests[3].raw.contains("dwell on: the tests"));
    home.crash();
    home.ok(&["run", "--session", "1", "third"]);
    let said = model.last().said_by("user").concat();
    ["THE GIST", "first \"words\"\n  exactly", "第二句", "made.txt", "third"]
        .iter()
        .for_each(|part| assert_eq!(said.matches(part).count(), 1, "{part}: {said}"));
    assert!(!model.last().raw.contains("1999") && model.last().said_by("system") == requests[0].said_by("system"));
    has(&home.ok(&["session", "search", "1999"]), "output");
}

#[test]
fn a_summary_request_that_is_too_long_is_shrunk() {
    let limit = std::sync::Arc::new(std::sync::atomic::AtomicUsize::new(usize::MAX));
    let most = limit.clone();
    let (model, home) = served_by(ScriptedModel::with(move |request| match () {
        () if request.raw.len() > most.load(std::sync::atomic::Ordering::Relaxed) => too_long(),
        () if request.asks_for_summary() => text("THE GIST"),
        () => text(&"long answer ".repeat(if request.raw.contains("THE GIST") { 1 } else { 800 })),
    }));
    home.ok(&["run", "start"]);
    for _ in 0..3 {
        home.ok(&["run", "--session", "1", &"long question ".repeat(700)]);
    }
    assert!(model.last().raw.len() > 60_000);
    limit.store(40_000, std::sync::atomic::Ordering::Relaxed);
    home.ok(&["session", "compact", "1"]);
    assert_eq!(home.ok(&["run", "--session", "1", "next"]), "long answer");
}

#[test]
fn a_failed_summary_changes_nothing() {
    for failure in [
        text("").thinking("Hmm."),
        read("a"),
        ScriptedReply { finish: Some("length"), ..text("The") },
        ScriptedReply::error(500, "down"),
    ] {
        let (model, home) =
            served_by(ScriptedModel::with(
                move |request| if request.asks_for_summary() { failure.clone() } else { text("answer") },
            ));
        home.ok(&["run", "one"]);
        has(&home.rx(&["session", "compact", "1"]).exits(1).stderr, "the summary failed");
        home.crash();
        home.ok(&["run", "--session", "1", "two"]);
        assert!(model.last().extends(&model.requests()[0]) && model.last().said_by("user") == ["one", "two"]);
    }
}

/// Writes much that no prune can take out, and is refused whatever is over `tokens`, at 3 bytes each.
fn small_model(tokens: usize, steps: usize) -> ScriptedModel {
    let mut nth = 0;
    ScriptedModel::with(move |request| {
        let reply = match () {
            () if request.raw.len() / 3 > tokens => return too_long(),
            () if request.asks_for_summary() => text("Going well."),
            () => {
                nth += 1;
                if nth > steps {
                    complete()
                } else {
                    write(&format!("f{nth}"), &"text ".repeat(300))
                        .and(read("big"))
                        .and(bash(format!("seq {nth} 9000")))
                }
            }
        };
        ScriptedReply { counted: Some((request.raw.len() / 3, 0)), ..reply }
    })
}

#[test]
fn a_16k_model_finishes_a_long_task() {
    for window in ["context_window = 16384", ""] {
        let (model, home) = served_by(small_model(16_384, 40));
        home.configure(window);
        home.write("big", "a line of the big file\n".repeat(5000));
        home.ok(&["goal", "add", "the objective"]);
        assert_eq!(home.settled("1"), "completed");
        let counts = ["summarised", "pruned", "model_failed"].map(|kind| home.events_of("1", kind).len());
        assert!(counts[0] >= 2 && (window.is_empty() || counts[1] > counts[0]), "{window}: {counts:?}");
        assert_eq!(counts[2] == 0, !window.is_empty(), "a known window is never overrun");
        assert!(
            model
                .requests()
                .iter()
                .all(|request| request.raw.contains("the objective") && request.raw.contains("This is a goal"))
        );
        has(&model.last().said_by("user")[0], "f1\n");
    }
}

#[test]
fn a_fixed_context_that_does_not_fit_stops_the_turn() {
    for refuses in [false, true] {
        let mut nth = 0;
        let (model, home) = served_by(ScriptedModel::with(move |request| {
            nth += 1;
            if refuses {
                too_long()
            } else if request.asks_for_summary() {
                text("Nothing yet.")
            } else {
                bash(format!("echo {nth}"))
            }
        }));
        home.configure("context_window = 8000");
        home.write("AGENTS.md", "a rule of nine words that must be kept. ".repeat(900));
        has(&home.rx(&["run", "go"]).exits(1).stderr, "the fixed context");
        assert!(model.requests().len() <= 8);
    }
}

#[test]
fn running_work_is_summarised_between_steps() {
    let latch = Latch::default();
    let (model, home) = served_by(ScriptedModel::attempts([
        bash("echo one"),
        bash("echo two").held_by(&latch),
        text("THE GIST"),
        complete(),
    ]));
    home.ok(&["goal", "add", "work"]);
    model.await_requests(2);
    let compact = home.spawn(&["session", "compact", "1"]);
    home.watch("1").until("type", "compact_requested");
    latch.open();
    compact.finish().exits(0);
    assert_eq!(home.settled("1"), "completed");
    has(&model.last().raw, "THE GIST");
    assert_eq!((&home.goal("1")["steps"], &home.goal("1")["requests"]), (&3.into(), &4.into()));
}

#[test]
fn in_a_small_window_a_steps_outputs_share_their_room_and_reading_again_is_progress() {
    let (all, mut nth) = ((1..5).fold(read("0"), |all, name| all.and(read(&name.to_string()))), 0);
    let (model, home) = served_by(ScriptedModel::with(move |request| {
        nth += 1;
        match nth {
            _ if request.asks_for_summary() => text("Reading."),
            1 => all.clone(),
            2..22 => read(&(nth % 10).to_string()),
            _ => complete(),
        }
    }));
    home.configure("context_window = 16000");
    (0..10).for_each(|name| drop(home.write(&name.to_string(), format!("a line of file {name}\n").repeat(650))));
    home.ok(&["goal", "add", "--attach", "work"]);
    assert!(
        (0..5).all(|name| model.requests()[1].raw.contains(&format!("of file {name}")))
            && !model.requests()[1].asks_for_summary()
    );
}

#[test]
fn a_summary_can_be_interrupted() {
    let (model, home) = served_by(ScriptedModel::attempts([text("one"), text("THE GIST").held_by(&Latch::default())]));
    home.ok(&["run", "go"]);
    let compact = home.spawn(&["session", "compact", "1"]);
    model.await_requests(2);
    home.ok(&["session", "interrupt", "1"]);
    has(&compact.finish().exits(1).stderr, "interrupted");
}
