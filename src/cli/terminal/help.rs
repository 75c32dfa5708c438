//! The list of commands in `summa --help`, in groups.

use std::fmt::Write;

use clap::Command;

/// A command that no group names goes into the last.
const GROUPS: [(&str, &str); 6] = [
    ("Get started", "setup connect doctor import estimate stats console"),
    ("Find and read", "search list show outline read"),
    ("Carry on", "continue resume"),
    ("Store and erase", "save run summarize export move private forget purge"),
    ("Settings and upkeep", "config disconnect uninstall compact rebuild verify completions"),
    ("For hosts and scripts", "mcp tool hook"),
];

pub fn grouped(command: Command) -> Command {
    let (heading, name) = (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let is_named = |names: &str, command: &Command| names.split(' ').any(|name| name == command.get_name());
    let visible: Vec<&Command> = command.get_subcommands().filter(|command| !command.is_hide_set()).collect();
    let mut list = String::new();
    for (index, (title, names)) in GROUPS.iter().enumerate() {
        let named =
            names.split(' ').filter_map(|name| visible.iter().find(|command| command.get_name() == name));
        let is_left_over = |command: &&&Command| !GROUPS.iter().any(|(_, names)| is_named(names, command));
        let _ = writeln!(list, "{heading}{title}:{heading:#}");
        for command in named.chain(visible.iter().filter(is_left_over).filter(|_| index + 1 == GROUPS.len()))
        {
            // The list cuts a description at its first `;` or `(`. The rest shows only in the command's own help.
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            let about = about.split([';', '(']).next().unwrap_or_default().trim_end();
            let _ = writeln!(list, "  {name}{:<11}{name:#}  {}", command.get_name(), wrapped(about));
        }
        list.push('\n');
    }
    let options = format!("{heading}Options:{heading:#}\n{{options}}");
    command.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{list}{options}{{after-help}}"
    ))
}

/// Wraps a command's description to fit a terminal of 80 columns.
fn wrapped(about: &str) -> String {
    const INDENT: usize = 15;
    const COLUMNS: usize = 80 - INDENT;
    match about.get(..=COLUMNS).and_then(|start| start.rfind(' ')) {
        Some(space) => format!("{}\n{:INDENT$}{}", &about[..space], "", wrapped(&about[space + 1..])),
        None => about.to_owned(),
    }
}
