//! Turns the best-ranked passages into hits, and settles their order by what only their text can show.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::rank::{Correction, Ranked};
use super::{Filter, Reader, Result, Searchable};
use crate::model::{DocId, Key, Kind};
use crate::text::analyser::Analyser;
use crate::text::analyser::matches::{self, Mark, Sought};
use crate::text::analyser::query::Query;
use crate::text::{chars, passages};

/// How many passages are loaded beyond those asked for. Each costs a read of the log.
const SPARE: usize = 15;
const LEADING_HITS: usize = 10;
const NEARBY_CHARS: usize = 300;
/// The factor on the score of a hit that says nearly the same as a better one.
const ECHO_WEIGHT: f32 = 0.75;

#[derive(Clone, Debug)]
pub struct Match {
    pub doc_id: DocId,
    pub kind: Kind,
    /// Where `text` starts, in characters.
    pub offset: usize,
    pub text: String,
    /// What matched, within `text`.
    pub marks: Vec<Mark>,
    /// Where the best match starts, in characters like `offset`.
    pub focus: usize,
}

struct Candidate {
    found: Match,
    score: f32,
    is_exact: bool,
    /// The words around the best match, by which a near copy is known.
    nearby_words: HashSet<String>,
}

/// Loads the record with this number and calls the given function with it, unless the record is gone.
pub type Load<'a> = &'a mut dyn FnMut(DocId, &mut dyn FnMut(&Searchable));

impl Reader {
    pub fn search(
        &self,
        query: &str,
        filter: &Filter,
        limit: usize,
        load: Load,
    ) -> Result<(Vec<Match>, Vec<Correction>)> {
        let analyser = &mut Analyser::default();
        let query = Query::parse(query, analyser);
        let mut ranking = self.rank(&query, filter, limit.saturating_add(SPARE), analyser)?;
        ranking.passages.sort_by_key(|ranked| (Reverse(ranked.doc_id), ranked.offset));
        let mut candidates = Vec::new();
        for of_one_record in ranking.passages.chunk_by(|a, b| a.doc_id == b.doc_id) {
            load(of_one_record[0].doc_id, &mut |entry| {
                let examined = of_one_record
                    .iter()
                    .map(|ranked| examine(entry, ranked, &query, &ranking.sought, analyser));
                candidates.extend(examined.flatten());
            });
        }
        Ok((choose(candidates, limit), ranking.corrections))
    }
}

fn examine(
    entry: &Searchable,
    ranked: &Ranked,
    query: &Query,
    sought: &[Sought],
    analyser: &mut Analyser,
) -> Option<Candidate> {
    let part = entry.parts.iter().rfind(|part| part.offset <= ranked.offset)?;
    let start = chars::byte_at(part.text, ranked.offset - part.offset);
    let passage = passages::split(&part.text[start..]).next()?.text;
    let marks = matches::marks(passage, sought, analyser);
    let fit = matches::fit(passage, &marks, query, sought);
    let focus = start + fit.focus.start..start + fit.focus.end;
    let shown = passages::around(part.text, focus.clone(), passages::MAX_CHARS);
    let text = &part.text[shown.clone()];
    let focus_offset = ranked.offset + chars::count(&passage[..fit.focus.start]);
    let offset = focus_offset - chars::count(&part.text[shown.start..focus.start]);
    let marks = matches::marks(text, sought, analyser);
    Some(Candidate {
        found: Match {
            doc_id: ranked.doc_id,
            kind: part.kind,
            offset,
            text: text.to_owned(),
            marks,
            focus: focus_offset,
        },
        score: ranked.score * fit.factor,
        is_exact: fit.is_exact,
        nearby_words: nearby_words(part.text, focus),
    })
}

fn nearby_words(text: &str, focus: Range<usize>) -> HashSet<String> {
    let near = &text[passages::around(text, focus, NEARBY_CHARS)];
    near.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Takes the best candidate each time. A near copy of a leading hit, as from a file read twice, has its score lowered
/// so that different hits come first.
fn choose(mut candidates: Vec<Candidate>, limit: usize) -> Vec<Match> {
    let mut chosen: Vec<Match> = Vec::new();
    let mut texts = HashSet::new();
    let mut taken: HashMap<DocId, Vec<Range<usize>>> = HashMap::new();
    while chosen.len() < limit {
        if chosen.len() <= LEADING_HITS {
            candidates.sort_by_key(|one| {
                (one.is_exact, one.score.to_bits(), one.found.doc_id, Reverse(one.found.offset))
            });
        }
        let Some(Candidate { found, nearby_words, .. }) = candidates.pop() else { break };
        let span = found.offset..found.offset + chars::count(&found.text);
        let covers_most = |other: &Range<usize>| {
            span.end.min(other.end).saturating_sub(span.start.max(other.start)) * 2 > span.len()
        };
        let of_record = taken.entry(found.doc_id).or_default();
        if of_record.iter().any(covers_most) || !texts.insert(Key::of(found.text.trim())) {
            continue;
        }
        of_record.push(span);
        for other in candidates.iter_mut().take_while(|_| chosen.len() < LEADING_HITS) {
            // A near copy shares three quarters of its words, and more than 15, since a short text shares a few by
            // chance.
            if other.nearby_words.intersection(&nearby_words).count() * 4
                > other.nearby_words.len().max(20) * 3
            {
                other.score *= ECHO_WEIGHT;
                other.nearby_words.clear();
            }
        }
        chosen.push(found);
    }
    chosen
}
