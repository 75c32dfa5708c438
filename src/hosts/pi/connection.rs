//! Connecting Pi takes one file in its `extensions` folder, and changes no setting.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Pi, home};
use crate::hosts::connection::{Connection, Plan, Problem, Setup, Status, read_settings};
use crate::platform;

const EXTENSION: &str = include_str!("../../../plugins/pi/summa.js");
/// How every version of the extension begins.
const SIGNATURE: &str = "// summa's extension for Pi.";
const DEFAULT_INSTALLATION: &str = r#"{ program: "summa", env: {} }"#;

impl Connection for Pi {
    fn is_installed(&self) -> bool {
        home().is_some_and(|home| home.is_dir()) || platform::find_program("pi").is_some()
    }

    fn connect(&self, setup: &Setup) -> Result<Plan> {
        let path = extension_path()?;
        ensure!(
            read_settings(&path)?.is_none_or(|text| text.starts_with(SIGNATURE)),
            "{} is not summa's extension, so it is left as it is; rename it and try again",
            path.display()
        );
        let mut plan = Plan::default();
        plan.place(&path, extension(setup));
        if !plan.steps.is_empty() {
            plan.notes.push("Pi loads summa at its next start, or on `/reload`.".into());
        }
        Ok(plan)
    }

    fn disconnect(&self, _setup: &Setup) -> Result<Plan> {
        let mut plan = Plan::default();
        if placed_extension().is_some() {
            plan.remove(&extension_path()?);
        }
        Ok(plan)
    }

    fn status(&self, setup: &Setup) -> Status {
        let Some(placed) = placed_extension() else { return Status::default() };
        let stale = (placed != extension(setup)).then(|| Problem {
            what: "Pi's extension is from another version of summa, or was edited".into(),
            fix: "run `summa connect pi`".into(),
        });
        Status { connected: true, problems: Vec::from_iter(stale) }
    }

    fn barriers(&self) -> Vec<Problem> {
        Vec::from_iter(home().and_then(|home| turning_off(&home)).map(|entry| Problem {
            what: format!("`{entry}` under `extensions` in Pi's settings.json turns summa off"),
            fix: "turn summa.js on in `pi config`".into(),
        }))
    }

    fn sample_output_event(&self, session: &str, folder: &Path, output: &str) -> Value {
        json!({
            "event": "tool_result", "session": session, "cwd": folder.to_string_lossy(),
            "toolName": "bash", "toolCallId": "call_sample", "input": {"command": "make"},
            "content": [{"type": "text", "text": output}],
        })
    }
}

/// The entry that keeps Pi from loading the extension: `-PATH`, or `!PATTERN` unless there is a `+PATH`.
fn turning_off(home: &Path) -> Option<String> {
    let settings = crate::hosts::json::parse(&std::fs::read(home.join("settings.json")).ok()?)?;
    let paths = [Path::new("extensions/summa.js"), &home.join("extensions/summa.js")];
    let is_path = |entry: &str| paths.contains(&Path::new(entry.trim_start_matches("./")));
    let is_pattern = |entry: &str| {
        let glob = globset::GlobBuilder::new(entry).literal_separator(true).build();
        glob.map(|glob| glob.compile_matcher())
            .is_ok_and(|glob| glob.is_match("summa.js") || paths.iter().any(|path| glob.is_match(path)))
    };
    let find = |sign: char, fits: &dyn Fn(&str) -> bool| {
        let mut entries = settings["extensions"].as_array()?.iter().filter_map(Value::as_str);
        entries.find(|entry| entry.strip_prefix(sign).is_some_and(fits)).map(str::to_owned)
    };
    find('-', &is_path).or_else(|| find('!', &is_pattern).filter(|_| find('+', &is_path).is_none()))
}

fn extension_path() -> Result<PathBuf> {
    Ok(home()
        .context("there is no home folder; set PI_CODING_AGENT_DIR")?
        .join("extensions")
        .join("summa.js"))
}

fn placed_extension() -> Option<String> {
    std::fs::read_to_string(extension_path().ok()?).ok().filter(|text| text.starts_with(SIGNATURE))
}

fn extension(setup: &Setup) -> String {
    let env = setup
        .custom_data_folder
        .as_ref()
        .map_or(json!({}), |folder| json!({"SUMMA_DIR": folder.to_string_lossy()}));
    let installation = json!({"program": setup.program.to_string_lossy(), "env": env});
    EXTENSION.replacen(DEFAULT_INSTALLATION, &installation.to_string(), 1)
}
