//! Updating the projections on a second thread while an import appends to the log.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::Result;

use crate::archive::{Archive, Reporter};

/// The first batch is small so that indexing starts at once. Later ones grow, since each costs a catalog commit.
const FIRST_BATCH_BYTES: usize = 128 << 10;
const LARGEST_BATCH_BYTES: usize = 2 << 20;
/// After this long without a batch the index is committed and its lock freed. The import itself may be waiting
/// for that lock, to carry out a bundle's erasures.
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// The import's end of the indexing thread.
pub struct Indexing {
    wake: mpsc::SyncSender<()>,
    waiting_bytes: usize,
    batch_bytes: usize,
}

impl Indexing {
    /// Notes that about this much is on its way to the log, and says whether that fills a batch.
    pub fn fills_batch(&mut self, bytes: usize) -> bool {
        self.waiting_bytes += bytes;
        self.waiting_bytes >= self.batch_bytes
    }

    /// Has the thread index all that is in the log by now.
    pub fn start_batch(&mut self) {
        self.batch_bytes = (self.batch_bytes * 3 / 2).min(LARGEST_BATCH_BYTES);
        if std::mem::take(&mut self.waiting_bytes) > 0 {
            // If the channel is full, the thread has yet to wake, and will see this batch too.
            let _ = self.wake.try_send(());
        }
    }
}

impl Archive {
    /// Returns once `work` is done and the thread has indexed what `work` told it of.
    pub(super) fn while_indexing(&self, work: impl FnOnce(&mut Indexing)) -> Result<()> {
        let (wake, woken) = mpsc::sync_channel(1);
        let mut archive = Self::open_with(self.folder.clone(), self.settings.clone())?;
        // Two stages cannot share one progress bar, so the thread reports only once the work is done.
        let is_work_done = Arc::new(AtomicBool::new(false));
        let may_report = is_work_done.clone();
        archive.reporter = self.reporter.clone().map(|report| -> Reporter {
            Arc::new(move |stage, done, total| {
                if may_report.load(Ordering::Relaxed) {
                    report(stage, done, total);
                }
            })
        });
        std::thread::scope(|scope| {
            // A failure here comes again, and is reported, when the caller indexes the rest.
            scope.spawn(move || {
                let has_grown = || woken.recv_timeout(LONGEST_PAUSE).is_ok();
                woken
                    .iter()
                    .try_for_each(|()| archive.search_index().follow(&archive.catalog_file(), has_grown))
            });
            let mut indexing = Indexing { wake, waiting_bytes: 0, batch_bytes: FIRST_BATCH_BYTES };
            work(&mut indexing);
            indexing.start_batch();
            is_work_done.store(true, Ordering::Relaxed);
        });
        Ok(())
    }
}
