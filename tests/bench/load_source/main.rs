//! How long a large project takes to load, and in how much memory: `cargo bench --bench load_source`.

mod assets;
mod scripts;

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use wait4::Wait4;

const SCRIPTS: usize = 5000;
const PREFABS: usize = 2500;
const SCENES: usize = 30;
const LEAST_ASSET_MEGABYTES: usize = 500;
const MOST_TIME: Duration = Duration::from_secs(10);
const MOST_MEGABYTES: u64 = 500;

fn main() {
    let (small_time, ..) = load(10);
    let (time, megabytes, asset_megabytes) = load(1);
    println!("Ten times the files take {:.1} times as long.", time.div_duration_f64(small_time));
    assert!(asset_megabytes >= LEAST_ASSET_MEGABYTES && time < MOST_TIME && megabytes < MOST_MEGABYTES);
}

/// Loads one `part`th of the project. Gives the time, the peak memory and the size of the prefabs and scenes.
fn load(part: usize) -> (Duration, u64, usize) {
    let (project, [scripts, prefabs, scenes]) =
        (tempfile::tempdir().unwrap(), [SCRIPTS, PREFABS, SCENES].map(|all| all / part));
    let write = |number: usize, name: String, guid: String, text: String| {
        let folder = project.path().join(format!("Assets/Area{}", number % 50));
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("{name}.meta")), format!("fileFormatVersion: 2\nguid: {guid}\n")).unwrap();
        fs::write(folder.join(name), &text).unwrap();
        text.len()
    };
    let code: usize =
        (0..scripts).map(|n| write(n, format!("Unit{n}.cs"), assets::guid(1, n), scripts::script(n))).sum();
    let in_prefabs = (0..prefabs).map(|n| write(n, format!("Thing{n}.prefab"), assets::guid(2, n), assets::prefab(n)));
    let in_scenes =
        (0..scenes).map(|n| write(n, format!("Map{n}.unity"), assets::guid(3, n), assets::scene(n, prefabs)));
    let assets = in_prefabs.chain(in_scenes).sum::<usize>() >> 20;

    let start = Instant::now();
    let mut program = Command::new(env!("CARGO_BIN_EXE_dropscope"));
    let mut child = program.arg("schema").arg(project.path()).stdout(Stdio::piped()).spawn().unwrap();
    let listing = std::io::read_to_string(child.stdout.take().unwrap()).unwrap();
    let (megabytes, time) = (child.wait4().unwrap().rusage.maxrss >> 20, start.elapsed());
    println!(
        "{scripts} scripts ({} MB), {prefabs} prefabs and {scenes} scenes ({assets} MB): {time:.1?} and {megabytes} MB.",
        code >> 20
    );
    assert!(listing.contains(&format!("{scripts} of {scripts} messages")) && listing.contains("No file was left out"));
    let objects = listing.matches("0  Mirror.NetworkTransformReliable").count();
    assert_eq!(objects, prefabs / assets::NETWORKED_ONE_IN + scenes * assets::INSTANCES / assets::NETWORKED_ONE_IN);
    (time, megabytes, assets)
}
