//! The user service under systemd's own tools, the keyring, and a config that Reasonix wrote.

use std::{fs, os::unix::net::UnixDatagram, path::PathBuf};

use reasonix_testkit::*;
use rustix::process::Signal;
use serde_json::json;

use crate::*;

#[test]
fn a_daemon_that_systemd_starts_says_when_it_is_ready_and_finds_the_users_tools() {
    let sleeper = Sleeper::unique();
    let model = ScriptedModel::steps([bash("mytool"), bash(&sleeper), complete()]);
    let home = Home::new(RX, &model);
    script(&home.user.join("tools/mytool"), "echo found");
    fs::write(home.user.join(".profile"), "PATH=$HOME/tools:$PATH").unwrap();
    fs::create_dir(home.data()).unwrap();
    let (socket, notices) = (home.data().join("reasonixd.sock"), home.root.join("notices"));
    let manager = UnixDatagram::bind(&notices).unwrap();
    manager.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut activate = home.program("systemd-socket-activate", &["--listen", socket.to_str().unwrap()]);
    activate.args([
        "-EREASONIX_HOME",
        "-EREASONIX_SANDBOX",
        "-EREASONIX_SERVICE=1",
        "-EUSER=never-lingers",
        "-EXDG_RUNTIME_DIR=/nowhere",
    ]);
    activate
        .arg(format!("-ENOTIFY_SOCKET={}", notices.display()))
        .args([RX, "daemon", "run"])
        .env("PATH", "/usr/bin:/bin");
    let daemon = RunningProcess::start(&mut activate);
    eventually("it listens", || socket.exists());
    home.rx(&["daemon", "status"]).exits(1);
    assert!(!home.data().join("ledger.jsonl").exists(), "a look at its status started it");

    let goal = Socket::connect(&socket).call("goal.add", json!({"objective": "go", "workspace": home.work}));
    has(&goal["warnings"].to_string(), "loginctl enable-linger");
    let mut notice = [0; 7];
    manager.recv(&mut notice).unwrap();
    assert_eq!(&notice, b"READY=1");
    eventually("the second command runs", || sleeper.is_running());
    has(&model.results()[0], "found");

    daemon.signal(Signal::TERM);
    daemon.finish().exits(0);
    assert!(socket.exists(), "the socket is systemd's to remove");
    assert_eq!(home.settled("1"), "completed");
}

#[test]
fn the_installed_units_are_sound_and_clients_start_the_daemon_through_them() {
    let mut home = Home::bare(RX);
    home.config = home.root.join("100% a \"home\"");
    // There is no manager here to talk to. This one records its orders, and starts the daemon when it is told to.
    let orders = home.work.join("orders");
    let manager = format!(
        "echo \"$*\" >>{}\ncase $* in *start* | *' enable '*) {RX} daemon run >/dev/null 2>&1 & ;; esac",
        orders.display()
    );
    script(&home.work.join("bin/systemctl"), &manager);
    let path = format!("{}/bin:/usr/bin:/bin", home.work.display());
    let rx = |arguments: &[&str]| home.rx_with(&[("PATH", &path)], arguments);
    rx(&["service", "status"]).exits(1);
    has(&rx(&["service", "install"]).exits(0).stdout, "loginctl enable-linger");
    let status = rx(&["service", "status", "--json"]).exits(0).json();
    let units: Vec<PathBuf> = serde_json::from_value(status["files"].clone()).unwrap();
    has(&fs::read_to_string(&units[0]).unwrap(), &format!("ExecStart=\"{RX}\" daemon run"));
    let mut verify = home.program("systemd-analyze", &["verify", "--user"]);
    let verdict = RunningProcess::start(verify.args(&units).env("XDG_RUNTIME_DIR", &home.root)).finish().exits(0);
    assert!(!verdict.stderr.contains("reasonixd"), "{verdict:?}");

    rx(&["daemon", "stop"]).exits(0);
    fs::remove_file(&orders).unwrap();
    rx(&["goal", "list"]).exits(0);
    assert_eq!(home.read("orders"), format!("--user start {}\n", units[0].file_name().unwrap().display()));

    script(&home.work.join("bin/systemctl"), "echo Failed to connect to bus >&2; exit 1");
    has(&rx(&["service", "install"]).exits(1).stderr, "Failed to connect to bus");
    assert!(units.iter().all(|unit| unit.exists()));
    rx(&["service", "uninstall"]).exits(0);
    assert!(units.iter().all(|unit| !unit.exists()));
}

#[test]
fn a_key_goes_to_the_keyring_and_is_there_after_a_restart() {
    let (model, home) = (ScriptedModel::steps([text("OK")]), Home::bare(RX));
    let bus = format!("unix:path={}/bus", home.root.display());
    let env = [("DBUS_SESSION_BUS_ADDRESS", &*bus), ("XDG_RUNTIME_DIR", home.root.to_str().unwrap())];
    let session = RunningProcess::start(
        &mut home.program("dbus-daemon", &["--session", "--nofork", "--print-address", "--address", &bus]),
    );
    session.await_stdout("unix:");
    let mut keyring = home.program("gnome-keyring-daemon", &["--foreground", "--unlock", "--components=secrets"]);
    let _keyring =
        RunningProcess::start(keyring.envs(env).stdin(fs::File::open(home.write("password", "open")).unwrap()));
    let names = ["--session", "--print-reply", "--dest=org.freedesktop.DBus", "/", "org.freedesktop.DBus.ListNames"];
    eventually("it is on the bus", || {
        RunningProcess::start(home.program("dbus-send", &names).envs(env)).finish().stdout.contains("secrets")
    });

    let mut setup = home.command(&["setup", "--base-url", &model.url, "--model", "m", "--key-stdin"]);
    let said =
        RunningProcess::start(setup.envs(env).stdin(fs::File::open(home.write("key", KEY)).unwrap())).finish().exits(0);
    has(&said.stdout, "The key is in the OS keyring");
    assert!(!home.config.join(".env").exists());
    home.rx_with(&env, &["daemon", "restart"]).exits(0);
    assert_eq!(home.ok(&["run", &format!("is {KEY} my key?")]), "OK");
    has(&model.last().headers["authorization"], KEY);
    assert!(home.stored_with(KEY).is_empty());

    // One key serves both of DeepSeek's presets.
    let mut setup = home.command(&["setup", "--provider", "deepseek-flash", "--no-check", "--key-stdin"]);
    RunningProcess::start(setup.envs(env).stdin(fs::File::open(home.work.join("key")).unwrap())).finish().exits(0);
    has(&home.ok(&["config", "providers.deepseek-pro.key"]), "set");
}

#[test]
fn someone_with_reasonixs_config_needs_no_set_up() {
    let (model, home) = (ScriptedModel::steps([bash("echo hi >greeting"), complete()]), Home::bare(RX));
    let run = |program: &str, arguments: &[&str]| {
        RunningProcess::start(home.program(program, arguments).env_remove("REASONIX_HOME")).finish()
    };
    run(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/node_modules/.bin/reasonix"), &["setup"]).exits(0);
    let path = home.user.join(".reasonix/config.toml");
    let written = fs::read_to_string(&path).unwrap().replace("https://api.deepseek.com", &model.url);
    has(&written, &model.url);
    fs::write(&path, &written).unwrap();
    fs::write(home.user.join(".reasonix/.env"), format!("DEEPSEEK_API_KEY={KEY}\n")).unwrap();

    let (goal, doctor) = (run(RX, &["goal", "add", "greet", "--attach"]), run(RX, &["doctor", "--offline"]));
    run(RX, &["daemon", "stop"]).exits(0);
    has(&goal.exits(0).stdout, "completed");
    has(&doctor.exits(0).stdout, &format!("DEEPSEEK_API_KEY in {}/.reasonix/.env", home.user.display()));
    assert_eq!((home.read("greeting"), fs::read_to_string(path).unwrap()), ("hi\n".into(), written));
}

#[test]
fn a_disk_that_is_really_full_holds_a_goal_up_until_there_is_room() {
    let model = ScriptedModel::steps([
        bash("until [ -e full ]; do sleep 0.02; done; seq 30000 | tee -a numbers"),
        write("b", "b"),
        complete(),
    ]);
    let home = Home::new(RX, &model);
    fs::create_dir(home.data()).unwrap();
    // The small disk exists only in this script's own namespace, so all is done there.
    let story = r#"set -e
        mount -t tmpfs -o size=8m tmpfs "$REASONIX_HOME/daemon"
        trap '"$0" daemon stop' EXIT
        "$0" goal add fill
        until grep -q call_started "$REASONIX_HOME/daemon/sessions/1.jsonl"; do sleep 0.02; done
        cat /dev/zero >"$REASONIX_HOME/daemon/filler" || touch full
        "$0" goal wait 1 || true
        rm "$REASONIX_HOME/daemon/filler"
        until "$0" goal wait 1 >/dev/null; do sleep 0.1; done
        "$0" goal wait 1"#;
    let told =
        RunningProcess::start(&mut home.program("unshare", &["--map-root-user", "--mount", "sh", "-c", story, RX]))
            .finish()
            .exits(0);
    ["waiting (storage)", "completed"].iter().for_each(|part| has(&told.stdout, part));
    assert_eq!(home.read("numbers").lines().count(), 30_000);
}

#[test]
fn a_clock_that_jumps_holds_no_goal_up() {
    let (latch, home) = (Latch::default(), Home::bare(RX));
    let busy = ScriptedReply { headers: vec![("Retry-After", "2".into())], ..ScriptedReply::error(503, "busy") };
    let model = ScriptedModel::attempts([busy, bash("true").held_by(&latch), complete()]);
    home.add_provider("m", &model, "");
    let (clock, library) = (
        home.write("../clock", "+0"),
        format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH),
    );
    assert!(fs::exists(&library).unwrap(), "install faketime");
    let faked = [
        ("LD_PRELOAD", &*library),
        ("FAKETIME_TIMESTAMP_FILE", clock.to_str().unwrap()),
        ("FAKETIME_NO_CACHE", "1"),
        ("DONT_FAKE_MONOTONIC", "1"),
    ];
    home.rx_with(&faked, &["daemon", "start"]).exits(0);
    home.ok(&["goal", "add", "go"]);
    home.watch("1").until("type", "model_failed");
    fs::write(&clock, "-400d").unwrap();
    model.await_requests(2);
    fs::write(&clock, "+400d").unwrap();
    latch.open();
    assert_eq!(home.settled("1"), "completed");
    let years: std::collections::BTreeSet<_> =
        home.events("1").iter().map(|event| event["time"].as_str().unwrap()[..4].to_owned()).collect();
    assert_eq!(years.len(), 3, "{years:?}");
}
