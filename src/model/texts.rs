//! Lists the strings in a record's [`Meta`], so that masking and searching cover the same ones.

use super::{Fact, Meta, Origin, ProjectLink, SessionEvent, Stub};

/// The texts that can come from the user or the agent.
#[derive(Default)]
pub struct Texts<'a> {
    /// Free text, which is masked before it is stored.
    pub words: Vec<&'a mut String>,
    /// Identifiers, such as projects and sessions. They are stored unmasked, because lookups use them.
    pub names: Vec<&'a mut String>,
}

impl Meta {
    pub fn texts(&mut self) -> Texts<'_> {
        let (words, names) = match self {
            Self::Document(document) | Self::Stub(Stub::Dropped(document, _)) => {
                let (mut words, mut names) = (vec![&mut document.label], vec![&mut document.project]);
                match &mut document.origin {
                    Origin::Output { tool, .. } => names.push(tool),
                    Origin::File { path, folder_label, .. } => {
                        words.extend(folder_label.iter_mut().chain([path]))
                    }
                    Origin::Text => {}
                }
                (words, names)
            }
            Self::Summary(summary) => (vec![], summary.model.iter_mut().collect()),
            Self::Fact(fact) => return fact.texts(),
            Self::Row(_)
            | Self::Tombstone(_)
            | Self::ErasureDone(_)
            | Self::Stub(Stub::Erased | Stub::ErasedRow(_) | Stub::SkippedRow(_) | Stub::WithheldRow(_)) => {
                (vec![], vec![])
            }
        };
        Texts { words, names }
    }
}

impl Fact {
    fn texts(&mut self) -> Texts<'_> {
        let (words, names) = match self {
            Self::Opened(opened) => {
                let names = [&mut opened.session, &mut opened.project, &mut opened.folder];
                (vec![], opened.subagent.iter_mut().chain(names).collect())
            }
            Self::Renamed { title, .. } => (vec![title], vec![]),
            Self::Usage(usage) => (vec![], vec![&mut usage.project, &mut usage.tool]),
            Self::Event { event, .. } => match event {
                SessionEvent::FileEdited(text)
                | SessionEvent::FileCreated(text)
                | SessionEvent::Passed(text) => (vec![text], vec![]),
                SessionEvent::Tasks(tasks) => {
                    tasks.iter_mut().map(|task| (&mut task.subject, &mut task.id)).unzip()
                }
                SessionEvent::Task(task) => (vec![&mut task.subject], vec![&mut task.id]),
                SessionEvent::Error { command, line } => (vec![command, line], vec![]),
            },
            Self::Project(ProjectLink::Repository { project, .. }) => (vec![], vec![project]),
            Self::Project(ProjectLink::Moved { from, to }) => (vec![], vec![from, to]),
            Self::Continued { .. } | Self::Folded(_) | Self::Forgotten(_) => (vec![], vec![]),
        };
        Texts { words, names }
    }
}
