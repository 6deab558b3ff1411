//! Runs the user's `git` for the host, so that it starts no program that a workspace could have planted.

use std::{
    io,
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use reasonix_base::programs::find_program;

const NO_PROGRAMS: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "protocol.allow=never",
    "gc.auto=0",
    "maintenance.auto=false",
];

/// Git in `folder`, with none of the daemon's environment but what finds the user's config.
pub fn command(folder: &Path) -> Command {
    let program = find_program("git", std::env::var_os("PATH").as_deref()).unwrap_or("/usr/bin/git".into());
    let mut command = Command::new(program);
    let kept = ["HOME", "PATH", "XDG_CONFIG_HOME", "USERPROFILE", "SYSTEMROOT"]
        .into_iter()
        .filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.current_dir(folder).env_clear().envs(kept).envs([("GIT_NO_LAZY_FETCH", "1"), ("GIT_OPTIONAL_LOCKS", "0")]);
    command.args(NO_PROGRAMS.iter().flat_map(|setting| ["-c", setting]));
    command
}

/// Its output, or its complaint as the error.
pub fn run(command: &mut Command, input: &[u8]) -> io::Result<Vec<u8>> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let stdin = child.stdin.take().filter(|_| !input.is_empty());
    let output = std::thread::scope(|scope| {
        stdin.into_iter().for_each(|mut stdin| drop(scope.spawn(move || stdin.write_all(input))));
        child.wait_with_output()
    })?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
    }
}

/// The paths in the index, each with its object's id. Empty where there is no repository.
pub fn index(root: &Path) -> Vec<(String, String)> {
    let listing = root.join(".git").exists().then(|| run(command(root).args(["ls-files", "--stage", "-z"]), b""));
    let entry = |line: &[u8]| {
        let (fields, path) = str::from_utf8(line).ok()?.split_once('\t')?;
        Some((path.to_owned(), fields.split(' ').nth(1)?.to_owned()))
    };
    listing.and_then(Result::ok).unwrap_or_default().split(|byte| *byte == 0).filter_map(entry).collect()
}

/// The content of each object, in one run of git. `None` for one that is gone.
pub fn objects(root: &Path, ids: &[&str]) -> Vec<Option<Vec<u8>>> {
    let fetch = || run(command(root).args(["cat-file", "--batch"]), (ids.join("\n") + "\n").as_bytes());
    let output = (!ids.is_empty()).then(fetch).and_then(Result::ok).unwrap_or_default();
    let mut rest = output.as_slice();
    let mut next = || {
        let (header, after) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
        rest = after;
        let (content, after) =
            rest.split_at_checked(str::from_utf8(header).ok()?.trim().rsplit(' ').next()?.parse().ok()?)?;
        rest = after.get(1..)?;
        Some(content.to_vec())
    };
    ids.iter().map(|_| next()).collect()
}

/// The id that git gives this content in a SHA-1 repository.
pub fn object_id(content: &[u8]) -> String {
    use sha1::Digest;
    let digest = sha1::Sha1::new().chain_update(format!("blob {}\0", content.len())).chain_update(content).finalize();
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Its output as one trimmed text.
pub fn text(command: &mut Command) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&run(command, b"")?).trim().into())
}

/// Like [`command`], for work that converts files. A filter may be a script in the very tree that it
/// converts, so all are switched off but those that are known to be installed programs.
pub fn filtered(repository: &Path) -> Command {
    let configured =
        text(command(repository).args(["config", "-z", "--get-regexp", r"^filter\..*\.(clean|smudge|process)$"]));
    let is_known = |program: &str| {
        let name = program.split(' ').next().unwrap_or_default().trim_matches('"');
        ["git-lfs", "git-crypt"]
            .iter()
            .any(|known| name == *known || name.starts_with('/') && name.ends_with(&format!("/{known}")))
    };
    let (configured, mut git) = (configured.unwrap_or_default(), command(repository));
    let unknown =
        configured.split('\0').filter_map(|entry| entry.split_once('\n')).filter(|(_, program)| !is_known(program));
    let settings = unknown.flat_map(|(key, _)| {
        [(key.to_owned(), ""), (format!("{}.required", key.rsplit_once('.').unwrap_or_default().0), "false")]
    });
    for (nth, (key, value)) in settings.enumerate() {
        git.env(format!("GIT_CONFIG_KEY_{nth}"), key)
            .env(format!("GIT_CONFIG_VALUE_{nth}"), value)
            .env("GIT_CONFIG_COUNT", (nth + 1).to_string());
    }
    git
}

/// A file that differs between two trees. A mode of 0 means that it is not there.
pub struct TreeChange {
    pub path: String,
    pub old_mode: u32,
    pub new_mode: u32,
}

pub fn changes(repository: &Path, from: &str, to: &str) -> io::Result<Vec<TreeChange>> {
    let listing = run(
        command(repository).args(["diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules", from, to]),
        b"",
    )?;
    let fields: Vec<&str> =
        str::from_utf8(&listing).map_err(|_| io::Error::other("a file's name is not UTF-8"))?.split('\0').collect();
    let change = |[facts, path]: &[&str; 2]| {
        let mut modes = facts.trim_start_matches(':').split(' ').map(|mode| u32::from_str_radix(mode, 8).ok());
        Some(TreeChange { path: path.to_string(), old_mode: modes.next()??, new_mode: modes.next()?? })
    };
    Ok(fields.as_chunks().0.iter().filter_map(change).collect())
}

/// A committed file as a checkout would have it, line ends converted.
pub fn checked_out(repository: &Path, commit: &str, path: &str) -> io::Result<Vec<u8>> {
    run(filtered(repository).args(["cat-file", "--filters", &format!("{commit}:{path}")]), b"")
}
