//! Runs scenarios, and keeps on disk the outcomes that do not depend on the subject.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use enet_c_tests::driver::c::CLibrary;
use enet_c_tests::paths;

use crate::run::run;
use crate::scenario::{Outcome, Scenario, Sender};

/// All that such an outcome depends on, besides its scenario and stock itself.
const SOURCES: [&str; 4] = ["bench/links/src", "c-tests/src/driver", "c-tests/rig", "src/net/sim"];

pub struct Lab {
    pub seed: u64,
    subject: CLibrary,
    stock: CLibrary,
    trace: bool,
    cache: PathBuf,
}

impl Lab {
    pub fn new(subject: &Path, seed: u64, trace: bool) -> Self {
        let mut hasher = DefaultHasher::new();
        hash_tree(&paths::reference_library(), &mut hasher);
        for source in SOURCES {
            hash_tree(&paths::root().join(source), &mut hasher);
        }
        Self {
            seed,
            subject: CLibrary::load(subject),
            stock: CLibrary::load(&paths::reference_library()),
            trace,
            cache: paths::scratch(&format!("link-grid/{:016x}", hasher.finish())),
        }
    }

    pub fn run(&self, scenario: &Scenario) -> Outcome {
        if scenario.flows.iter().any(|&(sender, _)| sender == Sender::Subject) {
            return run(scenario, &self.subject, &self.stock, self.trace);
        }
        let mut hasher = DefaultHasher::new();
        format!("{scenario:?}").hash(&mut hasher);
        let file = self.cache.join(format!("{:016x}.json", hasher.finish()));
        fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_else(|| {
            let outcome = run(scenario, &self.stock, &self.stock, false);
            fs::write(&file, serde_json::to_vec(&outcome).expect("an outcome is plain data"))
                .expect("the target directory is writable");
            outcome
        })
    }

    /// Runs `scenario` with stock wherever it has the subject.
    pub fn run_with_stock(&self, scenario: &Scenario) -> Outcome {
        let mut scenario = scenario.clone();
        for (sender, _) in scenario.flows.iter_mut().filter(|(sender, _)| *sender == Sender::Subject) {
            *sender = Sender::Stock;
        }
        self.run(&scenario)
    }
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) {
    let Ok(entries) = fs::read_dir(path) else {
        return fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display())).hash(hasher);
    };
    let mut children: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
    children.sort();
    children.iter().for_each(|child| hash_tree(child, hasher));
}
