//! One side's pings, and what came of them (`NetConnection.Latency.cs`).

use crate::base::time::Moment;

#[derive(Debug, Default)]
pub(super) struct Pings {
    pub latest: Option<(u8, Moment)>,
    is_latest_answered: bool,
    /// Its first ping since its timeout was last renewed.
    pub unanswered: Option<Moment>,
    /// Whether a pong has come since then for a ping that was not the latest.
    pub has_late_pongs: bool,
}

pub(super) enum Pong {
    /// The first answer to this ping.
    Answers(Moment),
    /// A further copy, or the answer to a ping from before the capture. It counts all the same.
    Counts,
    Late,
}

impl Pings {
    /// Returns the ping before it, if none lies between the two.
    pub fn handle_ping(&mut self, number: u8, at: Moment) -> Option<Moment> {
        if self.latest.is_some_and(|(latest, _)| latest == number) {
            return None;
        }
        self.is_latest_answered = false;
        self.unanswered.get_or_insert(at);
        self.latest.replace((number, at)).filter(|(earlier, _)| earlier.wrapping_add(1) == number).map(|(_, at)| at)
    }

    pub fn handle_pong(&mut self, number: u8) -> Pong {
        match self.latest {
            // A number just ahead answers a ping that the capture lacks.
            Some((latest, _)) if (latest.wrapping_sub(number) as i8) > 0 => {
                self.has_late_pongs = true;
                Pong::Late
            }
            Some((latest, at)) if latest == number && !std::mem::replace(&mut self.is_latest_answered, true) => {
                Pong::Answers(at)
            }
            _ => Pong::Counts,
        }
    }

    pub fn handle_renewal(&mut self) {
        (self.unanswered, self.has_late_pongs) = (None, false);
    }
}
