//! OAuth for MCP servers: what the conformance suite leaves out, which is all that follows a login.

use std::{
    io::{Read, Write},
    net::TcpStream,
    os::unix::fs::PermissionsExt,
    sync::{Arc, Mutex},
};

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::*;

#[derive(Default)]
struct IssuedTokens {
    /// The number of the only tokens that are good.
    latest: u32,
    access_has_lapsed: bool,
    token_requests: Vec<String>,
}

/// A server with its own authorization server. A refresh token is good for one use, and needs the client's secret.
fn server_with_login(model: &ScriptedModel) -> (String, Arc<Mutex<IssuedTokens>>) {
    let issued = Arc::<Mutex<IssuedTokens>>::default();
    let shared = issued.clone();
    let origin = model.serve_site(move |request| {
        let origin = format!("http://{}", request.headers["host"]);
        let issued = &mut *shared.lock().unwrap();
        let page = |body: Value| ScriptedReply::page("application/json", body);
        let login = request.headers.get("authorization");
        let result = |result: Value| page(json!({"jsonrpc": "2.0", "id": request.body["id"], "result": result}));
        match (request.path.as_str(), request.body["method"].as_str()) {
            ("/resource", _) => page(json!({"resource": format!("{origin}/mcp"), "authorization_servers": [origin]})),
            ("/.well-known/oauth-authorization-server", _) => page(json!({
                "issuer": origin, "authorization_endpoint": format!("{origin}/authorize"), "token_endpoint": format!("{origin}/token"),
                "registration_endpoint": format!("{origin}/register"), "code_challenge_methods_supported": ["S256"],
            })),
            ("/register", _) => page(json!({"client_id": "rx", "client_secret": "shh", "redirect_uris": request.body["redirect_uris"]})),
            ("/token", _) => {
                issued.token_requests.push(request.raw.clone());
                let is_good = ["code=granted".into(), format!("refresh_token=refresh-{}", issued.latest)].iter().any(|part| request.raw.contains(part));
                if !is_good || login.is_none_or(|login| login != "Basic cng6c2ho") {
                    return ScriptedReply { status: Some(400), ..page(json!({"error": "invalid_grant"})) };
                }
                issued.latest += 1;
                issued.access_has_lapsed = false;
                let [access, refresh] = ["access", "refresh"].map(|kind| format!("{kind}-{}", issued.latest));
                page(json!({"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": 3600}))
            }
            ("/mcp", _) if issued.access_has_lapsed || login != Some(&format!("Bearer access-{}", issued.latest)) => {
                let challenge = format!("Bearer resource_metadata=\"{origin}/resource\"");
                ScriptedReply { headers: vec![("WWW-Authenticate", challenge)], ..ScriptedReply::error(401, "who?") }
            }
            ("/mcp", Some("initialize")) => result(greeting()),
            ("/mcp", Some("tools/list")) => result(json!({"tools": tools("whoami")})),
            ("/mcp", Some("tools/call")) => result(says(issued.latest).unwrap()),
            ("/mcp", Some(_)) => ScriptedReply { status: Some(202), ..ScriptedReply::page("text/plain", "") },
            _ => ScriptedReply::error(404, "not found"),
        }
    });
    (format!("{origin}/mcp"), issued)
}

/// Plays the browser, which comes back with these parameters. Gives how the command ended, and the page.
fn log_in(home: &Home, parameters: &str) -> (ProcessOutput, String) {
    let browser = home.root.join("browser");
    std::fs::write(&browser, "echo \"$1\" > ../opening; mv ../opening ../opened").unwrap();
    let login =
        RunningProcess::start(home.command(&["mcp", "login", "s"]).env("BROWSER", format!("sh {}", browser.display())));
    eventually("a browser is opened", || home.has("../opened"));
    let url = home.read("../opened");
    std::fs::remove_file(home.root.join("opened")).unwrap();
    has(&url, "code_challenge_method=S256");
    let after = |mark: &str, end: char| url.trim().split_once(mark).unwrap().1.split(end).next().unwrap().to_owned();
    let address = format!("127.0.0.1:{}", after("127.0.0.1%3A", '%'));
    let _idle = TcpStream::connect(&address).unwrap();
    let mut stream = TcpStream::connect(&address).unwrap();
    let mut page = String::new();
    write!(
        stream,
        "GET /callback?{} HTTP/1.1\r\nHost: here\r\n\r\n",
        parameters.replace("STATE", &after("state=", '&'))
    )
    .unwrap();
    stream.read_to_string(&mut page).unwrap();
    (login.finish(), page)
}

#[test]
fn tokens_are_stored_privately_refreshed_and_deleted() {
    let (model, home) = scripted([call("mcp__s__whoami", json!({})), text("Done.")]);
    let (url, issued) = server_with_login(&model);
    let answer = || {
        home.ok(&["run", "go"]);
        model.results().remove(0)
    };
    has(&home.rx(&["mcp", "add", "s", &url]).exits(0).stderr, "It needs a login. Run `rx mcp login s`.");
    has(&log_in(&home, "error=access_denied&state=STATE").0.exits(1).stderr, "access_denied");
    has(&log_in(&home, "code=granted&state=forged").1, "failed");
    assert!(issued.lock().unwrap().token_requests.is_empty());

    let (output, page) = log_in(&home, "code=granted&state=STATE");
    assert_eq!(output.exits(0).stdout, "s is ready. It has 1 tool.\n");
    has(&page, "You are logged in");
    has(&issued.lock().unwrap().token_requests[0], "code_verifier=");
    assert_eq!(answer(), "1");
    let stored = home.stored_with("refresh-1");
    assert!(stored.len() == 1 && stored[0].metadata().unwrap().permissions().mode() & 0o777 == 0o600);

    for expected in ["2", "3"] {
        home.crash();
        issued.lock().unwrap().access_has_lapsed = true;
        assert_eq!(answer(), expected);
    }
    issued.lock().unwrap().latest = 10;
    has(&answer(), "needs a login. Only the user can do that: Run `rx mcp login s`.");
    log_in(&home, "code=granted&state=STATE").0.exits(0);
    assert_eq!(answer(), "11");
    home.ok(&["mcp", "logout", "s"]);
    assert!(home.stored_with("refresh-").is_empty());
    has(&answer(), "needs a login");
}

#[test]
fn a_fixed_header_needs_no_login_and_is_not_shown() {
    let (model, home) = scripted([call("mcp__s__whoami", json!({})), text("Done.")]);
    let (url, _issued) = server_with_login(&model);
    let env = [("SERVICE_TOKEN", "access-0")];
    home.rx_with(&env, &["mcp", "add", "s", &url, "-H", "Authorization: Bearer ${SERVICE_TOKEN}"]).exits(0);
    home.rx_with(&env, &["run", "go"]).exits(0);
    assert_eq!(model.results(), ["0"]);
    assert!(home.stored_with("access-0").is_empty());
}
