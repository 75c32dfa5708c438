//! What a file holds, as far as its name tells.

const CODE: &str = "rs py pyi js jsx mjs cjs ts tsx mts cts go java kt kts scala groovy gradle c h cc cpp cxx hh hpp \
    hxx m mm cs fs vb swift rb rake php pl pm lua r jl dart ex exs erl hrl hs ml mli clj cljs el lisp scm zig nim v \
    sv vhd cu sol sh bash zsh fish ps1 bat sql html htm css scss sass less vue svelte astro erb proto graphql gql tf \
    hcl nix cmake mk bzl toml yaml yml ini cfg f90 asm s elm pyx pxd gd vim d cr rkt nu psm1 cmd prisma thrift \
    tfvars bazel csproj am ac glsl wgsl hlsl jinja j2 hbs ejs twig xaml razor cshtml";
/// Names of code files, which may have an ending added, as in `Dockerfile.dev`. A known ending takes precedence.
const CODE_NAMES: &str = "makefile gnumakefile dockerfile containerfile justfile rakefile gemfile jenkinsfile \
    vagrantfile cmakelists";
const DOCUMENT_NAMES: &str = "readme changelog contributing";
const DOCUMENTS: &str = "md mdx markdown rst adoc asciidoc org tex";
const LOGS: &str = "log out output err tap";
const PLAIN: &str = "txt text jsonl ndjson";
/// Programs write these, whatever their endings say.
const GENERATED: [&str; 4] = [".min.js", ".min.css", "-lock.yaml", "-lock.yml"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    Code,
    Document,
    Diff,
    /// A program's output.
    Log,
    /// Text that may be anything, a log included.
    Plain,
    /// JSON, tables, and every ending that is not known.
    Data,
}

impl FileKind {
    pub fn of(path: &str) -> Self {
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path).to_ascii_lowercase();
        let is_among = |word: &str, list: &str| list.split_whitespace().any(|listed| listed == word);
        let stem = name.split('.').next().unwrap_or_default();
        match name.rsplit_once('.') {
            _ if GENERATED.iter().any(|ending| name.ends_with(ending)) => Self::Data,
            Some((_, ending)) if is_among(ending, CODE) => Self::Code,
            Some((_, ending)) if is_among(ending, DOCUMENTS) => Self::Document,
            Some((_, "diff" | "patch")) => Self::Diff,
            // Also a rotated log, such as `app.log.1`.
            _ if name.split('.').skip(1).any(|ending| is_among(ending, LOGS)) => Self::Log,
            Some((_, "lock" | "json")) => Self::Data,
            _ if is_among(stem, CODE_NAMES) => Self::Code,
            _ if is_among(stem, DOCUMENT_NAMES) => Self::Document,
            Some((_, ending)) if !is_among(ending, PLAIN) => Self::Data,
            _ => Self::Plain,
        }
    }

    /// People write such files, so the agent may be about to edit this one.
    pub fn is_source(self) -> bool {
        matches!(self, Self::Code | Self::Document | Self::Diff)
    }

    pub fn may_be_log(self) -> bool {
        matches!(self, Self::Log | Self::Plain)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_well_known_name_makes_source_unless_a_program_wrote_the_file() {
        for name in ["Dockerfile.dev", "a/Makefile", "CMakeLists.txt", "README", "README.txt", "BUILD.bazel"]
        {
            assert!(FileKind::of(name).is_source(), "{name}");
        }
        for name in ["Makefile.log", "Gemfile.lock", "changelog.json", "notes.txt"] {
            assert!(!FileKind::of(name).is_source(), "{name}");
        }
    }
}
