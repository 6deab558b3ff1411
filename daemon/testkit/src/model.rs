//! A model server on loopback that plays a script, and refuses invalid histories.

use std::{
    collections::HashMap,
    io::{self, BufReader},
    net::{TcpListener, TcpStream},
    sync::{
        Arc, Condvar, Mutex, MutexGuard,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use crate::{
    format::ApiFormat,
    history::{self, InvalidRequest},
    http::{read_request, send_response},
    latch::Latch,
    reply::ScriptedReply,
    reply_body::{self, call_id},
    request::ReceivedRequest,
    wait::PATIENCE,
};

type ReplyScript = Box<dyn FnMut(&ReceivedRequest) -> ScriptedReply + Send>;

struct ScriptedServer {
    state: Mutex<ScriptedServerState>,
    request_arrived: Condvar,
}

struct ScriptedServerState {
    script: ReplyScript,
    /// The requests to the model's endpoints.
    requests: Vec<ReceivedRequest>,
    /// The reasoning that went out with each call, by the call's id.
    reasoning: HashMap<String, String>,
    refusals: Vec<InvalidRequest>,
    /// The responses for other paths, by path.
    pages: HashMap<String, ScriptedReply>,
    /// Answers the paths that have no page.
    site: ReplyScript,
    /// The path of each request that was not for the model.
    fetched: Vec<String>,
}

/// A model server that plays a script, in every wire format. If it has refused any request, dropping it fails the test.
pub struct ScriptedModel {
    /// Its base URL, which ends in `/v1`.
    pub url: String,
    server: Arc<ScriptedServer>,
}

/// A count that a server's threads keep.
#[derive(Clone, Default)]
pub struct Counter(Arc<AtomicUsize>);

impl Counter {
    /// Its value now.
    pub fn count(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}

impl ScriptedModel {
    /// Starts a server that asks `script` for each reply.
    pub fn with(script: impl FnMut(&ReceivedRequest) -> ScriptedReply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = ScriptedServerState {
            script: Box::new(script),
            requests: Vec::new(),
            reasoning: HashMap::new(),
            refusals: Vec::new(),
            pages: HashMap::new(),
            site: Box::new(|_| ScriptedReply::error(404, "not found")),
            fetched: Vec::new(),
        };
        let model = Self {
            url: format!("http://{}/v1", listener.local_addr().unwrap()),
            server: Arc::new(ScriptedServer { state: Mutex::new(state), request_arrived: Condvar::new() }),
        };
        let server = model.server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                // An error is ignored, since many tests kill the daemon in the middle of a request.
                thread::spawn(move || serve_connection(stream, &server));
            }
        });
        model
    }

    /// Starts a server that takes `delay` over each reply, and answers 429 while it has `limit` in hand.
    pub fn narrow(limit: usize, delay: Duration, script: fn(&ReceivedRequest) -> ScriptedReply) -> (Self, Counter) {
        let (in_hand, refusals) = (Counter::default(), Counter::default());
        let counted_refusals = refusals.clone();
        let model = Self::with(move |request| {
            if in_hand.count() >= limit {
                counted_refusals.0.fetch_add(1, Ordering::SeqCst);
                return ScriptedReply { headers: Vec::new(), ..ScriptedReply::error(429, "Rate limit reached") };
            }
            in_hand.0.fetch_add(1, Ordering::SeqCst);
            let (latch, in_hand) = (Latch::default(), in_hand.clone());
            let reply = script(request).held_by(&latch);
            thread::spawn(move || {
                thread::sleep(delay);
                in_hand.0.fetch_sub(1, Ordering::SeqCst);
                latch.open();
            });
            reply
        });
        (model, refusals)
    }

    fn state(&self) -> MutexGuard<'_, ScriptedServerState> {
        self.server.state.lock().unwrap()
    }

    /// Answers by how far the conversation has come, so a repeated request gets the same reply.
    /// Past the end, it repeats the last one.
    pub fn steps(replies: impl Into<Vec<ScriptedReply>>) -> Self {
        let replies = replies.into();
        Self::with(move |request| replies[request.step().min(replies.len() - 1)].clone())
    }

    /// Answers each request with the next reply, and repeats the last one.
    pub fn attempts(replies: impl Into<Vec<ScriptedReply>>) -> Self {
        let mut replies = replies.into();
        Self::with(move |_| if replies.len() > 1 { replies.remove(0) } else { replies[0].clone() })
    }

    /// Gives this response at a path, and returns the URL. Any other path that is not a model's endpoint gets a 404.
    pub fn serve(&self, path: &str, page: ScriptedReply) -> String {
        self.state().pages.insert(path.into(), page);
        format!("{}{path}", self.url.trim_end_matches("/v1"))
    }

    /// Answers every other path with this script, and gives the server's origin.
    pub fn serve_site(&self, script: impl FnMut(&ReceivedRequest) -> ScriptedReply + Send + 'static) -> String {
        self.state().site = Box::new(script);
        self.url.trim_end_matches("/v1").into()
    }

    /// The paths that were asked for, besides the model's endpoints.
    pub fn fetched(&self) -> Vec<String> {
        self.state().fetched.clone()
    }

    /// Every request to the model so far, the oldest first.
    pub fn requests(&self) -> Vec<ReceivedRequest> {
        self.state().requests.clone()
    }

    /// The latest request to the model.
    pub fn last(&self) -> ReceivedRequest {
        self.state().requests.last().expect("a request was made").clone()
    }

    /// The tool results in the last request.
    pub fn results(&self) -> Vec<String> {
        self.last().said_by("tool")
    }

    /// Waits until the model has had this many requests.
    #[track_caller]
    pub fn await_requests(&self, count: usize) {
        let too_few = |state: &mut ScriptedServerState| state.requests.len() < count;
        let seen =
            self.server.request_arrived.wait_timeout_while(self.state(), PATIENCE, too_few).unwrap().0.requests.len();
        assert!(seen >= count, "{seen} of {count} requests came");
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        if !thread::panicking() {
            let refusals = self.state().refusals.clone();
            assert!(refusals.is_empty(), "the model refused requests: {refusals:?}");
        }
    }
}

fn serve_connection(mut stream: TcpStream, server: &ScriptedServer) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream.try_clone()?);
    loop {
        let request = read_request(&mut reader)?;
        let format = ApiFormat::of(&request.path);
        let step = request.step();
        let prompt_tokens = request.raw.len() / 4;
        let reply = server.state.lock().unwrap().answer(request);
        server.request_arrived.notify_all();
        send_response(&mut stream, &reply, &reply_body::body(&reply, format, step, prompt_tokens))?;
    }
}

impl ScriptedServerState {
    fn answer(&mut self, request: ReceivedRequest) -> ScriptedReply {
        if request.body["stream"] != true {
            self.fetched.push(request.path.clone());
            return self.pages.get(&request.path).cloned().unwrap_or_else(|| (self.site)(&request));
        }
        let reply = match request.messages.clone().and_then(|messages| history::check(&messages, &self.reasoning)) {
            Ok(()) => (self.script)(&request),
            Err(invalid) => {
                self.refusals.push(invalid.clone());
                ScriptedReply::error(400, &invalid.to_string())
            }
        };
        if !reply.reasoning.is_empty() {
            let ids = (0..reply.calls.len()).map(|index| call_id(request.step(), index));
            self.reasoning.extend(ids.map(|id| (id, reply.reasoning.clone())));
        }
        self.requests.push(request);
        reply
    }
}
