//! The erasures that imported bundles carry, which wait for the person to agree to them.

use std::sync::Mutex;

use crate::console::locked;
use crate::model::Forgotten;

/// They name records by their hashes, and hold no text. Importing a bundle again brings them back.
#[derive(Default)]
pub struct Carried(Mutex<Vec<Vec<Forgotten>>>);

impl Carried {
    /// Returns the number by which they are asked for.
    pub fn hold(&self, erasures: Vec<Forgotten>) -> usize {
        let mut held = locked(&self.0);
        held.push(erasures);
        held.len() - 1
    }

    pub fn get(&self, number: usize) -> Option<Vec<Forgotten>> {
        locked(&self.0).get(number).cloned()
    }
}
