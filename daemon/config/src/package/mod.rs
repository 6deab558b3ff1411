//! Extensions as packages on disk: what one has, which are installed, and installing one.

mod capability;
mod contents;
mod install;
mod installed;
mod manifest;
mod sidecar;

pub use capability::Capability;
pub use contents::{Package, PackagedResource};
pub use install::{install, uninstall};
pub(crate) use installed::PACKAGE_LIST;
pub use installed::{InstalledPackage, UnusablePackage, installed, unknown_extension};
pub use sidecar::SidecarManifest;
