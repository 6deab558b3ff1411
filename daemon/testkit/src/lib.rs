//! For tests: a scripted model server, and a private home that runs the real binaries against it.
//!
//! A test gives a [`ScriptedModel`] its [`ScriptedReply`]s, runs `rx` in a [`Home`], and looks at what was printed, what was stored and
//! which [`ReceivedRequest`]s the model got. A [`ScriptedPeer`] scripts an MCP server or a side-car, a [`Socket`] is a bare client, and
//! a [`Terminal`] runs a program as a person would. Whatever goes wrong in any of them panics, and so fails the test.

#[cfg(feature = "deepseek")]
pub mod deepseek;
mod format;
mod history;
mod home;
#[cfg(unix)]
mod home_on_unix;
mod http;
mod latch;
mod model;
#[cfg(unix)]
mod peer;
mod process;
mod reply;
mod reply_body;
mod request;
mod request_body;
mod sleeper;
#[cfg(unix)]
mod socket;
#[cfg(unix)]
mod terminal;
mod wait;

pub use format::{ApiFormat, FORMATS};
pub use home::{Home, KEY};
pub use latch::Latch;
pub use model::{Counter, ScriptedModel};
#[cfg(unix)]
pub use peer::{PeerStdio, ScriptedPeer, greeting, says, tools};
pub use process::{ProcessOutput, RunningProcess};
pub use reply::{Flush, ScriptedReply, StreamBreak, bash, call, claim, complete, edit, read, text, write};
pub use request::ReceivedRequest;
pub use sleeper::Sleeper;
#[cfg(unix)]
pub use socket::Socket;
#[cfg(unix)]
pub use terminal::Terminal;
pub use wait::{PATIENCE, eventually};
