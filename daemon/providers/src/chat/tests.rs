//! Bodies as real servers write them, each read whole and split at every size.

use proptest::{prelude::*, test_runner::RngSeed};
use reasonix_proto::{event::Reply, money::Usage};
use serde_json::{Value, json};

use super::decoder::{ChatDecoder, REASONING_KEY};
use crate::{draft::StreamError, reply_reader::ReplyReader};

fn read(body: &[u8], piece: usize) -> Result<Reply, StreamError> {
    let mut reader = ReplyReader::new(Box::new(ChatDecoder::default()));
    body.chunks(piece).try_for_each(|bytes| reader.feed(bytes, &mut drop))?;
    reader.finish(&mut drop)
}

fn assemble(body: &str) -> Result<Reply, StreamError> {
    let whole = read(body.as_bytes(), usize::MAX);
    for piece in 1..40 {
        assert_eq!(read(body.as_bytes(), piece), whole, "in pieces of {piece}");
    }
    whole
}

fn body(deltas: &[Value], finish: &str) -> String {
    let chunks = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    let last = json!({"choices": [{"delta": {}, "finish_reason": finish}]});
    chunks.chain([last]).map(|chunk| format!("data: {chunk}\n\n")).collect()
}

fn check_calls(parts: &[Value], expected: &[(&str, &str, &str)]) {
    let deltas: Vec<Value> = parts.iter().map(|part| json!({"tool_calls": [part]})).collect();
    let calls = assemble(&body(&deltas, "stop")).unwrap().calls;
    let found: Vec<_> = calls.iter().map(|call| (&*call.id.0, &*call.name, &*call.arguments)).collect();
    assert_eq!(found, expected);
}

fn part(index: Option<u32>, id: &str, name: &str, arguments: impl Into<Value>) -> Value {
    json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments.into()}})
}

#[test]
fn calls_are_told_apart_however_the_server_labels_them() {
    let two = [("a", "ls", "{}"), ("b", "grep", r#"{"x":1}"#)];
    // Interleaved fragments.
    check_calls(
        &[
            part(Some(0), "a", "ls", "{"),
            part(Some(1), "b", "grep", r#"{"x""#),
            part(Some(0), "", "", "}"),
            part(Some(1), "", "", ":1}"),
        ],
        &two,
    );
    // Every index 0; no index; an object for a string; no arguments.
    check_calls(&[part(Some(0), "a", "ls", "{}"), part(Some(0), "b", "grep", r#"{"x":1}"#)], &two);
    check_calls(&[part(None, "a", "ls", ""), part(None, "b", "grep", json!({"x": 1}))], &two);
    // The id and name repeated on every fragment.
    check_calls(
        &[part(Some(0), "a", "ls", "{"), part(Some(0), "a", "ls", "}"), part(Some(0), "a", "ls", "")],
        &two[..1],
    );
    // Neither indexes nor ids to go by.
    check_calls(&[part(Some(0), "", "ls", "{}"), part(Some(0), "", "ls", "{}")], &[("", "ls", "{}"), ("", "ls", "{}")]);
}

#[test]
fn any_framing_gives_the_same_reply() {
    let usual = body(&[json!({"reasoning": "想"}), json!({"content": "你好🌍"})], "stop");
    let expected = assemble(&usual).unwrap();
    assert_eq!((&*expected.text, &*expected.reasoning), ("你好🌍", "想"));
    assert_eq!(expected.opaque[REASONING_KEY], "reasoning");
    let whole = json!({"choices": [{"message": {"reasoning": "想", "content": "你好🌍"}, "finish_reason": "stop"}]});
    for variant in [
        usual.replace('\n', "\r\n"),
        usual.replace("\n\n", "\n"),
        usual.replace("data: ", ": keep-alive\n\nevent: message\ndata:"),
        usual.replace("\"delta\":", "\ndata: \"delta\":"),
        format!("\u{feff}{}", usual.trim_end()),
        format!("{whole:#}"),
        usual.replace("\"你好🌍\"", r#"[{"type":"text","text":"你好🌍"}]"#),
    ] {
        assert_eq!(assemble(&variant).as_ref(), Ok(&expected), "{variant}");
    }
}

#[test]
fn usage_may_follow_the_finish_reason() {
    let usage = json!({"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}});
    let text = format!("{}data: {}\n\ndata: [DONE]\n\n", body(&[], "stop"), json!({"choices": [], "usage": usage}));
    assert_eq!(
        assemble(&text).unwrap().charge.usage,
        Some(Usage { input: 9, cached: Some(4), written: None, output: 2 })
    );
}

#[test]
fn reasoning_details_are_joined_block_by_block() {
    let pieces = [
        json!({"type": "reasoning.text", "text": "a"}),
        json!({"type": "reasoning.text", "text": "b", "signature": "s"}),
        json!({"type": "reasoning.text", "text": "c"}),
        json!({"type": "reasoning.encrypted", "data": "x"}),
        json!({"type": "reasoning.encrypted", "data": "y"}),
    ];
    let deltas: Vec<Value> = pieces.iter().map(|piece| json!({"reasoning_details": [piece]})).collect();
    let joined = json!([{"type": "reasoning.text", "text": "ab", "signature": "s"}, pieces[2], pieces[3], pieces[4]]);
    assert_eq!(assemble(&body(&deltas, "stop")).unwrap().opaque["reasoning_details"], joined);
}

#[test]
fn a_200_is_not_success() {
    let start = "data: {\"choices\":[{\"delta\":{\"content\":\"The fix\"}}]}\n\n";
    assert!(matches!(assemble(start), Err(StreamError::Cut(_))));
    assert!(matches!(assemble("data: [DONE]\n\n"), Err(StreamError::Cut(_))));
    assert!(matches!(assemble(&format!("{start}data: {{\"choi\n\n{}", body(&[], "stop"))), Err(StreamError::Cut(_))));
    assert!(matches!(assemble(&body(&[], "insufficient_system_resource")), Err(StreamError::Cut(_))));
    assert!(matches!(assemble(&format!("{start}data: {{\"error\":\"boom\"}}\n\n")), Err(StreamError::Reported(_))));
    assert!(matches!(assemble("[{\"error\": {\"code\": 429}}]"), Err(StreamError::Reported(_))));
    assert!(matches!(assemble("<html>Sign in</html>"), Err(StreamError::NotAReply(_))));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_body_reads_the_same_in_any_pieces(damage in prop::collection::vec((0..400usize, any::<u8>()), 0..4), piece in 1..64usize) {
        let deltas = [json!({"content": "é"}), json!({"tool_calls": [part(Some(0), "a", "ls", "{}")], "reasoning_details": [{"type": "reasoning.text"}]})];
        let mut bytes = body(&deltas, "stop").into_bytes();
        for (at, byte) in damage {
            let at = at % bytes.len();
            bytes[at] = byte;
        }
        prop_assert_eq!(read(&bytes, piece), read(&bytes, usize::MAX));
    }
}
