//! Just enough HTTP. It is written here because tests decide where each byte is flushed and how a body ends.

use std::{
    collections::HashMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpStream,
    thread,
    time::{Duration, Instant},
};

use crate::{
    format::ApiFormat,
    reply::{Flush, ScriptedReply},
    reply_body::ResponseParts,
    request::ReceivedRequest,
    request_body::chat_messages,
};

/// An endless reply does end after this many keep-alives, so that no thread outlives its test for long.
const MAX_KEEP_ALIVES: usize = 600;
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_millis(200);

pub(crate) fn read_request(reader: &mut BufReader<TcpStream>) -> io::Result<ReceivedRequest> {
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
    let path = parsed.path.unwrap_or_default().to_owned();
    let body = serde_json::from_str(&raw).unwrap_or_default();
    Ok(ReceivedRequest {
        arrived: Instant::now(),
        messages: chat_messages(ApiFormat::of(&path), &body),
        path,
        headers,
        body,
        raw,
    })
}

pub(crate) fn send_response(
    stream: &mut TcpStream,
    reply: &ScriptedReply,
    body: &ResponseParts<String>,
) -> io::Result<()> {
    let kind = if reply.status.is_some() { "application/json" } else { "text/event-stream" };
    let extra: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let status = reply.status.unwrap_or(200);
    stream.write_all(
        format!("HTTP/1.1 {status} -\r\n{extra}Content-Type: {kind}\r\nTransfer-Encoding: chunked\r\n\r\n").as_bytes(),
    )?;
    let mut piece_size: Box<dyn FnMut() -> usize> = match reply.flush {
        Flush::Whole => Box::new(|| usize::MAX),
        Flush::EveryByte => Box::new(|| 1),
        Flush::Random(seed) => {
            let mut random = fastrand::Rng::with_seed(seed);
            Box::new(move || random.usize(1..40))
        }
    };
    let mut put = |text: &str| {
        let mut rest = text.as_bytes();
        while !rest.is_empty() {
            let piece = rest.split_off(..piece_size().min(rest.len())).unwrap_or_default();
            stream.write_all(&[format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat())?;
        }
        io::Result::Ok(())
    };
    put(&body.start)?;
    if let Some(latch) = &reply.latch {
        latch.wait();
    }
    if reply.endless {
        for _ in 0..MAX_KEEP_ALIVES {
            put(": keep-alive\n\n")?;
            thread::sleep(KEEP_ALIVE_INTERVAL);
        }
    }
    put(&body.end)?;
    stream.write_all(b"0\r\n\r\n")
}
