//! Source that no compiler would take, or that is built to run away.

use dropscope_csharp::{link, parse};
use dropscope_schema::{Effect, Schema, diff};

use crate::{USINGS, fields, schema};

/// With the lines that were warned of.
fn lenient(text: &str) -> (Schema, Vec<u32>) {
    let file = parse("Game.cs", &format!("{USINGS} struct Good : NetworkMessage {{ public int a; }}\n{text}"), &[]);
    let lines = file.warnings().iter().map(|warning| warning.place.line).collect();
    (link(vec![file]), lines)
}

#[test]
fn a_field_that_does_not_parse_makes_the_rest_opaque() {
    let (schema, lines) = lenient("struct M : NetworkMessage { public int a;\n public int b c d;\n public int e; }");
    assert_eq!(lines, [3]);
    assert!(fields(&schema, "M").starts_with("a:Int unparsed:opaque"), "{}", fields(&schema, "M"));
}

#[test]
fn deep_nesting_leaves_the_rest_of_the_file_readable() {
    let nest = |open: &str, inner: &str, close: &str| format!("{}{inner}{}", open.repeat(5000), close.repeat(5000));
    let method = |body: String| format!("class C {{ void F(NetworkWriter w) {{ {body}; }} }}");
    for text in [
        nest("namespace N {", "", "}"),
        nest("class C {", "", "}"),
        format!("struct M : NetworkMessage {{ public {} a; }}", nest("List<", "int", ">")),
        format!("struct M : NetworkMessage {{ public {} a; }}", nest("", "int", "[]")),
        format!("enum E {{ A = {} }}", nest("(", "1", ")")),
        method(nest("F(", "w", ")")),
        method(nest("", "w", ".a()")),
        method(nest("e += () => {", "", "};")),
        method(nest("void G() {", "", "}")),
    ] {
        assert_eq!(fields(&lenient(&text).0, "Good"), "a:Int", "{}", &text[..40]);
    }
}

#[test]
fn cycles_end() {
    let schema = schema(
        "class A : B { public int a; } class B : A { } class C : C.D { } enum E : E { } interface I : I, NetworkMessage { }
        class G<T> : G<G<T>> { } class H : G<int> { }
        struct M : I { public M self; public A a; public C c; public E e; public H h; public W w; } struct W { }
        static class Wire { static void Put(this NetworkWriter w, W v) { Again(w); } static void Again(NetworkWriter w) { Again(w); } }",
    );
    assert_eq!(fields(&schema, "M"), "self:M a:A c:C e:opaque h:H w:W");
    assert_eq!(fields(&schema, "A"), "class a:Int base:opaque");
    assert_eq!(diff(&schema, &schema), []);
}

#[test]
fn shapes_that_double_at_each_level_are_cut_short() {
    let chain = |last: &str| {
        let levels: String = (0..3000).map(|n| format!("struct T{n} {{ public T{} a, b; }}", n + 1)).collect();
        schema(&format!("{levels} struct T3000 {{ {last} }} struct M : NetworkMessage {{ public T0 t; }}"))
    };
    let changes = diff(&chain("public int a;"), &chain("public float a;"));
    assert_eq!(changes.iter().map(|change| change.effect).collect::<Vec<_>>(), [Effect::Unknown]);
}

#[test]
fn aliases_that_double_at_each_level_are_cut_short() {
    let levels: String =
        (0..30).map(|n| format!("namespace N {{ using A{} = Dictionary<A{n}, A{n}>;", n + 1)).collect();
    let schema = schema(&format!("{levels} struct M : Mirror.NetworkMessage {{ public A30 a; }} {}", "}".repeat(30)));
    assert_eq!(fields(&schema, &schema.messages[0].name), "a:opaque");
}
