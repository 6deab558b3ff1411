//! Write a side-car extension for reasonixd, or for any host of Reasonix's Extension Protocol v2.
//!
//! ```no_run
//! use reasonix_extension::Extension;
//!
//! #[derive(serde::Deserialize)]
//! struct Arguments {
//!     text: String,
//! }
//!
//! Extension::new()
//!     .tool("count_words", async |_, Arguments { text }| Ok(text.split_whitespace().count().to_string()))
//!     .run();
//! ```
//!
//! The manifest, `reasonix-plugin.json`, must declare whatever gets a handler here. Stdout is the protocol's, so log
//! to stderr.

mod extension;
mod host;
pub mod link;
pub mod point;
pub mod wire;

pub use extension::{Decision, Extension, Replier};
pub use host::Host;

/// What a handler gives. An error's words reach the model or the person.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
