//! Adds MCP servers to the user's config or a workspace's `.mcp.json`, and takes them out.

use std::path::Path;

use reasonix_proto::{Code, Problem, method::McpAdd, peer::Transport};
use serde_json::{Map, Value, json};
use toml_edit::{Array, InlineTable, Table, value};

use super::{edit, edit_json, is_named, tables, unusable};
use crate::{McpServerConfig, provider::HttpUrl};

fn is_json(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "json")
}

fn edit_servers(file: &Path, change: impl FnOnce(&mut Map<String, Value>)) -> Result<(), Problem> {
    edit_json(file, |all| {
        let key = if all.contains_key("servers") { "servers" } else { "mcpServers" };
        let servers = all.entry(key).or_insert(json!({})).as_object_mut();
        servers.map(change).ok_or_else(|| unusable(file, &format!("`{key}` is not an object")))
    })
}

pub fn add_server(file: &Path, request: McpAdd) -> Result<(), Problem> {
    let McpAdd { name, transport, command, args, variables, url, headers, shared, .. } = request;
    let refuse = |why: String| {
        let hint = "Write `rx mcp add NAME -- COMMAND…` or `rx mcp add NAME URL`.";
        Err(Problem::new(Code::InvalidParams, format!("cannot add that server: {why}"), hint))
    };
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
        return refuse("a name may have only letters, digits, `_` and `-`".into());
    }
    match (&command, &url) {
        (Some(_), Some(_)) => return refuse("it has both a command and a URL".into()),
        (Some(_), _) if !headers.is_empty() => return refuse("headers are for a URL".into()),
        (_, Some(_)) if !variables.is_empty() => return refuse("variables are for a command".into()),
        (_, Some(url)) if !url.contains("${") && HttpUrl::try_from(url.clone()).is_err() => {
            return refuse("its URL does not start with http:// or https://".into());
        }
        _ => {}
    }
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
    let mut server: McpServerConfig = serde_json::from_value(fields.clone().into()).map_err(Problem::internal)?;
    server.name.clone_from(&name);
    if let Some(why) = server.fault() {
        return refuse(why);
    }
    // Other agents that read this file take a server with no type for a command.
    if server.transport() != Transport::Stdio {
        fields.shift_insert(0, "type".into(), json!(server.transport()));
    }
    if is_json(file) {
        return edit_servers(file, |servers| drop(servers.insert(name, fields.into())));
    }
    edit(file, |document| {
        let mut table = Table::from_iter([("name", name)]);
        for (key, field) in fields {
            let text = |item: &Value| item.as_str().unwrap_or_default().to_owned();
            table[&key] = match &field {
                Value::Array(items) => value(items.iter().map(text).collect::<Array>()),
                Value::Object(pairs) => {
                    value(pairs.iter().map(|(key, item)| (key.as_str(), text(item))).collect::<InlineTable>())
                }
                Value::Bool(flag) => value(*flag),
                other => value(text(other)),
            };
        }
        tables(document, "plugins", file).map(|plugins| plugins.push(table))
    })
}

pub fn remove_server(file: &Path, name: &str) -> Result<(), Problem> {
    if is_json(file) {
        return edit_servers(file, |servers| drop(servers.shift_remove(name)));
    }
    edit(file, |document| {
        let plugins = tables(document, "plugins", file)?;
        // What stands above a table may be about anything, so it stays.
        let above =
            |table: &Table| Some(table.decor().prefix()?.as_str()?.to_owned()).filter(|text| text.contains('#'));
        let comments: String = plugins.iter().filter(|table| is_named(table, name)).filter_map(above).collect();
        plugins.retain(|table| !is_named(table, name));
        let trailing = format!("{}{comments}", document.trailing().as_str().unwrap_or_default());
        document.set_trailing(trailing);
        Ok(())
    })
}
