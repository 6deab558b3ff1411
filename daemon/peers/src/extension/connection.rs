//! The state of the link to one running side-car.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use reasonix_base::lock;
use reasonix_extension::{link::RpcLink, wire::SidecarSession};
use tokio_util::sync::CancellationToken;

use super::{payloads::LongPayloads, setup::SidecarSetup, stream_router::StreamRouter};
use crate::channel::PeerChannel;

/// The counts of surfaces start again when a side-car has used this many ids.
const MAX_SURFACE_IDS: usize = 1000;

/// What the host's requests and the side-car's requests both use.
pub(super) struct SidecarConnection {
    pub(super) setup: Arc<SidecarSetup>,
    pub(super) session: SidecarSession,
    pub(super) link: RpcLink,
    /// This copy's own channel, which counts its open forms.
    pub(super) channel: PeerChannel,
    pub(super) payloads: LongPayloads,
    pub(super) streams: StreamRouter,
    /// It is cancelled when the process or the link has ended.
    pub(super) ended: CancellationToken,
    /// How often each surface has been published, by its id.
    published: Mutex<HashMap<String, u64>>,
}

impl SidecarConnection {
    pub(super) fn new(
        setup: Arc<SidecarSetup>,
        session: SidecarSession,
        link: RpcLink,
        ended: CancellationToken,
    ) -> Self {
        Self {
            channel: setup.channel.for_one_peer(),
            setup,
            session,
            link,
            payloads: LongPayloads::default(),
            streams: StreamRouter::default(),
            ended,
            published: Mutex::default(),
        }
    }

    pub(super) fn note_published(&self, surface_id: &str) {
        let mut published = lock(&self.published);
        if published.len() >= MAX_SURFACE_IDS {
            published.clear();
        }
        *published.entry(surface_id.into()).or_default() += 1;
    }

    pub(super) fn times_published(&self, surface_id: &str) -> Option<u64> {
        lock(&self.published).get(surface_id).copied()
    }
}
