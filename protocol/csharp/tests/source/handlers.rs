use dropscope_schema::Code;

use crate::schema;

fn fired(code: &Code) -> Vec<(&str, bool)> {
    code.fires.iter().map(|firing| (firing.event.as_str(), firing.guarded)).collect()
}

#[test]
fn handlers_have_a_side_a_place_and_a_need_for_login() {
    let schema = schema(
        "struct M : NetworkMessage { } struct Other : NetworkMessage { }
        class Net { void Start() {
            NetworkServer.RegisterHandler<M>(On, requireAuthentication: false);
            Mirror.NetworkClient.ReplaceHandler((M m) => { });
            bus.RegisterHandler<M>(On);
        }
        void On(NetworkConnectionToClient c, Other m) { }
        void On(NetworkConnectionToClient c, M m) { Use(m); } }",
    );
    let handlers = schema.messages[0].handlers.iter();
    let found: Vec<_> = handlers
        .map(|it| (it.on_server, it.needs_authentication, it.code.name.as_str(), it.code.place.line, it.code.is_empty))
        .collect();
    assert_eq!(found, [(true, false, "Net.On", 8, false), (false, true, "Net.Start", 4, true)]);
}

#[test]
fn only_a_try_with_a_catch_guards_an_event() {
    let schema = schema(
        "class P : NetworkBehaviour { event Action A, B, C, D, E;
            [ClientRpc] void RpcGo() {
                try { A?.Invoke(); } catch { B(); }
                try { var copy = C; copy.Invoke(); } finally { }
                Later(() => D());
                Invoke(nameof(RpcOther), 1f);
                RpcOther();
            }
            [ClientRpc] void RpcOther() => E();
        }",
    );
    assert_eq!(fired(&schema.behaviours[0].calls[0].code), [("P.A", true), ("P.B", false), ("P.C", false)]);
}

#[test]
fn events_are_followed_through_helpers_to_their_subscribers() {
    let schema = schema(
        "class Singleton<T> { public static T Instance; }
        class Bus : Singleton<Bus> { public event Action Done; public UnityEvent Shown;
            public void Raise() { Done?.Invoke(); Raise(); } }
        class Decoy { public event Action Done; }
        class P : NetworkBehaviour { [ClientRpc] void RpcGo() => Bus.Instance.Raise(); }
        class Hud { Bus bus; Decoy decoy;
            void Enable() { bus.Done += Show; decoy.Done += Hide; GetComponent<Bus>().Shown.AddListener(() => Hide()); }
            void Show() => bus.Shown.Invoke();
            void Hide() { }
        }",
    );
    assert_eq!(fired(&schema.behaviours[0].calls[0].code), [("Bus.Done", false)]);
    let names = |event: &str| schema.subscribers[event].iter().map(|code| code.name.as_str()).collect::<Vec<_>>();
    assert_eq!([names("Bus.Done"), names("Bus.Shown")], [["Hud.Show"], ["Hud.Enable"]]);
}
