//! What the host asks of a server. Each request names its caller's handle, since sessions may share a connection.

use std::time::Duration;

use rmcp::model::{CallToolRequestParams, GetPromptRequestParams, ReadResourceRequestParams};
use serde_json::{Map, Value};

use super::{client::ProgressCallback, connection::McpConnection, content, handle::McpServerHandle};
use crate::{error::PeerError, output::PeerOutput};

impl McpConnection {
    /// Calls a tool, by the name that the server knows it by.
    pub async fn call(
        &self,
        server: &McpServerHandle,
        tool: &str,
        arguments: Map<String, Value>,
        progress: ProgressCallback,
    ) -> Result<PeerOutput, PeerError> {
        let call = self.link.service.call_tool(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
        let result = self.request(server.setup.caller.session, timeout_of(server, tool), Some(progress), call).await?;
        Ok(content::of_tool(&result))
    }

    /// Gets the text of a prompt, with these arguments filled in.
    pub async fn prompt(
        &self,
        server: &McpServerHandle,
        name: &str,
        arguments: Map<String, Value>,
    ) -> Result<PeerOutput, PeerError> {
        let get = self.link.service.get_prompt(GetPromptRequestParams::new(name).with_arguments(arguments));
        let result = self.request(server.setup.caller.session, timeout_of(server, name), None, get).await?;
        Ok(content::of_prompt(&result))
    }

    /// Reads a resource.
    pub async fn resource(&self, server: &McpServerHandle, uri: &str) -> Result<PeerOutput, PeerError> {
        let read = self.link.service.read_resource(ReadResourceRequestParams::new(uri));
        let result = self.request(server.setup.caller.session, timeout_of(server, uri), None, read).await?;
        Ok(content::of_resource(&result))
    }
}

fn timeout_of(server: &McpServerHandle, name: &str) -> Duration {
    server.setup.config.call_timeout(name, server.setup.caller.config.mcp_timeouts)
}
