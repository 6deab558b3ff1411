//! A model that parses and keeps nothing, so that it can answer a hundred thousand requests.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use serde_json::json;

/// For each job, the time from each reply to the first byte of the next request.
type Jobs = Mutex<HashMap<String, (Vec<Duration>, Instant)>>;

pub struct TimingModel {
    pub url: String,
    jobs: Arc<Jobs>,
}

/// The objective of a goal that reads, edits and runs a command in turn, with `think` ms before each reply.
pub fn objective(name: &str, steps: usize, think: u64) -> String {
    format!("job<{name} {steps} {think}>")
}

impl TimingModel {
    pub fn start() -> Self {
        let (listener, jobs) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Jobs>::default());
        let model = Self { url: format!("http://{}/v1", listener.local_addr().unwrap()), jobs: jobs.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let jobs = jobs.clone();
                thread::spawn(move || serve(stream, &jobs));
            }
        });
        model
    }

    pub fn waits(&self, name: &str) -> Vec<Duration> {
        self.jobs.lock().unwrap()[name].0.clone()
    }
}

fn serve(stream: TcpStream, jobs: &Jobs) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut stream = BufReader::new(stream);
    while !stream.fill_buf()?.is_empty() {
        let arrived = Instant::now();
        let head: Vec<String> =
            (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0);
        let mut body = String::new();
        (&mut stream).take(length).read_to_string(&mut body)?;
        let job: Vec<&str> =
            body.split_once("job<").and_then(|(_, rest)| rest.split_once('>')).unwrap().0.split(' ').collect();
        let step = {
            let mut jobs = jobs.lock().unwrap();
            let (waits, replied) = jobs.entry(job[0].into()).or_insert((Vec::new(), arrived));
            waits.push(arrived - *replied);
            waits.len() - 1
        };
        thread::sleep(Duration::from_millis(job[2].parse().unwrap()));
        let events = reply(job[0], step, job[1].parse().unwrap(), length / 4);
        jobs.lock().unwrap().get_mut(job[0]).unwrap().1 = Instant::now();
        let head =
            format!("HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {}\r\n\r\n", events.len());
        stream.get_mut().write_all((head + &events).as_bytes())?;
    }
    Ok(())
}

fn reply(job: &str, step: usize, steps: usize, tokens: u64) -> String {
    let (path, mark) = (format!("file{}.txt", step / 3 % super::FILES), format!("{job} {step}"));
    let (name, arguments) = match step % 3 {
        _ if step >= steps => ("update_goal", json!({"status": "completed", "summary": "Done."})),
        0 => ("read_file", json!({"path": path})),
        1 => ("edit_file", json!({"path": path, "old_string": "the end", "new_string": format!("{mark}\nthe end")})),
        _ => ("bash", json!({"command": format!("wc {path}; echo {mark}")})),
    };
    let call =
        json!({"index": 0, "id": format!("c{step}"), "function": {"name": name, "arguments": arguments.to_string()}});
    let usage = json!({"prompt_tokens": tokens, "completion_tokens": 20, "prompt_cache_hit_tokens": tokens * 9 / 10});
    format!(
        "data: {}\n\ndata: [DONE]\n\n",
        json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}], "usage": usage})
    )
}
