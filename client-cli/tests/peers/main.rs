//! The real `rx` with programs that other people wrote, and with the examples of our SDKs.

mod acp;
mod remote;
mod sdks;
mod servers;
mod sshd;

const RX: &str = env!("CARGO_BIN_EXE_rx");

#[track_caller]
fn has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
