//! The checks that strict providers make of a conversation.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

/// Why the scripted model refuses a request.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum InvalidRequest {
    #[error("there are no messages")]
    NoMessages,
    #[error("the result {0:?} has no call")]
    ResultWithoutCall(String),
    #[error("the call {0:?} has no result")]
    CallWithoutResult(String),
    #[error("tool_calls is empty")]
    EmptyCallList,
    #[error("the call id {0:?} is empty or repeated")]
    CallId(String),
    #[error("the arguments {0:?} are not JSON")]
    Arguments(String),
    #[error("reasoning_content must be passed back")]
    ReasoningMissing,
    #[error("it is not the model's turn")]
    NotTheModelsTurn,
    #[error("max_tokens is missing")]
    NoMaxTokens,
    #[error("the roles do not alternate")]
    RolesDoNotAlternate,
    #[error("it would be stored")]
    WouldBeStored,
    #[error("this block or item is refused: {0}")]
    Part(String),
}

/// Checks chat messages. `reasoning` has, for each call id that the server gave out, the reasoning that came with it.
pub(crate) fn check(messages: &[Value], reasoning: &HashMap<String, String>) -> Result<(), InvalidRequest> {
    if messages.len() < 2 {
        return Err(InvalidRequest::NoMessages);
    }
    let mut ids = HashSet::new();
    let mut unanswered: Vec<&str> = Vec::new();
    for message in messages {
        if message["role"] == "tool" {
            let id = message["tool_call_id"].as_str().unwrap_or_default();
            let index = unanswered.iter().position(|open| *open == id);
            unanswered.remove(index.ok_or_else(|| InvalidRequest::ResultWithoutCall(id.into()))?);
            continue;
        }
        if let Some(id) = unanswered.first() {
            return Err(InvalidRequest::CallWithoutResult(id.to_string()));
        }
        if message["tool_calls"].as_array().is_some_and(Vec::is_empty) {
            return Err(InvalidRequest::EmptyCallList);
        }
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            let id = call["id"].as_str().unwrap_or_default();
            if id.is_empty() || !ids.insert(id) {
                return Err(InvalidRequest::CallId(id.into()));
            }
            let arguments = call["function"]["arguments"].as_str().unwrap_or_default();
            if serde_json::from_str::<Value>(arguments).is_err() {
                return Err(InvalidRequest::Arguments(arguments.into()));
            }
            if reasoning.get(id).is_some_and(|given| message["reasoning_content"] != given.as_str()) {
                return Err(InvalidRequest::ReasoningMissing);
            }
            unanswered.push(id);
        }
    }
    match unanswered.first() {
        Some(id) => Err(InvalidRequest::CallWithoutResult(id.to_string())),
        None if messages.last().is_some_and(|last| last["role"] == "assistant") => {
            Err(InvalidRequest::NotTheModelsTurn)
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
        let user = json!({"role": "user"});
        let result = |id: &str| json!({"role": "tool", "tool_call_id": id});
        let verdict = |messages: Value| check(messages.as_array().unwrap(), &[("r".into(), "plan".into())].into());
        assert_eq!(verdict(json!([user, call("a", "{}"), result("a")])), Ok(()));
        for (messages, expected) in [
            (json!([user, call("a", "{}"), user]), InvalidRequest::CallWithoutResult("a".into())),
            (json!([user, call("a", "{}")]), InvalidRequest::CallWithoutResult("a".into())),
            (json!([user, result("a")]), InvalidRequest::ResultWithoutCall("a".into())),
            (json!([user, call("", "{}"), result("")]), InvalidRequest::CallId("".into())),
            (
                json!([user, call("a", "{}"), result("a"), call("a", "{}"), result("a")]),
                InvalidRequest::CallId("a".into()),
            ),
            (json!([user, call("a", "{"), result("a")]), InvalidRequest::Arguments("{".into())),
            (json!([user, call("r", "{}"), result("r")]), InvalidRequest::ReasoningMissing),
        ] {
            assert_eq!(verdict(messages), Err(expected));
        }
    }
}
