//! Each method, with what serves it.

use std::sync::Arc;

use jiff::SignedDuration;
use jsonrpsee::RpcModule;
use reasonix_base::blocking;
use reasonix_config::Config;
use reasonix_core::{UserCommand, rewind, schedule};
use reasonix_proto::{SessionView, VERSION, authority::Answer, event::Stop, method::*};

use crate::{
    rpc::{
        Host,
        authority::{answer, approve, set_trust, trust_of},
        board, context, ext, goal, health, input, mcp, model,
        params::words,
        session, subscription,
        table::Table,
        workspace,
    },
    scheduler::Scheduler,
    session::{SessionRequest, Settle},
};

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
    table.add(async |host, GoalPause { id }| goal::order(host, id, UserCommand::Stop(Stop::Interrupt), None).await);
    table.add(goal::resume);
    table.add(goal::cancel);
    table.add(goal::diff);
    table.add(async |host, GoalApply { id }| goal::settle(host, id, Settle::Apply).await);
    table.add(async |host, GoalDiscard { id }| goal::settle(host, id, Settle::Discard).await);

    table.add(session::create);
    table.add(async |host: Host, SessionGet { id }| host.view(id).await);
    table.add(async |host: Host, SessionList {}| Ok(host.list(true).await));
    table.add(subscription::page);
    table.add(board::watch);
    table.add(model::blob);
    table.add(session::say);
    table.add(async |host: Host, SessionInterrupt { id }| {
        host.send(id, SessionRequest::Order(UserCommand::Stop(Stop::Interrupt), None)).await
    });
    table.add(async |host: Host, SessionWait { id, env }| host.wait(id, env).await);
    table.add(async |host: Host, SessionRemove { id }| host.send(id, SessionRequest::Remove).await);

    table.add(async |host: Host, SessionPoints { id }| Ok(rewind::points(&host.events(id).await?)));
    table.add(session::rewind);
    table.add(async |host: Host, SessionFork { id, before }| host.fork(id, before).await);

    table.add(input::input);
    table.add(input::welcome);
    table.add(input::watch);
    table.add(workspace::files);
    table.add(workspace::history);
    table.add(goal::attention);
    table.add(model::list);
    table.add(async |host: Host, ModelDefault { model, env }| {
        blocking(move || reasonix_config::save::default_model(&host.places, &model, &env.unwrap_or_default())).await
    });
    table.add(async |_, ProviderPresets {}| Ok(reasonix_config::presets()));
    table.add(model::add_provider);
    table.add(model::of_provider);
    table.add(health::check);
    table.add(health::settings);
    table.add(async |host: Host, StoreRebuild {}| {
        host.clone().check_catalogue(true).await;
        blocking(move || host.store.ledger.recount().map(|()| host.store.sessions().len())).await
    });
    table.add(context::compact);
    table.add(context::search);
    table.add(context::recall);
    table.add(context::cost);
    table.add(async |host, MemoryList { workspace }| {
        context::memory(host, workspace, |memory| Ok(memory.facts())).await
    });
    table.add(context::remember);
    table.add(context::forget);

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
