//! `rx setup --local`: a model on this machine, behind a `llama-server` that the daemon runs.

use std::{
    env,
    net::{Ipv4Addr, TcpListener},
    path::{Path, PathBuf},
};

use reasonix_proto::{Code, Problem, method::ProviderAdd, socket::Places};
use sysinfo::{MemoryRefreshKind, RefreshKind, System};

use super::{download, prompt};
use crate::destination;

/// Ports for the model's server, clear of those that servers use by default and those that the system gives out.
const PORTS: std::ops::Range<u16> = 7490..7590;

struct LocalModel {
    /// The least memory, in GB, that leaves room for its context and for the work itself.
    least_memory_gb: u64,
    file: &'static str,
    gigabytes: f32,
    window: u64,
}

/// The best first. Each is under Apache 2.0, and has a chat template with tool calls.
const LOCAL_MODELS: [LocalModel; 4] = [
    LocalModel {
        least_memory_gb: 31,
        file: "unsloth/Qwen3-Coder-30B-A3B-Instruct-GGUF/Qwen3-Coder-30B-A3B-Instruct-Q4_K_M.gguf",
        gigabytes: 18.6,
        window: 32_768,
    },
    LocalModel {
        least_memory_gb: 22,
        file: "lmstudio-community/gpt-oss-20b-GGUF/gpt-oss-20b-MXFP4.gguf",
        gigabytes: 12.1,
        window: 65_536,
    },
    LocalModel {
        least_memory_gb: 11,
        file: "unsloth/Qwen3-4B-Instruct-2507-GGUF/Qwen3-4B-Instruct-2507-Q4_K_M.gguf",
        gigabytes: 2.5,
        window: 32_768,
    },
    LocalModel {
        least_memory_gb: 0,
        file: "unsloth/Qwen3-1.7B-GGUF/Qwen3-1.7B-Q4_K_M.gguf",
        gigabytes: 1.1,
        window: 16_384,
    },
];

fn memory_in_gb() -> u64 {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
    system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory).min(system.total_memory()) / 1_000_000_000
}

fn best_model_for(memory: u64) -> &'static LocalModel {
    LOCAL_MODELS.iter().find(|candidate| candidate.least_memory_gb <= memory).expect("the last needs nothing")
}

/// The absolute path of `llama-server`, since the daemon may run as a service with another `PATH`.
fn llama_server() -> Result<PathBuf, Problem> {
    let (path, name) = (env::var_os("PATH").unwrap_or_default(), format!("llama-server{}", env::consts::EXE_SUFFIX));
    let found = env::split_paths(&path)
        .map(|folder| folder.join(&name))
        .find(|program| program.is_absolute() && program.is_file());
    let hint =
        "Install llama.cpp, as with `brew install llama.cpp`, `winget install llama.cpp` or conda-forge's `llama.cpp`.";
    found.ok_or_else(|| Problem::new(Code::NotFound, "llama-server is not on the PATH", hint))
}

pub async fn prepare(name: Option<&str>, gguf: Option<&str>, asks: bool) -> Result<ProviderAdd, Problem> {
    let (server, memory) = (llama_server()?, memory_in_gb());
    let best = best_model_for(memory);
    if gguf.is_none() {
        out!("For {memory} GB of memory: {}, a download of {} GB.", best.file, best.gigabytes);
        if asks && !prompt::confirm("Download it?", true).await? {
            return Err(Problem::new(
                Code::NotFound,
                "no model was chosen",
                "`rx setup --local --gguf FILE` takes one of your own.",
            ));
        }
    }
    let file = match destination::absolute(Path::new(gguf.unwrap_or(best.file)))? {
        own if gguf.is_some() && own.is_file() => own,
        _ => download::fetch(gguf.unwrap_or(best.file), &Places::find()?.data.join("models")).await?,
    };
    let port = PORTS.into_iter().find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok());
    let port = port
        .ok_or_else(|| Problem::new(Code::Config, format!("no port in {PORTS:?} is free"), "Free one."))?
        .to_string();
    let model = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let window = if gguf.is_some() { best.window.min(32_768) } else { best.window }.to_string();
    let (server, file) = (server.to_string_lossy(), file.to_string_lossy());
    let command = [
        &*server,
        "--model",
        &file,
        "--alias",
        &model,
        "--jinja",
        "--ctx-size",
        &window,
        "--parallel",
        "1",
        "--host",
        "127.0.0.1",
        "--port",
        &port,
    ];
    Ok(ProviderAdd {
        name: name.unwrap_or("local").into(),
        base_url: Some(format!("http://127.0.0.1:{port}/v1")),
        command: Some(command.map(String::from).into()),
        model: Some(model),
        ..ProviderAdd::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_weights_leave_room_for_the_work() {
        for memory in [4, 8, 16, 24, 33, 128] {
            assert!(best_model_for(memory).gigabytes < 0.6 * memory as f32, "{memory} GB");
        }
        assert_eq!(best_model_for(33).file, LOCAL_MODELS[0].file);
    }
}
