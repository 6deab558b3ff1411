//! Git LFS and git-crypt, in a worktree and in place.

use crate::Project;

fn large_file_project() -> Project {
    let project = Project::with_files(&[("small.bin", "tiny\n")]);
    project.run("git init -qb main; git lfs install; git lfs track '*.bin'");
    project.home.commit_all();
    project
}

#[test]
fn large_files_have_their_content_and_new_ones_are_stored() {
    let project = large_file_project();
    let command = "cat small.bin; seq 5000 > small.bin; git lfs track '*.dat' > /dev/null; echo new > a.dat; git stash -qu; git stash pop -q; git status --short";
    let (_, output) = project.goal("", command, &["--worktree"]);
    assert_eq!(output, "tiny\n M .gitattributes\n M small.bin\n?? a.dat\n[exit 0]");
    assert!(project.home.git(&["show", "rx/1:a.dat"]).contains("oid sha256:"));
    project.home.ok(&["goal", "apply", "1"]);
    assert_eq!((project.home.read("a.dat").as_str(), project.home.read("small.bin").lines().count()), ("new\n", 5000));
    project.run("git lfs fsck rx/1");
}

#[test]
fn git_status_works_on_large_files_in_place() {
    let project = large_file_project();
    let (_, output) = project.goal("", "echo tidy > small.bin; git status --short; git diff --numstat", &[]);
    assert_eq!(output, " M small.bin\n1\t1\tsmall.bin\n[exit 0]");
}

#[test]
fn an_unlocked_git_crypt_shows_plain_text_and_stores_cipher_text() {
    let project = Project::with_files(&[
        (".gitattributes", "*.key filter=git-crypt diff=git-crypt\n"),
        ("a.key", "plain text of some length\n"),
    ]);
    project.run("git init -qb main; git-crypt init");
    project.home.commit_all();
    assert_eq!(project.run("\"$RX\" goal add true --worktree --at +1h 2>&1 | grep -c uncommitted || true"), "0\n");
    for flags in [&["--worktree"][..], &[]] {
        let (_, output) =
            project.goal("", "cat a.key; echo more >> a.key; git status --short; git diff | tail -1", flags);
        assert_eq!(output, "plain text of some length\n M a.key\n+more\n[exit 0]");
    }
    assert_eq!(project.run("git checkout -q a.key; git cat-file blob rx/2:a.key | head -c 9 | tail -c 8"), "GITCRYPT");
    project.home.ok(&["goal", "apply", "2"]);
    assert_eq!(project.home.read("a.key"), "plain text of some length\nmore\n");
}
