//! How long a 5,000-file project takes to load, and in how much memory: `cargo bench --bench load_source`.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

const FILES: usize = 5000;
/// About 7 kB a file, as in large open-source games.
const METHODS: usize = 14;
const MOST_TIME: Duration = Duration::from_secs(10);
const MOST_MEGABYTES: u64 = 500;

fn main() {
    let project = tempfile::tempdir().unwrap();
    let mut bytes = 0;
    for number in 0..FILES {
        let (folder, text) = (project.path().join(format!("Assets/Area{}", number % 50)), script(number));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("Unit{number}.cs")), &text).unwrap();
        bytes += text.len();
    }
    let start = Instant::now();
    let mut program = Command::new(env!("CARGO_BIN_EXE_dropscope"));
    let mut child = program.arg("schema").arg(project.path()).stdout(Stdio::piped()).spawn().unwrap();
    let listing = std::io::read_to_string(child.stdout.take().unwrap()).unwrap();
    let (megabytes, time) = (child.wait4().unwrap().rusage.maxrss >> 20, start.elapsed());
    let tally = listing.lines().last().unwrap();
    println!("{FILES} files, {} MB of C#: {time:.1?} and {megabytes} MB. {tally}", bytes >> 20);
    assert!(tally.contains(&format!("{FILES} of {FILES} messages")));
    assert!(time < MOST_TIME && megabytes < MOST_MEGABYTES);
}

/// Each file is networked and refers to another, which is more to link than any real game has.
fn script(number: usize) -> String {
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
        [Command] void CmdHit(int damage) => RpcHit(damage);
        [ClientRpc] void RpcHit(int damage) => Hit?.Invoke(damage);
{methods}    }}
}}
",
        other % 50
    )
}
