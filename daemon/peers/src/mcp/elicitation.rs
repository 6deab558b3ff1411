//! Turns a server's request for input into a form.

use reasonix_proto::form::{Alternative, Field, FieldKind, Form};
use serde_json::Value;

fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

/// The form for the params of `elicitation/create`, with its required fields first.
pub(super) fn form(request: &Value) -> Form {
    let schema = &request["requestedSchema"];
    let is_required = |key: &str| schema["required"].as_array().is_some_and(|keys| keys.contains(&key.into()));
    let properties = schema["properties"].as_object().into_iter().flatten();
    let mut fields: Vec<Field> = properties.map(|(key, property)| field(key, property, is_required(key))).collect();
    fields.sort_by_key(|field| !field.required);
    let visit = text(&request["url"]).map(|url| format!("Open this address, then answer yes: {url}"));
    let message = text(&request["message"]).into_iter().chain(visit).collect::<Vec<_>>().join("\n");
    Form { title: text(&schema["title"]), message: Some(message), fields }
}

fn field(key: &str, property: &Value, required: bool) -> Field {
    let options = alternatives(if property["type"] == "array" { &property["items"] } else { property });
    let kind = match property["type"].as_str() {
        Some("array") => FieldKind::Multiselect,
        Some("boolean") => FieldKind::Confirm,
        Some("integer") => FieldKind::Integer,
        Some("number") => FieldKind::Number,
        _ if options.is_empty() => FieldKind::Input,
        _ => FieldKind::Select,
    };
    Field {
        key: key.into(),
        kind,
        label: text(&property["title"]),
        help: text(&property["description"]),
        options,
        default: property.get("default").cloned(),
        required,
        minimum: property["minimum"].as_f64(),
        maximum: property["maximum"].as_f64(),
    }
}

/// The values that a field can take. Each revision of the protocol has its own way to list them.
fn alternatives(schema: &Value) -> Vec<Alternative> {
    let list = |key: &str| schema[key].as_array().into_iter().flatten();
    let plain = list("enum").enumerate().map(|(nth, value)| (value, &schema["enumNames"][nth]));
    let titled = list("oneOf").chain(list("anyOf")).map(|option| (&option["const"], &option["title"]));
    let alternative = |(value, label)| Some(Alternative { value: text(value)?, label: text(label).or(text(value))? });
    plain.chain(titled).filter_map(alternative).collect()
}
