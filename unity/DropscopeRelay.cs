// Sends a development build's Unity Relay traffic through `dropscope proxy --relay`.
#if UNITY_EDITOR || DEVELOPMENT_BUILD
using System;
using System.Net;
using System.Net.Sockets;
using System.Text;
using System.Threading.Tasks;

public static class DropscopeRelay
{
    /// <summary>Returns the endpoint to give the transport in place of the allocation's own.</summary>
    public static async Task<IPEndPoint> Register(IPEndPoint proxy, string token, IPEndPoint relay)
    {
        byte[] request = Encoding.ASCII.GetBytes($"dropscope-relay {token} {relay}");
        using (var socket = new UdpClient(proxy.AddressFamily))
        {
            socket.Connect(proxy);
            Task<UdpReceiveResult> reply = socket.ReceiveAsync();
            for (int tries = 0; tries < 5 && !reply.IsCompleted; tries++)
            {
                await socket.SendAsync(request, request.Length);
                await Task.WhenAny(reply, Task.Delay(1000));
            }
            if (!reply.IsCompleted) throw new TimeoutException($"dropscope did not answer at {proxy}");
            string answer = Encoding.ASCII.GetString((await reply).Buffer);
            if (!answer.StartsWith("port ")) throw new InvalidOperationException($"dropscope {answer}");
            return new IPEndPoint(proxy.Address, int.Parse(answer.Substring("port ".Length)));
        }
    }
}
#endif
