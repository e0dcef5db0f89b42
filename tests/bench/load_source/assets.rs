//! Generated prefabs and scenes, with documents as long as Unity's.

/// Of the prefabs, and of a scene's instances.
pub const NETWORKED_ONE_IN: usize = 5;
/// In a scene.
pub const INSTANCES: usize = 2000;
const SCENE_OBJECTS: usize = 3500;
const PREFAB_OBJECTS: usize = 50;

const HEADER: &str = "%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:\n";
const COMMON: &str = "  m_ObjectHideFlags: 0\n  m_CorrespondingSourceObject: {fileID: 0}\n  \
    m_PrefabInstance: {fileID: 0}\n  m_PrefabAsset: {fileID: 0}\n";
const POSE: &str = "  m_LocalRotation: {x: 0, y: 0.70710677, z: 0, w: 0.70710677}\n  \
    m_LocalPosition: {x: 12.5, y: 0, z: -3.25}\n  m_LocalScale: {x: 1, y: 1, z: 1}\n  m_ConstrainProportionsScale: 0\n";
const IDENTITY: &str = "9b91ecbcc199f4492b9a91e820070131";
const TRANSFORM: &str = "8ff3ba0becae47b8b9381191598957c8";
/// Unity's ids have up to 19 digits.
const FIRST_ID: usize = 1 << 62;

pub fn guid(kind: usize, number: usize) -> String {
    format!("{kind:016x}{number:016x}")
}

/// A networked one nests the plain prefab after it.
pub fn prefab(number: usize) -> String {
    let id = |object: usize| FIRST_ID + 10 * object;
    let is_networked = number.is_multiple_of(NETWORKED_ONE_IN);
    let scripts = if is_networked { vec![IDENTITY.into(), TRANSFORM.into(), guid(1, number)] } else { Vec::new() };
    let children = Vec::from_iter((1..PREFAB_OBJECTS).map(|child| id(child) + 1));
    let mut text = HEADER.to_owned() + &object(id(0), 0, &children, &scripts);
    text.extend((1..PREFAB_OBJECTS).map(|child| object(id(child), id(0) + 1, &[], &["f".repeat(32)])));
    text.extend(is_networked.then(|| instance(1 << 40, number + 1, id(0) + 1)));
    text
}

pub fn scene(number: usize, prefabs: usize) -> String {
    let objects = (1..=SCENE_OBJECTS).map(|at| object(10 * at, 0, &[], &["f".repeat(32)]));
    let instances = (0..INSTANCES).map(|at| instance((at + 1) << 20, (number * INSTANCES + at) % prefabs, 0));
    HEADER.to_owned() + &String::from_iter(objects.chain(instances))
}

/// With a transform, a renderer and scripts, which take the next ids.
fn object(id: usize, parent: usize, children: &[usize], scripts: &[String]) -> String {
    let components =
        String::from_iter((1..=2 + scripts.len()).map(|at| format!("  - component: {{fileID: {}}}\n", id + at)));
    let children = String::from_iter(children.iter().map(|child| format!("\n  - {{fileID: {child}}}")));
    let settings = |lines| String::from_iter((0..lines).map(|at| format!("  m_AnotherSetting{at}: 0\n")));
    let owned = |class: &str, at: usize| {
        format!("--- !u!{class} &{}\nPart:\n{COMMON}  m_GameObject: {{fileID: {id}}}\n", id + at)
    };
    let mut text = format!(
        "--- !u!1 &{id}\nGameObject:\n{COMMON}  m_Component:\n{components}  m_Name: Part {id}\n{}",
        settings(6)
    );
    text += &format!("{}{POSE}  m_Children:{children}\n  m_Father: {{fileID: {parent}}}\n", owned("4", 1));
    text += &(owned("23", 2) + &settings(30));
    for (script, at) in scripts.iter().zip(3..) {
        text +=
            &format!("{}  m_Script: {{fileID: 11500000, guid: {script}, type: 3}}\n{}", owned("114", at), settings(10));
    }
    text
}

fn instance(id: usize, prefab: usize, parent: usize) -> String {
    let source = guid(2, prefab);
    let change = |target: usize, path: &str| {
        format!(
            "    - target: {{fileID: {}, guid: {source}, type: 3}}\n      propertyPath: {path}\n      value: {id}\n      \
             objectReference: {{fileID: 0}}\n",
            FIRST_ID + target
        )
    };
    let pose = String::from_iter((0..10).map(|axis| change(1, &format!("m_LocalPosition.{axis}"))));
    format!(
        "--- !u!1001 &{id}\nPrefabInstance:\n  m_Modification:\n    m_TransformParent: {{fileID: {parent}}}\n    \
         m_Modifications:\n{}{}{pose}    m_RemovedComponents: []\n  m_SourcePrefab: {{fileID: 100100000, guid: {source}, type: 3}}\n",
        change(0, "m_Name"),
        change(3, "sceneId")
    )
}
