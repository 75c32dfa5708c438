//! The content of a frame that holds records: a list of entries, then their payloads back to back.

use std::io;

use serde::{Deserialize, Serialize};

use super::frame::{Class, Header};
use crate::model::codec::{decode, encode};
use crate::model::{Meta, Time};

#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// The record's number minus the frame's number.
    pub step: u32,
    pub time: Time,
    pub meta: Meta,
    pub payload: Span,
}

/// Where a payload lies among those of a frame.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Span {
    /// The offset of the earlier frame in this segment that holds the payload. `None` means the entry's own frame.
    pub frame: Option<u32>,
    pub start: u32,
    pub bytes: u32,
}

pub struct Block {
    number: u64,
    /// Sorted by `step`.
    entries: Vec<Entry>,
    content: Vec<u8>,
    payloads_start: usize,
    /// Its payloads lack their long texts, which [`super::shared::SharedTexts`] puts back.
    pub is_split: bool,
}

impl Block {
    /// The start of the content. The payloads follow it.
    pub fn encode_entries(entries: &[Entry]) -> io::Result<Vec<u8>> {
        encode(&entries)
    }

    pub fn decode(header: &Header, content: Vec<u8>) -> Option<Self> {
        let (mut entries, payloads_start): (Vec<Entry>, _) = decode(&content)?;
        entries.sort_by_key(|entry| entry.step);
        Some(Self {
            number: header.number,
            entries,
            content,
            payloads_start,
            is_split: header.class == Class::Split,
        })
    }

    pub fn entries(&self) -> impl Iterator<Item = (u64, &Entry)> {
        self.entries.iter().map(|entry| (self.number.saturating_add(entry.step.into()), entry))
    }

    pub fn entry(&self, number: u64) -> Option<&Entry> {
        let step = u32::try_from(number.checked_sub(self.number)?).ok()?;
        self.entries.binary_search_by_key(&step, |entry| entry.step).ok().map(|index| &self.entries[index])
    }

    pub fn payload(&self, span: Span) -> Option<&[u8]> {
        self.content[self.payloads_start..].get(span.start as usize..)?.get(..span.bytes as usize)
    }

    pub fn content_bytes(&self) -> usize {
        self.content.len()
    }

    pub fn memory(&self) -> usize {
        self.content.len() + self.entries.len() * size_of::<Entry>()
    }
}
