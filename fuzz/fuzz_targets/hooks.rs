//! Any bytes as a hook's input, decoded and answered in every host's terms.
#![no_main]

use summa::hosts::hook::HookReply;
use summa::hosts::{HOSTS, json};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(input) = json::parse(input).filter(|input| input.is_object()) else { return };
    let text = || Some("text".to_owned());
    let replies = [
        HookReply::default(),
        HookReply { replacement: text(), strip_images: true, ..HookReply::default() },
        HookReply { context: text(), user_notice: text(), refusal: text(), ..HookReply::default() },
    ];
    for host in HOSTS {
        host.mcp_caller(host.name(), &input);
        if let Ok(Some(_)) = host.decode(&input) {
            for reply in &replies {
                assert!(host.encode(&input, reply).is_none_or(|output| output.is_object()));
            }
        }
    }
});
