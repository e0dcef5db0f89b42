//! The parts of the program that are failing now, for the log, `/healthz` and the page.

use parking_lot::Mutex;

use super::log;

static PROBLEMS: Mutex<Vec<(&'static str, String)>> = Mutex::new(Vec::new());

/// Records what is wrong with `part`, as a whole sentence, or with `None` that it works.
///
/// Call it as often as you like, from any thread. Only the start and the end of a failure are logged.
pub fn set(part: &'static str, problem: Option<String>) {
    let mut problems = PROBLEMS.lock();
    let was_failing = problems.extract_if(.., |(known, _)| *known == part).count() > 0;
    problems.extend(problem.clone().map(|problem| (part, problem)));
    problems.sort();
    drop(problems);
    match problem {
        Some(problem) if !was_failing => log::warn(problem),
        None if was_failing => log::inform(format_args!("{part} has resumed.")),
        _ => {}
    }
}

pub fn problems() -> Vec<String> {
    PROBLEMS.lock().iter().map(|(_, problem)| problem.clone()).collect()
}
