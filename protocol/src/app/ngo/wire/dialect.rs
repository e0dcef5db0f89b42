//! How one connection's peers write their messages. The handshake tells most of it, and the rest is found by trial.

use super::batch::Envelope;
use super::decoder::{Decoder, Misread, Read};
use super::messages::Body;
use super::table::{Entry, RELEASES, Series, Table, Type};
use crate::base::side::{PerSide, Side};

/// All that the layout of one message depends on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Era {
    pub series: Series,
    /// Of its type.
    pub version: u8,
    pub layout: Layout,
    /// `EnsureNetworkVariableLengthSafety`, once an update has shown it.
    pub has_length_safety: Option<bool>,
    /// The topology is distributed authority, which adds fields that are not decoded.
    pub is_distributed: bool,
}

impl Era {
    /// Itself, or while length safety is unknown, itself with that off and on.
    pub fn settings(self) -> impl Iterator<Item = Self> {
        let all = [false, true].into_iter().filter(move |&is_on| self.has_length_safety != Some(!is_on));
        all.map(move |is_on| Self { has_length_safety: Some(is_on), ..self })
    }
}

/// Changes that no version number marks, as bits. The default is the newest release, built with Unity 6000.4 or older.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Layout(pub u8);

impl Layout {
    const COUNT: u8 = 8;

    /// Of an object's sizes: 2 bytes before 1.13 and 2.4.
    pub fn size_width(self) -> usize {
        if self.0 & 1 == 0 { 4 } else { 2 }
    }

    /// Of a scene's handle: 8 bytes since Unity 6000.5.
    pub fn handle_width(self) -> usize {
        if self.0 & 2 == 0 { 4 } else { 8 }
    }

    /// Whether Synchronize has a mode and the active scene, as since 1.4.
    pub fn has_active_scene(self) -> bool {
        self.0 & 4 == 0
    }
}

#[derive(Debug, Clone)]
pub struct Dialect {
    /// The one in use.
    table: Table,
    /// The one that each side sent.
    pub stated: PerSide<Option<Table>>,
    /// The places in [`RELEASES`] that some message did not fit, as bits.
    ruled_out: u8,
    layouts: PerSide<Layout>,
    has_length_safety: Option<bool>,
    pub is_distributed: bool,
}

/// One message, read as far as that needs no source.
pub struct Parsed<'a> {
    pub entry: Entry,
    pub era: Era,
    pub body: Read<Body<'a>>,
    /// Whether the body ends where the message does. A receiver does not mind if not.
    pub is_exact: bool,
}

impl Default for Dialect {
    fn default() -> Self {
        let (stated, ruled_out, layouts, has_length_safety, is_distributed) = Default::default();
        Self { table: RELEASES[0].table.clone(), stated, ruled_out, layouts, has_length_safety, is_distributed }
    }
}

impl Dialect {
    /// Whether the server's table was seen. Else the types are guessed.
    pub fn is_stated(&self) -> bool {
        self.stated[Side::Server].is_some()
    }

    /// The best guess for another connection of the same server.
    pub fn guess(&self) -> Self {
        Self { stated: PerSide::default(), ..self.clone() }
    }

    #[inline]
    pub fn parse<'a>(&mut self, message: &Envelope<'a>, from: Side) -> Parsed<'a> {
        // These two ids are the same in every table.
        if matches!((message.id, from), (0, Side::Server) | (1, Side::Client)) {
            self.handle_table(message, from);
        }
        let mut parsed = self.attempt(&self.table, self.layouts[from], message, from);
        if !parsed.fits(from) {
            parsed = self.search(message, from).unwrap_or(parsed);
        }
        match &parsed.body {
            Ok(Body::Delta { variables, .. }) => {
                let has_sizes = super::messages::has_length_safety(variables.rest());
                parsed.era.has_length_safety = has_sizes.or(self.has_length_safety);
                self.has_length_safety = parsed.era.has_length_safety;
            }
            &Ok(Body::Request { is_distributed, .. }) => {
                (self.is_distributed, parsed.era.is_distributed) = (is_distributed, is_distributed);
            }
            Err(Misread::Opaque) => (self.is_distributed, parsed.era.is_distributed) = (true, true),
            _ => {}
        }
        parsed
    }

    #[cold]
    fn handle_table(&mut self, message: &Envelope<'_>, from: Side) {
        if !self.is_stated()
            && let Ok(table) = Table::read(&mut message.body.clone())
            && table.entry(message.id) == self.table.entry(message.id)
        {
            self.stated[from] = Some(table.clone());
            self.table = match &self.stated[Side::Client] {
                Some(client) => table.agreed_with(client),
                None => table,
            };
        }
    }

    #[inline]
    fn attempt<'a>(&self, table: &Table, layout: Layout, message: &Envelope<'a>, from: Side) -> Parsed<'a> {
        let (entry, &Self { has_length_safety, is_distributed, .. }) = (table.entry(message.id), self);
        let series = self.stated[from].as_ref().unwrap_or(table).series;
        let mut era = Era { series, version: 0, layout, has_length_safety, is_distributed };
        let Entry::Known(known) = entry else {
            return Parsed { entry, era, body: Ok(Body::Other), is_exact: false };
        };
        era.version = table.version(known);
        let mut decoder = Decoder::new(message.body.clone(), &era, None);
        let body = Body::read(known, &mut decoder);
        Parsed { entry, era, body, is_exact: decoder.reader.is_empty() }
    }

    /// Takes the first layout that the message fits, and while no table is stated, the first release too.
    #[cold]
    fn search<'a>(&mut self, message: &Envelope<'a>, from: Side) -> Option<Parsed<'a>> {
        let fitting = |table: &Table| {
            let varies = matches!(table.entry(message.id), Entry::Known(known) if known.depends_on_layout());
            let others = if varies { Layout::COUNT } else { 0 };
            let layouts = std::iter::once(self.layouts[from]).chain((0..others).map(Layout));
            layouts.map(|layout| self.attempt(table, layout, message, from)).find(|parsed| parsed.fits(from))
        };
        let parsed = match fitting(&self.table) {
            Some(parsed) => parsed,
            None if self.is_stated() => return None,
            None => {
                let mut fits = Vec::from_iter(RELEASES.iter().map(|releases| fitting(&releases.table)));
                let unfit = fits.iter().rev().fold(0, |bits, fit| bits << 1 | u8::from(fit.is_none()));
                // One damaged message may have ruled out the right one.
                let ruled_out = [self.ruled_out | unfit, unfit].into_iter().find(|&bits| bits != u8::MAX)?;
                let place = ruled_out.trailing_ones() as usize;
                (self.ruled_out, self.table) = (ruled_out, RELEASES[place].table.clone());
                fits.swap_remove(place)?
            }
        };
        self.layouts[from] = parsed.era.layout;
        Some(parsed)
    }
}

impl Parsed<'_> {
    #[inline]
    pub fn known(&self) -> Option<Type> {
        if let Entry::Known(known) = self.entry { Some(known) } else { None }
    }

    /// Whether the library would have sent just these bytes from that side.
    #[inline]
    pub fn fits(&self, from: Side) -> bool {
        let is_sent = |known: Type| known.sender() != Some(from.other()) && !known.needs_distributed_authority();
        self.is_exact && self.body.is_ok() && (self.era.is_distributed || self.known().is_some_and(is_sent))
    }
}
