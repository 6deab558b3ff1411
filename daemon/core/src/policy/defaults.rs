//! The `ask` rules that hold unless one of the user's `allow` rules covers the call.

use std::sync::LazyLock;

use super::rule::Rule;

/// Calls whose effects other people can see, or that nobody can undo.
pub(super) const DEFAULT_ASK: &[&str] = &[
    "Bash(git push:*)",
    "Bash(git reset*--hard*)",
    "Bash(git clean:*)",
    "Bash(git send-email:*)",
    "Bash(cargo publish:*)",
    "Bash(cargo yank:*)",
    "Bash(npm publish:*)",
    "Bash(npm unpublish:*)",
    "Bash(pnpm publish:*)",
    "Bash(yarn publish:*)",
    "Bash(yarn npm publish:*)",
    "Bash(bun publish:*)",
    "Bash(twine upload:*)",
    "Bash(python* twine upload:*)",
    "Bash(uv publish:*)",
    "Bash(poetry publish:*)",
    "Bash(gem push:*)",
    "Bash(mvn deploy:*)",
    "Bash(dotnet nuget push:*)",
    "Bash(docker push:*)",
    "Bash(podman push:*)",
    "Bash(gh pr create:*)",
    "Bash(gh pr merge:*)",
    "Bash(gh pr comment:*)",
    "Bash(gh issue create:*)",
    "Bash(gh issue comment:*)",
    "Bash(gh release create:*)",
    "Bash(gh repo delete:*)",
    // This file holds the project's own rules.
    "Edit(reasonix.toml)",
];

/// [`DEFAULT_ASK`], parsed.
pub(super) static DEFAULT_ASK_RULES: LazyLock<Vec<Rule>> =
    LazyLock::new(|| DEFAULT_ASK.iter().filter_map(|rule| rule.parse().ok()).collect());
