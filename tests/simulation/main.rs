//! A short sweep of the simulation. `cargo bench --bench verdicts` is the long one.

mod game;
mod sweep;

#[test]
fn confidences_keep_their_promises_and_quits_are_not_called_crashes() {
    assert_eq!(sweep::broken_promises(&sweep::sweep(4, 24.0)), [""; 0]);
}
