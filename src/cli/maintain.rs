//! The commands for upkeep.

use std::process::ExitCode;

use anyhow::Result;

use crate::archive::Archive;
use crate::config::DataFolder;

#[derive(clap::Subcommand)]
pub enum Command {
    /// The background child that hooks start
    #[command(hide = true)]
    Maintain,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            // The folder may have been deleted since the hook, and must not come back.
            Self::Maintain if !DataFolder::locate()?.exists()? => {}
            Self::Maintain => Archive::open()?.maintain()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
