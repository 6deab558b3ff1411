//! Ties a method's name to its handler: reads its parameters, and honours its `once` key.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use jsonrpsee::{
    RpcModule,
    types::{ErrorObjectOwned, Params},
};
use reasonix_proto::{
    Code, Problem,
    method::{Access, Method, ONCE},
};
use serde_json::{
    Map, Value,
    value::{RawValue, to_raw_value},
};

use super::once::RememberedAnswers;

/// The methods that have been given a handler so far.
pub struct MethodTable {
    pub module: RpcModule<()>,
    answers: Arc<RememberedAnswers>,
}

type PendingAnswer = BoxFuture<'static, Result<Box<RawValue>, Problem>>;
/// Checks a call's parameters, and gives the work that answers it.
type UntypedHandler = dyn Fn(Map<String, Value>) -> Result<PendingAnswer, Problem> + Send + Sync;

impl MethodTable {
    pub fn new() -> Self {
        Self { module: RpcModule::new(()), answers: Arc::default() }
    }

    /// Serves the method whose parameters `handler` takes. Each call gets a clone of `state`.
    pub fn add<State, M, Work>(&mut self, state: &State, handler: impl Fn(State, M) -> Work + Send + Sync + 'static)
    where
        State: Clone + Send + Sync + 'static,
        M: Method,
        Work: Future<Output = Result<M::Result, Problem>> + Send + 'static,
    {
        let state = state.clone();
        let untyped = move |named| {
            let work = handler(state.clone(), typed_params(named)?);
            Ok(Box::pin(async { to_raw_value(&work.await?).map_err(Problem::internal) }) as PendingAnswer)
        };
        self.register(M::NAME, M::ACCESS, Box::new(untyped));
    }

    /// This is apart from [`Self::add`] so that it is compiled once, and not for each method.
    fn register(&mut self, name: &'static str, access: Access, handler: Box<UntypedHandler>) {
        let answers = self.answers.clone();
        let call = Arc::new(move |params: Params<'static>| {
            let begun = named_params(name, &params).and_then(|mut named| {
                let key = if access == Access::Changes { named.shift_remove(ONCE) } else { None };
                let key: Option<String> =
                    serde_json::from_value(key.unwrap_or_default()).map_err(|error| wrong_params(name, error))?;
                Ok((key, handler(named)?))
            });
            let answers = answers.clone();
            async move {
                Ok::<_, ErrorObjectOwned>(match begun? {
                    (Some(key), work) => answers.run_once(name, key, work).await?,
                    (None, work) => work.await?,
                })
            }
        });
        self.module.register_async_method(name, move |params, _, _| call(params)).expect("names are unique");
    }
}

/// Reads the parameters of a subscription, which does not go through the table.
pub fn parse<M: Method>(params: &Params) -> Result<M, Problem> {
    typed_params(named_params(M::NAME, params)?)
}

fn typed_params<M: Method>(named: Map<String, Value>) -> Result<M, Problem> {
    serde_json::from_value(named.into()).map_err(|error| wrong_params(M::NAME, error))
}

fn named_params(method: &str, params: &Params) -> Result<Map<String, Value>, Problem> {
    match params.parse().map_err(|error: ErrorObjectOwned| wrong_params(method, error.message()))? {
        Value::Object(named) => Ok(named),
        Value::Null => Ok(Map::new()),
        Value::Array(none) if none.is_empty() => Ok(Map::new()),
        _ => Err(wrong_params(method, "they are not an object")),
    }
}

fn wrong_params(method: &str, cause: impl std::fmt::Display) -> Problem {
    let hint = "Give named parameters, as rpc.discover describes them.";
    Problem::new(Code::InvalidParams, format!("wrong parameters for {method}: {cause}"), hint)
}
