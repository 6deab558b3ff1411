//! Finding the daemon's socket and talking over it.

mod client;
mod places;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

pub use client::{Client, Notifications, Pipe, connect};
use jsonrpsee::types::ErrorObjectOwned;
pub use places::Places;
#[cfg(windows)]
pub use platform::only_our_user;
pub use platform::{create_private_dir, is_our_user, widened_path};
use serde_json::{Value, json};

use crate::{Code, Problem};

impl From<Problem> for ErrorObjectOwned {
    fn from(Problem { code, message, hint }: Problem) -> Self {
        Self::owned(code as i32, message, Some(json!({"kind": code.name(), "hint": hint})))
    }
}

impl From<ErrorObjectOwned> for Problem {
    fn from(error: ErrorObjectOwned) -> Self {
        let data: Value = error.data().and_then(|data| serde_json::from_str(data.get()).ok()).unwrap_or_default();
        Self::new(Code::from_number(error.code()), error.message(), data["hint"].as_str().unwrap_or_default())
    }
}
