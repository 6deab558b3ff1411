//! Runs the user's `git` for the host, so that it starts no program that a workspace could have planted.

use std::{
    io::{self, Write},
    path::Path,
    process::{Command, Stdio},
};

use crate::sandbox::find_program;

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
    let kept = ["HOME", "PATH", "XDG_CONFIG_HOME"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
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
