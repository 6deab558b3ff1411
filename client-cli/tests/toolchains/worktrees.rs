//! With no set-up, a worktree goal's check tests the goal's own code, and the goal can install a package.

use crate::Project;

const PYPROJECT: &str = "[project]\nname = \"shop\"\nversion = \"1\"\nrequires-python = \">=3.9\"\n\n[dependency-groups]\ndev = [\"pytest\"]\n\n\
                         [build-system]\nrequires = [\"setuptools\"]\nbuild-backend = \"setuptools.build_meta\"\n";
const PYTHON_TEST: &str = "from shop import price\n\ndef test_price():\n    assert price() == 42\n";

/// `file` holds the number 42, which the project's tests want. `prelude` is what the user has done in their shell.
///
/// A goal that breaks the code must fail while the user's is right, and one that fixes it must pass while theirs is
/// wrong and has been built.
#[track_caller]
fn check(project: &Project, prelude: &str, test: &str, file: &str) {
    project.home.commit_all();
    project.run(&format!("{prelude}\n{test}"));
    let flags = ["--worktree", "--verify", test];
    let (verified, _) = project.goal(prelude, &format!("sed -i s/42/13/ {file}"), &flags);
    assert!(!verified && project.failure().contains("13"), "{}", project.failure());

    project.run(&format!("{prelude}\nsed -i s/42/7/ {file}\nif {test}; then exit 1; fi"));
    project.home.commit_all();
    let (verified, _) = project.goal(prelude, &format!("sed -i s/7/42/ {file}"), &flags);
    assert!(verified, "{}", project.failure());
    assert_eq!(project.home.git(&["diff", "--name-only", "main", "rx/2"]), format!("{file}\n"));
}

/// `install` must work in a goal, after which `probe` must pass there, and still fail for the user.
#[track_caller]
fn check_install(project: &Project, prelude: &str, install: &str, probe: &str) {
    let (verified, output) = project.goal(prelude, install, &["--worktree", "--verify", probe]);
    assert!(verified, "{output}\n{}", project.failure());
    project.run(&format!("{prelude}\nif {probe}; then exit 1; fi"));
}

fn python_project(package: &str) -> Project {
    let ignored = ".venv\n*.egg-info\n__pycache__\n";
    Project::with_files(&[
        ("pyproject.toml", PYPROJECT),
        (package, "def price():\n    return 42\n"),
        ("tests/test_price.py", PYTHON_TEST),
        (".gitignore", ignored),
    ])
}

#[test]
fn python_with_an_editable_install_in_an_active_venv() {
    let project = python_project("src/shop/__init__.py");
    project.run("/usr/bin/python3 -m venv .venv; .venv/bin/pip install -q pytest -e .");
    let prelude = ". .venv/bin/activate";
    check(&project, prelude, "pytest -q", "src/shop/__init__.py");
    check_install(&project, prelude, "pip install -q six && pip uninstall -qy pytest", "python -c 'import six'");
    project.run(".venv/bin/pytest --version");
}

#[test]
fn python_with_a_venv_outside_the_checkout() {
    let project = python_project("shop/__init__.py");
    project.run("/usr/bin/python3 -m venv ~/env; ~/env/bin/pip install -q pytest -e .");
    let prelude = ". ~/env/bin/activate";
    check(&project, prelude, "pytest -q", "shop/__init__.py");
    check_install(&project, prelude, "pip install -q six", "python -c 'import six'");
}

#[test]
fn python_with_an_editable_install_and_no_venv() {
    let project = python_project("src/shop/__init__.py");
    let prelude = "PATH=/usr/bin:$PATH";
    project.run("site=$(/usr/bin/python3 -m site --user-site); mkdir -p $site; echo $PWD/src > $site/shop.pth");
    check(&project, prelude, "python3 -m pytest -q", "src/shop/__init__.py");
}

#[test]
fn python_with_uv() {
    let project = python_project("src/shop/__init__.py");
    let prelude = "export UV_PYTHON=/usr/bin/python3";
    project.run(&format!("{prelude}; uv sync -q"));
    check(&project, prelude, "uv run -q pytest -q", "src/shop/__init__.py");
    check_install(&project, prelude, "uv add -q six", ".venv/bin/python -c 'import six'");
}

fn node_workspace(version_of_sibling: &str) -> Project {
    let app = format!(
        r#"{{"name": "app", "scripts": {{"test": "semver 1.0.0 && node test.js"}}, "dependencies": {{"price": "{version_of_sibling}", "semver": "7"}}}}"#
    );
    Project::with_files(&[
        ("package.json", r#"{"private": true, "workspaces": ["packages/*"]}"#),
        ("pnpm-workspace.yaml", "packages:\n  - packages/*\n"),
        ("packages/price/package.json", r#"{"name": "price", "version": "1.0.0"}"#),
        ("packages/price/index.js", "module.exports = 42;\n"),
        ("packages/app/package.json", &app),
        ("packages/app/test.js", "require('node:assert').equal(require('price'), 42);\n"),
        (".gitignore", "node_modules\n"),
    ])
}

#[test]
fn an_npm_workspace() {
    let project = node_workspace("*");
    project.run("npm install");
    check(&project, "", "npm test --workspace app", "packages/price/index.js");
    check_install(&project, "", "npm install is-number semver@6 --workspace app", "node -e 'require(\"is-number\")'");
}

#[test]
fn a_pnpm_workspace() {
    let project = node_workspace("workspace:*");
    project.run("pnpm install");
    check(&project, "", "pnpm --filter app test", "packages/price/index.js");
    check_install(
        &project,
        "",
        "pnpm --filter app add is-number",
        "(cd packages/app && node -e 'require(\"is-number\")')",
    );
    assert_eq!(
        project.home.git(&["diff", "--name-only", "main", "rx/3"]),
        "packages/app/package.json\npnpm-lock.yaml\n"
    );
}

fn cargo_project() -> Project {
    Project::with_files(&[
        (
            "Cargo.toml",
            "[package]\nname = \"shop\"\nedition = \"2021\"\n\n[dependencies]\nitoa = \"1\"\n\n[workspace]\n",
        ),
        ("src/lib.rs", "pub const PRICE: u32 = 42;\n"),
        ("tests/price.rs", "#[test]\nfn price() { assert_eq!(shop::PRICE, 42); }\n"),
        (".gitignore", "/target\n"),
    ])
}

#[test]
fn cargo_builds_the_goals_code_and_no_dependency_again() {
    let project = cargo_project();
    project.run("cargo generate-lockfile");
    check(&project, "", "cargo test", "src/lib.rs");
    project.run("sed -i s/7/42/ src/lib.rs; cargo test");
    let (verified, output) = project.goal("", "cargo test --no-run", &["--worktree", "--verify", "cargo test"]);
    assert!(!verified, "the user's uncommitted fix was tested");
    // Without overlays, the dependencies' source is at another path, and Cargo builds them again.
    let builds_dependencies = project.home.sandbox("1") != "bubblewrap";
    assert!(output.contains("Compiling shop") && output.contains("Compiling itoa") == builds_dependencies, "{output}");

    let (verified, output) =
        project.goal("", "cargo add ryu && cargo build", &["--worktree", "--verify", "cargo build"]);
    assert!(verified, "{output}");
    project.run("! ls ~/.cargo/registry/cache/*/ryu*");
}

#[test]
fn cargo_builds_in_no_folder_that_goals_share() {
    for prelude in [
        "export CARGO_TARGET_DIR=~/shared",
        "mkdir -p ~/.cargo; echo 'build.target-dir = \"shared\"' > ~/.cargo/config.toml",
    ] {
        let project = cargo_project();
        project.run("cargo generate-lockfile");
        check(&project, prelude, "cargo test", "src/lib.rs");
        project.run(&format!("{prelude}\nif cargo test; then exit 1; fi"));
    }
}

/// The user's mirror is on this machine, as a company's often is on its network.
#[test]
fn go_installs_a_module_from_the_users_mirror() {
    let project = Project::with_files(&[
        ("go.mod", "module app\n\ngo 1.19\n"),
        ("app.go", "package app\n\nimport _ \"example.test/price\"\n"),
        ("../source/example.test/price@v1.0.0/price.go", "package price\n"),
        ("../mirror/example.test/price/@v/list", "v1.0.0\n"),
        ("../mirror/example.test/price/@v/v1.0.0.info", r#"{"Version": "v1.0.0"}"#),
        ("../mirror/example.test/price/@v/v1.0.0.mod", "module example.test/price\n"),
    ]);
    project.run(r#"cd ../source; /usr/bin/python3 -c "import glob, zipfile; zipfile.ZipFile('../mirror/example.test/price/@v/v1.0.0.zip', 'w').write(glob.glob('*/*/*')[0])""#);
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let arguments = ["-m", "http.server", "--bind", "127.0.0.1", "--directory", "../mirror", &port];
    let _mirror = reasonix_testkit::RunningProcess::start(&mut project.home.program("/usr/bin/python3", &arguments));
    reasonix_testkit::eventually("the mirror is up", || {
        std::net::TcpStream::connect(format!("127.0.0.1:{port}")).is_ok()
    });
    project.home.commit_all();
    let prelude = format!("export GOPROXY=http://127.0.0.1:{port} GOSUMDB=off");
    check_install(&project, &prelude, "go get example.test/price", "go build -mod=readonly");
    assert!(!project.home.user.join("go/pkg/mod/example.test").exists());
}

#[test]
fn a_go_workspace() {
    let test = "package app\n\nimport (\n\t\"price\"\n\t\"testing\"\n)\n\nfunc TestPrice(t *testing.T) {\n\tif price.Price != 42 {\n\t\tt.Fatal(price.Price)\n\t}\n}\n";
    let project = Project::with_files(&[
        ("go.work", "go 1.19\n\nuse (\n\t./app\n\t./price\n)\n"),
        ("app/go.mod", "module app\n\ngo 1.19\n"),
        ("app/app_test.go", test),
        ("price/go.mod", "module price\n\ngo 1.19\n"),
        ("price/price.go", "package price\n\nconst Price = 42\n"),
        (".gitignore", "go.work\n"),
    ]);
    check(&project, "", "go test ./app", "price/price.go");
}
