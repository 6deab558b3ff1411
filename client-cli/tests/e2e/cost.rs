//! The bill, and the cause of each large miss.

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

fn counted(input: usize, cached: usize, reply: ScriptedReply) -> ScriptedReply {
    ScriptedReply { counted: Some((input, cached)), ..reply }
}

#[test]
fn each_large_miss_has_its_cause_and_the_bill_outlives_its_session() {
    let (_model, home) = served_by(ScriptedModel::attempts([
        counted(10_000, 0, bash("echo a")),
        counted(50_000, 10_000, bash("echo b")),
        counted(51_000, 0, text("done")),
        counted(52_000, 51_000, text("THE GIST")),
        counted(5_000, 2_000, text("again")),
    ]));
    home.ok(&["run", "one"]);
    home.ok(&["session", "compact", "1"]);
    home.ok(&["run", "--session", "1", "two"]);
    let bill = home.rx(&["cost", "1", "--json"]).exits(0).json();
    let misses: Vec<_> =
        bill["misses"].as_array().unwrap().iter().map(|miss| json!([miss["cause"], miss["tokens"]])).collect();
    assert_eq!(json!(misses), json!([["first_request", 10_000], ["provider_eviction", 50_000], ["summary", 3_000]]));
    assert_eq!(bill["usage"], json!({"input": 168_000, "cached": 63_000, "output": 100}));
    let micros = |amount: &Value| (amount.as_f64().unwrap() * 1e6).round();
    assert_eq!([&bill["cost"]["amount"], &bill["saved"]["cache"]].map(micros), [31_500.0 + 378.0 + 120.0, 18_522.0]);

    home.ok(&["session", "fork", "1"]);
    assert_eq!(home.rx(&["cost", "2", "--json"]).json()["requests"], 0);
    home.ok(&["session", "rm", "1"]);
    home.crash();
    let all = home.rx(&["cost", "--json"]).exits(0).json();
    assert_eq!([&all["cost"], &all["sessions"], &all["models"]], [&bill["cost"], &bill["sessions"], &bill["models"]]);
    has(&home.ok(&["cost"]), "provider eviction");
}

#[test]
fn a_prune_is_named_and_its_saving_shown() {
    let mut last: Option<ReceivedRequest> = None;
    let (_model, home) = served_by(ScriptedModel::with(move |request| {
        let cached =
            last.replace(request.clone()).filter(|last| request.extends(last)).map_or(0, |last| last.raw.len());
        counted(
            request.raw.len() / 4,
            cached / 4,
            if request.step() < 120 { bash(format!("seq {} 900", request.step())) } else { text("done") },
        )
    }));
    home.ok(&["run", "go"]);
    let bill = home.rx(&["cost", "--json"]).exits(0).json();
    assert_eq!(bill["misses"][1]["cause"], "prune");
    assert!(bill["saved"]["pruning"].as_f64().unwrap() > 0.0, "{bill}");
}

#[test]
fn what_is_unknown_is_never_shown_as_zero() {
    let silent = ScriptedReply {
        raw: Some("data: {\"choices\":[{\"delta\":{\"content\":\"hi\"},\"finish_reason\":\"stop\"}]}\n\n".into()),
        ..text("")
    };
    let (model, home) = served_by(ScriptedModel::attempts([silent, text("hi")]));
    home.configure(&format!("[[providers]]\nname = \"free\"\nbase_url = \"{}\"\nmodel = \"x\"", model.url));
    home.ok(&["run", "no usage"]);
    home.ok(&["run", "--model", "free", "no price"]);
    let bill = home.rx(&["cost", "--json"]).json();
    assert_eq!([&bill["cost"], &bill["sessions"][0]["usage"], &bill["sessions"][1]["cost"]], [&Value::Null; 3]);
    assert!(!home.ok(&["cost"]).contains("$0"));
    home.ok(&["run", "both"]);
    has(&home.ok(&["cost"]), "at least $0.000");
}

#[test]
fn an_attempt_that_failed_and_was_counted_is_on_the_bill() {
    let (_model, home) = served_by(ScriptedModel::attempts([
        ScriptedReply { finish: Some("insufficient_system_resource"), ..text("The") },
        text("done"),
    ]));
    home.ok(&["run", "go"]);
    assert_eq!(home.rx(&["cost", "1", "--json"]).json()["requests"], 2);
}
