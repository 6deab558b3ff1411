//! Where an added tool comes from, and the name that the model knows it by.

/// The longest name that every provider takes.
const MAX_NAME_BYTES: usize = 64;

/// The peer that adds a tool.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ToolSource {
    /// The MCP server of this name.
    Server(String),
    /// The extension of this name.
    Extension(String),
}

impl ToolSource {
    /// What the names of its tools start with. A rule with this name covers them all.
    pub fn group(&self) -> String {
        match self {
            Self::Server(name) => format!("mcp__{}", plain_name(name)),
            Self::Extension(name) => format!("ext__{}", plain_name(name)),
        }
    }

    /// The name that the model knows one of its tools by.
    pub fn name_for(&self, own_name: &str) -> String {
        let name = format!("{}__{}", self.group(), plain_name(own_name));
        if name.len() > MAX_NAME_BYTES { self.unique_name_for(own_name) } else { name }
    }

    /// A name that ends in a hash, so that no other tool has it, however it was cut or changed.
    pub(super) fn unique_name_for(&self, own_name: &str) -> String {
        let group = self.group();
        let own_plain = plain_name(own_name);
        let suffix = format!("_{:08x}", fnv_hash(format!("{self}\0{own_name}").as_bytes()));
        // The tool's own name says most, so the source's name is cut first.
        let group =
            &group[..group.len().min((MAX_NAME_BYTES - suffix.len() - 2).saturating_sub(own_plain.len()).max(20))];
        let name = format!("{group}__{own_plain}");
        format!("{}{suffix}", &name[..name.len().min(MAX_NAME_BYTES - suffix.len())])
    }
}

impl std::fmt::Display for ToolSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Server(name) => write!(f, "the MCP server {name}"),
            Self::Extension(name) => write!(f, "the extension {name}"),
        }
    }
}

/// Whether a tool's name is that of an MCP server's tool or an extension's.
pub fn is_added(tool: &str) -> bool {
    tool.starts_with("mcp__") || tool.starts_with("ext__")
}

/// A name with `_` for each character that some provider refuses.
pub(super) fn plain_name(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

/// Names are stored, so their hash must be the same in every build, which the standard hasher's is not.
fn fnv_hash(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193))
}

/// Whether a profile's list of tools has this one, by its name or its group's.
pub fn is_listed(list: &[String], tool: &str, source: &ToolSource) -> bool {
    list.iter().any(|listed| listed == tool || listed.trim_end_matches("__*") == source.group())
}
