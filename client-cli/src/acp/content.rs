//! What an editor sends, in the daemon's terms.

use std::path::Path;

use agent_client_protocol::v1::{
    schema as acp,
    schema::{ContentBlock, EmbeddedResourceResource as Embedded},
};
use reasonix_proto::{Code, Problem, input::Excerpt, method::SessionInput, model::Attachment};
use serde_json::{Map, Value, json};
use url::Url;

pub fn chunk(text: impl Into<String>) -> acp::ContentChunk {
    acp::ContentChunk::new(text.into().into())
}

pub fn input(mut input: SessionInput, blocks: Vec<ContentBlock>, root: &Path) -> Result<SessionInput, Problem> {
    let refused = |what: &str| {
        Problem::new(Code::InvalidParams, format!("{what} cannot go with a message"), "Send text, files and images.")
    };
    for block in blocks {
        let words = match block {
            ContentBlock::Text(content) => content.text,
            ContentBlock::Image(image) => {
                let name = image.uri.map_or("image".into(), |uri| name_of(&uri, root));
                input.images.push(Attachment { name, data: image.data });
                continue;
            }
            ContentBlock::ResourceLink(link) => match name_of(&link.uri, root) {
                name if name == link.uri => name,
                name if name.contains(char::is_whitespace) => format!("@\"{name}\""),
                name => format!("@{name}"),
            },
            ContentBlock::Resource(embedded) => match embedded.resource {
                Embedded::TextResourceContents(content) => {
                    let name = name_of(&content.uri, root);
                    input.excerpts.push(Excerpt { name: name.clone(), text: content.text });
                    name
                }
                Embedded::BlobResourceContents(blob)
                    if blob.mime_type.as_ref().is_some_and(|kind| kind.starts_with("image/")) =>
                {
                    input.images.push(Attachment { name: name_of(&blob.uri, root), data: blob.blob });
                    continue;
                }
                _ => return Err(refused("a binary file")),
            },
            _ => return Err(refused("audio")),
        };
        let is_joined = !input.text.is_empty()
            && !input.text.ends_with(char::is_whitespace)
            && !words.starts_with(char::is_whitespace);
        input.text.extend([if is_joined { " " } else { "" }, &words]);
    }
    if input.text.trim().is_empty() && !input.images.is_empty() {
        input.text = "See the image.".into();
    }
    Ok(input)
}

/// A file's path from the workspace, with its lines if it names some. Any other address stays as it is.
fn name_of(uri: &str, root: &Path) -> String {
    let file =
        Url::parse(uri).ok().filter(|url| url.scheme() == "file").and_then(|url| Some((url.to_file_path().ok()?, url)));
    let Some((path, url)) = file else { return uri.into() };
    let lines = url.fragment().map(|lines| format!("#{lines}")).unwrap_or_default();
    format!("{}{lines}", path.strip_prefix(root).unwrap_or(&path).display())
}

/// An MCP server's name, and its entry as a `.mcp.json` would have it. `None` for a transport that is not supported.
pub fn server(server: &acp::McpServer) -> Option<(String, Value)> {
    let remote = |kind: &str, url: &str, headers: &[acp::HttpHeader]| {
        let headers: Map<_, _> = headers.iter().map(|header| (header.name.clone(), json!(header.value))).collect();
        json!({"type": kind, "url": url, "headers": headers})
    };
    Some(match server {
        acp::McpServer::Stdio(program) => {
            let env: Map<_, _> =
                program.env.iter().map(|variable| (variable.name.clone(), json!(variable.value))).collect();
            (program.name.clone(), json!({"command": program.command, "args": program.args, "env": env}))
        }
        acp::McpServer::Http(http) => (http.name.clone(), remote("http", &http.url, &http.headers)),
        acp::McpServer::Sse(sse) => (sse.name.clone(), remote("sse", &sse.url, &sse.headers)),
        _ => return None,
    })
}
