//! `dropscope demo`: built-in games through the proxy, with incidents to look at.

use std::io::IsTerminal;
use std::thread;

use anyhow::Result;

use crate::cli::{Status, live};
use crate::testbench::demo::{self, Demo};

#[derive(clap::Args)]
#[command(after_help = "With --http off, it stops by itself after the last incident:\n  \
                        dropscope demo --http off -w demo.pcapng")]
pub struct Args {
    #[command(flatten)]
    live: live::Outputs,
}

pub fn run(Args { mut live }: Args) -> Result<Status> {
    let (demo, proxies) = Demo::new()?;
    let is_watched = !live.http.is_off();
    let mut options = live.options()?;
    options.builds = demo::builds()?;
    live.http.open |= std::io::stderr().is_terminal();
    live::run(live, options, None, "Playing a Mirror card game and a UCNetwork arena", |queue| {
        thread::scope(|scope| {
            let proxies: Vec<_> = proxies.into_iter().map(|proxy| scope.spawn(|| proxy.run(queue))).collect();
            let played = demo.play(|elapsed| !queue.is_closed() && (is_watched || elapsed < demo::STORY));
            queue.close();
            let warnings =
                proxies.into_iter().map(|proxy| proxy.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            played.and(warnings.collect::<Result<Vec<_>>>()).map(|warnings| warnings.concat())
        })
    })
}
