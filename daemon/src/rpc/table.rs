//! Ties a method's name to its handler: reads its parameters, and honours its key.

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

use crate::{
    rpc::{Host, once::Answers},
    scheduler::Scheduler,
};

pub struct Table(pub RpcModule<Scheduler>, pub Arc<Answers>);

type Pending = BoxFuture<'static, Result<Box<RawValue>, Problem>>;

impl Table {
    pub fn add<M: Method, Answer>(&mut self, handler: impl Fn(Host, M) -> Answer + Send + Sync + 'static)
    where
        Answer: Future<Output = Result<M::Result, Problem>> + Send + 'static,
    {
        let begin = move |host, named| {
            let answer = handler(host, typed(named)?);
            Ok(Box::pin(async { to_raw_value(&answer.await?).map_err(Problem::internal) }) as Pending)
        };
        self.register(M::NAME, M::ACCESS, Box::new(begin));
    }

    /// Apart from [`Self::add`], so that it is compiled once and not for each method.
    fn register(&mut self, name: &'static str, access: Access, begin: Box<Begin>) {
        let answers = self.1.clone();
        let call = move |params: Params<'static>, host, _| {
            let begun = named(name, &params).and_then(|mut named| {
                let key = (access == Access::Changes).then(|| named.shift_remove(ONCE)).flatten().unwrap_or_default();
                let key: Option<String> = serde_json::from_value(key).map_err(|error| wrong(name, error))?;
                Ok((key, begin(host, named)?))
            });
            let answers = answers.clone();
            async move {
                Ok::<_, ErrorObjectOwned>(match begun? {
                    (Some(key), work) => answers.once(name, key, work).await?,
                    (None, work) => work.await?,
                })
            }
        };
        let begin = Arc::new(call);
        self.0
            .register_async_method(name, move |params, host, more| begin(params, host, more))
            .expect("names are unique");
    }
}

type Begin = dyn Fn(Host, Map<String, Value>) -> Result<Pending, Problem> + Send + Sync;

pub fn parse<M: Method>(params: &Params) -> Result<M, Problem> {
    typed(named(M::NAME, params)?)
}

fn typed<M: Method>(named: Map<String, Value>) -> Result<M, Problem> {
    serde_json::from_value(named.into()).map_err(|error| wrong(M::NAME, error))
}

fn named(method: &str, params: &Params) -> Result<Map<String, Value>, Problem> {
    match params.parse().map_err(|error: ErrorObjectOwned| wrong(method, error.message()))? {
        Value::Object(named) => Ok(named),
        Value::Null => Ok(Map::new()),
        Value::Array(none) if none.is_empty() => Ok(Map::new()),
        _ => Err(wrong(method, "they are not an object")),
    }
}

fn wrong(method: &str, cause: impl std::fmt::Display) -> Problem {
    let hint = "Give named parameters, as rpc.discover describes them.";
    Problem::new(Code::InvalidParams, format!("wrong parameters for {method}: {cause}"), hint)
}
