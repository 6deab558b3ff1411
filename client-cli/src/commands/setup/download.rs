//! Fetches a file from Hugging Face, with its progress shown. One that was cut off goes on where it stopped.

use std::{
    env, fs,
    fs::File,
    io,
    io::{Read, Seek, Write},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use reasonix_proto::{Code, Problem};
use reqwest::{Client, Response, StatusCode, header, redirect};
use sha2::{Digest, Sha256};

use crate::view::OutputStream;

const HUB: &str = "https://huggingface.co";

/// Downloads `name`, which is `OWNER/REPOSITORY/FILE`, into `folder` unless it is there. Returns its path.
pub async fn fetch(name: &str, folder: &Path) -> Result<PathBuf, Problem> {
    let is_plain = |part: &str| {
        !part.starts_with('.') && !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
    };
    let ([owner, repository, file], true) =
        (&name.splitn(3, '/').collect::<Vec<_>>()[..], name.split('/').all(is_plain))
    else {
        let hint = "Give the path of a .gguf file, or OWNER/REPOSITORY/FILE on Hugging Face.";
        return Err(Problem::new(Code::InvalidParams, format!("there is no file {name}"), hint));
    };
    let (whole, draft) = (folder.join(name), folder.join(format!("{name}.part")));
    if !whole.exists() {
        let hub = env::var("HF_ENDPOINT").unwrap_or(HUB.into());
        let url = format!("{}/{owner}/{repository}/resolve/main/{file}", hub.trim_end_matches('/'));
        let fetched = download_into(&url, &draft).await.and_then(|()| Ok(fs::rename(&draft, &whole)?));
        fetched.map_err(|why| {
            let hint =
                "Run it again to go on from where it stopped. HF_ENDPOINT names a mirror, and HF_TOKEN your token.";
            Problem::new(Code::Provider, format!("cannot download {name}: {why}"), hint)
        })?;
    }
    Ok(whole)
}

#[derive(Debug, thiserror::Error)]
enum DownloadError {
    #[error(transparent)]
    Http(#[from] reqwest::Error),
    #[error(transparent)]
    File(#[from] io::Error),
    #[error("its checksum is wrong, so it was deleted")]
    WrongChecksum,
}

async fn download_into(url: &str, draft: &Path) -> Result<(), DownloadError> {
    let client = |policy| {
        Client::builder()
            .redirect(policy)
            .connect_timeout(Duration::from_secs(20))
            .read_timeout(Duration::from_secs(60))
            .build()
    };
    let signed = |request: reqwest::RequestBuilder| {
        env::var("HF_TOKEN").into_iter().fold(request, |request, token| request.bearer_auth(token))
    };
    // The hub states the digest itself, before it sends us on to its store.
    let digest = digest_of(&signed(client(redirect::Policy::none())?.head(url)).send().await?.error_for_status()?);
    fs::create_dir_all(draft.parent().unwrap_or(draft))?;
    let mut file = File::options().create(true).truncate(false).read(true).write(true).open(draft)?;
    let mut done = file.seek(io::SeekFrom::End(0))?;
    let mut response = signed(client(redirect::Policy::default())?.get(url))
        .header(header::RANGE, format!("bytes={done}-"))
        .send()
        .await?;
    if response.status() != StatusCode::RANGE_NOT_SATISFIABLE {
        response = response.error_for_status()?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            done = file.set_len(0).and_then(|()| file.seek(io::SeekFrom::Start(0)))?;
        }
        let mut progress = DownloadProgress { total: response.content_length().map(|rest| done + rest), shown: None };
        while let Some(bytes) = response.chunk().await.inspect_err(|_| OutputStream::Err.write("\n"))? {
            file.write_all(&bytes)?;
            done += bytes.len() as u64;
            progress.show(done, false);
        }
        progress.show(done, true);
    }
    file.sync_all()?;
    if digest.is_none() {
        crate::view::warn("the server states no checksum, so the download is not checked");
    } else if digest != Some(hash(&mut file)?) {
        drop(file);
        fs::remove_file(draft)?;
        return Err(DownloadError::WrongChecksum);
    }
    Ok(())
}

fn digest_of(response: &Response) -> Option<String> {
    let mut tags = ["x-linked-etag", "etag"].into_iter().filter_map(|name| response.headers().get(name)?.to_str().ok());
    Some(tags.next()?.trim_matches('"').to_lowercase()).filter(|tag| tag.len() == 64)
}

fn hash(file: &mut File) -> io::Result<String> {
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 1 << 20]);
    file.rewind()?;
    while let read @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..read]);
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

struct DownloadProgress {
    total: Option<u64>,
    shown: Option<Instant>,
}

impl DownloadProgress {
    /// On a terminal it redraws one line. Elsewhere it prints a new line every ten seconds.
    fn show(&mut self, done: u64, is_last: bool) {
        let is_terminal = OutputStream::Err.is_terminal();
        let pause = Duration::from_millis(if is_terminal { 200 } else { 10_000 });
        if is_last || self.shown.is_none_or(|time| time.elapsed() > pause) {
            let share = self.total.map(|total| format!(" of {} MB, {}%", total / 1_000_000, done * 100 / total.max(1)));
            let end = if is_last || !is_terminal { '\n' } else { '\r' };
            OutputStream::Err.write(&format!("Downloaded {} MB{}{end}", done / 1_000_000, share.unwrap_or_default()));
            self.shown = Some(Instant::now());
        }
    }
}
