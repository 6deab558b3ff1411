//! Runs the user's `git` for the host, so that it starts no program that a workspace could have planted.

use std::{
    collections::HashMap,
    io,
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use reasonix_base::programs::find_program;
use sha1::{Digest, Sha1};

/// Settings that keep git from starting hooks, monitors, transports and maintenance.
const START_NO_PROGRAMS: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "protocol.allow=never",
    "gc.auto=0",
    "maintenance.auto=false",
];
/// The daemon's variables that git needs to run and to find the user's config.
const INHERITED_VARIABLES: [&str; 5] = ["HOME", "PATH", "XDG_CONFIG_HOME", "USERPROFILE", "SYSTEMROOT"];
/// The filters that may run, because they are installed programs and not scripts of a repository.
const KNOWN_FILTERS: [&str; 2] = ["git-lfs", "git-crypt"];

/// Why a run of git gave no result.
#[derive(Debug, thiserror::Error)]
pub enum GitError {
    /// Git could not be started, or its output could not be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Git exited with a failure.
    #[error("{stderr}")]
    Failed {
        /// What git said of it, which may be nothing.
        stderr: String,
    },
    /// Git listed a file that we cannot name.
    #[error("a file's name is not UTF-8")]
    NameNotUtf8,
}

impl From<GitError> for io::Error {
    fn from(error: GitError) -> Self {
        match error {
            GitError::Io(error) => error,
            other => Self::other(other),
        }
    }
}

/// Git in `folder`, set to start no other program. Use [`filtered`] for work that reads or writes working files.
pub fn command(folder: &Path) -> Command {
    let program = find_program("git", std::env::var_os("PATH").as_deref()).unwrap_or("/usr/bin/git".into());
    let inherited = INHERITED_VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    let mut git = Command::new(program);
    git.current_dir(folder).env_clear().envs(inherited).envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_OPTIONAL_LOCKS", "0")]);
    git.args(START_NO_PROGRAMS.iter().flat_map(|setting| ["-c", setting]));
    git
}

/// Like [`command`], with every filter but Git LFS and git-crypt switched off.
///
/// A filter may be a script in the very tree that it converts, which a model could have written.
pub fn filtered(repository: &Path) -> Command {
    let listing = ["config", "-z", "--get-regexp", r"^filter\..*\.(clean|smudge|process)$"];
    let configured = run_for_text(command(repository).args(listing)).unwrap_or_default();
    let filters = configured.split('\0').filter_map(|entry| entry.split_once('\n'));
    let overrides = filters.filter(|(_, command_line)| !is_known_filter(command_line)).flat_map(|(key, _)| {
        let (filter, _) = key.rsplit_once('.').unwrap_or_default();
        [(key.to_owned(), ""), (format!("{filter}.required"), "false")]
    });
    let mut git = command(repository);
    for (nth, (key, value)) in overrides.enumerate() {
        git.env(format!("GIT_CONFIG_KEY_{nth}"), key)
            .env(format!("GIT_CONFIG_VALUE_{nth}"), value)
            .env("GIT_CONFIG_COUNT", (nth + 1).to_string());
    }
    git
}

fn is_known_filter(command_line: &str) -> bool {
    let program = command_line.split(' ').next().unwrap_or_default().trim_matches('"');
    KNOWN_FILTERS
        .iter()
        .any(|known| program == *known || program.starts_with('/') && program.ends_with(&format!("/{known}")))
}

/// Runs git with `input` on its stdin, and returns its stdout.
pub fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, GitError> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let output = std::thread::scope(|scope| {
        // Git may fill its output pipe before it has read all of its input, so another thread writes that.
        if !input.is_empty()
            && let Some(mut stdin) = child.stdin.take()
        {
            scope.spawn(move || stdin.write_all(input));
        }
        child.wait_with_output()
    })?;
    if !output.status.success() {
        return Err(GitError::Failed { stderr: String::from_utf8_lossy(&output.stderr).trim().into() });
    }
    Ok(output.stdout)
}

/// Runs git with no input, and returns its stdout as trimmed text.
pub(crate) fn run_for_text(command: &mut Command) -> Result<String, GitError> {
    Ok(String::from_utf8_lossy(&run(command, b"")?).trim().into())
}

/// The id of each file's object in the index, by the file's path. Empty where there is no repository.
pub(crate) fn index(root: &Path) -> HashMap<String, String> {
    if !root.join(".git").exists() {
        return HashMap::new();
    }
    let listing = run(command(root).args(["ls-files", "--stage", "-z"]), b"").unwrap_or_default();
    // Each line reads `MODE ID STAGE\tPATH`.
    let parse = |line: &[u8]| {
        let (fields, path) = str::from_utf8(line).ok()?.split_once('\t')?;
        Some((path.to_owned(), fields.split(' ').nth(1)?.to_owned()))
    };
    listing.split(|byte| *byte == 0).filter_map(parse).collect()
}

/// The content of each object, from one run of git. `None` for an object that is gone.
pub(crate) fn objects(root: &Path, ids: &[&str]) -> Vec<Option<Vec<u8>>> {
    let output = cat_file(root, "--batch", ids);
    let mut rest = output.as_slice();
    let mut next_object = || {
        let (header, after_header) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
        rest = after_header;
        let (content, after_content) = rest.split_at_checked(size_in_header(header)?.try_into().ok()?)?;
        rest = after_content.get(1..)?;
        Some(content.to_vec())
    };
    ids.iter().map(|_| next_object()).collect()
}

/// The size of each object, from one run of git. `None` for an object that is gone.
pub(crate) fn object_sizes(root: &Path, ids: &[&str]) -> Vec<Option<u64>> {
    let output = cat_file(root, "--batch-check", ids);
    let mut headers = output.split(|byte| *byte == b'\n');
    ids.iter().map(|_| size_in_header(headers.next()?)).collect()
}

/// The output is empty if git fails.
fn cat_file(root: &Path, mode: &str, ids: &[&str]) -> Vec<u8> {
    if ids.is_empty() {
        return Vec::new();
    }
    run(command(root).args(["cat-file", mode]), (ids.join("\n") + "\n").as_bytes()).unwrap_or_default()
}

/// Reads `ID TYPE SIZE`. `None` for `ID missing`.
fn size_in_header(header: &[u8]) -> Option<u64> {
    str::from_utf8(header).ok()?.trim().rsplit(' ').next()?.parse().ok()
}

/// The id that git gives this content in a SHA-1 repository.
pub(crate) fn object_id(content: &[u8]) -> String {
    let digest = Sha1::new().chain_update(format!("blob {}\0", content.len())).chain_update(content).finalize();
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Whether this is the id of all zeros, which git gives the side of a change on which the file does not exist.
pub(crate) fn is_null_id(id: &str) -> bool {
    id.bytes().all(|digit| digit == b'0')
}

/// A file that differs between two trees. A mode is `None` where the file does not exist.
pub(crate) struct TreeChange {
    pub(crate) path: String,
    pub(crate) old_mode: Option<u32>,
    pub(crate) new_mode: Option<u32>,
    pub(crate) old_id: String,
    pub(crate) new_id: String,
}

/// The files that differ between two commits or trees. Submodules are left out.
pub(crate) fn changes(repository: &Path, from: &str, to: &str) -> Result<Vec<TreeChange>, GitError> {
    let arguments = ["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules", from, to];
    let listing = run(command(repository).args(arguments), b"")?;
    let fields: Vec<&str> = str::from_utf8(&listing).map_err(|_| GitError::NameNotUtf8)?.split('\0').collect();
    // Each change has two fields: `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`, and the path.
    let parse = |[details, path]: &[&str; 2]| {
        let mut details = details.trim_start_matches(':').split(' ');
        let parse_mode = |octal| u32::from_str_radix(octal, 8).ok().filter(|mode| *mode != 0);
        Some(TreeChange {
            path: path.to_string(),
            old_mode: parse_mode(details.next()?),
            new_mode: parse_mode(details.next()?),
            old_id: details.next()?.into(),
            new_id: details.next()?.into(),
        })
    };
    Ok(fields.as_chunks().0.iter().filter_map(parse).collect())
}

/// A committed file as a checkout would have it, with its line ends converted.
pub(crate) fn checked_out(repository: &Path, commit: &str, path: &str) -> Result<Vec<u8>, GitError> {
    run(filtered(repository).args(["cat-file", "--filters", &format!("{commit}:{path}")]), b"")
}
