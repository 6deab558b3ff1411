//! Model streams that are split, cut, sloppy or silent.

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

#[test]
fn characters_split_at_every_byte_arrive_whole() {
    let latch = Latch::default();
    let reply =
        ScriptedReply {
            flush: Flush::EveryByte, delta_chars: Some(1), ..text("你好🌍").and(write("a.txt", "你好🌍"))
        };
    let (model, home) = scripted([text("ready"), reply.held_by(&latch), text("done")]);
    home.ok(&["run", "first"]);
    let mut watcher = home.watch("1");
    home.ok(&["say", "1", "go"]);
    let deltas = watcher.until("text", "🌍").into_iter().filter(|update| update["type"] == "text_delta");
    assert_eq!(
        deltas.map(|delta| (delta.get("seq").cloned(), delta["text"].clone())).collect::<Vec<_>>(),
        ["你", "好", "🌍"].map(|c| (None, json!(c)))
    );
    latch.open();
    watcher.until("type", "turn_ended");
    assert_eq!(home.read("a.txt"), "你好🌍");
    assert_eq!(model.last().said_by("assistant")[1], "你好🌍");
    assert!(!std::fs::read_to_string(home.log("1")).unwrap().contains('\u{fffd}'));
}

#[test]
fn a_call_that_is_cut_short_is_never_run() {
    for finish in ["length", "tool_calls"] {
        let cut =
            ScriptedReply { finish: Some(finish), ..call("write_file", json!(r#"{"path":"a.txt","content":"hel"#)) };
        let (home, results) = play(|_| {}, [cut]);
        has(&results[0], "incomplete");
        assert!(!home.has("a.txt"));
    }
}

#[test]
fn recovery_from_cut_calls_is_bounded() {
    let cut = |step| call("write_file", json!(format!(r#"{{"path":"a.txt","content":"{step}"#)));
    let (model, home) =
        served_by(ScriptedModel::with(move |request| ScriptedReply { finish: Some("length"), ..cut(request.step()) }));
    has(&home.rx(&["run", "go"]).exits(1).stderr, "stalled");
    assert_eq!(model.requests().len(), 7);
}

#[test]
fn a_reply_that_hits_the_output_limit_goes_on() {
    let (_model, home) = scripted([ScriptedReply { finish: Some("length"), ..text("one, ") }, text("two")]);
    assert_eq!(home.ok(&["run", "count"]), "one, two");
}

#[test]
fn calls_without_ids_get_ones_that_last() {
    let (model, home) = scripted([ScriptedReply { anonymous: true, ..read("a").and(read("b")) }, text("done")]);
    home.write("a", "apple");
    home.write("b", "berry");
    home.ok(&["run", "go"]);
    let before = model.last();
    assert_eq!(before.said_by("tool"), ["1\tapple", "1\tberry"]);
    let [.., calls, first, second] = before.messages() else { panic!() };
    assert_eq!(
        [&calls["tool_calls"][0]["id"], &calls["tool_calls"][1]["id"]],
        [&first["tool_call_id"], &second["tool_call_id"]]
    );
    home.crash();
    home.ok(&["run", "--session", "1", "again"]);
    assert!(model.last().messages().starts_with(before.messages()));
}

#[test]
fn a_stream_that_just_stops_is_tried_again() {
    let (model, home) = served_by(ScriptedModel::attempts([
        ScriptedReply::unfinished(&[json!({"content": "The fix is"})]),
        text("Use a lock."),
    ]));
    let run = home.rx(&["run", "go"]).exits(0);
    assert_eq!(run.stdout, "Use a lock.\n");
    has(&run.stderr, "attempt 1 failed, retrying in");
    home.ok(&["run", "--session", "1", "thanks"]);
    assert_eq!(model.last().said_by("assistant"), ["Use a lock."]);
    assert_eq!(home.stored_with("The fix is"), [] as [std::path::PathBuf; 0]);
}

#[test]
fn keep_alives_are_not_progress() {
    let function = json!({"name": "bash", "arguments": r#"{"command":"touch ran"}"#});
    let hanging = ScriptedReply {
        endless: true,
        ..ScriptedReply::unfinished(&[json!({"tool_calls": [{"index": 0, "id": "a", "function": function}]})])
    };
    let (_model, home) = served_by(ScriptedModel::attempts([hanging, text("done")]));
    home.configure("[daemon]\nstall_seconds = 2");
    has(&home.rx(&["run", "go"]).exits(0).stderr, "no output for 2 s");
    assert!(!home.has("ran"));
}

#[test]
fn opaque_fields_go_back_as_they_came() {
    let part = json!({"id": "a", "function": {"name": "ls", "arguments": "{ }"}, "extra_content": {"google": {"thought_signature": "s"}}});
    let mut first = ScriptedReply::unfinished(&[json!({"reasoning": "hm"}), json!({"tool_calls": [part]})]);
    first.raw = first.raw.map(|raw| raw + "data: [DONE]\n\n");
    let (model, home) = scripted([first, text("done")]);
    home.ok(&["run", "go"]);
    let replayed = &model.last().messages()[2].clone();
    assert_eq!((&replayed["reasoning"], replayed.get("reasoning_content")), (&json!("hm"), None));
    assert_eq!(replayed["tool_calls"][0]["extra_content"], part["extra_content"]);
    assert_eq!(replayed["tool_calls"][0]["function"]["arguments"], "{ }");
}

#[test]
fn deepseek_gets_reasoning_content_on_every_reply() {
    let (model, home) = scripted([read("a"), text("done")]);
    home.configure("reasoning_protocol = \"deepseek\"");
    home.ok(&["run", "go"]);
    assert_eq!(model.last().messages()[2]["reasoning_content"], "");
}
