//! Builds the OpenRPC document from the method table.

use schemars::{SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use crate::{
    Code, VERSION,
    live::Update,
    method::{self, Method},
};

pub(crate) struct Document {
    schemas: SchemaGenerator,
    methods: Vec<Value>,
}

/// The result of `rpc.discover`.
pub fn document() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut document = Document { schemas: settings.into_generator(), methods: Vec::new() };
    method::describe_all(&mut document);
    let update = document.schemas.subschema_for::<Update>();
    let errors: Map<String, Value> = Code::ALL
        .iter()
        .map(|code| (code.name().into(), json!({"code": *code as i32, "message": code.name()})))
        .collect();
    json!({
        "openrpc": "1.3.2",
        "info": {"title": "reasonixd", "version": VERSION},
        "methods": document.methods,
        "x-notifications": [{"name": method::EVENT, "params": [
            {"name": "subscription", "schema": {"type": "integer"}},
            {"name": "result", "schema": update},
        ]}],
        "components": {"schemas": document.schemas.take_definitions(true), "errors": errors},
    })
}

impl Document {
    pub(crate) fn describe<M: Method>(&mut self) {
        let schema = M::json_schema(&mut self.schemas).to_value();
        let required = |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&name.into()));
        let params: Vec<Value> = (schema["properties"].as_object().into_iter().flatten())
            .map(|(name, schema)| json!({"name": name, "required": required(name), "schema": schema}))
            .collect();
        self.methods.push(json!({
            "name": M::NAME,
            "description": schema["description"],
            "paramStructure": "by-name",
            "params": params,
            "result": {"name": "result", "schema": self.schemas.subschema_for::<M::Result>()},
        }));
    }
}
