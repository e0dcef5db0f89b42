use dropscope_schema::Effect::{
    self, CallLost, DropsPlayer, IdCollision, SilentMisread, StateMisread, Unknown, UnknownId,
};
use dropscope_schema::{Release, Schema, diff, misreads};

use crate::schema;

const HARMLESS: Effect = Effect::None;
const TYPES: &str = "struct Xy { public int x, y; } struct Yx { public int y, x; } struct Xyz { public int x, y, z; }
    class Node { public Node next; public int a, b; } class Edon { public Edon next; public int b, a; }";

fn message(fields: &str, version: Option<&str>) -> Schema {
    let fields: String = fields.split(',').map(|field| format!("public {field};")).collect();
    let schema = schema(&format!("{TYPES} struct M : NetworkMessage {{ {fields} }}"));
    Schema { mirror_version: version.map(str::to_owned), ..schema }
}

/// When the old build sends, and when the new one does.
fn directions(old: &str, new: &str, version: Option<&str>) -> [Effect; 2] {
    let [change] = &diff(&message(old, version), &message(new, version))[..] else { panic!("{old} to {new}") };
    [&change.old_to_new, &change.new_to_old].map(|outcome| outcome.as_ref().unwrap().effect)
}

fn effects(old: &str, new: &str) -> Vec<Effect> {
    diff(&schema(old), &schema(new)).iter().map(|change| change.effect).collect()
}

#[test]
fn a_message_is_judged_by_its_bytes_in_each_direction() {
    for (old, new, expected) in [
        ("int a", "long b", [HARMLESS; 2]),
        ("Xy at", "int x, int y", [HARMLESS; 2]),
        ("Vector2 at", "float u, float v", [HARMLESS; 2]),
        ("byte[] a", "List<byte> a", [HARMLESS; 2]),
        ("int a", "int a, bool b", [DropsPlayer, HARMLESS]),
        ("int a", "uint a", [SilentMisread; 2]),
        ("short a, short b, string c", "float a, string c", [SilentMisread; 2]),
        ("byte a, string b", "short a, string b", [DropsPlayer; 2]),
        ("List<Xy> a", "List<Yx> renamed", [SilentMisread; 2]),
        ("List<Xy> a", "List<Xyz> a", [DropsPlayer, SilentMisread]),
        ("Node a", "Edon a", [SilentMisread; 2]),
        ("Foreign a", "Alien a", [Unknown; 2]),
        ("Foreign a", "Foreign a, int b", [DropsPlayer, HARMLESS]),
    ] {
        assert_eq!(directions(old, new, None), expected, "{old} to {new}");
    }
}

#[test]
fn older_releases_forgive_less() {
    assert_eq!(directions("int a", "int a, bool b", Some("80.0.0")), [DropsPlayer; 2]);
    assert_eq!(directions("int a", "long a", Some("89.8.0")), [DropsPlayer, SilentMisread]);
    assert_eq!(directions("int a", "float a", Some("89.8.0")), [SilentMisread; 2]);
}

#[test]
fn an_exact_fit_is_a_misread_only_where_the_source_proves_it() {
    for (sent, read, expected) in [
        ("int a, int b", "int b, int a", true),
        ("List<Xy> a", "List<Yx> a", true),
        ("short a", "ushort a", true),
        ("int a", "long renamed", false),
        ("Node a", "Node a", false),
        ("Foreign a", "int a", false),
        ("Foreign f, int a, int b", "Foreign f, int b, int a", false),
    ] {
        let (sender, receiver) = (message(sent, None), message(read, None));
        let misread =
            misreads(&sender, sender.types["M"].layout.written(), &receiver, receiver.types["M"].layout.read());
        assert_eq!(misread, expected, "{sent} as {read}");
    }
}

#[test]
fn another_release_of_mirror_is_a_change() {
    let effect = |old, new| diff(&message("int a", Some(old)), &message("int a", Some(new)))[0].effect;
    assert_eq!(effect("89.8.0", "96.0.1"), DropsPlayer);
    assert_eq!(effect("96.10.0", "96.0.1"), CallLost);
    assert_eq!(effect("93.0.0", "94.6.0"), HARMLESS);
}

#[test]
fn handlers_that_go_or_demand_a_login_drop_the_old_build() {
    let with = |call: &str| format!("struct M : NetworkMessage {{ }} class N {{ void F() {{ {call}; }} }}");
    let open = with("NetworkServer.RegisterHandler<M>(G, false)");
    assert_eq!(effects(&open, &with("")), [UnknownId]);
    assert_eq!(effects(&open, &with("NetworkServer.RegisterHandler<M>(G)")), [DropsPlayer]);
}

#[test]
fn calls_and_state() {
    let class = |members: &str| format!("class P : NetworkBehaviour {{ {members} }}");
    for (old, new, expected) in [
        ("[Command] void C(int a, int b) {}", "[Command] void C(int b, int a) {}", vec![SilentMisread]),
        ("[Command] void C(int a) {}", "[Command] void C(long a) {}", vec![CallLost]),
        ("[Command] void C() {}", "[Command] void D() {}", vec![CallLost, CallLost]),
        ("[ClientRpc] void R() {}", "[TargetRpc] void R() {}", vec![]),
        ("[SyncVar] int a, b;", "[SyncVar] int b, a;", vec![StateMisread]),
        ("[SyncVar] int a;", "[SyncVar] int b;", vec![HARMLESS]),
        ("SyncList<int> a;", "SyncHashSet<int> a;", vec![StateMisread]),
        ("SyncDictionary<int, int> a;", "SyncDictionary<int, string> a;", vec![StateMisread]),
    ] {
        assert_eq!(effects(&class(old), &class(new)), expected, "{old} to {new}");
    }
}

#[test]
fn an_enum_may_grow_only_at_its_end() {
    let with = |members: &str| format!("enum E {{ {members} }} struct M : NetworkMessage {{ public E e; }}");
    assert_eq!(effects(&with("A, B"), &with("A, New, B")), [SilentMisread]);
    assert_eq!(effects(&with("A, B, C"), &with("A = 0x0, New = -1, B = 1 << 0, C, D")), []);
}

#[test]
fn an_edited_custom_writer_is_pointed_out_but_is_no_break() {
    let with = |body: &str| {
        format!(
            "struct M : NetworkMessage {{ public int a; }} static class Wire {{
                static void Put(this NetworkWriter w, M m) {{ {body} }}
                static M Take(this NetworkReader r) => new M {{ a = r.ReadByte() }};
            }}"
        )
    };
    assert_eq!(effects(&with("w.WriteByte(m.a << 4);"), &with("w.WriteByte(m.a << 5);")), [Unknown]);
    assert_eq!(effects(&with("w.WriteByte(m.a << 4);"), &with("w.WriteByte(m.a<<4); /* high half */")), []);
}

#[test]
fn a_collision_breaks_only_the_build_that_brings_it() {
    let release = Release::of(&Schema::default());
    let twin = (0..).map(|n| format!("M{n}")).find(|name| release.message_id(name) == release.message_id("M")).unwrap();
    let old = "struct M : NetworkMessage { }";
    let new = format!("{old} struct {twin} : NetworkMessage {{ }}");
    assert_eq!(effects(old, &new), [UnknownId, IdCollision]);
    assert_eq!(effects(&new, &new), [Unknown]);
}
