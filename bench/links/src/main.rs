//! Plays the games of `situations.txt` on this library and on stock ENet, over simulated links.

mod figures;
mod flow;
mod game;
mod play;
mod report;
mod table;
mod verdict;

use std::error::Error;
use std::num::NonZero;
use std::path::{self, PathBuf};
use std::process::ExitCode;
use std::{fs, thread};

use enet_bench_common::driver::c::CLibrary;
use enet_bench_common::spread::Spread;
use enet_c_tests::paths;

use figures::Figure;
use game::End;
use report::Outcome;
use table::{Ours, Situation};
use verdict::{Comparison, Verdict};

/// Plays games over simulated links, prints stock's figures beside ours, and exits with 1 if one fails.
#[derive(argh::FromArgs)]
#[argh(note = "bench/README.md explains the table and the figures.")]
struct Options {
    /// play only the situations whose names contain one of these
    #[argh(positional)]
    names: Vec<String>,
    /// the library to judge (default: the one that make builds)
    #[argh(option)]
    library: Option<PathBuf>,
    /// the table (default: bench/links/situations.txt)
    #[argh(option, default = "paths::root().join(\"bench/links/situations.txt\")")]
    table: PathBuf,
    /// run the library at this end: server, client or both; a row for another end loses its bounds
    #[argh(option)]
    ours: Option<Ours>,
    /// the first seed
    #[argh(option, default = "1")]
    seed: u32,
    /// how many seeds each figure is the median of
    #[argh(option, default = "NonZero::new(9).unwrap()")]
    runs: NonZero<u32>,
    /// print the library's first run to stderr, every 100 ms
    #[argh(switch)]
    trace: bool,
    /// draw a chart into this SVG file
    #[argh(option)]
    chart: Option<PathBuf>,
}

fn main() -> ExitCode {
    if let Err(error) = run(&argh::from_env()) {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let situations = select(options)?;
    let stock = CLibrary::load(&paths::reference_library());
    let ours = CLibrary::load(&path::absolute(options.library.clone().unwrap_or_else(paths::our_library))?);

    report::print_heading();
    let (mut outcomes, mut failing, mut known_worse) = (Vec::new(), Vec::new(), 0);
    for situation in &situations {
        let outcome = Outcome { situation, comparisons: compare(situation, &stock, &ours, options) };
        let verdicts = report::print(&outcome);
        if verdicts.iter().any(|verdict| matches!(verdict, Verdict::Fails(_))) {
            failing.push(&*situation.name);
        }
        known_worse += usize::from(verdicts.contains(&Verdict::KnownWorse));
        outcomes.push(outcome);
    }
    println!("Situations: {}. Known to be worse than stock: {known_worse}.", situations.len());
    if let Some(path) = &options.chart {
        report::draw(path, &outcomes)?;
    }
    if failing.is_empty() { Ok(()) } else { Err(format!("These fail: {}", failing.join(" ")).into()) }
}

fn select(options: &Options) -> Result<Vec<Situation>, String> {
    let file = options.table.display();
    let text = fs::read_to_string(&options.table).map_err(|error| format!("{file}: {error}"))?;
    let mut situations = table::read(&text).map_err(|error| format!("{file}:{error}"))?;
    if let Some(name) =
        options.names.iter().find(|name| !situations.iter().any(|row| row.name.contains(*name)))
    {
        return Err(format!("no situation in {file} has {name:?} in its name"));
    }
    situations
        .retain(|row| options.names.is_empty() || options.names.iter().any(|name| row.name.contains(name)));
    if let Some(ours) = options.ours {
        for situation in situations.iter_mut().filter(|situation| situation.ours != ours) {
            (situation.ours, situation.bounds) = (ours, Vec::new());
        }
    }
    Ok(situations)
}

fn compare(situation: &Situation, stock: &CLibrary, ours: &CLibrary, options: &Options) -> Vec<Comparison> {
    let Situation { game, link, .. } = situation;
    let runs = |libraries, trace| -> Vec<Vec<Figure>> {
        let seed = |run| u64::from(options.seed) + u64::from(run);
        let play = |run| play::play(game, link, libraries, seed(run), trace && run == 0);
        (0..options.runs.get()).map(|run| figures::all(game, link, &play(run))).collect()
    };
    let library_at = |end| if situation.ours.is_at(end) { ours } else { stock };
    let (stock_runs, our_runs) = thread::scope(|scope| {
        let stock_runs = scope.spawn(|| runs([stock; 2], false));
        let our_runs = runs([End::Server, End::Client].map(library_at), options.trace);
        (stock_runs.join().expect("stock's run went wrong"), our_runs)
    });
    let spread =
        |runs: &[Vec<Figure>], index: usize| Spread::of(runs.iter().map(|figures| figures[index].value));
    let comparison = |(index, figure): (usize, &Figure)| Comparison {
        name: figure.name.clone(),
        kind: figure.kind,
        stock: spread(&stock_runs, index),
        ours: spread(&our_runs, index),
    };
    our_runs[0].iter().enumerate().map(comparison).collect()
}
