//! Recognises the lines that define something, in most programming languages.

const MODIFIERS: [&str; 25] = [
    "pub",
    "pub(crate)",
    "pub(super)",
    "export",
    "default",
    "async",
    "unsafe",
    "extern",
    "\"C\"",
    "static",
    "public",
    "private",
    "protected",
    "internal",
    "abstract",
    "final",
    "override",
    "sealed",
    "data",
    "open",
    "declare",
    "inline",
    "virtual",
    "suspend",
    "typedef",
];
const KEYWORDS: [&str; 19] = [
    "fn",
    "def",
    "func",
    "fun",
    "function",
    "function*",
    "class",
    "struct",
    "enum",
    "trait",
    "interface",
    "type",
    "mod",
    "module",
    "namespace",
    "object",
    "protocol",
    "macro_rules!",
    "defmodule",
];
const STATEMENTS: [&str; 16] = [
    "if", "else", "for", "while", "switch", "catch", "return", "match", "new", "await", "do", "try", "with",
    "let", "case", "function",
];

/// The name that the line defines.
pub fn name(line: &str) -> Option<&str> {
    let is_indented = line.starts_with([' ', '\t']);
    let mut rest = line.trim();
    let (word, after) = loop {
        let (word, after) = rest.split_once(' ').unwrap_or((rest, ""));
        if !MODIFIERS.contains(&word) && (word != "const" || !after.starts_with("fn ")) {
            break (word, after);
        }
        rest = after;
    };
    match word {
        _ if word == "impl" || word.starts_with("impl<") => {
            rest.strip_suffix(" {").filter(|name| name.len() < 60)
        }
        // A method in Go has its receiver first.
        "func" if after.starts_with('(') => identifier(after.split_once(") ")?.1),
        "const" | "let" | "var" if !is_indented && (rest.contains("=>") || rest.contains("function")) => {
            identifier(after)
        }
        _ if KEYWORDS.contains(&word) => {
            let name = identifier(after.strip_prefix("self.").unwrap_or(after))?;
            let next = after.split_once(name)?.1.trim_start();
            // What follows the name must look like code. This rules out prose that starts with "type" or "class", and
            // `mod name;`, which only points to a file.
            let goes_on = ["extends ", "implements ", "struct", "interface", "do", "where"];
            let is_code = next.is_empty()
                || next.starts_with(['(', '<', '{', ':', '=', '['])
                || goes_on.iter().any(|word| next.starts_with(word));
            is_code.then_some(name)
        }
        _ => function_without_keyword(rest, is_indented),
    }
}

/// What the definitions inside this one belong to: `Parser` for `impl<T> Read for Parser<T>`.
pub fn owner(name: &str) -> &str {
    let after_trait =
        name.rsplit_once(" for ").or_else(|| name.split_once("> ")).or_else(|| name.split_once(' '));
    after_trait.and_then(|(_, implemented)| identifier(implemented)).unwrap_or(name)
}

/// The type of a method in Go, which stands outside it: `Parser` for `func (p *Parser) next()`.
pub fn receiver(line: &str) -> Option<&str> {
    identifier(line.strip_prefix("func (")?.split_once(')')?.0.rsplit([' ', '*']).next()?)
}

/// The name of a function that is defined without a keyword, as in C, Java, a shell script or a JavaScript class.
fn function_without_keyword(line: &str, is_indented: bool) -> Option<&str> {
    if !(line.ends_with('{') || !is_indented && line.ends_with(')')) || line.contains("=>") {
        return None;
    }
    let (before, _) = line.split_once('(')?;
    let name = before.trim_end().rsplit([' ', '*', '&']).next()?;
    let is_declaration =
        before.chars().all(|part| part.is_ascii_alphanumeric() || "_ *&:<>[],~".contains(part))
            && before.split(' ').count() <= 4
            && !before.split(' ').any(|word| STATEMENTS.contains(&word) || word.ends_with(':'))
            && (line.ends_with('{') || before.contains(' ') && !before.ends_with(' '));
    (is_declaration && identifier(name).is_some() && !line.contains("function")).then_some(name)
}

fn identifier(text: &str) -> Option<&str> {
    let end =
        text.find(|part: char| !part.is_alphanumeric() && part != '_' && part != '$').unwrap_or(text.len());
    Some(&text[..end]).filter(|name| name.starts_with(|first: char| !first.is_ascii_digit()))
}
