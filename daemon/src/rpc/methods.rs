//! Each method: checks its parameters, and passes it to the scheduler.

use std::sync::Arc;

use jsonrpsee::{
    RpcModule,
    types::{ErrorObjectOwned, Params},
};
use reasonix_core::{Adjustment, Order, rewind};
use reasonix_proto::{
    Code, Environment, Goal, Problem, RequestId, SessionId, SessionView, VERSION,
    authority::{Answer, Trust},
    change::RewindReport,
    event::Stop,
    goal::Terms,
    method::*,
};
use serde_json::Value;
use tokio::sync::oneshot;

use super::subscription;
use crate::{
    blocking, config,
    scheduler::{Draft, Scheduler},
    session::Request,
    workspace::root_for,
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
    table.add(async |host, GoalResume { id, env, permission_mode, max_steps }| {
        let adjustment =
            Adjustment { mode: permission_mode, unattended: None, max_steps: max_steps.map(step_limit).transpose()? };
        order_goal(host, id, Order::Resume(adjustment), env).await
    });

    table.add(async |host: Host, SessionCreate { workspace, text, env, model, permission_mode, unattended }| {
        let text = text.map(|text| words("message", text)).transpose()?;
        host.create(Draft { folder: workspace, text, env, model, mode: permission_mode, unattended, goal: None }).await
    });
    table.add(async |host: Host, SessionGet { id }| host.view(id).await);
    table.add(async |host: Host, SessionList {}| Ok(host.list(true).await));
    table.add(subscription::page);
    table.add(async |host: Host, SessionSay { id, text, env, permission_mode, unattended }| {
        let adjustment = Adjustment { mode: permission_mode, unattended, ..Adjustment::default() };
        host.send(id, Request::Order(Order::Say(words("message", text)?, adjustment), env)).await
    });
    table.add(async |host: Host, SessionInterrupt { id }| {
        host.send(id, Request::Order(Order::Stop(Stop::Interrupt), None)).await
    });
    table.add(async |host: Host, SessionWait { id, env }| host.wait(id, env).await);
    table.add(async |host: Host, SessionRemove { id }| host.send(id, Request::Remove).await);

    table.add(async |host: Host, SessionPoints { id }| Ok(rewind::points(&host.events(id).await?)));
    table.add(rewind_session);
    table.add(async |host: Host, SessionFork { id, before }| host.fork(id, before).await);

    table.add(async |host: Host, InboxList {}| {
        Ok(host.board.views().iter().filter_map(|view| view.overview().request.clone()).collect())
    });
    table.add(approve);
    table.add(async |host, InboxDeny { request, reason }| {
        answer(host, request, Answer::Denied { reason: reason.and_then(|reason| words("reason", reason).ok()) }).await
    });
    table.add(async |host, InboxAnswer { request, text }| {
        answer(host, request, Answer::Text { text: words("answer", text)? }).await
    });
    table.add(async |host: Host, TrustGet { workspace }| blocking(move || trust_of(&host, &workspace)).await);
    table.add(async |host: Host, request: TrustSet| blocking(move || set_trust(&host, request)).await);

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
    GoalAdd { objective, workspace, env, model, permission_mode, unattended, max_steps }: GoalAdd,
) -> Result<Goal, Problem> {
    let terms = Terms { max_steps: step_limit(max_steps.unwrap_or(Terms::default().max_steps))? };
    let draft = Draft {
        folder: workspace,
        text: Some(words("objective", objective)?),
        env,
        model,
        mode: permission_mode,
        unattended,
        goal: Some(terms),
    };
    goal(host.create(draft).await?)
}

async fn rewind_session(
    host: Host,
    SessionRewind { id, to, scope, dry_run }: SessionRewind,
) -> Result<RewindReport, Problem> {
    let (report, done) = oneshot::channel();
    host.send(id, Request::Rewind { target: to, scope, dry_run, report }).await?;
    done.await.map_err(Problem::internal)
}

async fn answer(host: Host, request: RequestId, answer: Answer) -> Result<SessionView, Problem> {
    host.send(request.session, Request::Order(Order::Answer(request, answer), None)).await
}

async fn approve(host: Host, InboxApprove { request, always, prefix }: InboxApprove) -> Result<Approved, Problem> {
    if !always && prefix.is_none() {
        return Ok(Approved { session: answer(host, request, Answer::Approved).await?, saved: Vec::new() });
    }
    let (sender, saved) = oneshot::channel();
    let session = host.send(request.session, Request::ApproveAlways(request, prefix, sender)).await?;
    Ok(Approved { session, saved: saved.await.unwrap_or_default() })
}

fn trust_of(host: &Scheduler, folder: &std::path::Path) -> Result<Trust, Problem> {
    let workspace = root_for(folder)?;
    config::trust_of(&workspace, host.store.ledger.trusted(&workspace).as_deref())
}

fn set_trust(host: &Scheduler, TrustSet { workspace, fingerprint }: TrustSet) -> Result<Trust, Problem> {
    let now = trust_of(host, &workspace)?;
    if fingerprint.as_ref().is_some_and(|shown| *shown != now.fingerprint) {
        return Err(Problem::new(
            Code::WrongState,
            "the settings changed after they were shown",
            "Run `rx trust` again.",
        ));
    }
    let trusted = fingerprint.is_some();
    host.store.ledger.set_trust(now.workspace.clone(), fingerprint)?;
    Ok(Trust { trusted, ..now })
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
