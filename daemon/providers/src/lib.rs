//! Sends one request to a model and reads its reply. Whether to try again is the core's decision.
//!
//! A [`RequestEncoder`] turns a prompt into a body, and [`Providers::ask`] sends that. Each wire format (`chat`,
//! `anthropic`, `responses` and [`extension`]) implements `wire_format::WireFormat`: it writes messages into a
//! `body::PartialBody`, and decodes events into a `draft::ReplyDraft`. `failure` says what each way to fail means, by the
//! table of vendors' `answers`.

mod accounts;
mod answers;
mod anthropic;
mod body;
mod chat;
mod draft;
mod encoder;
pub mod extension;
mod facts;
mod facts_cache;
mod failure;
mod formats;
mod http;
mod http_reply;
mod limiter;
mod model_servers;
mod providers;
mod quirks;
mod reply_reader;
mod responses;
mod sse;
mod target;
mod warming;
mod wire_format;

pub use encoder::RequestEncoder;
pub use facts::FetchedPages;
pub use failure::RequestError;
pub use limiter::Urgency;
pub use providers::{ModelRequest, Providers};
pub use target::RequestTarget;
