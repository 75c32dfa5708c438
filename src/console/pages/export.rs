//! Downloads, which are sent while they are being written.

use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result, anyhow, ensure};
use axum::body::Body;
use axum::response::Response;
use futures_util::{StreamExt, stream};
use maud::{Markup, html};
use tokio::sync::mpsc;

use crate::archive::Archive;
use crate::archive::export::{Extent, Format};
use crate::console::html::{Link, words};
use crate::console::jobs::Outcome;
use crate::console::reply;
use crate::console::request::Request;
use crate::text::chars::counted;

/// Each format's name, its file's extension, and its words in a menu.
const FORMATS: [(Format, &str, &str, &str); 3] = [
    (Format::Markdown, "markdown", "md", "Export as Markdown"),
    (Format::Raw, "raw", "jsonl", "Export the raw rows"),
    (Format::Bundle, "bundle", "summa", "Export as a bundle"),
];
const CHUNK_BYTES: usize = 256 << 10;

pub fn links(export: &Link) -> Markup {
    html! { @for (_, name, _, words) in FORMATS { a href=(export.clone().with("format", name)) { (words) } } }
}

/// Hands each write to the browser, and waits while the browser is behind.
struct Chunks(mpsc::Sender<Result<Vec<u8>>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.blocking_send(Ok(bytes.to_vec())).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn download(request: &Request) -> Result<Response> {
    let archive = request.archive()?;
    let chosen = FORMATS.into_iter().find(|(_, name, ..)| request.text("format") == Some(name));
    let (format, _, extension, _) = chosen.context("`format` must be markdown, raw or bundle")?;
    let conversation = request.text("code").map(|_| request.conversation(&archive.lookup()?)).transpose()?;
    if let Some(notice) = request.backlog_notice() {
        request.jobs().keep(Link::to("./"), Outcome::partial("The export may be incomplete.", vec![notice]));
    }
    let name =
        conversation.as_ref().map_or("export", |conversation| conversation.code.trim_start_matches('#'));
    let name = format!("summa-{name}.{extension}");
    let (project, since) = (request.text("project").map(str::to_owned), request.period()?.0);
    let extent = Extent { conversation: conversation.map(|conversation| conversation.id), project, since };

    let (sender, mut receiver) = mpsc::channel(2);
    let loading = request.loads().begin();
    std::thread::spawn(move || {
        let export =
            std::panic::AssertUnwindSafe(|| write(&archive, &extent, format, Chunks(sender.clone())));
        if let Err(error) = std::panic::catch_unwind(export).unwrap_or_else(|_| Err(anyhow!("it crashed"))) {
            // If this fails, the download was cancelled.
            let _ = sender.blocking_send(Err(error));
        }
        drop(loading);
    });
    // A failure within the first chunk can still be a page, and a short export has a known length.
    let first = receiver.blocking_recv().transpose()?.unwrap_or_default();
    let Some(second) = receiver.blocking_recv().transpose()? else {
        return Ok(reply::download(&name, first.into()));
    };
    let jobs = request.jobs().clone();
    // A later failure breaks the download off, so that it cannot pass for a whole one.
    let rest = stream::poll_fn(move |context| receiver.poll_recv(context)).inspect(move |chunk| {
        if let Err(error) = chunk {
            jobs.keep(Link::to("./"), Outcome::failed("The export broke off.", vec![words::error(error)]));
        }
    });
    Ok(reply::download(&name, Body::from_stream(stream::iter([Ok(first), Ok(second)]).chain(rest))))
}

fn write(archive: &Archive, extent: &Extent, format: Format, chunks: Chunks) -> Result<()> {
    let mut out = BufWriter::with_capacity(CHUNK_BYTES, chunks);
    let damaged = archive.export(extent, format, &mut out)?.damaged;
    ensure!(damaged == 0, "it has {}; `summa export` writes the rest", counted(damaged, "damaged record"));
    Ok(out.flush()?)
}
