//! Adjusts the JSON Schemas that are derived from the wire types.

use schemars::{Schema, json_schema};
use serde_json::Value;

/// Reduces an enum's schema to the list of its names.
///
/// It is for the enums that are also arguments of the model's tools. Their docs are written for clients, and would
/// otherwise be part of every prompt.
pub(crate) fn names_only(schema: &mut Schema) {
    let Some(variants) = schema.get("oneOf").and_then(Value::as_array) else { return };
    let names: Vec<&Value> = variants.iter().filter_map(|variant| variant.get("const")).collect();
    *schema = json_schema!({"type": "string", "enum": names});
}
