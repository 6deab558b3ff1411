//! Learns the registries that the user's own package managers use, and the hosts that those send downloads to.
//!
//! It goes by the user's variables and config files, and asks the installed tools for their defaults. No tool is run
//! from a workspace or in one, so a repository can add nothing to the list.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    process::Stdio,
    sync::{Arc, LazyLock, Mutex},
    time::{Duration, Instant},
};

use reasonix_base::{lock, programs::find_program};
use reasonix_core::policy::Endpoint;
use reasonix_network::{ProxyRoute, clients, proxy::ProxyRequest};
use reasonix_proto::Environment;
use reasonix_sandbox::home::tool_config;
use reqwest::{Url, header};
use serde_json::Value;
use tokio::{net::TcpListener, process::Command, sync::OnceCell, time::timeout};

const TIMEOUT: Duration = Duration::from_secs(10);
/// How long what was learned holds, and how long if a registry did not answer.
const LIFETIMES: [Duration; 2] = [Duration::from_secs(3600), Duration::from_secs(60)];
const MAX_PAGE_BYTES: usize = 256 << 10;
const MAX_DOWNLOAD_HOSTS: usize = 4;
/// Prints pip's indexes. A Python with no pip of its own still has the wheel that new environments get it from.
const PRINT_PIP_INDEXES: &str = "\
import glob, os, sys, sysconfig
folders = os.path.join(sysconfig.get_path('stdlib'), 'ensurepip', '_bundled'), sysconfig.get_config_var('WHEEL_PKG_DIR') or '/'
sys.path += [wheel for folder in folders for wheel in glob.glob(os.path.join(folder, 'pip-*.whl'))]
from pip._internal.commands import create_command
options, _ = create_command('install').parse_args([])
print(options.index_url, *options.extra_index_urls)";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Ecosystem {
    Python,
    Node,
    Cargo,
    Other,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Registry {
    ecosystem: Ecosystem,
    url: Url,
}

/// The registries of one user's environment.
pub struct Registries {
    /// The environment, with nothing in its `PATH` that a session can write.
    env: Environment,
    configured: Vec<Registry>,
}

struct LearnedHosts {
    endpoints: BTreeSet<Endpoint>,
    expires: Instant,
}

type LearnedByUser = HashMap<(Option<String>, Option<String>, Vec<Registry>), Arc<OnceCell<LearnedHosts>>>;

impl Registries {
    /// Reads the user's config files. `writable` are the folders that a model may have written programs to.
    pub fn of(mut env: Environment, writable: &[PathBuf]) -> Self {
        let is_safe = |folder: &PathBuf| {
            let real = reasonix_base::files::resolve(folder).unwrap_or_default();
            folder.is_absolute() && !writable.iter().any(|root| folder.starts_with(root) || real.starts_with(root))
        };
        let path = std::env::join_paths(env.get("PATH").into_iter().flat_map(std::env::split_paths).filter(is_safe));
        env.insert("PATH".into(), path.unwrap_or_default().to_string_lossy().into());
        env.retain(|name, _| {
            !["NODE_OPTIONS", "NODE_PATH", "VIRTUAL_ENV", "LD_PRELOAD", "LD_LIBRARY_PATH"].contains(&name.as_str())
        });

        let mut configured = Vec::new();
        for (name, value) in env.iter().filter(|(name, _)| is_registry_variable(&name.to_lowercase())) {
            configured.extend(registries_in(value, ecosystem_of(&name.to_lowercase())));
        }
        for (file, text) in env.get("HOME").map(|home| tool_config::read(Path::new(home), &env)).unwrap_or_default() {
            let file = file.to_string_lossy();
            if !file.contains("git") {
                configured.extend(
                    text.lines()
                        .filter(|line| names_registry(line))
                        .flat_map(|line| registries_in(line, ecosystem_of(&file))),
                );
            }
        }
        Self { env, configured }
    }

    /// The registries that the user's variables and files name.
    pub(super) fn configured(&self) -> impl Iterator<Item = Endpoint> {
        self.configured.iter().filter_map(|registry| endpoint_of(&registry.url))
    }

    /// Whether a package manager needs this endpoint. Finding that out may take seconds, once for all sessions.
    pub async fn need(&self, endpoint: &Endpoint) -> bool {
        static LEARNED: LazyLock<Mutex<LearnedByUser>> = LazyLock::new(Mutex::default);
        if self.configured().any(|known| known == *endpoint) {
            return true;
        } else if endpoint.is_local() {
            return false;
        }
        let learned = {
            let mut all = lock(&LEARNED);
            all.retain(|_, learned| learned.get().is_none_or(|learned| learned.expires > Instant::now()));
            let user = (self.env.get("HOME").cloned(), self.env.get("PATH").cloned(), self.configured.clone());
            all.entry(user).or_default().clone()
        };
        learned.get_or_init(|| Box::pin(self.learn())).await.endpoints.contains(endpoint)
    }

    async fn learn(&self) -> LearnedHosts {
        let mut registries = self.configured.clone();
        if let Ok(scratch) = tempfile::tempdir() {
            for default in self.ask_tools(scratch.path()).await {
                if !registries.contains(&default) {
                    registries.push(default);
                }
            }
        }
        let mut endpoints: BTreeSet<Endpoint> =
            registries.iter().filter_map(|registry| endpoint_of(&registry.url)).collect();
        let mut lookups = tokio::task::JoinSet::new();
        for registry in registries {
            lookups.spawn(timeout(TIMEOUT, download_hosts(registry, self.env.clone())));
        }
        let found: Vec<Option<Vec<Endpoint>>> =
            lookups.join_all().await.into_iter().map(|hosts| hosts.ok().flatten()).collect();
        let lifetime = LIFETIMES[usize::from(found.contains(&None))];
        endpoints.extend(found.into_iter().flatten().flatten().filter(|endpoint| !endpoint.is_local()));
        tracing::info!(
            "package managers may reach: {}",
            Vec::from_iter(endpoints.iter().map(Endpoint::to_string)).join(" ")
        );
        LearnedHosts { endpoints, expires: Instant::now() + lifetime }
    }

    async fn ask_tools(&self, scratch: &Path) -> Vec<Registry> {
        let tool = |names: &[&str], arguments: &[&str]| {
            let mut command = Command::new(
                names.iter().find_map(|name| find_program(name, self.env.get("PATH").map(AsRef::as_ref)))?,
            );
            command
                .args(arguments)
                .current_dir(scratch)
                .env_clear()
                .envs(&self.env)
                .stdin(Stdio::null())
                .stderr(Stdio::null())
                .kill_on_drop(true);
            command.envs([("GOTOOLCHAIN", "local"), ("RUSTUP_AUTO_INSTALL", "0"), ("COREPACK_ENABLE_NETWORK", "0")]);
            // A package manager takes the nearest folder with this file for its project, and reads its config.
            std::fs::write(scratch.join("package.json"), "{}").ok().map(|()| command)
        };
        let printed = async |ecosystem, command: Option<Command>| {
            let Some(mut command) = command else { return Vec::new() };
            let output = timeout(TIMEOUT, command.output())
                .await
                .ok()
                .and_then(Result::ok)
                .filter(|output| output.status.success());
            let text = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
            // Go names its database of checksums by a bare host, and perhaps a key after a plus.
            let bare_hosts = text
                .lines()
                .filter(|line| line.contains('.') && !line.contains("://"))
                .filter_map(|line| line.split('+').next());
            registries_in(&bare_hosts.fold(text.clone(), |text, host| format!("{text} https://{host}")), ecosystem)
        };
        let _ = std::fs::write(scratch.join("wanted.in"), "pip");
        let uv = ["pip", "compile", "wanted.in", "--no-cache", "--no-config", "--no-python-downloads"];
        let cargo = tool(&["cargo"], &["search", "a"]).map(|mut cargo| {
            cargo.env("CARGO_HOME", scratch);
            cargo
        });
        let (pip, npm, go, cargo, uv) = tokio::join!(
            printed(Ecosystem::Python, tool(&["python3", "python"], &["-I", "-c", PRINT_PIP_INDEXES])),
            printed(Ecosystem::Node, tool(&["npm", "pnpm"], &["config", "get", "registry"])),
            printed(Ecosystem::Other, tool(&["go"], &["env", "GOPROXY", "GOSUMDB"])),
            first_host_asked_for(cargo, Ecosystem::Cargo, ""),
            first_host_asked_for(tool(&["uv"], &uv), Ecosystem::Python, "simple"),
        );
        [pip, npm, go].concat().into_iter().chain(cargo).chain(uv).collect()
    }
}

/// The registry of a tool that has no way to print it. The tool is given a proxy that only listens to where it wants to go.
async fn first_host_asked_for(command: Option<Command>, ecosystem: Ecosystem, path: &str) -> Option<Registry> {
    let (mut command, listener) = (command?, TcpListener::bind("127.0.0.1:0").await.ok()?);
    let address = format!("http://{}", listener.local_addr().ok()?);
    command.envs(["https_proxy", "HTTPS_PROXY", "CARGO_HTTP_PROXY"].map(|name| (name, &address)));
    let mut child = command.env_remove("no_proxy").env_remove("NO_PROXY").stdout(Stdio::null()).spawn().ok()?;
    let (client, _) = tokio::select! {
        accepted = timeout(TIMEOUT, listener.accept()) => accepted.ok()?.ok()?,
        _ = child.wait() => return None,
    };
    let request = ProxyRequest::read(client).await?;
    let (host, port) = request.destination();
    Some(Registry { ecosystem, url: format!("https://{host}:{port}/{path}").parse().ok()? })
}

/// The other hosts that a registry serves its packages from. `None` if it does not answer.
async fn download_hosts(Registry { ecosystem, url }: Registry, env: Environment) -> Option<Vec<Endpoint>> {
    // The package that is looked up is the package manager itself, which every mirror has.
    let (page, field) = match ecosystem {
        Ecosystem::Python => ("pip/", None),
        Ecosystem::Node => ("npm/latest", Some("/dist/tarball")),
        Ecosystem::Cargo => ("config.json", Some("/dl")),
        Ecosystem::Other => return Some(Vec::new()),
    };
    let mut next: Url = format!("{}/{page}", url.as_str().trim_end_matches('/')).parse().ok()?;
    let (mut found, mut body) = (Vec::new(), Vec::new());
    for _ in 0..MAX_DOWNLOAD_HOSTS {
        let client = clients::builder(&ProxyRoute::for_url(&next, &env)).ok()?.build().ok()?;
        let mut response = client.get(next.clone()).send().await.ok()?;
        if let Some(location) = response.headers().get(header::LOCATION).filter(|_| response.status().is_redirection())
        {
            next = next.join(location.to_str().ok()?).ok()?;
            found.push(next.clone());
            continue;
        }
        while response.status().is_success()
            && body.len() < MAX_PAGE_BYTES
            && let Some(bytes) = response.chunk().await.ok()?
        {
            body.extend(bytes);
        }
        break;
    }
    let text = String::from_utf8_lossy(&body);
    match field {
        Some(field) => {
            let json: Value = serde_json::from_str(&text).unwrap_or_default();
            found.extend(json.pointer(field).and_then(Value::as_str).and_then(|url| url.parse().ok()));
        }
        None => {
            let links = text
                .split(['"', '\''])
                .filter(|word| word.contains("pip-") && (word.contains(".whl") || word.contains(".tar.gz")));
            found.extend(links.filter_map(|link| next.join(link).ok()));
        }
    }
    Some(found.iter().filter_map(endpoint_of).collect::<BTreeSet<_>>().into_iter().take(MAX_DOWNLOAD_HOSTS).collect())
}

fn endpoint_of(url: &Url) -> Option<Endpoint> {
    Some(Endpoint::new(url.host_str()?, url.port_or_known_default()?))
}

fn is_registry_variable(name: &str) -> bool {
    let is_of_tool = ["pip_", "uv_", "npm_config_", "pnpm_config_", "yarn_", "corepack_", "cargo_"]
        .iter()
        .any(|start| name.starts_with(start));
    name == "goproxy" || is_of_tool && is_registry_key(name)
}

fn is_registry_key(key: &str) -> bool {
    ["registry", "index", "links", "goproxy"].iter().any(|word| key.contains(word)) || matches!(key, "url" | "<url")
}

/// Whether a line of a config file sets a registry, or goes on with a list of them.
fn names_registry(line: &str) -> bool {
    let line = line.trim_start_matches([' ', '\t', '-', '"']);
    let is_comment = line.starts_with(['#', ';']) || line.starts_with("//");
    line.starts_with("http:")
        || line.starts_with("https:")
        || !is_comment && tool_config::setting_in(line).is_some_and(|(key, _)| is_registry_key(&key))
}

/// The ecosystem of a variable or a file, by its name.
fn ecosystem_of(name: &str) -> Ecosystem {
    let known = [
        ("pip", Ecosystem::Python),
        ("uv", Ecosystem::Python),
        ("npm", Ecosystem::Node),
        ("yarn", Ecosystem::Node),
        ("cargo", Ecosystem::Cargo),
    ];
    known.iter().find(|(word, _)| name.contains(word)).map_or(Ecosystem::Other, |(_, ecosystem)| *ecosystem)
}

fn registries_in(text: &str, ecosystem: Ecosystem) -> Vec<Registry> {
    let words = text.split(|c: char| c.is_whitespace() || "\"',|<>".contains(c));
    let urls = words.filter_map(|word| word[word.find("https://").or_else(|| word.find("http://"))?..].parse().ok());
    urls.map(|url| Registry { ecosystem, url }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registries_are_read_from_the_users_variables_and_files() {
        let home = tempfile::tempdir().unwrap();
        for (name, text) in [
            (
                ".npmrc",
                "@a:registry=https://scope.test/\r\n; registry=https://old.test\ninit-author-url=https://me.test\nproxy=http://proxy.test",
            ),
            (".config/pip/pip.conf", "[global]\nextra-index-url =\n  https://me:pw@extra.test:8443/simple"),
            (".cargo/config.toml", "[source.m]\nregistry = 'sparse+https://crates.test/index/'"),
            (".gitconfig", "[remote \"a\"]\nurl = https://forge.test"),
        ] {
            std::fs::create_dir_all(home.path().join(name).parent().unwrap()).unwrap();
            std::fs::write(home.path().join(name), text).unwrap();
        }
        let env = [
            ("HOME", home.path().to_str().unwrap()),
            ("GOPROXY", "http://127.0.0.1:3000,direct"),
            ("SEARCH_INDEX", "https://search.test"),
        ];
        let registries = Registries::of(env.map(|(name, value)| (name.into(), value.into())).into(), &[]);
        let found: Vec<String> = registries.configured().map(|endpoint| endpoint.to_string()).collect();
        assert_eq!(found, ["localhost:3000", "crates.test", "extra.test:8443", "scope.test"]);
    }
}
