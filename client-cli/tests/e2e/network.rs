//! Which hosts commands reach. Every server here is the test's own, and stands in for the internet as the user's proxy.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
};

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

/// A server that notes the head of each request. It answers a tunnel, and then the request inside it.
pub struct NotingServer {
    pub port: u16,
    heads: Arc<Mutex<Vec<String>>>,
}

impl NotingServer {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), heads: Arc::default() };
        let heads = server.heads.clone();
        let serve = move |client: TcpStream| {
            let mut lines = BufReader::new(&client).lines().map_while(Result::ok);
            loop {
                let head = lines.by_ref().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                heads.lock().unwrap().push(head.clone());
                let body = match head.split(' ').nth(1).unwrap_or_default() {
                    target if head.starts_with("CONNECT") && target.contains(".test:") => None,
                    "http://mirror.test/simple/pip/" => Some(r#"<a href="http://files.test/pip-1.whl">"#),
                    _ if head.starts_with("CONNECT") => return,
                    _ => Some("served"),
                };
                let length = body.map(|body| format!("Content-Length: {}\r\n", body.len())).unwrap_or_default();
                let _ = write!(&client, "HTTP/1.1 200 OK\r\n{length}\r\n{}", body.unwrap_or_default());
                if body.is_some() {
                    return;
                }
            }
        };
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let serve = serve.clone();
                std::thread::spawn(move || serve(client));
            }
        });
        server
    }

    pub fn heard(&self, part: &str) -> bool {
        self.heads.lock().unwrap().iter().any(|head| head.contains(part))
    }

    /// Adds a goal from a shell whose proxy is this server.
    #[track_caller]
    pub fn add_goal(&self, home: &Home, env: &[(&str, &str)], flags: &[&str]) {
        let address = format!("http://me:proxy-pass-1@127.0.0.1:{}", self.port);
        let env = [&[("http_proxy", &*address), ("https_proxy", &*address)], env].concat();
        home.rx_with(&env, &[&["goal", "add", "work"], flags].concat()).exits(0);
    }
}

fn has_own_loopback(home: &Home) -> bool {
    home.sandbox("1") == "bubblewrap"
}

#[test]
fn unattended_only_listed_hosts_are_reached_and_the_rest_is_reported() {
    let (model, home) = scripted([
        bash(
            "curl -s http://api.test/a; curl -sp http://b.wild.test/b; curl -s http://mirror.test/c http://files.test/d; env",
        ),
        bash(
            "curl -s http://evil.test/x; curl -sSp http://evil.test/y; curl -s http://repo.test/ http://no.wild.test/",
        ),
        call("web_fetch", json!({"url": "http://evil.test/z"})),
        call("web_fetch", json!({"url": "http://files.test/e"})),
        complete(),
    ]);
    home.configure(
        "[sandbox]\nallow_hosts = ['api.test', '*.wild.test']\n[permissions]\ndeny = ['WebFetch(domain:no.wild.test)']",
    );
    home.write("reasonix.toml", "sandbox.allow_hosts = ['repo.test']");
    home.write(".npmrc", "registry=http://repo.test/");
    let server = NotingServer::start();
    server.add_goal(&home, &[("PIP_INDEX_URL", "http://mirror.test/simple")], &["--unattended"]);
    assert_eq!(home.settled("1"), "completed");
    let results = model.results();
    assert!(results[0].starts_with("servedservedservedserved") && !results[0].contains("proxy-pass"), "{}", results[0]);
    assert!(
        server.heard("GET http://api.test/a")
            && server.heard("CONNECT b.wild.test:80")
            && server.heard("Basic bWU6cHJveHktcGFzcy0x")
    );
    has(&results[1], "[The sandbox refused to connect to evil.test, no.wild.test, repo.test.");
    has(&results[2], "evil.test is not on the list of hosts");
    has(&results[3], "served");
    assert!(!server.heard("evil") && !server.heard("repo.test") && !server.heard("no.wild"));
    has(&home.goal("1")["refused"].to_string(), "connect to evil.test");
}

#[test]
fn another_host_is_an_approval_that_names_it() {
    let (model, home) = scripted([
        bash("curl -s http://one.test/ http://one.test/"),
        bash("curl -s -m 0.2 http://slow.test:8080/"),
        bash("curl -s http://slow.test:8080/ http://one.test/; curl -s http://two.test/ http://two.test/"),
        complete(),
    ]);
    let server = NotingServer::start();
    server.add_goal(&home, &[], &[]);
    for (request, host, answer) in [
        ("1.1", "one.test", &["approve", "--always"][..]),
        ("1.2", "slow.test:8080", &["approve"]),
        ("1.3", "two.test", &["deny"]),
    ] {
        eventually("the request is open", || home.goal("1")["request"]["id"] == request);
        let goal = home.goal("1");
        assert_eq!((&goal["reason"], &goal["detail"]), (&json!("approval"), &json!(format!("connect to {host}"))));
        assert!(!server.heard(host));
        home.ok(&[answer, &[request]].concat());
    }
    assert_eq!(home.settled("1"), "completed");
    let results = model.results();
    has(&results[0], "servedserved\n[exit 0]");
    has(&results[1], "[A person has allowed slow.test:8080.");
    has(&results[2], "servedservedreasonixd: two.test: it is not on the list of hosts");
    assert!(!server.heard("two.test"));
    has(&std::fs::read_to_string(home.config.join("config.toml")).unwrap(), "WebFetch(domain:one.test)");
}

#[test]
fn a_pause_withdraws_the_question_about_a_host() {
    let (_model, home) = scripted([bash("curl -s http://one.test/"), complete()]);
    NotingServer::start().add_goal(&home, &[], &[]);
    assert_eq!(home.settled("1"), "waiting/approval");
    home.ok(&["goal", "pause", "1"]);
    eventually("it is paused, and asks nothing", || {
        home.goal("1")["reason"] == "paused" && home.ok(&["inbox", "--json"]) == "[]"
    });
}

#[test]
fn a_service_on_this_machine_is_reached_only_when_its_port_is_named() {
    let (named, other) = (NotingServer::start(), NotingServer::start());
    let raw = format!("exec 3<>/dev/tcp/127.0.0.1/{}; printf 'PING\\n\\n' >&3; cat <&3", named.port);
    let around = format!(
        "curl -s --noproxy '' http://localhost:{0}/; echo x > /dev/udp/127.0.0.1/{1}; curl -sS http://127.0.0.1:{0}/",
        other.port, named.port
    );
    let datagrams = std::net::UdpSocket::bind(("127.0.0.1", named.port)).unwrap();
    let (_home, results) = play(
        |home| home.configure(&format!("[sandbox]\nallow_hosts = ['localhost:{}']", named.port)),
        [bash(raw), bash(around)],
    );
    has(&results[0], "served");
    has(&results[1], r#"once they add "localhost:PORT" to allow_hosts"#);
    datagrams.set_nonblocking(true).unwrap();
    assert!(named.heard("PING") && !other.heard("") && datagrams.recv(&mut [0]).is_err());
}

#[test]
fn a_second_request_cannot_ride_on_a_listed_one() {
    let requests = r"GET http://api.test/ HTTP/1.1\r\nHost: evil.test\r\n\r\nGET http://evil.test/ HTTP/1.1\r\n\r\n";
    let (model, home) = scripted([
        bash(format!("exec 3<>/dev/tcp/127.0.0.1/${{http_proxy##*:}}; printf '{requests}' >&3; cat <&3")),
        complete(),
    ]);
    home.configure("[sandbox]\nallow_hosts = ['api.test']");
    let server = NotingServer::start();
    server.add_goal(&home, &[], &[]);
    assert_eq!(home.settled("1"), "completed");
    has(&model.results()[0], "served");
    assert!(server.heard("Host: api.test") && !server.heard("evil"));
}

const SERVER: &str = "python3 -m http.server --bind 127.0.0.1";

#[test]
fn each_session_binds_the_same_port_and_a_jobs_server_opens_in_the_browser() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let (busy, free) =
        (taken.local_addr().unwrap().port(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port());
    let latch = Latch::default();
    let wait_for_own = format!("for i in $(seq 100); do curl -s localhost:{busy}/page && break; sleep 0.1; done");
    let (model, home) = scripted([
        call("bash", json!({"command": format!("{SERVER} {busy} & {SERVER} {free}"), "run_in_background": true})),
        bash(&wait_for_own),
        call("job_output", json!({"job_id": 1})),
        // A repository inside the workspace changes the sandbox policy, and so the loopback.
        bash("git init -q inner"),
        bash(&wait_for_own),
        complete().held_by(&latch),
    ]);
    home.write("page", "the page");
    home.ok(&["goal", "add", "serve"]);
    model.await_requests(6);
    eventually("the server is in the user's reach", || {
        let mut answer = String::new();
        let sent = TcpStream::connect(("127.0.0.1", free)).and_then(|mut server| {
            server.write_all(b"GET /page HTTP/1.0\r\n\r\n").and_then(|()| server.read_to_string(&mut answer))
        });
        sent.is_ok() && answer.ends_with("the page")
    });
    let results = model.results();
    if has_own_loopback(&home) {
        has(&results[1], "the page");
        has(&results[2], &format!("[The user opens port {busy} at http://localhost:"));
        has(&results[4], "the page");
    } else {
        has(&home.goal("1")["warnings"].to_string(), "no loopback of their own");
    }
    latch.open();
    assert_eq!(home.settled("1"), "completed");
    eventually("its port is free again", || TcpListener::bind(("127.0.0.1", free)).is_ok());
}

#[test]
fn many_goals_bind_one_port_at_once_where_each_has_a_loopback() {
    const GOALS: usize = 8;
    let latch = Latch::default();
    let bind = "python3 -c \"import socket, time; kept = socket.create_server(('127.0.0.1', 18431)); open('bound', 'w'); time.sleep(600)\"";
    let (model, home) = scripted([
        bash(format!("{bind} & until test -e bound || ! kill -0 $!; do sleep 0.05; done")),
        complete().held_by(&latch),
    ]);
    home.commit_all();
    (0..GOALS).for_each(|_| drop(home.ok(&["goal", "add", "bind", "--worktree"])));
    model.await_requests(2 * GOALS);
    let bound = (1..=GOALS).filter(|id| home.data().join(format!("worktrees/{id}/bound")).exists()).count();
    assert_eq!(bound, if has_own_loopback(&home) { GOALS } else { 1 });
    latch.open();
}

#[test]
fn network_true_is_open() {
    let server = NotingServer::start();
    let (_home, results) =
        play(|home| home.configure("[sandbox]\nnetwork = true"), [bash(format!("curl -s localhost:{}", server.port))]);
    has(&results[0], "served");
}
