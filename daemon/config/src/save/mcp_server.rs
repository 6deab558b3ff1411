//! Adds MCP servers to the user's config or a workspace's `.mcp.json`, and takes them out.

use std::{fmt::Display, path::Path};

use reasonix_proto::{Code, Problem, method::McpAdd, peer::Transport};
use serde_json::{Map, Value, json};
use toml_edit::{Array, InlineTable, Item, Table, value};

use super::edit::{array_of_tables, edit_config, has_name};
use crate::{
    mcp_server::McpServerConfig,
    rewrite::{cannot_change, edit_json},
    values::HttpUrl,
};

/// Checks the server that `request` describes, and adds it to `file`, which is a config file or a `.mcp.json`.
pub fn add_server(file: &Path, request: McpAdd) -> Result<(), Problem> {
    check_request(&request)?;
    let McpAdd { name, transport, command, args, variables, url, headers, shared, .. } = request;
    let mut fields = Map::from_iter([
        ("type".into(), json!(transport)),
        ("command".into(), json!(command)),
        ("args".into(), json!(args)),
        ("env".into(), json!(variables)),
        ("url".into(), json!(url)),
        ("headers".into(), json!(headers)),
        ("shared".into(), json!(shared)),
    ]);
    fields.retain(|_, field| ![Value::Null, json!([]), json!({}), json!(false)].contains(field));
    let server: McpServerConfig = serde_json::from_value(fields.clone().into()).map_err(Problem::internal)?;
    let server = server.named(name);
    server.validate().map_err(refusal)?;
    // Other agents that read the file take a server with no type for a command.
    if server.transport() != Transport::Stdio {
        fields.shift_insert(0, "type".into(), json!(server.transport()));
    }
    if is_json(file) {
        return edit_json_servers(file, |servers| {
            servers.insert(server.name, fields.into());
        });
    }
    let mut table = Table::from_iter([("name", server.name)]);
    table.extend(fields.iter().map(|(key, field)| (key.as_str(), to_toml(field))));
    edit_config(file, |document| {
        array_of_tables(document, "plugins", file)?.push(table);
        Ok(())
    })
}

/// Takes the server with this name out of `file`, which is a config file or a `.mcp.json`.
pub fn remove_server(file: &Path, name: &str) -> Result<(), Problem> {
    if is_json(file) {
        return edit_json_servers(file, |servers| {
            servers.shift_remove(name);
        });
    }
    edit_config(file, |document| {
        let plugins = array_of_tables(document, "plugins", file)?;
        // The comments above a table may be about anything, so they move to the end of the file.
        let comments_above =
            |table: &Table| Some(table.decor().prefix()?.as_str()?.to_owned()).filter(|text| text.contains('#'));
        let comments: String =
            plugins.iter().filter(|table| has_name(table, name)).filter_map(comments_above).collect();
        plugins.retain(|table| !has_name(table, name));
        let trailing = format!("{}{comments}", document.trailing().as_str().unwrap_or_default());
        document.set_trailing(trailing);
        Ok(())
    })
}

/// Refuses what a config file may have, but what a person who types it cannot have meant.
fn check_request(request: &McpAdd) -> Result<(), Problem> {
    let McpAdd { name, command, variables, url, headers, .. } = request;
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
        return Err(refusal("a name may have only letters, digits, `_` and `-`"));
    }
    match (command, url) {
        (Some(_), Some(_)) => Err(refusal("it has both a command and a URL")),
        (Some(_), _) if !headers.is_empty() => Err(refusal("headers are for a URL")),
        (_, Some(_)) if !variables.is_empty() => Err(refusal("variables are for a command")),
        (_, Some(url)) if !url.contains("${") && HttpUrl::try_from(url.clone()).is_err() => {
            Err(refusal("its URL does not start with http:// or https://"))
        }
        _ => Ok(()),
    }
}

fn refusal(cause: impl Display) -> Problem {
    let hint = "Write `rx mcp add NAME -- COMMAND…` or `rx mcp add NAME URL`.";
    Problem::new(Code::InvalidParams, format!("cannot add that server: {cause}"), hint)
}

fn is_json(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "json")
}

fn edit_json_servers(file: &Path, change: impl FnOnce(&mut Map<String, Value>)) -> Result<(), Problem> {
    edit_json(file, |object| {
        let key = if object.contains_key("servers") { "servers" } else { "mcpServers" };
        let servers = object.entry(key).or_insert(json!({})).as_object_mut();
        change(servers.ok_or_else(|| cannot_change(file, format!("`{key}` is not an object")))?);
        Ok(())
    })
}

/// A server's field is a flag, a text, a list of texts or a table of texts.
fn to_toml(field: &Value) -> Item {
    let text = |item: &Value| item.as_str().unwrap_or_default().to_owned();
    match field {
        Value::Bool(flag) => value(*flag),
        Value::Array(items) => value(items.iter().map(text).collect::<Array>()),
        Value::Object(pairs) => {
            value(pairs.iter().map(|(key, item)| (key.as_str(), text(item))).collect::<InlineTable>())
        }
        other => value(text(other)),
    }
}
