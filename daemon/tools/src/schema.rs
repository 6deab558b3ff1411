//! Turns a tool's arguments struct into its spec for the model, and a call into that struct.

use reasonix_proto::event::{Call, ToolSpec};
use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::output::Refusal;

/// Reads a call's arguments. If they are wrong, the refusal shows the model the schema.
pub fn arguments<T: DeserializeOwned + JsonSchema>(call: &Call) -> Result<T, Refusal> {
    let mut given = reasonix_core::prompt::parse_arguments(&call.arguments).unwrap_or_default();
    // Models send null for "not given".
    given.retain(|_, value| !value.is_null());
    serde_json::from_value(given.into()).map_err(|error| {
        let cause: String = error.to_string().chars().take(300).collect();
        Refusal::mistake(format!("wrong arguments for {}: {cause}. It takes {}", call.name, spec::<T>("").parameters))
    })
}

/// The spec of the tool whose arguments are a `T`. The struct's doc comment is the description, and its fields are the
/// parameters.
pub fn spec<T: JsonSchema>(name: &str) -> ToolSpec {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.with_transform(RecursiveTransform(simplify)).into_generator().into_root_schema_for::<T>();
    let description = schema.remove("description").as_ref().and_then(Value::as_str).unwrap_or_default().into();
    ToolSpec { name: name.into(), description, parameters: schema.to_value() }
}

/// Leaves in a schema only what every server's grammar takes and a model needs.
fn simplify(schema: &mut Schema) {
    let Some(keys) = schema.as_object_mut() else { return };
    keys.retain(|key, _| !matches!(key.as_str(), "title" | "format" | "minimum" | "default"));
    if let Some(Value::Array(types)) = keys.get("type") {
        keys.insert("type".into(), types[0].clone());
    }
    if let Some(Value::String(description)) = keys.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}
