//! Tests, builds and lints: which commands they are, and when a later run includes all of an earlier one.

use super::commands::{Step, is_among, is_rooted};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Test,
    Build,
    Types,
    Lint,
}

/// Programs that run a project's own named tasks.
const TASK_RUNNERS: &str =
    "npm pnpm yarn bun make just mise task rake turbo nx gradle gradlew mvn mvnw hatch tox nox";
/// Programs whose first operand says what they do.
const TOOLCHAINS: &str = "cargo go dotnet swift mix deno zig flutter dart bazel stack cabal sbt composer rails next vite playwright";
const PROGRAMS: [(Family, &str); 4] = [
    (
        Family::Test,
        "pytest py.test unittest jest vitest mocha ava rspec phpunit pest ctest bats gotestsum tox nox",
    ),
    (Family::Build, "make ninja xcodebuild msbuild webpack gcc g++ clang javac rustc"),
    (Family::Types, "tsc tsgo vue-tsc mypy pyright ty"),
    (
        Family::Lint,
        "eslint biome oxlint ruff flake8 pylint golangci-lint staticcheck rubocop shellcheck phpstan pre-commit",
    ),
];
const TASKS: [(Family, &str); 4] = [
    (Family::Test, "test tests nextest spec e2e verify ci"),
    (Family::Types, "typecheck type-check types tsc"),
    (Family::Lint, "lint clippy vet analyze"),
    (Family::Build, "build check compile"),
];
/// Options that add tests which a plain run leaves out.
const OPT_IN: &str = "-tags --tags --features -F --all-features --ignored --include-ignored -m";
/// Options that choose among the tests.
const CHOOSING: &str =
    "-run -k -t --test --filter --grep --package --lib --doc --bins --lf --collect-only --no-run";
/// Options that take a value, but do not affect which tests run.
const SETTING: &str =
    "--tb --color --reporter --format --output-format --message-format -o -c --config -D -W -A";

pub struct Check {
    pub family: Family,
    /// The program with its subcommand or task.
    tool: (String, String),
    folder: Option<String>,
    opted_in: Vec<String>,
    paths: Vec<String>,
    names: Vec<String>,
}

impl Check {
    pub fn of(step: &Step) -> Option<Self> {
        let program = step.program.as_str();
        let has_tasks = is_among(program, TASK_RUNNERS) || is_among(program, TOOLCHAINS);
        let mut operands = step.operands().filter(|word| *word != "run" && !word.starts_with('+'));
        let task = operands.next().filter(|_| has_tasks).unwrap_or_default();
        let named = |name: &str| {
            let is_named = |list| {
                is_among(name, list) || name.split([':', '-', '_', '.']).any(|part| is_among(part, list))
            };
            TASKS.iter().find(|(_, list)| is_named(list)).map(|(family, _)| *family)
        };
        let family = match PROGRAMS.iter().find(|(_, list)| is_among(program, list)) {
            _ if step.operands().next() == Some("version") => None,
            _ if is_among(program, TOOLCHAINS) && step.operands().next() == Some("run") => None,
            Some((family, _)) if task.is_empty() => {
                (step.operands().next() != Some("format")).then_some(*family)
            }
            _ if has_tasks => named(task),
            _ if program == "node" && step.has("--test") => Some(Family::Test),
            // A project's own script, such as `./run_tests.sh`.
            _ if step.shown.split(' ').nth(step.switches.len()).is_some_and(|typed| typed.contains('/')) => {
                named(program)
            }
            _ => None,
        };
        let family = family.filter(|_| !step.is_incidental())?;
        let tool = (program.to_owned(), task.to_owned());
        let (opted_in, paths, names) = (step.switches.clone(), Vec::new(), Vec::new());
        let mut check = Self { family, tool, folder: step.folder.clone(), opted_in, paths, names };
        check.read_choices(&step.arguments);
        Some(check)
    }

    fn read_choices(&mut self, arguments: &[String]) {
        let mut words = arguments.iter().map(String::as_str).peekable();
        while let Some(word) = words.next() {
            let (flag, attached) =
                word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
            let mut value =
                || attached.or_else(|| words.next_if(|next| !next.starts_with('-'))).unwrap_or(flag);
            if is_among(flag, OPT_IN) {
                self.opted_in.push(value().to_owned());
            } else if is_among(flag, CHOOSING) {
                self.names.extend(value().split('|').map(|name| name.trim_matches(['^', '$']).to_owned()));
            } else if is_among(flag, SETTING) {
                value();
            } else if word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                || is_among(word, "run check")
            {
            } else if word.contains(['/', '.']) {
                let path = word.trim_end_matches("...").trim_start_matches("./").trim_end_matches('/');
                self.paths.extend((!["", "."].contains(&path)).then(|| path.to_owned()));
            } else if word != self.tool.1 {
                self.names.push(word.to_owned());
            }
        }
    }

    /// Whether `text` contains one of the names by which this run selected tests.
    pub fn is_named_in(&self, text: &str) -> bool {
        self.names.iter().any(|name| name.len() > 3 && text.contains(name.as_str()))
    }

    fn is_task(&self) -> bool {
        is_among(&self.tool.0, TASK_RUNNERS)
    }

    /// False for a task that covers only one part of the project, such as `test:e2e`.
    fn is_general(&self) -> bool {
        self.tool.1.split_once([':', '-', '_']).is_none_or(|(_, part)| is_among(part, "ci all check"))
    }

    /// Whether this run may have included the earlier one: one is a project's task, such as `npm test`, and the other
    /// may be the command behind it.
    pub fn may_cover(&self, earlier: &Self) -> bool {
        let (task, plain) = if self.is_task() { (self, earlier) } else { (earlier, self) };
        let is_same_part = match &plain.opted_in[..] {
            [] => task.is_general(),
            parts => parts.iter().any(|part| task.tool.1.contains(part.as_str())),
        };
        let is_as_wide = self.names.iter().all(|name| earlier.names.contains(name))
            && (self.paths.is_empty() || !plain.opted_in.is_empty());
        self.family == earlier.family && task.is_task() && !plain.is_task() && is_same_part && is_as_wide
    }

    /// Whether this run did all that the earlier one did.
    pub fn covers(&self, earlier: &Self) -> bool {
        let elsewhere = self
            .folder
            .as_ref()
            .zip(earlier.folder.as_ref())
            .is_some_and(|(here, there)| !is_within(there, here) && !is_within(here, there));
        let opts_in = |part: &String| {
            self.opted_in.contains(part)
                || self.tool.1.contains(part.as_str())
                || self.tool.1.ends_with(":ci")
        };
        if elsewhere || !earlier.opted_in.iter().all(opts_in) {
            return false;
        }
        let all_among = |theirs: &[String], ours: &[String], is_in: fn(&str, &str) -> bool| {
            ours.is_empty()
                || !theirs.is_empty() && theirs.iter().all(|part| ours.iter().any(|own| is_in(part, own)))
        };
        let reaches = all_among(&earlier.paths, &self.paths, is_within)
            && all_among(&earlier.names, &self.names, |name, pattern| name.contains(pattern));
        // A passing test run also shows that the build works.
        let does_the_same = self.family == earlier.family
            || self.family == Family::Test && earlier.family == Family::Build && !earlier.is_task();
        let is_same_kind = match (self.is_task(), earlier.is_task()) {
            _ if self.tool == earlier.tool => true,
            (false, false) => self.tool.0 == earlier.tool.0,
            (true, false) => self.is_general() || !earlier.opted_in.is_empty(),
            (false, true) => {
                let names_part = self.opted_in.iter().any(|part| earlier.tool.1.contains(part.as_str()));
                self.family == Family::Test && (earlier.is_general() || names_part)
            }
            (true, true) => self.is_general() && earlier.is_general(),
        };
        reaches && does_the_same && is_same_kind
    }
}

/// Whether `path` is `outer` or lies inside it. Either may be absolute while the other is relative.
fn is_within(path: &str, outer: &str) -> bool {
    let starts = |path: &str, outer: &str| {
        path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', ':']))
    };
    let tails = |path: &'_ str| -> Vec<usize> {
        let inner = path.match_indices('/').map(|(at, _)| at + 1).filter(|_| is_rooted(path));
        std::iter::once(0).chain(inner).collect()
    };
    tails(path).into_iter().any(|at| starts(&path[at..], outer))
        || !is_rooted(path) && tails(outer).into_iter().any(|at| starts(path, &outer[at..]))
}

#[cfg(test)]
mod tests {
    use super::super::commands::steps;
    use super::*;

    fn covers(later: &str, earlier: &str) -> bool {
        let check =
            |line| steps(line).iter().find_map(Check::of).unwrap_or_else(|| panic!("{line} is no check"));
        check(later).covers(&check(earlier))
    }

    #[test]
    fn a_wider_run_answers_for_a_narrower_one() {
        for (later, earlier) in [
            ("cargo test -q 2>&1 | tail -5", "cargo test parser"),
            ("go test ./... -count=1", "go test ./internal/a -run TestB -v"),
            ("mise run test", "go build ./..."),
            ("uv run pytest /srv/shop/tests/a.py --tb short", "python -m pytest tests/a.py::test_b"),
            ("cd /srv/shop && npm run test", "npm test"),
        ] {
            assert!(covers(later, earlier), "{later}");
        }
    }

    #[test]
    fn a_run_of_something_else_does_not() {
        for (later, earlier) in [
            ("pytest tests/b.py", "pytest tests/a.py"),
            ("pytest -k refund", "pytest"),
            ("go test ./...", "go test -tags=integration ./..."),
            ("npm test", "npm run test:e2e"),
            ("go test ./a", "env GOCACHE=/tmp/c DOCKER_E2E=1 go test ./a"),
            ("cargo build", "cargo test"),
            ("cargo test", "pytest"),
            ("cd api && npm test", "cd web && npm test"),
        ] {
            assert!(!covers(later, earlier), "{later}");
        }
    }
}
