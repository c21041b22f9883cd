// Panics through several frames and recovers, on two threads, and takes a backtrace.
use std::backtrace::Backtrace;
use std::hint::black_box;
use std::panic;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

static DROPS: AtomicUsize = AtomicUsize::new(0);

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        DROPS.fetch_add(1, Ordering::Relaxed);
    }
}

#[inline(never)]
fn descend(depth: u32) -> u32 {
    let _guard = Guard;
    if depth == 0 {
        panic!("at the bottom");
    }
    black_box(descend(black_box(depth - 1))) + 1
}

#[inline(never)]
fn attempts() -> usize {
    (0..50)
        .filter(|_| panic::catch_unwind(|| descend(black_box(4))).is_err())
        .count()
}

fn main() {
    panic::set_hook(Box::new(|_| {}));
    let other = thread::spawn(attempts);
    let caught = attempts() + other.join().unwrap();
    let sees_main = Backtrace::force_capture()
        .to_string()
        .contains("recover::main");
    println!("{} {} {}", caught, DROPS.load(Ordering::Relaxed), sees_main);
}
