//! Turns whatever went wrong into a failure that says what to do about it.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimeParser};
use reasonix_config::{KeySource, ResolvedModel};
use reasonix_proto::{
    event::{Failure, Fault},
    money::Usage,
};
use reqwest::{
    StatusCode,
    header::{HeaderMap, LOCATION, RETRY_AFTER},
};
use serde_json::Value;

use crate::stream::{Broken, MAX_REPLY};

const NO_MONEY: &[&str] =
    &["insufficient balance", "insufficient_quota", "credit balance is too low", "enforced_spend_limit_reached"];
const OVERFLOW: &[&str] = &[
    "maximum context length",
    "context_length_exceeded",
    "exceeds the context window",
    "prompt is too long",
    "prompt too long",
    "exceeds the available context size",
    "greater than the context length",
    "context length of only",
    "n_keep",
];
const CHECK_URL: &str = "Check the provider's base URL (it often ends in /v1) and the model's name.";
const TRY_LATER: &str = "Check that the provider is up.";

#[derive(Debug)]
pub struct RequestError {
    pub failure: Failure,
    pub retry_after: Option<SignedDuration>,
    /// What the provider counted for it all the same.
    pub usage: Option<Usage>,
}

impl From<Failure> for RequestError {
    fn from(failure: Failure) -> Self {
        Self { failure, retry_after: None, usage: None }
    }
}

fn setback(fault: Fault, message: String, hint: impl Into<String>) -> RequestError {
    Failure { fault, message, hint: hint.into() }.into()
}

/// The server, without the path or login that its URL may have.
fn server(model: &ResolvedModel) -> String {
    model.extension().map_or_else(|| model.url.origin().ascii_serialization(), |name| format!("the extension {name}"))
}

pub fn stalled(model: &ResolvedModel, limit: Duration) -> RequestError {
    let message = format!("{} stalled: no output for {} s", server(model), limit.as_secs());
    setback(Fault::Transient, message, "If the model is just slow, raise `stall_seconds` under [daemon] in the config.")
}

pub fn of_transport(model: &ResolvedModel, error: &reqwest::Error) -> RequestError {
    let (cause, server) = (reasonix_base::errors::root_cause(error), server(model));
    if error.is_builder() {
        let hint = match std::env::var("SSL_CERT_FILE") {
            Ok(file) if cause.contains("certificate") => {
                format!("The daemon's SSL_CERT_FILE is {file}. Fix that, and run `rx daemon restart`.")
            }
            _ => "Check the provider's `headers` and this machine's proxy settings and certificates.".into(),
        };
        setback(Fault::Fatal, format!("cannot make a request to {server}: {cause}"), hint)
    } else if cause.contains("certificate") {
        let hint = "If the server is yours, add its authority to this machine's certificates, or name a file of them in SSL_CERT_FILE and run `rx daemon restart`.";
        setback(Fault::Fatal, format!("cannot trust {server}: {cause}"), hint)
    } else if error.is_connect() {
        let hint = "Check that the server is running, that the base URL is right, and that the network is up.";
        setback(Fault::Transient, format!("cannot connect to {server}: {cause}"), hint)
    } else {
        setback(Fault::Transient, format!("the connection to {server} broke: {cause}"), TRY_LATER)
    }
}

pub fn of_stream(model: &ResolvedModel, broken: Broken) -> RequestError {
    let server = server(model);
    match broken {
        Broken::Error(body) => {
            let code = [&body["error"]["code"], &body["code"]].into_iter().find_map(Value::as_u64);
            // Inside a stream, the Messages and Responses formats have only a name for what went wrong.
            let name =
                [&body["error"]["code"], &body["error"]["type"], &body["code"]].into_iter().filter_map(Value::as_str);
            let code = code.or(name.filter_map(status_of).next());
            let status = code.and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
            classify(model, status, &body.to_string())
        }
        Broken::Cut(how) => setback(Fault::Transient, format!("the stream from {server} was cut: {how}"), TRY_LATER),
        Broken::Foreign(text) => {
            setback(Fault::Fatal, format!("{server} did not answer as a model server: {}", one_line(&text)), CHECK_URL)
        }
        Broken::TooLong => {
            let message = format!("the reply from {server} ran past {} MiB or 256 calls", MAX_REPLY >> 20);
            setback(Fault::Fatal, message, "Set `max_output_tokens` for this provider.")
        }
    }
}

fn status_of(error: &str) -> Option<u64> {
    match error {
        "authentication_error" | "permission_error" | "invalid_api_key" => Some(401),
        "invalid_request_error" | "invalid_prompt" => Some(400),
        "not_found_error" => Some(404),
        _ => None,
    }
}

pub fn of_response(model: &ResolvedModel, status: StatusCode, headers: &HeaderMap, body: &[u8]) -> RequestError {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
    if let Some(target) = header(LOCATION).filter(|_| status.is_redirection()) {
        let message = format!("{} redirects to {}", server(model), one_line(target));
        return setback(Fault::Fatal, message, "Put the new address in the provider's base URL.");
    }
    let retry_after = header(RETRY_AFTER).and_then(|value| match value.parse() {
        Ok(seconds) => SignedDuration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(DateTimeParser::new().parse_timestamp(value).ok()?.duration_since(Timestamp::now())),
    });
    RequestError { retry_after, ..classify(model, Some(status), &String::from_utf8_lossy(body)) }
}

/// The body decides first, since providers disagree on which status means what.
fn classify(model: &ResolvedModel, status: Option<StatusCode>, body: &str) -> RequestError {
    let lower = body.to_lowercase();
    let says = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
    let code = status.map(|status| status.as_u16());
    let (fault, what, hint) = match code {
        _ if says(NO_MONEY) || code == Some(402) => {
            (Fault::Balance, "says that the account has no balance", "Add credit to the account.".into())
        }
        _ if says(OVERFLOW) || code == Some(413) => {
            let hint = "Start a new session, or give the model a larger context window.";
            (Fault::Overflow, "says that the conversation does not fit the model's context", hint.into())
        }
        _ if says(&["invalid_encrypted_content", "bound to a different conversation", "invalid `signature`"]) => (
            Fault::StaleReasoning,
            "refused reasoning that it had made",
            "Start a new session, or change the model.".into(),
        ),
        Some(401 | 403) => (Fault::Key, "refused the API key", key_hint(model)),
        None | Some(408 | 429 | 500..) => (Fault::Transient, "failed", TRY_LATER.into()),
        _ if says(&["unable to start processing", "overloaded_error"]) => {
            (Fault::Transient, "failed", TRY_LATER.into())
        }
        Some(404 | 405) => (Fault::Fatal, "has no such model or endpoint", CHECK_URL.into()),
        Some(_) => (Fault::Fatal, "refused the request", "Check the provider's settings against that message.".into()),
    };
    let status = code.map(|code| format!(" (HTTP {code})")).unwrap_or_default();
    let words = Some(one_line(&message_in(body))).filter(|words| !words.is_empty()).map(|words| format!(": {words}"));
    setback(fault, format!("{} {what}{status}{}", server(model), words.unwrap_or_default()), hint)
}

fn key_hint(model: &ResolvedModel) -> String {
    match &model.key {
        Some((_, source @ KeySource::Daemon(_))) => format!("Export a working key. This one is {source}."),
        Some((_, source)) => format!("Put a working key in {source}."),
        None => {
            "No key was sent. Set `api_key_env` for the provider, or REASONIX_API_KEY with REASONIX_BASE_URL.".into()
        }
    }
}

fn message_in(body: &str) -> String {
    let Ok(json) = serde_json::from_str::<Value>(body) else { return body.into() };
    let json = json.get(0).unwrap_or(&json);
    let places = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]];
    places.into_iter().find_map(Value::as_str).unwrap_or(body).into()
}

fn one_line(text: &str) -> String {
    let mut line = String::new();
    // Whole words only: half of a key that the server echoed would get past the redactor.
    for word in text.split_whitespace() {
        if line.len() + word.len() > 400 {
            return line + "…";
        }
        line = line + word + " ";
    }
    line.trim_end().into()
}
