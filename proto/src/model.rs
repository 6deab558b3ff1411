//! Models as clients see them: what is known of each, and how a session changes between them.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::growing::growing_enum;

/// What is known of a configured model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModelInfo {
    /// Its name, as `provider/model`.
    pub model: String,
    /// Whether new sessions use it.
    pub default: bool,
    /// The most tokens that it takes. Null when nothing states it.
    pub window: Option<Stated<u64>>,
    /// What it costs. Null when nothing states it.
    pub price: Option<Stated<Tariff>>,
    /// Whether it takes images. Null when nothing states it.
    pub images: Option<Stated<bool>>,
    /// What keeps it from being used.
    pub problem: Option<String>,
}

/// A fact, and where it came from.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stated<T> {
    /// The fact.
    pub value: T,
    /// What states it.
    pub source: Source,
}

growing_enum! {
    /// What states a fact about a model.
    pub enum Source as "snake_case" {
        /// The user's or the project's config.
        Config,
        /// The preset that the provider is built on.
        Preset,
        /// The provider's own server.
        Server,
    }
}

/// A model's prices for a million tokens, at peak hours.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tariff {
    /// The price of input that the cache had.
    pub cache_hit: f64,
    /// The price of other input.
    pub input: f64,
    /// The price of output.
    pub output: f64,
    /// An ISO 4217 code.
    pub currency: String,
    /// What the prices are multiplied by outside peak hours.
    pub off_peak_factor: Option<f64>,
}

/// For how long a session changes its model, and why.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Switch {
    /// From now on.
    Session,
    /// Until a person next writes.
    Turn,
    /// For as long as the session's own model is down.
    Fallback,
    /// The session's own model is tried again.
    Recovered,
}

/// An image that a client sends with a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attachment {
    /// Its file's name.
    pub name: String,
    /// Its bytes in base 64: a PNG, JPEG, GIF or WebP.
    pub data: String,
}

/// A provider that needs no address.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Preset {
    /// What `provider.add` knows it by.
    pub name: String,
    /// The address of its API.
    pub base_url: String,
    /// The variable that holds its key. Null if it needs none.
    pub api_key_env: Option<String>,
    /// The models that it is known to have. Empty if it takes whatever its server has.
    pub models: Vec<String>,
}

/// A provider that has been saved.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AddedProvider {
    /// Its model, as `provider/model`.
    pub model: String,
    /// Where its key is in plain text. Null if the key went to the keyring, or none was given.
    pub key_file: Option<PathBuf>,
    /// Another key that comes before the saved one, as in "X_API_KEY in your environment".
    pub key_hidden_by: Option<String>,
}

/// A provider as the user's own config has it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SavedProvider {
    /// Its name.
    pub name: String,
    /// Its wire format, unless that is its preset's or the default.
    pub kind: Option<String>,
    /// The address of its API, unless that is its preset's.
    pub base_url: Option<String>,
    /// The models that the config names for it.
    pub models: Vec<String>,
}
