//! A model server on loopback that plays a script, and refuses invalid histories.
//!
//! It writes its own HTTP, because tests decide where each byte is flushed and how a body ends.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Condvar, Mutex},
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;

use crate::{Format, PATIENCE, Reply, history};

#[derive(Debug, Clone)]
pub struct Request {
    pub arrived: Instant,
    pub path: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub raw: String,
    pub body: Value,
    messages: Result<Vec<Value>, String>,
}

impl Request {
    /// As chat messages, whatever its format.
    pub fn messages(&self) -> &[Value] {
        self.messages.as_deref().unwrap_or_default()
    }

    /// The contents of the messages with this role.
    pub fn said_by(&self, role: &str) -> Vec<String> {
        let messages = self.messages().iter().filter(|message| message["role"] == role);
        messages.map(|message| message["content"].as_str().unwrap_or_default().into()).collect()
    }

    /// How many replies the model has given in this conversation.
    pub fn step(&self) -> usize {
        self.said_by("assistant").len()
    }

    pub fn asks_for_summary(&self) -> bool {
        self.messages()
            .last()
            .is_some_and(|last| last["content"].to_string().contains("Write a summary of this conversation"))
    }

    /// Whether it begins with all of `earlier`, byte for byte, so that a cache would have that part.
    pub fn extends(&self, earlier: &Self) -> bool {
        self.raw.starts_with(earlier.raw.trim_end_matches([']', '}']))
    }

    /// The first line of the first message from the user.
    pub fn task(&self) -> String {
        self.said_by("user")[0].lines().next().unwrap_or_default().into()
    }
}

type Script = Box<dyn FnMut(&Request) -> Reply + Send>;

struct State {
    script: Script,
    requests: Vec<Request>,
    reasoning: HashMap<String, String>,
    refusals: Vec<String>,
    pages: HashMap<String, Reply>,
    site: Script,
    fetched: Vec<String>,
}

/// A test fails when this is dropped if any request was refused.
pub struct Model {
    pub url: String,
    shared: Arc<(Mutex<State>, Condvar)>,
}

impl Model {
    pub fn with(script: impl FnMut(&Request) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = State {
            script: Box::new(script),
            requests: Vec::new(),
            reasoning: HashMap::new(),
            refusals: Vec::new(),
            pages: HashMap::new(),
            site: Box::new(|_| Reply::error(404, "not found")),
            fetched: Vec::new(),
        };
        let model = Self {
            url: format!("http://{}/v1", listener.local_addr().unwrap()),
            shared: Arc::new((Mutex::new(state), Condvar::new())),
        };
        let shared = model.shared.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                // A daemon that is killed in the middle of a request is an ordinary case.
                thread::spawn(move || serve(stream, &shared));
            }
        });
        model
    }

    /// Answers by how far the conversation has come, so a repeated request gets the same reply.
    /// Past the end, it repeats the last one.
    pub fn steps(replies: impl Into<Vec<Reply>>) -> Self {
        let replies = replies.into();
        Self::with(move |request| replies[request.step().min(replies.len() - 1)].clone())
    }

    /// Answers each request with the next reply, and repeats the last one.
    pub fn attempts(replies: impl Into<Vec<Reply>>) -> Self {
        let mut replies = replies.into();
        Self::with(move |_| if replies.len() > 1 { replies.remove(0) } else { replies[0].clone() })
    }

    /// Answers this path so. Any other that is not a model's endpoint gets a 404.
    pub fn serve(&self, path: &str, page: Reply) -> String {
        self.shared.0.lock().unwrap().pages.insert(path.into(), page);
        format!("{}{path}", self.url.trim_end_matches("/v1"))
    }

    /// Answers every other path with this script, and gives the server's origin.
    pub fn serve_site(&self, script: impl FnMut(&Request) -> Reply + Send + 'static) -> String {
        self.shared.0.lock().unwrap().site = Box::new(script);
        self.url.trim_end_matches("/v1").into()
    }

    /// The paths that were asked for, besides the model's endpoints.
    pub fn fetched(&self) -> Vec<String> {
        self.shared.0.lock().unwrap().fetched.clone()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.0.lock().unwrap().requests.clone()
    }

    pub fn last(&self) -> Request {
        self.shared.0.lock().unwrap().requests.last().expect("a request was made").clone()
    }

    /// The tool results in the last request.
    pub fn results(&self) -> Vec<String> {
        self.last().said_by("tool")
    }

    #[track_caller]
    pub fn await_requests(&self, count: usize) {
        let (state, arrived) = &*self.shared;
        let seen = arrived
            .wait_timeout_while(state.lock().unwrap(), PATIENCE, |state| state.requests.len() < count)
            .unwrap()
            .0
            .requests
            .len();
        assert!(seen >= count, "{seen} of {count} requests came");
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if !thread::panicking() {
            let refusals = self.shared.0.lock().unwrap().refusals.clone();
            assert!(refusals.is_empty(), "the model refused requests: {refusals:?}");
        }
    }
}

fn serve(mut stream: TcpStream, (state, arrived): &(Mutex<State>, Condvar)) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream.try_clone()?);
    loop {
        let request = read_request(&mut reader)?;
        let (format, step, prompt_tokens) = (Format::of(&request.path), request.step(), request.raw.len() / 4);
        let reply = state.lock().unwrap().answer(request);
        arrived.notify_all();
        send(&mut stream, &reply, reply.body(format, step, prompt_tokens))?;
    }
}

impl State {
    fn answer(&mut self, request: Request) -> Reply {
        if request.body["stream"] != true {
            self.fetched.push(request.path.clone());
            return self.pages.get(&request.path).cloned().unwrap_or_else(|| (self.site)(&request));
        }
        let reply = match request.messages.clone().and_then(|messages| history::check(&messages, &self.reasoning)) {
            Ok(()) => (self.script)(&request),
            Err(fault) => {
                self.refusals.push(fault.clone());
                Reply::error(400, &fault)
            }
        };
        if !reply.reasoning.is_empty() {
            let ids = (0..reply.calls.len()).map(|index| Reply::call_id(request.step(), index));
            self.reasoning.extend(ids.map(|id| (id, reply.reasoning.clone())));
        }
        self.requests.push(request);
        reply
    }
}

fn read_request(reader: &mut BufReader<TcpStream>) -> io::Result<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut room = [httparse::EMPTY_HEADER; 32];
    let mut parsed = httparse::Request::new(&mut room);
    parsed.parse(&head).map_err(io::Error::other)?;
    let headers: HashMap<String, String> = parsed
        .headers
        .iter()
        .map(|header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into()))
        .collect();
    let mut body = vec![0; headers.get("content-length").and_then(|len| len.parse().ok()).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let raw = String::from_utf8(body).map_err(io::Error::other)?;
    let (path, body) = (parsed.path.unwrap_or_default().to_owned(), serde_json::from_str(&raw).unwrap_or_default());
    Ok(Request { arrived: Instant::now(), messages: Format::of(&path).messages(&body), path, headers, body, raw })
}

fn send(stream: &mut TcpStream, reply: &Reply, (start, end): (String, String)) -> io::Result<()> {
    let kind = if reply.status.is_some() { "application/json" } else { "text/event-stream" };
    let extra: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let status = reply.status.unwrap_or(200);
    stream.write_all(
        format!("HTTP/1.1 {status} -\r\n{extra}Content-Type: {kind}\r\nTransfer-Encoding: chunked\r\n\r\n").as_bytes(),
    )?;
    let mut random = reply.split.map(fastrand::Rng::with_seed);
    let mut put = |text: &str| {
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            let size =
                random.as_mut().map_or(if reply.bytewise { 1 } else { usize::MAX }, |random| random.usize(1..40));
            let piece = rest.split_off(..size.min(rest.len())).unwrap_or_default();
            stream.write_all(&[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat())?;
        }
        io::Result::Ok(())
    };
    put(&start)?;
    reply.latch.iter().for_each(|latch| latch.wait());
    for _ in 0..if reply.endless { 600 } else { 0 } {
        put(": keep-alive\n\n")?;
        thread::sleep(Duration::from_millis(200));
    }
    put(&end)?;
    stream.write_all(b"0\r\n\r\n")
}
