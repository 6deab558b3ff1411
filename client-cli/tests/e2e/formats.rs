//! One suite of streams and errors, against all three wire formats, with each body split at random offsets.

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

/// Runs `check` twice in each format, with a model that gives these replies to one request after another.
fn each_format(replies: &[ScriptedReply], check: impl Fn(ApiFormat, &ScriptedModel, &Home)) {
    for (seed, format) in (0..).zip(FORMATS.into_iter().cycle().take(6)) {
        let split = |reply: &ScriptedReply| ScriptedReply { flush: Flush::Random(seed), ..reply.clone() };
        let (model, home) = served_by(ScriptedModel::attempts(replies.iter().map(split).collect::<Vec<_>>()));
        home.configure(&format!("kind = \"{}\"", format.kind()));
        eprintln!("{format:?}, seed {seed}");
        check(format, &model, &home);
    }
}

#[test]
fn text_reasoning_calls_and_usage_make_the_round_trip() {
    let first = ScriptedReply {
        delta_chars: Some(1),
        counted: Some((4000, 3000)),
        ..text("你好🌍").and(write("a", "你好🌍")).and(call("ls", json!("")))
    };
    each_format(&[first.thinking("plan A"), text("done")], |format, model, home| {
        assert_eq!((home.ok(&["run", "go"]), home.read("a")), ("done".into(), "你好🌍".into()));
        assert_eq!(
            home.events_of("1", "model_replied")[0]["usage"],
            json!({"input": 4000, "cached": 3000, "output": 20})
        );
        home.crash();
        home.ok(&["run", "--session", "1", "more"]);
        let (requests, last) = (model.requests(), model.last());
        assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])));
        assert_eq!(
            (&last.messages()[2]["reasoning_content"], &last.messages()[2]["content"]),
            (&json!("plan A"), &json!("你好🌍"))
        );
        assert_eq!(model.results(), ["Created a (1 line).", "a"]);
        match format {
            ApiFormat::Anthropic => assert_eq!(
                (&*last.path, &*last.headers["x-api-key"], last.raw.matches("cache_control").count()),
                ("/v1/messages", KEY, 2)
            ),
            _ => assert_eq!(last.headers["authorization"], format!("Bearer {KEY}")),
        }
    });
}

#[test]
fn a_body_that_breaks_off_runs_nothing_and_is_tried_again() {
    let broken = |how| ScriptedReply { breaks: Some(how), ..text("The fix is").and(bash("touch ran")) };
    for (how, words) in [(StreamBreak::Silent, "was cut"), (StreamBreak::Error("Overloaded"), "Overloaded")] {
        each_format(&[broken(how), text("Use a lock.")], |_, model, home| {
            let run = home.rx(&["run", "go"]).exits(0);
            has(&run.stderr, words);
            assert!(run.stdout == "Use a lock.\n" && !home.has("ran") && model.last().raw == model.requests()[0].raw);
        });
    }
}

#[test]
fn a_call_that_the_limit_cut_off_is_never_run() {
    let cut =
        ScriptedReply { finish: Some("length"), ..call("write_file", json!(r#"{"path":"a.txt","content":"hel"#)) };
    each_format(&[cut, ScriptedReply { finish: Some("length"), ..text("one, ") }, text("two")], |_, model, home| {
        assert_eq!(home.ok(&["run", "go"]), "one, two");
        assert!(model.results()[0].contains("incomplete") && !home.has("a.txt"));
    });
}

#[test]
fn calls_without_ids_and_empty_replies_leave_a_history_that_is_accepted() {
    each_format(
        &[ScriptedReply { anonymous: true, ..read("a").and(read("b")) }, text(""), text("done")],
        |_, model, home| {
            home.ok(&["run", "go"]);
            assert_eq!((home.ok(&["run", "--session", "1", "again"]).as_str(), model.results().len()), ("done", 2));
        },
    );
}

#[test]
fn a_reply_that_a_content_filter_ended_is_not_asked_for_again() {
    each_format(&[ScriptedReply { finish: Some("content_filter"), ..text("Well") }], |_, model, home| {
        has(&home.rx(&["run", "go"]).exits(1).stderr, "content filter");
        assert_eq!(model.requests().len(), 1);
    });
}

#[test]
fn an_http_error_is_tried_again_only_if_that_may_help() {
    let errors = [
        ScriptedReply::error(401, "invalid x-api-key"),
        ScriptedReply::error(400, "Your credit balance is too low"),
        ScriptedReply::error(529, "Overloaded"),
        ScriptedReply::error(429, "slow down"),
        text("done"),
    ];
    each_format(&errors, |_, model, home| {
        for (requests, words) in [(1, "refused the API key"), (2, "no balance")] {
            has(&home.rx(&["run", "go"]).exits(1).stderr, words);
            assert_eq!(model.requests().len(), requests);
        }
        assert_eq!(home.ok(&["run", "go"]), "done");
    });
}

#[test]
fn reasoning_that_the_provider_no_longer_takes_is_dropped_once() {
    let replies = [text("one").thinking("old"), ScriptedReply::error(400, "invalid_encrypted_content"), text("two")];
    each_format(&replies, |_, model, home| {
        home.ok(&["run", "go"]);
        assert_eq!(home.ok(&["run", "--session", "1", "more"]), "two");
        assert!(
            model.last().messages()[2]["reasoning_content"].is_null() && model.last().said_by("assistant") == ["one"]
        );
    });
}

#[test]
fn a_session_crosses_formats_and_each_provider_gets_only_its_own_reasoning() {
    let models = FORMATS.map(|format| {
        ScriptedModel::with(move |request| {
            if request.messages().last().unwrap()["role"] == "user" {
                bash("true").thinking(&format!("thought by {}", format.kind()))
            } else {
                text("done")
            }
        })
    });
    let home = Home::bare(RX);
    for (format, model) in FORMATS.iter().zip(&models) {
        home.add_provider(format.kind(), model, &format!("kind = \"{}\"", format.kind()));
    }
    home.ok(&["run", "start"]);
    for kind in ["anthropic", "responses", "openai", "anthropic", "responses"] {
        home.ok(&["run", "--session", "1", "--model", kind, "next"]);
    }
    for (format, model) in FORMATS.iter().zip(&models) {
        let raw = model.last().raw;
        assert_eq!(
            [raw.matches("thought by").count(), raw.matches(&format!("thought by {}", format.kind())).count()],
            [2, 2]
        );
        assert!(model.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));
    }
}

#[test]
fn signed_thinking_does_not_outlive_a_summary_of_what_came_before_it() {
    let (model, home) = served_by(ScriptedModel::attempts([
        text(&"long ".repeat(900)),
        text("short").thinking("signed"),
        text("THE GIST"),
        text("ok"),
    ]));
    home.configure("kind = \"anthropic\"\nthinking = \"adaptive\"\neffort = \"high\"");
    home.ok(&["run", "one"]);
    home.ok(&["run", "--session", "1", "two"]);
    home.ok(&["session", "compact", "1"]);
    has(&model.last().raw, "signed");
    home.ok(&["run", "--session", "1", "--effort", "low", "three"]);
    assert!(model.last().said_by("assistant") == ["short"] && !model.last().raw.contains("signed"));
    assert_eq!(
        [&model.last().body["thinking"]["type"], &model.last().body["output_config"]["effort"]],
        ["adaptive", "low"]
    );
}

#[test]
fn images_reach_only_a_model_that_is_known_to_take_them() {
    const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0pixels";
    const ENCODED: &str = "iVBORw0KGgoAAABwaXhlbHM=";
    each_format(&[read("a.png"), text("blind"), read("a.png"), text("seen"), text("ok")], |_, model, home| {
        home.write("a.png", PNG);
        has(&home.rx(&["run", "--image", "a.png", "look"]).exits(1).stderr, "not known to take images");
        has(&home.rx(&["run", "look"]).exits(0).stderr, "a.png was not shown to the model");
        assert!(!model.last().raw.contains(ENCODED));
        home.configure("vision = true");
        home.ok(&["run", "--image", "a.png", "look"]);
        assert_eq!(model.last().raw.matches(ENCODED).count(), 2);
        home.add_provider("blind", model, "vision = false");
        home.ok(&["run", "--session", "2", "--model", "blind", "go on"]);
        assert!(!model.last().raw.contains(ENCODED) && model.last().raw.contains("a.png is left out"));
    });
}
