//! What the daemon and all its descendants take, as Linux tells it.

use std::{fmt, fs};

use rustix::process::Pid;

#[derive(Clone, Copy, Default)]
pub struct Footprint {
    /// Proportional set size, in which a page that is shared counts in part.
    pub megabytes: f64,
    /// The part of it that is not the program's own file, nor any other.
    pub private_megabytes: f64,
    files: usize,
    threads: usize,
    children: usize,
}

fn entries(folder: String) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn family(pid: u32) -> Vec<u32> {
    let lists: String = entries(format!("/proc/{pid}/task"))
        .filter_map(|task| fs::read_to_string(task.path().join("children")).ok())
        .collect();
    [pid].into_iter().chain(lists.split_whitespace().flat_map(|child| family(child.parse().unwrap()))).collect()
}

impl Footprint {
    pub fn of(daemon: Pid) -> Self {
        let family = family(daemon.as_raw_pid() as u32);
        let maps: String =
            family.iter().filter_map(|pid| fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()).collect();
        let sum = |label| {
            maps.lines()
                .filter_map(|line| line.strip_prefix(label)?.split_whitespace().next()?.parse::<f64>().ok())
                .sum::<f64>()
                / 1024.0
        };
        let count = |what: &str| entries(format!("/proc/{}/{what}", family[0])).count();
        Self {
            megabytes: sum("Pss:"),
            private_megabytes: sum("Pss_Anon:"),
            files: count("fd"),
            threads: count("task"),
            children: family.len() - 1,
        }
    }
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { megabytes, private_megabytes, files, threads, children } = self;
        write!(
            f,
            "{megabytes:.1} MB ({private_megabytes:.1} private), {files} open files, {threads} threads, {children} children"
        )
    }
}

/// How long its threads have run, in seconds.
pub fn processor_time(daemon: Pid) -> f64 {
    let of = |task: fs::DirEntry| {
        fs::read_to_string(task.path().join("schedstat")).ok()?.split(' ').next()?.parse::<f64>().ok()
    };
    entries(format!("/proc/{}/task", daemon.as_raw_pid())).filter_map(of).sum::<f64>() / 1e9
}
