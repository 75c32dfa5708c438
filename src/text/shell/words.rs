//! Splits a command line into pipelines, commands and words. Nothing is expanded.

use std::iter::Peekable;
use std::mem::take;
use std::str::Chars;

#[derive(Default)]
pub struct Command {
    pub words: Vec<String>,
    /// The file after `<`.
    pub input: Option<String>,
    /// Its standard output goes to a file.
    pub redirected: bool,
}

/// What the next word is.
#[derive(Default)]
enum Role {
    #[default]
    Argument,
    Input,
    HereDocumentEnd,
    Ignored,
}

#[derive(Default)]
struct Parser {
    pipelines: Vec<Vec<Command>>,
    pipeline: Vec<Command>,
    command: Command,
    word: Option<String>,
    role: Role,
    here_document_ends: Vec<String>,
}

pub fn pipelines(line: &str) -> Vec<Vec<Command>> {
    let mut parser = Parser::default();
    let mut rest = line.chars().peekable();
    while let Some(character) = rest.next() {
        parser.read(character, &mut rest);
    }
    parser.end_pipeline();
    parser.pipelines
}

impl Parser {
    fn read(&mut self, character: char, rest: &mut Peekable<Chars<'_>>) {
        match character {
            '\'' => self.word().extend(rest.take_while(|&next| next != '\'')),
            '"' => {
                let word = self.word();
                while let Some(next) = rest.next().filter(|&next| next != '"') {
                    let escaped = rest.next_if(|&after| next == '\\' && "\"\\$`".contains(after));
                    word.push(escaped.unwrap_or(next));
                }
            }
            '\\' if rest.next_if_eq(&'\n').is_some() => {}
            // Before a letter it is more likely part of a Windows path than an escape.
            '\\' => self.word().push(rest.next_if(|next| !next.is_alphanumeric()).unwrap_or('\\')),
            '$' if rest.peek() == Some(&'(') => {
                let mut depth = 0;
                self.word().push('$');
                self.word().extend(rest.take_while(|&next| {
                    depth += i32::from(next == '(') - i32::from(next == ')');
                    depth > 0
                }));
            }
            '#' if self.word.is_none() => while rest.next_if(|&next| next != '\n').is_some() {},
            '|' if rest.next_if_eq(&'|').is_some() => self.end_pipeline(),
            '|' => {
                rest.next_if_eq(&'&');
                self.end_command();
            }
            '&' if rest.peek() == Some(&'>') => self.end_word(),
            '&' | ';' => self.end_pipeline(),
            '\n' => {
                self.end_word();
                self.skip_here_documents(rest);
                // A line may break after a pipe.
                if !self.command.words.is_empty() {
                    self.end_pipeline();
                }
            }
            '<' | '>' => self.redirect(character, rest),
            ' ' | '\t' | '\r' | '(' | ')' => self.end_word(),
            _ => self.word().push(character),
        }
    }

    fn redirect(&mut self, arrow: char, rest: &mut Peekable<Chars<'_>>) {
        let stream = self.word.take_if(|word| word.parse::<u8>().is_ok());
        self.end_word();
        let arrows = 1 + std::iter::from_fn(|| rest.next_if_eq(&arrow)).count();
        let to_stream = rest.next_if_eq(&'&').is_some();
        self.command.redirected |= arrow == '>' && !to_stream && stream.is_none_or(|stream| stream == "1");
        self.role = match (arrow, arrows) {
            ('<', 1) if !to_stream => Role::Input,
            ('<', 2) => {
                rest.next_if_eq(&'-');
                Role::HereDocumentEnd
            }
            _ => Role::Ignored,
        };
    }

    fn skip_here_documents(&mut self, rest: &mut Peekable<Chars<'_>>) {
        for end in take(&mut self.here_document_ends) {
            while rest.peek().is_some()
                && rest.take_while(|&next| next != '\n').collect::<String>().trim() != end
            {}
        }
    }

    fn word(&mut self) -> &mut String {
        self.word.get_or_insert_default()
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };
        match take(&mut self.role) {
            Role::Argument => self.command.words.push(word),
            Role::Input => self.command.input = Some(word),
            Role::HereDocumentEnd => self.here_document_ends.push(word),
            Role::Ignored => {}
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        let command = take(&mut self.command);
        if !command.words.is_empty() {
            self.pipeline.push(command);
        }
    }

    fn end_pipeline(&mut self) {
        self.end_command();
        if !self.pipeline.is_empty() {
            self.pipelines.push(take(&mut self.pipeline));
        }
    }
}
