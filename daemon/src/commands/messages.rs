//! `dropscope messages`: every delivered message, a line each.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use dropscope_protocol::report::Event;
use dropscope_protocol::{Describer, Description, Fate, Message, MessageBuffer, Method, Side};
use foldhash::HashMap;
use serde::Serialize;

use crate::analysis::{Analysis, Sink};
use crate::output::text::{self, FAINT, STRONG};
use crate::settings::Game;
use crate::{Status, capture, output};

#[derive(clap::Args)]
pub struct Args {
    /// pcap or pcapng, plain or in gzip; several files are one capture, and - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    game: Game,
}

pub fn run(args: Args) -> Result<Status> {
    let mut options = args.game.options()?;
    options.lists_messages = true;
    let (describer, parties) = (Describer::new(&options), HashMap::default());
    let mut lister = Lister { out: output::stdout(), is_json: args.json, describer, parties };
    let mut analysis = Analysis::new(options, vec![&mut lister]);
    let warnings = capture::read(&args.files, |input| analysis.handle(input))?;
    let capture = analysis.finish(warnings)?;
    lister.out.flush()?;
    capture.warnings.iter().for_each(output::warn);
    Ok(Status::Ran)
}

struct Lister<W> {
    out: W,
    is_json: bool,
    describer: Describer,
    /// Each connection's client and server.
    parties: HashMap<u64, (String, String)>,
}

#[derive(Serialize)]
struct Line<'a> {
    connection: u64,
    frame: u64,
    time: f64,
    client: &'a str,
    server: &'a str,
    dir: &'static str,
    ordered: bool,
    method: Method,
    #[serde(skip_serializing_if = "Option::is_none")]
    channel: Option<u8>,
    fate: Fate,
    hex: String,
    #[serde(flatten)]
    description: Description,
}

impl<W: Write> Sink for Lister<W> {
    fn handle_event(&mut self, event: &Event) -> Result<()> {
        match event {
            Event::Connection(report) => {
                self.parties.insert(report.id, (report.client.clone(), report.server.clone()));
            }
            Event::Forgotten(id) => _ = self.parties.remove(id),
            _ => {}
        }
        Ok(())
    }

    fn handle_messages(&mut self, messages: &MessageBuffer) -> Result<()> {
        messages.iter().filter(|message| message.fate.is_delivered()).try_for_each(|message| self.list(&message))
    }
}

impl<W: Write> Lister<W> {
    fn list(&mut self, message: &Message<'_>) -> Result<()> {
        let &Message { connection, at, from, method, channel, fate, bytes, .. } = message;
        let (client, server) = &self.parties[&connection];
        let (description, time) = (self.describer.describe(message), at.time.seconds());
        if self.is_json {
            let (dir, ordered, hex) = (from.direction(), method.is_ordered(), hex::encode(bytes));
            let line = Line {
                connection,
                frame: at.frame,
                time,
                client,
                server,
                dir,
                ordered,
                method,
                channel,
                fate,
                hex,
                description,
            };
            serde_json::to_writer(&mut self.out, &line)?;
            return Ok(writeln!(self.out)?);
        }
        Ok(writeln!(
            self.out,
            "{FAINT}{:>6} {}{FAINT:#} {client} {} {server}  {STRONG}{}{STRONG:#} {}",
            at.frame,
            text::clock(time),
            if from == Side::Client { '→' } else { '←' },
            text::inert(&description.title()),
            text::inert(&description.content(bytes)),
        )?)
    }
}
