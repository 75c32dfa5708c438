//! The start or the end of a text as it is shown, ready to be cut at any length.

use std::ops::Range;

use super::prefix::Shared;
use super::progress::Frame;
use super::{Request, noise};
use crate::model::markers::GAP;
use crate::text::{chars, quote};

/// A run of equal lines is shown as one line and a count if that saves more bytes than this.
const FOLD_FROM_BYTES: usize = 160;
/// No cut falls within this many bytes before or after a secret on its line, so the secret keeps its variable's name
/// and closing quote. Redaction needs those when the transcript that holds the preview is captured.
const BEFORE_SECRET: usize = 96;
const AFTER_SECRET: usize = 8;

#[derive(Clone, Copy)]
enum Piece {
    Char(char),
    /// The previous line is repeated this many more times.
    Repeats(usize),
}

struct Cell {
    piece: Piece,
    bytes: Range<usize>,
}

pub struct Edge<'a> {
    request: &'a Request<'a>,
    is_tail: bool,
    prefix: Option<&'a Shared>,
    /// Ordered from the text's edge inwards, so a tail's cells are in reverse.
    cells: Vec<Cell>,
    /// The cells hold all that there is to show.
    is_whole: bool,
}

pub struct Part {
    pub text: String,
    /// The byte of the original at which it ends, or for a tail starts.
    pub cut: usize,
    /// Colour codes, line prefixes, progress updates or repeated lines were left out of it.
    pub tidied: bool,
}

impl<'a> Edge<'a> {
    pub fn head(request: &'a Request<'a>, prefix: Option<&'a Shared>, most: usize) -> Self {
        let mut start = 0;
        let lines = request.text.split_inclusive('\n').map(|line| {
            start += line.len();
            start - line.len()..start
        });
        Self::collect(request, false, prefix, lines, most)
    }

    pub fn tail(request: &'a Request<'a>, prefix: Option<&'a Shared>, most: usize) -> Self {
        let mut end = request.text.len();
        let lines = request.text.split_inclusive('\n').rev().map(|line| {
            end -= line.len();
            end..end + line.len()
        });
        Self::collect(request, true, prefix, lines, most)
    }

    fn collect(
        request: &'a Request<'a>,
        is_tail: bool,
        prefix: Option<&'a Shared>,
        lines: impl Iterator<Item = Range<usize>>,
        most: usize,
    ) -> Self {
        let text = request.text;
        // A file may be edited from what is shown, so it is shown as it is.
        let tidy = !request.shape.is_file();
        let mut edge =
            Self { request, is_tail, prefix, cells: Vec::with_capacity(most + 1), is_whole: false };
        let mut lines = lines.peekable();
        while let Some(first) = lines.next() {
            let line = &text[first.clone()];
            let mut frame = tidy.then(|| Frame::of(line)).flatten();
            let is_progress = frame.is_some();
            let mut belongs = |next: &str| match &mut frame {
                Some(frame) => Frame::of(next)
                    .filter(|next| if is_tail { frame.replaces(next) } else { next.replaces(frame) })
                    .map(|next| *frame = next)
                    .is_some(),
                None => tidy && next == line,
            };
            let (mut run, mut last, mut repeats) = (first.clone(), first, 0);
            while let Some(next) = lines.next_if(|next| belongs(&text[next.clone()])) {
                run = run.start.min(next.start)..run.end.max(next.end);
                last = if is_tail { last } else { next };
                repeats += 1;
            }
            let start = edge.cells.len();
            let wanted = most + 1 - start;
            let complete = if is_progress {
                edge.push_line(last, tidy, wanted)
            } else if repeats * line.len() > FOLD_FROM_BYTES {
                let complete = edge.push_line(run.start..run.start + line.len(), tidy, wanted);
                if complete || is_tail {
                    edge.cells.push(Cell {
                        piece: Piece::Repeats(repeats),
                        bytes: run.start + line.len()..run.end,
                    });
                }
                complete
            } else {
                let mut copies = run.step_by(line.len());
                copies.all(|copy| {
                    edge.push_line(copy..copy + line.len(), tidy, usize::max(wanted, FOLD_FROM_BYTES))
                })
            };
            if is_tail {
                edge.cells[start..].reverse();
            }
            if !complete || edge.cells.len() > most {
                return edge;
            }
        }
        Self { is_whole: true, ..edge }
    }

    /// Adds up to `wanted` characters from the line's start, or for a tail a generous stretch from its end. Returns
    /// true if the whole line was added.
    fn push_line(&mut self, mut line: Range<usize>, tidy: bool, wanted: usize) -> bool {
        let text = self.request.text;
        if tidy {
            line.start = line.end - noise::last_written(&text[line.clone()]).len();
        }
        let mut start = line.start;
        if self.is_tail {
            // Room for wide characters and colour codes.
            start = start.max(line.end.saturating_sub(wanted * 8 + 256));
            start = (start..line.end).find(|&at| text.is_char_boundary(at)).unwrap_or(line.end);
        }
        let prefix = self
            .prefix
            .filter(|_| start == line.start)
            .map_or(0, |prefix| prefix.length_in(&text[line.clone()]));
        let mut cells =
            noise::characters(&text[start..line.end], tidy).skip(prefix).map(|(at, character)| Cell {
                piece: Piece::Char(character),
                bytes: start + at..start + at + character.len_utf8(),
            });
        self.cells.extend(cells.by_ref().take(if self.is_tail { usize::MAX } else { wanted }));
        start == line.start && cells.next().is_none()
    }

    /// As much as fits in `room` characters without passing the byte `limit`.
    pub fn take(&self, room: usize, limit: usize) -> Part {
        let within =
            |cell: &Cell| if self.is_tail { cell.bytes.start >= limit } else { cell.bytes.end <= limit };
        let mut used = 0;
        let fits = |cell: &&Cell| {
            used += match cell.piece {
                Piece::Char(_) => 1,
                Piece::Repeats(times) => repeats_line(times).len(),
            };
            used <= room && within(cell)
        };
        let mut count = self.cells.iter().take_while(fits).count();
        loop {
            while count > 0 && self.splits_secret(self.cut_after(count)) {
                count -= 1;
            }
            let part = self.part(count);
            // Quoting summa's markers may have made the part longer than `room`.
            match chars::count(&part.text).saturating_sub(room) {
                0 => return part,
                excess => count = count.saturating_sub(excess.div_ceil(3)),
            }
        }
    }

    /// A head that shows the text to its end, if that fits in `room` characters.
    pub fn take_all(&self, room: usize) -> Option<Part> {
        let end = self.request.text.len();
        (self.cut_after(self.cells.len()) == end).then(|| self.take(room, end)).filter(|part| part.cut == end)
    }

    /// A head of whole lines and at least `wanted` characters, where `room` and the lines' lengths allow.
    pub fn take_lines(&self, wanted: usize, room: usize) -> Part {
        let mut line_ends =
            self.cells.iter().enumerate().filter(|(_, cell)| matches!(cell.piece, Piece::Char('\n')));
        let next = line_ends.clone().find(|(index, _)| (wanted..room).contains(&(index + 1)));
        let end = next.or_else(|| line_ends.rfind(|(index, _)| (wanted / 2..wanted).contains(index)));
        end.map_or_else(|| self.take(wanted, usize::MAX), |(_, cell)| self.take(room, cell.bytes.end))
    }

    fn cut_after(&self, count: usize) -> usize {
        let end = self.request.text.len();
        match (self.cells[..count].last(), self.is_tail) {
            (_, false) if self.is_whole && count == self.cells.len() => end,
            (Some(cell), false) => cell.bytes.end,
            (Some(cell), true) => cell.bytes.start,
            (None, false) => 0,
            (None, true) => end,
        }
    }

    fn splits_secret(&self, cut: usize) -> bool {
        let (text, secrets) = (self.request.text, self.request.secrets);
        let next = secrets.partition_point(|secret| secret.bytes.end <= cut);
        let on_one_line =
            |bytes: Range<usize>, most| bytes.len() < most && !text.as_bytes()[bytes].contains(&b'\n');
        let ahead = secrets.get(next).map(|secret| secret.bytes.start);
        if cut == text.len() {
            false
        } else if self.is_tail {
            ahead.is_some_and(|start| start < cut || on_one_line(cut.saturating_sub(1)..start, BEFORE_SECRET))
        } else {
            ahead.is_some_and(|start| start < cut)
                || secrets[..next].last().is_some_and(|last| on_one_line(last.bytes.end..cut, AFTER_SECRET))
        }
    }

    fn part(&self, count: usize) -> Part {
        let (mut text, mut unquoted) = (String::new(), String::with_capacity(count));
        let quoted = if self.request.shape.is_file() { quote::markers_only } else { quote::for_agent };
        let mut shown_bytes = 0;
        for index in 0..count {
            match self.cells[if self.is_tail { count - 1 - index } else { index }].piece {
                Piece::Char(character) => {
                    shown_bytes += character.len_utf8();
                    unquoted.push(character);
                }
                Piece::Repeats(times) => {
                    text += &quoted(&std::mem::take(&mut unquoted));
                    text += &repeats_line(times);
                }
            }
        }
        text += &quoted(&unquoted);
        let cut = self.cut_after(count);
        let spanned_bytes = if self.is_tail { self.request.text.len() - cut } else { cut };
        Part { text, cut, tidied: shown_bytes < spanned_bytes }
    }
}

fn repeats_line(times: usize) -> String {
    format!("{GAP} (the line above, {})\n", chars::counted(times, "more time"))
}
