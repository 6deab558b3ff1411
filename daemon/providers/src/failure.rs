//! Turns whatever went wrong into a failure that says what to do about it.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimeParser};
use reasonix_config::{KeySource, ResolvedModel, ServerQuirk};
use reasonix_core::cost::RequestProgress;
use reasonix_proto::{
    Code, Problem,
    event::{Failure, Fault},
};
use reqwest::{
    StatusCode,
    header::{HeaderMap, LOCATION, RETRY_AFTER},
};
use serde_json::Value;

use crate::{
    answers::ErrorClass,
    draft::{MAX_CALLS, MAX_REPLY_BYTES, StreamError},
    quirks,
};

const CHECK_URL: &str = "Check the provider's base URL (it often ends in /v1) and the model's name.";
const CONTENT_HINT: &str = "Reword the task, or use another model.";
const MAX_QUOTED_BYTES: usize = 400;
const TRY_LATER: &str = "Check that the provider is up.";

/// Why a request to a model gave no reply.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", failure.message)]
pub struct RequestError {
    /// The kind of failure, with its words and its hint, as the log keeps it.
    pub failure: Failure,
    /// How long the provider asked us to wait before the next try.
    pub retry_after: Option<SignedDuration>,
    /// How far the reply had come, since that part is paid for.
    pub progress: RequestProgress,
    pub(crate) is_rate_limit: bool,
    /// What the next request must allow for.
    pub(crate) quirk: Option<ServerQuirk>,
}

impl From<Failure> for RequestError {
    fn from(failure: Failure) -> Self {
        Self { failure, retry_after: None, progress: RequestProgress::default(), is_rate_limit: false, quirk: None }
    }
}

impl RequestError {
    pub(crate) fn new(fault: Fault, message: String, hint: impl Into<String>) -> Self {
        Failure { fault, message, hint: hint.into() }.into()
    }

    pub(crate) fn into_problem(self) -> Problem {
        Problem::new(Code::Provider, self.failure.message, self.failure.hint)
    }
}

/// Names the model's server, without the path or the login that its URL may have.
fn server_name(model: &ResolvedModel) -> String {
    model.extension().map_or_else(|| model.url.origin().ascii_serialization(), |name| format!("the extension {name}"))
}

/// The failure for a model that gave no output for `limit`.
pub(crate) fn stalled(model: &ResolvedModel, limit: Duration) -> RequestError {
    let message = format!("{} stalled: no output for {} s", server_name(model), limit.as_secs());
    RequestError::new(
        Fault::Transient,
        message,
        "If the model is just slow, raise `stall_seconds` under [daemon] in the config.",
    )
}

/// The failure for a request that could not be sent, or whose connection broke.
pub(crate) fn of_transport(model: &ResolvedModel, error: &reqwest::Error) -> RequestError {
    let cause = reasonix_base::errors::root_cause(error);
    let server = server_name(model);
    if error.is_builder() {
        let hint = match std::env::var("SSL_CERT_FILE") {
            Ok(file) if cause.contains("certificate") => {
                format!("The daemon's SSL_CERT_FILE is {file}. Fix that, and run `rx daemon restart`.")
            }
            _ => "Check the provider's `headers` and this machine's proxy settings and certificates.".into(),
        };
        RequestError::new(Fault::Fatal, format!("cannot make a request to {server}: {cause}"), hint)
    } else if cause.contains("certificate") {
        let hint = "If the server is yours, add its authority to this machine's certificates, or name a file of them in SSL_CERT_FILE and run `rx daemon restart`.";
        // A portal that wants a login answers with a certificate of its own, until it has one.
        RequestError::new(Fault::Transient, format!("cannot trust {server}: {cause}"), hint)
    } else if error.is_connect() {
        let hint = "Check that the server is running, that the base URL is right, and that the network is up.";
        RequestError::new(Fault::Transient, format!("cannot connect to {server}: {cause}"), hint)
    } else {
        RequestError::new(Fault::Transient, format!("the connection to {server} broke: {cause}"), TRY_LATER)
    }
}

/// The failure for a response that began well and gave no reply.
pub(crate) fn of_stream(model: &ResolvedModel, error: StreamError) -> RequestError {
    let server = server_name(model);
    match error {
        StreamError::Reported(body) => {
            // A failed response repeats the request's settings, whose words say nothing of the error.
            let error =
                body.get("error").map_or(body.to_string(), |error| serde_json::json!({"error": error}).to_string());
            of_error_body(model, status_in_stream(&body), None, &error)
        }
        StreamError::Cut(how) => {
            RequestError::new(Fault::Transient, format!("the stream from {server} was cut: {how}"), TRY_LATER)
        }
        StreamError::NotAReply(text) => RequestError::new(
            if ErrorClass::of(None, false, &text, |_| false) == ErrorClass::Page {
                Fault::Transient
            } else {
                Fault::Fatal
            },
            format!("{server} did not answer as a model server: {}", one_line(&text)),
            CHECK_URL,
        ),
        StreamError::TooLong => {
            let message =
                format!("the reply from {server} ran past {} MiB or {MAX_CALLS} calls", MAX_REPLY_BYTES >> 20);
            RequestError::new(Fault::Fatal, message, "Set `max_output_tokens` for this provider.")
        }
    }
}

/// The HTTP status that an error inside a stream stands for, if it says.
fn status_in_stream(body: &Value) -> Option<StatusCode> {
    if let Some(code) = [&body["error"]["code"], &body["code"]].into_iter().find_map(Value::as_u64) {
        return StatusCode::from_u16(code.try_into().ok()?).ok();
    }
    // The Messages and Responses formats have only a name for what went wrong.
    let names = [&body["error"]["code"], &body["error"]["type"], &body["code"]];
    names.into_iter().filter_map(Value::as_str).find_map(|name| match name {
        "authentication_error" | "permission_error" | "invalid_api_key" => Some(StatusCode::UNAUTHORIZED),
        "invalid_request_error" | "invalid_prompt" => Some(StatusCode::BAD_REQUEST),
        "rate_limit_error" | "rate_limit_exceeded" => Some(StatusCode::TOO_MANY_REQUESTS),
        "not_found_error" => Some(StatusCode::NOT_FOUND),
        _ => None,
    })
}

/// The failure for a response whose status is not a success.
pub(crate) fn of_response(model: &ResolvedModel, status: StatusCode, headers: &HeaderMap, body: &[u8]) -> RequestError {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
    if status.is_redirection()
        && let Some(target) = header(LOCATION)
    {
        let message = format!("{} redirects to {}", server_name(model), one_line(target));
        let is_permanent = matches!(status, StatusCode::MOVED_PERMANENTLY | StatusCode::PERMANENT_REDIRECT);
        return RequestError::new(
            if is_permanent { Fault::Fatal } else { Fault::Transient },
            message,
            "Put the new address in the provider's base URL.",
        );
    }
    let retry_after = header(RETRY_AFTER).and_then(|value| match value.parse() {
        Ok(seconds) => SignedDuration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(DateTimeParser::new().parse_timestamp(value).ok()?.duration_since(Timestamp::now())),
    });
    of_error_body(model, Some(status), retry_after, &String::from_utf8_lossy(body))
}

fn of_error_body(
    model: &ResolvedModel,
    status: Option<StatusCode>,
    retry_after: Option<SignedDuration>,
    body: &str,
) -> RequestError {
    let status = status.map(|status| status.as_u16());
    let class = ErrorClass::of(status, retry_after.is_some(), body, |quirk| quirks::could_help(model, quirk));
    let (fault, what, hint) = match class {
        ErrorClass::NoBalance => (
            Fault::Balance,
            "says that the account has no balance",
            "Add credit to the account, or raise its spending limit.".into(),
        ),
        ErrorClass::TooLong => (
            Fault::Overflow,
            "says that the conversation does not fit the model's context",
            "Start a new session, or give the model a larger context window.".into(),
        ),
        ErrorClass::StaleReasoning => (
            Fault::StaleReasoning,
            "refused reasoning that it had made",
            "Start a new session, or change the model.".into(),
        ),
        ErrorClass::BadKey => (Fault::Key, "refused the API key", key_hint(model)),
        ErrorClass::TooLarge => {
            (Fault::TooLarge, "says that the request is too large", "Send fewer or smaller images.".into())
        }
        ErrorClass::Image => {
            (Fault::Image, "refused an image", "If the model takes none, set `vision = false`.".into())
        }
        ErrorClass::Content => (Fault::Content, "refused what the request holds", CONTENT_HINT.into()),
        ErrorClass::Quirk(_) => (
            Fault::Unsupported,
            "needs the request in another form",
            "Check the provider's settings against that message.".into(),
        ),
        ErrorClass::Page => (
            Fault::Transient,
            "answered with a web page",
            format!("Check that the network needs no login. {CHECK_URL}"),
        ),
        ErrorClass::Temporary | ErrorClass::RateLimit => (Fault::Transient, "failed", TRY_LATER.into()),
        ErrorClass::NotFound => (Fault::Fatal, "has no such model or endpoint", CHECK_URL.into()),
        ErrorClass::Refused => {
            (Fault::Refused, "refused the request", "Check the provider's settings against that message.".into())
        }
    };
    let mut message = format!("{} {what}", server_name(model));
    if let Some(status) = status {
        message += &format!(" (HTTP {status})");
    }
    let words = one_line(&message_in(body));
    if !words.is_empty() {
        message += &format!(": {words}");
    }
    let quirk = if let ErrorClass::Quirk(quirk) = class { Some(quirk) } else { None };
    RequestError {
        retry_after,
        is_rate_limit: class == ErrorClass::RateLimit,
        quirk,
        ..RequestError::new(fault, message, hint)
    }
}

/// The failure for a reply that the provider's own filter has ended. Nothing in such a reply may be acted on.
pub(crate) fn of_filtered_reply(model: &ResolvedModel) -> RequestError {
    RequestError::new(
        Fault::Content,
        format!("the content filter of {} cut the reply off", server_name(model)),
        CONTENT_HINT,
    )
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

/// The provider's own words in an error's body, or else the whole body.
fn message_in(body: &str) -> String {
    let Ok(json) = serde_json::from_str::<Value>(body) else { return body.into() };
    let json = json.get(0).unwrap_or(&json);
    let places = [&json["error"]["message"], &json["error"], &json["message"], &json["detail"]];
    let message = places.into_iter().find_map(Value::as_str).unwrap_or(body);
    // OpenRouter says only that a provider has failed, and puts that provider's own answer here.
    json["error"]["metadata"]["raw"].as_str().map_or(message.into(), |raw| format!("{message}: {}", message_in(raw)))
}

fn one_line(text: &str) -> String {
    let mut line = String::new();
    // Only whole words are kept, because half of a key that the server echoed would get past the redactor.
    for word in text.split_whitespace() {
        if line.len() + word.len() > MAX_QUOTED_BYTES {
            return line + "…";
        }
        line = line + word + " ";
    }
    line.trim_end().into()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_inside_a_stream_is_classed_by_its_code_or_its_name() {
        for (body, expected) in [
            (json!({"error": {"code": 402}}), ErrorClass::NoBalance),
            (json!({"error": {"type": "authentication_error"}}), ErrorClass::BadKey),
            (json!({"error": {"code": "invalid_prompt"}}), ErrorClass::Content),
            (json!({"error": {"type": "overloaded_error"}}), ErrorClass::Temporary),
            (json!({"error": "boom"}), ErrorClass::Temporary),
        ] {
            let status = status_in_stream(&body).map(|status| status.as_u16());
            assert_eq!(ErrorClass::of(status, false, &body.to_string(), |_| true), expected, "{body}");
        }
    }

    #[test]
    fn a_providers_own_words_are_found_and_cut_between_words() {
        for body in [r#"{"error":{"message":"no"}}"#, r#"[{"error":"no"}]"#, r#"{"detail":"no"}"#, "no"] {
            assert_eq!(message_in(body), "no");
        }
        assert_eq!(one_line(&format!("bad\n key {}", "k".repeat(MAX_QUOTED_BYTES))), "bad key …");
    }
}
