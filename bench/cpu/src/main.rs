//! Measures libenet-rs beside stock ENet and rusty_enet, in turns, and prints the result as Markdown.

mod catalog;
mod chart;
mod driver;
mod measure;
mod parameters;
mod report;
mod subject;
mod workload;

use std::error::Error;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;
use std::{fs, thread};

use enet_c_tests::paths;

use report::Report;
use subject::Subject;

/// Measures processor time and memory beside stock ENet, and exits with 1 if a target is missed.
#[derive(argh::FromArgs)]
struct Options {
    /// workloads, whole (bulk) or in part (server, memory), and parameters to change (size=100)
    #[argh(positional)]
    words: Vec<String>,
    /// print the workloads and their parameters
    #[argh(switch)]
    list: bool,
    /// measure this beside stock, instead of all: shared, static, rust, portable or rusty_enet
    #[argh(option)]
    subject: Vec<Subject>,
    /// how often each subject runs each workload
    #[argh(option, default = "NonZero::new(5).unwrap()")]
    turns: NonZero<usize>,
    /// milliseconds for each turn
    #[argh(option, default = "60")]
    ms: u64,
    /// the shared library (default: the one that make builds)
    #[argh(option)]
    library: Option<PathBuf>,
    /// where to draw the chart (default: target/scratch/bench/performance.svg)
    #[argh(option)]
    chart: Option<PathBuf>,
    /// run one subject in this process and print its bare figures, as for a profiler
    #[argh(option)]
    alone: Option<Subject>,
}

impl Options {
    fn library(&self) -> PathBuf {
        // Without a directory, the loader would search the system's.
        self.library.as_ref().map_or_else(paths::our_library, |library| PathBuf::from(".").join(library))
    }

    fn subjects(&self) -> Vec<Subject> {
        let chosen = |subject: &Subject| self.subject.is_empty() || self.subject.contains(subject);
        Subject::ALL.iter().copied().filter(|subject| *subject == Subject::Stock || chosen(subject)).collect()
    }
}

fn main() -> ExitCode {
    if let Err(error) = run(&argh::from_env()) {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let rows = catalog::select(&options.words)?;
    if options.list {
        rows.iter().for_each(|row| println!("{:20}{}", row.name, row.parameters));
        return Ok(());
    }
    if let Some(subject) = options.alone {
        rows.iter().for_each(|row| println!("{}", measure::alone(row, subject, options)));
        return Ok(());
    }

    println!("{}", machine()?);
    let subjects = options.subjects();
    let mut report = Report::new(&subjects);
    let measure = |row| measure::measure(row, &subjects, options);
    let all: Vec<_> = rows.into_iter().map(measure).inspect(|measured| report.row(measured)).collect();
    report.scaling(&all);
    if all.iter().any(|measured| !measured.row.is_timed()) {
        report.footprint(&options.library());
    }
    if all.iter().any(|measured| measured.row.is_timed()) {
        let default = || paths::scratch("bench").join("performance.svg");
        chart::draw(&options.chart.clone().unwrap_or_else(default), &all)?;
    }
    match report.missed {
        0 => Ok(()),
        missed => Err(format!("\nLines that miss a target: {missed}").into()),
    }
}

fn machine() -> std::io::Result<String> {
    let processors = fs::read_to_string("/proc/cpuinfo")?;
    let model = processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    Ok(format!(
        "Measured on {} cores of {}, with Linux {}.",
        thread::available_parallelism()?,
        model.map_or(std::env::consts::ARCH, |(_, name)| name),
        fs::read_to_string("/proc/sys/kernel/osrelease")?.trim(),
    ))
}
