//! Decides which requests get in, and tells the browser what the answers may do.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use axum::{
    extract::{Request, State},
    http::{
        HeaderValue, StatusCode,
        header::{COOKIE, HOST, ORIGIN, SET_COOKIE},
    },
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use reasonix_proto::Problem;
use subtle::ConstantTimeEq;

use crate::BrowserOrigin;

pub const SOCKET: &str = "/socket";

const POLICY: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' data:; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

type HttpRefusal = (StatusCode, &'static str);

const UNKNOWN_HOST: HttpRefusal =
    (StatusCode::FORBIDDEN, "rx web does not answer to this name. For a tunnel, start it with --origin.\n");
const OTHER_SITE: HttpRefusal = (StatusCode::FORBIDDEN, "rx web answers only its own pages.\n");
const NO_TOKEN: HttpRefusal =
    (StatusCode::UNAUTHORIZED, "Open the address that `rx web` printed. Its token changes each time it starts.\n");

struct Secret(String);

impl Secret {
    fn new() -> Result<Self, Problem> {
        let mut bytes = [0; 24];
        getrandom::fill(&mut bytes).map_err(Problem::internal)?;
        Ok(Self(BASE64_URL_SAFE_NO_PAD.encode(bytes)))
    }

    fn is(&self, given: &str) -> bool {
        self.0.as_bytes().ct_eq(given.as_bytes()).into()
    }
}

pub struct RequestGuard {
    token: Secret,
    one_time_token: Secret,
    one_time_token_used: AtomicBool,
    cookie_name: String,
    cookie: Secret,
    /// A browser sends a host's cookies to all its ports, and so to any server that a goal has started. The
    /// socket therefore needs this as well, which the page keeps in storage that is its port's alone.
    key: Secret,
    tunnels: Vec<BrowserOrigin>,
}

pub async fn admit(State(guard): State<Arc<RequestGuard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.check(&request) {
        Ok(Some(signed_in)) => signed_in,
        Ok(None) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    let headers = response.headers_mut();
    for (name, value) in POLICY {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers.entry("cache-control").or_insert(HeaderValue::from_static("no-store"));
    response
}

impl RequestGuard {
    pub fn new(port: u16, tunnels: Vec<BrowserOrigin>) -> Result<Self, Problem> {
        Ok(Self {
            token: Secret::new()?,
            one_time_token: Secret::new()?,
            one_time_token_used: AtomicBool::new(false),
            cookie_name: format!("reasonix-{port}"),
            cookie: Secret::new()?,
            key: Secret::new()?,
            tunnels,
        })
    }

    pub fn token(&self) -> &str {
        &self.token.0
    }

    pub fn one_time_token(&self) -> &str {
        &self.one_time_token.0
    }

    pub fn tunnels(&self) -> &[BrowserOrigin] {
        &self.tunnels
    }

    /// `None` lets the request through. A response is the redirect that exchanges a valid token for the cookie.
    fn check(&self, request: &Request) -> Result<Option<Response>, HttpRefusal> {
        let own = self.origin_of(request)?;
        let query = || pairs(request.uri().query().unwrap_or_default(), '&');
        let mut cookies = (request.headers().get_all(COOKIE).iter())
            .flat_map(|line| pairs(std::str::from_utf8(line.as_bytes()).unwrap_or_default(), ';'));
        let has_cookie = cookies.any(|(name, value)| name == self.cookie_name && self.cookie.is(value));
        if request.uri().path() == SOCKET {
            request.headers().get(ORIGIN).ok_or(OTHER_SITE)?;
            let has_key = query().any(|(name, value)| name == "key" && self.key.is(value));
            return if has_cookie && has_key { Ok(None) } else { Err(NO_TOKEN) };
        }
        match query().find(|(name, _)| *name == "token") {
            Some((_, token)) if self.takes(token) => Ok(Some(self.sign_in(request, &own))),
            None if has_cookie => Ok(None),
            _ => Err(NO_TOKEN),
        }
    }

    /// The origin that the request was sent to, if it is one of ours. `Host` is checked because another site can point
    /// its own name at loopback.
    fn origin_of(&self, request: &Request) -> Result<BrowserOrigin, HttpRefusal> {
        let host = request.headers().get(HOST).and_then(|host| host.to_str().ok()).ok_or(UNKNOWN_HOST)?;
        let tunnel = self.tunnels.iter().find(|tunnel| tunnel.host == host).cloned();
        let own = tunnel.or_else(|| BrowserOrigin::on_loopback(host)).ok_or(UNKNOWN_HOST)?;
        // Some tunnels rewrite `Host` and leave `Origin`.
        let is_ours = |sender: &HeaderValue| self.tunnels.iter().chain([&own]).any(|ours| *sender == ours.to_string());
        if request.headers().get_all(ORIGIN).iter().all(is_ours) { Ok(own) } else { Err(OTHER_SITE) }
    }

    fn takes(&self, token: &str) -> bool {
        self.token.is(token) || self.one_time_token.is(token) && !self.one_time_token_used.swap(true, Ordering::Relaxed)
    }

    fn sign_in(&self, request: &Request, own: &BrowserOrigin) -> Response {
        // A second slash would make it the address of another site.
        let page = request.uri().path().trim_start_matches(['/', '\\']);
        let rest: Vec<&str> =
            request.uri().query().unwrap_or_default().split('&').filter(|pair| !pair.starts_with("token=")).collect();
        let query = if rest.is_empty() { String::new() } else { format!("?{}", rest.join("&")) };
        // Lax, so that a link to a goal works from another site. No GET changes anything.
        let secure = if own.is_secure { "; Secure" } else { "" };
        let cookie = format!("{}={}; Path=/; HttpOnly; SameSite=Lax{secure}", self.cookie_name, self.cookie.0);
        ([(SET_COOKIE, cookie)], Redirect::to(&format!("/{page}{query}#key={}", self.key.0))).into_response()
    }
}

fn pairs(text: &str, separator: char) -> impl Iterator<Item = (&str, &str)> {
    text.split(separator).filter_map(|pair| pair.trim().split_once('='))
}
