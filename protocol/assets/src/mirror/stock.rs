//! The scripts that come with Mirror, for a project that does not hold them. Their GUIDs are the same in every release.

use crate::Guid;

pub(super) const IDENTITY: &str = "Mirror.NetworkIdentity";
pub(super) const BEHAVIOUR: &str = "Mirror.NetworkBehaviour";
pub(super) const MANAGER: &str = "Mirror.NetworkManager";
pub(super) const TRANSFORM: &str = "Mirror.NetworkTransformBase";
pub(super) const RELIABLE: &str = "Mirror.NetworkTransformReliable";
const UNRELIABLE: &str = "Mirror.NetworkTransformUnreliable";
pub(super) const HYBRID: &str = "Mirror.NetworkTransformHybrid";
pub(super) const KCP: &str = "kcp2k.KcpTransport";
pub(super) const THREADED_KCP: &str = "kcp2k.ThreadedKcpTransport";
pub(super) const TELEPATHY: &str = "Mirror.TelepathyTransport";
pub(super) const WEBSOCKET: &str = "Mirror.SimpleWeb.SimpleWebTransport";
pub(super) const ENCRYPTION: &str = "Mirror.Transports.Encryption.EncryptionTransport";
pub(super) const ENCRYPTED_KCP: &str = "Mirror.Transports.Encryption.ThreadedEncryptionKcpTransport";
const PLAIN: &str = "UnityEngine.MonoBehaviour";

/// A script's GUID, its class, and the nearest base that matters here. An abstract class has no GUID.
const SCRIPTS: &[(u128, &str, &str)] = &[
    (0x9b91ecbcc199f4492b9a91e820070131, IDENTITY, PLAIN),
    (0x8aab4c8111b7c411b9b92cf3dbc5bd4e, MANAGER, PLAIN),
    (0x615e6c6589cf9e54cad646b5a11e0529, "Mirror.NetworkRoomManager", MANAGER),
    (0xa4c96e6dd99826849ab1431f94547141, "Mirror.NetworkLobbyManager", MANAGER),
    (0, TRANSFORM, BEHAVIOUR),
    (0, "Mirror.NetworkBehaviourHybrid", BEHAVIOUR),
    (0x2f74aedd71d9a4f55b3ce499326d45fb, "Mirror.NetworkTransform", TRANSFORM),
    (0x734b48bea0b204338958ee3d885e11f0, "Mirror.NetworkTransformChild", "Mirror.NetworkTransform"),
    (0x8ff3ba0becae47b8b9381191598957c8, RELIABLE, TRANSFORM),
    (0xa553cb17010b2403e8523b558bffbc14, UNRELIABLE, TRANSFORM),
    (0x8f63ea2e505fd484193fb31c5c55ca73, HYBRID, TRANSFORM),
    (0xcb803efbe62c34d7baece46c9ffebad9, "Mirror.NetworkRigidbodyReliable", RELIABLE),
    (0x7ec4f7556ca1e4b55a3381fc6a02b1bc, "Mirror.NetworkRigidbodyReliable2D", RELIABLE),
    (0x3b20dc110904e47f8a154cdcf6433eae, "Mirror.NetworkRigidbodyUnreliable", UNRELIABLE),
    (0x1c7e12ad9b9ae443c9fdf37e9f5ecd36, "Mirror.NetworkRigidbodyUnreliable2D", UNRELIABLE),
    (0x9f830b261ed7644a4b1cc262cf36fc96, "Mirror.NetworkRigidbodyHybridCORE", HYBRID),
    (0x741bbe11f5357b44593b15c0d11b16bd, "Mirror.Experimental.NetworkTransform", BEHAVIOUR),
    (0xf65214da13a861f4a8ae309d3daea1c6, "Mirror.Experimental.NetworkTransformChild", BEHAVIOUR),
    (0x83392ae5c1b731446909f252fd494ae4, "Mirror.Experimental.NetworkRigidbody", BEHAVIOUR),
    (0xab2cbc52526ea384ba280d13cd1a57b9, "Mirror.Experimental.NetworkRigidbody2D", BEHAVIOUR),
    (0x7f032128052c95a46afb0ddd97d994cc, "Mirror.Experimental.NetworkLerpRigidbody", BEHAVIOUR),
    (0xd38927cdc6024b9682b5fe9778b9ef99, "Mirror.PredictedRigidbody", BEHAVIOUR),
    (0x7f6f3bf89aa97405989c802ba270f815, "Mirror.NetworkAnimator", BEHAVIOUR),
    (0x79874ac94d5b1314788ecf0e86bd23fd, "Mirror.NetworkRoomPlayer", BEHAVIOUR),
    (0x777a368af85f2e84da7ea5666581921b, "Mirror.NetworkLobbyPlayer", "Mirror.NetworkRoomPlayer"),
    (0x5d17e718851449a6879986e45c458fb7, "Mirror.NetworkMatch", BEHAVIOUR),
    (0x2576730625b1632468cbcbfe5e721f88, "Mirror.NetworkTeam", BEHAVIOUR),
    (0xc68a5308094a8c746b26bd483c618126, "Mirror.NetworkName", BEHAVIOUR),
    (0xa898831dd60c4cdfbfd9a6ea5702ed01, "Mirror.LagCompensator", BEHAVIOUR),
    (0xba360e4ff6b44fc6898f56322b90c6c8, "Mirror.RemoteStatistics", BEHAVIOUR),
    (0xb2e242ee38a14076a39934172a19079b, "Mirror.DistanceInterestManagementCustomRange", BEHAVIOUR),
    (0x6b0fecffa3f624585964b0d0eb21b18e, KCP, PLAIN),
    (0xf7e416e0486524f0d9580be7e13388f4, THREADED_KCP, PLAIN),
    (0xc2d1e0e17f753449798fa27474d6b86b, "Edgegap.EdgegapKcpTransport", KCP),
    (0xfa9d4c3f48a245ed89f122f44e1e81ea, "Edgegap.EdgegapLobbyKcpTransport", KCP),
    (0xc7424c1070fad4ba2a7a96b02fbeb4bb, TELEPATHY, PLAIN),
    (0x0110f245bfcfc7d459681f7bd9ebc590, WEBSOCKET, PLAIN),
    (0x0aa135acc32a4383ae9a5817f018cb06, ENCRYPTION, PLAIN),
    (0x5d3e310924fb49c195391b9699f20809, ENCRYPTED_KCP, THREADED_KCP),
    (0x929e3234c7db540b899f00183fc2b1fe, "Mirror.MultiplexTransport", PLAIN),
    (0x96b149f511061407fb54895c057b7736, "Mirror.LatencySimulation", PLAIN),
    (0x28496b776660156428f00cf78289c1ec, "Mirror.Authenticators.BasicAuthenticator", PLAIN),
    (0x60960a6ba81a842deb2fdcdc93788242, "Mirror.Authenticators.DeviceAuthenticator", PLAIN),
    (0x24d8269a07b8e4edfa374753a91c946e, "Mirror.Authenticators.TimeoutAuthenticator", PLAIN),
    (0x549a98e73f2822c429a2936309444fbb, "Mirror.Authenticators.UniqueNameAuthenticator", PLAIN),
];

pub(super) fn scripts() -> impl Iterator<Item = (Guid, &'static str)> {
    SCRIPTS.iter().filter(|(guid, ..)| *guid != 0).map(|(guid, class, _)| (Guid(*guid), *class))
}

/// The full name and the base of one of Mirror's classes. A transport whose source is absent has lost its namespace.
pub(super) fn class(name: &str) -> Option<(&'static str, &'static str)> {
    let is_named = |class: &str| {
        class == name || name.ends_with("Transport") && class.rsplit('.').next() == name.rsplit('.').next()
    };
    SCRIPTS.iter().find(|(_, class, _)| is_named(class)).map(|(_, class, base)| (*class, *base))
}
