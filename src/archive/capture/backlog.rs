//! What a lookup had no time to capture, so that whoever shows its answer can say so.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::text::chars::counted;

/// The number of conversations whose newest rows a lookup went without. Clones share it.
#[derive(Clone, Default)]
pub struct Backlog(Arc<AtomicUsize>);

impl Backlog {
    /// One answer may take several lookups, and rests on the least complete of them.
    pub(super) fn note(&self, conversations: usize) {
        self.0.fetch_max(conversations, Ordering::Relaxed);
    }

    /// A warning for the user, if any lookup since the last call of this left rows uncaptured.
    pub fn take_notice(&self) -> Option<String> {
        let conversations = self.0.swap(0, Ordering::Relaxed);
        (conversations > 0).then(|| {
            format!(
                "The newest turns of {} are still being archived, and may be missing here. Look again in a moment.",
                counted(conversations, "conversation")
            )
        })
    }
}
