//! Builds the OpenRPC document from the method table.

use std::{collections::HashSet, sync::LazyLock};

use schemars::{SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};
use strum::VariantArray;

use crate::{
    Code, VERSION,
    live::Update,
    method::{self, Access, Method},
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
    let errors: Map<String, Value> = Code::VARIANTS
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

impl Document {
    pub(crate) fn describe<M: Method>(&mut self) {
        let schema = M::json_schema(&mut self.schemas).to_value();
        let required = |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&name.into()));
        let mut params: Vec<Value> = (schema["properties"].as_object().into_iter().flatten())
            .map(|(name, schema)| json!({"name": name, "required": required(name), "schema": schema}))
            .collect();
        if M::ACCESS == Access::Changes {
            let description =
                "A key of your own. A repeat of it gets the first answer, for as long as the daemon runs.";
            let schema = json!({"description": description, "type": ["string", "null"]});
            params.push(json!({"name": method::ONCE, "required": false, "schema": schema}));
        }
        self.methods.push(json!({
            "name": M::NAME,
            "description": schema["description"],
            "paramStructure": "by-name",
            "params": params,
            "result": {"name": "result", "schema": self.schemas.subschema_for::<M::Result>()},
        }));
    }
}
