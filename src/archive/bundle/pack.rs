//! Chooses and orders the records of a bundle.

use std::collections::{HashMap, HashSet};
use std::io::Write;

use anyhow::Result;

use super::file::{Heading, Piece, Writer};
use crate::archive::erase::blocklist_keys;
use crate::archive::exported::{Coverage, Exported};
use crate::log::Scanned;
use crate::model::{ConversationId, DocId, Fact, Forgotten, Meta, Opened, Record, Row, Stub, Time};
use crate::projections::Snapshot;
use crate::projections::catalog::Conversation;
use crate::projections::replay::Progress;

pub fn write(
    snapshot: &Snapshot,
    coverage: &Coverage,
    out: &mut dyn Write,
    exported: &mut Exported,
    progress: Progress,
) -> Result<()> {
    let (sections, erasures) = sections(snapshot, coverage, exported)?;
    let total = sections.iter().map(|(_, numbers)| numbers.len() as u64).sum();
    let (mut writer, mut done) = (Writer::new(out)?, 0);
    for (id, numbers) in sections {
        let conversation = id.map(|id| snapshot.catalog.conversation(id)).transpose()?.flatten();
        // Of a forgotten conversation, only stubs are left.
        let conversation = conversation.filter(|known| known.opened || known.shown_records > 0);
        let entries = conversation
            .as_ref()
            .map(|known| snapshot.catalog.all_entries(known.id))
            .transpose()?
            .unwrap_or_default();
        let rows: HashSet<DocId> = entries.iter().map(|entry| entry.doc_id).collect();
        let last_row = entries.last().map_or(0, |entry| entry.record);
        let places = entries.iter().map(|entry| (entry.record, entry.source_key)).collect();
        let heading =
            conversation.map(|known| Heading { created: known.created, opened: opening(known), places });
        let is_conversation = heading.is_some();
        exported.conversations += u64::from(is_conversation);
        writer.add(Piece::Section(heading))?;
        for number in numbers {
            done += 1;
            progress(done, total);
            let Some(record) = exported.read(snapshot, number)? else { continue };
            let belongs = match &record.meta {
                Meta::Document(_) | Meta::Fact(Fact::Usage(_) | Fact::Project(_)) => true,
                Meta::Row(_) | Meta::Stub(_) => rows.contains(&number),
                Meta::Summary(summary) => summary.to <= last_row,
                _ => is_conversation,
            };
            if belongs {
                exported.records +=
                    u64::from(matches!(record.meta, Meta::Row(_) | Meta::Document(_) | Meta::Summary(_)));
                writer.add(Piece::Record(record))?;
            }
        }
    }
    writer.add(Piece::Section(None))?;
    for erasure in erasures {
        let meta = Meta::Fact(Fact::Forgotten(erasure));
        writer.add(Piece::Record(Record {
            number: DocId(0),
            time: Time::default(),
            meta,
            payload: Vec::new(),
        }))?;
    }
    Ok(writer.finish()?)
}

type Section = (Option<ConversationId>, Vec<DocId>);

/// Returns the record numbers grouped by conversation, and the erasures that the bundle carries. The groups are
/// ordered by their first record, so that originals precede their copies.
fn sections(
    snapshot: &Snapshot,
    coverage: &Coverage,
    exported: &mut Exported,
) -> Result<(Vec<Section>, Vec<Forgotten>)> {
    let (mut erasures, mut erased) = (Vec::new(), HashSet::new());
    let mut sections: HashMap<_, Vec<DocId>> = HashMap::new();
    for scanned in snapshot.log.scan(DocId(0)) {
        let record = match scanned? {
            Scanned::Record(record) if record.number > snapshot.catalog.checkpoint() => break,
            Scanned::Record(record) => record,
            Scanned::Damage(damage) => {
                exported.damaged += damage.numbers.1.0 + 1 - damage.numbers.0.0;
                continue;
            }
        };
        if let Meta::Fact(Fact::Forgotten(erasure)) = record.meta {
            if coverage.has_erasure(&erasure) {
                erased.extend(erasure.keys.iter().copied());
                erasures.push(erasure);
            }
            continue;
        }
        // A record that was stored again after its erasure is no longer forgotten, so its keys are not exported.
        if !erased.is_empty() {
            let calls = if let Meta::Row(Row { keys: Some(keys), .. }) = &record.meta {
                &keys.calls[..]
            } else {
                &[]
            };
            let calls = calls.iter().filter_map(|call| Some(call.within(record.meta.conversation()?)));
            blocklist_keys::bundle_keys(&record)
                .into_iter()
                .chain(calls)
                .for_each(|key| _ = erased.remove(&key));
        }
        let id = record.meta.conversation();
        let is_local = matches!(
            record.meta,
            Meta::Tombstone(_)
                | Meta::ErasureDone(_)
                | Meta::Stub(Stub::Erased | Stub::Dropped(..))
                | Meta::Fact(Fact::Opened(_))
        );
        if !is_local && coverage.has_record(&record) {
            sections.entry(id).or_default().push(record.number);
        }
    }
    let mut sections: Vec<Section> = sections.into_iter().collect();
    sections.sort_by_key(|(_, numbers)| numbers.first().copied());
    erasures.iter_mut().for_each(|erasure| erasure.keys.retain(|key| erased.contains(key)));
    erasures.retain(|erasure| !erasure.keys.is_empty());
    Ok((sections, erasures))
}

fn opening(conversation: Conversation) -> Opened {
    let Conversation { id, host, session, subagent, parent, project, folder, .. } = conversation;
    Opened { conversation: id, host, session, subagent, parent, project, folder }
}
