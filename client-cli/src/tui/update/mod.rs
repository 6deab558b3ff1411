//! How the app changes, for a key or for a message from the daemon. Each file adds methods to `TuiApp`.

mod answers;
mod chat;
mod export;
mod input;
mod keys;
mod messages;
mod morning;
mod pages;
mod polling;
mod rewind;
mod workspace;
