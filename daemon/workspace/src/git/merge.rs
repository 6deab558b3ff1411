//! Merges as git does, renames included, in the object store and never on working files.

use super::{
    process::{GitError, run_for_text},
    repository::Repository,
};

/// What a merge comes to.
#[derive(Debug, Clone)]
pub struct Merged {
    /// The merged files. Those that conflict have git's markers in them.
    pub tree: String,
    /// The files that conflict.
    pub conflicts: Vec<String>,
}

impl Repository {
    /// The id of a commit's tree.
    pub fn tree_of(&self, commit: &str) -> Result<String, GitError> {
        self.ask(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")])
    }

    /// A commit that nothing is to refer to. The same tree and parent always give the same one.
    pub fn scratch_commit(&self, tree: &str, parent: &str) -> Result<String, GitError> {
        let mut git = self.git();
        for role in ["AUTHOR", "COMMITTER"] {
            let facts = [("NAME", "reasonixd"), ("EMAIL", "reasonixd@localhost"), ("DATE", "1000000000 +0000")];
            git.envs(facts.map(|(fact, value)| (format!("GIT_{role}_{fact}"), value)));
        }
        run_for_text(git.args(["commit-tree", "--no-gpg-sign", "-p", parent, "-m", "Files to merge or to check", tree]))
    }

    /// Makes the changes from `base` to its descendant `tip` in the tree `onto`, as a cherry-pick would.
    pub fn merge(&self, onto: &str, base: &str, tip: &str) -> Result<Merged, GitError> {
        // Before 2.40, git cannot be given a merge base, so it is given a history that has the right one.
        let ours = self.scratch_commit(onto, base)?;
        let mut git = self.git();
        // A merge driver may be a script that a model has written, and git's own will do.
        for driver in
            self.config.iter().filter(|entry| entry.key.starts_with("merge.") && entry.key.ends_with(".driver"))
        {
            git.arg(format!("--config-env={}=REASONIXD_DRIVER", driver.key))
                .env("REASONIXD_DRIVER", "git merge-file %A %O %B");
        }
        self.allow_fetching(&mut git);
        let options =
            ["-c", "merge.renormalize=false", "merge-tree", "--write-tree", "--no-messages", "--name-only", "-z"];
        let output = git.args(options).args([&ours, tip]).stdin(std::process::Stdio::null()).output()?;
        let listing = String::from_utf8_lossy(&output.stdout);
        let mut fields = listing.split('\0').filter(|field| !field.is_empty()).map(String::from);
        // Git exits with 1 for conflicts, and for some errors too, which leave no tree.
        match (output.status.code(), fields.next()) {
            (Some(0), Some(tree)) => Ok(Merged { tree, conflicts: Vec::new() }),
            (Some(1), Some(tree)) => {
                // The file that a folder has pushed aside is named after the commit that it is from.
                let own_name =
                    |path: String| [&ours, tip].iter().fold(path, |path, side| path.replace(&format!("~{side}"), ""));
                let conflicts: Vec<String> = fields.map(own_name).collect();
                Ok(Merged {
                    tree,
                    conflicts: if conflicts.is_empty() { vec!["a folder that was split up".into()] } else { conflicts },
                })
            }
            _ => Err(GitError::Failed { stderr: String::from_utf8_lossy(&output.stderr).trim().into() }),
        }
    }

    /// Whether `commit` is `descendant`, or comes before it.
    pub fn is_ancestor(&self, commit: &str, descendant: &str) -> bool {
        self.ask(&["merge-base", "--is-ancestor", commit, descendant]).is_ok()
    }

    /// The files that differ between two commits or trees.
    pub fn changed_paths(&self, from: &str, to: &str) -> Result<Vec<String>, GitError> {
        Ok(super::changes(self, from, to)?.into_iter().map(|change| change.path).collect())
    }
}
