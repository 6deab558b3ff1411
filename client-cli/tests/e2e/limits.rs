//! One session cannot take the machine down.

use reasonix_testkit::*;

use crate::*;

#[test]
fn commands_past_a_limit_are_stopped_and_the_model_is_told_why() {
    let hog = "python3 -c 'import time; kept = b\"x\" * (60 << 20); time.sleep(60)'";
    let (_home, results) = play(
        |home| home.configure("[sandbox]\nmax_memory = '100MiB'\nmax_processes = 20"),
        [
            bash(format!("{hog} & {hog}; wait")),
            bash("for i in $(seq 30); do sleep 60 & done; wait"),
            bash(
                "python3 -c 'import mmap, time; reserved = mmap.mmap(-1, 1 << 30); time.sleep(0.7)'; cat /proc/self/oom_score_adj",
            ),
        ],
    );
    has(&results[0], "[stopped, because this session's commands used over 100 MiB of memory, which is its max_memory.");
    has(&results[1], "[stopped, because this session had over 20 processes, which is its max_processes.");
    #[cfg(target_os = "linux")]
    assert_eq!(results[2], "800\n[exit 0]");
}
