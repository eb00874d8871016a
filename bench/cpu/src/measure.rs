//! Takes each figure in a process of its own, so that no subject inherits another's heap or sockets.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;
use std::{env, thread};

use enet_bench_common::spread::Spread;

use crate::Options;
use crate::catalog::Row;
use crate::subject::Subject;
use crate::workload::Setup;

/// A row's figures: for each subject one a turn, or why there are none.
pub struct Measured {
    pub row: Row,
    pub figures: BTreeMap<Subject, Result<Vec<f64>, String>>,
}

impl Measured {
    pub fn costs(&self, subject: Subject) -> Option<&[f64]> {
        self.figures.get(&subject)?.as_deref().ok()
    }

    /// How many times as fast as `base` the subject is.
    pub fn speed(&self, subject: Subject, base: Subject) -> Option<Spread> {
        Some(Spread::of_ratios(self.costs(base)?, self.costs(subject)?))
    }
}

pub fn measure(row: Row, subjects: &[Subject], options: &Options) -> Measured {
    let can_run = |subject: &Subject| match subject {
        Subject::Rust | Subject::Rusty if row.parameters.flag("c_only") => false,
        Subject::Rusty if row.parameters.flag("intercept") || row.parameters.flag("sharers") => false,
        _ => subject.is_ours() || !row.is_beyond_stock(),
    };
    let mut subjects: Vec<Subject> = subjects.iter().copied().filter(can_run).collect();
    if !row.is_timed() {
        let figures = thread::scope(|scope| {
            let row = &row;
            let start = |subject| (subject, scope.spawn(move || in_child(row, subject, options)));
            let running: Vec<_> = subjects.into_iter().map(start).collect();
            let finish =
                |thread: thread::ScopedJoinHandle<'_, _>| thread.join().expect("waiting cannot panic");
            running
                .into_iter()
                .map(|(subject, thread)| (subject, finish(thread).map(|bytes| vec![bytes])))
                .collect()
        });
        return Measured { row, figures };
    }
    let mut figures: BTreeMap<_, _> = subjects.iter().map(|&subject| (subject, Ok(Vec::new()))).collect();
    for _ in 0..options.turns.get() {
        for subject in &subjects {
            let so_far = figures.get_mut(subject).expect("every subject has an entry");
            if let Ok(costs) = so_far {
                match in_child(&row, *subject, options) {
                    Ok(cost) => costs.push(cost),
                    Err(error) => *so_far = Err(error),
                }
            }
        }
        subjects.rotate_left(1);
    }
    Measured { row, figures }
}

fn in_child(row: &Row, subject: Subject, options: &Options) -> Result<f64, String> {
    let mut command = Command::new(env::current_exe().map_err(|error| error.to_string())?);
    command
        .args(["--alone", subject.name(), "--ms", &options.ms.to_string(), "--library"])
        .arg(options.library());
    command.arg(format!("{}{}", row.name, row.parameters));
    command.env("ENET_OFFLOAD", if subject == Subject::Portable { "0" } else { "1" });
    if row.parameters.flag("encrypt") {
        // The other libraries ignore it, so ours is held against their plain text.
        command.env("ENET_SECRET", "5a".repeat(32));
    }
    if row.parameters.flag("log") {
        command.env("ENET_LOG", "json").env("ENET_LOG_INTERVAL", "1");
    }
    if !row.is_timed() {
        // glibc counts the freed blocks in a thread's cache as in use.
        command.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
    }
    let output = command.env("RUST_BACKTRACE", "0").output().map_err(|error| error.to_string())?;
    let figure = String::from_utf8_lossy(&output.stdout).trim().parse().ok();
    figure.filter(|_| output.status.success()).ok_or_else(|| {
        let printed = String::from_utf8_lossy(&output.stderr);
        let cause = printed.lines().take_while(|line| !line.starts_with("note:")).last();
        cause.map_or_else(|| output.status.to_string(), Into::into)
    })
}

/// Runs one workload on one subject in this process.
pub fn alone(row: &Row, subject: Subject, options: &Options) -> f64 {
    allow_many_sockets();
    if row.is_timed() {
        keep_heap_warm();
        start_idle_thread();
    }
    (row.workload.run)(&Setup {
        subject: &*subject.open(&options.library()),
        stock: &*Subject::Stock.open(&options.library()),
        subject_is_ours: subject.is_ours(),
        parameters: &row.parameters,
        duration: Duration::from_millis(options.ms),
    })
}

fn allow_many_sockets() {
    rlimit::increase_nofile_limit(u64::MAX).expect("a process may raise its own soft limit");
}

/// As in a game that has run for a while. Otherwise page faults swamp the cost of large packets.
fn keep_heap_warm() {
    // SAFETY: these only tune the allocator, and no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_TRIM_THRESHOLD, 1 << 30);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
    }
}

/// Games have several threads, and libc skips the locks in `malloc` and elsewhere until a second one starts.
fn start_idle_thread() {
    thread::spawn(|| {
        loop {
            thread::park();
        }
    });
}
