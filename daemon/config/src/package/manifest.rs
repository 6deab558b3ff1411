//! A package's manifest, as it is written, and what makes one valid.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use reasonix_core::tool_catalog::DeclaredTool;
use reasonix_extension::point;
use reasonix_proto::Environment;
use serde::{Deserialize, Serialize, de::IgnoredAny};

use super::Package;
use crate::{McpServerConfig, hooks, read_text, servers};

pub const NATIVE: &str = "reasonix-plugin.json";
/// Other agents' manifests. What such a package has is found by the names of its folders.
const FOREIGN: [&str; 2] = [".claude-plugin/plugin.json", ".codex-plugin/plugin.json"];
const API_VERSION: &str = "reasonix.io/plugin/v2";
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "fish", "ksh", "cmd", "powershell", "pwsh"];

#[derive(Debug, Default, Deserialize)]
#[serde(untagged, expecting = "a path or a list of paths")]
enum Paths {
    #[default]
    #[serde(skip)]
    None,
    One(String),
    Many(Vec<String>),
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Manifest {
    api_version: String,
    name: String,
    version: String,
    description: String,
    #[serde(rename = "homepage")]
    _homepage: IgnoredAny,
    #[serde(rename = "repository")]
    _repository: IgnoredAny,
    contributes: Contributes,
    skills: Paths,
    commands: Paths,
    hooks: hooks::Declared,
    mcp_servers: BTreeMap<String, McpServerConfig>,
    provides: Vec<Capability>,
    requires: Vec<Capability>,
    runtime: Option<SidecarManifest>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Contributes {
    skills: Paths,
    agents: Paths,
    commands: Paths,
    prompts: Paths,
    #[serde(rename = "themes")]
    _themes: IgnoredAny,
    hooks: hooks::Declared,
    mcp_servers: BTreeMap<String, McpServerConfig>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Capability {
    pub namespace: String,
    pub kind: String,
    pub id: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub schema_hash: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version_range: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct SidecarManifest {
    pub command: String,
    pub args: Vec<String>,
    pub env: Environment,
    /// Whether its failure fails what it was asked about.
    pub required: bool,
    pub priority: i32,
    timeout_millis: u64,
    pub intercepts: Vec<String>,
    pub replaces: Vec<String>,
    pub capabilities: Vec<String>,
    pub tools: Vec<DeclaredTool>,
}

impl SidecarManifest {
    pub fn can(&self, capability: &str) -> bool {
        self.capabilities.iter().any(|has| has == capability)
    }

    pub fn patience_at(&self, point: &str) -> Duration {
        let is_quick = ["input.", "tool.", "permission."].iter().any(|family| point.starts_with(family));
        Duration::from_millis(match self.timeout_millis {
            0 if is_quick => 5000,
            0 => 30_000,
            millis => millis.min(60_000),
        })
    }

    fn fault(&self) -> Option<String> {
        let program = Path::new(&self.command);
        let is_slot = |slot: &str| {
            slot.split_once(':')
                .map_or(point::ALL.iter().any(|(_, known)| *known == slot && !slot.is_empty()), |(kind, name)| {
                    matches!(kind, "tool" | "provider") && !name.is_empty()
                })
        };
        let unknown = |what: &str, list: &[String], is_known: &dyn Fn(&str) -> bool| {
            list.iter().find(|name| !is_known(name)).map(|name| format!("there is no {what} {name:?}"))
        };
        match () {
            () if !program.is_absolute() => {
                Some("`runtime.command` must be absolute, or start with ${REASONIX_PLUGIN_ROOT}".into())
            }
            () if program.file_stem().is_some_and(|name| SHELLS.iter().any(|shell| name == *shell)) => {
                Some("`runtime.command` must be the program itself, not a shell".into())
            }
            () if !(-1000..=1000).contains(&self.priority) => {
                Some("`runtime.priority` must be from -1000 to 1000".into())
            }
            () if !self.tools.is_empty() && !self.can("tools") => {
                Some("`runtime.tools` needs the capability \"tools\"".into())
            }
            () => unknown("point", &self.intercepts, &|name| point::ALL.iter().any(|(known, _)| *known == name))
                .or_else(|| unknown("slot", &self.replaces, &is_slot))
                .or_else(|| {
                    unknown("capability", &self.capabilities, &|name| {
                        ["interceptors", "strategies", "providers", "ui", "tools"].contains(&name)
                    })
                }),
        }
    }
}

fn foreign(root: &Path, text: &str) -> Result<Manifest, String> {
    let about: serde_json::Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let field = |key: &str| about[key].as_str().unwrap_or_default().to_owned();
    let folder = |name: &str| match serde_json::from_value(about[name].clone()) {
        Ok(paths) => paths,
        Err(_) if root.join(name).is_dir() => Paths::One(name.into()),
        Err(_) => Paths::None,
    };
    let within = |name: &str| read_text(&root.join(name)).map(|text| (root.join(name), text));
    // Besides the usual file, a key may name others, or hold what they would.
    let sources = |key: &str, usual: &str| {
        let given = about[key].as_array().map_or(std::slice::from_ref(&about[key]), Vec::as_slice);
        let mut all = vec![within(usual).map_err(|problem| problem.message)?];
        for source in given.iter().filter(|source| !source.is_null()) {
            all.push(
                match source
                    .as_str()
                    .map(|path| inside(root, path).map(|_| path.trim_start_matches("./")))
                    .transpose()?
                {
                    Some(path) if path == usual => continue,
                    Some(path) => within(path).map_err(|problem| problem.message)?,
                    None if source[key].is_object() => (key.into(), source.to_string()),
                    None => (key.into(), serde_json::json!({key: source}).to_string()),
                },
            );
        }
        Ok::<_, String>(all)
    };
    let (mut hooks, mut mcp_servers) = (hooks::Declared::new(), BTreeMap::new());
    for (path, text) in sources("hooks", "hooks/hooks.json")? {
        let declared = hooks::parse(&path, &text).map_err(|problem| problem.message)?;
        declared.into_iter().for_each(|(event, entries)| hooks.entry(event).or_default().extend(entries));
    }
    for (path, text) in sources("mcpServers", servers::MCP_JSON)? {
        // A plugin's file may leave the outer key out.
        let found = servers::from_json(&path, &text).or_else(|problem| {
            servers::from_json(&path, &format!(r#"{{"mcpServers": {text}}}"#)).or(Err(problem.message))
        })?;
        mcp_servers.extend(found.into_iter().map(|server| (server.name.clone(), server)));
    }
    Ok(Manifest {
        api_version: API_VERSION.into(),
        name: field("name"),
        version: field("version"),
        description: field("description"),
        contributes: Contributes {
            skills: folder("skills"),
            agents: folder("agents"),
            commands: folder("commands"),
            ..Contributes::default()
        },
        hooks,
        mcp_servers,
        ..Manifest::default()
    })
}

pub fn is_name(name: &str) -> bool {
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

impl Package {
    /// An error names the file and the cause.
    pub fn read(root: &Path) -> Result<Self, String> {
        let file = [NATIVE].into_iter().chain(FOREIGN).map(|name| root.join(name)).find(|file| file.is_file());
        let file = file.ok_or_else(|| format!("{} has no {NATIVE}", root.display()))?;
        let text = read_text(&file).map_err(|problem| problem.message)?;
        let manifest = if file.ends_with(NATIVE) {
            serde_json::from_str(&text).map_err(|error| error.to_string())
        } else {
            foreign(root, &text)
        };
        manifest
            .and_then(|manifest| manifest.into_package(root, &file))
            .map_err(|why| format!("{}: {why}", file.display()))
    }
}

impl Manifest {
    fn into_package(self, root: &Path, file: &Path) -> Result<Package, String> {
        let Self { name, version, description, contributes: more, provides, requires, .. } = self;
        let own = format!("plugin/{name}");
        let needs_hash = |given: &&Capability| {
            matches!(given.kind.as_str(), "provider" | "uiaction") && given.schema_hash.is_empty()
        };
        if self.api_version != API_VERSION {
            return Err(format!("`apiVersion` must be \"{API_VERSION}\""));
        } else if !is_name(&name) {
            return Err("`name` may have only letters, digits, `.`, `_` and `-`".into());
        } else if let Some(given) = provides.iter().find(|given| given.namespace != own) {
            return Err(format!("the namespace of {:?} must be \"{own}\"", given.id));
        } else if let Some(given) = provides.iter().find(needs_hash) {
            return Err(format!("{:?} needs a `schemaHash`", given.id));
        }
        let mut package = Package {
            name,
            version,
            description,
            root: root.into(),
            file: file.into(),
            provides,
            requires,
            ..Package::default()
        };
        let lists = [
            ("skills", self.skills),
            ("skills", more.skills),
            ("agents", more.agents),
            ("commands", self.commands),
            ("commands", more.commands),
            ("commands", more.prompts),
        ];
        for (kind, paths) in lists {
            let paths = match paths {
                Paths::None => Vec::new(),
                Paths::One(path) => vec![path],
                Paths::Many(paths) => paths,
            };
            for path in paths {
                package.shelves.push((kind, inside(root, &path)?));
            }
        }
        let mut hooks = self.hooks;
        more.hooks.into_iter().for_each(|(event, entries)| hooks.entry(event).or_default().extend(entries));
        let placed = |(name, server): (String, McpServerConfig)| {
            let (command, args) =
                (package.place(&server.command), server.args.iter().map(|word| package.fill(word)).collect());
            let env = package
                .variables()
                .chain(server.env.iter().map(|(name, value)| (name.clone(), package.fill(value))))
                .collect();
            let mut server = server;
            (server.name, server.command, server.args, server.env) = (name, command, args, env);
            server
        };
        let servers = self.mcp_servers.into_iter().chain(more.mcp_servers).map(placed).collect();
        let runtime =
            self.runtime.map(|runtime| SidecarManifest { command: package.fill(&runtime.command), ..runtime });
        runtime
            .as_ref()
            .and_then(SidecarManifest::fault)
            .map_or(Ok(Package { hooks, servers, runtime, ..package }), Err)
    }
}

fn inside(root: &Path, path: &str) -> Result<PathBuf, String> {
    let real = dunce::canonicalize(root.join(path)).map_err(|error| format!("{path:?}: {error}"))?;
    let is_inside = Path::new(path).is_relative() && dunce::canonicalize(root).is_ok_and(|root| real.starts_with(root));
    if is_inside { Ok(real) } else { Err(format!("{path:?} is outside the package")) }
}
