using Mirror;
using UnityEngine;

// The simulated game. Which call throws, and when, is up to the simulation.
public class Unit : NetworkBehaviour
{
    public Weapon[] weapons;
    public Hud hud;

    [Command] void CmdAct(uint tick, byte choice, NetworkIdentity target) => Act(choice, target);
    [ClientRpc] void RpcAct(uint tick, byte choice, NetworkIdentity target) => Act(choice, target);

    void Act(byte choice, NetworkIdentity target) => weapons[choice].Aim(target.transform);

    [Command] void CmdRare0() => hud.Show();
    [Command] void CmdRare1() => hud.Show();
    [Command] void CmdRare2() => hud.Show();
    [Command] void CmdRare3() => hud.Show();
    [ClientRpc] void RpcRare0() => hud.Show();
    [ClientRpc] void RpcRare1() => hud.Show();
    [ClientRpc] void RpcRare2() => hud.Show();
    [ClientRpc] void RpcRare3() => hud.Show();
}
