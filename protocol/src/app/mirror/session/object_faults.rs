//! What the projects alone say goes wrong when the server spawns an object on a client of some build.

use dropscope_schema::project::{NetworkObject, Project, UnreadKind};
use dropscope_schema::{Effect, diff_object};

use super::layouts::Entry;
use crate::app::mirror::MirrorFinding;
use crate::app::mirror::describe::mismatch::locate;
use crate::app::mirror::plan::{Plan, SERVER};
use crate::app::mirror::wire::builtin::Prefab;
use crate::base::side::Side;
use crate::model::finding_kind::FindingKind;
use crate::model::log::rule::SPAWN_FAILED;
use crate::model::report::{Finding, Severity};

pub(super) const CHECK_SOURCE: &str = "Check that the source is the revision that the server was built from.";
pub(super) const SAME_PREFAB: &str = "Build both sides from the same prefab. While an old build is live, keep each \
    component at its index and each option as it is.";

pub(crate) struct Fault {
    /// The client's build, or `None` where it is the server that differs from its source.
    pub client: Option<usize>,
    /// The client does not have the object at all.
    pub is_missing: bool,
    pub finding: Finding,
}

pub(super) fn of(entry: &Entry, plan: &Plan) -> Vec<Fault> {
    let object = |build| plan.object(entry.object_in(build)?);
    let title = entry.title(plan);
    let fault = |client, is_missing, finding| Fault {
        client,
        is_missing,
        finding: Finding { message: Some(title.clone()), ..finding },
    };
    let is_servers = plan.is_given(Side::Server, SERVER);
    if is_servers && object(SERVER).is_none() && plan.project(SERVER).is_some_and(|it| would_have(it, entry.prefab)) {
        let label = &plan.builds[SERVER].label;
        let summary =
            format!("The server spawned {title}, which its source, {label}, does not have. It runs another build.");
        return vec![fault(
            None,
            false,
            Finding::new(MirrorFinding::SourceMismatch, Severity::Note, summary, CHECK_SOURCE),
        )];
    }
    let faults = plan.candidates.iter().filter_map(|&client| {
        let missing = not_spawned(entry, object(SERVER), object(client), client, plan);
        let differing = || differing(object(SERVER)?, object(client).filter(|_| client != SERVER)?, client, plan);
        Some(fault(Some(client), missing.is_some(), missing.or_else(differing)?))
    });
    faults.collect()
}

/// Whether the project was read so fully that the object would be in it.
fn would_have(project: &Project, prefab: Prefab) -> bool {
    let has_gaps = |kinds: &[UnreadKind]| project.coverage.unread.iter().any(|it| kinds.contains(&it.kind));
    match prefab {
        Prefab::Scene(_) => !project.scenes.is_empty() && !has_gaps(&[UnreadKind::Asset, UnreadKind::Folder]),
        // Code may register a prefab under an id of its own.
        Prefab::Asset(_) => {
            project.coverage.prefabs > 0
                && project.usage.as_ref().is_some_and(|usage| !usage.registers_prefabs)
                && !has_gaps(&[UnreadKind::Asset, UnreadKind::Folder, UnreadKind::Package])
        }
        Prefab::Unseen(..) => false,
    }
}

fn not_spawned(
    entry: &Entry,
    servers: Option<&NetworkObject>,
    clients: Option<&NetworkObject>,
    client: usize,
    plan: &Plan,
) -> Option<Finding> {
    let (project, label, title) = (plan.project(client)?, &plan.builds[client].label, entry.title(plan));
    let (why, advice, place) = match (clients, entry.prefab) {
        (Some(object), Prefab::Asset(_)) if !object.is_example && project.can_spawn(object.guid()?) == Some(false) => (
            format!("it is not among the NetworkManager's spawnable prefabs in {label}"),
            "Add it to Registered Spawnable Prefabs on the NetworkManager, in every client build.",
            project.managers.first().map(|manager| &manager.place),
        ),
        (Some(object), Prefab::Scene(_)) if servers.is_some_and(|servers| !servers.has_path_of(object)) => (
            format!("its scene has another path in {label}, and its sceneId comes from that path"),
            "Keep the scene's name and folder the same in both builds.",
            Some(&object.place),
        ),
        (None, prefab) if would_have(project, prefab) => {
            (format!("{label} does not have it"), "Spawn it only on clients whose build has it.", None)
        }
        _ => return None,
    };
    let logged = if matches!(entry.prefab, Prefab::Scene(_)) {
        "Spawn scene object not found"
    } else {
        "Failed to spawn server object"
    };
    let summary = format!(
        "The server spawned {title}, but {why}. A client of that build logs {logged:?}, and plays on without the object."
    );
    let details = Vec::from_iter(place.map(|place| locate(plan, client, place)));
    Some(Finding { details, ..Finding::new(SPAWN_FAILED, Severity::Warning, summary, advice) })
}

fn differing(servers: &NetworkObject, clients: &NetworkObject, client: usize, plan: &Plan) -> Option<Finding> {
    let side = |build: usize, object| Some((&*plan.builds[build].schema, plan.project(build)?, object));
    let mut changes = diff_object(side(SERVER, servers)?, side(client, clients)?);
    changes.retain(|change| change.effect.is_breaking());
    let worst = changes.iter().max_by_key(|change| change.effect)?;
    let outcome = worst.old_to_new.as_ref().or(worst.new_to_old.as_ref())?;
    let [server_label, label] = [SERVER, client].map(|build| &plan.builds[build].label);
    let summary = format!(
        "{} differs between the server's build, {server_label}, and the client's, {label}. In the client's, {}. As a result, {}.",
        servers.title(),
        Vec::from_iter(changes.iter().map(|change| change.summary.as_str())).join("; "),
        outcome.summary
    );
    let is_misread = worst.effect > Effect::CallLost && worst.old_to_new == worst.new_to_old;
    let severity = if is_misread { Severity::Error } else { Severity::Warning };
    let details = vec![
        format!("server  {}", locate(plan, SERVER, &servers.place)),
        format!("client  {}", locate(plan, client, worst.place.as_ref().unwrap_or(&clients.place))),
    ];
    Some(Finding { details, ..Finding::new(FindingKind::ShapeMismatch, severity, summary, SAME_PREFAB) })
}
