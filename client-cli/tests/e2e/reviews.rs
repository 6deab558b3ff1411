//! The second opinions that a goal can be given: a review of its result, and an attempt on a stronger model.

use reasonix_testkit::*;
use serde_json::json;

use crate::{
    verdicts::{finish, shop},
    *,
};

const CHECK: &str = "sh tests/price";

fn is_reviewer(request: &ReceivedRequest) -> bool {
    request.raw.contains(r#""name":"report_findings""#)
}

fn report(priority: u8) -> ScriptedReply {
    let finding = json!({"priority": priority, "path": "price", "line": 1, "title": "It is \u{1b}[31mhard-coded", "body": "See line 1."});
    call("report_findings", json!({"findings": [finding]}))
}

/// The goal sets the price and claims completion, again and again. Its reviewers give `reviews` in turn.
fn reviewed(mut reviews: Vec<ScriptedReply>) -> (ScriptedModel, Home) {
    shop(ScriptedModel::with(move |request| match request.step() {
        _ if is_reviewer(request) && reviews.len() > 1 => reviews.remove(0),
        _ if is_reviewer(request) => reviews[0].clone(),
        0 => text("my own thoughts").and(bash("echo 42 > price")),
        _ => complete(),
    }))
}

#[test]
fn a_reviewer_starts_afresh_can_only_read_and_runs_only_if_asked() {
    for flags in [&["--review", "--worktree"][..], &["--review"]] {
        let (model, home) = reviewed(vec![write("price", "0"), text("Looks fine."), report(2)]);
        let goal = finish(&home, CHECK, flags);
        assert_eq!(
            (&goal["verdict"], &goal["findings"][0]["priority"], &goal["steps"]),
            (&json!("verified"), &json!(2), &json!(5)),
            "{goal:#}"
        );
        let brief = model.requests()[2].said_by("user").concat();
        ["set the price", "-7\n+42", "`sh tests/price` on the result: ok"].iter().for_each(|part| has(&brief, part));
        assert!(!model.requests()[2].raw.contains("my own thoughts") && !is_reviewer(&model.requests()[0]));
        has(&model.results()[0], "read-only");
        let shown = home.ok(&["goal", "show", "1"]);
        assert!(
            !shown.contains('\u{1b}')
                && shown.find("The reviewer, a model, says\n  P2 price:1:") < shown.find("The host saw"),
            "{shown}"
        );
        has(&shown, "hard-coded");

        assert_eq!(finish(&home, CHECK, &flags[1..])["children"], json!([]));
    }
}

#[test]
fn serious_findings_go_back_twice_at_most() {
    for (reviews, verdict, claims) in
        [(vec![report(0), report(3)], "verified", 2), (vec![report(1)], "review_failed", 3)]
    {
        let (model, home) = reviewed(reviews);
        home.configure("[goal]\nreview = true");
        let goal = finish(&home, CHECK, &["--worktree"]);
        assert_eq!((&goal["state"], &goal["verdict"]), (&json!("completed"), &json!(verdict)));
        assert_eq!(home.events_of("1", "goal_claimed").len(), claims);
        has(model.requests()[3].said_by("user").last().unwrap(), "hard-coded\n  See line 1.");
        // A recheck pays for no review, and the last one stays in force.
        let requests = model.requests().len();
        assert_eq!(
            (&home.rx(&["goal", "check", "1", "--json"]).json()["verdict"], model.requests().len()),
            (&json!(verdict), requests)
        );
    }
}

#[test]
fn a_review_that_cannot_be_made_verifies_nothing() {
    let (_model, home) = reviewed(vec![ScriptedReply::error(400, "no such model")]);
    let goal = finish(&home, CHECK, &["--review"]);
    assert_eq!(goal["verdict"], "review_failed");
    has(goal["evidence"]["reason"].as_str().unwrap(), "no such model");
}

#[test]
fn a_review_waits_for_the_goals_budget_and_goes_on_after_a_kill() {
    let latch = Latch::default();
    let (model, home) = reviewed(vec![report(3).held_by(&latch)]);
    let goal = finish(&home, CHECK, &["--review", "--worktree", "--max-steps", "2"]);
    assert_eq!((&goal["reason"], &goal["verdict"]), (&json!("budget"), &json!("unchecked")));
    home.ok(&["goal", "resume", "1", "--max-steps", "3"]);
    model.await_requests(3);
    home.crash();
    assert_eq!(home.goal("1")["verdict"], "unchecked");
    latch.open();
    assert_eq!((home.settled("1").as_str(), &home.goal("1")["verdict"]), ("completed", &json!("verified")));
    assert_eq!(home.events_of("1", "goal_claimed").len(), 1);
}

#[test]
fn a_goal_that_gives_up_or_stalls_starts_again_on_the_stronger_model() {
    for (end, why) in [(claim("abandoned", "Too hard."), "the model gave up"), (complete(), "its check failed 5 times")]
    {
        for place in [&["--worktree"][..], &[]] {
            let (_model, home) =
                shop(ScriptedModel::steps([bash("echo 13 > price; touch litter"), complete(), end.clone()]));
            let latch = Latch::default();
            let strong = ScriptedModel::steps([bash("cat price; ls; echo 42 > price").held_by(&latch), complete()]);
            home.add_provider("strong", &strong, "");
            home.ok(&[
                &["goal", "add", "set the price", "--verify", CHECK, "--escalate", "strong", "--budget", "5"],
                place,
            ]
            .concat());
            strong.await_requests(1);
            home.crash();
            latch.open();
            assert_eq!(home.settled("1"), "completed");

            let (goal, first) = (home.goal("1"), &strong.requests()[0]);
            assert_eq!(
                (&goal["verdict"], &goal["model"], first.step()),
                (&json!("verified"), &json!("strong/strong"), 0)
            );
            assert_eq!(goal["steps"], home.events_of("1", "model_replied").len());
            ["set the price", "This is a goal", why, "litter, price"]
                .iter()
                .for_each(|part| has(&first.said_by("user")[0], part));
            has(&strong.results()[0], "7\nprice\ntests\n");
            assert_eq!(home.ok(&["goal", "diff", "1", "--stat"]), "price +1 -1");
            has(&home.ok(&["goal", "diff", "1", "--first-attempt"]), "-7\n+13");
            has(&home.ok(&["goal", "show", "1"]), "an attempt with m/scripted ended");
        }
    }
}

#[test]
fn there_is_one_second_attempt_and_its_model_must_exist() {
    let (model, home) = shop(ScriptedModel::steps([claim("abandoned", "Too hard.")]));
    has(&home.rx(&["goal", "add", "work", "--escalate", "nobody"]).exits(1).stderr, "nobody");
    home.add_provider("strong", &model, "");
    home.configure("[goal]\nescalate = \"strong\"");
    assert_eq!((&finish(&home, CHECK, &["--worktree"])["state"], model.requests().len()), (&json!("abandoned"), 2));
}
