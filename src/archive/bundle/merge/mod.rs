//! Merges a bundle into the archive: nothing twice, record numbers unchanged, and local erasures upheld.

mod destination;
mod redact;

use std::collections::HashMap;
use std::fs::File;
use std::path::Path;

use anyhow::Result;

use self::destination::{Destination, Destinations};
use super::file::{Checked, Heading, Piece};
use crate::archive::Archive;
use crate::archive::erase::blocklist_keys::{self, portable_key};
use crate::archive::erase::{Gate, Target};
use crate::archive::import::{ImportRequest, Imported};
use crate::config::project;
use crate::log::Scanned;
use crate::model::{
    CallKey, ConversationId, DocId, Document, Fact, Forgotten, Key, Meta, Opened, Origin, ProjectLink,
    Record, Row, RowPlace, Stub, Summary, Time, WithheldRow, WithholdReason,
};
use crate::projections::Snapshot;
use crate::projections::catalog::RowState;
use crate::projections::identity::Identifier;

struct Merger<'a> {
    archive: &'a Archive,
    request: &'a ImportRequest,
    imported: &'a mut Imported,
    snapshot: Snapshot,
    /// How many records the archive has with each [`portable_key`].
    held: HashMap<Key, u32>,
    /// How many documents it has with each [`content_key`].
    contents: HashMap<Key, u32>,
    destinations: Destinations,
    /// `None` outside a conversation.
    destination: Option<Destination>,
    is_excluded: bool,
    gate: Gate<'a>,
    /// The bundle's erasures that this archive does not have yet.
    erasures: Vec<Forgotten>,
}

impl Archive {
    /// Called under the import lock. Adds what was new to `imported`.
    pub(in crate::archive) fn import_bundle(
        &self,
        path: &Path,
        request: &ImportRequest,
        imported: &mut Imported,
    ) -> Result<()> {
        let mut bundle = Checked::open(File::open(path)?)?;
        // No forgetting may come between the check of a record and its storing.
        let maintenance = self.maintenance()?;
        let snapshot = self.snapshot()?;
        let destinations = Destinations::new(&snapshot.catalog)?;
        let (held, contents, destination, is_excluded, erasures) = Default::default();
        let mut merger = Merger {
            archive: self,
            request,
            imported,
            snapshot,
            held,
            contents,
            destinations,
            destination,
            is_excluded,
            gate: self.gate()?,
            erasures,
        };
        merger.survey()?;
        for piece in bundle.pieces()? {
            match piece? {
                Piece::Section(heading) => merger.begin(heading)?,
                Piece::Record(record) => merger.take(record)?,
            }
        }
        merger.begin(None)?;
        let erasures = std::mem::take(&mut merger.erasures);
        drop((merger, maintenance));
        if erasures.is_empty() || request.include_forgotten {
            return Ok(());
        }
        // Erasures that match no local record only block later arrivals, so they are applied without asking the user.
        let target = Target::Carried(erasures.clone());
        let plan = self.plan_forget(&target)?;
        if plan.forgotten == 0 {
            return self.forget_shown(&target, plan.through).map(drop);
        }
        imported.not_erased += plan.forgotten;
        imported.erasures.extend(erasures);
        Ok(())
    }
}

/// Equal for two documents that are the same although each archive stored it at its own time.
fn content_key(document: &Document, payload: &[u8]) -> Key {
    match document.origin {
        Origin::Output { conversation: Some(id), call: Some(call), .. } => call.within(id),
        _ => Key::of_all(&[document.project.as_bytes(), document.label.as_bytes(), payload]),
    }
}

impl Merger<'_> {
    fn survey(&mut self) -> Result<()> {
        for scanned in self.snapshot.log.scan(DocId(0)) {
            let Scanned::Record(record) = scanned? else { continue };
            if let Some(key) = portable_key(&record) {
                *self.held.entry(key).or_default() += 1;
            }
            if let Meta::Document(document) = &record.meta {
                *self.contents.entry(content_key(document, &record.payload)).or_default() += 1;
            }
        }
        Ok(())
    }

    fn begin(&mut self, heading: Option<Heading>) -> Result<()> {
        self.gate.flush()?;
        // Conversations share locks, so the last one's is given up first.
        self.imported.conversations += u64::from(self.destination.take().is_some_and(|last| last.has_grown));
        self.is_excluded = false;
        let Some(mut heading) = heading else { return Ok(()) };
        self.is_excluded = self.archive.settings.excludes(&heading.opened.folder)
            || !self.refile(&mut heading.opened.project);
        if !self.is_excluded {
            let Opened { host, session, parent, .. } = &heading.opened;
            let origins = [Some(ConversationId::new(host, session, None)), *parent];
            let destination = self.destinations.enter(self.archive, &self.snapshot.catalog, heading)?;
            for id in origins.into_iter().flatten().chain([destination.id]) {
                self.is_excluded |= self.archive.is_private(id)?;
            }
            self.destination = Some(destination);
        }
        self.imported.excluded += u64::from(self.is_excluded);
        Ok(())
    }

    /// Applies `--project`. False if the project is excluded, as recorded or as chosen.
    fn refile(&self, recorded: &mut String) -> bool {
        let was_excluded = self.archive.settings.excludes(&*recorded);
        if let Some(chosen) = &self.request.project {
            *recorded = project::named(chosen);
        }
        !was_excluded && !self.archive.settings.excludes(&*recorded)
    }

    fn take(&mut self, mut record: Record) -> Result<()> {
        if self.is_excluded {
            return Ok(());
        }
        let key_as_exported = portable_key(&record);
        let (mut content_as_exported, mut gate_keys) = (None, Vec::from_iter(key_as_exported));
        match (&mut record.meta, &mut self.destination) {
            (Meta::Document(document), _) => {
                content_as_exported = Some(content_key(document, &record.payload));
                gate_keys.extend(blocklist_keys::of_output(document, &record.payload));
            }
            // Its keys must come from the row as it was exported, before this archive masks more of it.
            (Meta::Row(row), Some(destination)) if row.keys.is_none() => {
                row.keys = Some(destination.identifier.read_stored(row, &record.payload).1);
            }
            _ => {}
        }
        if let Some(destination) = &self.destination {
            move_to(&mut record.meta, destination.id);
        }
        redact::apply(self.archive, &mut record);
        let keys = [key_as_exported, portable_key(&record)];
        gate_keys.extend(keys[1]);
        let is_new = match &mut record.meta {
            Meta::Fact(Fact::Forgotten(forgotten)) => {
                self.erasures.extend((!take_one(&mut self.held, keys)).then(|| forgotten.clone()));
                false
            }
            Meta::Row(row) => return self.take_row(record.time, row.clone(), &record.payload),
            Meta::Stub(
                Stub::ErasedRow(place)
                | Stub::SkippedRow(place)
                | Stub::WithheldRow(WithheldRow { place, .. }),
            ) => {
                let is_free =
                    self.destination.as_mut().is_some_and(|destination| destination.claim(place, &[]));
                return if is_free { self.push(record.time, &record.meta, &[]) } else { Ok(()) };
            }
            Meta::Document(document) => {
                let mut is_allowed = self.refile(&mut document.project)
                    && !matches!(&document.origin, Origin::File { path, .. } if self.archive.settings.excludes(path));
                let contents = [content_as_exported, Some(content_key(document, &record.payload))];
                gate_keys.extend(blocklist_keys::of_output(document, &record.payload));
                if let (Origin::Output { call: Some(id), .. }, Some(destination)) =
                    (&document.origin, &self.destination)
                {
                    is_allowed &= !destination.private_calls.contains(id);
                    let reuse = destination.reuses.get(id).copied().unwrap_or(0);
                    gate_keys.push(CallKey { id: *id, reuse }.within(destination.id));
                }
                let (is_held, has_content) =
                    (take_one(&mut self.held, keys), take_one(&mut self.contents, contents));
                is_allowed && !is_held && !has_content
            }
            Meta::Summary(summary) => !take_one(&mut self.held, keys) && self.has_room_for(summary)?,
            Meta::Fact(Fact::Usage(usage)) => {
                self.refile(&mut usage.project) && !take_one(&mut self.held, keys)
            }
            Meta::Fact(Fact::Project(
                ProjectLink::Repository { project, .. } | ProjectLink::Moved { to: project, .. },
            )) => !self.archive.settings.excludes(&*project) && !take_one(&mut self.held, keys),
            // A host derives its title from the prompts, so the title may reveal a withheld row.
            Meta::Fact(Fact::Renamed { by_host: true, .. })
                if self.destination.as_ref().is_some_and(|destination| !destination.withheld.is_empty()) =>
            {
                false
            }
            _ => !take_one(&mut self.held, keys),
        };
        if is_new && !self.is_blocked(&gate_keys)? {
            self.store(record.time, &record.meta, &record.payload)?;
        }
        Ok(())
    }

    fn is_blocked(&self, keys: &[Key]) -> Result<bool> {
        Ok(!self.request.include_forgotten && self.gate.blocklist.contains_any(keys)?)
    }

    /// Whether the summary may be stored: it must not cover a withheld row, or overlap a local summary of its level.
    fn has_room_for(&self, summary: &Summary) -> Result<bool> {
        let span = summary.from..=summary.to;
        let written = self.snapshot.catalog.summaries(summary.conversation)?;
        let competes = |other: &Summary| {
            other.level == summary.level && other.from <= summary.to && summary.from <= other.to
        };
        Ok(!written.iter().any(|entry| competes(&entry.summary))
            && self
                .destination
                .as_ref()
                .is_some_and(|destination| destination.withheld.range(span).next().is_none()))
    }

    fn take_row(&mut self, time: Time, row: Row, payload: &[u8]) -> Result<()> {
        let Some(destination) = &mut self.destination else { return Ok(()) };
        let (place, revives) = (row.place, self.request.include_forgotten);
        let keys = row.keys.clone().unwrap_or_default();
        destination.reuses.extend(keys.calls.iter().map(|call| (call.id, call.reuse)));
        let yielding: &[RowState] =
            if revives { &[RowState::Skipped, RowState::Erased] } else { &[RowState::Skipped] };
        let was_erased = !revives && destination.was_erased(&place);
        if was_erased {
            destination.withheld.insert(place.record);
        }
        if !destination.claim(&place, yielding) {
            return Ok(());
        }
        let (message, _) = Identifier::default().read_stored(&row, payload);
        let gate_keys = blocklist_keys::of_row(&row, &keys, &message, payload, &destination.session);
        let catalog = &self.snapshot.catalog;
        if catalog.withholdings(&gate_keys)?.iter().any(|(reason, _)| *reason == WithholdReason::Private) {
            destination.withheld.insert(place.record);
            destination.private_calls.extend(keys.calls.iter().map(|call| call.id));
            if catalog.entry(place.conversation, place.record)?.is_some() {
                return Ok(());
            }
            return self.push(
                time,
                &Meta::Stub(blocklist_keys::withheld(place, WithholdReason::Private, keys.shared())),
                &[],
            );
        }
        let may_quote_erased = !destination.withheld.is_empty()
            && blocklist_keys::is_quoting_bookkeeping(&row.host, &message, payload);
        if !revives && (was_erased || may_quote_erased || self.gate.blocklist.contains_any(&gate_keys)?) {
            destination.withheld.insert(place.record);
            return self.push(time, &Meta::Stub(Stub::ErasedRow(place)), &[]);
        }
        self.imported.not_understood += u64::from(!message.is_understood());
        self.store(time, &Meta::Row(row), payload)
    }

    /// Stores a record with content, after the one that opens its conversation.
    fn store(&mut self, time: Time, meta: &Meta, payload: &[u8]) -> Result<()> {
        let counts = matches!(meta, Meta::Row(_) | Meta::Document(_) | Meta::Summary(_));
        self.imported.records += u64::from(counts);
        if let Some(destination) = &mut self.destination {
            destination.has_grown |= counts;
            if let Some((created, opened)) = destination.opening.take() {
                self.push(created, &Meta::Fact(Fact::Opened(opened)), &[])?;
            }
        }
        self.push(time, meta, payload)
    }

    /// Passes no keys for the gate to check again: the merge holds the maintenance lock, so nothing can be forgotten
    /// meanwhile.
    fn push(&mut self, time: Time, meta: &Meta, payload: &[u8]) -> Result<()> {
        self.gate.push(time, meta, payload, Vec::new())
    }
}

/// Whether the archive has a record with either key. A match uses up one count, so each local record cancels only one
/// record of the bundle: equal records can both be genuine.
fn take_one(counts: &mut HashMap<Key, u32>, keys: [Option<Key>; 2]) -> bool {
    keys.iter()
        .flatten()
        .any(|key| counts.get_mut(key).filter(|count| **count > 0).map(|count| *count -= 1).is_some())
}

fn move_to(meta: &mut Meta, id: ConversationId) {
    match meta {
        Meta::Row(Row { place: RowPlace { conversation, .. }, .. })
        | Meta::Stub(
            Stub::ErasedRow(RowPlace { conversation, .. })
            | Stub::SkippedRow(RowPlace { conversation, .. })
            | Stub::WithheldRow(WithheldRow { place: RowPlace { conversation, .. }, .. }),
        )
        | Meta::Document(Document {
            origin: Origin::Output { conversation: Some(conversation), .. }, ..
        })
        | Meta::Summary(Summary { conversation, .. })
        | Meta::Fact(
            Fact::Renamed { conversation, .. }
            | Fact::Continued { conversation, .. }
            | Fact::Event { conversation, .. }
            | Fact::Folded(crate::model::Fold { conversation, .. })
            | Fact::Usage(crate::model::Usage { conversation: Some(conversation), .. }),
        ) => *conversation = id,
        _ => {}
    }
}
