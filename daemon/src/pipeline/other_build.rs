//! Looks through a project's history for the build that the other side ran, by replaying the capture with each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use dropscope_protocol::report::{Cause, Event};
use dropscope_protocol::words::count;
use dropscope_protocol::{Build, Builds, Options, Side};
use dropscope_schema::project::Project;
use dropscope_schema::{Member, Schema};

use super::Analysis;
use crate::input::{Needs, Sink};
use crate::system::log;
use crate::unity::History;

/// Unless the user gives a number.
const REVISIONS: usize = 12;
const MOST_TIME: Duration = Duration::from_secs(20);
const MOST_CAPTURE_BYTES: u64 = 256 << 20;
const MOST_NESTING: usize = 8;

/// What one replay leaves unexplained.
#[derive(Default)]
struct Trial {
    /// By id.
    connections: BTreeMap<u64, Ending>,
    /// The client and the message of each finding that two builds differ.
    mismatches: BTreeSet<(String, String)>,
}

struct Ending {
    client: String,
    cause: Cause,
    message: Option<String>,
    /// The sides whose traffic no build matches.
    unexplained: usize,
}

/// Returns `options` with the revision that best explains the capture, if any does better than the source alone.
pub fn search(mut options: Options, history: &History, files: &[PathBuf], limit: Option<usize>) -> Result<Options> {
    let bytes: u64 = files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
    let is_affordable = limit.map_or(bytes <= MOST_CAPTURE_BYTES, |limit| limit > 0);
    let Some(source) =
        options.builds.server().cloned().filter(|_| is_affordable && files.iter().all(|file| file.is_file()))
    else {
        return Ok(options);
    };
    // The replay proper says what is wrong with a capture.
    let Some(Ok(first)) = history.exists().then(|| Trial::of(&options, options.builds.clone(), files)) else {
        return Ok(options);
    };
    let names = first.suspects();
    if names.is_empty() || first.doubts() == 0 {
        return Ok(options);
    }
    let (start, given) = (Instant::now(), options.builds.clone());
    let own_project = given.project(&source);
    let declaring = names.iter().flat_map(|name| files_of(&source.schema, own_project.map(|it| &**it), name)).collect();
    let (mut fewest, mut tried, mut found) = (first.doubts(), 0, None);
    for revision in history.versions_of(&declaring).take(limit.unwrap_or(REVISIONS)) {
        if fewest == 0 || limit.is_none() && start.elapsed() > MOST_TIME {
            break;
        }
        let Ok(other) = history.load(&revision) else { continue };
        tried += 1;
        let (project, build) = (other.project.clone(), Build::from(other));
        if build.schema.is_empty() || build.schema == source.schema && Some(&project) == own_project {
            continue;
        }
        for side in [Side::Server, Side::Client] {
            let mut builds = given.with_guess(side, build.clone())?;
            builds.add_project(&build, project.clone());
            let trial = Trial::of(&options, builds.clone(), files)?;
            let is_belied = trial.unexplained() > first.unexplained() || side == Side::Server && trial.has_survivor();
            if trial.doubts() < fewest && !is_belied {
                (fewest, options.builds, found) = (trial.doubts(), builds, Some((side, revision.clone())));
            }
        }
    }
    match found {
        Some((side, revision)) => log::inform(format_args!("Found in git: the {side} behaves like {revision}.")),
        None if tried > 0 => log::inform(format_args!(
            "No other build that explains the bytes was found in git ({} tried; see --search-revisions).",
            count(tried, "revision")
        )),
        None => {}
    }
    Ok(options)
}

impl Trial {
    fn of(options: &Options, builds: Builds, files: &[PathBuf]) -> Result<Self> {
        let (mut trial, mut options) = (Self::default(), options.clone());
        (options.builds, options.rules) = (builds, None);
        let mut analysis = Analysis::new(options, vec![&mut trial]);
        let warnings = analysis.read_files(files)?;
        analysis.finish(warnings)?;
        Ok(trial)
    }

    /// The messages and calls on which the builds may differ.
    fn suspects(&self) -> BTreeSet<&str> {
        let blamed =
            self.connections.values().filter(|it| it.cause == Cause::HandlerException || is_mismatch(it.cause));
        let blamed = blamed.filter_map(|ending| ending.message.as_deref());
        blamed.chain(self.mismatches.iter().map(|(_, message)| message.as_str())).collect()
    }

    fn unexplained(&self) -> usize {
        self.connections.values().map(|ending| ending.unexplained).sum()
    }

    /// An exception in a handler is what a verdict falls back on when the bytes seem valid.
    fn doubts(&self) -> usize {
        self.unexplained() + self.connections.values().filter(|it| it.cause == Cause::HandlerException).count()
    }

    /// Whether a client got away with the mismatch that is said to have dropped another. One server would drop both.
    fn has_survivor(&self) -> bool {
        let dropped = self.connections.values().filter(|it| is_mismatch(it.cause));
        let dropped: BTreeSet<_> = dropped.filter_map(|it| Some((&it.client, it.message.as_ref()?))).collect();
        let is_fatal = |message| dropped.iter().any(|(_, fatal)| *fatal == message);
        self.mismatches.iter().any(|(client, message)| is_fatal(message) && !dropped.contains(&(client, message)))
    }
}

impl Sink for Trial {
    fn needs(&self) -> Needs {
        Needs::VERDICTS
    }

    fn handle_event(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Connection(report) if report.app == Some("mirror") => {
                let unexplained = [&report.to_client, &report.to_server].iter().filter(|it| it.build.is_none()).count();
                let (client, message) = (report.client.to_string(), report.end.message.clone());
                self.connections.insert(report.id, Ending { client, cause: report.end.cause, message, unexplained });
            }
            Event::Finding(finding) if matches!(finding.rule, "shape-mismatch" | "source-mismatch") => {
                self.mismatches.extend(finding.client.clone().zip(finding.message.clone()));
            }
            _ => {}
        }
        Ok(())
    }
}

fn is_mismatch(cause: Cause) -> bool {
    matches!(cause, Cause::PayloadMismatch | Cause::UnknownMessage)
}

/// The files that decide the bytes of a message, a call, a component or an object.
fn files_of<'a>(schema: &'a Schema, project: Option<&'a Project>, name: &str) -> BTreeSet<&'a str> {
    let mut places = Vec::new();
    let mut members: Vec<&Member> = Vec::new();
    if let Some(definition) = schema.types.get(name) {
        places.push(&definition.place);
        members.extend(definition.layout.written());
    }
    for behaviour in &schema.behaviours {
        let calls = behaviour.calls.iter().filter(|call| call.code.name == name);
        places.extend(
            calls.clone().map(|call| &call.code.place).chain((behaviour.name == name).then_some(&behaviour.place)),
        );
        members.extend(
            calls
                .flat_map(|call| &call.parameters)
                .chain(behaviour.sync_vars.iter().filter(|_| behaviour.name == name)),
        );
    }
    for _ in 0..MOST_NESTING {
        places.extend(members.iter().map(|member| &member.place));
        members = members.iter().flat_map(|member| schema.members_of(&member.shape)).take(1000).collect();
    }
    // A call or a component is named by its class.
    let has_class = |class: &String| name.strip_prefix(class).is_some_and(|rest| rest.rfind('.').unwrap_or(0) == 0);
    let prefabs = project.into_iter().flat_map(Project::game_objects).filter(|object| {
        object.title() == name
            || object.guid().is_some() && object.components.iter().flat_map(|it| &it.class).any(has_class)
    });
    places.into_iter().chain(prefabs.map(|object| &object.place)).map(|place| place.file.as_str()).collect()
}
