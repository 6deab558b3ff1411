//! Config files, `.env` and the environment.

use std::fs;

use reasonix_testkit::*;

use crate::*;

fn short_form(model: &ScriptedModel, name: &str) -> String {
    format!("[provider]\nbase_url = \"{}/\"\nmodel = \"{name}\"\napi_key = \"inline\"\n", model.url)
}

#[test]
fn the_short_form_works_however_it_was_saved() {
    let model = ScriptedModel::steps([text("hello")]);
    let toml = short_form(&model, "small") + "unknown = 1\n[ui]\ntheme = \"dark\"\n";
    let utf16 = format!("\u{feff}{toml}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let home = Home::bare(RX);
    for bytes in [toml.clone().into_bytes(), format!("\u{feff}{toml}").into_bytes(), utf16] {
        fs::write(home.config.join("config.toml"), bytes).unwrap();
        home.ok(&["run", "hi"]);
        let request = model.last();
        assert_eq!(
            (request.path.as_str(), request.headers["authorization"].as_str()),
            ("/v1/chat/completions", "Bearer inline")
        );
        assert_eq!(request.body["model"], "small");
    }
}

#[test]
fn a_projects_rules_that_are_not_valid_text_stop_the_work_and_name_the_line() {
    let (model, home) = scripted([text("hello")]);
    home.write("reasonix.toml", b"[permissions]\r\ndeny = [\"Edit(caf\xE9/**)\"]\r\n");
    let stderr = home.rx(&["run", "hi"]).exits(1).stderr;
    has(&stderr, "reasonix.toml, line 2: this is not valid UTF-8 text");
    has(&stderr, "Save that file as UTF-8");
    assert!(model.requests().is_empty());
}

#[test]
fn a_key_comes_from_the_client_then_the_daemon_then_the_env_file() {
    let (model, home) = scripted([text("hello")]);
    let sent = |env: &[(&str, &str)]| {
        home.rx_with(env, &["run", "hi"]).exits(0);
        model.last().headers["authorization"].clone()
    };
    assert_eq!(sent(&[]), format!("Bearer {KEY}"));
    home.rx_with(&[("MODEL_KEY", "daemons")], &["daemon", "restart"]).exits(0);
    assert_eq!(sent(&[]), "Bearer daemons");
    assert_eq!(sent(&[("MODEL_KEY", "clients\n")]), "Bearer clients");
}

#[test]
fn with_no_home_set_reasonixs_folder_is_read_under_ours() {
    let model = ScriptedModel::steps([text("hello")]);
    let home = Home::bare(RX);
    let rx = |arguments: &[&str]| {
        RunningProcess::start(home.command(arguments).env_remove("REASONIX_HOME")).finish().exits(0)
    };
    let ours = if cfg!(target_os = "macos") { "Library/Application Support/reasonixd" } else { ".config/reasonixd" };
    for (folder, name) in [(".reasonix", "theirs"), (ours, "ours")] {
        fs::create_dir_all(home.user.join(folder)).unwrap();
        fs::write(home.user.join(folder).join("config.toml"), short_form(&model, name)).unwrap();
        rx(&["run", "hi"]);
        rx(&["daemon", "stop"]);
        assert_eq!(model.last().body["model"], name);
    }
    assert_eq!(fs::read_dir(home.user.join(".reasonix")).unwrap().count(), 1);
}

#[test]
fn a_config_that_breaks_leaves_running_work_on_the_last_good_one() {
    let latch = Latch::default();
    let (model, home) = scripted([read("a").held_by(&latch), complete()]);
    home.ok(&["goal", "add", "work"]);
    model.await_requests(1);
    home.configure("[oops");
    latch.open();
    assert_eq!(home.settled("1"), "completed");
    has(&home.ok(&["session", "show", "1"]), "config.toml, line 7");
}
