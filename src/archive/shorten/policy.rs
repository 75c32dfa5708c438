//! Which outputs are left alone: those within their threshold, those that must stay whole, and excluded ones.

use std::path::Path;

use crate::archive::capture::{call_reaches_excluded, follows_excluded, lists_excluded, touched_files};
use crate::archive::hook_call::Hook;
use crate::config::Settings;
use crate::hosts;
use crate::hosts::hook::ToolOutput;
use crate::model::{Action, Key};
use crate::text::preview::{FileKind, Shape};
use crate::text::shell::Purpose;

/// The most characters that stay whole. Source, documents and diffs get more, because the agent often goes
/// on to edit them, and would then have to read them a second time.
pub(in crate::archive) fn threshold(
    settings: &Settings,
    action: &Action,
    purpose: &Purpose,
    exit_code: Option<i32>,
) -> usize {
    let is_source = match action {
        Action::Read { path, .. } => FileKind::of(path).is_source(),
        _ => matches!(Shape::command(purpose, exit_code), Shape::Source),
    };
    if is_source { settings.max_source_chars } else { settings.max_chars }
}

impl Hook<'_> {
    pub(super) fn is_excluded(&self, output: &ToolOutput) -> bool {
        let (settings, state) = (self.archive.settings, &self.session.state);
        let folder = self.event.session.working_folder.as_deref();
        let from = folder.map_or_else(|| state.working_folder(), Path::to_owned);
        !settings.exclude_projects.is_empty()
            && (state.privacy.excluded_calls.contains(&Key::of(&output.call_id))
                || folder
                    .into_iter()
                    .chain(state.privacy.latest_folder.as_deref())
                    .any(|at| settings.excludes(at))
                || call_reaches_excluded(settings, &from, &output.action, &output.call_text)
                || follows_excluded(&state.privacy.excluded_calls, &output.action, &output.call_text)
                || match &output.action {
                    Action::Search { .. } => {
                        lists_excluded(settings, &from, output.text.as_deref().unwrap_or_default())
                    }
                    action => touched_files(action).iter().any(|path| settings.excludes(self.absolute(path))),
                })
    }

    pub(super) fn must_stay_whole(&self, output: &ToolOutput) -> bool {
        let mut names = vec![output.tool.clone()];
        for path in touched_files(&output.action) {
            let absolute = self.absolute(&path);
            let is_rule = hosts::is_rule_file(&path) || hosts::is_rule_file(&absolute.to_string_lossy());
            if is_rule || self.session.state.files.edited.contains(&self.file_key(&path)) {
                return true;
            }
            // A glob may start at the root, at the project or at any folder in between.
            let tails = absolute.ancestors().filter_map(|folder| absolute.strip_prefix(folder).ok());
            names.extend(tails.chain([absolute.as_path()]).map(|tail| tail.to_string_lossy().into_owned()));
            names.push(path);
        }
        self.archive.settings.keep_whole.iter().any(|pattern| {
            let glob =
                globset::Glob::new(&crate::config::project::expand_home(pattern.as_ref()).to_string_lossy());
            glob.map(|glob| glob.compile_matcher())
                .is_ok_and(|glob| names.iter().any(|name| glob.is_match(name)))
        })
    }
}
