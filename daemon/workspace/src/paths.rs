//! Finds a workspace's root, and where the paths that a model gives really lead.

use std::{
    io,
    path::{Component, Path, PathBuf},
};

use reasonix_base::{
    files::{resolve, resolve_with},
    paths::{expand_home, moved, with_forward_slashes},
};
use reasonix_proto::{Code, Problem};
use reasonix_sandbox::{Overlay, WorktreeView};

use crate::layers::visible_at;

/// The folder from which a session's relative paths start.
#[derive(Debug, Clone)]
pub struct Workspace {
    root: PathBuf,
    home: Option<PathBuf>,
    /// How commands see the workspace, if it is a goal's worktree. File tools then see it in the same way.
    worktree: Option<WorktreeView>,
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
    let expanded = folder.to_str().map(|name| expand_home(name, std::env::home_dir().as_deref()));
    let folder = expanded.as_ref().map_or(folder, Path::new);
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
    pub fn new(root: PathBuf, home: Option<PathBuf>, worktree: Option<WorktreeView>) -> Self {
        // The paths in a checkout that contains the home folder are mostly not the project's, and stay what they are.
        let worktree = worktree.filter(|view| !home.as_ref().is_some_and(|home| home.starts_with(&view.checkout)));
        Self { root, home, worktree }
    }

    /// The path at which commands see the workspace's top folder.
    pub fn seen_root(&self) -> &Path {
        self.worktree.as_ref().map_or(&self.root, WorktreeView::seen_root)
    }

    /// The workspace's top folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Resolves `path`, following every link, even one that is its last part.
    pub fn resolve(&self, path: &str) -> io::Result<ResolvedPath> {
        Ok(self.name_path(self.follow_links(&self.absolute(path))?))
    }

    /// Like [`Self::resolve`], but if the last part is a link, the result is the link and not its target.
    pub fn resolve_entry(&self, path: &str) -> io::Result<ResolvedPath> {
        let path = self.absolute(path);
        Ok(self.name_path(match path.parent().zip(path.file_name()) {
            Some((parent, name)) => self.stored_at(&self.nominal(&self.follow_links(parent)?).join(name)),
            None => self.follow_links(&path)?,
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
        let nominal = self.nominal(&real);
        let name = with_forward_slashes(nominal.strip_prefix(&self.root).unwrap_or(&nominal));
        ResolvedPath { name: if name.is_empty() { ".".into() } else { name }, real }
    }

    /// The path that a file would have if the worktree were an ordinary folder. The sandbox policy speaks of such paths.
    pub fn nominal(&self, real: &Path) -> PathBuf {
        let Some(view) = &self.worktree else { return real.into() };
        let in_overlay = |overlay: &Overlay| {
            overlay
                .shared_layers
                .iter()
                .chain([&overlay.own_layer])
                .find_map(|layer| moved(real, layer, &overlay.mount_point))
        };
        view.overlays.iter().find_map(in_overlay).unwrap_or_else(|| view.own_path(real))
    }

    /// The absolute path by which the user's rules know a file. For a file of a worktree, it is in their checkout.
    pub fn as_in_checkout(&self, real: &Path) -> PathBuf {
        let nominal = self.nominal(real);
        self.worktree.as_ref().and_then(|view| moved(&nominal, &self.root, &view.checkout)).unwrap_or(nominal)
    }

    /// Whether a path is in a folder that is shared copy-on-write, which only commands can change.
    pub fn is_in_overlay(&self, real: &Path) -> bool {
        self.overlay_at(&self.nominal(real)).is_some()
    }

    /// The real folders that make up the one at `real`. Only a folder in an overlay has more than one.
    pub fn layers_of(&self, real: &Path) -> Vec<PathBuf> {
        let nominal = self.nominal(real);
        self.overlay_at(&nominal).map_or_else(|| vec![real.into()], |(overlay, inner)| visible_at(overlay, inner))
    }

    /// Whether an entry of one of those folders is the one that commands see, and not covered by another layer.
    pub fn is_uppermost(&self, real: &Path) -> bool {
        self.layers_of(real).first().is_some_and(|top| top == real)
    }

    fn overlay_at<'a>(&self, nominal: &'a Path) -> Option<(&Overlay, &'a Path)> {
        let mut overlays = self.worktree.iter().flat_map(|view| &view.overlays);
        overlays.find_map(|overlay| Some((overlay, nominal.strip_prefix(&overlay.mount_point).ok()?)))
    }

    /// Where the file is stored that commands see at `path`.
    fn stored_at(&self, path: &Path) -> PathBuf {
        let nominal = self.nominal(path);
        match self.overlay_at(&nominal) {
            Some((overlay, inner)) => visible_at(overlay, inner).into_iter().next().unwrap_or_else(|| nominal.clone()),
            None => nominal,
        }
    }

    /// Follows links as a command would, and gives the place where the result is stored.
    fn follow_links(&self, path: &Path) -> io::Result<PathBuf> {
        if self.worktree.is_none() {
            return resolve(path);
        }
        Ok(self.stored_at(&resolve_with(path, &|seen| std::fs::read_link(self.stored_at(seen)).ok())?))
    }

    fn absolute(&self, path: &str) -> PathBuf {
        self.seen_root().join(expand_home(path, self.home.as_deref()))
    }
}
