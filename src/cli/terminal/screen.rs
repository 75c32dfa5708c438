//! A terminal that a person reads: its width, colours and pager. Piped output never comes through here.

use std::io::{self, IsTerminal, Write};
use std::process::{Child, Command, ExitCode, Stdio};

use anyhow::Result;
use console::{Term, measure_text_width, truncate_str};

use super::{end_progress, print_exactly};
use crate::hosts::HOSTS;
use crate::model::{Time, markers};
use crate::text::{chars, quote};

const LEAST_COLUMNS: usize = 40;

#[derive(Clone, Copy, PartialEq)]
pub enum Look {
    Plain,
    Faint,
    Strong,
    Code,
    Match,
    User,
    Agent,
}

pub struct Screen {
    pub columns: usize,
    rows: usize,
    has_colour: bool,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Screen {
    /// `None` for a pipe, and for an agent's shell, which may have a terminal but nobody to quit a pager.
    pub fn detect() -> Option<Self> {
        let is_agents = HOSTS.iter().any(|host| variable(host.session_variable()).is_some());
        if is_agents || !io::stdout().is_terminal() {
            return None;
        }
        let (rows, columns) = Term::stdout().size();
        let columns =
            variable("COLUMNS").and_then(|columns| columns.parse().ok()).unwrap_or(usize::from(columns));
        let is_dumb = variable("TERM").is_some_and(|name| name == "dumb");
        let rows = if is_dumb { usize::MAX } else { usize::from(rows) };
        Some(Self {
            columns: columns.clamp(LEAST_COLUMNS, 1000),
            rows,
            has_colour: !is_dumb && variable("NO_COLOR").is_none(),
        })
    }

    /// Colours the text. Control characters are made visible first, so stored text is safe to pass.
    pub fn paint(&self, look: Look, text: &str) -> String {
        let text = quote::for_terminal(text);
        let code = match look {
            _ if !self.has_colour || text.trim().is_empty() => return text.into_owned(),
            Look::Plain => return text.into_owned(),
            Look::Faint => "2",
            Look::Strong => "1",
            Look::Code => "35",
            Look::Match => "1;31",
            Look::User => "1;32",
            Look::Agent => "1;34",
        };
        format!("\x1b[{code}m{text}\x1b[0m")
    }

    /// The text on one line of at most so many columns.
    pub fn fit(text: &str, columns: usize) -> String {
        let line = chars::one_line(text, 4 * columns);
        truncate_str(&quote::for_terminal(&line), columns, "…").into_owned()
    }

    /// Like [`Self::fit`], but padded with spaces to the full width.
    pub fn cell(text: &str, columns: usize) -> String {
        let line = Self::fit(text, columns);
        let filler = " ".repeat(columns.saturating_sub(measure_text_width(&line)));
        line + &filler
    }

    /// Such as `2026-03-01 14:05`, `yesterday 14:05` or `today 14:05`.
    pub fn date(time: Time) -> String {
        let (day, today) = (time.local_day(), Time::now().local_day());
        let stamp = time.local();
        let clock = stamp.split(' ').nth(1).unwrap_or_default();
        match day {
            _ if day == today => format!("today {clock}"),
            _ if today.yesterday().is_ok_and(|yesterday| yesterday == day) => format!("yesterday {clock}"),
            _ => format!("{day} {clock}"),
        }
    }

    /// Paints each line that starts with summa's tag as a heading, and replaces that tag with `tag`.
    pub fn with_headings(&self, text: &str, tag: &str) -> String {
        let line = |line: &str| match line.strip_prefix(markers::TAG).map(str::trim_start) {
            Some(heading) if heading.starts_with("user") => {
                self.paint(Look::Faint, tag) + &self.paint(Look::User, heading)
            }
            Some(heading) => self.paint(Look::Faint, tag) + &self.paint(Look::Strong, heading),
            None => self.paint(Look::Plain, line),
        };
        text.lines().map(|text| line(text) + "\n").collect()
    }

    /// Prints painted text, through the pager if it is more than a screen. Pieces are made only as they are read.
    pub fn page(&self, pieces: impl IntoIterator<Item = String>) -> Result<ExitCode> {
        let (mut pieces, mut start, mut rows) = (pieces.into_iter(), String::new(), 0);
        while rows < self.rows {
            let Some(piece) = pieces.next() else { return print_exactly(start) };
            rows += piece
                .lines()
                .map(|line| measure_text_width(line).div_ceil(self.columns).max(1))
                .sum::<usize>();
            start += &piece;
        }
        end_progress();
        let mut pieces = std::iter::once(start).chain(pieces);
        let Some(mut pager) = start_pager() else {
            return pieces.try_for_each(|piece| print_exactly(piece).map(drop)).map(|()| ExitCode::SUCCESS);
        };
        // The person may leave the pager before the end.
        let _ = pager
            .stdin
            .take()
            .map(|mut input| pieces.try_for_each(|piece| input.write_all(piece.as_bytes())));
        pager.wait()?;
        Ok(ExitCode::SUCCESS)
    }
}

/// `SUMMA_PAGER`, else `PAGER`, else `less`. An empty value asks for none.
fn start_pager() -> Option<Child> {
    let line = ["SUMMA_PAGER", "PAGER"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok())
        .unwrap_or("less".into());
    let words = crate::text::shell::pipelines(&line).into_iter().flatten().next()?.words;
    let mut pager = Command::new(words.first()?);
    // `-R` lets colours through. By default, `-FX` leaves the text on the screen after `less` quits.
    pager.env("LESS", format!("{} -R", variable("LESS").unwrap_or("-FX".into())));
    pager.args(&words[1..]).stdin(Stdio::piped()).spawn().ok()
}
