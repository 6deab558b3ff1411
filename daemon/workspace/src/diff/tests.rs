//! Both kinds of diff, on the same changes.

use std::{fs, path::Path};

use reasonix_core::ChangedFiles;
use reasonix_proto::{
    change::Version,
    method::GoalDiff,
    review::{Diff, Worktree, WorktreeState},
    socket::Places,
};
use reasonix_store::Blobs;

use super::{of_checkpoints, of_worktree};
use crate::{git, git::RepositoryAccess};

/// Git quotes this name, and it has a space in the middle.
const NAME: &str = "é b";

/// Changes a file from `before` to `after`, where `None` is no file, both in a worktree and as a checkpoint.
///
/// Each readable diff must end with `expected_end`, each diff must count `expected_lines`, and each exact diff must
/// apply.
#[track_caller]
fn check(before: Option<&[u8]>, after: Option<&[u8]>, expected_end: &str, expected_lines: Option<(usize, usize)>) {
    let scratch = tempfile::tempdir().unwrap();
    let [repository, checkout, blob_folder] = ["repository", "worktree", "blobs"].map(|name| scratch.path().join(name));
    let git = |arguments: &[&str], input: &str| git::run(git::command(&repository).args(arguments), input.as_bytes());
    fs::create_dir(&repository).unwrap();
    fs::create_dir(&blob_folder).unwrap();
    set_file(&repository, before);
    git(&["init", "--initial-branch=main"], "").unwrap();
    git(&["add", "--all"], "").unwrap();
    git(&["-c", "user.name=a", "-c", "user.email=a@a", "commit", "--no-gpg-sign", "--allow-empty", "-m."], "").unwrap();
    git(&["worktree", "add", "../worktree"], "").unwrap();
    let worktree = Worktree {
        path: checkout.clone(),
        branch: "worktree".into(),
        git_dir: repository.join(".git/worktrees/worktree"),
        base: "main".into(),
        tip: "main".into(),
        applied: "main".into(),
        state: WorktreeState::Ready,
        uncommitted: None,
        ignored: Vec::new(),
        first_attempt: None,
        landed: None,
    };
    let places = Places::under(&scratch.path().join("home")).into();
    let access =
        RepositoryAccess { checkout: repository.clone(), env: Default::default(), places, sandbox: Default::default() };
    let opened = access.open().unwrap();
    set_file(&checkout, after);

    let blobs = Blobs::new(blob_folder);
    let version = |bytes| Version { content: blobs.put(bytes).unwrap(), mode: 0o100_644 };
    let mut changed = ChangedFiles::default();
    changed.kept.insert(NAME.into(), (before.map(version), after.map(version)));

    let patches = |request: GoalDiff| {
        let diffs = [of_worktree(&opened, &worktree, &request).unwrap(), of_checkpoints(&changed, &blobs, &request)];
        diffs.map(|Diff { files, patch, .. }| {
            assert_eq!(
                files.iter().map(|file| (&*file.path, file.lines)).collect::<Vec<_>>(),
                [(NAME, expected_lines)]
            );
            patch.unwrap()
        })
    };
    for readable in patches(GoalDiff::default()) {
        assert!(readable.ends_with(expected_end), "{readable}");
    }
    for exact in patches(GoalDiff { exact: true, ..GoalDiff::default() }) {
        set_file(&repository, before);
        git(&["apply"], &exact).expect(&exact);
        assert_eq!(fs::read(repository.join(NAME)).ok().as_deref(), after, "{exact}");
    }
}

fn set_file(folder: &Path, content: Option<&[u8]>) {
    let _ = fs::remove_file(folder.join(NAME));
    if let Some(bytes) = content {
        fs::write(folder.join(NAME), bytes).unwrap();
    }
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn gbk(text: &str) -> Vec<u8> {
    encoding_rs::GBK.encode(text).0.into()
}

#[test]
fn text_in_any_encoding_is_shown_decoded_and_still_applies() {
    check(Some(&utf16("a\r\né\r\n")), Some(&utf16("a\r\n中\r\n")), "@@\n a\r\n-é\r\n+中\r\n", Some((1, 1)));
    check(Some(b"caf\xE9 cr\xE8me\n"), Some(b"caf\xE9 cr\xE8me\nth\xE9\n"), "@@\n café crème\n+thé\n", Some((1, 0)));
    let [old, new] = ["// 这是一个中文注释，用来测试编码\n", "// 这是一个中文注释，用来检查编码\n"];
    check(Some(&gbk(old)), Some(&gbk(new)), &format!("@@\n-{old}+{new}"), Some((1, 1)));
}

#[test]
fn such_a_file_can_be_added_and_deleted() {
    check(None, Some(&utf16("a\nb\n")), "\n@@ -0,0 +1,2 @@\n+a\n+b\n", Some((2, 0)));
    check(Some(&utf16("a\n")), None, "\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n", Some((0, 1)));
}

#[test]
fn a_change_of_nothing_but_the_encoding_is_not_hidden() {
    check(Some(&utf16("a\n")), Some(b"a\n"), " differ only in encoding\n", Some((0, 0)));
    check(Some(b"a\n"), Some(b"\xEF\xBB\xBFa\n"), "@@\n-a\n+\u{feff}a\n", Some((1, 1)));
}

#[test]
fn a_binary_file_has_no_lines_and_still_applies() {
    check(Some(b"\0\x01"), Some(b"\0\x02"), "\n", None);
}
