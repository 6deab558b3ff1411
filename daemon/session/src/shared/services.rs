//! Puts together what sessions share.

use std::sync::Arc;

use reasonix_peers::{PeerMessages, Peers};
use reasonix_proto::socket::Places;
use reasonix_providers::Providers;
use reasonix_store::Store;
use reasonix_workspace::{OpenWorkspaces, worktree::SharedCopies};
use tokio::sync::mpsc;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    budget_locks::BudgetLocks,
    check_turns::CheckTurns,
    config_loader::ConfigLoader,
    directory::{SessionDirectory, SessionToStart},
    factory::SessionFactory,
    index::SessionIndex,
    loans::ClientLoans,
};

/// One of each thing that a daemon's sessions share.
///
/// It has no behaviour of its own. The few places that wire the daemon together hold it, and hand every other part
/// only the fields that the part uses.
pub struct SessionServices {
    /// Where the home's config, data and socket are.
    pub places: Arc<Places>,
    /// All that is on disk.
    pub store: Arc<Store>,
    /// The views of the loaded sessions, and the queue of goals.
    pub index: Arc<SessionIndex>,
    /// The way to reach any session by its id.
    pub directory: Arc<SessionDirectory>,
    /// Makes new sessions.
    pub factory: Arc<SessionFactory>,
    /// Reads the config that is in force in a workspace.
    pub configs: ConfigLoader,
    /// What clients have given sessions, and what is never stored.
    pub loans: Arc<ClientLoans>,
    /// The connections to models.
    pub providers: Arc<Providers>,
    /// The MCP servers and side-cars.
    pub peers: Arc<Peers>,
    /// The write lock and change tracker of each workspace that is in use.
    pub workspaces: Arc<OpenWorkspaces>,
    /// The dependency folders and set-up results that worktrees share.
    pub shared_copies: Arc<SharedCopies>,
    pub(crate) budget_locks: BudgetLocks,
    pub(crate) check_turns: CheckTurns,
    /// The tasks that a clean stop waits for.
    pub tasks: TaskTracker,
    /// Cancelled when the daemon is to stop.
    pub stopping: CancellationToken,
}

impl SessionServices {
    /// Also gives the two queues that the scheduler must serve: the sessions that need a task, and what peers send
    /// to sessions.
    pub fn new(
        places: Places,
        store: Store,
        stopping: CancellationToken,
    ) -> (Self, mpsc::UnboundedReceiver<SessionToStart>, PeerMessages) {
        let places = Arc::new(places);
        let store = Arc::new(store);
        let tasks = TaskTracker::new();
        let index = Arc::<SessionIndex>::default();
        let loans = Arc::<ClientLoans>::default();
        let providers = Arc::new(Providers::new(&tasks, &stopping));
        let (peers, peer_messages) = Peers::new(&places, &tasks, &stopping);
        let peers = Arc::new(peers);
        let configs = ConfigLoader::new(places.clone(), store.clone());
        let (directory, sessions_to_start) =
            SessionDirectory::new(store.clone(), index.clone(), loans.clone(), stopping.clone());
        let directory = Arc::new(directory);
        let factory = Arc::new(SessionFactory {
            index: index.clone(),
            tasks: tasks.clone(),
            store: store.clone(),
            directory: directory.clone(),
            configs: configs.clone(),
            loans: loans.clone(),
            providers: providers.clone(),
            peers: peers.clone(),
        });
        let services = Self {
            shared_copies: Arc::new(SharedCopies::new(store.clone())),
            places,
            store,
            index,
            directory,
            factory,
            configs,
            loans,
            providers,
            peers,
            workspaces: Arc::default(),
            budget_locks: BudgetLocks::default(),
            check_turns: CheckTurns::default(),
            tasks,
            stopping,
        };
        (services, sessions_to_start, peer_messages)
    }
}
