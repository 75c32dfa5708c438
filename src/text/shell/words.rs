//! Splits a command line into pipelines, commands and words. Nothing is expanded.

use std::iter::Peekable;
use std::mem::take;
use std::str::Chars;

#[derive(Default)]
pub struct Command {
    pub words: Vec<String>,
    /// The file after `<`.
    pub input: Option<String>,
    /// The file that its standard output goes to, after `>`, `>>` or `&>`.
    pub output: Option<String>,
    pub here_document: Option<String>,
    /// Its standard error goes to a file.
    pub hides_errors: bool,
    /// How many subshells begin before it, and how many end after it.
    pub opens: usize,
    pub closes: usize,
    pub followed_by: Joint,
}

/// What stands between a command and the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Joint {
    /// A semicolon, a line break or the end.
    #[default]
    Sequence,
    And,
    Or,
    Pipe,
    Background,
}

/// What the next word is.
#[derive(Default)]
enum Role {
    #[default]
    Argument,
    Input,
    Output,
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
    /// For each here-document not yet read: its delimiter, its pipeline's index, and its command's index in that.
    here_documents: Vec<(String, usize, usize)>,
}

pub fn pipelines(line: &str) -> Vec<Vec<Command>> {
    let mut parser = Parser::default();
    let mut rest = line.chars().peekable();
    while let Some(character) = rest.next() {
        parser.read(character, &mut rest);
    }
    parser.end_pipeline(Joint::Sequence);
    parser.pipelines
}

/// If `word` ends with a line such as `$(cat <<'END'`, adds the document. Quotes in it do not end the word.
fn read_quoted_here_document(word: &mut String, rest: &mut Peekable<Chars<'_>>) {
    let opening = word[..word.len() - 1].rsplit('\n').next().and_then(|line| line.split_once("$(cat <<"));
    let Some(end) = opening.map(|(_, end)| end.trim_matches(['-', '\'', ' ', '\r']).to_owned()) else {
        return;
    };
    while rest.peek().is_some() && end.chars().all(|part| part.is_alphanumeric() || part == '_') {
        let line: String = rest.take_while(|&next| next != '\n').collect();
        word.extend([&line, "\n"]);
        if line.trim() == end {
            break;
        }
    }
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
                    if next == '\n' {
                        read_quoted_here_document(word, rest);
                    }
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
            '|' if rest.next_if_eq(&'|').is_some() => self.end_pipeline(Joint::Or),
            '|' => {
                rest.next_if_eq(&'&');
                self.end_command(Joint::Pipe);
            }
            '&' if rest.peek() == Some(&'>') => self.end_word(),
            '&' if rest.next_if_eq(&'&').is_some() => self.end_pipeline(Joint::And),
            '&' => self.end_pipeline(Joint::Background),
            ';' => self.end_pipeline(Joint::Sequence),
            '\n' => {
                self.end_word();
                // A line may break after a pipe.
                if !self.command.words.is_empty() {
                    self.end_pipeline(Joint::Sequence);
                }
                self.read_here_documents(rest);
            }
            '<' | '>' => self.redirect(character, rest),
            '(' => {
                self.end_word();
                self.command.opens += 1;
            }
            ')' => {
                self.end_word();
                let ended = self.pipelines.last_mut().and_then(|pipeline| pipeline.last_mut());
                let is_after_joint = self.command.words.is_empty();
                ended.filter(|_| is_after_joint).unwrap_or(&mut self.command).closes += 1;
            }
            ' ' | '\t' | '\r' => self.end_word(),
            _ => self.word().push(character),
        }
    }

    fn redirect(&mut self, arrow: char, rest: &mut Peekable<Chars<'_>>) {
        let stream = self.word.take_if(|word| word.parse::<u8>().is_ok());
        self.end_word();
        let arrows = 1 + std::iter::from_fn(|| rest.next_if_eq(&arrow)).count();
        let to_stream = rest.next_if_eq(&'&').is_some();
        rest.next_if(|&next| arrow == '>' && next == '|');
        self.command.hides_errors |= !to_stream && stream.as_deref() == Some("2");
        self.role = match (arrow, arrows) {
            ('>', _) if !to_stream && stream.is_none_or(|stream| stream == "1") => Role::Output,
            ('<', 1) if !to_stream => Role::Input,
            ('<', 2) => {
                rest.next_if_eq(&'-');
                Role::HereDocumentEnd
            }
            _ => Role::Ignored,
        };
    }

    fn read_here_documents(&mut self, rest: &mut Peekable<Chars<'_>>) {
        for (end, pipeline, place) in take(&mut self.here_documents) {
            let mut text = String::new();
            while rest.peek().is_some() {
                let line: String = rest.take_while(|&next| next != '\n').collect();
                if line.trim() == end {
                    break;
                }
                text.extend([&line, "\n"]);
            }
            if let Some(command) =
                self.pipelines.get_mut(pipeline).unwrap_or(&mut self.pipeline).get_mut(place)
            {
                command.here_document = Some(text);
            }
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
            Role::Output => self.command.output = Some(word),
            Role::HereDocumentEnd => {
                self.here_documents.push((word, self.pipelines.len(), self.pipeline.len()))
            }
            Role::Ignored => {}
        }
    }

    fn end_command(&mut self, followed_by: Joint) {
        self.end_word();
        let command = Command { followed_by, ..take(&mut self.command) };
        if !command.words.is_empty() {
            self.pipeline.push(command);
        } else {
            self.command.opens = command.opens;
        }
    }

    fn end_pipeline(&mut self, followed_by: Joint) {
        self.end_command(followed_by);
        if !self.pipeline.is_empty() {
            self.pipelines.push(take(&mut self.pipeline));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn joints_outputs_and_here_documents_belong_to_their_commands() {
        let commands: Vec<_> =
            pipelines("cat <<E >a && b 2>x | c &>d || e & f\none\nE\ng").into_iter().flatten().collect();
        let joints: Vec<_> = commands.iter().map(|command| command.followed_by).collect();
        assert_eq!(
            joints,
            [Joint::And, Joint::Pipe, Joint::Or, Joint::Background, Joint::Sequence, Joint::Sequence]
        );
        let outputs: Vec<_> = commands.iter().take(3).map(|command| command.output.as_deref()).collect();
        assert_eq!(outputs, [Some("a"), None, Some("d")]);
        assert_eq!(commands[0].here_document.as_deref(), Some("one\n"));
    }

    #[test]
    fn quotes_in_a_message_do_not_end_it() {
        let found = pipelines("git commit -m \"$(cat <<'E'\nA 3\" disk; no more\nE\n)\" && git push");
        assert_eq!(found.iter().map(|pipeline| pipeline[0].words.len()).collect::<Vec<_>>(), [4, 2]);
    }
}
