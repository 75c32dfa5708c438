//! The data folder, the settings in it, and how a folder becomes a project.

mod credential;
mod data_folder;
mod file;
mod keys;
mod number;
mod prices;
pub mod project;
mod settings;
mod shape;

pub use credential::looks_like_key;
pub use data_folder::DataFolder;
pub use file::{Listed, SettingsFile};
pub use number::ungrouped;
pub use prices::{PriceTable, Prices};
pub use settings::{Api, ApiKind, Settings, Writer};
