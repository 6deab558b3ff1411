//! Leads confined programs to the temp folder that they may write.

use std::path::Path;

use reasonix_proto::{Environment, authority::Confinement};

/// Has programs under `sandbox` keep their temporary files in `temp`, and returns the path at which they see that folder.
pub fn point_at_temp<'a>(env: &mut Environment, sandbox: Confinement, temp: &'a Path) -> &'a Path {
    let seen = if sandbox == Confinement::Bubblewrap { Path::new("/tmp") } else { temp };
    env.extend(["TMPDIR", "TMP", "TEMP"].map(|name| (name.into(), seen.to_string_lossy().into())));
    if sandbox == Confinement::Seatbelt {
        // On macOS, git, make and cc start through xcrun, which ignores `TMPDIR`. Its cache says which programs those
        // names stand for, so commands must not write the user's.
        let caches = [("xcrun_db", "xcrun_db"), ("CLANG_MODULE_CACHE_PATH", "clang-modules")];
        env.extend(caches.map(|(variable, name)| (variable.into(), seen.join(name).to_string_lossy().into())));
    }
    seen
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn on_macos_xcrun_gets_a_cache_of_the_sessions_own() {
        let mut env = Environment::new();
        point_at_temp(&mut env, Confinement::Seatbelt, Path::new("/own"));
        assert_eq!([&env["TMPDIR"], &env["xcrun_db"]], ["/own", "/own/xcrun_db"]);
    }
}
