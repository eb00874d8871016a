//! Holds a libenet, as the server of stock clients, to stock over a grid of simulated links.

mod cell;
mod flow;
mod lab;
mod neighbour;
mod reno;
mod run;
mod scenario;
mod session;
mod situation;
mod verdict;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Mutex;
use std::thread;

use enet_c_tests::paths;

use cell::Cell;
use lab::Lab;
use situation::Situation;
use verdict::Verdict;

/// Runs a libenet and stock over simulated links, and exits with 1 if a check is missed.
#[derive(argh::FromArgs)]
#[argh(note = "Figures are the library's, with stock's in brackets. docs/performance.md explains them.")]
struct Options {
    /// whole names such as load/20mbit/80ms/q50/l2x4/f16, in the grid or not, with /j10 at the end for
    /// 10 ms of jitter; or parts such as mixed/q300, which select the cells that have them all
    #[argh(positional)]
    names: Vec<String>,
    /// the library to judge (default: the one that make builds)
    #[argh(option)]
    library: Option<PathBuf>,
    /// select from every combination of the parameters
    #[argh(switch)]
    full: bool,
    /// print only the cells that miss a check
    #[argh(switch)]
    misses: bool,
    /// print the library's runs every 100 ms
    #[argh(switch)]
    trace: bool,
    /// the seed for loss, jitter and the phase of frames
    #[argh(option, default = "1")]
    seed: u64,
}

enum Job {
    Situation(Situation),
    Cell(Cell),
}

impl Job {
    fn name(&self) -> String {
        match self {
            Self::Situation(situation) => situation.name.into(),
            Self::Cell(cell) => cell.to_string(),
        }
    }

    fn judge(&self, lab: &Lab) -> Verdict {
        match self {
            Self::Situation(situation) => situation.judge(lab),
            Self::Cell(cell) => neighbour::judge(cell, lab),
        }
    }
}

fn select(options: &Options) -> Result<Vec<Job>, String> {
    let grid = || {
        let cells = if options.full { cell::full() } else { cell::usual() };
        situation::all(options.seed).into_iter().map(Job::Situation).chain(cells.into_iter().map(Job::Cell))
    };
    if options.names.is_empty() {
        return Ok(grid().collect());
    }
    let mut jobs = Vec::new();
    for name in options.names.iter().map(|name| name.trim().to_lowercase()) {
        let before = jobs.len();
        let has_parts = |job: &Job| {
            name.split_terminator('/').all(|wanted| job.name().split('/').any(|part| part == wanted))
        };
        match Cell::parse(&name) {
            Some(cell) => jobs.push(Job::Cell(cell)),
            None => jobs.extend(grid().filter(has_parts)),
        }
        if jobs.len() == before {
            return Err(format!(
                "no cell matches {name:?}; a whole name is like load/20mbit/80ms/q50/l2x4/f16"
            ));
        }
    }
    Ok(jobs)
}

fn main() -> ExitCode {
    let options: Options = argh::from_env();
    let jobs = match select(&options) {
        Ok(jobs) => jobs,
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::FAILURE;
        }
    };
    let library = options.library.clone().unwrap_or_else(paths::our_library);
    let lab =
        Lab::new(&std::path::absolute(library).expect("the path is not empty"), options.seed, options.trace);
    let threads = if options.trace { 1 } else { thread::available_parallelism().map_or(1, usize::from) };

    let waiting = Mutex::new(jobs.iter());
    let next = || waiting.lock().expect("taking a job cannot panic").next();
    let work = || {
        let mut missed = 0;
        while let Some(job) = next() {
            let verdict = job.judge(&lab);
            if !(options.misses && verdict.passed()) {
                println!("{}{verdict}", job.name());
            }
            missed += usize::from(!verdict.passed());
        }
        missed
    };
    let missed: usize = thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().expect("a run went wrong")).sum()
    });
    println!("{missed} of {} cells miss a check", jobs.len());
    ExitCode::from(u8::from(missed > 0))
}
