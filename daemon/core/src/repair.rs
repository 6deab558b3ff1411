//! Mends the syntax of a tool call. Nothing here adds to what the model wrote, so a call that was cut short stays
//! broken.

use reasonix_proto::event::{Call, Repair, ToolSpec};
use serde_json::{Map, Value};

/// What other agents call our arguments. Spellings that differ only in case or in `_` need no entry.
const ALIASES: &[(&str, &[&str])] = &[
    ("path", &["filepath", "file", "filename", "directory", "dir"]),
    ("command", &["cmd"]),
    ("content", &["contents", "text", "filetext"]),
    ("old_string", &["oldstr", "oldtext"]),
    ("new_string", &["newstr", "newtext"]),
    ("pattern", &["regex", "query"]),
    ("source_path", &["source", "src", "from"]),
    ("destination_path", &["destination", "dest", "to"]),
    ("body", &["content", "text", "fact"]),
    ("prompt", &["task"]),
    ("profile", &["subagenttype"]),
];
/// How models open a call, in templates that a server may fail to parse.
const CALL_MARKUP: &[&str] =
    &["<tool_call>", "<|tool_call", "<｜tool▁call", "<function_calls>", "<function=", "[TOOL_CALLS]"];

/// The call as its tool would take it, and what was wrong. It is `None` if the call needs no repair, or if none would
/// help.
pub fn repair(call: &Call, tools: &[ToolSpec]) -> Option<Repair> {
    let mut faults = Vec::new();
    let tool = tools.iter().find(|tool| tool.name == call.name).or_else(|| {
        let meant = letters_and_digits(call.name.trim_start_matches("functions."));
        tools.iter().find(|tool| letters_and_digits(&tool.name) == meant)
    })?;
    if tool.name != call.name {
        faults.push(format!("the name was {}", call.name));
    }
    let mut arguments = Value::Object(parse_object(&call.arguments, &mut faults)?);
    conform(&mut arguments, &tool.parameters, "", &mut faults);
    faults.dedup();
    (!faults.is_empty()).then(|| Repair { name: tool.name.clone(), arguments: arguments.to_string(), faults })
}

/// A name in lower case and without punctuation, so that `filePath` and `file_path` are the same.
fn letters_and_digits(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Reads arguments that are a JSON object in some wrong wrapping, and adds each mistake to `faults`.
fn parse_object(text: &str, faults: &mut Vec<String>) -> Option<Map<String, Value>> {
    let mut text = text.trim();
    if let Some(inner) = text.strip_prefix("```").and_then(|rest| rest.strip_suffix("```")) {
        text = inner.trim_start_matches(char::is_alphabetic);
        faults.push("the arguments were in a code fence".into());
    }
    let value = serde_json::from_str(text).ok().or_else(|| {
        faults.push("there was a trailing comma".into());
        serde_json::from_str(&without_trailing_commas(text)).ok()
    })?;
    match value {
        Value::Object(arguments) => Some(arguments),
        // Each layer of encoding doubles the escapes, so this recursion cannot go deep.
        Value::String(inner) => {
            faults.push("the arguments were encoded twice".into());
            parse_object(&inner, faults)
        }
        _ => None,
    }
}

fn without_trailing_commas(text: &str) -> String {
    let mut kept = String::new();
    let mut in_string = false;
    let mut is_escaped = false;
    for (at, c) in text.char_indices() {
        if in_string || c != ',' || !text[at + 1..].trim_start().starts_with(['}', ']']) {
            kept.push(c);
        }
        if is_escaped {
            is_escaped = false;
        } else if c == '"' {
            in_string = !in_string;
        } else {
            is_escaped = in_string && c == '\\';
        }
    }
    kept
}

/// Gives a value the type and the keys that its schema asks for, where it plainly has them in another spelling.
fn conform(value: &mut Value, schema: &Value, name: &str, faults: &mut Vec<String>) {
    let is_wanted = |parsed: &Value| match schema["type"].as_str() {
        Some("integer") => parsed.is_i64(),
        Some("number") => parsed.is_number(),
        Some("boolean") => parsed.is_boolean(),
        Some("array") => parsed.is_array(),
        Some("object") => parsed.is_object(),
        _ => false,
    };
    if let Some(parsed) = value.as_str().and_then(|text| serde_json::from_str(text).ok()).filter(is_wanted) {
        *value = parsed;
        faults.push(format!("{name} was sent as a string"));
    }
    match value {
        // Only integers are turned into strings. A fraction could lose its spelling, as 1.10 would.
        Value::Number(number) if schema["type"] == "string" && number.is_i64() => {
            *value = number.to_string().into();
            faults.push(format!("{name} was sent as a number"));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| conform(item, &schema["items"], name, faults)),
        Value::Object(given) => {
            for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
                let aliases = ALIASES.iter().find(|(ours, _)| ours == key).map_or(&[][..], |(_, aliases)| aliases);
                let is_alias = |other: &&String| {
                    schema["properties"][other].is_null()
                        && (letters_and_digits(other) == letters_and_digits(key)
                            || aliases.contains(&letters_and_digits(other).as_str()))
                };
                // With two candidates, choosing would be a guess.
                if !given.contains_key(key)
                    && let [alias] = &given.keys().filter(is_alias).cloned().collect::<Vec<_>>()[..]
                {
                    let moved = given.shift_remove(alias).unwrap_or_default();
                    given.insert(key.clone(), moved);
                    faults.push(format!("{key} was called {alias}"));
                }
                if let Some(value) = given.get_mut(key) {
                    conform(value, inner, key, faults);
                }
            }
        }
        _ => {}
    }
}

/// Whether a reply's text has call markup outside any code span, where it could be a quotation.
pub fn leaks_markup(text: &str) -> bool {
    let is_dsml = |prose: &str| {
        prose.match_indices("DSML").any(|(at, _)| {
            let before = prose[..at].trim_end_matches(['｜', '|', '‖']);
            before.len() < at && before.trim_end_matches('/').ends_with('<')
        })
    };
    let outside_fences = text.split("```").step_by(2);
    outside_fences
        .flat_map(str::lines)
        .flat_map(|line| line.split('`').step_by(2))
        .any(|prose| is_dsml(prose) || CALL_MARKUP.iter().any(|markup| prose.contains(markup)))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn mend(name: &str, arguments: &str) -> Option<String> {
        let edit = json!({"type": "object", "properties": {"old_string": {"type": "string"}}});
        let properties = json!({"path": {"type": "string"}, "limit": {"type": "integer"}, "all": {"type": "boolean"}, "edits": {"type": "array", "items": edit}});
        let tool = ToolSpec {
            name: "read_file".into(),
            description: String::new(),
            parameters: json!({"type": "object", "properties": properties}),
        };
        repair(&Call { name: name.into(), arguments: arguments.into(), ..Call::default() }, &[tool])
            .map(|repair| repair.arguments)
    }

    #[test]
    fn syntax_is_mended() {
        for (arguments, mended) in [
            ("```json\n{\"path\":\"a\"}\n```", r#"{"path":"a"}"#),
            (r#""{\"path\":\"a\"}""#, r#"{"path":"a"}"#),
            (r#"{"path":"a,}\",]","edits":[{},], }"#, r#"{"path":"a,}\",]","edits":[{}]}"#),
            (r#"{"limit":"12","all":"true","path":7}"#, r#"{"limit":12,"all":true,"path":"7"}"#),
            (r#"{"filePath":"a"}"#, r#"{"path":"a"}"#),
            (r#"{"edits":"[{\"old_str\":\"1\"}]"}"#, r#"{"edits":[{"old_string":"1"}]}"#),
        ] {
            assert_eq!(mend("read_file", arguments).as_deref(), Some(mended));
        }
        assert!(["Read_File", "ReadFile", "functions.read_file"].iter().all(|name| mend(name, "{}").is_some()));
    }

    #[test]
    fn meaning_is_never_guessed() {
        for arguments in [
            r#"{"path":"12"}"#,
            r#"{"limit":"a few"}"#,
            r#"{"file":"a","filename":"b"}"#,
            r#"{"path":"a","file":"b"}"#,
            "{'path':'a'}",
            "[]",
        ] {
            assert_eq!(mend("read_file", arguments), None, "{arguments}");
        }
        assert_eq!(mend("read", "{}"), None);
    }

    #[test]
    fn markup_is_a_leak_unless_it_is_quoted() {
        for text in [
            "Now:\n<｜DSML｜ calls>",
            "<｜｜DSML｜｜tool_calls>",
            "<|DSML|invoke",
            "x </‖DSML‖ invoke>",
            "<tool_call>{}",
        ] {
            assert!(leaks_markup(text) && !leaks_markup(&format!("```\n{text}\n```")), "{text}");
        }
        assert!(!leaks_markup("DSML is a markup, as in `<|DSML|` | DSML |"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 300, failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_call_that_was_cut_short_is_completed(path in "[a,}\\]\"\\\\` é]{0,12}", form in 0..3) {
            let whole = json!({"file": path, "edits": [{"old_str": path}]}).to_string();
            let whole = [format!("```\n{whole}\n```"), json!(whole).to_string(), whole][form as usize].clone();
            prop_assert!(mend("Read_file", &whole).is_some());
            prop_assert!(whole.char_indices().all(|(end, _)| mend("Read_file", &whole[..end]).is_none()));
        }
    }
}
