use crate::{list, project, schema};

#[test]
fn signatures_are_spelt_as_cecil_prints_them() {
    let schema = schema(
        "namespace N { class Outer { public struct Inner { } } class Generic<T> : NetworkBehaviour {
            [ClientRpc] void RpcA(Outer.Inner a, int? b, List<string> c, params int[] d) { }
            [Mirror.Command(requiresAuthority = false)] void CmdB(byte a, NetworkConnectionToClient sender = null) { }
            [TargetRpc] void TargetC(NetworkConnection target, Dictionary<int, Color> a) { }
        } }",
    );
    let calls = &schema.behaviours[0].calls;
    let signatures: Vec<_> = calls.iter().map(|call| call.signature.as_str()).collect();
    assert_eq!(
        signatures,
        [
            "System.Void N.Generic`1::RpcA(N.Outer/Inner,System.Nullable`1<System.Int32>,\
             System.Collections.Generic.List`1<System.String>,System.Int32[])",
            "System.Void N.Generic`1::CmdB(System.Byte,Mirror.NetworkConnectionToClient)",
            "System.Void N.Generic`1::TargetC(Mirror.NetworkConnection,\
             System.Collections.Generic.Dictionary`2<System.Int32,UnityEngine.Color>)",
        ]
    );
    assert_eq!([list(&calls[1].parameters), list(&calls[2].parameters)], ["a:Byte", "a:opaque"]);
}

#[test]
fn a_type_from_a_compiled_library_gives_an_id_that_is_marked_as_a_guess() {
    let schema = schema("using Steamworks; class P : NetworkBehaviour { [Command] void CmdHello(CSteamID id) { } }");
    assert_eq!(schema.behaviours[0].calls[0].signature, "System.Void P::CmdHello(Steamworks.CSteamID)");
    assert!(schema.unresolved.iter().any(|problem| problem.text.contains("is a guess")));
}

#[test]
fn namesakes_from_other_libraries_are_not_remote_calls() {
    let schema = project(&[
        ("A.cs", "using Unity.Netcode; class A : NetworkBehaviour { [ClientRpc] void GoClientRpc() { } }"),
        ("B.cs", "using Mirror; using UnityEngine; class B : MonoBehaviour { [Command] void Cheat() { } }"),
    ]);
    assert_eq!(schema.behaviours, []);
}
