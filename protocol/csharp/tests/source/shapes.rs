use crate::{fields, project, schema};

#[test]
fn only_the_fields_that_the_weaver_writes_count() {
    let schema = schema(
        "struct M : NetworkMessage {
            public int a, b; public readonly byte c; protected internal bool d; internal short e;
            private int f; [SerializeField] int g; public static int h; public const int I = 1;
            [NonSerialized] public int j; [System.NonSerializedAttribute] public int k;
            public int L { get; set; } public event Action N; public string @class;
        }",
    );
    assert_eq!(fields(&schema, "M"), "a:Int b:Int c:Byte d:Bool ~e:Short class:String");
}

#[test]
fn collections_enums_and_nullables() {
    let schema = schema(
        "enum Small : byte { A } enum Plain { A } class Seat : NetworkBehaviour { }
        struct M : NetworkMessage {
            public byte[] a; public ArraySegment<byte> b; public List<byte> c; public List<int[]> d;
            public HashSet<Small> e; public Plain f; public int? g; public Nullable<Vector3> h; public string? i;
            public Seat j; public GameObject k; public KeyCode l;
        }",
    );
    assert_eq!(
        fields(&schema, "M"),
        "a:Bytes b:Bytes c:[Byte] d:[[Int]] e:[Byte] f:Int g:FixedInt? h:Vector3? i:String \
         j:NetworkBehaviour k:NetworkIdentity l:Int"
    );
    assert_eq!(schema.unresolved, []);
}

#[test]
fn what_the_weaver_cannot_write_is_opaque_and_listed() {
    let schema = schema(
        "enum E { A } interface I { }
        struct M : NetworkMessage { public E? a; public Dictionary<int, int> b; public I c; public int[,] d;
            public Foreign e; }",
    );
    assert_eq!(fields(&schema, "M"), "a:opaque b:opaque c:opaque d:opaque e:opaque");
    assert_eq!(schema.unresolved.len(), 5);
    assert_eq!(schema.unresolved[4].place.to_string(), "Game.cs:3");
}

#[test]
fn a_class_writes_its_own_fields_before_those_of_its_generic_base() {
    let schema = schema(
        "class Base<T> { public T value; } class Item : Base<float>, IComparable { public byte own; }
        interface IGameMessage : NetworkMessage { } struct M : IGameMessage { public Item item; }",
    );
    assert_eq!(fields(&schema, "Item"), "class own:Byte value:Float");
}

#[test]
fn names_follow_the_scopes_of_the_language() {
    let schema = project(&[
        ("Usings.cs", "global using Mirror; global using Ids = System.Collections.Generic.List<ushort>;"),
        ("A.cs", "namespace A { struct Near { } struct Far { } class Box { public struct Held { } } }"),
        ("B.cs", "namespace A.B { struct Near { } class Base { public struct Inherited { } } struct Vector3 { } }"),
        ("Z.cs", "namespace Z { struct Near { } struct Imported { } }"),
        (
            "M.cs",
            "using Z; using UnityEngine; using Other = Z; using static A.Box;
            namespace A.B;
            class Outer : Base { struct M : NetworkMessage {
                public Near a; public Far b; public Imported c; public Other.Near d; public global::A.Near e;
                public Held f; public Inherited g; public Ids h; public Vector3 i;
            } }",
        ),
    ]);
    assert_eq!(
        fields(&schema, "A.B.Outer+M"),
        "a:A.B.Near b:A.Far c:Z.Imported d:Z.Near e:A.Near f:A.Box+Held g:A.B.Base+Inherited h:[Ushort] i:A.B.Vector3"
    );
}

#[test]
fn partial_types_join_by_path_with_capitals_first() {
    let schema = project(&[
        ("M.cs", "partial struct M : Mirror.NetworkMessage { public int main; }"),
        ("M.More.cs", "using UnityEngine; partial struct M { public Color more; }"),
    ]);
    assert_eq!(fields(&schema, "M"), "more:Color main:Int");
}

#[test]
fn a_directive_may_split_a_declaration() {
    let schema = schema("struct M\n#if OLD\n: IOld {\n#else\n: NetworkMessage {\n#endif\npublic int a; }");
    assert_eq!(schema.types["M"].layout.written()[0].place.line, 7);
}

#[test]
fn mirrors_own_source_changes_nothing_but_its_examples_are_game_code() {
    let game =
        ("Assets/Mirror/Examples/Car.cs", "namespace Mirror.Examples { class Car : NetworkTransformReliable { } }");
    let with_mirror = project(&[
        game,
        ("Assets/Mirror/Core/NetworkBehaviour.cs", "namespace Mirror { class NetworkBehaviour { } }"),
        ("Assets/Mirror/Core/Messages.cs", "namespace Mirror { struct ReadyMessage : NetworkMessage { } }"),
        ("Assets/Mirror/Components/New.cs", "namespace Mirror { class Novelty : NetworkBehaviour { } }"),
    ]);
    assert_eq!(with_mirror, project(&[game]));
    assert_eq!(with_mirror.behaviours[0].base.as_deref(), Some("Mirror.NetworkTransformReliable"));
}

#[test]
fn state_is_listed_for_the_class_that_declares_it() {
    let schema = schema(
        "class Bag<T> : SyncList<T> { } class Coins : Bag<long> { }
        abstract class Unit<T> : NetworkBehaviour { [SyncVar(hook = nameof(F))] int health; int plain; }
        class Hero : Unit<Hero> {
            readonly Coins coins = new(); public SyncDictionary<string, byte> Stats { get; } = new();
            Coins View => coins; [SyncVar] public Hero rival;
            public override void OnSerialize(NetworkWriter writer, bool initial) { }
        }",
    );
    let [hero, unit] = &schema.behaviours[..] else { panic!("{:?}", schema.behaviours) };
    assert_eq!((unit.is_abstract, &unit.base, crate::list(&unit.sync_vars).as_str()), (true, &None, "health:Int"));
    assert_eq!((hero.serializes_itself, hero.base.as_deref()), (true, Some("Unit`1")));
    let collections: Vec<_> = hero.collections.iter().map(|collection| collection.declared()).collect();
    assert_eq!(collections, ["SyncList<Long>", "SyncDictionary<String, Byte>"]);
}
