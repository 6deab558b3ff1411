//! What real providers refuse and charge for. Each mock is strict in the way that the source in its comment says.

use std::{fs, time::Duration};

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::*;

fn stream(events: &[Value]) -> ScriptedReply {
    ScriptedReply {
        raw: Some(events.iter().map(|event| format!("data: {event}\n\n")).collect()),
        ..ScriptedReply::default()
    }
}

fn refusal(status: u16, body: &Value) -> ScriptedReply {
    ScriptedReply { status: Some(status), raw: Some(body.to_string()), ..ScriptedReply::default() }
}

/// Plays `replies` by step, but answers with whatever `refuse` gives for a request.
fn strict(
    replies: impl Into<Vec<ScriptedReply>>,
    refuse: impl Fn(&ReceivedRequest) -> Option<ScriptedReply> + Send + 'static,
) -> (ScriptedModel, Home) {
    let replies = replies.into();
    served_by(ScriptedModel::with(move |request| {
        refuse(request).unwrap_or_else(|| replies[request.step().min(replies.len() - 1)].clone())
    }))
}

fn run_goal(home: &Home, flags: &[&str]) -> String {
    home.settled(&home.ok(&[&["goal", "add", "work"], flags].concat()))
}

fn remedies(home: &Home) -> Vec<Value> {
    home.events_of("1", "prompt_mended").iter().map(|event| event["remedy"].clone()).collect()
}

#[test]
fn a_stream_that_keeps_dropping_is_on_the_bill_and_the_budget_stops_it() {
    // Anthropic, Streaming: the input is counted in `message_start`. A chat stream has its usage only at its end.
    let counted = stream(&[json!({"type": "message_start", "message": {"usage": {"input_tokens": 100_000}}})]);
    let uncounted = ScriptedReply::unfinished(&[json!({"content": "word ".repeat(20_000)})]);
    for (kind, reply, is_estimate) in [("anthropic", counted, false), ("openai", uncounted, true)] {
        let (model, home) = scripted([reply]);
        home.configure(&format!("kind = \"{kind}\""));
        assert_eq!(run_goal(&home, &["--budget", "0.05"]), "waiting/budget");
        assert_eq!((model.requests().len(), home.ok(&["cost"]).contains("about $")), (2, is_estimate));
    }
}

#[test]
fn a_request_that_a_crash_cut_off_counts_and_the_ledger_outlives_a_power_cut() {
    let latch = Latch::default();
    let (model, home) = served_by(ScriptedModel::attempts([bash("true"), complete().held_by(&latch), complete()]));
    home.ok(&["goal", "add", "work"]);
    model.await_requests(2);
    home.crash();
    let ledger = home.data().join("ledger.jsonl");
    let synced: String =
        fs::read_to_string(&ledger).unwrap().split_inclusive('\n').filter(|line| !line.contains("spent")).collect();
    fs::write(ledger, synced).unwrap();
    assert_eq!(home.settled("1"), "completed");
    let (goal, bill) = (home.goal("1"), home.rx(&["cost", "--json"]).json());
    assert_eq!((&bill["requests"], &bill["estimated"], &bill["cost"]), (&json!(3), &json!(1), &goal["cost"]));
}

#[test]
fn a_time_limit_ends_a_reply_that_trickles() {
    let (_model, home) =
        scripted([ScriptedReply { endless: true, ..ScriptedReply::unfinished(&[json!({"content": " "})]) }]);
    assert_eq!(run_goal(&home, &["--max-time", "2s"]), "waiting/budget");
}

#[test]
fn a_providers_own_cost_and_hidden_thinking_are_counted() {
    // OpenRouter, Usage accounting. Gemini, OpenAI compatibility: thinking is only in `total_tokens`.
    for (usage, amount) in [
        (json!({"prompt_tokens": 10, "completion_tokens": 1, "cost": 0.25}), 0.25),
        (json!({"prompt_tokens": 0, "completion_tokens": 1, "total_tokens": 1_000_000}), 1.2),
    ] {
        let (_model, home) = scripted([stream(&[
            json!({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}], "usage": usage}),
        ])]);
        home.ok(&["run", "go"]);
        assert_eq!(home.rx(&["cost", "--json"]).json()["cost"]["amount"], amount);
    }
}

#[test]
fn an_image_is_scaled_to_fit_and_one_that_is_refused_is_left_out() {
    // Anthropic, Vision: no side may be over 2,000 pixels in a request with many images.
    let mut tall = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(90, 9000).write_to(&mut tall, image::ImageFormat::Png).unwrap();
    let refuse = |request: &ReceivedRequest| {
        let fits = |rest: &str| {
            let bytes =
                base64::Engine::decode(&base64::prelude::BASE64_STANDARD, rest.split('"').next().unwrap()).unwrap();
            image::load_from_memory(&bytes).is_ok_and(|image| (image.width(), image.height()) == (20, 2000))
        };
        (!request.raw.split(";base64,").skip(1).all(fits)).then(|| ScriptedReply::error(400, "Could not process image"))
    };
    let (model, home) = strict([read("tall.png"), read("broken.png"), complete()], refuse);
    home.configure("vision = true");
    home.write("tall.png", tall.into_inner());
    home.write("broken.png", b"\x89PNG\r\n\x1a\n\0\0\0pixels");
    assert_eq!((run_goal(&home, &[]), remedies(&home)), ("completed".into(), vec![json!("newest_images")]));
    assert_eq!(model.last().raw.matches(";base64,").count(), 1);
    has(&model.results()[1], "The host left out the images here");
}

#[test]
fn too_large_a_request_loses_its_old_images_and_not_its_window() {
    // DeepSeek's gateway answers 413 with a page.
    let too_large = ScriptedReply {
        status: Some(413),
        ..ScriptedReply::page("text/html", "<html>413 Request Entity Too Large</html>")
    };
    let refuse =
        move |request: &ReceivedRequest| (request.raw.matches(";base64,").count() > 2).then(|| too_large.clone());
    let (model, home) = strict([read("1.png"), read("2.png"), read("3.png"), bash("seq 5000"), complete()], refuse);
    home.configure("vision = true");
    (1..=3).for_each(|nth| drop(home.write(&format!("{nth}.png"), [&b"\x89PNG\r\n\x1a\n\0"[..], &[nth]].concat())));
    assert_eq!((run_goal(&home, &[]), remedies(&home)), ("completed".into(), vec![json!("old_images")]));
    assert!(model.last().raw.matches(";base64,").count() == 1 && model.results()[3].contains("\n2500\n"));
}

#[test]
fn content_that_is_refused_is_withheld_then_the_fallback_gets_all_of_it() {
    // DeepSeek's filter. The first word is only in an output, the second in a call, and the third in the objective.
    let refuse = |request: &ReceivedRequest| {
        request.raw.contains("taboo").then(|| ScriptedReply::error(400, "Content Exists Risk"))
    };
    for (command, expected) in
        [("echo ta''boo", json!(["newest_results"])), ("true taboo", json!(["newest_results", "recent_steps"]))]
    {
        let (model, home) = strict([bash(command), complete()], refuse);
        assert_eq!((run_goal(&home, &[]), json!(remedies(&home))), ("completed".into(), expected));
        has(&model.results()[0], "The host withheld this output");
    }
    let (_model, home) = strict([bash("echo kept")], |request| {
        (request.step() > 0).then(|| ScriptedReply::error(400, "Content Exists Risk"))
    });
    assert_eq!(run_goal(&home, &[]), "waiting/provider");
    has(home.goal("1")["detail"].as_str().unwrap(), "Content Exists Risk");
    let other = ScriptedModel::steps([complete()]);
    home.add_provider("other", &other, "[agent]\nfallback_model = \"other\"");
    home.ok(&["goal", "resume", "1"]);
    assert_eq!(home.settled("1"), "completed");
    has(&other.results()[0], "kept");
}

#[test]
fn a_refused_reply_runs_no_call_and_a_policy_failure_is_not_sent_for_ever() {
    // Anthropic, Handling stop reasons. OpenAI, Responses: `response.failed`.
    let refused = ScriptedReply { finish: Some("content_filter"), ..bash("touch ran") };
    let failed =
        stream(&[json!({"type": "response.failed", "response": {"error": {"code": "bio_policy", "message": "No."}}})]);
    for (kind, reply) in [("anthropic", refused), ("responses", failed)] {
        let (model, home) = scripted([reply]);
        home.configure(&format!("kind = \"{kind}\""));
        assert_eq!(
            (run_goal(&home, &[]), &home.goal("1")["attention"]),
            ("waiting/provider".into(), &json!("provider"))
        );
        assert!(!home.has("ran") && model.requests().len() == 1 && home.events_of("1", "model_replied").is_empty());
    }
}

#[test]
fn a_temporary_fault_needs_no_person_and_a_spent_budget_is_named() {
    // OpenRouter, Limits: a 402 with `Retry-After`. A portal's page, with and without an error's status.
    let page = ScriptedReply::page("text/html", "<!DOCTYPE html><title>Sign in</title>");
    for fault in [ScriptedReply::error(402, "Try again"), ScriptedReply { status: Some(403), ..page.clone() }, page] {
        let (_model, home) = served_by(ScriptedModel::attempts([fault, complete()]));
        assert_eq!(run_goal(&home, &[]), "completed");
    }
    // OpenRouter, Errors.
    let error = json!({"code": 403, "message": "Provider returned error", "metadata": {"raw": r#"{"error":{"message":"Key limit exceeded"}}"#}});
    let (_model, home) = scripted([refusal(403, &json!({"error": error}))]);
    run_goal(&home, &[]);
    has(&home.ok(&["goal", "show", "1"]), "has no balance (HTTP 403): Provider returned error: Key limit exceeded");
}

#[test]
fn an_empty_balance_goes_to_the_fallback_and_a_mended_key_lets_every_goal_go_on() {
    // DeepSeek, Error codes.
    let (_model, home) = scripted(
        [ScriptedReply::error(402, "Insufficient Balance")].map(|reply| ScriptedReply { headers: Vec::new(), ..reply }),
    );
    let other = ScriptedModel::steps([complete()]);
    home.add_provider("other", &other, "[agent]\nfallback_model = \"other\"");
    assert_eq!(run_goal(&home, &[]), "completed");

    let (model, home) = strict([complete()], |request| {
        request.headers["authorization"].contains(KEY).then(|| ScriptedReply::error(401, "Bad key"))
    });
    home.configure("[daemon]\nmax_active_goals = 2");
    let ids: Vec<String> =
        (0..12).map(|_| home.ok(&["goal", "add", "work", "--permission-mode", "read-only"])).collect();
    eventually("the last goals are held back", || {
        home.goal("12")["state"] == "queued" && home.goal("8")["reason"] == "provider"
    });
    assert!(model.requests().len() < ids.len());
    fs::write(home.config.join(".env"), "MODEL_KEY=sk-another-key-that-works\n").unwrap();
    eventually("all go on", || ids.iter().all(|id| home.goal(id)["state"] == "completed"));
}

#[test]
fn a_fallbacks_refusal_does_not_end_the_retries_of_the_goals_own_model() {
    let down = ScriptedReply::error(503, "Down");
    let (_model, home) = served_by(ScriptedModel::attempts([vec![down; 5], vec![complete()]].concat()));
    let other = ScriptedModel::steps([ScriptedReply::error(400, "Never")]);
    home.add_provider("other", &other, "[agent]\nfallback_model = \"other\"");
    run_goal(&home, &[]);
    eventually("it goes on by itself", || home.goal("1")["state"] == "completed");
    assert_eq!(other.requests().len(), 1);
}

#[test]
fn a_request_is_sent_again_in_the_form_that_its_server_asks_for() {
    type Lacks = fn(&ReceivedRequest) -> bool;
    let servers: [(&str, Lacks, &str); 7] = [
        // OpenAI, Responses and Reasoning.
        (
            "kind = \"responses\"",
            |request| !request.body["include"].is_null(),
            "Encrypted content is not supported with this model.",
        ),
        (
            "kind = \"responses\"\neffort = \"low\"",
            |request| !request.body["reasoning"]["summary"].is_null(),
            "You must be verified to generate reasoning summaries.",
        ),
        (
            "kind = \"responses\"\n[agent]\ntemperature = 0.2",
            |request| !request.body["temperature"].is_null(),
            "Unsupported parameter: 'temperature'",
        ),
        // Azure OpenAI, Reasoning models.
        (
            "max_output_tokens = 900",
            |request| request.body["max_completion_tokens"] != 900,
            "Use 'max_completion_tokens' instead.",
        ),
        // Gemini, Thought signatures.
        (
            "",
            |request| request.step() > 0 && !request.raw.contains("skip_thought_signature_validator"),
            "Function call is missing a thought_signature",
        ),
        // DeepSeek, Anthropic API.
        (
            "kind = \"anthropic\"",
            |request| request.raw.matches(r#""type":"thinking""#).count() < request.step(),
            "The `content[].thinking` must be passed back",
        ),
        // Anthropic, Extended thinking: some models think unless they are told not to. No refusal would say so.
        ("kind = \"anthropic\"\nthinking = \"disabled\"", |request| request.body["thinking"]["type"] != "disabled", ""),
    ];
    for (settings, lacks, message) in servers {
        let (model, home) = strict([bash("true"), bash("echo"), complete()], move |request| {
            lacks(request).then(|| ScriptedReply::error(400, message))
        });
        home.configure(settings);
        assert_eq!(run_goal(&home, &[]), "completed", "{message}");
        assert_eq!(model.requests().len(), 3 + usize::from(!message.is_empty()), "{message}");
    }
}

#[test]
fn anthropics_models_get_cache_marks_anywhere_and_cache_writes_have_their_price() {
    // OpenRouter, Prompt caching. OpenAI, Prompt caching.
    let usage = json!({"prompt_tokens": 1_000_000, "prompt_tokens_details": {"cache_write_tokens": 1_000_000}});
    for (name, has_marks, amount) in
        [("anthropic/claude-sonnet-5", true, 1.25), ("gpt-5.6-sol", false, 1.25), ("gpt-5.5", false, 1.0)]
    {
        let (model, home) = scripted([stream(&[
            json!({"choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}], "usage": usage}),
        ])]);
        home.configure(&format!(
            "[[providers]]\nname = \"p\"\nbase_url = \"{}\"\nmodel = \"{name}\"\nprice = {{ input = 1, output = 1 }}",
            model.url
        ));
        home.ok(&["run", "go", "--model", "p"]);
        assert_eq!(
            (model.last().raw.contains("cache_control"), &home.rx(&["cost", "--json"]).json()["cost"]["amount"]),
            (has_marks, &json!(amount))
        );
    }
}

#[test]
fn a_providers_limit_on_requests_at_once_is_learned() {
    let (model, refusals) = ScriptedModel::narrow(4, Duration::from_millis(150), |request| {
        if request.step() < 4 {
            call("ls", json!({"path": format!(".{}", "/.".repeat(request.step()))}))
        } else {
            complete()
        }
    });
    let home = Home::new(RX, &model);
    let list = home.write(
        "list.json",
        json!(Vec::from_iter((0..32).map(|nth| json!({"title": format!("Goal {nth}"), "worktree": false}))))
            .to_string(),
    );
    home.ok(&["goal", "add", "--from", list.to_str().unwrap(), "--permission-mode", "read-only", "--group", "all"]);
    home.ok(&["goal", "wait", "--group", "all"]);
    assert!((1..32 * 5 / 3).contains(&refusals.count()), "{} refusals", refusals.count());
}

#[test]
fn in_an_outage_one_request_probes_for_all() {
    let (model, home) = scripted([ScriptedReply { headers: Vec::new(), ..ScriptedReply::error(503, "Down") }]);
    let ids: Vec<String> =
        (0..8).map(|_| home.ok(&["goal", "add", "work", "--permission-mode", "read-only"])).collect();
    ids.iter().for_each(|id| assert_eq!(home.settled(id), "waiting/provider"));
    assert!(model.requests().len() < 8 * 5 / 2, "{} requests", model.requests().len());
}

#[test]
fn the_doctor_tries_a_provider_and_says_what_that_cost() {
    let (model, home) =
        scripted([call("get_word", json!({})).thinking("Hm."), text("It is marmalade."), text("OK"), text("Blue")]);
    home.configure("vision = true");
    let findings = home.rx(&["doctor", "--provider", "--json"]).exits(0).json();
    let words = findings
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| format!("{} {}", finding["topic"], finding["status"]).replace('"', ""));
    assert_eq!(
        words.collect::<Vec<_>>().join(", "),
        "tools ok, reasoning ok, usage ok, cache ok, prune ok, image warning, cost ok"
    );
    assert!(model.last().raw.contains(";base64,") && model.results() == ["[pruned]"]);
    assert_eq!(home.rx(&["cost", "--json"]).json()["requests"], 4);
}
