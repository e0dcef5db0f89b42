use dropscope_schema::project::{Origin, Project, TransportKind};

use super::*;

const MANAGER: u128 = 0x8aab4c8111b7c411b9b92cf3dbc5bd4e;
const KCP: u128 = 0x6b0fecffa3f624585964b0d0eb21b18e;
const TELEPATHY: u128 = 0xc7424c1070fad4ba2a7a96b02fbeb4bb;
const MULTIPLEX: u128 = 0x929e3234c7db540b899f00183fc2b1fe;

fn prefab(guid: u128) -> String {
    format!("{{fileID: 10, guid: {}, type: 3}}", Guid(guid))
}

fn manager() -> String {
    let fields = format!("transport: {{fileID: 13}}\nplayerPrefab: {}\nspawnPrefabs:\n- {}", prefab(7), prefab(8));
    let scripts = [
        (MANAGER, fields.as_str()),
        (MULTIPLEX, "transports:\n- {fileID: 14}\n- {fileID: 15}\n- {fileID: 13}"),
        (KCP, "Timeout: 10000"),
        (TELEPATHY, "ReceiveTimeout: 30000"),
    ];
    file(&[object(10, "Manager", 0, &[], &scripts)])
}

#[test]
fn a_scene_overrides_its_managers_prefabs_and_timeout() {
    let (added, stale) = (prefab(9), prefab(5));
    let overrides = [
        (12, "spawnPrefabs.Array.size", "2"),
        (12, "'spawnPrefabs.Array.data[1]'", added.as_str()),
        (12, "spawnPrefabs.Array.data[6]", stale.as_str()),
        (14, "Timeout", "25000"),
    ];
    let mut project = Project::default();
    project.managers = read(&[manager()], Some(&file(&[instance(400, 1, 0, &overrides, "")]))).managers;
    assert_eq!(project.managers[0].spawnable, [7, 8, 9].map(|guid| Guid(guid).to_string()));
    let timeout = |kind| project.transport(kind).and_then(|transport| transport.timeout_ms());
    assert_eq!([TransportKind::Kcp2k, TransportKind::Telepathy].map(timeout), [Some(25_000), Some(30_000)]);
    assert_eq!(project.managers[0].transports.len(), 2);
}

#[test]
fn an_option_that_is_not_saved_has_its_releases_default() {
    let is_packed =
        |release| read_as(release, &[base()], None).unwrap().objects[0].components[2].is_on("compressRotation");
    assert_eq!(["86.12.2", "89.8.0"].map(is_packed), [false, true]);
}

#[test]
fn an_object_is_found_by_each_id_that_mirror_may_give_it() {
    let mut project = Project::default();
    project.objects = read(&[base()], None).objects;
    project.objects[0].origin = Origin::Prefab { guid: "d3a16d63805e005beae0fcd8333f9234".into(), saved_asset_id: 77 };
    // The saved one, and Guid.GetHashCode() in Unity's newer runtime and in its older one.
    for id in [77, 1_066_676_964, 0xd3a1_6d63 ^ 0x805e_005b ^ 0xfc00_0034] {
        assert!(project.prefab(id).is_some(), "{id}");
    }
    assert!(project.prefab(78).is_none() && project.prefab_by_guid("D3A16D63-805E-005B-EAE0-FCD8333F9234").is_some());
}
