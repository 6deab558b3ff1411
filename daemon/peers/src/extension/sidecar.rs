//! One running side-car: its handshake, the host's requests to it, and its end.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use reasonix_base::{lock, variables::expand};
use reasonix_config::{looks_secret, package::Package};
use reasonix_core::host_text::abridge;
use reasonix_extension::{
    link::{Error, Link},
    wire,
    wire::{Catalog, Declaration, Descriptor, Session, ToolCall, ToolResult},
};
use reasonix_sandbox::{LaunchRequest, Program};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{ExtensionHandle, content::Contents, serve, stream::Streams};
use crate::{PeerChannel, PeerError, PeerOutput, child::PeerProcess, pool::PooledPeer};

const START: Duration = Duration::from_secs(30);
const SHUTDOWN: Duration = Duration::from_secs(5);

/// What both directions of the link use.
pub(super) struct Shared {
    pub extension: ExtensionHandle,
    pub session: Session,
    pub link: Link,
    pub desk: PeerChannel,
    pub contents: Contents,
    pub streams: Streams,
    /// How often each surface has been published.
    pub shown: Mutex<HashMap<String, u64>>,
    pub ended: CancellationToken,
}

pub struct Sidecar {
    pub(super) shared: Arc<Shared>,
    pub(super) declaration: Declaration,
    pub(super) intercepts: AtomicU64,
    child: PeerProcess,
}

impl PooledPeer for Sidecar {
    fn ended(&self) -> &CancellationToken {
        &self.shared.ended
    }

    async fn stop(&self) {
        let link = &self.shared.link;
        let ask = async {
            let _ = link.request::<Value>("extension/shutdown", json!({"timeoutMillis": SHUTDOWN.as_millis()})).await;
            link.close().await;
        };
        let _ = timeout(SHUTDOWN, ask).await;
        self.child.end().await;
    }
}

fn greeting(package: &Package, extension: &ExtensionHandle, session: &Session) -> Value {
    let runtime = extension.runtime();
    let providers: Vec<String> =
        package.provided("provider").map(|id| format!("plugin/{}/{id}", package.name)).collect();
    let mut manifest = json!({
        "intercepts": runtime.intercepts,
        "replaces": runtime.replaces,
        "capabilities": runtime.capabilities,
        "providers": providers,
        "uiActions": package.provided("uiaction").collect::<Vec<_>>(),
        "requires": package.requires,
        "provides": package.provides,
    });
    manifest.as_object_mut().into_iter().for_each(|lists| lists.retain(|_, list| *list != json!([])));
    let ui_host = if session.session_id.is_empty() { "headless" } else { "tui" };
    json!({
        "protocolVersion": wire::VERSION,
        "protocolId": wire::ID,
        "manifest": manifest,
        "session": session,
        "capabilities": {"contentRefs": true, "uiHost": ui_host, "protocolVersion": wire::VERSION},
    })
}

/// The first thing that it claims and its manifest does not have.
fn excess(extension: &ExtensionHandle, claims: &Declaration) -> Option<String> {
    let (package, runtime) = (&extension.package, extension.runtime());
    let serves = |model: &&Descriptor| {
        let own = model.r#ref.strip_prefix(&format!("plugin/{}/", package.name));
        runtime.can("providers") && package.provided("provider").any(|id| Some(id) == own)
    };
    let is_action = |id: &&String| runtime.can("ui") && package.provided("uiaction").any(|known| known == *id);
    let is_provided =
        |claim: &&Value| package.provides.iter().any(|given| claim["kind"] == given.kind && claim["id"] == given.id);
    let found = [
        ("point", claims.subscriptions.iter().find(|point| !runtime.intercepts.contains(point)).cloned()),
        ("slot", claims.replaces.iter().find(|slot| !runtime.replaces.contains(slot)).cloned()),
        ("model", claims.providers.iter().find(|model| !serves(model)).map(|model| model.r#ref.clone())),
        ("action", claims.ui_actions.iter().map(|action| &action.action_id).find(|id| !is_action(id)).cloned()),
        ("tool", claims.tools.iter().find(|name| runtime.tools.iter().all(|tool| tool.name != **name)).cloned()),
        ("capability", claims.provides.iter().find(|claim| !is_provided(claim)).map(|claim| claim["id"].to_string())),
    ];
    found.into_iter().find_map(|(what, name)| Some(format!("the {what} {}", abridge(&name?, 200))))
}

impl Sidecar {
    pub(super) async fn start(extension: &ExtensionHandle) -> Result<Self, PeerError> {
        static GENERATION: AtomicU64 = AtomicU64::new(1);
        let (package, runtime, caller) = (&extension.package, extension.runtime(), &extension.caller);
        let session = Session {
            session_id: caller.session.map(|id| id.to_string()).unwrap_or_default(),
            workspace_root: caller.root.to_string_lossy().into(),
            generation: GENERATION.fetch_add(1, Ordering::Relaxed),
            ..Session::default()
        };
        let mut secrets = Vec::new();
        let mut variable = |name: &str| {
            caller
                .config
                .variable(name, &caller.env)
                .inspect(|value| secrets.extend(looks_secret(name, value).then(|| value.clone())))
        };
        let own = Vec::from_iter(
            runtime.env.iter().map(|(name, value)| (name.clone(), expand(&package.fill(value), &mut variable))),
        );
        let launch = LaunchRequest {
            program: Program::Exec(
                runtime.command.clone(),
                runtime.args.iter().map(|word| package.fill(word)).collect(),
            ),
            folder: Some(&caller.root).filter(|root| root.is_dir()).unwrap_or(&package.root).clone(),
            env: caller.env.clone().into_iter().chain(own).chain(package.variables()).collect(),
        };
        let (diary, ended) = (&extension.record.diary, CancellationToken::new());
        secrets.extend(
            launch.env.iter().filter(|(name, value)| looks_secret(name, value)).map(|(_, value)| value.clone()),
        );
        diary.keep_out(caller.config.redactor(&caller.env), secrets);
        diary.note(&caller.session.map_or("starting".into(), |id| format!("starting for session {id}")));
        let (child, stdout, stdin) = PeerProcess::start(&launch, diary.clone(), ended.clone()).await?;
        let (link, mut incoming) = Link::start(stdout, stdin);
        let (hello, desk) = (greeting(package, extension, &session), extension.all.desk.for_one_peer());
        let (contents, streams, shown) = Default::default();
        let shared =
            Arc::new(Shared { extension: extension.clone(), session, link, desk, contents, streams, shown, ended });
        let mut sidecar = Self { shared, declaration: Declaration::default(), intercepts: AtomicU64::new(0), child };

        sidecar.declaration = tokio::select! {
            biased;
            Some(early) = incoming.recv() => {
                return Err(PeerError::failed(format!("called {} before it was initialized", abridge(&early.method, 100))));
            }
            declaration = sidecar.request("extension/initialize", hello, START) => declaration?,
        };
        let claims = &sidecar.declaration;
        if claims.protocol_version != wire::VERSION {
            let version = abridge(&claims.protocol_version, 20);
            return Err(PeerError::failed(format!(
                "speaks version {version:?} of the protocol, and not 2 (unsupported_version)"
            )));
        } else if let Some(claim) = excess(extension, claims) {
            return Err(PeerError::failed(format!(
                "claims {claim}, which its manifest lacks (capability_not_declared)"
            )));
        }
        let labels = claims.ui_actions.iter().filter(|action| !action.label.is_empty());
        lock(&extension.record.latest).labels =
            labels.map(|action| (action.action_id.clone(), abridge(&action.label, 200))).collect();
        sidecar.shared.link.mention("extension/initialized", json!({}));
        tokio::spawn(serve::serve(sidecar.shared.clone(), incoming));
        Ok(sidecar)
    }

    pub(super) fn session(&self) -> &Session {
        &self.shared.session
    }

    pub(super) fn desk(&self) -> &PeerChannel {
        &self.shared.desk
    }

    pub(super) fn times_shown(&self, surface: &str) -> Option<u64> {
        lock(&self.shared.shown).get(surface).copied()
    }

    /// Tells it from earlier and later copies.
    pub fn serial(&self) -> u64 {
        self.session().generation
    }

    pub fn has_ended(&self) -> bool {
        self.shared.ended.is_cancelled()
    }

    pub(super) async fn trouble_of(&self, error: Error) -> PeerError {
        let why = match error {
            Error::Refused { message, .. } => format!("failed: {}", abridge(&message, 2000)),
            Error::Closed(cause) if cause.starts_with("closed") => self.child.end().await.unwrap_or(cause),
            Error::Closed(cause) => cause,
        };
        PeerError::failed(self.shared.extension.record.diary.clean(why))
    }

    pub(super) async fn request<T: DeserializeOwned>(
        &self,
        method: &str,
        params: impl Serialize,
        limit: Duration,
    ) -> Result<T, PeerError> {
        match self.shared.desk.within(limit, self.shared.link.request(method, params)).await {
            Some(Ok(answer)) => Ok(answer),
            Some(Err(error)) => Err(self.trouble_of(error).await),
            None => Err(PeerError::slow("answer", limit)),
        }
    }

    pub(super) async fn catalogue(&self) -> Vec<Descriptor> {
        let asked = self.request("extension/provider/catalog", json!({}), START).await;
        asked.map_or_else(|_| self.declaration.providers.clone(), |Catalog { providers }| providers)
    }

    pub async fn call(&self, name: &str, arguments: Map<String, Value>) -> Result<PeerOutput, PeerError> {
        if !self.declaration.tools.iter().any(|served| served == name) {
            return Err(PeerError::failed(format!("has {name} in its manifest, but does not serve it")));
        }
        let limit = self.shared.extension.call_timeout();
        let call = ToolCall { name: name.into(), arguments, timeout_millis: limit.as_millis() as u64 };
        let ToolResult { content, is_error } = self.request("extension/tool/call", call, limit).await?;
        Ok(PeerOutput { text: content, images: Vec::new(), failed: is_error })
    }
}
