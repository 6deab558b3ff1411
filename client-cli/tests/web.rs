//! `rx web` and `rx desktop` from outside: who gets in, and what is said when they cannot start.
//! A one-line page stands in for the app, so that these need no Node. The app's own tests are in `web-ui/app`.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
};

use reasonix_testkit::*;
use serde_json::{Value, json};

const RX: &str = env!("CARGO_BIN_EXE_rx");
const PAGE: &str = "<title>the app</title>";
const UPGRADE: [&str; 4] = [
    "Connection: Upgrade",
    "Upgrade: websocket",
    "Sec-WebSocket-Version: 13",
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
];

fn with_app(home: &Home, arguments: &[&str]) -> Command {
    let app = home.root.join("app");
    fs::create_dir_all(&app).unwrap();
    fs::write(app.join("index.html"), PAGE).unwrap();
    let mut command = home.command(arguments);
    command.env("REASONIX_WEB_APP", app);
    command
}

struct RunningWebServer {
    server: Child,
    /// As `127.0.0.1:PORT`.
    host: String,
    token: String,
}

struct HttpResponse {
    status: u16,
    /// In lower case, but for the values.
    headers: Vec<(String, String)>,
    rest: BufReader<TcpStream>,
}

impl RunningWebServer {
    fn start(command: &mut Command) -> Self {
        let mut server = command.args(["--port", "0"]).stdout(Stdio::piped()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let (host, token) = line.trim().strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        assert!(host.starts_with("127.0.0.1:") && token.len() >= 32, "{line}");
        Self { host: host.into(), token: token.into(), server }
    }

    /// By hand, since a library would not send a call to a server that has refused it.
    fn ask(&self, request: &str, headers: &[&str], body: &[u8]) -> HttpResponse {
        let host = (!headers.iter().any(|line| line.starts_with("Host:"))).then(|| format!("Host: {}", self.host));
        let head: String = host.as_deref().iter().chain(headers).map(|line| format!("{line}\r\n")).collect();
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(&[format!("{request} HTTP/1.1\r\n{head}\r\n").as_bytes(), body].concat()).unwrap();
        let mut rest = BufReader::new(stream);
        let mut lines = rest.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let status = lines.next().unwrap()[9..12].parse().unwrap();
        let pair = |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into()));
        HttpResponse { status, headers: lines.filter_map(pair).collect(), rest }
    }

    /// The `Cookie` line, and the address of the socket.
    fn sign_in(&self) -> (String, String) {
        let answer = self.ask(&format!("GET /?token={}", self.token), &[], b"");
        let cookie = answer.header("set-cookie").split(';').next().unwrap();
        (format!("Cookie: {cookie}"), format!("/socket?{}", answer.header("location").split_once('#').unwrap().1))
    }

    /// Opens the socket, and sends a call straight after.
    fn call(&self, socket: &str, headers: &[&str], method: &str, params: &Value) -> HttpResponse {
        let call = serde_json::to_vec_pretty(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let call = format!("{:126}", String::from_utf8(call.unwrap()).unwrap());
        let frame = [&[0x81, 0xfe][..], &(call.len() as u16).to_be_bytes(), &[0; 4], call.as_bytes()].concat();
        self.ask(&format!("GET {socket}"), &[&UPGRADE, headers].concat(), &frame)
    }
}

impl Drop for RunningWebServer {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

impl HttpResponse {
    fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(other, _)| other == name).map_or("", |(_, value)| value)
    }

    fn bytes(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.rest.read_exact(&mut bytes).unwrap();
        bytes
    }

    fn body(&mut self) -> String {
        String::from_utf8(self.bytes(self.header("content-length").parse().unwrap())).unwrap()
    }

    fn message(&mut self) -> Value {
        let length = match self.bytes(2)[1] {
            126 => u16::from_be_bytes(self.bytes(2).try_into().unwrap()).into(),
            length => length.into(),
        };
        serde_json::from_slice(&self.bytes(length)).unwrap()
    }
}

#[test]
fn only_its_own_signed_in_page_can_list_sessions_or_start_a_turn() {
    let model = ScriptedModel::steps([text("done")]);
    let home = Home::new(RX, &model);
    home.ok(&["run", "a private task"]);
    let web = RunningWebServer::start(&mut with_app(&home, &["web", "--no-open"]));
    let ((cookie, socket), own) = (web.sign_in(), format!("Origin: http://{}", web.host));
    let (by_token, wrong_cookie) = (format!("/socket?token={}", web.token), format!("{cookie}x"));
    let turn = json!({"workspace": home.work, "text": "go"});

    let strangers: [(&str, &[&str], u16); 10] = [
        ("/socket", &[&own], 401),
        (&socket, &[&own], 401),
        (&socket, &[&own, &wrong_cookie], 401),
        // The cookie alone, as a server on another port would have been sent it.
        ("/socket?key=", &[&own, &cookie], 401),
        (&socket, &[&cookie, "Origin: http://other.test"], 403),
        (&by_token, &["Origin: http://other.test"], 403),
        (&socket, &[&cookie, "Origin: http://127.0.0.1:1"], 403),
        (&socket, &[&cookie, "Origin: null"], 403),
        (&socket, &[&cookie], 403),
        (&socket, &[&cookie, "Host: other.test", "Origin: http://other.test"], 403),
    ];
    for (socket, headers, status) in strangers {
        for (method, params) in [("session.list", &json!({})), ("session.create", &turn)] {
            let mut answer = web.call(socket, headers, method, params);
            assert_eq!(answer.status, status, "{socket} {headers:?}");
            assert!(answer.headers.iter().all(|(name, _)| !name.starts_with("access-control")));
            assert!(answer.body().contains("rx web"));
        }
    }
    let preflight =
        web.ask("OPTIONS /socket", &["Origin: http://other.test", "Access-Control-Request-Method: GET"], b"");
    assert_eq!((preflight.status, preflight.header("access-control-allow-origin")), (403, ""));

    // The same calls from its own page get through, and find that none of those did.
    let result = |method: &str, params: &Value| {
        let mut answer = web.call(&socket, &[&own, &cookie], method, params);
        assert_eq!((answer.status, &answer.message()["folder"]), (101, &json!(home.work)));
        answer.message()["result"].take()
    };
    let sessions = result("session.list", &json!({}));
    assert_eq!((sessions.as_array().unwrap().len(), &sessions[0]["title"]), (1, &json!("a private task")));
    assert_eq!(model.requests().len(), 1);
    assert_eq!(result("session.create", &turn)["id"], "2");
    model.await_requests(2);
}

#[test]
fn the_token_is_exchanged_for_a_cookie_and_leaves_the_address() {
    let home = Home::bare(RX);
    let web = RunningWebServer::start(&mut with_app(&home, &["web", "--no-open"]));
    let get = |path: &str, headers: &[&str]| web.ask(&format!("GET {path}"), headers, b"");
    for path in ["/", "/index.html", "/sessions/1", "/?token=", "/?token=wrong"] {
        assert_eq!(get(path, &[]).status, 401, "{path}");
    }
    let entry = format!("/?token={}", web.token);
    assert_eq!(get(&entry, &["Host: 127.0.0.1.other.test"]).status, 403);
    assert_eq!(get(&entry, &["Origin: http://other.test"]).status, 403);
    assert_eq!(get(&entry, &["Host: localhost:9000"]).status, 303);

    let exchange = get(&format!("//other.test/page?file=a%20b&token={}", web.token), &[]);
    assert!(exchange.header("location").starts_with("/other.test/page?file=a%20b#key="));
    assert!(exchange.header("set-cookie").contains("; HttpOnly; SameSite="));
    assert!(exchange.headers.iter().all(|(_, value)| !value.contains(&web.token)));

    let (cookie, _) = web.sign_in();
    let mut page = get("/sessions/1", &[&format!("Cookie: other=é; {}", &cookie["Cookie: ".len()..])]);
    assert_eq!((page.status, page.body().as_str()), (200, PAGE));
    let policy = page.header("content-security-policy");
    assert!(policy.starts_with("default-src 'none'; script-src 'self';") && policy.contains("frame-ancestors 'none'"));
    assert!(!["unsafe", "*", "http"].iter().any(|hole| policy.contains(hole)), "{policy}");
    fs::write(home.root.join("outside.txt"), "private").unwrap();
    assert_eq!(get("/../outside.txt", &[&cookie]).status, 404);
}

#[test]
fn a_tunnel_is_let_in_by_name() {
    let home = Home::bare(RX);
    let web = RunningWebServer::start(&mut with_app(&home, &["web", "--no-open", "--origin", "https://Box.test:443/"]));
    let exchange = web.ask(&format!("GET /?token={}", web.token), &["Host: box.test"], b"");
    assert!(exchange.header("set-cookie").ends_with("; Secure"));
    let (cookie, socket) = web.sign_in();
    let status = |headers: &[&str]| web.call(&socket, &[&[&*cookie], headers].concat(), "goal.list", &json!({})).status;
    assert_eq!(status(&["Host: box.test", "Origin: https://box.test"]), 101);
    assert_eq!(status(&["Origin: https://box.test"]), 101);
    assert_eq!(status(&["Host: box.test", "Origin: http://box.test"]), 403);
    assert!(home.rx(&["web", "--origin", "box.test"]).exits(2).stderr.contains("a scheme and a host"));
}

#[cfg(target_os = "linux")]
#[test]
fn the_browser_is_started_with_a_token_that_works_once() {
    let home = Home::bare(RX);
    let (opener, opened) = (home.root.join("xdg-open"), home.root.join("opened"));
    fs::write(&opener, format!("#!/bin/sh\necho \"$1\" > {}\n", opened.display())).unwrap();
    fs::set_permissions(&opener, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let web = RunningWebServer::start(with_app(&home, &["web"]).env("PATH", &home.root));
    eventually("the browser starts", || fs::read_to_string(&opened).is_ok_and(|line| line.ends_with('\n')));
    let address = fs::read_to_string(&opened).unwrap();
    assert!(!address.contains(&web.token));
    let path = address.trim().strip_prefix(&format!("http://{}", web.host)).unwrap();
    assert_eq!([(); 2].map(|()| web.ask(&format!("GET {path}"), &[], b"").status), [303, 401]);
}

#[test]
fn what_keeps_them_from_starting_is_said() {
    let home = Home::bare(RX);
    let complaint = |command: &mut Command| RunningProcess::start(command).finish().exits(1).stderr;
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    assert!(complaint(&mut with_app(&home, &["web", "--port", &port])).contains("Choose another with --port"));
    assert!(complaint(&mut with_app(&home, &["web", "--port", "0", "7"])).contains("there is no goal or session 7"));
    assert!(complaint(home.command(&["web"]).env("REASONIX_WEB_APP", &home.work)).contains("has no index.html"));
    let missing = complaint(with_app(&home, &["desktop"]).env("PATH", &home.work));
    assert!(missing.contains("is not installed") && missing.contains("cargo install --locked --path web-ui/desktop"));
}
