//! Sends a request to a model over HTTP, and reads the reply as it streams.

use std::time::Duration;

use reasonix_config::ResolvedModel;
use reasonix_core::cost::RequestProgress;
use reasonix_proto::{event::Reply, live::Delta};
use reqwest::Client;
use tokio::time::{Instant, timeout_at};

use crate::{
    failure::{self, RequestError},
    formats::wire_format,
    http::{read_body, with_credentials},
    reply_reader::ReplyReader,
};

const MAX_ERROR_BODY_BYTES: usize = 64 << 10;
/// How long the usage is waited for once the reply is whole.
const USAGE_WAIT: Duration = Duration::from_secs(10);

/// Fails if the model gives no output for `stall_timeout`. Keep-alive comments do not count as output. A shorter
/// silence is no failure, as some servers send nothing while they write a tool call.
pub(crate) async fn send(
    client: &Client,
    model: &ResolvedModel,
    body: Vec<u8>,
    stall_timeout: Duration,
    mut preview: impl FnMut(Delta),
    mut note_progress: impl FnMut(RequestProgress),
) -> Result<Reply, RequestError> {
    let mut stalls_at = Instant::now() + stall_timeout;
    let request = with_credentials(client.post(model.url.clone()), model).body(body);
    let mut response = timeout_at(stalls_at, request.send())
        .await
        .map_err(|_| failure::stalled(model, stall_timeout))?
        .map_err(|error| failure::of_transport(model, &error))?;
    if !response.status().is_success() {
        let (status, headers) = (response.status(), response.headers().clone());
        return Err(failure::of_response(model, status, &headers, &read_body(response, MAX_ERROR_BODY_BYTES).await));
    }

    let mut reader = ReplyReader::new(wire_format(model.kind).decoder());
    while !reader.is_over() {
        let deadline = if reader.has_finished() { stalls_at.min(Instant::now() + USAGE_WAIT) } else { stalls_at };
        let bytes = match timeout_at(deadline, response.chunk()).await {
            Ok(Ok(Some(bytes))) => bytes,
            Ok(Err(error)) if !reader.has_finished() => return Err(failure::of_transport(model, &error)),
            Err(_) if !reader.has_finished() => return Err(failure::stalled(model, stall_timeout)),
            _ => break,
        };
        let bytes_before = reader.output_bytes();
        let read = reader.feed(&bytes, &mut preview);
        note_progress(reader.progress());
        read.map_err(|error| failure::of_stream(model, error))?;
        if reader.output_bytes() > bytes_before {
            stalls_at = Instant::now() + stall_timeout;
        } else if Instant::now() > deadline && !reader.has_finished() {
            // A flood of keep-alives is always ready to be read, so the timer above never fires.
            return Err(failure::stalled(model, stall_timeout));
        }
    }
    // A connection goes back to the pool only when its body has been read to the end.
    tokio::spawn(read_body(response, MAX_ERROR_BODY_BYTES));
    reader.finish(&mut preview).map_err(|error| failure::of_stream(model, error))
}
