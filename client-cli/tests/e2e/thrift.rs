//! What keeps the bill and the wait small: shared prefixes, quiet outputs, folded steps and reads at once.

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

#[test]
fn sessions_of_one_repository_share_their_whole_prefix() {
    let (model, home) = scripted([text("Done.")]);
    home.commit_all();
    home.ok(&["run", "one"]);
    home.write("new", "");
    home.git(&["switch", "-qc", "side"]);
    home.ok(&["run", "two"]);
    let [first, second] = &model.requests()[..] else { panic!("there are two requests") };
    assert_eq!((first.said_by("system"), &first.body["tools"]), (second.said_by("system"), &second.body["tools"]));
    has(&second.raw, "Git: side; ?? new");
}

/// Starts three goals together. The first request gets no reply until the latch opens, and then fails.
fn three_goals_behind_a_slow_request(price: &str) -> (ScriptedModel, Home, Latch) {
    let (latch, home) = (Latch::default(), Home::bare(RX));
    let model = ScriptedModel::attempts([ScriptedReply::error(503, "Busy").held_by(&latch), complete()]);
    home.configure(&format!(
        "[[providers]]\nname = \"m\"\nbase_url = \"{}\"\nmodel = \"m\"\nprice = {price}",
        model.url
    ));
    home.commit_all();
    let list = home.root.join("list.txt");
    std::fs::write(&list, "One\nTwo\nThree").unwrap();
    home.ok(&["goal", "add", "--from", list.to_str().unwrap()]);
    (model, home, latch)
}

#[test]
fn goals_that_start_together_wait_for_one_to_warm_the_cache_if_there_is_a_cache() {
    let (model, home, latch) = three_goals_behind_a_slow_request("{ cache_hit = 0.1, input = 1, output = 4 }");
    model.await_requests(1);
    for id in ["1", "2", "3"] {
        eventually("it is ready to ask", || home.events(id).iter().any(|event| event["type"] == "model_asked"));
    }
    assert_eq!(model.requests().len(), 1);
    latch.open();
    home.ok(&["goal", "wait", "1", "2", "3"]);

    let (model, _home, latch) = three_goals_behind_a_slow_request("{ input = 1, output = 4 }");
    model.await_requests(3);
    latch.open();
}

#[test]
fn a_long_run_of_passing_tests_is_left_to_recall() {
    let (model, home) = served_by(ScriptedModel::with(|request| match request.step() {
        0 => bash("seq -f 'test t%g ... ok' 100; echo 'test bad ... FAILED'"),
        1 => call("recall", json!({"ref": request.said_by("tool")[0].split('"').nth(1)})),
        _ => text("Done."),
    }));
    home.ok(&["run", "go"]);
    let results = model.results();
    has(&results[0], "test t3 ... ok\n[94 more such lines]\ntest t98 ... ok");
    assert!(results[0].contains("test bad ... FAILED") && results[1].contains("test t50 ... ok"));
}

#[test]
fn old_arguments_and_reasoning_leave_the_prompt_and_can_be_recalled() {
    let (model, home) =
        served_by(ScriptedModel::with(|request| {
            let done = request.raw.matches("Created").count().max(
                request.raw.rsplit_once("Created f").map_or(0, |(_, rest)| rest[..3].parse::<usize>().unwrap() + 1),
            );
            let line =
                request.said_by("tool").concat().lines().find(|line| line.contains("Created f001")).map(String::from);
            match done {
                ..100 => write(&format!("f{done:03}"), &format!("content {done} ").repeat(200))
                    .thinking(&"thought ".repeat(100)),
                _ if request.raw.contains(r#""name":"recall","arguments""#) => text("Done."),
                _ => call("recall", json!({"ref": line.unwrap().split(' ').next()})),
            }
        }));
    home.ok(&["run", "go"]);
    let requests = model.requests();
    let before_recall = &requests[requests.len() - 2].raw;
    assert!(before_recall.matches("thought ").count() < 60 * 100 && !before_recall.contains("content 1 "));
    assert!((84..100).all(|nth| before_recall.contains(&format!("content {nth} "))));
    has(model.results().last().unwrap(), "content 1 content 1");
}

#[test]
fn the_reads_of_one_reply_run_at_once_and_are_answered_in_order() {
    let (pages, second_is_asked) = (ScriptedModel::steps([text("")]), Latch::default());
    let (opened, waiting) = (second_is_asked.clone(), second_is_asked);
    let site = pages.serve_site(move |request| {
        if request.path == "/second" {
            opened.open();
        }
        ScriptedReply::page("text/plain", &request.path).held_by(&waiting)
    });
    let fetch = |name: &str| call("web_fetch", json!({"url": format!("{site}/{name}")}));
    let (model, home) =
        scripted([fetch("first").and(fetch("second")).and(write("a", "new")).and(read("a")), text("Done.")]);
    home.configure(&format!("[sandbox]\nallow_hosts = [\"{}\"]", site.trim_start_matches("http://")));
    home.ok(&["run", "go"]);
    let results = model.results();
    assert!(
        results[0].contains("/first") && results[1].contains("/second") && results[3].contains("new"),
        "{results:?}"
    );
}
