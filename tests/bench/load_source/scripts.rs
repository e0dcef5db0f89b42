//! A generated game's C#.

/// About 7 kB a file, as in large open-source games.
const METHODS: usize = 14;

/// Each file is networked and refers to another, which is more to link than any real game has.
pub fn script(number: usize) -> String {
    let (area, other) = (number % 50, number / 2);
    let method = |step| {
        format!(
            "
        /// <summary>Moves towards the nearest target, and reports what it found on the way.</summary>
        float Step{step}(List<Vector3> targets, float speed)
        {{
            float best = float.MaxValue; // nothing found yet
            foreach (var target in targets)
            {{
                if (Vector3.Distance(transform.position, target) < best) best = target.magnitude * speed;
            }}
            Debug.Log($\"step {step}: {{best}}\");
            return best;
        }}
"
        )
    };
    let methods: String = (0..METHODS).map(method).collect();
    format!(
        "using System;\nusing System.Collections.Generic;\nusing Mirror;\nusing UnityEngine;\n
namespace Game.Area{area}
{{
    public struct Stats{number} {{ public int Level; public string Title; public List<float> Scores; }}
    public struct Report{number} : NetworkMessage {{ public Game.Area{}.Stats{other} Stats; public Vector3 Where; }}

    public class Unit{number} : NetworkBehaviour
    {{
        public static event Action<int> Hit;
        [SyncVar] public int Health;
        public readonly SyncList<Stats{number}> History = new SyncList<Stats{number}>();

        public override void OnStartServer() => NetworkServer.RegisterHandler<Report{number}>((from, it) => Health++);
        void OnEnable() => Hit += damage => Health -= damage;
        [Command] void CmdHit(int damage) => RpcHit(damage);
        [ClientRpc] void RpcHit(int damage) => Hit?.Invoke(damage);
{methods}    }}
}}
",
        other % 50
    )
}
