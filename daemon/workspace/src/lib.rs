//! A session's folder, and the files in it.

pub mod diff;
pub mod git;
pub mod image;
pub mod merge;
pub mod restore;
mod site;
mod text;
mod tracker;
pub mod worktree;

use std::{
    io,
    path::{Component, Path, PathBuf},
};

use reasonix_base::{files::resolve, paths::slashed};
use reasonix_proto::{Code, Problem};
pub use site::{OpenWorkspaces, WorkspaceState, WriteLock};
pub use text::SourceText;
pub use tracker::MAX_FILE_BYTES;

#[derive(Debug, Clone)]
pub struct Workspace {
    root: PathBuf,
    home: Option<PathBuf>,
}

/// Where a path that the model gave really leads.
#[derive(Debug, Clone)]
pub struct ResolvedPath {
    /// Absolute, with no link and no `..` in it. It may not exist.
    pub real: PathBuf,
    /// Relative to the workspace when inside it.
    pub name: String,
}

/// The workspace of a client in `folder`: its git top level, else the folder itself.
pub fn root_for(folder: &Path) -> Result<PathBuf, Problem> {
    let bad = |cause: &str| {
        let message = format!("the workspace {} {cause}", folder.display());
        Problem::new(Code::InvalidParams, message, "Give the absolute path of a folder that exists.")
    };
    if !folder.is_absolute() {
        return Err(bad("is not an absolute path"));
    }
    let real = dunce::canonicalize(folder).map_err(|error| bad(&format!("cannot be used: {error}")))?;
    if !real.is_dir() || real.to_str().is_none() {
        return Err(bad("is not a folder with a UTF-8 name"));
    }
    // A worktree or a submodule has a file where a repository has a folder.
    let is_top = |folder: &&Path| folder.join(".git/HEAD").exists() || folder.join(".git").is_file();
    Ok(real.ancestors().find(is_top).unwrap_or(&real).into())
}

impl Workspace {
    pub fn new(root: PathBuf, home: Option<PathBuf>) -> Self {
        Self { root, home }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Follows every link, the last part's too.
    pub fn locate(&self, path: &str) -> io::Result<ResolvedPath> {
        Ok(self.place(resolve(&self.absolute(path))?))
    }

    /// Like [`Self::locate`], but a link in the last part is itself the place.
    pub fn locate_entry(&self, path: &str) -> io::Result<ResolvedPath> {
        let path = self.absolute(path);
        Ok(self.place(match path.parent().zip(path.file_name()) {
            Some((parent, name)) => resolve(parent)?.join(name),
            None => resolve(&path)?,
        }))
    }

    /// A path's name before links are followed.
    pub fn as_written(&self, path: &str) -> String {
        let mut plain = PathBuf::new();
        for part in self.absolute(path).components() {
            if part == Component::ParentDir {
                plain.pop();
            } else {
                plain.push(part);
            }
        }
        self.place(plain).name
    }

    pub fn place(&self, real: PathBuf) -> ResolvedPath {
        let name = slashed(real.strip_prefix(&self.root).unwrap_or(&real));
        ResolvedPath { name: if name.is_empty() { ".".into() } else { name }, real }
    }

    fn absolute(&self, path: &str) -> PathBuf {
        self.root.join(reasonix_base::paths::from_home(path, self.home.as_deref()))
    }
}
