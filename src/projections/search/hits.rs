//! Turns the best-ranked passages into hits, and settles their order by what only their text can show.

use std::collections::HashSet;
use std::ops::Range;

use super::rank::{Correction, Ranked};
use super::{Entry, Filter, Reader, Result};
use crate::model::{DocId, Kind};
use crate::text::analyser::Analyser;
use crate::text::analyser::matches::{self, Mark, Sought};
use crate::text::analyser::query::Query;
use crate::text::{chars, passages};

/// How many passages are loaded beyond those asked for. Each costs a read of the log.
const SPARE: usize = 15;
const GIST_CHARS: usize = 300;
/// What is left of a near copy's score.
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

impl Match {
    fn overlaps(&self, other: &Self) -> bool {
        let end = |one: &Self| one.offset + chars::count(&one.text);
        let shared = end(self).min(end(other)).saturating_sub(self.offset.max(other.offset));
        self.doc_id == other.doc_id && shared * 2 > chars::count(&self.text)
    }
}

struct Candidate {
    found: Match,
    score: f32,
    is_exact: bool,
    /// The words around the best match, by which a near copy is known.
    gist: HashSet<String>,
}

/// Shows a record's searchable text to its second argument, unless the record is gone.
pub type Load<'a> = &'a mut dyn FnMut(DocId, &mut dyn FnMut(&Entry));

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
        ranking.passages.sort_by_key(|ranked| (std::cmp::Reverse(ranked.doc_id), ranked.offset));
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
    entry: &Entry,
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
        gist: gist(part.text, focus),
    })
}

fn gist(text: &str, focus: Range<usize>) -> HashSet<String> {
    let near = &text[passages::around(text, focus, GIST_CHARS)];
    near.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Takes the best candidate each time. One that says much the same as a hit already taken, as a file read twice
/// does, steps back for something new.
fn choose(mut candidates: Vec<Candidate>, limit: usize) -> Vec<Match> {
    let mut chosen = Vec::new();
    while chosen.len() < limit {
        let better =
            |a: &Candidate, b: &Candidate| b.is_exact.cmp(&a.is_exact).then(b.score.total_cmp(&a.score));
        let Some(best) = (0..candidates.len()).min_by(|a, b| better(&candidates[*a], &candidates[*b])) else {
            break;
        };
        let best = candidates.remove(best);
        candidates.retain(|other| {
            !other.found.overlaps(&best.found) && other.found.text.trim() != best.found.text.trim()
        });
        for other in &mut candidates {
            let shared = other.gist.intersection(&best.gist).count();
            if shared * 4 > other.gist.len().max(20) * 3 {
                other.score *= ECHO_WEIGHT;
                other.gist.clear();
            }
        }
        chosen.push(best.found);
    }
    chosen
}
