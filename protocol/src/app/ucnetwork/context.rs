//! What was known of a message when it arrived, packed so that it can be described at any later time.

use super::world::Object;
use crate::base::reader::{Reader, Short};
use crate::model::message::{Forwarded, Life};

const LIVES: [Life; 3] = [Life::Spawned, Life::Changed, Life::Gone];

#[derive(Debug, Default)]
pub(super) struct Context {
    pub spare_bits: u8,
    /// What it does to its object.
    pub life: Option<Life>,
    pub forwarded: Option<Forwarded>,
    /// Whether it can have changed its object's owner or areas.
    pub has_snapshot: bool,
}

/// The object just after the message.
#[derive(Debug, Default)]
pub(super) struct Snapshot {
    pub areas: Vec<i32>,
    /// A client's address. Empty where there is none, or none in view.
    pub owner: String,
}

impl Context {
    pub fn encode(&self, object: Option<&Object>, out: &mut Vec<u8>) {
        let life = LIVES.iter().position(|&life| Some(life) == self.life).unwrap_or(LIVES.len());
        out.extend([self.spare_bits, life as u8, self.forwarded.is_some().into()]);
        if let Some(Forwarded { connection, frame, delay_ms }) = self.forwarded {
            out.extend([connection, frame, delay_ms.to_bits()].into_iter().flat_map(u64::to_le_bytes));
        }
        if let Some(object) = object.filter(|_| self.has_snapshot) {
            out.extend((object.areas.0.len() as u16).to_le_bytes());
            out.extend(object.areas.0.iter().flat_map(|area| area.to_le_bytes()));
            out.extend(object.owner.iter().flat_map(|owner| owner.client.to_string().into_bytes()));
        }
    }

    /// The context of an undelivered message ends after its first byte.
    pub fn decode(bytes: &[u8]) -> (Self, Option<Snapshot>) {
        let mut context = Self::default();
        let snapshot = context.read(&mut Reader::new(bytes)).ok();
        (context, snapshot)
    }

    fn read(&mut self, reader: &mut Reader<'_>) -> Result<Snapshot, Short> {
        self.spare_bits = reader.u8()?;
        self.life = LIVES.get(usize::from(reader.u8()?)).copied();
        if reader.u8()? != 0 {
            self.forwarded =
                Some(Forwarded { connection: reader.u64()?, frame: reader.u64()?, delay_ms: reader.f64()? });
        }
        let areas = (0..reader.u16()?).map(|_| reader.i32()).collect::<Result<_, _>>()?;
        Ok(Snapshot { areas, owner: String::from_utf8_lossy(reader.rest()).into() })
    }
}
