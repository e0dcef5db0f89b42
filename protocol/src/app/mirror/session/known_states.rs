//! The states that have just been found to fit their class. A server sends the same bytes to every client in view.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::RandomState;

use crate::app::mirror::plan::{Dialect, Payload, Plan, Role, SERVER};

/// More than most servers change in one frame.
const KEPT: usize = 256;

/// One server's, as digests of all that the answer depends on.
pub(crate) struct KnownStates {
    digests: Box<[u64; KEPT]>,
    hashing: RandomState,
}

impl Default for KnownStates {
    fn default() -> Self {
        Self { digests: Box::new([0; KEPT]), hashing: RandomState::default() }
    }
}

impl KnownStates {
    /// Whether the server's build could have written these bytes for `class`. The payload's subject is not read.
    #[inline(always)]
    pub fn fits(&mut self, class: usize, state: &Payload<'_>, plan: &Plan) -> bool {
        let (mut hasher, Dialect { eras, preferred }) = (self.hashing.build_hasher(), state.dialect);
        hasher.write(state.bytes.rest());
        hasher.write_u64((class as u64) << 1 | u64::from(state.is_full));
        hasher.write_u64(u64::from(eras.0) << 32 | u64::from(preferred.0));
        let digest = hasher.finish();
        let known = &mut self.digests[digest as usize % KEPT];
        let fits = *known == digest
            || plan.fit(&Payload { subject: class, ..state.clone() }, SERVER, Role::Writer).0.is_plausible();
        if fits {
            *known = digest;
        }
        fits
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::app::mirror::wire::era::{Eras, WireChange};
    use crate::base::reader::Reader;
    use crate::{Build, Builds, Side};

    #[test]
    fn a_state_that_fitted_vouches_for_no_other_class_form_release_or_bytes() {
        let source = "using Mirror;
            class Door : NetworkBehaviour { [SyncVar] int angle; }
            class Lamp : NetworkBehaviour { [SyncVar] float glow; }";
        let schema = Arc::new(dropscope_csharp::link(vec![dropscope_csharp::parse("Game.cs", source, &[])]));
        let plan = Plan::new(&Builds::new(Some(Build { label: "game".into(), schema }), Vec::new()).unwrap());
        let mut known = KnownStates::default();
        let mut fits = |class: &str, bytes: &[u8], is_full, has_varints| {
            let subject = plan.subjects.iter().position(|subject| subject.name == class).unwrap();
            let eras = Eras::on_side_of(WireChange::VarInts, has_varints);
            let (bytes, dialect) = (Reader::new(bytes), Dialect { eras, preferred: eras });
            known.fits(subject, &Payload { subject: 0, bytes, from: Side::Server, is_full, dialect }, &plan)
        };
        for _ in 0..2 {
            assert!(fits("Door", &[7], true, true));
            assert!(!fits("Lamp", &[7], true, true));
            assert!(!fits("Door", &[7], false, true));
            assert!(!fits("Door", &[7], true, false));
            assert!(!fits("Door", &[7, 7], true, true));
        }
    }
}
