//! The methods about models and their providers.

use std::path::PathBuf;

use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use super::definition::{Access, Method, MethodSchemas, methods};
use crate::{
    Environment,
    model::{AddedProvider, ModelInfo, Preset},
};

methods! {
    fn model_schemas;

    /// The configured models, with what the config and their servers state of them.
    Reads "model.list": ModelList {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The environment for keys and proxies. The default is the daemon's.
        pub env: Option<Environment>,
        /// Only this model, or every one that this provider's server has.
        pub only: Option<String>,
    } -> Vec<ModelInfo>;

    /// Saves `default_model` in the user's config, and gives it as `provider/model`.
    Changes "model.default": ModelDefault {
        /// A provider's name, a model's, or `provider/model`.
        pub model: String,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> String;

    /// The providers that `provider.add` needs no address for.
    Reads "provider.presets": ProviderPresets {} -> Vec<Preset>;

    /// Saves a provider in the user's config, changing one of the same name.
    #[derive(Default)]
    Changes "provider.add": ProviderAdd {
        /// A preset's name, or one of your own with a `base_url`.
        pub name: String,
        /// Its wire format: "openai", "anthropic" or "responses".
        pub kind: Option<String>,
        /// The address of its API. The default is the preset's.
        pub base_url: Option<String>,
        /// The model to use. The default is the preset's.
        pub model: Option<String>,
        /// Its key. That goes to the OS keyring, or where there is none to the user's `.env`, which only they can read.
        pub api_key: Option<String>,
        /// Also make it the default.
        #[serde(default)]
        pub default: bool,
        /// Save the key in `.env` even where there is a keyring.
        #[serde(default)]
        pub no_keyring: bool,
        /// Starts its server: a program and its arguments.
        pub command: Option<Vec<String>>,
        /// The model's window in tokens, for a server that does not state it.
        pub context_window: Option<u64>,
        /// The model's price for a million tokens.
        pub price: Option<crate::model::Tariff>,
        /// Save nothing unless its model answers a request.
        #[serde(default)]
        pub check: bool,
        /// The environment for the proxy of that request.
        pub env: Option<Environment>,
    } -> AddedProvider;

    /// Saves `daily_budget` in the user's own config, if an amount is given. It answers with the one in force.
    Changes "budget.daily": DailyBudgetSet {
        /// The most that all sessions together may spend in a day.
        pub amount: Option<f64>,
    } -> Option<f64>;

    /// Spends up to four requests to try a model on tools, reasoning, usage, its cache, a prune and an image.
    Changes "provider.trial": ProviderTrial {
        /// An absolute path. The workspace is its git top level, else the folder itself.
        pub workspace: PathBuf,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
        /// A provider's name, a model's, or `provider/model`. The default is the config's.
        pub model: Option<String>,
    } -> Vec<crate::health::Finding>;

    /// The providers in the user's own config.
    Reads "provider.list": ProviderList {} -> Vec<crate::model::SavedProvider>;

    /// Takes a provider out of the user's own config. Its saved key stays.
    Changes "provider.remove": ProviderRemove {
        /// Its name.
        pub name: String,
    } -> Vec<crate::model::SavedProvider>;

    /// The models that the server of a provider has. The provider need not be saved.
    Reads "provider.models": ProviderModels {
        /// A preset's name, or one of your own with a `base_url`.
        pub name: String,
        /// Its wire format: "openai", "anthropic" or "responses".
        pub kind: Option<String>,
        /// The address of its API. The default is the preset's.
        pub base_url: Option<String>,
        /// The key to ask with.
        pub api_key: Option<String>,
        /// The environment for commands and keys. The default is the daemon's.
        pub env: Option<Environment>,
    } -> Vec<String>;
}
