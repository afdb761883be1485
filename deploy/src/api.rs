//! The ways in for a program that brings its own kinds.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;

use sepset_launch::Worker;
use sepset_model::Failure;
use sepset_scenario::{Kind, Kinds, Scenario};
use sepset_study::conform::{CHECKS, Subject};

use crate::exit::Exit;

/// The kinds of scenario that a program knows.
#[derive(Clone)]
pub struct Registry(Kinds);

impl Registry {
    /// `design`, `expedition`, `congestion` and `external`.
    pub fn built_in() -> Self {
        Self(Kinds::default())
            .with::<sepset_design::Design>()
            .with::<sepset_expedition::Expedition>()
            .with::<sepset_congestion::Congestion>()
            .with::<sepset_external::External>()
    }

    /// Adds a kind, in place of any that has its name.
    #[must_use]
    pub fn with<K: Kind>(self) -> Self {
        Self(self.0.with::<K>())
    }
}

impl std::ops::Deref for Registry {
    type Target = Kinds;

    fn deref(&self) -> &Kinds {
        &self.0
    }
}

/// Runs the `sepset` command line, with these kinds of scenario.
///
/// A fleet's processes are this same program, so call it first thing in `main`.
///
/// ```no_run
/// # use sepset::External as MyKind;
/// fn main() -> std::process::ExitCode {
///     sepset::main(sepset::Registry::built_in().with::<MyKind>())
/// }
/// ```
pub fn main(registry: Registry) -> ExitCode {
    Worker::offer_this_program();
    ExitCode::from(run_command(registry.0))
}

/// Lets a program with a command line of its own run fleets on local processes and on Compose.
///
/// A launcher starts this same program for each agent and for the coordinator. In such a process
/// the call plays that role and never returns. In any other it returns at once. Call it first
/// thing in `main`.
///
/// ```no_run
/// use sepset::{BackEnd, Registry, Run, Scenario};
///
/// fn main() -> Result<(), sepset::Error> {
///     let registry = Registry::built_in();
///     sepset::worker(&registry);
///     let scenario = Scenario::read("ebike.yaml", &registry)?;
///     println!("{:#}", Run::new(&scenario).on(BackEnd::Local).run()?);
///     Ok(())
/// }
/// ```
pub fn worker(registry: &Registry) {
    Worker::offer_this_program();
    if Worker::is_asked_for(std::env::args_os().skip(1)) {
        std::process::exit(run_command(registry.0.clone()).into());
    }
}

/// Returns the exit code. A panic, as in a kind's reader, has been printed, and is a failure.
fn run_command(kinds: Kinds) -> u8 {
    catch_unwind(AssertUnwindSafe(|| crate::cli::main(kinds))).unwrap_or(Exit::Failed) as u8
}

/// Does what `sepset conform` does, for a unit test. The failure starts with the check's name.
///
/// ```
/// sepset::conform(&sepset::Registry::built_in(), "{kind: congestion, agents: 5, steps: 20}")?;
/// # Ok::<(), sepset::Failure>(())
/// ```
pub fn conform(Registry(registry): &Registry, scenario: &str) -> Result<(), Failure> {
    let scenario = Scenario::parse(scenario, registry).map_err(Failure::from_error)?;
    let entry = registry.find(scenario.kind()).map_err(Failure::from_error)?;
    let mut subject = Subject::new(scenario, *entry, 0);
    CHECKS.iter().try_for_each(|check| {
        let explain = |seen| Failure::new(format_args!("{}: {seen}; {}", check.name, check.fix));
        check.apply(&mut subject).map_err(explain)
    })
}
