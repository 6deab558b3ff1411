//! Everything that outlives the daemon's process. The logs are the truth, and the catalogue can be rebuilt from them.
//!
//! `docs/store.md` describes the files.

mod batch;
mod blobs;
mod catalogue;
mod feed;
mod fork;
mod format;
mod ledger;
mod log;
mod reserve;
mod search;
mod store;
mod upgrade;

pub use batch::LogBatch;
pub use blobs::{BlobBatch, Blobs};
pub use catalogue::{Catalogue, CatalogueEntry};
pub use feed::{FeedNotice, LogCursor, SessionFeed, SessionFeeds};
pub use ledger::{GroupAccount, Ledger};
pub use log::{Log, LogDamage};
pub use reserve::DiskReserve;
pub use store::{LogFault, Store};
