//! Describes JSON by its keys and the lengths of its arrays, in one pass that keeps no values.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::text::chars;

const MOST_DEPTH: usize = 5;
const MOST_KEYS: usize = 24;

pub enum JsonShape {
    Plain,
    /// Its length and its first item.
    Array(usize, Option<Box<JsonShape>>),
    /// Its first members, and how many more there are.
    Object(Vec<(String, JsonShape)>, usize),
}

impl JsonShape {
    pub fn of(text: &str) -> Option<Self> {
        if !text.trim_start().starts_with(['{', '[']) {
            return None;
        }
        let mut json = serde_json::Deserializer::from_str(text);
        let shape = Depth(0).deserialize(&mut json).ok()?;
        json.end().ok().map(|()| shape)
    }

    /// As deep as fits, such as `{total, items: [120 × {id, name}]}`.
    pub fn describe(&self, room: usize) -> Option<String> {
        (1..=MOST_DEPTH).rev().map(|depth| self.to_depth(depth)).find(|text| chars::count(text) <= room)
    }

    fn to_depth(&self, depth: usize) -> String {
        match self {
            Self::Plain => String::new(),
            Self::Array(length, first) => {
                match first.as_ref().filter(|_| depth > 0).map(|first| first.to_depth(depth - 1)) {
                    Some(first) if !first.is_empty() => format!("[{} × {first}]", chars::grouped(length)),
                    _ => format!("[{}]", chars::counted(length, "item")),
                }
            }
            Self::Object(members, more) if depth == 0 => {
                format!("{{{}}}", chars::counted(members.len() + more, "key"))
            }
            Self::Object(members, more) => {
                let members = members.iter().map(|(key, value)| match value {
                    Self::Plain => key.clone(),
                    _ => format!("{key}: {}", value.to_depth(depth - 1)),
                });
                let more = (*more > 0).then(|| format!("and {} more", chars::grouped(more)));
                format!("{{{}}}", members.chain(more).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Depth(usize);

impl<'de> DeserializeSeed<'de> for Depth {
    type Value = JsonShape;

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<JsonShape, D::Error> {
        if self.0 > MOST_DEPTH {
            json.deserialize_ignored_any(IgnoredAny).map(|_| JsonShape::Plain)
        } else {
            json.deserialize_any(self)
        }
    }
}

macro_rules! plain_values {
    ($($visit:ident($($kind:ty)?)),*) => {
        $(fn $visit<E>(self $(, _: $kind)?) -> Result<JsonShape, E> {
            Ok(JsonShape::Plain)
        })*
    };
}

impl<'de> Visitor<'de> for Depth {
    type Value = JsonShape;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any JSON")
    }

    plain_values!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<JsonShape, A::Error> {
        let Some(first) = items.next_element_seed(Self(self.0 + 1))? else {
            return Ok(JsonShape::Array(0, None));
        };
        let mut length = 1;
        while items.next_element::<IgnoredAny>()?.is_some() {
            length += 1;
        }
        Ok(JsonShape::Array(length, Some(Box::new(first))))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<JsonShape, A::Error> {
        let (mut members, mut more) = (Vec::new(), 0);
        while let Some(key) = object.next_key::<String>()? {
            if members.len() < MOST_KEYS {
                members.push((chars::one_line(&key, 40), object.next_value_seed(Self(self.0 + 1))?));
            } else {
                object.next_value::<IgnoredAny>()?;
                more += 1;
            }
        }
        Ok(JsonShape::Object(members, more))
    }
}
