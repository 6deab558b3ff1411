//! Finds the Markdown files that people keep for agents: skills, profiles and commands.

use std::{
    fs,
    path::{Path, PathBuf},
};

use reasonix_base::paths::{expand_home, stamp_at};
use reasonix_config::{Config, Package, ResourceKind, SkillSettings};
use reasonix_proto::socket::Places;
use strum::VariantArray;

use crate::{front_matter::FrontMatterDocument, markdown::read_markdown};

/// The folders, in a workspace or a home folder, in which agents keep a folder for each kind of resource.
const AGENT_FOLDERS: [&str; 4] = [".reasonix", ".agents", ".agent", ".claude"];
/// The file that makes a folder one skill, and has that skill's text.
pub(crate) const SKILL_FILE: &str = "SKILL.md";

/// Where a session looks for resources.
#[derive(Clone, Default, PartialEq)]
pub struct ResourceDirs {
    workspace: Option<PathBuf>,
    /// The user's folders that have a folder for each kind, the one that wins first.
    user_folders: Vec<PathBuf>,
    /// The config's `[skills] paths`.
    extra_skill_folders: Vec<PathBuf>,
    excluded_folders: Vec<PathBuf>,
    /// The names of the skills and profiles that are left out.
    disabled_names: Vec<String>,
    package_paths: Vec<PackagePath>,
    /// How many levels of folders are searched for skills, and in packages.
    depth: usize,
}

/// One resource of a package, or a folder of them.
#[derive(Clone, PartialEq)]
struct PackagePath {
    /// What goes before each resource's name: that of the package, and a colon.
    prefix: String,
    kind: ResourceKind,
    path: PathBuf,
}

/// Who put a resource there. A project's files are not the user's word, so fewer of them may be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ResourceOwner {
    Project,
    /// The user wrote it, or installed its package.
    User,
}

/// A resource that has been found and not yet read.
struct ResourceLocation {
    /// The name that follows from its path.
    name: String,
    path: PathBuf,
    owner: ResourceOwner,
}

/// A resource that has been read.
pub struct ResourceFile {
    /// The name that people and the model call it by.
    pub name: String,
    /// Its front matter and its text, which is never empty.
    pub document: FrontMatterDocument,
    pub(crate) path: PathBuf,
    pub(crate) owner: ResourceOwner,
}

/// A value that changes whenever a skill does, or the places where skills are looked for do.
#[derive(PartialEq)]
pub struct ResourceStamp {
    dirs: ResourceDirs,
    skill_stamps: Vec<(PathBuf, Option<u64>)>,
}

impl ResourceDirs {
    /// The places for a session in `workspace`, whose client has this `home` folder.
    pub fn of(places: &Places, workspace: &Path, home: Option<PathBuf>, config: &Config) -> Self {
        let skills = &config.skills;
        let in_home = home.iter().flat_map(|home| AGENT_FOLDERS.map(|folder| home.join(folder)));
        let absolute = |path: &String| workspace.join(expand_home(path, home.as_deref()));
        Self {
            workspace: Some(workspace.into()),
            user_folders: places.config_folders().rev().map(PathBuf::from).chain(in_home).collect(),
            extra_skill_folders: skills.paths.iter().map(absolute).collect(),
            excluded_folders: skills.excluded_paths.iter().map(absolute).collect(),
            disabled_names: skills.disabled_skills.clone(),
            package_paths: config.packages.iter().flat_map(|package| package_paths(package)).collect(),
            depth: skills.depth(),
        }
    }

    /// The places in one package, and no others.
    pub fn of_package(package: &Package) -> Self {
        Self { package_paths: package_paths(package).collect(), depth: SkillSettings::DEFAULT_DEPTH, ..Self::default() }
    }

    /// Every folder that is looked in, whether or not it exists.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let parents = self.project_folders().chain(self.user_folders.iter().cloned());
        parents
            .flat_map(|parent| ResourceKind::VARIANTS.iter().map(move |kind| parent.join(kind.as_ref())))
            .chain(self.extra_skill_folders.iter().cloned())
            .chain(self.package_paths.iter().map(|packaged| packaged.path.clone()))
    }

    /// The stamp of the skills as they are now. No file is read for it.
    pub fn stamp(&self) -> ResourceStamp {
        let skills = self.locate(ResourceKind::Skill);
        let skill_stamps = skills.iter().map(|skill| (skill.path.clone(), stamp_at(&skill.path))).collect();
        ResourceStamp { dirs: self.clone(), skill_stamps }
    }

    /// The resources of one kind. Of two that have the same name, the one that wins comes first.
    ///
    /// `may_read` says whether a file of the project's, with its links resolved, may be read. A resource that is
    /// disabled, is empty or cannot be read is left out.
    pub fn read_files(&self, kind: ResourceKind, may_read: &dyn Fn(&Path) -> bool) -> Vec<ResourceFile> {
        let allowed = self.locate(kind).into_iter().filter(|found| self.may_use(&found.path, found.owner, may_read));
        allowed.filter_map(|found| self.read_file(kind, found)).collect()
    }

    /// A warning for each skill that is left out because its file cannot be read.
    pub fn unreadable_skills(&self, may_read: &dyn Fn(&Path) -> bool) -> Vec<String> {
        let allowed = self
            .locate(ResourceKind::Skill)
            .into_iter()
            .filter(|found| self.may_use(&found.path, found.owner, may_read));
        allowed
            .filter_map(|found| Some(format!("{}, so that skill is left out", read_markdown(&found.path).err()?)))
            .collect()
    }

    fn read_file(&self, kind: ResourceKind, location: ResourceLocation) -> Option<ResourceFile> {
        let ResourceLocation { mut name, path, owner } = location;
        let document = FrontMatterDocument::parse(&read_markdown(&path).ok()?);
        if document.body.is_empty() {
            return None;
        }
        // A command is always named by its path, and cannot be disabled.
        if kind != ResourceKind::Command {
            if let Some(stated_name) = document.text("name") {
                let package = self.package_paths.iter().find(|packaged| path.starts_with(&packaged.path));
                name = format!("{}{stated_name}", package.map_or("", |packaged| &packaged.prefix));
            }
            if self.disabled_names.contains(&name) {
                return None;
            }
        }
        Some(ResourceFile { name, document, path, owner })
    }

    /// A project's file may be used only if it really is inside the workspace, and `may_read` allows it.
    pub(crate) fn may_use(&self, path: &Path, owner: ResourceOwner, may_read: &dyn Fn(&Path) -> bool) -> bool {
        owner == ResourceOwner::User
            || dunce::canonicalize(path).is_ok_and(|real| self.is_in_workspace(&real) && may_read(&real))
    }

    /// The resources of one kind: the project's, those in the config's `paths`, the user's, and those of packages.
    fn locate(&self, kind: ResourceKind) -> Vec<ResourceLocation> {
        let depth = if kind == ResourceKind::Skill { self.depth } else { SkillSettings::DEFAULT_DEPTH };
        let mut found = Vec::new();
        for parent in self.project_folders() {
            search_folder(&parent.join(kind.as_ref()), "", depth, ResourceOwner::Project, &mut found);
        }
        if kind == ResourceKind::Skill {
            for folder in &self.extra_skill_folders {
                let owner = if self.is_in_workspace(folder) { ResourceOwner::Project } else { ResourceOwner::User };
                search_folder(folder, "", depth, owner, &mut found);
            }
        }
        for parent in &self.user_folders {
            search_folder(&parent.join(kind.as_ref()), "", depth, ResourceOwner::User, &mut found);
        }
        for PackagePath { prefix, path, .. } in self.package_paths.iter().filter(|packaged| packaged.kind == kind) {
            if path.is_file() || path.join(SKILL_FILE).is_file() {
                search_entry(path.clone(), prefix, 1, ResourceOwner::User, &mut found);
            } else {
                search_folder(path, prefix, self.depth, ResourceOwner::User, &mut found);
            }
        }
        found.retain(|resource| !self.excluded_folders.iter().any(|folder| resource.path.starts_with(folder)));
        found
    }

    fn project_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.workspace.iter().flat_map(|workspace| AGENT_FOLDERS.map(|folder| workspace.join(folder)))
    }

    fn is_in_workspace(&self, path: &Path) -> bool {
        self.workspace.as_ref().is_some_and(|workspace| path.starts_with(workspace))
    }
}

fn package_paths(package: &Package) -> impl Iterator<Item = PackagePath> {
    package.resources.iter().map(|resource| PackagePath {
        prefix: format!("{}:", package.name),
        kind: resource.kind,
        path: resource.path.clone(),
    })
}

/// Adds the resources in `folder` to `found`, going `depth` levels down. Each name starts with `prefix`.
fn search_folder(folder: &Path, prefix: &str, depth: usize, owner: ResourceOwner, found: &mut Vec<ResourceLocation>) {
    for path in sorted_entries(folder) {
        search_entry(path, prefix, depth, owner, found);
    }
}

/// A folder with a `SKILL.md` is one resource, and has the folder's name. `git/ship.md` is named `git:ship`.
fn search_entry(path: PathBuf, prefix: &str, depth: usize, owner: ResourceOwner, found: &mut Vec<ResourceLocation>) {
    let name = format!("{prefix}{}", path.file_name().unwrap_or_default().to_string_lossy());
    let skill_file = path.join(SKILL_FILE);
    if skill_file.is_file() {
        found.push(ResourceLocation { name, path: skill_file, owner });
    } else if path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("README.md")) {
        // It describes the folder.
    } else if let Some(name) = name.strip_suffix(".md") {
        found.push(ResourceLocation { name: name.into(), path, owner });
    } else if depth > 1 {
        search_folder(&path, &format!("{name}:"), depth - 1, owner, found);
    }
}

/// The paths in a folder, sorted. A folder that cannot be read has none.
pub(crate) fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_folder::folder_with;

    /// `files` are under `work/`, `config/` and `home/`. `expected` has each resource that is found, as `NAME=BODY`.
    #[track_caller]
    fn check(kind: ResourceKind, files: &[(&str, &str)], expected: &[&str]) {
        let (_folder, root) = folder_with(files);
        let places = Places::under(&root.join("config"));
        let dirs = ResourceDirs::of(&places, &root.join("work"), Some(root.join("home")), &Config::defaults(&places));
        let found = dirs.read_files(kind, &|_| true);
        assert_eq!(
            found.iter().map(|file| format!("{}={}", file.name, file.document.body)).collect::<Vec<_>>(),
            expected
        );
    }

    #[test]
    fn the_projects_come_first_then_the_config_folders_then_those_at_home() {
        let files = [
            ("home/.claude/skills/a.md", "home"),
            ("config/skills/a/SKILL.md", "config"),
            ("work/.claude/skills/a.md", "claude"),
            ("work/.reasonix/skills/a.md", "reasonix"),
            ("work/.reasonix/agents/a.md", "another kind"),
        ];
        check(ResourceKind::Skill, &files, &["a=reasonix", "a=claude", "a=config", "a=home"]);
    }

    #[test]
    fn a_name_follows_from_the_path_and_only_a_command_cannot_state_another() {
        let named = "---\nname: stated\n---\nx";
        check(ResourceKind::Profile, &[("config/agents/a.md", named)], &["stated=x"]);
        let files = [
            ("config/commands/git/ship.md", named),
            ("config/commands/empty.md", "---\ndescription: Nothing\n---\n"),
            ("config/commands/a/b/c/too-deep.md", "x"),
        ];
        check(ResourceKind::Command, &files, &["git:ship=x"]);
    }
}
