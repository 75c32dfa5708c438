//! `summa list` and `summa show`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::terminal::{Output, Scope, open_archive, print};
use crate::archive::conversations::{self, ListRequest, Listing};
use crate::archive::read;
use crate::model::RecordNo;
use crate::text::{chars, quote};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List conversations, newest first
    List {
        #[command(flatten)]
        scope: Scope,
        /// Only this host's
        #[arg(long)]
        host: Option<String>,
        /// At most this many
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// Include subagents
        #[arg(long)]
        subagents: bool,
        #[command(flatten)]
        output: Output,
    },
    /// Print a conversation's records word for word
    #[command(after_help = "Example:\n  summa show 6e94e --from 40 --to 60")]
    Show {
        /// A code from `summa list`, a session id, `latest`, or a host's name
        code: String,
        /// The first record
        #[arg(long, value_name = "N", default_value_t = 1)]
        from: RecordNo,
        /// The last record
        #[arg(long, value_name = "N")]
        to: Option<RecordNo>,
        #[command(flatten)]
        output: Output,
    },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let archive = open_archive()?;
        let snapshot = archive.lookup()?;
        let catalog = &snapshot.catalog;
        match self {
            Self::List { scope, host, limit, subagents, output } => {
                let (caller, project) = scope.resolve(&archive)?;
                let found = conversations::list(catalog, &ListRequest { project, host, subagents, limit })?;
                let listings =
                    found.iter().map(|found| Listing::of(catalog, found)).collect::<Result<Vec<_>>>()?;
                output.show(&json!({ "conversations": listings }), || match (listings.is_empty(), scope.all_projects) {
                    (true, true) => "No conversations yet. `summa setup` connects your agents and imports their history.".into(),
                    (true, false) => format!("No conversations in {}. --all-projects lists the others.", caller.scope(false)),
                    (false, all) => listings.iter().map(|listing| line(listing, all)).collect(),
                })
            }
            Self::Show { code, from, to, output } => {
                let caller = archive.terminal_caller(None)?;
                let conversation = conversations::resolve(catalog, Some(&code), &caller)?;
                let records = read::records(&snapshot, &conversation, from, to.unwrap_or(RecordNo::MAX))?;
                let records = records.inspect(|record| {
                    if let (Some(_), Some(output)) = (caller.host, record.outputs.first()) {
                        archive.count_read_back(&caller, &snapshot, *output, chars::count(&record.text));
                    }
                });
                if output.json {
                    let records: Vec<_> = records.collect();
                    return output.show(
                        &json!({ "conversation": conversation.code, "records": records }),
                        String::new,
                    );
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
    }
}

fn line(listing: &Listing, with_project: bool) -> String {
    let subagent = listing
        .is_subagent
        .then(|| format!("subagent of {}", listing.parent.as_deref().unwrap_or("another")));
    let details = [listing.branch.clone(), subagent, with_project.then(|| listing.project.clone())];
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
