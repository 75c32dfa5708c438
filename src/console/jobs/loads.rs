//! The requests that are being answered. One may be waiting for the catalog or the index.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::archive::Reporter;
use crate::console::locked;

#[derive(Clone, serde::Serialize)]
pub struct Progress {
    pub stage: String,
    pub done: u64,
    pub total: u64,
}

#[derive(Default)]
pub struct Loads(Mutex<BTreeMap<u64, Option<Progress>>>);

impl Loads {
    pub fn begin(self: &Arc<Self>) -> Loading {
        let mut loads = locked(&self.0);
        let id = loads.last_key_value().map_or(0, |(last, _)| last + 1);
        loads.insert(id, None);
        Loading { loads: self.clone(), id }
    }

    pub fn is_empty(&self) -> bool {
        locked(&self.0).is_empty()
    }

    /// The progress of the newest request that has reported any.
    pub fn progress(&self) -> Option<Progress> {
        locked(&self.0).values().flatten().next_back().cloned()
    }
}

/// A request, for as long as it is being answered.
pub struct Loading {
    loads: Arc<Loads>,
    id: u64,
}

impl Loading {
    pub fn reporter(&self) -> Reporter {
        let (loads, id) = (self.loads.clone(), self.id);
        Arc::new(move |stage, done, total| {
            if let Some(progress) = locked(&loads.0).get_mut(&id) {
                *progress = Some(Progress { stage: stage.to_owned(), done, total });
            }
        })
    }
}

impl Drop for Loading {
    fn drop(&mut self) {
        locked(&self.loads.0).remove(&self.id);
    }
}
