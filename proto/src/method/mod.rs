//! The socket's methods. Each is a struct of named parameters, tied to its name and result in the table of its subject.

mod daemon;
mod definition;
mod goal;
mod inbox;
mod model;
mod peer;
mod session;
mod workspace;

pub use daemon::*;
pub(crate) use definition::MethodSchemas;
pub use definition::{Access, EntryByEntry, MAX_REQUEST, Method, ONCE, SubscribeMethod};
pub use goal::*;
pub use inbox::*;
pub use model::*;
pub use peer::*;
use schemars::SchemaGenerator;
pub use session::*;
pub use workspace::*;

pub(crate) fn schemas_of_all(generator: &mut SchemaGenerator) -> Vec<MethodSchemas> {
    let subjects =
        [daemon_schemas, goal_schemas, session_schemas, workspace_schemas, model_schemas, peer_schemas, inbox_schemas];
    subjects.into_iter().flat_map(|schemas| schemas(generator)).collect()
}
