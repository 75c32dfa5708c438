//! What a model is told of each tool. Every session pays for these words, so they are few.

use super::arguments::Parameter;
use super::arguments::Shape::{Choice, Number, Switch, Text};
use super::{Effect, Tool, conversation, erase, read, save, search};

const ALL_PROJECTS: Parameter = Parameter::optional("all_projects", Switch);
const CONVERSATION: Parameter = Parameter::optional("conversation", Text).hint("Code; default: this one");
const LIMIT: Parameter = Parameter::optional("limit", Number);
const MAX_CHARS: Parameter = Parameter::optional("max_chars", Number);

pub static TOOLS: [Tool; 13] = [
    Tool {
        name: "search",
        description: "Search this project's stored tool outputs, saved files and conversations. Returns the best passages, each with doc_id and offset.",
        effect: Effect::Reads,
        always_loaded: true,
        parameters: &[
            Parameter::required("query", Text),
            Parameter::optional("doc_id", Number).hint("Search only this one"),
            ALL_PROJECTS,
            Parameter::optional("mode", Choice(&["words", "exact", "regex"])),
            LIMIT,
        ],
        run: search::search,
    },
    Tool {
        name: "read",
        description: "Read up to 8,000 characters of a shortened output or search hit by doc_id.",
        effect: Effect::Reads,
        always_loaded: true,
        parameters: &[
            Parameter::required("doc_id", Number),
            Parameter::optional("offset", Number).hint("In characters"),
            Parameter::optional("lines", Text).hint("Such as 120-180"),
            ALL_PROJECTS,
        ],
        run: read::read,
    },
    Tool {
        name: "save_file",
        description: "Index a project file or folder (text, code, HTML, PDF) for search, without reading it into context.",
        effect: Effect::Adds,
        always_loaded: false,
        parameters: &[
            Parameter::required("path", Text),
            Parameter::optional("label", Text),
            Parameter::optional("encoding", Text),
        ],
        run: save::save_file,
    },
    Tool {
        name: "save_text",
        description: "Store a text for later search. Reusing a label replaces it.",
        effect: Effect::Adds,
        always_loaded: false,
        parameters: &[Parameter::required("text", Text), Parameter::required("label", Text)],
        run: save::save_text,
    },
    Tool {
        name: "stats",
        description: "How much summa kept out of context.",
        effect: Effect::Reads,
        always_loaded: false,
        parameters: &[ALL_PROJECTS],
        run: read::stats,
    },
    Tool {
        name: "forget",
        description: "Erase one label or stored output in this project. The user must confirm.",
        effect: Effect::Erases,
        always_loaded: false,
        parameters: &[Parameter::optional("label", Text), Parameter::optional("doc_id", Number)],
        run: erase::forget,
    },
    Tool {
        name: "purge",
        description: "Erase summa's whole archive. Only the user can confirm.",
        effect: Effect::Erases,
        always_loaded: false,
        parameters: &[],
        run: erase::purge,
    },
    Tool {
        name: "lcm_find",
        description: "Search past and present conversations and their summaries. Without a query, lists conversations.",
        effect: Effect::Reads,
        always_loaded: false,
        parameters: &[
            Parameter::optional("query", Text),
            Parameter::optional("conversation", Text).hint("Only this code"),
            Parameter::optional("harness", Text).hint("Only this host"),
            Parameter::optional("file", Text).hint("Only those that edited or read it"),
            Parameter::optional("commit", Text),
            Parameter::optional("since", Text).hint("Such as 2026-03-01 or 7d"),
            Parameter::optional("until", Text),
            ALL_PROJECTS,
            LIMIT,
        ],
        run: conversation::find,
    },
    Tool {
        name: "lcm_outline",
        description: "A conversation's table of contents; node opens one entry.",
        effect: Effect::Reads,
        always_loaded: false,
        parameters: &[CONVERSATION, Parameter::optional("node", Text)],
        run: conversation::outline,
    },
    Tool {
        name: "lcm_read",
        description: "A conversation's records word for word, by record number.",
        effect: Effect::Reads,
        always_loaded: false,
        parameters: &[
            CONVERSATION,
            Parameter::required("from", Number),
            Parameter::optional("to", Number),
            Parameter::optional("char_offset", Number),
            MAX_CHARS,
        ],
        run: read::read_records,
    },
    Tool {
        name: "lcm_continue",
        description: "Carry on a task from another conversation or agent: returns its requests, state and last messages.",
        effect: Effect::Adds,
        always_loaded: true,
        parameters: &[
            Parameter::required("conversation", Text)
                .hint("A code like #6e94e, latest, or another agent's name for its latest"),
            MAX_CHARS,
        ],
        run: conversation::carry_on,
    },
    Tool {
        name: "lcm_summary_task",
        description: "List the batches that are due for a summary.",
        effect: Effect::Reads,
        always_loaded: false,
        parameters: &[CONVERSATION],
        run: conversation::summary_task,
    },
    Tool {
        name: "lcm_summary_submit",
        description: "Save the summary of a due batch. Can go beside other calls.",
        effect: Effect::Adds,
        // A summary is meant to be sent beside other calls. Searching for this tool first would cost a model request.
        always_loaded: true,
        parameters: &[
            CONVERSATION,
            Parameter::required("batch_id", Text),
            Parameter::required("summary", Text),
        ],
        run: conversation::submit_summary,
    },
];
