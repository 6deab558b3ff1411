//! The real `rx` with programs that other people wrote, and with the examples of our SDKs.

use std::{fs, os::unix::fs::PermissionsExt};

mod acp;
mod remote;
mod sdks;
mod servers;
mod sshd;
mod system;

const RX: &str = env!("CARGO_BIN_EXE_rx");

#[track_caller]
fn has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

fn script(path: &std::path::Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{text}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}
