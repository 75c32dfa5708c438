//! Tests of the real binary, each in a home of its own.

mod claude_code;
mod codex;
mod connect;
mod console;
mod core;
mod dsh;
mod durability;
mod erasure;
mod export;
mod files;
mod harness;
mod hermes;
mod opencode;
mod pi;
mod platform;
mod previews;
mod rows;
mod run;
mod search;
mod system;
