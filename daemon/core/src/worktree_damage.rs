//! What a goal's log says that its worktree holds, and how to tell a power cut's damage from somebody's edit.

use std::collections::BTreeMap;

use reasonix_proto::{BlobId, Event, EventKind, change::Version, review::WorktreeState};

use crate::rewind::{changes_of, made_by};

/// The unit in which file systems lose data. Larger blocks are multiples of it.
const SECTOR_BYTES: usize = 512;

/// Each file that has been changed since the worktree was made, by its path there.
#[derive(Debug, Default)]
pub struct LoggedFiles(pub BTreeMap<String, LoggedFile>);

/// What the log has of one file.
#[derive(Debug)]
pub struct LoggedFile {
    /// What the last change left.
    pub latest: LoggedContent,
    /// The contents that it had before.
    pub earlier: Vec<BlobId>,
    /// Whether the last change came after the worktree's last commit.
    pub is_uncommitted: bool,
}

/// What a change left at a path.
#[derive(Debug, PartialEq)]
pub enum LoggedContent {
    /// No file.
    Absent,
    /// A file with this content.
    Kept(Version),
    /// Something that was not recorded.
    Unkept,
}

impl LoggedFiles {
    /// `events` are those of the goal and of its subagents, in the order of their times.
    pub fn of(events: &[Event]) -> Self {
        let mut files = Self::default();
        let mut tip = None;
        for event in events {
            if let EventKind::WorktreeChanged(worktree) = &event.kind {
                if worktree.state != WorktreeState::Ready {
                    files.0.clear();
                }
                if tip.replace(&worktree.tip) != Some(&worktree.tip) {
                    files.0.values_mut().for_each(|file| file.is_uncommitted = false);
                }
            }
            for change in made_by(event) {
                files.note(
                    &change.path,
                    change.before,
                    change.after.map_or(LoggedContent::Absent, LoggedContent::Kept),
                );
            }
            for path in changes_of(event).into_iter().flat_map(|changes| &changes.unkept) {
                files.note(path, None, LoggedContent::Unkept);
            }
        }
        files
    }

    fn note(&mut self, path: &str, before: Option<Version>, latest: LoggedContent) {
        // A file tool may also write outside the worktree.
        if std::path::Path::new(path).has_root() {
            return;
        }
        let mut earlier = self.0.remove(path).map(|file| file.earlier).unwrap_or_default();
        earlier.extend(before.map(|version| version.content));
        self.0.insert(path.into(), LoggedFile { latest, earlier, is_uncommitted: true });
    }
}

/// Whether a power cut could have made `found` of `expected`, where `None` is no file. It can lose a file, the end of
/// one, blocks in one, or the write that replaced an earlier content.
pub fn looks_damaged(found: Option<&[u8]>, expected: Option<&[u8]>, was_earlier: impl Fn(&[u8]) -> bool) -> bool {
    match (found, expected) {
        _ if found == expected => false,
        (None, _) => true,
        (Some(found), _) if was_earlier(found) => true,
        (Some(_), None) => false,
        (Some(found), Some(expected)) => {
            let is_lost_or_same =
                |(found, expected): (&[u8], &[u8])| expected.starts_with(found) || found.iter().all(|byte| *byte == 0);
            found.len() <= expected.len()
                && found.chunks(SECTOR_BYTES).zip(expected.chunks(SECTOR_BYTES)).all(is_lost_or_same)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_power_cut_leaves_is_damage_and_new_content_is_not() {
        let whole = "0123456789".repeat(200);
        let with_hole = [&whole[..512], &"\0".repeat(512), &whole[1024..]].concat();
        let longer = whole.clone() + "more";
        let edited = whole.replacen('5', "x", 1);
        let check = |found: Option<&str>, expected: Option<&str>| {
            looks_damaged(found.map(str::as_bytes), expected.map(str::as_bytes), |bytes| bytes == b"old")
        };
        for found in [None, Some(""), Some(&whole[..700]), Some(&*with_hole), Some("old")] {
            assert!(check(found, Some(&whole)), "{found:?}");
        }
        for found in [&whole, &longer, &edited] {
            assert!(!check(Some(found), Some(&whole)), "{found:?}");
        }
        assert_eq!(
            [None, Some(""), Some("new"), Some("old")].map(|found| check(found, None)),
            [false, false, false, true]
        );
    }
}
