//! Stores an output and makes its preview, in the order that the invariants ask for: the text is durable
//! before a preview is handed out, and the saving is only handed to the caller, who counts it after printing.

use anyhow::Result;

use crate::archive::Archive;
use crate::archive::caller::Caller;
use crate::model::{DocId, Key, Origin, Usage, UsageKind};
use crate::platform;
use crate::text::chars;
use crate::text::preview::{Extent, Lookup, Preview, Request, Shape};
use crate::text::redact::{self, Secret};

const LABEL_CHARS: usize = 200;
/// A larger output is indexed in the background at once, so that the next search need not wait for it.
const INDEX_AT_ONCE_BYTES: usize = 1 << 20;

pub(in crate::archive) struct Output<'a> {
    pub caller: &'a Caller,
    pub tool: &'a str,
    /// The command, path or pattern, for the label.
    pub subject: &'a str,
    /// The host's id of the call.
    pub call: Option<&'a str>,
    pub text: &'a str,
    pub shape: Shape<'a>,
    pub extent: Extent,
    /// How many characters the model would get without summa. `None` outside a host, where nothing is saved.
    pub host_chars: Option<usize>,
    /// The most characters for the preview. `None` if the output is only to be stored.
    pub budget: Option<usize>,
    /// This text is appended to the finished preview, and counts toward the characters shown.
    pub ending: &'static str,
}

pub(in crate::archive) struct Kept {
    pub doc_id: DocId,
    pub secrets: Vec<Secret>,
    pub shortened: Option<Shortened>,
}

pub struct Shortened {
    pub preview: String,
    /// To be counted once the preview is printed.
    pub saving: Option<Usage>,
}

impl Output<'_> {
    pub fn request<'a>(&'a self, secrets: &'a [Secret], budget: usize) -> Request<'a> {
        let lookup = match self.caller.host {
            Some(_) => Lookup::Tools(self.caller.lookup_tools()),
            None => Lookup::Commands,
        };
        Request { text: self.text, secrets, budget, shape: self.shape, extent: self.extent, lookup }
    }
}

pub(super) fn usage(caller: &Caller, tool: &str, kind: UsageKind) -> Usage {
    Usage {
        project: caller.project.clone(),
        conversation: caller.conversation,
        host: caller.host_name().to_owned(),
        tool: tool.to_owned(),
        kind,
    }
}

impl Archive {
    /// Returns once the text is durable.
    pub(in crate::archive) fn keep_output(&self, output: &Output<'_>) -> Result<Kept> {
        let Output { caller, tool, text, .. } = *output;
        let secrets = self.redactor.secrets(text);
        let request = output.budget.map(|budget| output.request(&secrets, budget));
        let plan = || request.as_ref().and_then(Preview::plan);
        let store = |has_preview| self.store_output(output, &secrets, has_preview);
        // The host is waiting, so the preview is made while the text is stored and synced. On a fast disk the preview
        // takes longer, so it stays on this thread, where it need not wait for another to start and end.
        let (doc_id, preview) = if request.as_ref().is_some_and(Preview::is_certain) {
            platform::side_by_side(|| store(true), plan)
        } else {
            let preview = plan();
            (store(preview.is_some()), preview)
        };
        let doc_id = doc_id?;
        let shortened = preview.map(|preview| {
            let preview = preview.render(doc_id) + output.ending;
            let shown_chars = chars::count(&preview) as u64;
            let saving = output.host_chars.map(|host_chars| {
                usage(caller, tool, UsageKind::Shortened { host_chars: host_chars as u64, shown_chars })
            });
            Shortened { preview, saving }
        });
        Ok(Kept { doc_id, secrets, shortened })
    }

    fn store_output(&self, output: &Output<'_>, secrets: &[Secret], has_preview: bool) -> Result<DocId> {
        let Output { caller, tool, subject, text, .. } = *output;
        // Redacted before it is cut, since half a secret matches no rule.
        let label = chars::one_line(&format!("{tool} {}", self.redactor.text(subject)), LABEL_CHARS);
        let origin = Origin::Output {
            host: caller.host.map(|host| host.name().to_owned()),
            tool: tool.to_owned(),
            conversation: caller.conversation,
            call: output.call.map(Key::of),
            // Reading a `shortened` output later is subtracted from the savings, so the flag is set only if
            // the preview counts as a saving.
            shortened: has_preview && output.host_chars.is_some(),
        };
        let doc_id =
            self.append_document(&caller.project, &label, origin, output.call, &redact::mask(text, secrets))?;
        self.log.sync()?;
        if self.count_toward_expiry(text.len()) || text.len() > INDEX_AT_ONCE_BYTES {
            self.start_maintenance();
        }
        Ok(doc_id)
    }
}
