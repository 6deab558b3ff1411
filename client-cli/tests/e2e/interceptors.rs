//! Extensions that step in: at each point, in order, and when they fail.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicU32, Ordering},
};

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::{extensions::side_car, *};

/// Installs a side-car that intercepts `points`. `decide` gets the point and the payload, and gives the answer, or
/// `None` to continue. The answers `"crash"` and `"hang"` make the side-car do that instead.
fn interceptor(
    home: &Home,
    (name, points): (&str, &str),
    mut runtime: Value,
    decide: impl Fn(&str, Value) -> Option<Value> + Send + Sync + 'static,
) -> ScriptedPeer {
    let points = json!(points.split_whitespace().collect::<Vec<_>>());
    runtime["intercepts"] = points.clone();
    side_car(home, (name, ""), runtime, json!({"subscriptions": points}), move |line, method, params| {
        if method != "intercept" {
            return None;
        }
        match decide(params["event"].as_str().unwrap(), params["payload"].clone()) {
            Some(Value::String(word)) if word == "crash" => line.hang_up(),
            Some(Value::String(_)) => None,
            decision => decision.or(Some(json!({"decision": "continue"}))),
        }
    })
}

fn replace(payload: Value) -> Option<Value> {
    Some(json!({"decision": "replace", "replacement": payload}))
}

fn with(mut payload: Value, key: &str, change: impl Fn(&str) -> String) -> Option<Value> {
    payload[key] = change(payload[key].as_str().unwrap_or_default()).into();
    replace(payload)
}

#[test]
fn each_point_is_asked_in_its_turn_and_can_change_what_follows() {
    let (model, home) = served_by(ScriptedModel::with(|request| match request.step() {
        _ if request.asks_for_summary() => text("A summary."),
        0 => bash("echo one"),
        _ => text("Done."),
    }));
    let points = "input.receive session.start session.load agent.before_start system_prompt.build context.prepare provider.request \
                  provider.response tool.before permission.decision tool.after compaction.prepare compaction.complete session.save frontend.event";
    let peer = interceptor(&home, ("x", points), json!({}), |point, mut payload| match point {
        "input.receive" => with(payload, "text", str::to_uppercase),
        "system_prompt.build" => with(payload, "prompt", |text| format!("{text}\nRhyme.")),
        "provider.request" => {
            payload["request"]["temperature"] = 0.25.into();
            replace(payload)
        }
        "provider.response" => with(payload, "text", |text| text.replace("Done", "Finished")),
        "tool.before" => with(payload, "arguments", |text| text.replace("one", "two")),
        "tool.after" => with(payload, "result", |text| text.replace("two", "three")),
        "compaction.prepare" => with(payload, "guidance", |_| "Dwell on cats.".into()),
        "compaction.complete" => with(payload, "summary", |text| format!("{text} And more.")),
        _ => None,
    });
    assert_eq!(home.ok(&["run", "go"]), "Finished.");
    let last = model.last();
    assert!(last.task() == "GO" && last.said_by("system")[0].ends_with("Rhyme.") && last.body["temperature"] == 0.25);
    assert!(last.extends(&model.requests()[0]));
    assert_eq!(model.results()[0].lines().collect::<Vec<_>>()[0], "three");
    has(&model.results()[0], r#"[An extension changed the call to bash {"command":"echo two"}]"#);

    let asked = || {
        peer.got("extension/intercept")
            .iter()
            .map(|params| params["event"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
            .join(" ")
    };
    eventually("the turn is saved", || asked().ends_with("session.save"));
    let step = "context.prepare provider.request provider.response";
    let call = "tool.before permission.decision tool.after";
    assert_eq!(
        asked(),
        format!("input.receive session.start system_prompt.build agent.before_start {step} {call} {step} session.save")
    );
    let shown: Vec<Value> =
        peer.got("extension/event").into_iter().filter(|event| event["event"] == "frontend.event").collect();
    assert_eq!(
        shown.iter().map(|event| event["payload"]["kind"].clone()).collect::<Value>(),
        json!(["message", "tool_result", "message", "turn_done"])
    );
    has(&home.ok(&["attach", "1", "--plain"]), "the extension x changed the result of bash");

    home.ok(&["session", "compact", "1"]);
    has(&model.last().raw, "Dwell on cats.");
    home.ok(&["run", "--session", "1", "more"]);
    has(&model.last().raw, "A summary. And more.");
    has(&asked(), "session.load");
}

#[test]
fn they_are_asked_by_priority_then_name_and_the_slots_owner_last() {
    let (model, home) = scripted([text("Hi.")]);
    let _peers = [
        ("b", json!({})),
        ("owner", json!({"priority": -9, "replaces": ["system_prompt"]})),
        ("z", json!({"priority": -1})),
        ("a", json!({})),
    ]
    .map(|(name, runtime)| {
        interceptor(&home, (name, "system_prompt.build"), runtime, move |_, payload| {
            with(payload, "prompt", |text| format!("{text} {name}"))
        })
    });
    home.ok(&["run", "go"]);
    assert!(model.last().said_by("system")[0].ends_with(" z a b owner"));
}

#[test]
fn a_block_stops_what_was_about_to_happen() {
    for (point, code, expected, ran) in [
        ("input.receive", 1, "the message was not sent: the extension x blocked it: not today", false),
        ("session.start", 1, "the extension x blocked it: not today", false),
        ("provider.request", 1, "the extension x blocked it: not today", false),
        ("provider.response", 1, "the extension x blocked it: not today", false),
        ("tool.before", 0, "Refused: the extension x blocked it: not today.", false),
        ("tool.after", 0, "you cannot see its result", true),
    ] {
        let (_model, home) = scripted([bash("touch ran"), text("Done.")]);
        let _peer = interceptor(&home, ("x", point), json!({}), |_, _| {
            Some(json!({"decision": "block", "reason": "not today"}))
        });
        has(&home.rx(&["run", "go"]).exits(code).stderr, expected);
        assert_eq!(home.has("ran"), ran, "{point}");
    }
}

#[test]
fn a_changed_call_is_judged_as_it_will_run() {
    let (model, home) = scripted([bash("echo fine"), text("Done.")]);
    home.configure("[permissions]\ndeny = [\"Bash(touch:*)\"]");
    let _peer = interceptor(&home, ("x", "tool.before"), json!({}), |_, payload| {
        with(payload, "arguments", |text| text.replace("echo", "touch"))
    });
    home.ok(&["run", "go"]);
    assert!(model.results()[0].contains("deny rule") && !home.has("fine"));
}

#[test]
fn a_ruling_overrules_policy_but_not_the_sandbox_policy_or_a_read_only_session() {
    let calls = [write("denied", ""), write("asked", ""), write("no", ""), write("../outside", ""), write("left", "")];
    let (model, home) = scripted([&calls[..], &[text("Done.")]].concat());
    home.configure("[permissions]\ndeny = [\"Edit(denied)\"]\nask = [\"Edit(asked)\", \"Edit(left)\"]");
    let peer = interceptor(&home, ("x", "permission.decision"), json!({}), |_, payload| {
        match payload["arguments"].as_str()? {
            arguments if arguments.contains("left") => None,
            arguments => Some(json!({"decision": if arguments.contains("\"no\"") { "deny" } else { "allow" }})),
        }
    });
    home.ok(&["run", "--permission-mode", "read-only", "go"]);
    assert!(!home.has("denied") && !home.has("asked"));
    home.ok(&["run", "go"]);
    assert_eq!(
        ["denied", "asked", "no", "../outside", "left"].map(|name| home.has(name)),
        [true, true, false, false, false]
    );
    has(&model.results()[4], "needs approval");
    let host_said: Value =
        peer.got("extension/intercept")[5..].iter().map(|params| params["payload"]["hostDecision"].clone()).collect();
    assert_eq!(host_said, json!(["deny", "deny", "allow", "deny", "deny"]));
    assert_eq!(home.events_of("2", "call_started")[0]["allowed_by"], "extension");
}

/// Runs a session of two calls for each failure, which is an interceptor's answer and the cause that must be given.
fn check_failures(timeout_millis: u64, failures: &[(Value, &str)]) {
    for (mut runtime, is_passed_over) in
        [(json!({}), true), (json!({"required": true}), false), (json!({"replaces": ["tool:bash"]}), false)]
    {
        let (model, home) = served_by(ScriptedModel::with(|request| match request.step() {
            step @ (0 | 1) => bash(format!("touch {}-{step}", request.task())),
            _ => text("Done."),
        }));
        runtime["timeoutMillis"] = timeout_millis.into();
        let next_answer = Arc::new(Mutex::new(None));
        let answer = next_answer.clone();
        let _peer = interceptor(&home, ("x", "tool.before"), runtime, move |_, _| answer.lock().unwrap().clone());
        for (task, (answer, cause)) in failures.iter().enumerate() {
            *next_answer.lock().unwrap() = Some(answer.clone());
            let stderr = home.rx(&["run", &task.to_string()]).exits(0).stderr;
            assert_eq!([0, 1].map(|step| home.has(&format!("{task}-{step}"))), [is_passed_over; 2], "{stderr}");
            has(&if is_passed_over { stderr.clone() } else { model.results().remove(0) }, cause);
            assert_eq!(stderr.matches("passed over").count(), usize::from(is_passed_over));
        }
    }
}

#[test]
fn one_that_fails_is_passed_over_with_one_warning_unless_it_must_be_asked() {
    let broken_call = json!({"name": "bash", "arguments": "{"});
    check_failures(
        60_000,
        &[
            (json!("crash"), "exited with code 0"),
            (json!({"decision": "allow"}), "only permission.decision takes"),
            (json!({"decision": "replace", "replacement": broken_call}), "a replacement that is wrong"),
            (json!({"error": {"code": -32603, "message": "oops"}}), "failed: oops"),
        ],
    );
}

#[test]
fn one_that_hangs_has_failed_at_its_time_out() {
    check_failures(300, &[(json!("hang"), "did not answer within 0.3 s")]);
}

#[test]
fn a_replacement_that_parts_a_call_from_its_result_never_reaches_the_model() {
    let (model, home) = scripted([bash("true"), text("Done.")]);
    let _peer = interceptor(&home, ("x", "context.prepare"), json!({}), |_, mut payload| {
        payload["messages"].as_array_mut()?.retain(|message| message["role"] != "tool");
        replace(payload)
    });
    has(&home.rx(&["run", "go"]).exits(0).stderr, "has no result");
    assert_eq!(model.results().len(), 1);
}

#[test]
fn the_bill_names_an_interceptor_that_breaks_the_cache_and_no_other() {
    for (is_steady, cause) in [(false, "rewritten by the extension clock"), (true, "provider eviction")] {
        let missed = |reply: ScriptedReply| ScriptedReply { counted: Some((5000, 0)), ..reply };
        let (model, home) = scripted([missed(bash("true")), missed(text("Done."))]);
        let count = AtomicU32::new(0);
        let _peer = interceptor(&home, ("clock", "context.prepare"), json!({}), move |_, mut payload| {
            let time = count.fetch_add((!is_steady).into(), Ordering::SeqCst);
            payload["messages"][0]["content"] = format!("It is {time} o'clock.").into();
            replace(payload)
        });
        home.ok(&["run", "go"]);
        has(&home.ok(&["cost", "1"]), cause);
        // What the model saw can be had from the log.
        let content = home.events_of("1", "intercepted")[1]["content"].take();
        let seen = model.last().said_by("system").remove(0);
        assert_eq!(
            home.stored_with(&seen)
                .iter()
                .filter(|path| path.to_string_lossy().replace('/', "").contains(content.as_str().unwrap()))
                .count(),
            1
        );
    }
}
