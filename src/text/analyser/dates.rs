//! Finds the month or day that a question is about.

use jiff::civil::Date;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    year: Option<i16>,
    month: i8,
    day: Option<i8>,
}

impl Period {
    /// The first `8 May`, `May 8th, 2026`, `in May` or `2026-05-08` in the text.
    pub fn named_in(text: &str) -> Option<Self> {
        let words: Vec<_> = text
            .split(|c: char| !c.is_alphanumeric() && c != '-')
            .filter(|word| !word.is_empty() && *word != "of")
            .collect();
        let word = |at: Option<usize>| words.get(at?).copied();
        let day = |at| {
            word(at)?.trim_end_matches(char::is_alphabetic).parse().ok().filter(|day| (1..=31).contains(day))
        };
        let year = |at| word(Some(at))?.parse().ok().filter(|year| (1970..2200).contains(year));
        words.iter().enumerate().find_map(|(at, name)| {
            if let Some(date) = name.parse::<Date>().ok().filter(|_| name.contains('-')) {
                return Some(Self { year: Some(date.year()), month: date.month(), day: Some(date.day()) });
            }
            let month = MONTHS.iter().position(|month| month.eq_ignore_ascii_case(name))? as i8 + 1;
            let (day, year) = (day(Some(at + 1)).or(day(at.checked_sub(1))), year(at + 1).or(year(at + 2)));
            // On its own, `may` or `April` is as likely a verb or a person.
            let introduced =
                matches!(word(at.checked_sub(1)), Some("in" | "In" | "last" | "during" | "early" | "late"));
            (introduced || day.is_some() || year.is_some()).then_some(Self { year, month, day })
        })
    }

    /// 2 on the day that it names and in the week after, when that day is still talked of; 1 elsewhere in its month.
    pub fn closeness(self, date: Date) -> u32 {
        let year = self.year.unwrap_or(date.year());
        let named = self.day.and_then(|day| Date::new(year, self.month, day).ok());
        match named.map(|named| named.duration_until(date).as_hours() / 24) {
            Some(0..=7) => 2,
            _ => u32::from((date.year(), date.month()) == (year, self.month)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_read_in_their_common_forms() {
        let eighth = Period { year: Some(2026), month: 5, day: Some(8) };
        for text in ["on 8 May, 2026?", "May 8th 2026", "the 8th of may 2026", "since 2026-05-08"] {
            assert_eq!(Period::named_in(text), Some(eighth), "{text}");
        }
        assert_eq!(Period::named_in("what broke in March"), Some(Period { year: None, month: 3, day: None }));
        assert_eq!(Period::named_in("April may know"), None);
        let closeness = |month, day| eighth.closeness(Date::new(2026, month, day).unwrap());
        assert_eq!([closeness(5, 9), closeness(5, 1), closeness(6, 8)], [2, 1, 0]);
    }
}
