//! What the host tells a side-car as it starts, and what it accepts in answer.

use reasonix_core::host_text::abridge;
use reasonix_extension::wire::{self, Declaration, Descriptor, SidecarSession};
use serde_json::{Value, json};

use super::setup::SidecarSetup;
use crate::error::PeerError;

/// The params of `extension/initialize`.
pub(super) fn initialize_params(setup: &SidecarSetup, session: &SidecarSession) -> Value {
    let (package, manifest) = (&setup.package, setup.manifest());
    let providers: Vec<String> =
        package.provided("provider").map(|id| format!("plugin/{}/{id}", package.name)).collect();
    let mut lists = json!({
        "intercepts": manifest.intercepts,
        "replaces": manifest.replaces,
        "capabilities": manifest.capabilities,
        "providers": providers,
        "uiActions": package.provided("uiaction").collect::<Vec<_>>(),
        "requires": package.requires,
        "provides": package.provides,
    });
    if let Some(lists) = lists.as_object_mut() {
        lists.retain(|_, list| *list != json!([]));
    }
    let ui_host = if session.session_id.is_empty() { "headless" } else { "tui" };
    json!({
        "protocolVersion": wire::VERSION,
        "protocolId": wire::ID,
        "manifest": lists,
        "session": session,
        "capabilities": {"contentRefs": true, "uiHost": ui_host, "protocolVersion": wire::VERSION},
    })
}

/// Fails if the side-car speaks another version, or claims more than the manifest that the user installed.
pub(super) fn check_declaration(setup: &SidecarSetup, declaration: &Declaration) -> Result<(), PeerError> {
    if declaration.protocol_version != wire::VERSION {
        let version = abridge(&declaration.protocol_version, 20);
        return Err(PeerError::failed(format!(
            "speaks version {version:?} of the protocol, and not 2 (unsupported_version)"
        )));
    }
    match first_undeclared_claim(setup, declaration) {
        Some(claim) => {
            Err(PeerError::failed(format!("claims {claim}, which its manifest lacks (capability_not_declared)")))
        }
        None => Ok(()),
    }
}

fn first_undeclared_claim(setup: &SidecarSetup, claims: &Declaration) -> Option<String> {
    let (package, manifest) = (&setup.package, setup.manifest());
    let serves = |model: &&Descriptor| {
        let own = model.r#ref.strip_prefix(&format!("plugin/{}/", package.name));
        manifest.has_capability("providers") && package.provided("provider").any(|id| Some(id) == own)
    };
    let is_action =
        |id: &&String| manifest.has_capability("ui") && package.provided("uiaction").any(|known| known == *id);
    let is_provided =
        |claim: &&Value| package.provides.iter().any(|given| claim["kind"] == given.kind && claim["id"] == given.id);
    let found = [
        ("point", claims.subscriptions.iter().find(|point| !manifest.intercepts.contains(point)).cloned()),
        ("slot", claims.replaces.iter().find(|slot| !manifest.replaces.contains(slot)).cloned()),
        ("model", claims.providers.iter().find(|model| !serves(model)).map(|model| model.r#ref.clone())),
        ("action", claims.ui_actions.iter().map(|action| &action.action_id).find(|id| !is_action(id)).cloned()),
        ("tool", claims.tools.iter().find(|name| manifest.tools.iter().all(|tool| tool.name != **name)).cloned()),
        ("capability", claims.provides.iter().find(|claim| !is_provided(claim)).map(|claim| claim["id"].to_string())),
    ];
    found.into_iter().find_map(|(what, name)| Some(format!("the {what} {}", abridge(&name?, 200))))
}
