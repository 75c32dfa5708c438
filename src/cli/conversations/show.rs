//! `summa show`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use crate::archive::conversations::{self, host_title};
use crate::archive::read::{self, ShownRecord};
use crate::cli::terminal::{Code, Look, Output, Screen, kind, open_archive, print};
use crate::model::{Kind, RecordNo};
use crate::projections::catalog::{Conversation, RowState};
use crate::text::{chars, quote};

#[derive(clap::Args)]
pub struct Show {
    #[command(flatten)]
    code: Code,
    /// The first record
    #[arg(long, value_name = "N", default_value_t = 1)]
    from: RecordNo,
    /// The last record
    #[arg(long, value_name = "N")]
    to: Option<RecordNo>,
    /// Only the last so many
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    last: Option<u32>,
    /// Only these kinds: user, assistant, thinking, tool_call, tool_result, system, summary
    #[arg(long, value_delimiter = ',', value_parser = kind)]
    kind: Vec<Kind>,
    #[command(flatten)]
    output: Output,
}

impl Show {
    pub fn run(self) -> Result<ExitCode> {
        let archive = open_archive()?;
        let (caller, snapshot, conversation) = self.code.resolve(&archive)?;
        let (from, to) = (self.from, self.to.unwrap_or(RecordNo::MAX));
        let mut entries = read::entries(&snapshot, &conversation, from, to)?;
        entries.retain(|entry| match entry.state {
            RowState::Shown(kind) if self.kind.is_empty() || self.kind.contains(&kind) => true,
            // A user or assistant row may also hold parts of other kinds, such as tool calls, so check its parts.
            RowState::Shown(Kind::User | Kind::Assistant)
                if !self.kind.iter().all(|kind| [Kind::User, Kind::Assistant].contains(kind)) =>
            {
                snapshot
                    .parts(&conversation, entry.record)
                    .iter()
                    .any(|part| self.kind.contains(&part.kind()))
            }
            _ => false,
        });
        entries.drain(..self.last.map_or(0, |last| entries.len().saturating_sub(last as usize)));
        let records = entries
            .iter()
            .filter_map(|entry| read::shown(&snapshot, &conversation, entry))
            .inspect(|record| {
                if let (Some(_), Some(output)) = (caller.host, record.outputs.first()) {
                    archive.count_read_back(&caller, &snapshot, *output, chars::count(&record.text));
                }
            });
        if let Some(screen) = self.output.screen() {
            return screen.page(
                std::iter::once(title(&screen, &conversation))
                    .chain(records.map(|record| shown(&screen, &record))),
            );
        } else if self.output.json {
            let records: Vec<_> = records.collect();
            return self
                .output
                .show(&json!({ "conversation": conversation.code, "records": records }), String::new);
        }
        print(quote::for_agent(&conversations::describe(&conversation)))?;
        for record in records {
            print(format!(
                "\n── {} · {}\n{}",
                record.heading(),
                record.time.local(),
                quote::for_agent(&record.text)
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn title(screen: &Screen, conversation: &Conversation) -> String {
    let code = conversation.code.trim_start_matches('#');
    let title = Screen::fit(conversation.title(), screen.columns - code.len() - 2);
    let details = [
        host_title(&conversation.host),
        conversation.branch.as_deref().unwrap_or_default(),
        &conversation.folder,
    ];
    let details: Vec<_> = details.into_iter().filter(|detail| !detail.is_empty()).collect();
    let details = screen.paint(Look::Faint, &Screen::fit(&details.join(" · "), screen.columns));
    format!("{}  {}\n{details}\n", screen.paint(Look::Code, code), screen.paint(Look::Strong, &title))
}

fn shown(screen: &Screen, record: &ShownRecord) -> String {
    let look = match record.kind {
        Kind::User => Look::User,
        Kind::Assistant => Look::Agent,
        _ => Look::Strong,
    };
    let kind = record.kind.name().replace('_', " ");
    let abandoned = if record.abandoned { " · abandoned" } else { "" };
    let details = format!(
        "· record {} · {} · doc {}{abandoned} ",
        record.record,
        Screen::date(record.time),
        record.doc_id
    );
    // The rule reaches the edge, so that a heading stands out from text that looks like one.
    let rule = details + &"─".repeat(screen.columns);
    let rule = chars::slice(&rule, 0, screen.columns - kind.len() - 1);
    format!(
        "\n{} {}\n{}\n",
        screen.paint(look, &kind),
        screen.paint(Look::Faint, rule),
        screen.paint(Look::Plain, record.text.trim_end())
    )
}
