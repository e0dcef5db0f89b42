//! `explain`, `decode` on a whole line, and `--player-log` beside a capture.

use serde_json::Value;

use crate::harness::{Project, bundled, endings, items, run, run_with};

const CARDS: [&str; 2] = ["--source", "games/cards-v1"];
const BOILERPLATE: &str = "caused an Exception. This can happen if the other side accidentally (or an attacker \
                           intentionally) sent invalid data. Reason:";

fn explain(log: impl AsRef<[u8]>, more: &[&str]) -> Value {
    run_with([&["explain", "-", "--json"], more].concat(), log.as_ref()).json()["logs"][0].take()
}

/// Each drop as `cause (confidence) by side`, and then each finding as `severity rule`.
fn gist(log: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or("nobody").to_owned();
    let drop = |it: &Value| {
        format!("{} ({}) by {}", text(&it["end"]["cause"]), text(&it["end"]["confidence"]), text(&it["end"]["by"]))
    };
    let finding = |it: &Value| format!("{} {}", text(&it["severity"]), text(&it["rule"]));
    items(&log["drops"]).iter().map(drop).chain(items(&log["findings"]).iter().map(finding)).collect()
}

#[track_caller]
fn assert_says(text: &Value, words: &[&str]) {
    words.iter().for_each(|words| assert!(text.as_str().unwrap().contains(words), "{text} lacks {words}"));
}

/// What one side of a bundled capture really logged.
fn logged(case: &str, side: &str) -> String {
    let truth: Value = serde_json::from_slice(&std::fs::read(bundled(&format!("{case}.truth.json"))).unwrap()).unwrap();
    let lines = items(&truth["connections"]).iter().flat_map(|connection| items(&connection["peer_log"]));
    lines.filter_map(|line| Some(format!("{}\n", line.as_str()?.strip_prefix(side)?.strip_prefix(": ")?))).collect()
}

fn rpc_threw(connection: &str) -> String {
    format!(
        "Loading the arena\n\
         Disconnecting connection: {connection} because handling a message of type Mirror.RpcMessage {BOILERPLATE} \
         System.ArgumentOutOfRangeException: Index was out of range.\n\
         Parameter name: index\n  \
         at System.Collections.Generic.List`1[T].get_Item (System.Int32 index) [0x00009] in <0a1b>:0\n  \
         at Shop.Till+<>c.<Show>b__4_0 (System.Int32 row) [0x00001] in D:\\work\\Assets\\Till.cs:31\n  \
         at Shop.Clerk.UserCode_RpcSold__Int32__String (System.Int32 row, System.String what) [0x00001] in D:\\work\\Assets\\Clerk.cs:9\n  \
         at Shop.Clerk.InvokeUserCode_RpcSold__Int32__String (Mirror.NetworkBehaviour obj, Mirror.NetworkReader reader) [0x00022] in <0a1b>:0\n\
         UnityEngine.Debug:LogError (object)\n\n\
         Skipped Data message handling because connection is null.\n"
    )
}

#[test]
fn an_exception_names_the_call_and_the_games_first_frame() {
    let log = explain(rpc_threw("Mirror.LocalConnectionToServer"), &[]);
    assert_eq!(gist(&log), ["handler-exception (certain) by client", "note harmless"]);
    let drop = &log["drops"][0];
    assert_eq!(drop["end"]["message"], "Shop.Clerk.RpcSold");
    let words = ["host's own client", "ArgumentOutOfRangeException", "Shop.Till.Show at Assets/Till.cs:31", "mislead"];
    assert_says(&drop["end"]["summary"], &words);
    assert_eq!(items(&drop["lines"]).iter().map(|it| it["line"].as_u64().unwrap()).collect::<Vec<_>>(), [2, 5, 6]);
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    let plain = rpc_threw("Mirror.NetworkConnectionToServer");
    let each = |wrap: fn(&str) -> String| plain.lines().map(|line| wrap(line) + "\n").collect::<String>().into_bytes();
    let utf16 = format!("\u{feff}{}", plain.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: [Vec<u8>; 8] = [
        utf16,
        format!("\u{feff}{}", plain.replace('\n', "\r\r\n")).into(),
        each(|line| format!("01-02 03:04:05.678  811  840 E Unity   : {line}")),
        each(|line| format!("E/Unity   (  811): {line}")),
        each(|line| format!("Jan 02 03:04:05 box game.x86_64[811]: {line}")),
        each(|line| format!("\x1b[36mgame-1  |\x1b[0m 2031-01-02T03:04:05.6Z {line}")),
        each(|line| serde_json::json!({"log": format!("{line}\n"), "stream": "stdout"}).to_string()),
        plain.replace("\n  at", "\n\u{a0}\u{a0}at").into(),
    ];
    let facts = |log: Value| (gist(&log), log["drops"][0]["end"].clone(), log["drops"][0]["lines"][2]["line"].clone());
    let expected = facts(explain(&plain, &[]));
    forms.into_iter().enumerate().for_each(|(form, bytes)| assert_eq!(facts(explain(bytes, &[])), expected, "{form}"));
}

#[test]
fn a_line_that_is_cut_off_claims_no_more_than_it_shows() {
    let whole = format!(
        "Disconnecting connection: connection(7) because handling a message of type Mirror.CommandMessage {BOILERPLATE}"
    );
    let log = explain(&whole[..whole.len() - 30], &[]);
    assert_eq!(gist(&log), ["handler-exception (likely) by server"]);
    assert_eq!(log["drops"][0]["end"]["also"][0], "payload-mismatch");

    let mismatch = logged("mirror/emote-new-to-old", "server");
    let log = explain(&mismatch[..mismatch.find("-12 @").unwrap()], &CARDS);
    assert_says(&log["drops"][0]["end"]["summary"], &["Cards.EmoteMessage", "cut off"]);
}

#[test]
fn each_librarys_lines_give_their_cause() {
    const TIMED_OUT: &str = "KcpPeer: Connection timed out after not receiving any message for 7000ms. Disconnecting.";
    let timed_out =
        |stage| format!("{TIMED_OUT}\nkcp2k.KcpPeer:TickIncoming_{stage} (uint)\nkcp2k.KcpClient:TickIncoming ()");
    for (lines, expected) in [
        (&*timed_out("Authenticated"), "timeout (certain) by client"),
        (&timed_out("Connected"), "no-answer (likely) by client"),
        (&format!("KcpClient: connect to example.com:7777\n{TIMED_OUT}"), "no-answer (likely) by client"),
        (TIMED_OUT, "timeout (likely) by nobody"),
        (
            &format!("Server Transport Error for connId=-5: Timeout: {TIMED_OUT}. This is fine."),
            "timeout (certain) by server",
        ),
        ("Client Transport Error: Congestion: the lobby is busy. This is fine.", "choked (likely) by client"),
        ("KcpPeer: dropped message with invalid cookie: 0 expected: 77.", "note harmless"),
        ("Unknown message id: 9 for connection: connection(4). This can happen", "unknown-message (likely) by server"),
        (
            "Unknown message id: 9. This can happen\nNetworkClient: failed to unpack and invoke message. Disconnecting.",
            "unknown-message (likely) by client",
        ),
        (
            "Client Recv: failed to connect to ip=my server port=7777 reason=SocketException: no",
            "no-answer (certain) by client",
        ),
        ("[KCP] kcp2k.KcpClient: received disconnect message", "note closed-by-peer"),
        (
            "[Disconnect Event][Client-3][ProtocolTimeout] Connection closed due to timed out.",
            "timeout (certain) by nobody",
        ),
        (
            "Unknown message id: 9. This can happen\nNetworkClient: failed to unpack and invoke message.",
            "warning unknown-message",
        ),
        (
            "Disconnecting connId=3 to prevent exploits from an Exception in MessageHandler: FormatException bad",
            "handler-exception (certain) by server",
        ),
        (
            "Closing connection: connection(2). Received message A.B that required authentication",
            "unauthenticated (certain) by server",
        ),
        ("ReadMessageBlocking: possible header attack with a header of: 70000 bytes.", "oversize (certain) by nobody"),
        (
            "ReadMessageBlocking: possible header attack with a header of: 1195725856 bytes.",
            "protocol-error (certain) by nobody",
        ),
        (
            "First bytes from client was not 'GET' for handshake, instead was 16-03-01",
            "protocol-error (certain) by server",
        ),
        (
            "Receive queue is full, some packets could be dropped, consider increase its size (64).",
            "warning receive-queue-overflow",
        ),
        (
            "Received error message from Relay: player timed out due to inactivity.\nRelay allocation is invalid.",
            "timeout (certain) by nobody",
        ),
        ("Disconnected: Wrong application identifier!", "refused (certain) by server"),
        ("Unhandled RPC call to function Wave for object Hand", "warning unknown-message"),
    ] {
        assert_eq!(gist(&explain(lines, &[])), [expected], "{lines}");
    }
}

const SHOP: &str = "using Mirror; namespace Shop {
    public struct Order : NetworkMessage { public string password; public float price; }
    public class Till : NetworkBehaviour {
        [SyncVar(hook = nameof(OnCoins))] byte coins;
        [SyncVar] double float_;
        public override void OnStartClient() { NetworkClient.ReplaceHandler<Order>(order => { }); }
        void OnCoins(byte before, byte now) { }
        [Command] void CmdPay(byte coins, short tip) { }
    } }";

fn ran_out(primitive: &str, wanted: usize, bytes: &[u8], at: usize) -> String {
    let hex: Vec<String> = bytes.iter().map(|byte| format!("{byte:02X}")).collect();
    format!(
        "System.IO.EndOfStreamException: ReadBlittable<System.{primitive}> not enough data in buffer to read {wanted} bytes: [{} @ {at}/{}]",
        hex.join("-"),
        bytes.len()
    )
}

#[test]
fn ids_and_bytes_get_their_names_from_the_source() {
    let (project, release) = (Project::empty(), dropscope_schema::Release::parse("96.11.0").unwrap());
    project.write("Till.cs", SHOP);
    let source = ["--source", project.root()];
    let (id, hash) = (
        release.message_id("Shop.Order"),
        release.function_id("System.Void Shop.Till::CmdPay(System.Byte,System.Int16)"),
    );

    let log = explain(format!("Unknown message id: {id}. This can happen"), &source);
    assert_says(&log["drops"][0]["end"]["summary"], &["Shop.Order", "registered in Shop.Till.OnStartClient"]);
    let log = explain(format!("Found no receiver for incoming Command [{hash}] on Desk, the server and"), &source);
    assert_eq!(log["findings"][0]["message"], "Shop.Till.CmdPay");

    let order = [&id.to_le_bytes()[..], &[4, 0], b"fig"].concat();
    let batch =
        [&1.5f64.to_le_bytes()[..], &(dropscope_schema::hash::h31("Shop.Order") as u16).to_le_bytes(), &order[2..]]
            .concat();
    for (line, message, field) in [
        (
            format!("because reading a message of type Shop.Order {BOILERPLATE} {}", ran_out("Single", 4, &order, 7)),
            "Shop.Order",
            "price",
        ),
        (
            format!(
                "Closed connection: connection(1). This can happen if the other side. Reason: {}",
                ran_out("Single", 4, &batch, 15)
            ),
            "Shop.Order",
            "price",
        ),
        (
            format!(
                "because handling a message of type Mirror.CommandMessage {BOILERPLATE} {}",
                ran_out("Int16", 2, &[5], 1)
            ),
            "Shop.Till.CmdPay",
            "tip",
        ),
    ] {
        let log = explain(&line, &source);
        let end = &log["drops"][0]["end"];
        assert_eq!((&end["cause"], &end["message"]), (&"payload-mismatch".into(), &message.into()), "{line}");
        assert_says(&end["summary"], &[&format!("ran out at {field} (")]);
        assert!(!log.to_string().contains("fig") && !log.to_string().contains("66-69-67"), "{log}");
    }

    let log = explain(format!("Exception {}", ran_out("Double", 8, &[1, 1, 9], 3)), &source);
    assert_says(&log["findings"][0]["summary"], &["state (SyncVars) of Shop.Till", "float_"]);
    let log = explain(format!("Exception {}", ran_out("Double", 8, &[200, 9, 9, 9], 1)), &source);
    assert_says(&log["findings"][0]["summary"], &["cannot tell"]);
}

#[test]
fn a_hook_that_threw_is_no_mismatch() {
    let lines = "OnDeserialize failed Exception=System.NullReferenceException (see below) object=Desk component=Shop.Till \
                 netId=3. Possible Reasons:\n  * a\n  * b\n  * Are the server and client the exact same project?\n  * c\n\n\
                 Exception System.NullReferenceException: no object\n  \
                 at Shop.Till.OnCoins (System.Byte before, System.Byte now) [0x00000] in <00000000000000000000000000000000>:0\n";
    let log = explain(lines.repeat(3), &[]);
    assert_eq!((gist(&log), &log["findings"][0]["count"]), (vec!["warning handler-exception".into()], &3.into()));
    assert_says(&log["findings"][0]["summary"], &["SyncVar hook OnCoins", "same project misleads"]);
    let fatal = format!("{lines}Server failed to deserialize client state for Desk with netId=3, Disconnecting.");
    assert_eq!(gist(&explain(fatal, &[])), ["handler-exception (certain) by server"]);
}

#[test]
fn a_failed_spawn_takes_the_lines_that_follow_from_it() {
    let lines = "Failed to spawn server object, did you forget to add it to the NetworkManager? assetId=77 netId=5\n\
                 Could not spawn assetId=77 scene=0 netId=5\n\
                 Did not find target for sync message for 5. Were\nDid not find target for sync message for 5. Were\n\
                 Did not find target for sync message for 6. Were\n";
    let log = explain(lines, &[]);
    assert_eq!(gist(&log), ["warning spawn-failed", "note harmless"]);
    assert_says(&log["findings"][0]["summary"], &["assetId 77", "2 later lines"]);
}

#[test]
fn what_is_no_networking_log_is_said_to_be_so() {
    let other = "Loaded\nNullReferenceException: no object\n  at Menu.Start () [0x0] in Assets/Menu.cs:4\ncurl: Connection timed out\n";
    let log = explain(other, &[]);
    assert!(gist(&log).is_empty());
    assert_says(&log["summary"], &["Nothing about networking in 4 lines", "1 exception"]);
    run(["explain", "mirror/healthy.pcap"]).assert_refused("is a capture");
    run(["explain", "absent.log"]).assert_refused("cannot open absent.log");
    run(["explain", "mirror"]).assert_refused("mirror is a folder; name the logs in it");
}

#[test]
fn a_long_line_is_cut_and_log_text_cannot_act_on_the_terminal() {
    let line = format!(
        "Unhandled RPC call to function \x1b[2JWave {}\nServer full, client 4 will be kicked",
        "x".repeat(100_000)
    );
    let outcome = run_with(["explain", "-", "--fail-on", "error"], line.as_bytes());
    assert_eq!(outcome.status, 3);
    assert!(
        outcome.out.contains(r"\u{1b}[2JWave") && outcome.out.contains("refused (certain)") && outcome.out.len() < 2000
    );
    assert!(outcome.err.contains("1 line cut at 64 KiB"), "{}", outcome.err);
}

#[test]
fn decode_takes_a_whole_line() {
    let line = logged("mirror/emote-new-to-old", "server");
    let decoded = run([&["decode", "--json", &line], &CARDS[..]].concat()).json();
    assert_eq!(
        (&decoded["messages"][0]["name"], &decoded["messages"][0]["hex"]),
        (&"Cards.EmoteMessage".into(), &"a6c912".into())
    );
    assert_eq!(gist(&decoded["log"]), ["payload-mismatch (certain) by server"]);
    let own = run(["decode", "2031-01-02 03:04:05 got 4F-44-00-00-00-00-00-00-F0-3F-00-00-00-00-00-00-00-00 from 5"]);
    assert!(own.out.starts_with("Mirror.NetworkPingMessage"), "{}", own.out);
}

fn beside(capture: &str, log: &str, more: &[&str]) -> Value {
    let capture = format!("{capture}.pcap");
    run_with([&["replay", "--json", &capture, "--player-log", "-"], more].concat(), log.as_bytes()).json()
}

#[test]
fn a_matching_exception_makes_the_verdict_certain_with_or_without_source() {
    for (case, side, connection, words) in [
        ("mirror/handler-exception-server", "server", 2, "IndexOutOfRangeException"),
        ("mirror/rpc-exception-client", "client", 3, "Cards.Server_Table.RpcRoundEnd"),
    ] {
        for source in [&CARDS[..], &[]] {
            let report = beside(case, &logged(case, side), source);
            let end = &report["connections"][connection - 1]["end"];
            assert_eq!((&end["cause"], &end["confidence"]), (&"handler-exception".into(), &"certain".into()), "{end}");
            assert_says(&end["summary"], &[words]);
            assert!(items(&end["details"]).iter().any(|line| line.as_str().unwrap().starts_with("standard input:")));
            let relation = &report["capture"]["logs"][0];
            assert_eq!((&relation["writer"], &relation["connections"][0]), (&side.into(), &connection.into()));
        }
    }
}

#[test]
fn another_runs_log_changes_nothing() {
    for (capture, of, side) in [
        ("mirror/healthy", "mirror/handler-exception-server", "server"),
        ("mirror/mid-connection-kick", "mirror/handler-exception-server", "server"),
        ("mirror/handler-exception-server", "mirror/emote-new-to-old", "server"),
        ("mirror/host-frozen", "mirror/rpc-exception-client", "client"),
    ] {
        let report = beside(capture, &logged(of, side), &CARDS);
        let alone = run([&["replay", "--json", &format!("{capture}.pcap")], &CARDS[..]].concat()).json();
        let ends =
            |report: &Value| items(&report["connections"]).iter().map(|it| it["end"].clone()).collect::<Vec<_>>();
        assert_eq!(
            (ends(&report), &report["capture"]["logs"][0]["belongs"]),
            (ends(&alone), &false.into()),
            "{capture}"
        );
    }
}

/// That player left 0.2 s after the call that threw in the other run.
#[test]
fn another_runs_log_that_fits_by_chance_proves_nothing() {
    let report = beside("mirror/timeout-4s", &logged("mirror/rpc-exception-client", "client"), &CARDS);
    assert_ne!(report["connections"][0]["end"]["confidence"], "certain");
}

#[test]
fn an_exception_in_another_call_or_over_another_transport_proves_nothing() {
    const CASE: &str = "mirror/rpc-exception-client";
    let over_telepathy = logged(CASE, "client") + "Telepathy.Client:Tick (int)\n";
    for (log, source) in [(rpc_threw("Mirror.NetworkConnectionToServer"), &[][..]), (over_telepathy, &CARDS)] {
        let report = beside(CASE, &log, source);
        assert_ne!(report["connections"][2]["end"]["confidence"], "certain", "{log}");
        assert_ne!(report["capture"]["logs"][0]["belongs"], true, "{log}");
    }
}

#[test]
fn the_hosts_own_client_becomes_a_finding_numbered_with_the_rest() {
    let report = beside("mirror/host-frozen", &rpc_threw("Mirror.LocalConnectionToServer"), &[]);
    let findings = items(&report["findings"]);
    let finding = findings.iter().find(|finding| finding["rule"] == "handler-exception").unwrap();
    assert_eq!((&finding["severity"], &finding["message"]), (&"error".into(), &"Shop.Clerk.RpcSold".into()));
    assert_eq!(finding["id"], findings.len());
    assert_eq!(endings(&report), endings(&run(["replay", "--json", "mirror/host-frozen.pcap"]).json()));
}
