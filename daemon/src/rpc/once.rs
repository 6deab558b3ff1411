//! Remembers the answers to calls that came with a key, so that a repeat after a dropped link has no second effect.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use futures_util::future::BoxFuture;
use reasonix_base::lock;
use reasonix_proto::{Code, Problem};
use serde_json::value::RawValue;
use tokio::sync::SetOnce;

const MAX_KEYS: usize = 1024;
const MAX_KEY_BYTES: usize = 128;
const MAX_ANSWER_BYTES: usize = 32 << 10;

type RawAnswer = Result<Box<RawValue>, Problem>;

#[derive(Default)]
pub struct RememberedAnswers(Mutex<VecDeque<RememberedCall>>);

struct RememberedCall {
    method: &'static str,
    key: String,
    answer: Arc<SetOnce<RawAnswer>>,
}

impl RememberedAnswers {
    /// Does `work`, unless a call of this method with this key has come before.
    pub async fn run_once(&self, method: &'static str, key: String, work: BoxFuture<'static, RawAnswer>) -> RawAnswer {
        if key.len() > MAX_KEY_BYTES {
            let message = format!("`once` is over {MAX_KEY_BYTES} bytes");
            return Err(Problem::new(Code::InvalidParams, message, "Use a shorter key, such as a UUID."));
        }
        let (kept, is_repeat) = self.place_for(method, key);
        if is_repeat {
            return kept.wait().await.clone();
        }
        // The work gets a task of its own, since its caller may hang up. A second task around that one remembers an
        // answer even if the work panics.
        let whole = tokio::spawn(async move {
            let answer = tokio::spawn(work).await.unwrap_or_else(|panic| Err(Problem::internal(panic)));
            let _ = kept.set(match &answer {
                Ok(large) if large.get().len() > MAX_ANSWER_BYTES => Err(Problem::new(
                    Code::WrongState,
                    "this was done the first time, and its answer was too long to keep",
                    "`rx session list` shows how things stand.",
                )),
                answer => answer.clone(),
            });
            answer
        });
        whole.await.map_err(Problem::internal)?
    }

    /// Where the answer to this call is kept, and whether a call with this key has come before.
    fn place_for(&self, method: &'static str, key: String) -> (Arc<SetOnce<RawAnswer>>, bool) {
        let mut known = lock(&self.0);
        if let Some(first) = known.iter().find(|known| known.method == method && known.key == key) {
            return (first.answer.clone(), true);
        }
        if known.len() == MAX_KEYS {
            known.pop_front();
        }
        let kept = Arc::new(SetOnce::new());
        known.push_back(RememberedCall { method, key, answer: kept.clone() });
        (kept, false)
    }
}
