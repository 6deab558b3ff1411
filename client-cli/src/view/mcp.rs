//! MCP servers and their states, as `rx mcp` prints them.

use reasonix_proto::peer::{McpServer, ServerState};

use super::{
    BOLD, DIM, GREEN, RED, YELLOW,
    table::{self, plain},
    text::{count, one_line, safe},
};

pub fn state(server: &McpServer) -> table::TableCell {
    let style = match server.state {
        ServerState::Ready => GREEN,
        ServerState::Unavailable => RED,
        ServerState::NeedsLogin | ServerState::Untrusted | ServerState::Unrecognised => YELLOW,
        ServerState::Unchecked | ServerState::Disabled => DIM,
    };
    (style, server.state.to_string().replace('_', " "))
}

/// What a server offers, or else what is wrong with it.
pub fn summary(server: &McpServer) -> String {
    let has = [(&server.tools, "tool"), (&server.prompts, "prompt"), (&server.resources, "resource")];
    let has: Vec<_> = has
        .iter()
        .filter(|(all, what)| !all.is_empty() || *what == "tool")
        .map(|(all, what)| count(all.len(), what))
        .collect();
    server.detail.as_deref().map_or(format!("It has {}.", has.join(", ")), safe)
}

pub fn print_list(servers: &[McpServer]) {
    let row = |server: &McpServer| {
        let tools = if server.state == ServerState::Ready { server.tools.len().to_string() } else { "-".into() };
        [
            plain(one_line(&server.name, 40)),
            state(server),
            plain(tools),
            plain(server.scope),
            plain(server.transport),
            plain(&server.target),
        ]
    };
    table::print(&["NAME", "STATE", "TOOLS", "SCOPE", "TYPE", "TARGET"], servers.iter().map(row));
    for server in servers.iter().filter(|server| server.detail.is_some()) {
        out!("\n{BOLD}{}{BOLD:#}: {}", one_line(&server.name, 40), summary(server));
    }
}

pub fn print_one(server: &McpServer) {
    let (style, state) = state(server);
    out!("{BOLD}{}{BOLD:#} is {style}{state}{style:#}. {}", one_line(&server.name, 40), summary(server));
    out!("{DIM}{}, {}: {}{DIM:#}", server.scope, server.transport, safe(&server.target));
    for (mark, names) in [("", &server.tools), ("/", &server.prompts), ("@", &server.resources)] {
        names.iter().for_each(|name| out!("  {mark}{}", one_line(name, 200)));
    }
}
