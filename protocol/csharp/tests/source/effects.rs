//! What handlers do: whether they can throw, what they rely on, and whether they or their senders disconnect.

use dropscope_csharp::{link, parse};
use dropscope_schema::{Code, Effects, Schema, diff};

use crate::{USINGS, schema};

const MEMBERS: &str = "
    int count; float speed; string title; static int total; int[] slots; GameObject door; Dictionary<int, int> table;
    Vector3 goal; Input latest; Mode mode; event Action Changed; Helper helper; IPart part;
    [SyncVar(hook = nameof(OnSkin))] int skin; void OnSkin(int old, int now) => count = slots[now];
    [SyncVar(hook = \"OnScore\")] int score; void OnScore(int old, int now) => total += now - old;
    int Slot { get => slots[count]; set => count = slots[value]; } int Auto { get; set; } int Twice => count * 2;
    int At(int other, int index = 0) => slots[index]; void Count() { count++; } void Again() => Again();
    bool IsValid(int i) { if (i < 0) return false; return i < slots.Length; }
    void Leave() => connectionToClient.Disconnect();
    IEnumerator Later(int i) { count = slots[i]; yield return null; Leave(); }
    [ClientRpc] void RpcTell(int n) { count = slots[n]; }";
const TYPES: &str = "
    struct Input { public int slot; public Gear gear; public Vector2Int cell; } class Gear { public int id; }
    enum Mode { A, B } struct Note : NetworkMessage { public int n; public string text; }
    class Helper { public virtual void Take(int i) { } } class Strict : Helper { int[] all; public override void Take(int i) => all[i]++; }
    interface IPart { void Hit(GameObject by); } class Part : IPart { public void Hit(GameObject by) => by.SetActive(false); }
    static class More { public static bool Has(this GameObject it) => it != null; }";

fn game(members: &str) -> Schema {
    schema(&format!("class P : NetworkBehaviour {{ {members}\n{MEMBERS} }} {TYPES}"))
}

fn command(body: &str) -> Effects {
    let parameters = "int i, float f, string s, GameObject g, Input input, int[] many, int? maybe, uint id, Mode m";
    let schema =
        game(&format!("[Command] void Cmd({parameters}, NetworkConnectionToClient sender = null) {{ {body} }}"));
    schema.effects_of(&schema.behaviours[0].calls[0].code).unwrap().clone()
}

fn uses(effects: &Effects) -> String {
    Vec::from_iter(effects.uses.iter().map(|it| format!("{:?} {}", it.how, it.path))).join(", ")
}

fn uses_of(schema: &Schema, code: &Code) -> String {
    uses(schema.effects_of(code).unwrap())
}

#[test]
fn what_provably_cannot_throw() {
    let bodies = [
        "",
        "count++; total -= i * 2; speed = f / i; this.count = -i % 3; var n = i + 1; n <<= 2; title = s + n;",
        "Debug.Log($\"{title} {g} {f:0.0} {netId} {sender.connectionId}\"); UnityEngine.Debug.LogWarning(\"a\" + i);",
        "Count(); RpcTell(i); score = i; Auto = Twice;",
        "latest = input; count = input.slot + input.cell.x; goal = new Vector3(f, 0, f) * Time.deltaTime; goal.y = 1;",
        "if (m == Mode.A && isServer) mode = Mode.B; else count = (int)m; for (int n = 0; n < i; n++) total++;",
        "switch (m) { case Mode.A: count = 1; break; default: return; } count = Mathf.Clamp(i, 0, 3);",
        "try { door.SetActive(true); } catch (Exception e) { Debug.LogError(e.Message); }",
        "if (input.gear != null) count = input.gear.id;",
    ];
    assert_eq!(Vec::from_iter(bodies.into_iter().filter(|body| command(body).can_throw)), [""; 0]);
}

#[test]
fn anything_else_can_throw() {
    let bodies = [
        "door.SetActive(true);",
        "door.name = s;",
        "Debug.Log($\"{door.name}\");",
        "Debug.Log(Library.Value);",
        "count = inherited;",
        "inherited = 1;",
        "count = slots[0];",
        "count /= total;",
        "count = Slot;",
        "skin = 1;",
        "Changed();",
        "Again();",
        "helper.Take(0);",
        "count = latest.gear.id;",
        "count = (int)maybe;",
        "throw null;",
        "checked { count++; }",
        "foreach (int n in slots) count++;",
        "try { door.SetActive(true); } catch (FormatException) { }",
        "try { door.SetActive(true); } catch { throw; }",
        "try { door.SetActive(true); } finally { }",
        "try { return; } catch { } finally { door.SetActive(true); }",
        "while (true) { if (i > 0) break; return; } door.SetActive(true);",
        "switch (i) { case 1: return; } door.SetActive(true);",
        "Gear gear = input.gear; if (gear == null) return; gear = latest.gear; count = gear.id;",
    ];
    assert_eq!(Vec::from_iter(bodies.into_iter().filter(|body| !command(body).can_throw)), [""; 0]);
}

#[test]
fn values_are_followed_to_their_uses() {
    let cases = [
        ("count = slots[input.slot];", "Indexes input.slot"),
        ("var copy = input; int n = copy.cell.x - 1; slots[n] = 0;", "Indexes input.cell.x"),
        ("At(index: (int)m, other: i);", "Indexes m"),
        ("latest = input; At(0, latest.slot);", "Indexes input.slot"),
        ("skin = i;", "Indexes i"),
        ("Slot = i;", "Indexes i"),
        ("helper.Take(i);", "Indexes i"),
        ("part.Hit(g);", "Dereferences g"),
        ("count = table[i];", "Indexes i"),
        ("table[i] = 1; RpcTell(i); speed = f / i; count = slots[i % 3];", ""),
        ("foreach (int n in many) count += slots[n];", "Dereferences many, Indexes many"),
        ("goal = NetworkServer.spawned[id].transform.position;", "LooksUpObject id"),
        ("Mirror.NetworkClient.spawned.TryGetValue(id, out var it); door = it.gameObject;", "LooksUpObject id"),
        ("goal = g.transform.position; title = s.Trim();", "Dereferences g, Dereferences s"),
        ("count = input.gear.id + maybe.Value;", "Dereferences input.gear, Dereferences maybe"),
        ("count = total / i;", "Divides i"),
        ("try { At(0, i); } catch (FormatException) { }", ""),
        ("StartCoroutine(Later(i)); Changed += () => At(0, i);", ""),
        ("i = 0; At(0, i);", ""),
    ];
    assert_eq!(cases.map(|(body, _)| (body, uses(&command(body)))), cases.map(|(body, uses)| (body, uses.to_owned())));
}

#[test]
fn a_check_counts_only_where_it_guards() {
    let cases = [
        ("if (g == null) return; g.SetActive(true);", "Checked g"),
        ("if (!g || s is null) return; g.name = s.Trim();", "Checked g, Checked s"),
        ("if (g.Has()) g.SetActive(true);", "Checked g"),
        ("g?.SetActive(true);", "Checked g"),
        ("if (!string.IsNullOrEmpty(s) && s.Length > 2) count++;", "Checked s"),
        ("if (i < 0 || i >= slots.Length) throw new Exception(); At(0, i);", "Checked i"),
        ("if (IsValid(i)) At(0, i);", "Checked i"),
        ("At(0, Mathf.Clamp(i, 0, 2));", "Checked i"),
        ("if (table.ContainsKey(i)) count = table[i];", "Checked i"),
        ("if (NetworkServer.spawned.TryGetValue(id, out NetworkIdentity it)) door = it.gameObject;", "Checked id"),
        ("count = i != 0 ? total / i : 0;", "Checked i"),
        ("if (g == null) Debug.Log(1); g.SetActive(true);", "Dereferences g"),
        ("if (g != null || count > 0) g.SetActive(true);", "Dereferences g"),
        ("g.SetActive(true); if (g == null) return;", "Dereferences g"),
        ("if (i < 0) return; At(0, i);", "Indexes i"),
        ("if (i >= 0) count = total / i;", "Divides i"),
    ];
    assert_eq!(cases.map(|(body, _)| (body, uses(&command(body)))), cases.map(|(body, uses)| (body, uses.to_owned())));
}

#[test]
fn disconnects_are_found_through_calls_and_coroutines() {
    let cases = [
        ("sender.Disconnect();", true),
        ("if (i > 3) Leave();", true),
        ("StartCoroutine(Later(0));", true),
        ("Invoke(nameof(Leave), 1f);", true),
        ("NetworkManager.singleton.StopHost();", true),
        ("foreach (var each in NetworkServer.connections.Values) each.Disconnect();", true),
        ("g.GetComponent<NetworkIdentity>().connectionToClient?.Disconnect();", true),
        ("Application.Quit();", true),
        ("Voice.Disconnect(); door.Quit();", false),
        ("Changed += () => Leave();", false),
    ];
    assert_eq!(cases.map(|(body, _)| (body, command(body).disconnects.is_some())), cases);
}

#[test]
fn a_sender_disconnects_only_if_that_follows_from_sending() {
    let cases = [
        ("RpcTell(0); Leave();", true),
        ("Tell(); Invoke(\"Leave\", 1f);", true),
        ("RpcTell(0); if (NetworkServer.active && door != null) StartCoroutine(Later(0));", true),
        ("Leave(); RpcTell(0);", false),
        ("if (count > 0) RpcTell(0); else Leave();", false),
        ("if (count > 0) { RpcTell(0); return; } Leave();", false),
        ("RpcTell(0); if (count == 0) Leave();", false),
    ];
    let is_found = |body| {
        game(&format!("void F() {{ {body} }} void Tell() => RpcTell(1);")).sender_disconnects("P.RpcTell").is_some()
    };
    assert_eq!(cases.map(|(body, _)| (body, is_found(body))), cases);
    let kick = "IEnumerator Kick(NetworkConnection c) { var note = new Note(); c.Send(note);\n yield return null;\n c.Disconnect(); }";
    assert_eq!(game(kick).sender_disconnects("Note").unwrap().line, 3);
}

#[test]
fn handlers_of_messages_have_effects_and_registrars() {
    let object = "public override void OnStartClient() {
        NetworkClient.RegisterHandler<Note>((note, channel) => At(0, note.n));
        NetworkServer.RegisterHandler<Note>(OnNote); }
        void OnNote(NetworkConnectionToClient conn, Note message) => title = message.text.Trim();";
    let schema =
        game(&format!("{object} static void Boot() => NetworkServer.ReplaceHandler<Note>((c, m) => c.Disconnect());"));
    let [lambda, named, kick] = &schema.messages[0].handlers[..] else { panic!() };
    assert_eq!(
        [&lambda.code, &named.code].map(|it| uses_of(&schema, it)),
        ["Indexes note.n", "Dereferences message.text"]
    );
    assert_eq!(schema.effects_of(&named.code).unwrap().uses[0].place.line, 4);
    assert!(schema.effects_of(&kick.code).unwrap().disconnects.is_some());
    let registrar = schema.registrar_of("Note", false).unwrap();
    assert_eq!((&*registrar.class, &*registrar.method, registrar.place.line), ("P", "OnStartClient", 2));
    assert_eq!(schema.registrar_of("Note", true), None);
    let [callback] = schema.callbacks_named("OnStartClient")[..] else { panic!() };
    assert!(schema.effects_of(callback).unwrap().can_throw);
}

#[test]
fn hooks_are_inherited_and_so_are_their_overrides() {
    let schema = schema(
        "class A : NetworkBehaviour { [SyncVar(hook = nameof(OnPet))] GameObject pet; protected virtual void OnPet(GameObject a, GameObject b) { } }
        class B : A { [SyncVar(hook = nameof(OnAge))] int age; int seen; void OnAge(int a, int b) => seen = b;
            protected override void OnPet(GameObject a, GameObject b) => b.SetActive(true); }",
    );
    let [age, pet] = schema.hooks_of("B")[..] else { panic!() };
    assert_eq!([&age.sync_var, &pet.sync_var, &pet.code.name], ["age", "pet", "A.OnPet"]);
    assert!(!schema.effects_of(&age.code).unwrap().can_throw);
    assert_eq!(uses_of(&schema, &pet.code), "Dereferences b");
}

#[test]
fn what_only_the_other_side_compiles_counts() {
    let text = format!(
        "{USINGS} class P : NetworkBehaviour {{ int[] a; [Command] void Cmd(int i) {{\n#if UNITY_SERVER\na[i]++;\n#endif\n}} }}"
    );
    let [mut client, server] =
        [vec![], vec!["UNITY_SERVER".to_owned()]].map(|it| link(vec![parse("P.cs", &text, &it)]));
    assert_eq!(diff(&client, &server), []);
    client.add_handlers_of(&server, true);
    let effects = client.effects_of(&client.behaviours[0].calls[0].code).unwrap();
    assert_eq!((effects.can_throw, &*uses(effects)), (true, "Indexes i"));
}

#[test]
fn code_that_runs_away_is_cut_short_and_may_throw() {
    let nest = |open: &str, inner: &str, close: &str| format!("{}{inner}{}", open.repeat(3000), close.repeat(3000));
    let wide = (0..4).map(|n| format!("void F{n}() {{ {} }}", format!("F{}();", n + 1).repeat(200)));
    let deep = (0..9).map(|n| format!("void G{n}() {{ {} G{}(); {} }}", "{".repeat(55), n + 1, "}".repeat(55)));
    let methods: String = wide.chain(deep).collect();
    for body in ["F0();".to_owned(), "G0();".to_owned(), nest("{", "n++;", "}"), nest("", "n = n", " + n") + ";"] {
        let schema = schema(&format!(
            "class P : NetworkBehaviour {{ int n; [Command] void Cmd() {{ {body} }} {methods} void F4() {{ }} void G9() {{ }} }}"
        ));
        assert!(schema.effects_of(&schema.behaviours[0].calls[0].code).unwrap().can_throw, "{}", &body[..5]);
    }
}
