//! An installed extension, as `rx ext` prints it.

use reasonix_proto::peer::InstalledExtension;

use super::{
    BOLD, DIM, RED,
    text::{one_line, path},
};

pub fn describe(extension: &InstalledExtension) -> String {
    let InstalledExtension { name, version, description, root, enabled, problem, adds, .. } = extension;
    let state = if *enabled { "" } else { " (disabled)" };
    let mut lines = vec![format!(
        "{BOLD}{}{BOLD:#} {}{state}  {DIM}{}{DIM:#}",
        one_line(name, 64),
        one_line(version, 40),
        path(root)
    )];
    lines.extend((!description.is_empty()).then(|| format!("  {}", one_line(description, 300))));
    lines.extend(problem.iter().map(|why| format!("  {RED}problem{RED:#}     {}", one_line(why, 1000))));
    lines.extend(
        adds.iter().map(|(kind, names)| format!("  {DIM}{kind:<12}{DIM:#}{}", one_line(&names.join(", "), 1000))),
    );
    lines.join("\n")
}
