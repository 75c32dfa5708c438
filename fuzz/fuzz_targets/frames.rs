//! Any bytes as a segment: reading, appending and compacting must work, and compacting must change no record.
#![no_main]

use std::time::Duration;

use summa::log::{Log, LogError, Prepared, Scanned};
use summa::model::{DocId, Meta, Record, Stub, Time};

/// A fuzzer never guesses a checksum, so most of the input is wrapped in frames that have the right ones.
fn segment(mut input: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut last_frame = 0;
    while let [class, number, length, rest @ ..] = input {
        let (content, rest) = rest.split_at(rest.len().min(usize::from(*length)));
        input = rest;
        if class % 6 == 0 {
            file.extend(content);
            continue;
        }
        let is_end = class % 6 == 5;
        let body = if is_end { Vec::new() } else { zstd::bulk::compress(content, 1).unwrap() };
        let number = if is_end && *number > 0 { last_frame } else { u64::from(*number) };
        last_frame = file.len() as u64;
        let mut header = [&b"\xF5sum\x01"[..], &[class % 6], &number.to_le_bytes()].concat();
        header.extend([body.len(), content.len()].into_iter().flat_map(|bytes| (bytes as u32).to_le_bytes()));
        header.extend(&blake3::hash(&body).as_bytes()[..16]);
        header.extend(crc32fast::hash(&[&header[..], &last_frame.to_le_bytes()].concat()).to_le_bytes());
        file.extend(header.into_iter().chain(body));
    }
    file
}

fn records(log: &Log) -> Result<Vec<Record>, LogError> {
    let scanned = log.reader()?.scan(DocId(0)).collect::<Result<Vec<_>, _>>()?;
    let sound = |scanned| if let Scanned::Record(record) = scanned { Some(record) } else { None };
    Ok(scanned.into_iter().filter_map(sound).collect())
}

fn exercise(log: &Log) -> Result<(), LogError> {
    let stored = records(log)?;
    log.check(&mut |_, _| true)?;
    let number = log.append(&[Prepared::new(Time(1), &Meta::Stub(Stub::Erased), b"new")?])?;
    assert!(stored.iter().all(|record| record.number < number));
    let before = records(log)?;
    assert_eq!(before.last().map(|record| (record.number, &record.payload[..])), Some((number, &b"new"[..])));
    let maintenance = log.maintenance(Duration::ZERO)?.unwrap();
    maintenance.erase()?;
    maintenance.compact(&mut |_, _| true)?;
    assert_eq!(records(log)?, before);
    Ok(())
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("0000000000000001.seg"), segment(input)).unwrap();
    match exercise(&Log::new(folder.path(), Duration::ZERO)) {
        Ok(()) | Err(LogError::NewerFormat(_)) => {}
        Err(error) => panic!("{error}"),
    }
});
