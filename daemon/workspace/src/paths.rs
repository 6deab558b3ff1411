//! Finds a workspace's root, and where the paths that a model gives really lead.

use std::{
    io,
    path::{Component, Path, PathBuf},
};

use reasonix_base::{
    files::resolve,
    paths::{expand_home, with_forward_slashes},
};
use reasonix_proto::{Code, Problem};

/// The folder from which a session's relative paths start.
#[derive(Debug, Clone)]
pub struct Workspace {
    root: PathBuf,
    home: Option<PathBuf>,
}

/// Where a path that the model gave really leads.
#[derive(Debug, Clone)]
pub struct ResolvedPath {
    /// The absolute path, with no link and no `..` in it. It may not exist.
    pub real: PathBuf,
    /// The path as the model and the rules see it: with `/`, and relative to the workspace if it is inside.
    pub name: String,
}

/// The workspace of a client that runs in `folder`: its git top level, or else the folder itself.
pub fn root_for(folder: &Path) -> Result<PathBuf, Problem> {
    let unusable = |cause: &str| {
        let message = format!("the workspace {} {cause}", folder.display());
        Problem::new(Code::InvalidParams, message, "Give the absolute path of a folder that exists.")
    };
    if !folder.is_absolute() {
        return Err(unusable("is not an absolute path"));
    }
    let real = dunce::canonicalize(folder).map_err(|error| unusable(&format!("cannot be used: {error}")))?;
    if !real.is_dir() || real.to_str().is_none() {
        return Err(unusable("is not a folder with a UTF-8 name"));
    }
    // In a worktree or a submodule, `.git` is a file.
    let is_top_level = |folder: &&Path| folder.join(".git/HEAD").exists() || folder.join(".git").is_file();
    Ok(real.ancestors().find(is_top_level).unwrap_or(&real).into())
}

impl Workspace {
    /// A workspace at `root`, which must have no links in it. `home` is what `~/` stands for.
    pub fn new(root: PathBuf, home: Option<PathBuf>) -> Self {
        Self { root, home }
    }

    /// The workspace's top folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Resolves `path`, following every link, even one that is its last part.
    pub fn resolve(&self, path: &str) -> io::Result<ResolvedPath> {
        Ok(self.name_path(resolve(&self.absolute(path))?))
    }

    /// Like [`Self::resolve`], but if the last part is a link, the result is the link and not its target.
    pub fn resolve_entry(&self, path: &str) -> io::Result<ResolvedPath> {
        let path = self.absolute(path);
        Ok(self.name_path(match path.parent().zip(path.file_name()) {
            Some((parent, name)) => resolve(parent)?.join(name),
            None => resolve(&path)?,
        }))
    }

    /// The [name](ResolvedPath::name) that `path` has if `..` is worked out and no link is followed.
    pub fn name_as_written(&self, path: &str) -> String {
        let mut normalized = PathBuf::new();
        for part in self.absolute(path).components() {
            if part == Component::ParentDir {
                normalized.pop();
            } else {
                normalized.push(part);
            }
        }
        self.name_path(normalized).name
    }

    /// Gives a path that is resolved already its name in this workspace.
    pub fn name_path(&self, real: PathBuf) -> ResolvedPath {
        let name = with_forward_slashes(real.strip_prefix(&self.root).unwrap_or(&real));
        ResolvedPath { name: if name.is_empty() { ".".into() } else { name }, real }
    }

    fn absolute(&self, path: &str) -> PathBuf {
        self.root.join(expand_home(path, self.home.as_deref()))
    }
}
