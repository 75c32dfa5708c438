//! One commit of the index, seen as a single run of numbered passages.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tantivy::columnar::ColumnValues;
use tantivy::fieldnorm::FieldNormReader;
use tantivy::postings::TermInfo;
use tantivy::schema::IndexRecordOption;
use tantivy::{InvertedIndexReader, SegmentReader};

use super::directory::CheckedDirectory;
use super::schema::{Column, TAGS, TERMS, Tag, TagBytes};
use super::{Filter, IndexError, Kinds, Opened, Result, checkpoint_in, judge};
use crate::log::Anchor;
use crate::model::{DocId, Time};

/// A passage's number in one [`Reader`]. It changes with every merge, so nothing may be ordered by it.
pub(super) type Slot = u32;

/// The passages that hold a term, in order, and how often each does.
pub(super) type Postings = Vec<(Slot, u32)>;

/// Keeps its files mapped, erased ones too: drop it after each request.
#[derive(Default)]
pub struct Reader {
    segments: Vec<Segment>,
    directory: Option<CheckedDirectory>,
    pub(super) checkpoint: Anchor,
}

struct Segment {
    first: Slot,
    reader: SegmentReader,
    terms: Arc<InvertedIndexReader>,
    tags: Arc<InvertedIndexReader>,
    lengths: FieldNormReader,
    columns: Vec<Arc<dyn ColumnValues>>,
}

/// The live passages that pass a filter.
pub(super) struct Scope {
    pub allowed: Vec<bool>,
    pub count: usize,
}

impl Scope {
    pub(super) fn slots(&self) -> impl Iterator<Item = Slot> {
        (0..).zip(&self.allowed).filter_map(|(slot, allowed)| allowed.then_some(slot))
    }
}

impl Reader {
    pub(super) fn open(opened: Opened) -> Result<Self> {
        let metas = opened.judge(opened.index.load_metas())?;
        let mut segments = Vec::new();
        let mut first = 0;
        for meta in metas.segments {
            let passages = meta.max_doc();
            segments.push(opened.judge(Segment::open(&opened.index.segment(meta), first))?);
            first += passages;
        }
        let checkpoint = checkpoint_in(metas.payload).ok_or(IndexError::Damaged)?;
        Ok(Self { segments, directory: Some(opened.directory), checkpoint })
    }

    /// The last log record that it covers.
    pub fn checkpoint(&self) -> DocId {
        self.checkpoint.number
    }

    /// Adds the passages of an index that lies in memory.
    pub(super) fn add_index(&mut self, index: &tantivy::Index) -> tantivy::Result<()> {
        for segment in index.searchable_segments()? {
            let first = self.segments.last().map_or(0, |last| last.first + last.reader.max_doc());
            self.segments.push(Segment::open(&segment, first)?);
        }
        Ok(())
    }

    /// The records that pass the filter, newest first.
    pub fn records(&self, filter: &Filter) -> Result<Vec<DocId>> {
        let mut numbers: Vec<_> =
            self.scope(filter)?.slots().map(|slot| DocId(self.value(slot, Column::DocId))).collect();
        numbers.sort_by(|a, b| b.cmp(a));
        numbers.dedup();
        Ok(numbers)
    }

    /// The terms on disk that start with `prefix`, at most `most` from each segment. Those of deleted passages
    /// are among them until a scrub.
    pub fn terms_from(&self, prefix: &str, most: usize) -> Result<BTreeSet<String>> {
        let mut found = BTreeSet::new();
        for segment in &self.segments {
            let mut stream = self.read(segment.terms.terms().range().ge(prefix).into_stream())?;
            for _ in 0..most {
                let Some((term, _)) = stream.next().filter(|(term, _)| term.starts_with(prefix.as_bytes()))
                else {
                    break;
                };
                found.insert(String::from_utf8_lossy(term).into_owned());
            }
        }
        Ok(found)
    }

    pub(super) fn scope(&self, filter: &Filter) -> Result<Scope> {
        let total = self.segments.iter().map(|segment| segment.reader.max_doc() as usize).sum();
        let mut allowed = vec![true; total];
        // A passage must bear one tag of each list that is not empty.
        let choices: [Vec<_>; 3] = [
            filter.projects.iter().map(|project| Tag::Project(project).bytes()).collect(),
            filter.host.iter().map(|host| Tag::Host(host).bytes()).collect(),
            filter.conversations.iter().map(|id| Tag::Conversation(*id).bytes()).collect(),
        ];
        let stored = |time: Time| time.0.max(0) as u64;
        let times = filter.since.map_or(0, stored)..=filter.until.map_or(u64::MAX, stored);
        for segment in &self.segments {
            let allowed = &mut allowed[segment.first as usize..][..segment.reader.max_doc() as usize];
            for tags in choices.iter().filter(|tags| !tags.is_empty()) {
                self.keep_tagged(segment, tags, allowed)?;
            }
            let mut keep = |test: &dyn Fn(u32) -> bool| {
                (0..)
                    .zip(allowed.iter_mut())
                    .for_each(|(passage, allowed)| *allowed = *allowed && test(passage));
            };
            let value = |passage, column: Column| segment.columns[column as usize].get_val(passage);
            if let Some(alive) = segment.reader.alive_bitset() {
                keep(&|passage| alive.is_alive(passage));
            }
            if !filter.doc_ids.is_empty() {
                keep(&|passage| filter.doc_ids.contains(&DocId(value(passage, Column::DocId))));
            }
            if !filter.kinds.is_empty() {
                keep(&|passage| filter.allows_kinds(Kinds(value(passage, Column::Kinds))));
            }
            if filter.since.or(filter.until).is_some() {
                keep(&|passage| times.contains(&value(passage, Column::Time)));
            }
        }
        Ok(Scope { count: allowed.iter().filter(|allowed| **allowed).count(), allowed })
    }

    fn keep_tagged(&self, segment: &Segment, tags: &[TagBytes], allowed: &mut [bool]) -> Result<()> {
        let mut tagged = vec![false; allowed.len()];
        for tag in tags {
            match self.read(segment.tags.terms().get(tag))? {
                Some(info) if info.doc_freq == segment.reader.max_doc() => return Ok(()),
                Some(info) => self.walk(&segment.tags, &info, IndexRecordOption::Basic, |passages, _| {
                    passages.iter().for_each(|passage| tagged[*passage as usize] = true);
                })?,
                None => {}
            }
        }
        allowed.iter_mut().zip(tagged).for_each(|(allowed, tagged)| *allowed &= tagged);
        Ok(())
    }

    /// Those of the terms, given in order, that any passage has. Every lookup decompresses a block of terms, so terms
    /// that start alike are looked up together.
    pub(super) fn known<'a>(&self, terms: &[&'a str]) -> Result<BTreeSet<&'a str>> {
        let mut found = BTreeSet::new();
        for alike in terms.chunk_by(|a, b| a.as_bytes().get(..2) == b.as_bytes().get(..2)) {
            for segment in &self.segments {
                let range = segment.terms.terms().range().ge(alike[0]).le(alike[alike.len() - 1]);
                let mut stream = self.read(range.into_stream())?;
                while let Some((term, _)) = stream.next() {
                    found.extend(alike.binary_search_by(|own| own.as_bytes().cmp(term)).map(|at| alike[at]));
                }
            }
        }
        Ok(found)
    }

    pub(super) fn postings(&self, term: &str, scope: &Scope) -> Result<Postings> {
        let mut found = Vec::new();
        for segment in &self.segments {
            let Some(info) = self.read(segment.terms.terms().get(term))? else { continue };
            found.reserve(info.doc_freq as usize);
            self.walk(&segment.terms, &info, IndexRecordOption::WithFreqs, |passages, counts| {
                let slots = passages.iter().map(|passage| segment.first + passage);
                found.extend(
                    slots.zip(counts.iter().copied()).filter(|(slot, _)| scope.allowed[*slot as usize]),
                );
            })?;
        }
        Ok(found)
    }

    /// Visits the live passages that bear one of the tags, each with its value in `column` and what the map holds for
    /// its tag. It reads through each segment's tags once, since every single lookup would decompress a block of them.
    pub(super) fn tagged<T>(
        &self,
        wanted: &BTreeMap<TagBytes, T>,
        column: Column,
        mut visit: impl FnMut(Slot, u64, &T),
    ) -> Result<()> {
        let Some((first, last)) = wanted.keys().next().zip(wanted.keys().next_back()) else { return Ok(()) };
        let mut values = Vec::new();
        for segment in &self.segments {
            let mut stream = self.read(segment.tags.terms().range().ge(first).le(last).into_stream())?;
            while let Some((tag, info)) = stream.next() {
                let Some(held) = wanted.get(tag) else { continue };
                self.walk(&segment.tags, info, IndexRecordOption::Basic, |passages, _| {
                    values.resize(passages.len(), 0);
                    segment.columns[column as usize].get_vals(passages, &mut values);
                    for (&passage, &value) in passages.iter().zip(&values) {
                        if !segment.reader.is_deleted(passage) {
                            visit(segment.first + passage, value, held);
                        }
                    }
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn value(&self, slot: Slot, column: Column) -> u64 {
        let segment = self.segment_of(slot);
        segment.columns[column as usize].get_val(slot - segment.first)
    }

    pub(super) fn kinds(&self, slot: Slot) -> Kinds {
        Kinds(self.value(slot, Column::Kinds))
    }

    /// The passage's length in terms, as tantivy rounds it.
    pub(super) fn length(&self, slot: Slot) -> f32 {
        let segment = self.segment_of(slot);
        segment.lengths.fieldnorm(slot - segment.first) as f32
    }

    /// Calls `visit` with each posting's slot and count, and its passage's length.
    pub(super) fn with_lengths(&self, mut postings: &[(Slot, u32)], mut visit: impl FnMut(Slot, u32, f32)) {
        for segment in &self.segments {
            let end = segment.first + segment.reader.max_doc();
            let own;
            (own, postings) = postings.split_at(postings.partition_point(|(slot, _)| *slot < end));
            for &(slot, count) in own {
                visit(slot, count, segment.lengths.fieldnorm(slot - segment.first) as f32);
            }
        }
    }

    fn segment_of(&self, slot: Slot) -> &Segment {
        &self.segments[self.segments.partition_point(|segment| segment.first <= slot) - 1]
    }

    fn walk(
        &self,
        field: &InvertedIndexReader,
        info: &TermInfo,
        option: IndexRecordOption,
        mut visit: impl FnMut(&[u32], &[u32]),
    ) -> Result<()> {
        let mut blocks = self.read(field.read_block_postings_from_terminfo(info, option))?;
        while !blocks.docs().is_empty() {
            visit(blocks.docs(), if option.has_freq() { blocks.freqs() } else { &[] });
            blocks.advance();
        }
        Ok(())
    }

    fn read<T>(&self, result: std::io::Result<T>) -> Result<T> {
        match &self.directory {
            Some(directory) => judge(directory, result.map_err(Into::into)),
            None => Ok(result?),
        }
    }
}

impl Segment {
    fn open(segment: &tantivy::Segment, first: Slot) -> tantivy::Result<Self> {
        let reader = SegmentReader::open(segment)?;
        // Every passage has one value in each column, so the values are in the order of the passages.
        let columns = Column::NAMES.iter().map(|name| Ok(reader.fast_fields().u64(name)?.values));
        Ok(Self {
            first,
            terms: reader.inverted_index(TERMS)?,
            tags: reader.inverted_index(TAGS)?,
            lengths: reader.get_fieldnorms_reader(TERMS)?,
            columns: columns.collect::<tantivy::Result<_>>()?,
            reader,
        })
    }
}
