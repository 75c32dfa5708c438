//! The one binary encoding of stored values: bincode's standard one, which is part of the format.

use std::io::{self, Read};

use bincode::config::{Config, standard};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Bounds what a damaged length can make the decoder allocate. bincode counts a 64-bit number as 8 bytes however
/// short its encoding, so the limit is far above the largest record.
const MOST_BYTES: usize = 768 << 20;

fn encoding() -> impl Config {
    standard().with_limit::<MOST_BYTES>()
}

pub fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    // Most values fit in this, so the buffer need not grow in small steps.
    let mut bytes = Vec::with_capacity(128);
    bincode::serde::encode_into_std_write(value, &mut bytes, encoding()).map_err(io::Error::other)?;
    Ok(bytes)
}

/// The value at the start of `bytes`, and how many of them it took.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<(T, usize)> {
    bincode::serde::decode_from_slice(bytes, encoding()).ok()
}

/// The next value of a stream that may come from elsewhere, so no value may be larger than a payload.
pub fn read<T: DeserializeOwned>(stream: &mut impl Read) -> io::Result<T> {
    let encoding = standard().with_limit::<{ super::MAX_PAYLOAD_BYTES }>();
    bincode::serde::decode_from_std_read(stream, encoding).map_err(io::Error::other)
}
