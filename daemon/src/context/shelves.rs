//! Finds the Markdown files that people keep for agents: skills, profiles and commands.

use std::{
    fs,
    path::{Path, PathBuf},
};

use reasonix_proto::socket::Places;

use super::front_matter::Document;
use crate::config::read_text;

const HOLDERS: [&str; 4] = [".reasonix", ".agents", ".agent", ".claude"];
const MAX_DEPTH: usize = 3;

/// Where a session looks for them.
pub struct Shelves {
    root: PathBuf,
    own: Vec<PathBuf>,
}

pub struct Shelved {
    pub name: String,
    pub document: Document,
    /// Whether a repository wrote it.
    pub is_projects: bool,
}

impl Shelves {
    pub fn of(places: &Places, root: &Path, home: Option<PathBuf>) -> Self {
        let at_home = home.into_iter().flat_map(|home| HOLDERS.map(|holder| home.join(holder)));
        Self { root: root.into(), own: places.config_folders().rev().map(PathBuf::from).chain(at_home).collect() }
    }

    /// What is in the folders named `kind`, the one that wins first. `may_read` judges the project's files, with their links resolved.
    pub fn read(&self, kind: &str, may_read: &dyn Fn(&Path) -> bool) -> Vec<Shelved> {
        let projects = HOLDERS.iter().map(|holder| (self.root.join(holder), true));
        let mut found = Vec::new();
        for (folder, is_projects) in projects.chain(self.own.iter().map(|folder| (folder.clone(), false))) {
            for (name, file) in files(&folder.join(kind), "", MAX_DEPTH) {
                let is_allowed = !is_projects
                    || file.canonicalize().is_ok_and(|real| real.starts_with(&self.root) && may_read(&real));
                let document =
                    Document::parse(&is_allowed.then(|| read_text(&file).ok()).flatten().unwrap_or_default());
                let name = document.text("name").filter(|_| kind != "commands").unwrap_or(name);
                found.extend((!document.body.is_empty()).then_some(Shelved { name, document, is_projects }));
            }
        }
        found
    }
}

/// `git/ship.md` is named `git:ship`, and a folder with a `SKILL.md` by its own name.
fn files(folder: &Path, prefix: &str, depth: usize) -> Vec<(String, PathBuf)> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    let within = |path: PathBuf| {
        let name = format!("{prefix}{}", path.file_name().unwrap_or_default().to_string_lossy());
        match (name.strip_suffix(".md"), path.join("SKILL.md")) {
            (_, skill) if skill.is_file() => vec![(name, skill)],
            (Some(name), _) => vec![(name.into(), path)],
            _ if depth > 1 => files(&path, &format!("{name}:"), depth - 1),
            _ => Vec::new(),
        }
    };
    paths.into_iter().flat_map(within).collect()
}
