use dropscope_schema::Effect::{self, CallLost, DropsPlayer, StateMisread, Unknown, UnknownId};
use dropscope_schema::project::Project;
use dropscope_schema::{Change, diff_projects};

use crate::USINGS;

const HARMLESS: Effect = Effect::None;

fn changes(old: &str, new: &str) -> Vec<Change> {
    let [(old, old_project), (new, new_project)] = [old, new].map(|text| {
        let linked = dropscope_csharp::link_project(
            &[dropscope_csharp::parse("Game.cs", &format!("{USINGS} {text}"), &[])],
            &[],
        );
        let mut project = Project::default();
        project.usage = Some(linked.usage);
        (linked.schema, project)
    });
    diff_projects((&old, &old_project), (&new, &new_project))
}

fn effects(old: &str, new: &str) -> Vec<Effect> {
    changes(old, new).iter().map(|change| change.effect).collect()
}

fn class(members: &str) -> String {
    format!("class P : NetworkBehaviour {{ {members} }}")
}

#[test]
fn a_new_message_breaks_only_once_something_sends_it() {
    for (code, expected) in [
        ("void S() { NetworkServer.RegisterHandler<M>(On); NetworkServer.UnregisterHandler<M>(); }", HARMLESS),
        (
            "void S() { NetworkServer.RegisterHandler<M>(On); } void On(NetworkConnection c, M m) { c.Send(other); }",
            HARMLESS,
        ),
        ("// NetworkClient.Send(new M());\n", HARMLESS),
        ("void S() { NetworkClient.Send(new M()); }", UnknownId),
        ("void S() { Log(\"http://\"); M m = default; Post(m); }", UnknownId),
        ("void Post(M m) { NetworkClient.Send(m); }", UnknownId),
        ("\n#if UNITY_ANDROID\nvoid S() { NetworkClient.Send(new M()); }\n#endif\n", UnknownId),
    ] {
        let new = format!("struct M : NetworkMessage {{ }} {}", class(code));
        assert_eq!(effects(&class(""), &new), [expected], "{code}");
    }
}

#[test]
fn a_new_call_breaks_only_once_something_calls_it() {
    for (code, expected) in [
        ("", HARMLESS),
        ("void U() => CmdGo();", CallLost),
        ("void U() { button.onClick.AddListener(CmdGo); }", CallLost),
        ("void U() { Invoke(\"CmdGo\", 1); }", CallLost),
    ] {
        assert_eq!(effects(&class(""), &class(&format!("[Command] void CmdGo() {{ }} {code}"))), [expected], "{code}");
    }
}

#[test]
fn authority_changes_in_either_direction() {
    let [open, closed] =
        ["(channel = 1, requiresAuthority = false)", ""].map(|it| class(&format!("[Command{it}] void C() {{ }}")));
    let is_addition = |old, new| Vec::from_iter(changes(old, new).iter().map(|it| (it.effect, it.is_addition())));
    assert_eq!([is_addition(&open, &closed), is_addition(&closed, &open)], [[(CallLost, false)], [(CallLost, true)]]);
}

#[test]
fn a_change_behind_a_virtual_writer_is_found() {
    let with = |save: &str, more: &str| {
        format!(
            "abstract class Reward {{ public abstract void Save(NetworkWriter w); }}
            class Gold : Reward {{ public override void Save(NetworkWriter w) {{ {save} }} }} {more}
            static class Wire {{
                static void Put(this NetworkWriter w, Reward x) {{ w.WriteByte(1); x.Save(w); }}
                static Reward Take(this NetworkReader r) {{ r.ReadByte(); return Make(r); }}
            }}
            struct M : NetworkMessage {{ public Reward reward; }}"
        )
    };
    let old = with("w.WriteInt(a);", "");
    assert_eq!(effects(&old, &with("w.WriteInt(a); w.WriteFloat(b);", "")), [DropsPlayer]);
    assert_eq!(effects(&old, &with("w.WriteInt(a * 2);", "")), [Unknown]);
    let gem = "class Gem : Reward { public override void Save(NetworkWriter w) { w.WriteByte(c); } }";
    assert_eq!(effects(&old, &with("w.WriteInt(a);", gem)), [Unknown]);
    let unrelated = "class Diary { public void Save(NetworkWriter w) { w.WriteByte(c); } }";
    assert_eq!(effects(&old, &with("w.WriteInt(a);", unrelated)), []);
}

#[test]
fn a_change_in_onserialize_is_found_in_any_branch() {
    let with = |fields: &str, body: &str| {
        let method = format!("S s; public override void OnSerialize(NetworkWriter w, bool all) {{ {body} }}");
        format!("struct S {{ {fields} }} {}", class(&method))
    };
    for body in
        ["w.Write(s);", "base.OnSerialize(w, all); if (all) w.Write(s);", "foreach (S one in list) w.Write(one);"]
    {
        assert_eq!(effects(&with("public int a;", body), &with("public int a, b;", body)), [StateMisread], "{body}");
    }
    assert_eq!(effects(&with("", "w.WriteInt(a);"), &with("", "w.WriteInt(a); w.WriteInt(b);")), [StateMisread]);
    assert_eq!(effects(&with("", "if (all) w.WriteInt(a);"), &with("", "if (all) w.WriteShort(a);")), [Unknown]);
}

#[test]
fn a_generic_base_takes_its_state_from_its_argument() {
    let with = |item| format!("class B<T> : NetworkBehaviour {{ SyncList<T> items; }} class P : B<{item}> {{ }}");
    assert_eq!(effects(&with("int"), &with("string")), [StateMisread]);
}

#[test]
fn the_changed_field_is_named_first() {
    let message = |fields: &str| {
        format!(
            "struct M : NetworkMessage {{ {} }}",
            String::from_iter(fields.split(',').map(|it| format!("public {it};")))
        )
    };
    let summary = |old, new| changes(&message(old), &message(new)).remove(0).summary;
    assert_eq!(
        summary("int a,int b,int c,int d,int e,int f", "int a,int b,int c,bool x,int d,int e,int f"),
        "bool x is added: { ..., int b, int c, int d, int e, ... } becomes { ..., int b, int c, bool x, int d, int e, ... }"
    );
    assert!(summary("int a,int b", "int b,int a").starts_with("b now comes before a: "));
    assert!(summary("int a,int b", "float a").starts_with("int b is removed; a goes from int to float: "));
}
