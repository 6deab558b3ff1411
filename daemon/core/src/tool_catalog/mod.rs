//! The tools that MCP servers and extensions add: their names, which of them are in the prefix, and how the model
//! hears of the rest.

mod catalog;
mod notes;
mod search;
mod source;

pub use catalog::{CatalogTool, DeclaredTool, SourceTools, ToolCatalog};
pub use notes::USE_TOOL;
pub use source::{ToolSource, is_added, is_listed};
