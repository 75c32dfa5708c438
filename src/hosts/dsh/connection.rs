//! Places the plugin in summa's folder, and loads it in every profile with one entry in `cordis.patch.yml`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::writer::WRITER;
use super::{Dsh, config_file, home};
use crate::hosts::connection::{Connection, Plan, Problem, Setup, Status, read_settings};
use crate::hosts::shim;
use crate::platform;

const ENTRY_POINT: &str = "plugin.mjs";
const PLUGIN: [(&str, &str); 4] = [
    (ENTRY_POINT, include_str!("../../../plugins/dsh/plugin.mjs")),
    ("program.mjs", include_str!("../../../plugins/dsh/program.mjs")),
    ("takeover.mjs", include_str!("../../../plugins/dsh/takeover.mjs")),
    ("writer.mjs", WRITER),
];
const CREATED_FILE: &str = "created_config_file";

impl Connection for Dsh {
    fn is_installed(&self) -> bool {
        home().is_some_and(|home| home.is_dir()) || platform::find_program("dsh").is_some()
    }

    fn connect(&self, setup: &Setup) -> Result<Plan> {
        let mut plan = Plan { remember: setup.remembered.clone(), ..Plan::default() };
        for (name, content) in PLUGIN {
            plan.place(&setup.plugin_folder.join(name), content.to_owned());
        }
        let settings = shim::plugin_settings(setup);
        plan.place(&setup.plugin_folder.join("summa.json"), format!("{settings:#}\n"));

        let (path, plugin) = (patch_path()?, setup.plugin_folder.join(ENTRY_POINT));
        let before = read_settings(&path)?;
        let after = config_file::with_entry(before.as_deref().unwrap_or_default(), &plugin.to_string_lossy())
            .with_context(|| left_alone(&path))?;
        if before.is_none() {
            plan.remember.insert(CREATED_FILE.into(), true.into());
        }
        plan.edit(&path, before, Some(after));
        if !plan.steps.is_empty() {
            plan.notes.push("dsh loads summa at its next start.".into());
        }
        Ok(plan)
    }

    fn disconnect(&self, setup: &Setup) -> Result<Plan> {
        let (mut plan, path) = (Plan::default(), patch_path()?);
        if let Some(before) = read_settings(&path)? {
            let after = config_file::without_entry(&before).with_context(|| left_alone(&path))?;
            let only_ours = setup.remembered.contains_key(CREATED_FILE) && after.trim() == "[]";
            plan.edit(&path, Some(before), (!only_ours).then_some(after));
        }
        plan.remove(&setup.plugin_folder);
        Ok(plan)
    }

    fn status(&self, setup: &Setup) -> Status {
        let text = patch_path().and_then(|path| read_settings(&path)).ok().flatten().unwrap_or_default();
        if !config_file::plugin(&text).map_or_else(|_| text.contains("id: summa"), |plugin| plugin.is_some())
        {
            return Status::default();
        }
        let what = match self.connect(setup) {
            Ok(plan) if plan.steps.is_empty() => None,
            Ok(_) => Some("dsh's plugin is missing, from another version of summa, or edited".into()),
            Err(error) => Some(format!("{error:#}")),
        };
        let problem = what.map(|what| Problem { what, fix: "run `summa connect dsh`".into() });
        Status { connected: true, problems: Vec::from_iter(problem) }
    }

    fn barriers(&self) -> Vec<Problem> {
        let text = patch_path().and_then(|path| read_settings(&path)).ok().flatten().unwrap_or_default();
        Vec::from_iter(config_file::is_disabled(&text).then(|| Problem {
            what: "cordis.patch.yml turns summa off".into(),
            fix: "remove `disabled: true` from its entry with `id: summa`".into(),
        }))
    }

    fn sample_output_event(&self, session: &str, folder: &Path, output: &str) -> Value {
        json!({
            "event": "tool_done", "session": session, "cwd": folder.to_string_lossy(),
            "tool": "bash", "call_id": "call_sample", "arguments": {"command": "make"},
            "content": [{"type": "text", "text": output}],
        })
    }
}

fn patch_path() -> Result<PathBuf> {
    Ok(home().context("there is no home folder; set DSH_HOME")?.join("cordis.patch.yml"))
}

fn left_alone(path: &Path) -> String {
    format!("{} is left as it is", path.display())
}
