use dropscope_schema::{Layout, Schema};

use crate::{fields, list, schema};

/// The written and the read members of `Hex`, and whether they are its fields.
fn follow(writer: &str, reader: &str) -> (String, String, bool) {
    let schema: Schema = schema(&format!(
        "enum Tint {{ A }} struct M : NetworkMessage {{ public Hex hex; }}
        struct Hex {{
            public int q; public Tint tint;
            public Hex(NetworkReader from) {{ q = from.ReadInt(); tint = (Tint)from.ReadByte(); }}
            public void Save(NetworkWriter to) {{ to.WriteInt(q); to.WriteByte((byte)this.tint); }}
        }}
        static class Wire {{
            public static void Put(this NetworkWriter w, Hex hex) {{ {writer} }}
            public static Hex Take(this NetworkReader r) {{ {reader} }}
        }}"
    ));
    let Layout::Custom { written, read, recovers_fields } = &schema.types["Hex"].layout else { panic!("not custom") };
    (list(written), list(read), *recovers_fields)
}

#[test]
fn plain_calls_recover_the_fields() {
    let followed = follow(
        "w.Write(hex.q); w.Write<Tint>(hex.tint);",
        "return new Hex { q = r.Read<int>(), tint = r.Read<Tint>() };",
    );
    assert_eq!(followed, ("q:Int tint:Int".to_owned(), "q:Int tint:Int".to_owned(), true));
}

#[test]
fn helpers_and_constructors_are_followed() {
    let followed = follow("hex.Save(w);", "return new Hex(r);");
    assert_eq!(followed, ("q:FixedInt tint:Byte".to_owned(), "q:FixedInt tint:Byte".to_owned(), true));
}

#[test]
fn a_narrowed_or_computed_value_is_not_the_field() {
    assert!(!follow("w.WriteShort((short)hex.q); w.Write(hex.tint);", "return default;").2);
    let followed = follow("Compression.CompressVarInt(w, hex.q * 2);", "return Make(Compression.DecompressVarInt(r));");
    assert_eq!(followed, ("value1:VarInt".to_owned(), "value1:VarInt".to_owned(), false));
}

#[test]
fn following_stops_where_the_bytes_depend_on_a_value() {
    for rest in [
        "if (hex.q > 0) w.WriteByte(1);",
        "if (hex.q > 0) return; w.WriteByte(1);",
        "for (int i = 0; i < hex.q; i++) w.WriteByte(1);",
        "Library.Pack(w, hex);",
        "w.Position += 2;",
        "w.WriteBytes(buffer, 0, 4);",
    ] {
        assert_eq!(
            follow(&format!("w.WriteInt(hex.q); {rest}"), "return default;").0,
            "q:FixedInt rest:opaque",
            "{rest}"
        );
    }
    assert_eq!(follow("", "return r.ReadBool() ? new Hex(r) : default;").1, "rest:opaque");
}

#[test]
fn a_writer_for_a_built_in_type_replaces_it_only_with_priority() {
    let with = |attribute: &str| {
        let schema = schema(&format!(
            "struct M : NetworkMessage {{ public float a; }} static class Wire {{
                {attribute} public static void Put(this NetworkWriter w, float a) => w.WriteByte((byte)a);
                {attribute} public static float Take(this NetworkReader r) => r.ReadByte();
            }}"
        ));
        fields(&schema, "M")
    };
    assert_eq!([with(""), with("[WeaverPriority]")], ["a:Float|System.Single", "a:System.Single"]);
}
