//! Usage summed by day, tool and host.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::civil::Date;

use crate::model::Time;
use crate::projections::catalog::{Catalog, Totals};

#[derive(Default)]
pub struct Savings {
    pub total: Totals,
    /// Every local day of the period, idle ones too, oldest first.
    pub days: Vec<(Date, Totals)>,
    /// The largest saving first. Summary writers are no tools, and are left out.
    pub tools: Vec<(String, Totals)>,
    pub hosts: Vec<(String, Totals)>,
    /// Those with any usage, in the period or not.
    pub projects: BTreeSet<String>,
}

/// Of the last `days` days, else of all time; of one project, else of all.
pub fn savings(catalog: &Catalog, days: Option<usize>, project: Option<&str>) -> Result<Savings> {
    let usage = catalog.usage()?;
    let today = Time::now().local_day();
    let backwards = || std::iter::successors(Some(today), |day| day.yesterday().ok());
    let first = match days {
        Some(days) => backwards().take(days).last(),
        None => usage.first().map(|bucket| bucket.hour.local_day()),
    };
    let first = first.unwrap_or(today).min(today);
    let mut by_day: BTreeMap<_, _> =
        backwards().take_while(|day| *day >= first).map(|day| (day, Totals::default())).collect();
    let (mut tools, mut hosts) = (BTreeMap::<_, Totals>::new(), BTreeMap::<_, Totals>::new());
    let mut savings = Savings::default();
    for bucket in usage {
        let (day, totals) = (bucket.hour.local_day(), bucket.totals);
        if day >= first && project.is_none_or(|project| project == bucket.project) {
            savings.total += totals;
            *by_day.entry(day).or_default() += totals;
            *hosts.entry(bucket.host).or_default() += totals;
            if totals.shortened > 0 || totals.read_back_chars > 0 {
                *tools.entry(bucket.tool).or_default() += totals;
            }
        }
        savings.projects.insert(bucket.project);
    }
    Ok(Savings { days: by_day.into_iter().collect(), tools: ranked(tools), hosts: ranked(hosts), ..savings })
}

fn ranked(groups: BTreeMap<String, Totals>) -> Vec<(String, Totals)> {
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|(_, totals)| Reverse(totals.saved_chars()));
    groups
}
