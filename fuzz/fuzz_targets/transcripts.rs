//! Any lines as a transcript of every format. What a row says must not depend on the rows before it.
#![no_main]

use summa::hosts::{self, store::Memory};
use summa::projections::session_events::Calls;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for format in hosts::formats() {
        let (mut memory, mut calls) = (Memory::new(), Calls::default());
        for (record, row) in (1..).zip(input.split(|byte| *byte == b'\n')) {
            let in_order = hosts::parse(format.name(), row, &mut memory);
            let alone = hosts::parse(format.name(), row, &mut Memory::new());
            assert_eq!((&in_order.parts, &in_order.source_key), (&alone.parts, &alone.source_key));
            calls.observe(record, &in_order);
        }
    }
});
