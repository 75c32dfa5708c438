//! `stats` in words, for people and for the agent.

use std::fmt;

use super::{Bill, Bills, Stats};
use crate::archive::estimate::{dollars, saving};
use crate::text::chars::{self, counted, grouped, size};
use crate::text::quote;

const CONVERSATIONS_SHOWN: usize = 5;
const TITLE_CHARS: usize = 40;

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.conversation, self.project.as_deref()) {
            (Some(code), _) => writeln!(f, "Conversation {code}")?,
            (None, Some("")) => writeln!(f, "Outside any project")?,
            (None, Some(project)) => writeln!(f, "Project {project}")?,
            (None, None) => writeln!(f, "All projects")?,
        }
        write_bill(f, &self.bills)?;
        let outputs = counted(self.shortened_outputs, "output");
        writeln!(f, "Kept out of context: {} characters, from {outputs}", grouped(self.saved_chars))?;
        writeln!(f, "Read back:           {} characters", grouped(self.read_back_chars))?;
        let label = if self.net_chars < 0 { "Net loss:  " } else { "Net saving:" };
        let [chars, tokens] = [self.net_chars, self.net_tokens].map(|amount| grouped(amount.unsigned_abs()));
        writeln!(f, "{label}          {chars} characters (about {tokens} tokens)")?;
        writeln!(f, "Folds:               {}", grouped(self.folds))?;
        let requests = counted(self.summary_requests, "request");
        writeln!(f, "Spent on summaries:  about {} tokens, in {requests}", grouped(self.summary_tokens))?;
        let (conversations, documents) =
            (counted(self.conversations, "conversation"), counted(self.documents, "document"));
        let (records, messages) = (counted(self.all_records, "record"), counted(self.records, "message"));
        writeln!(f, "Archived:            {conversations}, {records} ({messages}), {documents}")?;
        write!(f, "Disk, all projects:  {}", size(self.disk_bytes))?;

        if self.bills.by_conversation.len() > 1 {
            write!(f, "\n\nThe dearest conversations:")?;
            for one in self.bills.by_conversation.iter().take(CONVERSATIONS_SHOWN) {
                let cost = if one.bill.dollars > 0.0 { dollars(one.bill.dollars) } else { "unknown".into() };
                let saved = one.bill.saved_share.map_or("before summa".into(), saving);
                let title = chars::one_line(&one.title, TITLE_CHARS);
                write!(f, "\n{} {cost:>10} {saved:>13}  {}", one.code, quote::for_agent(&title))?;
            }
        }
        Ok(())
    }
}

fn write_bill(f: &mut fmt::Formatter<'_>, bills: &Bills) -> fmt::Result {
    let Bill { requests, tokens, .. } = bills.total;
    if requests > 0 {
        let input =
            tokens.uncached_input.saturating_add(tokens.cache_write).saturating_add(tokens.cache_read);
        let cached = 100.0 * tokens.cache_read as f64 / input as f64;
        let (input, output, requests) =
            (grouped(input), grouped(tokens.output), counted(requests, "request"));
        writeln!(f, "Tokens used:         {input} in ({cached:.0}% cached), {output} out, in {requests}")?;
        if bills.total.dollars > 0.0 {
            writeln!(f, "Bill at API prices:  {}", dollars(bills.total.dollars))?;
        }
        writeln!(f, "With summa:          {}", outcome(&bills.total))?;
    }
    if !bills.unknown_models.is_empty() {
        let models: Vec<_> = bills.unknown_models.iter().map(|model| chars::one_line(model, 60)).collect();
        writeln!(
            f,
            "Unknown prices:      {} (see the setting `prices`)",
            quote::for_agent(&models.join(", "))
        )?;
    }
    match bills.conversations_without_usage {
        0 => Ok(()),
        count => writeln!(f, "No usage recorded:   {}", counted(count, "conversation")),
    }
}

fn outcome(bill: &Bill) -> String {
    let Some(share) = bill.saved_share else {
        return "none of these requests; `summa estimate` prices them with it".into();
    };
    let verdict = format!("an estimated {}{}", saving(share), if share < 0.0 { ", a loss" } else { "" });
    match bill.dollars_without_summa > 0.0 {
        true => format!(
            "{verdict} ({} instead of {})",
            dollars(bill.dollars_with_summa),
            dollars(bill.dollars_without_summa)
        ),
        false => format!("{verdict}, at the usual price ratios"),
    }
}
