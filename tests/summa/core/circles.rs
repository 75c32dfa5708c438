//! No two files import each other, directly or through others. Imports between a module and the modules inside it
//! are not counted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use regex::Regex;

use crate::erasure::traces::files;

type Module = Vec<String>;

/// Each path in the file's `use` lines, with their braces multiplied out.
fn used_paths(code: &str) -> Vec<String> {
    let lines = Regex::new(r"(?m)^(?:pub\S* )?use ([^;]*);").unwrap();
    let innermost = Regex::new(r"([\w:]*)\{([^{}]*)\}").unwrap();
    let mut paths = Vec::new();
    for line in lines.captures_iter(code) {
        let mut list: String = line[1].split_whitespace().collect();
        while let Some(group) = innermost.captures(&list) {
            let each: Vec<_> = group[2].split(',').map(|name| format!("{}{name}", &group[1])).collect();
            list = list.replacen(&group[0], &each.join(","), 1);
        }
        paths.extend(list.split(',').map(str::to_owned));
    }
    paths
}

fn full_path(own: &Module, path: &str) -> Module {
    let mut full = own.clone();
    for name in path.split("::") {
        match name {
            "crate" => full.clear(),
            "super" => drop(full.pop()),
            name => full.push(name.to_owned()),
        }
    }
    full
}

#[test]
fn imports_make_no_circle() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut code = BTreeMap::<Module, String>::new();
    for file in files(&source).iter().filter(|file| file.extension().is_some_and(|ending| ending == "rs")) {
        let path = file.strip_prefix(&source).unwrap().with_extension("");
        let names = path.iter().map(|name| name.to_str().unwrap().to_owned()).filter(|name| name != "mod");
        code.insert(names.collect(), std::fs::read_to_string(file).unwrap());
    }
    let imports_of = |own: &Module| -> Vec<&Module> {
        let module_of = |path: Module| code.keys().rfind(|module| path.starts_with(module));
        let used = used_paths(&code[own]).into_iter().filter_map(|path| module_of(full_path(own, &path)));
        used.filter(|other| !other.starts_with(own) && !own.starts_with(other)).collect()
    };
    let imports: BTreeMap<_, _> = code.keys().map(|own| (own, imports_of(own))).collect();
    assert!(imports.values().flatten().count() > imports.len(), "few imports were found");
    for (start, first) in &imports {
        let (mut reached, mut waiting) = (BTreeSet::new(), first.clone());
        while let Some(module) = waiting.pop() {
            assert!(module != *start, "{} is in a circle of imports", start.join("::"));
            if reached.insert(module) {
                waiting.extend(imports.get(module).into_iter().flatten());
            }
        }
    }
}
