//! Builds the OpenRPC document from the method table.

use std::{collections::HashSet, sync::LazyLock};

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use strum::VariantArray;

use crate::{
    Code, VERSION,
    live::Update,
    method::{self, Access, MethodSchemas},
    transcript::TranscriptUpdate,
};

/// The result of `rpc.discover`.
pub fn document() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut schemas = settings.into_generator();
    let methods = method::schemas_of_all(&mut schemas).into_iter().map(describe).collect::<Vec<_>>();
    let notification = |name: &str, result| json!({"name": name, "params": [{"name": "subscription", "schema": {"type": "integer"}}, {"name": "result", "schema": result}]});
    let notifications = [
        notification(method::EVENT, schemas.subschema_for::<Update>()),
        notification(method::TRANSCRIPT_UPDATE, schemas.subschema_for::<TranscriptUpdate>()),
    ];
    let errors: Map<String, Value> = Code::VARIANTS
        .iter()
        .map(|code| (code.name().into(), json!({"code": *code as i32, "message": code.name()})))
        .collect();
    json!({
        "openrpc": "1.3.2",
        "info": {"title": "reasonixd", "version": VERSION},
        "methods": methods,
        "x-notifications": notifications,
        "components": {"schemas": schemas.take_definitions(true), "errors": errors},
    })
}

/// Whether a method has the parameter `env`, which whatever stands between a client and the socket may fill in.
pub fn takes_env(method: &str) -> bool {
    static NAMES: LazyLock<HashSet<String>> = LazyLock::new(|| {
        let has_env = |method: &&Value| {
            method["params"].as_array().is_some_and(|params| params.iter().any(|param| param["name"] == "env"))
        };
        let document = document();
        let methods = document["methods"].as_array().into_iter().flatten();
        methods.filter(has_env).filter_map(|method| Some(method["name"].as_str()?.into())).collect()
    });
    NAMES.contains(method)
}

/// A method as the document lists it.
fn describe(MethodSchemas { name, access, params, result }: MethodSchemas) -> Value {
    let schema = params.to_value();
    let required = |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&name.into()));
    let mut params: Vec<Value> = (schema["properties"].as_object().into_iter().flatten())
        .map(|(name, schema)| json!({"name": name, "required": required(name), "schema": schema}))
        .collect();
    if access == Access::Changes {
        let description = "A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.";
        let schema = json!({"description": description, "type": ["string", "null"]});
        params.push(json!({"name": method::ONCE, "required": false, "schema": schema}));
    }
    json!({
        "name": name,
        "description": schema["description"],
        "paramStructure": "by-name",
        "params": params,
        "result": {"name": "result", "schema": result},
    })
}
