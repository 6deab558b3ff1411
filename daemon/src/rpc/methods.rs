//! Each method: checks its parameters, and passes it to the scheduler.

use std::sync::Arc;

use jiff::SignedDuration;
use jsonrpsee::RpcModule;
use reasonix_core::{Adjustment, Order, Words, rewind, schedule};
use reasonix_proto::{
    Code, Problem, RequestId, SessionView, VERSION,
    authority::{Answer, Trust},
    change::RewindReport,
    event::Stop,
    method::*,
};
use tokio::sync::oneshot;

use super::{board, context, ext, goal, health, input, mcp, model, subscription, table::Table, workspace};
use crate::{
    blocking,
    config::{self, Config},
    scheduler::{Draft, Scheduler},
    session::{Request, Settle},
    workspace::root_for,
};

type Host = Arc<Scheduler>;

/// The longest message or objective, in bytes: more than any model's window.
const MAX_TEXT: usize = 4 << 20;

pub fn all(scheduler: Host) -> RpcModule<Scheduler> {
    let mut table = Table(RpcModule::from_arc(scheduler), Arc::default());
    table.add(async |_, Discover {}| Ok(reasonix_proto::openrpc::document()));
    table.add(async |host, DaemonStatus {}| Ok(status(&host)));
    table.add(async |host: Host, DaemonStop {}| {
        host.stopping.cancel();
        Ok(status(&host))
    });

    table.add(async |host: Host, HostList {}| blocking(move || Ok(Config::of_user(&host.places)?.hosts)).await);
    table.add(async |host: Host, StoreGc { older_than }| {
        let age =
            |text: String| if matches!(text.as_str(), "0" | "0s" | "0d") { Ok(0) } else { schedule::seconds(&text) };
        host.collect(older_than.map(age).transpose()?.map(|seconds| SignedDuration::from_secs(seconds as i64)), true)
            .await
    });

    table.add(goal::add);
    table.add(async |host: Host, GoalGet { id }| goal::of(host.view(id).await?));
    table.add(async |host: Host, GoalList { latest }| match latest {
        Some(count) => host.latest_goals(count).await.into_iter().map(goal::of).collect(),
        None => host.list(false).await.into_iter().map(goal::of).collect(),
    });
    table.add(async |host, GoalPause { id }| goal::order(host, id, Order::Stop(Stop::Interrupt), None).await);
    table.add(goal::resume);
    table.add(goal::cancel);
    table.add(goal::diff);
    table.add(async |host, GoalApply { id }| goal::settle(host, id, Settle::Apply).await);
    table.add(async |host, GoalDiscard { id }| goal::settle(host, id, Settle::Discard).await);

    table.add(create);
    table.add(async |host: Host, SessionGet { id }| host.view(id).await);
    table.add(async |host: Host, SessionList {}| Ok(host.list(true).await));
    table.add(subscription::page);
    table.add(board::watch);
    table.add(model::blob);
    table.add(say);
    table.add(async |host: Host, SessionInterrupt { id }| {
        host.send(id, Request::Order(Order::Stop(Stop::Interrupt), None)).await
    });
    table.add(async |host: Host, SessionWait { id, env }| host.wait(id, env).await);
    table.add(async |host: Host, SessionRemove { id }| host.send(id, Request::Remove).await);

    table.add(async |host: Host, SessionPoints { id }| Ok(rewind::points(&host.events(id).await?)));
    table.add(rewind_session);
    table.add(async |host: Host, SessionFork { id, before }| host.fork(id, before).await);

    table.add(input::input);
    table.add(input::welcome);
    table.add(input::watch);
    table.add(workspace::files);
    table.add(workspace::history);
    table.add(goal::attention);
    table.add(model::list);
    table.add(async |host: Host, ModelDefault { model, env }| {
        blocking(move || config::save::default_model(&host.places, &model, &env.unwrap_or_default())).await
    });
    table.add(async |_, ProviderPresets {}| Ok(config::presets()));
    table.add(model::add_provider);
    table.add(model::of_provider);
    table.add(health::check);
    table.add(health::settings);
    table.add(async |host: Host, StoreRebuild {}| {
        host.clone().check_catalogue(true).await;
        Ok(host.store.sessions().len())
    });
    table.add(context::compact);
    table.add(context::search);
    table.add(context::recall);
    table.add(context::cost);
    table.add(async |host, MemoryList { workspace }| {
        context::memory(host, workspace, |memory| Ok(memory.facts())).await
    });
    table.add(context::remember);
    table.add(async |host, MemoryRemove { workspace, name }| {
        context::memory(host, workspace, move |memory| memory.forget(&name)).await
    });

    table.add(ext::list);
    table.add(ext::install);
    table.add(ext::remove);
    table.add(ext::logs);
    table.add(mcp::list);
    table.add(mcp::add);
    table.add(mcp::lend);
    table.add(mcp::remove);
    table.add(async |host, McpLogs { workspace, name, env }| {
        Ok(mcp::server(&host, workspace, &name, env).await?.logs())
    });
    table.add(async |host, McpLogin { workspace, name, env, redirect_uri }| {
        mcp::server(&host, workspace, &name, env).await?.begin_login(redirect_uri).await
    });
    table.add(mcp::authorize);
    table.add(async |host, McpLogout { workspace, name, env }| {
        Ok(mcp::server(&host, workspace, &name, env).await?.log_out().await)
    });

    table.add(async |host: Host, InboxList {}| {
        // A parent shows its subagent's request too.
        let own = |view: &SessionView| view.overview().request.clone().filter(|request| request.session == view.id());
        Ok(host.board.views().iter().filter_map(own).collect())
    });
    table.add(approve);
    table.add(async |host, InboxDeny { request, reason }| {
        answer(host, request, Answer::Denied { reason: reason.and_then(|reason| words("reason", reason).ok()) }).await
    });
    table.add(async |host, InboxAnswer { request, text, values }| match values {
        Some(values) => answer(host, request, Answer::Filled { values }).await,
        None => answer(host, request, Answer::Text { text: words("answer", text)? }).await,
    });
    table.add(async |host: Host, TrustGet { workspace }| blocking(move || trust_of(&host, &workspace)).await);
    table.add(async |host: Host, request: TrustSet| blocking(move || set_trust(&host, request)).await);

    let Table(mut module, _) = table;
    let subscribe = |params, pending, host, _| subscription::serve(params, pending, host);
    module
        .register_subscription(SessionSubscribe::NAME, EVENT, SessionUnsubscribe::NAME, subscribe)
        .expect("names are unique");
    module
}

fn status(host: &Scheduler) -> Status {
    Status {
        pid: std::process::id(),
        version: VERSION.into(),
        socket: host.places.socket.clone(),
        started: Some(host.started),
    }
}

async fn create(host: Host, chat: SessionCreate) -> Result<SessionView, Problem> {
    let SessionCreate { workspace: folder, text, env, model, effort, images, plan, permission_mode: mode, unattended } =
        chat;
    let (text, images) = (text.map(|text| words("message", text)).transpose()?, model::images(&host, images).await?);
    host.create(Draft { folder, text, env, model, effort, images, plan, mode, unattended, goal: None }).await
}

async fn say(host: Host, say: SessionSay) -> Result<SessionView, Problem> {
    let SessionSay { id, text, env, permission_mode: mode, unattended, model, keep_model, effort, images, plan } = say;
    let adjustment =
        Adjustment { mode, unattended, plan, effort, model: model::wish(model, keep_model), ..Adjustment::default() };
    let words = Words { text: words("message", text)?, images: model::images(&host, images).await?, notes: Vec::new() };
    host.send(id, Request::Order(Order::Say(words, adjustment), env)).await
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

pub fn words(what: &str, text: String) -> Result<String, Problem> {
    if text.trim().is_empty() {
        return Err(Problem::new(Code::InvalidParams, format!("the {what} is empty"), "Say what you want done."));
    }
    if text.len() > MAX_TEXT {
        let message = format!("the {what} is over {} MiB", MAX_TEXT >> 20);
        return Err(Problem::new(Code::Limit, message, "Put long text in a file, and name the file instead."));
    }
    Ok(text)
}
