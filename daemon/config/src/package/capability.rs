//! What one package offers to others, or needs of them.

use serde::{Deserialize, Serialize};

/// An item of a manifest's `provides` or `requires`. A text that is not given is empty.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Capability {
    /// Who provides it: `plugin/NAME` for a package, and anything else for the host.
    pub namespace: String,
    /// What sort of thing it is, such as `provider` or `uiaction`. A package may make up its own.
    pub kind: String,
    /// Its name among those of its kind.
    pub id: String,
    /// The version that is provided.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version: String,
    /// Names the exact interface. If one is required, the one that is provided must be the same.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub schema_hash: String,
    /// The versions that meet the requirement, as a semver range.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub version_range: String,
    /// Whether the package that requires it works without it too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
}

impl Capability {
    /// Whether this, which a package provides, is what another's `requirement` asks for.
    pub(super) fn meets(&self, requirement: &Self) -> bool {
        let is_in_range = || {
            let range = requirement.version_range.parse::<semver::VersionReq>();
            let version = self.version.trim_start_matches('v').parse();
            range.is_ok_and(|range| version.is_ok_and(|version| range.matches(&version)))
        };
        self.namespace == requirement.namespace
            && self.kind == requirement.kind
            && self.id == requirement.id
            && (requirement.version_range.is_empty() || is_in_range())
            && (requirement.schema_hash.is_empty() || requirement.schema_hash == self.schema_hash)
    }

    /// How a message names a requirement.
    pub(super) fn describe(&self) -> String {
        let range = if self.version_range.is_empty() { String::new() } else { format!(" {}", self.version_range) };
        format!("the {} {:?}{range} of {}", self.kind, self.id, self.namespace)
    }
}
