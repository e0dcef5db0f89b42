//! `dropscope proxy`: a man in the middle.

use anyhow::Result;

use crate::proxy::{Proxy, Route};
use crate::{Status, live};

#[derive(clap::Args)]
#[command(after_help = "Example (then point the game's client at port 7778):\n  \
                        dropscope proxy --listen 7778 --upstream 127.0.0.1:7777")]
pub struct Args {
    /// Where clients connect: HOST:PORT, or a port alone for every address of this machine
    #[arg(long, value_name = "ADDR")]
    listen: String,
    /// The game's server, as HOST:PORT
    #[arg(long, value_name = "ADDR")]
    upstream: String,
    #[command(flatten)]
    live: live::Outputs,
}

pub fn run(args: Args) -> Result<Status> {
    let proxy = Proxy::bind(Route::resolve(&args.listen, &args.upstream)?)?;
    live::run(args.live, &format!("Relaying {}", proxy.route), |queue| proxy.run(queue))
}
