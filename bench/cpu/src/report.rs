//! The report's Markdown tables, each line with its verdict.

use std::fs;
use std::path::Path;
use std::process::Command;

use enet_bench_common::spread::{Spread, decimals, median};
use enet_c_tests::{paths, run};

use crate::catalog::Target;
use crate::measure::Measured;
use crate::subject::Subject;

/// What counts as flat: room for the larger case to fall out of the processor's caches.
const FLAT: f64 = 1.5;
/// The same for a case that is sixty times as large, and fits no cache at all.
const FAR_LARGER: f64 = 2.0;
const C_RUNTIME: [&str; 7] = ["libc.", "libm.", "libdl.", "libpthread.", "librt.", "libgcc_s.", "ld-linux"];

pub struct Report<'a> {
    /// Stock first.
    subjects: &'a [Subject],
    heading: String,
    pub missed: usize,
}

impl<'a> Report<'a> {
    pub fn new(subjects: &'a [Subject]) -> Self {
        Self { subjects, heading: String::new(), missed: 0 }
    }

    pub fn row(&mut self, measured: &Measured) {
        let row = &measured.row;
        let cell = |subject| match measured.figures.get(&subject) {
            None => "–".into(),
            Some(Err(_)) => "failed".into(),
            Some(Ok(bytes)) if !row.is_timed() => format!("{:.1}", bytes[0] / 1024.0),
            Some(Ok(costs)) if subject == Subject::Stock => {
                format!("{:.*}", decimals(median(costs)), median(costs))
            }
            Some(Ok(costs)) if row.is_beyond_stock() => format!("{:.0} ns", median(costs)),
            Some(Ok(_)) => {
                measured.speed(subject, Subject::Stock).map_or("–".into(), |ratio| ratio.to_string())
            }
        };
        let target = match row.target {
            Target::Par => String::new(),
            Target::Faster(times) => format!("{times}x"),
            Target::AtMostBytes(bytes) => format!("{} KiB", bytes / 1024.0),
            Target::AtMostTimesStock(times) => format!("{times}x stock"),
        };
        let title =
            if row.is_timed() { "Stock in ns, others as speed-up | For each" } else { "KiB | For each" };
        let cells = self.subjects.iter().map(|&subject| cell(subject)).collect();
        self.line(title, &format!("{} | {}", row.name, row.workload.unit), cells, &target, &misses(measured));
    }

    /// The checks that compare two rows, where both were run.
    pub fn scaling(&mut self, all: &[Measured]) {
        let growth = |large: &str, small: &str, subject| {
            let costs = |name| all.iter().find(|measured| measured.row.name == name)?.costs(subject);
            Some(Spread::of_ratios(costs(large)?, costs(small)?))
        };
        let threads =
            growth("two-threads", "small-reliable", Subject::Stock).map_or(f64::NAN, |stock| stock.median);
        for (title, large, small, most) in [
            ("1,000 to 1,000,000 queued", "queued-1000000", "small-reliable", FLAT),
            ("32 to 4,000 peers", "server-4000", "server-32", FLAT),
            ("1,000 to 60,000 peers", "multitude-60000", "multitude-1000", FAR_LARGER),
            ("1,000 to 60,000 connects", "join-60000", "join-1000", FAR_LARGER),
            ("1 to 2 threads", "two-threads", "small-reliable", threads / 0.9),
        ] {
            let growths: Vec<_> =
                self.subjects.iter().map(|&subject| growth(large, small, subject)).collect();
            if growths.iter().all(Option::is_none) {
                continue;
            }
            let too_much = |(subject, growth): (&Subject, &Option<Spread>)| {
                (subject.is_ours() && (*growth)?.median > most).then(|| subject.name().to_owned())
            };
            let misses: Vec<_> = self.subjects.iter().zip(&growths).filter_map(too_much).collect();
            let cells =
                growths.iter().map(|growth| growth.map_or("–".into(), |ratio| ratio.to_string())).collect();
            self.line("Growth of the cost from", title, cells, &format!("{most:.2}"), &misses);
        }
    }

    /// The stripped library's size, and what it needs at run time.
    pub fn footprint(&mut self, library: &Path) {
        let stripped = paths::scratch("bench").join(format!("stripped-{}.so", std::process::id()));
        run(Command::new("strip").arg("-o").arg(&stripped).arg(library));
        let size = fs::metadata(&stripped).expect("strip wrote it").len();
        fs::remove_file(stripped).expect("strip wrote it");
        let headers = run(Command::new("objdump").arg("-p").arg(library));
        let needs: Vec<_> =
            headers.lines().filter_map(|line| Some(line.trim().strip_prefix("NEEDED")?.trim())).collect();
        let foreign = needs.iter().filter(|name| !C_RUNTIME.iter().any(|prefix| name.starts_with(prefix)));
        let misses: Vec<String> = foreign.map(|name| format!("needs {name}")).collect();
        self.heading("Stripped shared library | Needs | Target".into());
        let target = "only the C run time";
        self.finish_line(&format!("{} kB | {} | {target}", size / 1000, needs.join(", ")), &misses);
    }

    fn line(&mut self, title: &str, label: &str, cells: Vec<String>, target: &str, misses: &[String]) {
        let names: Vec<_> = self.subjects.iter().map(|subject| subject.name()).collect();
        self.heading(format!("{title} | {} | Target", names.join(" | ")));
        self.finish_line(&format!("{label} | {} | {target}", cells.join(" | ")), misses);
    }

    /// Starts a new table unless the last line was of this one.
    fn heading(&mut self, heading: String) {
        if heading != self.heading {
            println!("\n| {heading} | Verdict |\n|{}", "---|".repeat(heading.matches('|').count() + 2));
            self.heading = heading;
        }
    }

    fn finish_line(&mut self, line: &str, misses: &[String]) {
        let verdict = if misses.is_empty() { "met".into() } else { format!("MISSED: {}", misses.join("; ")) };
        println!("| {line} | {verdict} |");
        self.missed += usize::from(!misses.is_empty());
    }
}

fn misses(measured: &Measured) -> Vec<String> {
    let mut misses = Vec::new();
    for (&subject, figures) in &measured.figures {
        let name = subject.name();
        match figures {
            Err(error) if subject == Subject::Rusty => eprintln!("{} on {name}: {error}", measured.row.name),
            Err(error) => misses.push(format!("{name}: {error}")),
            Ok(_) if subject.is_ours() => {
                misses.extend(miss(measured, subject).map(|how| format!("{name} {how}")))
            }
            Ok(_) => {}
        }
    }
    misses
}

fn miss(measured: &Measured, subject: Subject) -> Option<&'static str> {
    if let Target::AtMostBytes(most) = measured.row.target {
        return (measured.costs(subject)?[0] > most).then_some("holds more");
    }
    let speed = measured.speed(subject, Subject::Stock)?;
    match measured.row.target {
        Target::AtMostTimesStock(most) => (speed.median * most < 1.0).then_some("holds more"),
        _ if speed.is_clearly_below_one() => Some("is slower than stock"),
        Target::Faster(least) if subject == Subject::Shared => (speed.median < least).then_some("is short"),
        _ if subject == Subject::Rust => measured
            .speed(subject, Subject::Shared)?
            .is_clearly_below_one()
            .then_some("is slower than shared"),
        _ => None,
    }
}
