//! What the host has to tell the model or a person, unless it has been told already.

use reasonix_proto::{BlobId, EventKind, event::NoticeKind};

use super::state::Session;
use crate::host_text;

impl Session {
    /// A warning, unless it has been given since a person last wrote.
    pub fn new_warning(&self, text: String) -> Option<EventKind> {
        (!self.warnings.contains(&text)).then_some(EventKind::Warning { text })
    }

    /// The news that `text` now holds on a topic, unless the model knows. An empty text says that nothing
    /// holds any more.
    pub fn news_on_topic(&self, topic: String, digest: BlobId, text: String) -> Option<EventKind> {
        let told = self.prompt.told_digest(&topic);
        let is_news = told.map_or(!text.is_empty(), |told| told != digest);
        is_news.then(|| EventKind::HostNews { text: host_text::news(&topic, text, told.is_some()), topic, digest })
    }

    /// The notice that these files have changed since the model read them.
    pub fn stale_files_notice(&self, files: Vec<String>) -> Option<EventKind> {
        (!files.is_empty()).then(|| EventKind::HostNotice {
            kind: NoticeKind::Stale,
            text: host_text::stale_files(&files),
            files,
        })
    }

    /// The event that tells the model which variables its commands do not get, unless it knows.
    pub fn withheld_variables_event(&self, names: Vec<String>) -> Option<EventKind> {
        (names != self.tally.withheld).then_some(EventKind::VariablesWithheld { names })
    }

    /// The notice that commands no longer get these variables, unless the model knows.
    pub fn lost_variables_notice(&self, names: &[&str]) -> Option<EventKind> {
        let text = host_text::lost_variables(names);
        (!names.is_empty() && text != self.lost_variables_notice).then(|| EventKind::notice(NoticeKind::Lost, text))
    }
}
