//! Chooses a model's wire format.

use reasonix_config::WireFormatKind;

use crate::{
    anthropic::AnthropicFormat, chat::ChatFormat, extension::ExtensionFormat, responses::ResponsesFormat,
    wire_format::WireFormat,
};

pub(crate) fn wire_format(kind: WireFormatKind) -> &'static dyn WireFormat {
    match kind {
        WireFormatKind::OpenAi => &ChatFormat,
        WireFormatKind::Anthropic => &AnthropicFormat,
        WireFormatKind::Responses => &ResponsesFormat,
        WireFormatKind::Extension => &ExtensionFormat,
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::{Value, json};

    use super::*;
    use crate::{draft::MAX_REPLY_BYTES, reply_reader::ReplyReader};

    const KINDS: &[&str] = &[
        "message_start",
        "content_block_start",
        "content_block_delta",
        "content_block_stop",
        "message_delta",
        "message_stop",
        "response.output_item.added",
        "response.output_item.done",
        "response.output_text.delta",
        "response.function_call_arguments.delta",
        "response.completed",
    ];

    fn odd_value() -> impl Strategy<Value = Value> {
        let words = [
            "text",
            "tool_use",
            "thinking",
            "text_delta",
            "input_json_delta",
            "function_call",
            "message",
            "reasoning",
            "é",
            "",
        ];
        prop::sample::select(
            [
                words.map(Value::from).to_vec(),
                vec![json!(null), json!(0), json!(1), json!(-1), json!(u64::MAX), json!([]), json!({})],
            ]
            .concat(),
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn odd_events_in_any_order_never_panic(events in prop::collection::vec((prop::sample::select(KINDS), odd_value(), odd_value(), odd_value()), 0..12)) {
            for kind in [WireFormatKind::OpenAi, WireFormatKind::Anthropic, WireFormatKind::Responses] {
                let mut reader = ReplyReader::new(wire_format(kind).decoder());
                let mut feed = |(name, index, part, text): &(&str, Value, Value, Value)| {
                    let part = json!({"type": part, "text": text, "content": text, "partial_json": text, "arguments": text, "name": text, "id": text,
                        "tool_calls": [{"index": index, "function": {"name": part, "arguments": text}}]});
                    let usage = json!({"input_tokens": index, "cache_read_input_tokens": index, "prompt_tokens": index, "prompt_cache_hit_tokens": text});
                    let event = json!({"type": name, "index": index, "output_index": index, "content_block": part, "item": part, "delta": part, "usage": usage,
                        "choices": [{"delta": part}], "message": {"usage": usage}, "response": {"output": [part], "usage": usage}});
                    reader.feed(format!("data: {event}\n\n").as_bytes(), &mut drop)
                };
                if events.iter().all(|event| feed(event).is_ok()) {
                    prop_assert!(reader.output_bytes() <= MAX_REPLY_BYTES);
                    let _ = reader.finish(&mut drop);
                }
            }
        }
    }
}
