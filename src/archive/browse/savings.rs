//! Usage summed by day, tool and host.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use jiff::civil::Date;

use super::conversations::in_project;
use crate::archive::estimate::Selection;
use crate::model::Time;
use crate::projections::Snapshot;
use crate::projections::catalog::Totals;

#[derive(Default)]
pub struct Savings {
    pub total: Totals,
    /// Every local day of the period, idle ones too, oldest first.
    pub days: Vec<(Date, Totals)>,
    /// The largest saving first. Summary writers are no tools, and are left out.
    pub tools: Vec<(String, Totals)>,
    pub hosts: Vec<(String, Totals)>,
}

/// Today, yesterday and so on, in the local zone.
pub fn days_back() -> impl Iterator<Item = Date> {
    std::iter::successors(Some(Time::now().local_day()), |day| day.yesterday().ok())
}

/// Sums the usage from the day `first` on, for one project. `None` means all time, or all projects.
pub fn savings(snapshot: &Snapshot, first: Option<Date>, project: Option<&str>) -> Result<Savings> {
    let (usage, today) = (snapshot.catalog.usage()?, Time::now().local_day());
    let first = first.or(usage.first().map(|bucket| bucket.hour.local_day())).unwrap_or(today).min(today);
    let mut by_day: BTreeMap<_, _> =
        days_back().take_while(|day| *day >= first).map(|day| (day, Totals::default())).collect();
    let (mut tools, mut hosts) = (BTreeMap::<_, Totals>::new(), BTreeMap::<_, Totals>::new());
    let (mut savings, is_chosen) = (Savings::default(), in_project(snapshot, project)?);
    for bucket in usage {
        let (day, totals) = (bucket.hour.local_day(), bucket.totals);
        if day >= first && is_chosen(&bucket.project) {
            savings.total += totals;
            *by_day.entry(day).or_default() += totals;
            *hosts.entry(bucket.host).or_default() += totals;
            if totals.shortened > 0 || totals.read_back_chars > 0 {
                *tools.entry(bucket.tool).or_default() += totals;
            }
        }
    }
    Ok(Savings { days: by_day.into_iter().collect(), tools: ranked(tools), hosts: ranked(hosts), ..savings })
}

/// How many records must be replayed to work out the selection's bill.
pub fn records_to_replay(snapshot: &Snapshot, selection: &Selection) -> Result<u64> {
    Ok(selection.conversations(&snapshot.catalog)?.iter().map(|known| u64::from(known.records)).sum())
}

fn ranked(groups: BTreeMap<String, Totals>) -> Vec<(String, Totals)> {
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, totals)| Reverse(totals.saved_chars()));
    groups
}
