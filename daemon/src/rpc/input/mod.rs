//! What a line that a person types means, so that it means the same in every client.

mod context;
mod custom;
mod extensions;
mod markdown;
mod mcp;
mod mention;
mod message;
mod methods;
mod slash;
mod watcher;

pub use context::InputMethods;
pub use custom::with_command_expanded;
