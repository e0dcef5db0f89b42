// The demo's card game, as it would be written in Unity. table.rs and player.rs play it on the wire.
// The old build defines OLD_BUILD.

using System;
using Mirror;
using UnityEngine;

namespace HighCard
{
    public struct LoginMessage : NetworkMessage
    {
        public string Username;
    }

    public struct JoinMessage : NetworkMessage
    {
        public string PlayerName;
    }

    public struct PlayCardMessage : NetworkMessage
    {
        public byte Rank;
    }

#if OLD_BUILD
    public struct EmoteMessage : NetworkMessage
    {
        public int Emote;
    }
#else
    public struct EmoteMessage : NetworkMessage
    {
        public int Emote;
        public int Seconds;
    }
#endif

    public class Table : NetworkBehaviour
    {
        public static event Action<int> TrophyShown;

        [SyncVar] public int Round;

        public override void OnStartServer()
        {
            NetworkServer.RegisterHandler<LoginMessage>(OnLogin);
            NetworkServer.RegisterHandler<JoinMessage>(OnJoin);
            NetworkServer.RegisterHandler<PlayCardMessage>(OnPlayCard);
            NetworkServer.RegisterHandler<EmoteMessage>(OnEmote);
        }

        void OnLogin(NetworkConnectionToClient player, LoginMessage login) => Debug.Log(login.Username);

        void OnJoin(NetworkConnectionToClient player, JoinMessage join) =>
            TargetShowTrophy(player, PlayerPrefs.GetInt(join.PlayerName));

        void OnPlayCard(NetworkConnectionToClient player, PlayCardMessage card) => RpcCardPlayed(card.Rank);

        void OnEmote(NetworkConnectionToClient player, EmoteMessage emote) => RpcEmote(emote.Emote);

        [ClientRpc] void RpcDeal(int round) => Debug.Log($"Round {round}");

        [ClientRpc] void RpcCardPlayed(byte rank) => Debug.Log($"Card {rank}");

        [ClientRpc] void RpcEmote(int emote) => Debug.Log($"Emote {emote}");

        [TargetRpc] void TargetShowTrophy(NetworkConnectionToClient player, int trophy) => TrophyShown?.Invoke(trophy);
    }

    public class Shelf : MonoBehaviour
    {
        readonly string[] trophies = { "none", "bronze", "silver", "gold" };

        void OnEnable() => Table.TrophyShown += Show;

        void Show(int trophy) => Debug.Log(trophies[trophy]);
    }
}
