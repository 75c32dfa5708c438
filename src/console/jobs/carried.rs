//! The erasures that imported bundles carry, which wait for the person to agree to them.

use std::sync::Mutex;

use crate::console::locked;
use crate::model::Forgotten;

/// The erasures name records by hash, and hold no text. They are kept only in memory, since importing the bundle
/// again brings them back.
#[derive(Default)]
pub struct Carried(Mutex<Vec<Vec<Forgotten>>>);

impl Carried {
    /// Keeps the erasures, and returns the number to pass to [`Self::get`].
    pub fn hold(&self, erasures: Vec<Forgotten>) -> usize {
        let mut held = locked(&self.0);
        held.push(erasures);
        held.len() - 1
    }

    pub fn get(&self, number: usize) -> Option<Vec<Forgotten>> {
        locked(&self.0).get(number).cloned()
    }
}
