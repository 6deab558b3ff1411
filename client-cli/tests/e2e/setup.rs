//! `rx setup`, and servers that the daemon starts.

use std::{fs, os::unix::fs::PermissionsExt};

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

fn with_key(home: &Home, key: &str, arguments: &[&str]) -> ProcessOutput {
    let key = fs::File::open(home.write("key", format!("{key}\r\n"))).unwrap();
    RunningProcess::start(home.command(&[&["setup", "--key-stdin"], arguments].concat()).stdin(key)).finish()
}

fn guarded() -> ScriptedModel {
    ScriptedModel::with(|request| match request.headers.get("authorization").is_some_and(|sent| sent.ends_with(KEY)) {
        true => text("OK"),
        false => ScriptedReply::error(401, "bad key"),
    })
}

#[test]
fn flags_prove_a_key_before_they_save_it() {
    let (model, home) = (guarded(), Home::bare(RX));
    has(&home.rx(&["setup"]).exits(2).stderr, "--provider");
    has(&home.rx(&["setup", "--provider", "nope"]).exits(2).stderr, "deepseek-flash");
    let url = format!("{}/", model.url);
    let flags = ["--base-url", &url, "--model", "m"];
    has(&with_key(&home, "sk-wrong-0123456789", &flags).exits(1).stderr, "nothing was saved");
    assert!(!home.config.join("config.toml").exists() && !home.config.join(".env").exists());

    has(&with_key(&home, KEY, &flags).exits(0).stdout, "not in a keyring");
    assert_eq!(home.config.join(".env").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!((model.requests().len(), home.ok(&["run", "hi"]).as_str()), (2, "OK"));
}

#[test]
fn a_key_never_follows_a_provider_to_another_server_and_is_not_hidden_in_silence() {
    let (first, other, home) = (guarded(), ScriptedModel::steps([text("OK")]), Home::bare(RX));
    with_key(&home, KEY, &["--base-url", &first.url, "--model", "m"]).exits(0);
    home.ok(&["setup", "--base-url", &other.url, "--model", "m"]);
    home.rx_with(
        &[("OPENAI_API_KEY", KEY)],
        &["setup", "--provider", "openai", "--kind", "openai", "--base-url", &other.url, "--model", "m"],
    )
    .exits(0);
    home.rx_with(&[("OPENAI_API_KEY", KEY)], &["run", "hi"]).exits(0);
    assert!(other.requests().iter().all(|request| !request.headers.contains_key("authorization")));

    has(&with_key(&home, "", &["--base-url", &first.url]).exits(2).stderr, "no key on stdin");
    first.serve("/v1/models", ScriptedReply::error(401, "bad key"));
    has(&with_key(&home, "sk-wrong-0123456789", &["--base-url", &first.url]).exits(1).stderr, "401");
    home.rx_with(&[("CUSTOM_API_KEY", "sk-old-0123456789")], &["daemon", "restart"]).exits(0);
    has(
        &with_key(&home, KEY, &["--base-url", &first.url, "--model", "m"]).exits(0).stderr,
        "comes before the saved key",
    );
}

#[test]
fn rx_with_no_provider_asks_for_one_and_goes_on_to_the_chat() {
    let (model, home) = (guarded(), Home::bare(RX));
    let terminal = Terminal::start(home.command(&[]));
    let answers = [
        ("Where is the model?", "custom"),
        ("Its address", &model.url),
        ("Its key", KEY),
        ("The model's name", "m"),
        ("Install the user service", "n"),
    ];
    for (question, answer) in answers {
        terminal.await_text(question);
        terminal.press(&format!("{answer}\r"));
    }
    terminal.sees(&["workspace-write"]);
    terminal.press("hello\r");
    terminal.sees(&["OK", "cached"]);
    assert!(!terminal.scrollback().contains(KEY));
}

#[test]
fn a_running_server_is_found_with_its_models() {
    let (model, home) = (ScriptedModel::steps([text("OK")]), Home::bare(RX));
    let empty = ScriptedModel::steps([]);
    model.serve(
        "/v1/models",
        ScriptedReply::page("application/json", json!({"data": [{"id": "small"}, {"id": "large"}]})),
    );
    // Every preset is moved to a server of the test's own.
    for (name, url) in
        [("ollama", &empty.url), ("llama.cpp", &empty.url), ("vllm", &model.url), ("lmstudio", &empty.url)]
    {
        home.configure(&format!(
            "[[providers]]\nname = \"{name}\"\npreset = \"{name}\"\nbase_url = \"{url}\"\nmodel = \"old\""
        ));
    }
    let mut terminal = Terminal::start(home.command(&["setup"]));
    for (question, answer) in
        [("Where is the model?", "running"), ("Which model?", "2"), ("Install the user service", "n")]
    {
        terminal.await_text(question);
        terminal.press(&format!("{answer}\r"));
    }
    assert_eq!(terminal.exit_code(), Some(0));
    assert_eq!(home.rx(&["config", "default_model", "--json"]).json()[0]["value"], "vllm/large");
}

#[test]
fn a_providers_command_is_started_on_demand_and_stopped_when_idle() {
    let (home, sleeper) = (Home::bare(RX), Sleeper::unique());
    let up = home.root.join("up");
    let (model, started) = (ScriptedModel::with(|_| text("Served.")), up.clone());
    model.serve_site(move |_| {
        if started.exists() {
            ScriptedReply::page("application/json", "{}")
        } else {
            ScriptedReply::error(503, "loading")
        }
    });
    home.add_provider(
        "m",
        &model,
        &format!("idle_seconds = 1\ncontext_window = 9000\ncommand = \"echo >>{}; {sleeper}\"", up.display()),
    );
    home.add_provider(
        "broken",
        &model,
        "context_window = 9000\ncommand = [\"sh\", \"-c\", \"echo error: no weights >&2; exit 7\"]",
    );
    has(&home.rx(&["run", "--model", "broken", "hi"]).exits(1).stderr, "exited with code 7, saying: error: no weights");
    home.ok(&["models"]);
    assert!(!up.exists());
    for _ in 0..2 {
        assert_eq!(home.ok(&["run", "hi"]), "Served.");
        eventually("it has stopped", || !sleeper.is_running());
        fs::remove_file(&up).unwrap();
    }
}

#[test]
fn a_local_model_is_downloaded_checked_and_given_to_llama_server() {
    const DIGEST: &str = "9a129038d9a00aed0cf6a7ea059ca50a813449061ab87848cf1a13eafdf33b2c";
    let (hub, home) = (ScriptedModel::steps([]), Home::bare(RX));
    let address = hub.serve_site(|request| {
        let content = if request.path.ends_with("good.gguf") { "weights" } else { "rubbish" };
        ScriptedReply { headers: vec![("x-linked-etag", DIGEST.into())], ..ScriptedReply::page("", content) }
    });
    let setup = |file: &str| {
        let (path, gguf) = (home.work.join("bin"), format!("own/repo/{file}"));
        home.rx_with(
            &[("HF_ENDPOINT", &address), ("PATH", path.to_str().unwrap())],
            &["setup", "--local", "--no-check", "--gguf", &gguf],
        )
    };
    has(&setup("good.gguf").exits(1).stderr, "llama-server is not on the PATH");
    let server = home.write("bin/llama-server", "");
    has(&setup("bad.gguf").exits(1).stderr, "checksum is wrong");
    has(&setup("../../x.gguf").exits(2).stderr, "OWNER/REPOSITORY/FILE");
    has(&setup("good.gguf").exits(0).stderr, "Downloaded");
    let file = home.data().join("models/own/repo/good.gguf");
    assert_eq!(fs::read_to_string(&file).unwrap(), "weights");
    has(&fs::read_to_string(home.config.join("config.toml")).unwrap(), &format!("[{server:?}, \"--model\", {file:?}"));
}

#[test]
fn a_gateways_key_and_a_presets_stay_apart() {
    const REAL: &str = "sk-real-0123456789";
    let (gateway, home) = (guarded(), Home::bare(RX));
    fs::write(home.config.join(".env"), format!("DEEPSEEK_API_KEY={REAL}\n")).unwrap();
    for name in ["deepseek-flash", "deepseek", "deepseek-flash"] {
        with_key(&home, KEY, &["--provider", name, "--base-url", &gateway.url, "--model", "m"]).exits(0);
        home.rx_with(&[("DEEPSEEK_API_KEY", REAL)], &["run", "hi"]).exits(0);
    }
    has(&fs::read_to_string(home.config.join(".env")).unwrap(), &format!("DEEPSEEK_API_KEY={REAL}"));
    assert_eq!(home.config.join("config.toml").metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let url = &gateway.url;
    home.configure(&format!(
        "[[providers]]\nname = \"g\"\npreset = \"openrouter\"\nbase_url = {url:?}\nmodel = \"m\"\napi_key = {KEY:?}"
    ));
    home.rx_with(&[("OPENROUTER_API_KEY", REAL)], &["run", "--model", "g", "hi"]).exits(0);
}

#[test]
fn the_daemons_own_key_goes_only_to_the_address_beside_it() {
    let (first, other, home) = (guarded(), ScriptedModel::steps([text("OK")]), Home::bare(RX));
    let at = |model: &'_ ScriptedModel| {
        [("REASONIX_BASE_URL".to_owned(), model.url.clone()), ("REASONIX_MODEL".into(), "m".into())]
    };
    let run =
        |model, arguments: &[&str]| RunningProcess::start(home.command(arguments).envs(at(model))).finish().exits(0);
    RunningProcess::start(home.command(&["daemon", "start"]).envs(at(&first)).env("REASONIX_API_KEY", KEY))
        .finish()
        .exits(0);
    run(&first, &["run", "hi"]);
    run(&other, &["run", "hi"]);
    assert!(!other.last().headers.contains_key("authorization"));
}

/// Starts the home's daemon with a `bwrap` that runs this script first.
#[cfg(target_os = "linux")]
fn start_with_bubblewrap(home: &Home, script: &str) {
    let program = home.write("../bin/bwrap", format!("#!/bin/sh\n{script}\nexec /usr/bin/bwrap \"$@\"\n"));
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}/bin:{}", home.root.display(), std::env::var("PATH").unwrap());
    home.rx_with(&[("PATH", &path), ("REASONIX_SANDBOX", "")], &["daemon", "start"]).exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn setup_and_the_doctor_say_why_bubblewrap_is_not_used() {
    let (model, home) = (ScriptedModel::steps([text("OK")]), Home::bare(RX));
    start_with_bubblewrap(&home, "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1");
    let restriction = fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").unwrap_or_default();
    let expected =
        if restriction.trim() == "1" { ["AppArmor blocks", "apparmor_parser"] } else { ["uid map", "namespaces"] };
    for said in [home.ok(&["setup", "--base-url", &model.url, "--model", "m"]), home.ok(&["doctor", "--offline"])] {
        has(&said, "Landlock");
        expected.iter().for_each(|part| has(&said, part));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_bubblewrap_older_than_its_option_for_permissions_still_hides_secrets() {
    let (model, home) = scripted([bash("cat private/notes"), text("done")]);
    home.configure("[sandbox]\nforbid_read = [\"private\"]");
    home.write("private/notes", "needle");
    start_with_bubblewrap(&home, r#"case " $* " in *" --perms "*) echo 'Unknown option --perms' >&2; exit 1;; esac"#);
    home.ok(&["run", "go"]);
    assert_eq!(home.sandbox("1"), "bubblewrap");
    has(&model.results()[0], "No such file");
}
