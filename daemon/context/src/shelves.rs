//! Finds the Markdown files that people keep for agents: skills, profiles and commands.

use std::{
    fs,
    path::{Path, PathBuf},
};

use reasonix_base::paths::{from_home, stamp_at};
use reasonix_config::{Config, Package, SkillSettings, read_text};
use reasonix_proto::socket::Places;

use crate::front_matter::FrontMatterDocument;

const HOLDERS: [&str; 4] = [".reasonix", ".agents", ".agent", ".claude"];

/// Where a session looks for them.
#[derive(Clone, Default, PartialEq)]
pub struct ResourceDirs {
    root: Option<PathBuf>,
    own: Vec<PathBuf>,
    /// More folders of skills, and those to leave out.
    added: Vec<PathBuf>,
    excluded: Vec<PathBuf>,
    disabled: Vec<String>,
    /// What packages have: each one's prefix, kind and path.
    packaged: Vec<(String, &'static str, PathBuf)>,
    depth: usize,
}

pub struct ResourceFile {
    pub name: String,
    pub file: PathBuf,
    pub document: FrontMatterDocument,
    /// Whether a repository wrote it.
    pub is_projects: bool,
}

/// Changes whenever a skill does.
#[derive(PartialEq)]
pub struct ResourceStamp(ResourceDirs, Vec<(PathBuf, Option<u64>)>);

impl ResourceDirs {
    pub fn of(places: &Places, root: &Path, home: Option<PathBuf>, config: &Config) -> Self {
        let skills = &config.skills;
        let at_home = home.iter().flat_map(|home| HOLDERS.map(|holder| home.join(holder)));
        let place = |path: &String| root.join(from_home(path, home.as_deref()));
        Self {
            root: Some(root.into()),
            own: places.config_folders().rev().map(PathBuf::from).chain(at_home).collect(),
            added: skills.paths.iter().map(place).collect(),
            excluded: skills.excluded_paths.iter().map(place).collect(),
            disabled: skills.disabled_skills.clone(),
            packaged: config.packages.iter().flat_map(|package| Self::of_package(package).packaged).collect(),
            depth: skills.depth(),
        }
    }

    /// Only what one package has.
    pub fn of_package(package: &Package) -> Self {
        let packaged = package.shelves.iter().map(|(kind, path)| (format!("{}:", package.name), *kind, path.clone()));
        Self { packaged: packaged.collect(), depth: SkillSettings::USUAL_DEPTH, ..Self::default() }
    }

    fn is_in_project(&self, path: &Path) -> bool {
        self.root.as_ref().is_some_and(|root| path.starts_with(root))
    }

    /// The files in the folders named `kind`, the one that wins first: each one's name, and whether it is the project's.
    fn find(&self, kind: &str) -> impl Iterator<Item = (String, PathBuf, bool)> {
        let is_skill = kind == "skills";
        let projects =
            self.root.iter().flat_map(move |root| HOLDERS.map(|holder| (root.join(holder).join(kind), true)));
        let added =
            self.added.iter().filter(move |_| is_skill).map(|folder| (folder.clone(), self.is_in_project(folder)));
        let own = self.own.iter().map(move |folder| (folder.join(kind), false));
        let within = move |(folder, is_projects): (PathBuf, bool)| {
            let found = files(&folder, "", if is_skill { self.depth } else { SkillSettings::USUAL_DEPTH });
            found.into_iter().map(move |(name, file)| (name, file, is_projects))
        };
        let packaged =
            self.packaged.iter().filter(move |(_, its_kind, _)| *its_kind == kind).flat_map(|(prefix, _, path)| {
                let is_one = path.is_file() || path.join("SKILL.md").is_file();
                let found = if is_one { named(path.clone(), prefix, 1) } else { files(path, prefix, self.depth) };
                found.into_iter().map(|(name, file)| (name, file, false))
            });
        let found = projects.chain(added).chain(own).flat_map(within).chain(packaged);
        found.filter(|(_, file, _)| !self.excluded.iter().any(|folder| file.starts_with(folder)))
    }

    /// Every folder that is looked in.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let holders =
            self.root.iter().flat_map(|root| HOLDERS.map(|holder| root.join(holder))).chain(self.own.iter().cloned());
        let usual = holders.flat_map(|holder| ["skills", "agents", "commands"].map(|kind| holder.join(kind)));
        usual.chain(self.added.iter().cloned()).chain(self.packaged.iter().map(|(.., path)| path.clone()))
    }

    pub fn stamp(&self) -> ResourceStamp {
        let stamp = |(_, file, _): (_, PathBuf, _)| {
            let stamp = stamp_at(&file);
            (file, stamp)
        };
        ResourceStamp(self.clone(), self.find("skills").map(stamp).collect())
    }

    /// Whether a file of the project's may be read. `may_read` judges it with its links resolved.
    pub(super) fn admits(&self, file: &Path, may_read: &dyn Fn(&Path) -> bool) -> bool {
        dunce::canonicalize(file).is_ok_and(|real| self.is_in_project(&real) && may_read(&real))
    }

    pub fn read(&self, kind: &str, may_read: &dyn Fn(&Path) -> bool) -> Vec<ResourceFile> {
        let read = |(name, file, is_projects): (String, PathBuf, bool)| {
            let text = (!is_projects || self.admits(&file, may_read)).then(|| read_text(&file).ok())??;
            let document = FrontMatterDocument::parse(&text);
            let prefix =
                self.packaged.iter().find(|(.., path)| file.starts_with(path)).map_or("", |(prefix, ..)| prefix);
            let name =
                document.text("name").filter(|_| kind != "commands").map_or(name, |own| format!("{prefix}{own}"));
            let is_wanted = !document.body.is_empty() && (kind == "commands" || !self.disabled.contains(&name));
            is_wanted.then_some(ResourceFile { name, file, document, is_projects })
        };
        self.find(kind).filter_map(read).collect()
    }
}

fn files(folder: &Path, prefix: &str, depth: usize) -> Vec<(String, PathBuf)> {
    entries(folder).into_iter().flat_map(|path| named(path, prefix, depth)).collect()
}

/// `git/ship.md` is named `git:ship`, and a folder with a `SKILL.md` by its own name.
fn named(path: PathBuf, prefix: &str, depth: usize) -> Vec<(String, PathBuf)> {
    let name = format!("{prefix}{}", path.file_name().unwrap_or_default().to_string_lossy());
    match (name.strip_suffix(".md"), path.join("SKILL.md")) {
        (_, skill) if skill.is_file() => vec![(name, skill)],
        (Some(name), _) => vec![(name.into(), path)],
        _ if depth > 1 => files(&path, &format!("{name}:"), depth - 1),
        _ => Vec::new(),
    }
}

/// In order. A folder that cannot be read has none.
pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
