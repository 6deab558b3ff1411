//! What a method is, and the macro that defines one.

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::growing::ListEntry;

/// A method's parameters, tied to its name and its result.
pub trait Method: Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    /// Its name on the wire, such as `goal.add`.
    const NAME: &'static str;
    /// Whether it changes anything.
    const ACCESS: Access;
    /// What it answers with.
    type Result: Serialize + DeserializeOwned + JsonSchema + Clone + Send + 'static;
}

/// A method that is answered with a subscription's id, and then with notifications.
pub trait SubscribeMethod: Method<Result = u64> {
    /// The name of the method that ends the subscription.
    const UNSUBSCRIBE: &'static str;
}

/// Whether a method changes anything, which decides how a client may repeat it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// A repeat of the call does no harm.
    Reads,
    /// A repeat of the call could take effect twice, so the method also takes [`ONCE`].
    Changes,
}

/// A method whose result is a list, called so that each entry is read by itself.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct EntryByEntry<M>(pub M);

impl<M, T> Method for EntryByEntry<M>
where
    M: Method<Result = Vec<T>>,
    T: Serialize + DeserializeOwned + JsonSchema + Clone + Send + 'static,
{
    const NAME: &'static str = M::NAME;
    const ACCESS: Access = M::ACCESS;
    type Result = Vec<ListEntry<T>>;
}

/// The parameter that makes a call safe to repeat: for as long as the daemon runs, it answers a key that it knows
/// as it did the first time.
pub const ONCE: &str = "once";

/// The longest request line that the daemon reads, in bytes.
pub const MAX_REQUEST: usize = 8 << 20;

/// One row of the method table, with its types as JSON Schemas.
pub(crate) struct MethodSchemas {
    pub name: &'static str,
    pub access: Access,
    pub params: Schema,
    pub result: Schema,
}

/// Defines methods, and a function of the given name that describes them.
macro_rules! methods {
    (fn $schemas:ident; $($(#[$meta:meta])* $access:ident $name:literal: $params:ident $fields:tt -> $result:ty;)*) => {
        $(
            $(#[$meta])*
            #[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
            #[serde(deny_unknown_fields)]
            pub struct $params $fields

            impl Method for $params {
                const NAME: &'static str = $name;
                const ACCESS: Access = Access::$access;
                type Result = $result;
            }
        )*

        pub(super) fn $schemas(generator: &mut SchemaGenerator) -> Vec<MethodSchemas> {
            vec![$(MethodSchemas {
                name: $name,
                access: Access::$access,
                params: $params::json_schema(generator),
                result: generator.subschema_for::<$result>(),
            }),*]
        }
    };
}

pub(super) use methods;
