//! `summa list`.

use std::process::ExitCode;

use anyhow::Result;
use console::measure_text_width;
use serde_json::json;

use crate::archive::conversations::{self, ListRequest, Listing, Subject};
use crate::archive::projects::Projects;
use crate::cli::terminal::{Look, Output, Period, Scope, Screen, note, open_archive};
use crate::text::{chars, quote};

/// The branch is shown only if that leaves the title its full width, or at least this many terminal columns.
const LEAST_TITLE_COLUMNS: usize = 50;
const MOST_DETAIL_COLUMNS: usize = 24;

#[derive(clap::Args)]
pub struct List {
    #[command(flatten)]
    scope: Scope,
    /// Only this host's
    #[arg(long)]
    host: Option<String>,
    #[command(flatten)]
    period: Period,
    /// Only those that edited this file, and then those that read it; the end of a path is enough
    #[arg(long, value_name = "PATH", conflicts_with = "commit")]
    file: Option<String>,
    /// Only the one that made this commit
    #[arg(long, value_name = "HASH")]
    commit: Option<String>,
    /// At most this many
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Include subagents
    #[arg(long)]
    subagents: bool,
    #[command(flatten)]
    output: Output,
}

impl List {
    pub fn run(self) -> Result<ExitCode> {
        let Self { scope, host, period: Period { since, until }, file, commit, limit, subagents, output } =
            self;
        let archive = open_archive()?;
        let (caller, project) = scope.resolve(&archive)?;
        let subject = Subject::of(file.as_deref(), commit.as_deref(), &caller)?;
        let request = ListRequest { project, host, subagents, since, until, limit };
        let snapshot = archive.lookup()?;
        let (catalog, projects) = (&snapshot.catalog, Projects::load(&snapshot.catalog)?);
        let found = conversations::find(&snapshot, &request, subject.as_ref())?;
        let listings =
            found.iter().map(|found| Listing::of(catalog, &projects, found)).collect::<Result<Vec<_>>>()?;
        let is_empty = listings.is_empty() && catalog.conversations()?.is_empty();
        drop(snapshot);

        let (all, conditions) = (scope.all_projects, request.conditions(subject.as_ref()));
        let none = match (all || is_empty, conditions.is_empty()) {
            (true, true) => {
                "No conversations yet. `summa setup` connects your agents and imports their history.".into()
            }
            (true, false) => format!("No conversations{conditions}."),
            (false, _) => format!(
                "No conversations in {}{conditions}. --all-projects lists the others.",
                caller.scope(false)
            ),
        };
        if listings.is_empty() && output.json && !conditions.is_empty() {
            note(&none);
        }
        match output.screen().filter(|_| !listings.is_empty()) {
            Some(screen) => screen.page(table(&screen, &listings, all)),
            None => output.show(&json!({ "conversations": listings }), || match listings.is_empty() {
                true => none,
                false => listings
                    .iter()
                    .zip(&found)
                    .map(|(listing, found)| line(listing, found.deed(), all))
                    .collect(),
            }),
        }
    }
}

fn line(listing: &Listing, deed: Option<String>, with_project: bool) -> String {
    let subagent = listing
        .is_subagent
        .then(|| format!("subagent of {}", listing.parent.as_deref().unwrap_or("another")));
    let details = [deed, listing.branch.clone(), subagent, with_project.then(|| listing.project.clone())];
    let details: Vec<_> = details.into_iter().flatten().collect();
    let details = if details.is_empty() { String::new() } else { format!("  ({})", details.join(", ")) };
    let title = chars::clip(&listing.title, 60);
    format!(
        "{}  {:<11}  {:>12}  {}{details}\n",
        listing.code,
        listing.host,
        listing.updated.age(),
        quote::for_agent(&title)
    )
}

struct Column {
    look: Look,
    cells: Vec<String>,
    width: usize,
}

/// One row for each conversation, cut so that it never wraps. Codes have no `#`, so that they can be pasted into a
/// shell.
fn table(screen: &Screen, listings: &[Listing], with_project: bool) -> Vec<String> {
    let column = |look, cell: &dyn Fn(&Listing) -> String| {
        let cells: Vec<String> = listings.iter().map(cell).collect();
        Column { look, width: cells.iter().map(|cell| measure_text_width(cell)).max().unwrap_or(0), cells }
    };
    let detail = |text: &str| Screen::fit(text, MOST_DETAIL_COLUMNS.min(screen.columns / 5));
    let mut columns = vec![
        column(Look::Code, &|listing| listing.code.trim_start_matches('#').into()),
        column(Look::Faint, &|listing| Screen::date(listing.updated)),
        column(Look::Faint, &|listing| {
            if screen.columns < 60 { String::new() } else { listing.host.clone() }
        }),
        column(Look::User, &|listing| listing.touch.map(|touch| touch.verb().into()).unwrap_or_default()),
    ];
    let mut title = column(Look::Plain, &|listing| {
        format!("{}{}", if listing.is_subagent { "↳ " } else { "" }, listing.title)
    });
    let project = column(Look::Faint, &|listing| {
        detail(listing.project.rsplit(['/', '\\']).next().unwrap_or_default())
    });
    let branch = column(Look::Faint, &|listing| detail(listing.branch.as_deref().unwrap_or_default()));
    let taken = |columns: &[Column]| {
        columns.iter().filter(|column| column.width > 0).map(|column| column.width + 2).sum::<usize>()
    };
    let mut details = Vec::from_iter((with_project && screen.columns >= 60).then_some(project));
    if taken(&columns) + taken(&details) + branch.width + 2 + title.width.min(LEAST_TITLE_COLUMNS)
        <= screen.columns
    {
        details.push(branch);
    }
    title.width = title.width.min(screen.columns.saturating_sub(taken(&columns) + taken(&details)));
    columns.extend(std::iter::once(title).chain(details));
    columns.retain(|column| column.width > 0);

    let row = |at: usize| {
        let last = columns.iter().rposition(|column| !column.cells[at].is_empty()).unwrap_or(0);
        let cells = columns[..=last].iter().enumerate().map(|(index, column)| {
            let fit = if index == last { Screen::fit } else { Screen::cell };
            screen.paint(column.look, &fit(&column.cells[at], column.width))
        });
        cells.collect::<Vec<_>>().join("  ") + "\n"
    };
    (0..listings.len()).map(row).collect()
}
