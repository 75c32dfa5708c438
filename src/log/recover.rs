//! Finding the log's end when the head file is missing, damaged or behind.

use std::fs::{self, File};
use std::io::ErrorKind;

use super::append::{close_segment, is_unwritable};
use super::frame::Class;
use super::head::{self, Mark, State};
use super::segment::{self, Cache, Segment};
use super::{Log, LogError, Result};
use crate::platform::{private_file, sync, sync_dir, truncate};

impl Log {
    /// The state of the end, without a lock unless the head file is in doubt.
    pub(super) fn state(&self) -> Result<State> {
        let hint = State::load(&self.folder)?;
        let length = |first| fs::metadata(segment::path(&self.folder, first)).map(|file| file.len()).ok();
        match hint {
            Some(state) if length(state.segment) == Some(state.end) => return Ok(state),
            None if segment::list(&self.folder)?.is_empty() => return Ok(State::default()),
            _ => {}
        }
        match (self.tail(), hint) {
            (Ok(tail), _) => Ok(tail.state),
            // The lock's holder is still appending. It acknowledges no record before it updates the head file, so the
            // head's state lacks nothing that was promised.
            (Err(LogError::Io(error)), Some(state)) if error.kind() == ErrorKind::TimedOut => Ok(state),
            (Err(LogError::Io(error)), _) if is_unwritable(&error) => Ok(self.survey(hint)?.0),
            (Err(error), _) => Err(error),
        }
    }

    /// The state as the segments show it, and the last of them. Writes nothing.
    fn survey(&self, hint: Option<State>) -> Result<(State, Option<Segment>)> {
        'listing: loop {
            let mut state = hint.unwrap_or_default();
            let (mut newest, mut cache) = (None::<Segment>, Cache::default());
            let firsts = segment::list(&self.folder)?;
            let known = firsts.partition_point(|first| *first <= state.segment).saturating_sub(1);
            for &first in &firsts[known..] {
                let Some(mut segment) = Segment::open(&self.folder, first, None)? else {
                    if segment::list(&self.folder)?.contains(&first) {
                        continue;
                    }
                    continue 'listing;
                };
                for number in segment.marks(state.last.saturating_add(1))? {
                    if let Some(mark) =
                        segment.get(number, &mut cache)?.and_then(|found| Mark::of(&found.meta))
                    {
                        state.note(number, mark);
                    }
                }
                state.last = state.last.max(segment.last());
                state.seal_due |= newest.is_some_and(|previous| !previous.is_sealed());
                state.segment = first;
                newest = Some(segment);
            }
            return Ok((state, newest));
        }
    }

    /// Rebuilds the head file, under the append lock. Whole frames are kept and a partly written one is cut off.
    /// Numbering continues above both the segments and the old head, so no number is reused.
    pub(super) fn recover(&self, hint: Option<State>, head: &File) -> Result<(State, File)> {
        let (mut state, newest) = self.survey(hint)?;
        let mut active = None;
        if let Some(segment) = newest.filter(|segment| !segment.is_sealed()) {
            let frames = segment.frames()?;
            let path = segment::path(&self.folder, segment.first);
            let file = private_file().append(true).open(&path)?;
            state.end = frames.last().map_or(0, |(offset, header)| offset + header.frame_bytes());
            state.content_bytes = segment.content_bytes();
            truncate(&path, state.end)?;
            let classes = || frames.iter().map(|(_, header)| header.class);
            if classes().next_back() == Some(Class::End) {
                sync(&file)?;
            } else if segment.last() < state.last
                || classes().any(|class| !matches!(class, Class::Record | Class::Mark))
            {
                // The next segment's name keeps lost numbers from being used again, even if the head file is lost.
                close_segment(&file, state.end)?;
            } else {
                head::write_offsets(head, 0, segment.offsets())?;
                sync_dir(&self.folder)?;
                active = Some(file);
            }
            state.seal_due |= active.is_none();
        }
        let file = match active {
            Some(file) => file,
            None => {
                if state.last < state.segment && segment::path(&self.folder, state.segment).exists() {
                    // The segment is closed but has no readable record. Its first number was given out, so skip it.
                    state.last = state.segment;
                }
                self.begin_segment(&mut state)?
            }
        };
        state.write(head)?;
        Ok((state, file))
    }
}
