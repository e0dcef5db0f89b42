//! `dropscope messages`: every delivered message, a line each.

use std::io::Write;

use anyhow::Result;
use dropscope_protocol::report::{ConnectionReport, Event};
use dropscope_protocol::{Description, Fate, Message, MessageBuffer, Method, Side};
use serde::Serialize;

use crate::cli::Status;
use crate::cli::query::{Query, QueryArgs, Selection};
use crate::input::{Needs, Sink};
use crate::output;
use crate::output::text::{self, FAINT, STRONG};
use crate::system::log;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  dropscope messages game.pcapng --source MyGame -Y 'call == CmdFire'")]
pub struct Args {
    /// Print each message as one line of JSON
    #[arg(long)]
    json: bool,
    /// Also list the login data in Lidgren's handshakes (hail messages). It can contain passwords
    #[arg(long)]
    hails: bool,
    #[command(flatten)]
    query: QueryArgs,
}

pub fn run(args: Args) -> Result<Status> {
    let mut query = Query::new(args.query)?;
    let shows_state = args.json && query.options.builds.iter().next().is_some();
    let mut lister =
        Lister { out: output::stdout_for(args.json), is_json: args.json, shows_state, selection: query.selection()? };
    lister.selection.takes_hails = args.hails;
    let capture = query.run(&mut lister)?;
    lister.out.flush()?;
    capture.warnings.iter().for_each(log::warn);
    Ok(Status::Ran)
}

struct Lister<W> {
    out: W,
    is_json: bool,
    /// An object's state rests on the messages that are not listed too.
    shows_state: bool,
    selection: Selection,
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

impl<W: Write + Send> Sink for Lister<W> {
    fn needs(&self) -> Needs {
        Needs { messages: true, ..Needs::VERDICTS }
    }

    fn handle_event(&mut self, event: &Event) -> Result<()> {
        if let Event::Forgotten(connection) = event {
            self.selection.describer.forget(*connection);
        }
        self.selection.handle_event(event)
    }

    fn handle_messages(&mut self, messages: &MessageBuffer) -> Result<()> {
        for message in messages.iter() {
            if self.selection.selects(&message) {
                self.list(&message)?;
            } else if self.shows_state && !message.label.routine {
                self.selection.describer.follow(&message);
            }
        }
        Ok(())
    }
}

impl<W: Write> Lister<W> {
    fn list(&mut self, message: &Message<'_>) -> Result<()> {
        let &Message { connection, at, from, method, channel, fate, bytes, .. } = message;
        let (description, time) = (self.selection.describer.follow(message), at.time.seconds());
        let ConnectionReport { client, server, .. } = self.selection.connection(connection).expect("it was selected");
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
