// One thread spins three calls deep, and one waits.
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static PROGRESS: AtomicU64 = AtomicU64::new(0);

#[inline(never)]
fn inner() {
    while PROGRESS.fetch_add(1, Relaxed) < u64::MAX {}
}

#[inline(never)]
fn middle(task: &dyn Fn()) {
    task();
    PROGRESS.store(0, Relaxed);
}

#[inline(never)]
fn outer() {
    middle(&inner);
    PROGRESS.store(1, Relaxed);
}

fn main() {
    std::thread::spawn(|| loop {
        std::thread::park();
    });
    println!("ready");
    outer();
}
