//! Each method, with the handler that serves it and the services that the handler is given.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use jsonrpsee::RpcModule;
use reasonix_base::blocking;
use reasonix_config::{Config, save};
use reasonix_core::schedule;
use reasonix_proto::{Problem, VERSION, method::*};
use reasonix_session::SessionServices;

use super::{
    board::BoardMethods, extensions::ExtensionMethods, goal::GoalMethods, health::HealthMethods,
    history::HistoryMethods, inbox::InboxMethods, input::InputMethods, mcp::McpMethods, memory, model::ModelMethods,
    session::SessionMethods, subscription::EventMethods, table::MethodTable, trust, workspace::WorkspaceMethods,
};
use crate::scheduler::{
    Scheduler,
    gc::{Collector, SpentWorktrees},
    recovery::{CatalogueRepair, LogsToRead},
};

pub fn all(Scheduler { services, freshness, landing, .. }: &Scheduler) -> RpcModule<()> {
    let SessionServices { places, store, index, directory, factory, configs, loans, providers, peers, .. } =
        &**services;
    let mut table = MethodTable::new();
    add_daemon_methods(&mut table, services);

    let goals = GoalMethods {
        store: store.clone(),
        directory: directory.clone(),
        factory: factory.clone(),
        blobs: store.blobs.clone(),
        configs: configs.clone(),
        loans: loans.clone(),
        freshness: freshness.clone(),
        index: index.clone(),
        list_turn: Arc::default(),
    };
    table.add(&goals, GoalMethods::add);
    table.add(&goals, GoalMethods::add_list);
    table.add(&goals, GoalMethods::edit);
    table.add(&goals, GoalMethods::retry);
    table.add(&goals, GoalMethods::report);
    table.add(&goals, GoalMethods::set_comment);
    table.add(&goals, GoalMethods::send_comments);
    table.add(&goals, async |goals, GroupBudgetSet { group, amount }| {
        goals.directory.goals_of_group(&group).await?;
        goals.set_group_budget(Some(group), Some(amount)).await.map(|()| amount)
    });
    table.add(&goals, GoalMethods::check);
    table.add(&goals, GoalMethods::get);
    table.add(&goals, GoalMethods::list);
    table.add(&goals, GoalMethods::pause);
    table.add(&goals, GoalMethods::resume);
    table.add(&goals, GoalMethods::cancel);
    table.add(&goals, GoalMethods::diff);
    table.add(landing, crate::landing::land);
    table.add(landing, crate::landing::wait_for_landing);
    table.add(&goals, GoalMethods::apply);
    table.add(&goals, GoalMethods::discard);
    table.add(&goals, GoalMethods::restore);
    table.add(&goals, GoalMethods::purge);

    let sessions = SessionMethods {
        configs: configs.clone(),
        directory: directory.clone(),
        factory: factory.clone(),
        blobs: store.blobs.clone(),
    };
    table.add(&sessions, SessionMethods::create);
    table.add(&sessions, SessionMethods::get);
    table.add(&sessions, SessionMethods::list);
    table.add(&sessions, SessionMethods::say);
    table.add(&sessions, SessionMethods::interrupt);
    table.add(&sessions, SessionMethods::wait);
    table.add(&sessions, SessionMethods::remove);
    table.add(&sessions, SessionMethods::rewind);
    table.add(&sessions, SessionMethods::fork);
    table.add(&sessions, SessionMethods::compact);

    let events = EventMethods { directory: directory.clone(), store: store.clone() };
    table.add(&events, EventMethods::page);
    table.add(&events, EventMethods::transcript_page);
    let transcripts = events.clone();
    let subscribe = move |params, pending, _, _| transcripts.clone().subscribe_to_transcript(params, pending);
    table
        .module
        .register_subscription(TranscriptSubscribe::NAME, TRANSCRIPT_UPDATE, TranscriptUnsubscribe::NAME, subscribe)
        .expect("names are unique");
    let subscribe = move |params, pending, _, _| events.clone().subscribe(params, pending);
    table
        .module
        .register_subscription(SessionSubscribe::NAME, EVENT, SessionUnsubscribe::NAME, subscribe)
        .expect("names are unique");

    let board = BoardMethods::new(directory.clone(), index.clone());
    table.add(&board, BoardMethods::watch);
    table.add(&board, BoardMethods::attention);

    let inbox = InboxMethods { directory: directory.clone(), index: index.clone() };
    table.add(&inbox, InboxMethods::list);
    table.add(&inbox, InboxMethods::approve);
    table.add(&inbox, InboxMethods::deny);
    table.add(&inbox, InboxMethods::answer);

    let history = HistoryMethods { directory: directory.clone(), store: store.clone() };
    table.add(&history, HistoryMethods::points);
    table.add(&history, HistoryMethods::search);
    table.add(&history, HistoryMethods::recall);
    table.add(&history, HistoryMethods::cost);
    table.add(&history, HistoryMethods::blob);
    table.add(&history, HistoryMethods::typed_in_workspace);

    table.add(places, memory::list);
    table.add(places, memory::add);
    table.add(places, memory::remove);
    table.add(configs, trust::get);
    table.add(configs, trust::set);
    table.add(&WorkspaceMethods { configs: configs.clone(), peers: peers.clone() }, WorkspaceMethods::files);

    let models = ModelMethods {
        configs: configs.clone(),
        providers: providers.clone(),
        peers: peers.clone(),
        store: store.clone(),
    };
    table.add(&models, ModelMethods::list);
    table.add(&models, ModelMethods::run_trial);
    table.add(&models, ModelMethods::set_default);
    table.add(&models, ModelMethods::add_provider);
    table.add(places, async |places, DailyBudgetSet { amount }| {
        blocking(move || save::set_daily_budget(&places, amount)).await
    });
    table.add(places, async |places, ProviderList {}| blocking(move || save::saved_providers(&places)).await);
    table.add(places, async |places, ProviderRemove { name }| {
        blocking(move || save::remove_provider(&places, &name)).await
    });
    table.add(&models, ModelMethods::models_of_provider);
    table.add(&(), async |(), ProviderPresets {}| Ok(reasonix_config::presets()));

    let extensions = ExtensionMethods { places: places.clone(), peers: peers.clone() };
    table.add(&extensions, ExtensionMethods::list);
    table.add(&extensions, ExtensionMethods::install);
    table.add(&extensions, ExtensionMethods::remove);
    table.add(&extensions, ExtensionMethods::logs);

    let mcp = McpMethods { configs: configs.clone(), peers: peers.clone() };
    table.add(&mcp, McpMethods::list);
    table.add(&mcp, McpMethods::add);
    table.add(&mcp, McpMethods::remove);
    table.add(&mcp, McpMethods::logs);
    table.add(&mcp, McpMethods::log_in);
    table.add(&mcp, McpMethods::authorize);
    table.add(&mcp, McpMethods::log_out);
    table.add(&(directory.clone(), loans.clone()), super::mcp::lend);

    let health = HealthMethods { configs: configs.clone(), store: store.clone(), models, mcp: mcp.clone() };
    table.add(&health, HealthMethods::check);
    table.add(&health, HealthMethods::settings);

    let input = InputMethods {
        sessions,
        goals,
        history,
        mcp,
        configs: configs.clone(),
        peers: peers.clone(),
        loans: loans.clone(),
    };
    table.add(&input, InputMethods::input);
    table.add(&input, InputMethods::welcome);
    table.add(&input, InputMethods::watch_commands);
    table.module
}

/// The methods that concern the daemon and its store as a whole.
fn add_daemon_methods(table: &mut MethodTable, services: &SessionServices) {
    let status = Status {
        pid: std::process::id(),
        version: VERSION.into(),
        socket: services.places.socket.clone(),
        started: Some(Timestamp::now()),
    };
    table.add(&(), async |(), Discover {}| Ok(reasonix_proto::openrpc::document()));
    table.add(&status, async |status, DaemonStatus {}| Ok(status));
    table.add(&(status, services.stopping.clone()), async |(status, stopping), DaemonStop {}| {
        stopping.cancel();
        Ok(status)
    });
    table
        .add(&services.places, async |places, HostList {}| blocking(move || Ok(Config::of_user(&places)?.hosts)).await);
    table.add(&Collector::new(services), async |collector, StoreGc { older_than }| {
        collector.collect(older_than.as_deref().map(parse_age).transpose()?, SpentWorktrees::All).await
    });
    table.add(
        &(CatalogueRepair::new(services), Arc::clone(&services.store)),
        async |(repair, store), StoreRebuild {}| {
            repair.run(LogsToRead::All).await;
            blocking(move || store.ledger.recount().map(|()| store.sessions().len())).await
        },
    );
}

/// Unlike other lengths of time, an age may be 0.
fn parse_age(text: &str) -> Result<SignedDuration, Problem> {
    let seconds = if matches!(text, "0" | "0s" | "0d") { 0 } else { schedule::parse_seconds(text)? };
    Ok(SignedDuration::from_secs(seconds as i64))
}
