//! Links `rx` at a fixed address on Linux.
//!
//! Otherwise each client and each session's runner begins by writing a private copy of every table of pointers, which
//! is over a megabyte. Libraries, the heap and the stacks are still placed at random.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
