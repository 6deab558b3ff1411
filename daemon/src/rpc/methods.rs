//! Each method: checks its parameters, and passes it to the scheduler.

use std::sync::Arc;

use jsonrpsee::{
    RpcModule,
    types::{ErrorObjectOwned, Params},
};
use reasonix_core::{NewTotals, Order};
use reasonix_proto::{
    Code, Environment, Goal, Problem, SessionId, SessionView, VERSION, event::Stop, goal::Terms, method::*,
};
use serde_json::Value;

use super::subscription;
use crate::{
    scheduler::{Draft, Scheduler},
    session::Request,
};

type Host = Arc<Scheduler>;

/// The longest message or objective, in bytes: more than any model's window.
const MAX_TEXT: usize = 4 << 20;

pub fn all(scheduler: Host) -> RpcModule<Scheduler> {
    let mut table = Table(RpcModule::from_arc(scheduler));
    table.add(async |_, Discover {}| Ok(reasonix_proto::openrpc::document()));
    table.add(async |host, DaemonStatus {}| Ok(status(&host)));
    table.add(async |host: Host, DaemonStop {}| {
        host.stopping.cancel();
        Ok(status(&host))
    });

    table.add(add_goal);
    table.add(async |host: Host, GoalGet { id }| goal(host.view(id).await?));
    table.add(async |host: Host, GoalList {}| host.list(false).await.into_iter().map(goal).collect());
    table.add(async |host, GoalPause { id }| order_goal(host, id, Order::Stop(Stop::Interrupt), None).await);
    table.add(async |host, GoalCancel { id }| order_goal(host, id, Order::Stop(Stop::Cancel), None).await);
    table.add(async |host, GoalResume { id, env, max_steps }| {
        order_goal(host, id, Order::Resume(NewTotals { max_steps: max_steps.map(step_limit).transpose()? }), env).await
    });

    table.add(async |host: Host, SessionCreate { workspace, text, env, model }| {
        let text = text.map(|text| words("message", text)).transpose()?;
        host.create(Draft { folder: workspace, text, env, model, goal: None }).await
    });
    table.add(async |host: Host, SessionGet { id }| host.view(id).await);
    table.add(async |host: Host, SessionList {}| Ok(host.list(true).await));
    table.add(subscription::page);
    table.add(async |host: Host, SessionSay { id, text, env }| {
        host.send(id, Request::Order(Order::Say(words("message", text)?), env)).await
    });
    table.add(async |host: Host, SessionInterrupt { id }| {
        host.send(id, Request::Order(Order::Stop(Stop::Interrupt), None)).await
    });
    table.add(async |host: Host, SessionWait { id, env }| host.wait(id, env).await);
    table.add(async |host: Host, SessionRemove { id }| host.send(id, Request::Remove).await);

    let Table(mut module) = table;
    let subscribe = |params, pending, host, _| subscription::serve(params, pending, host);
    module
        .register_subscription(SessionSubscribe::NAME, EVENT, SessionUnsubscribe::NAME, subscribe)
        .expect("names are unique");
    module
}

struct Table(RpcModule<Scheduler>);

impl Table {
    fn add<M: Method, Answer>(&mut self, handler: impl Fn(Host, M) -> Answer + Copy + Send + Sync + 'static)
    where
        Answer: Future<Output = Result<M::Result, Problem>> + Send,
    {
        let call = move |params: Params<'static>, host, _| async move {
            Ok::<_, ErrorObjectOwned>(handler(host, parse(&params)?).await?)
        };
        self.0.register_async_method(M::NAME, call).expect("names are unique");
    }
}

pub fn parse<M: Method>(params: &Params) -> Result<M, Problem> {
    let wrong = |cause: String| {
        let hint = "Give named parameters, as rpc.discover describes them.";
        Problem::new(Code::InvalidParams, format!("wrong parameters for {}: {cause}", M::NAME), hint)
    };
    let named = match params.parse().map_err(|error: ErrorObjectOwned| wrong(error.message().into()))? {
        Value::Object(named) => named,
        Value::Null => Default::default(),
        Value::Array(none) if none.is_empty() => Default::default(),
        _ => return Err(wrong("they are not an object".into())),
    };
    serde_json::from_value(named.into()).map_err(|error| wrong(error.to_string()))
}

fn status(host: &Scheduler) -> Status {
    Status { pid: std::process::id(), version: VERSION.into(), socket: host.places.socket.clone() }
}

async fn add_goal(
    host: Host,
    GoalAdd { objective, workspace, env, model, max_steps }: GoalAdd,
) -> Result<Goal, Problem> {
    let terms = Terms { max_steps: step_limit(max_steps.unwrap_or(Terms::default().max_steps))? };
    let draft = Draft { folder: workspace, text: Some(words("objective", objective)?), env, model, goal: Some(terms) };
    goal(host.create(draft).await?)
}

async fn order_goal(host: Host, id: SessionId, order: Order, env: Option<Environment>) -> Result<Goal, Problem> {
    goal(host.view(id).await?)?;
    goal(host.send(id, Request::Order(order, env)).await?)
}

fn goal(view: SessionView) -> Result<Goal, Problem> {
    match view {
        SessionView::Goal(goal) => Ok(*goal),
        SessionView::Chat(chat) => Err(Problem::not_a_goal(chat.overview.id)),
    }
}

fn words(what: &str, text: String) -> Result<String, Problem> {
    if text.trim().is_empty() {
        return Err(Problem::new(Code::InvalidParams, format!("the {what} is empty"), "Say what you want done."));
    }
    if text.len() > MAX_TEXT {
        let message = format!("the {what} is over {} MiB", MAX_TEXT >> 20);
        return Err(Problem::new(Code::Limit, message, "Put long text in a file, and name the file instead."));
    }
    Ok(text)
}

fn step_limit(steps: u32) -> Result<u32, Problem> {
    (steps > 0).then_some(steps).ok_or_else(|| Problem::new(Code::InvalidParams, "max_steps is 0", "Allow at least 1."))
}
