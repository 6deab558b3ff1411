//! The checks that strict providers make of a conversation.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

/// `reasoning` has, for each call id that the server gave out, the reasoning that came with it.
pub fn check(messages: &[Value], reasoning: &HashMap<String, String>) -> Result<(), String> {
    messages.get(1).ok_or("there are no messages")?;
    let (mut ids, mut open) = (HashSet::new(), Vec::new());
    for message in messages {
        if message["role"] == "tool" {
            let id = message["tool_call_id"].as_str().unwrap_or_default();
            open.remove(open.iter().position(|open| *open == id).ok_or(format!("the result {id:?} has no call"))?);
            continue;
        }
        if let Some(id) = open.first() {
            return Err(format!("the call {id:?} has no result"));
        }
        if message["tool_calls"].as_array().is_some_and(Vec::is_empty) {
            return Err("tool_calls is empty".into());
        }
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            let id = call["id"].as_str().unwrap_or_default();
            if id.is_empty() || !ids.insert(id) {
                return Err(format!("the call id {id:?} is empty or repeated"));
            }
            let arguments = call["function"]["arguments"].as_str().unwrap_or_default();
            serde_json::from_str::<Value>(arguments)
                .map_err(|_| format!("the arguments {arguments:?} are not JSON"))?;
            if reasoning.get(id).is_some_and(|given| message["reasoning_content"] != given.as_str()) {
                return Err("reasoning_content must be passed back".into());
            }
            open.push(id);
        }
    }
    match open.first() {
        Some(id) => Err(format!("the call {id:?} has no result")),
        None if messages.last().is_some_and(|last| last["role"] == "assistant") => {
            Err("it is not the model's turn".into())
        }
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn bad_histories_are_refused() {
        let call = |id: &str, arguments: &str| json!({"role": "assistant", "tool_calls": [{"id": id, "function": {"arguments": arguments}}]});
        let (user, result) = (json!({"role": "user"}), |id: &str| json!({"role": "tool", "tool_call_id": id}));
        let verdict = |messages: Value| check(messages.as_array().unwrap(), &[("r".into(), "plan".into())].into());
        assert_eq!(verdict(json!([user, call("a", "{}"), result("a")])), Ok(()));
        for (messages, fault) in [
            (json!([user, call("a", "{}"), user]), "has no result"),
            (json!([user, call("a", "{}")]), "has no result"),
            (json!([user, result("a")]), "has no call"),
            (json!([user, call("", "{}"), result("")]), "empty or repeated"),
            (json!([user, call("a", "{}"), result("a"), call("a", "{}"), result("a")]), "empty or repeated"),
            (json!([user, call("a", "{"), result("a")]), "not JSON"),
            (json!([user, call("r", "{}"), result("r")]), "passed back"),
        ] {
            assert!(verdict(messages).unwrap_err().contains(fault), "{fault}");
        }
    }
}
