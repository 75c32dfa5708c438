//! Rewrites what a PDF's pages draw into the part of the language that the parser reads rightly.
//!
//! Left alone, it runs a picture's pixels as commands, skips the text of the operators `'` and `"`, and takes the
//! font `F1` of an embedded form for the page's own `F1`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::content::{Content, Operation};
use pdf_extract::{Dictionary, Document, Object, ObjectId, Stream};

use super::pdf_syntax;

/// The operators that show or place text. The parser can only fail on the others, such as on a rare colour space.
const KEPT: [&str; 20] = [
    "BT", "ET", "Tj", "TJ", "'", "\"", "Tf", "Tc", "Tw", "Tz", "TL", "Ts", "Tm", "Td", "TD", "T*", "cm", "q",
    "Q", "Do",
];
/// Stands in for whatever could not be read. It fills a shape, which the parser reports and no kept operator does.
const GAP: &str = "f";
/// How far apart forms are moved on the page, in points. It is more than the height of any line.
const FORM_DISTANCE: i64 = 1000;

pub fn simplify(document: &mut Document) {
    for id in Vec::from_iter(document.objects.keys().copied()) {
        let Some(Object::Stream(stream)) = document.objects.get(&id) else { continue };
        let plain = match stream.dict.get_deref(b"Subtype", document).and_then(Object::as_name) {
            Ok(b"Image") => Some(Stream::new(Dictionary::new(), Vec::new())),
            Ok(b"Form") => plain_form(document, id, stream),
            _ => None,
        };
        document.objects.extend(plain.map(|plain| (id, plain.into())));
    }
    for page in document.get_pages().into_values() {
        let streams = document.get_page_contents(page).into_iter();
        let streams = streams.filter_map(|id| document.get_object(id).and_then(Object::as_stream).ok());
        let Some(plain) = text_only(streams, b"") else { continue };
        let plain = document.add_object(Stream::new(Dictionary::new(), plain));
        if let Ok(page) = document.get_dictionary_mut(page) {
            page.set("Contents", plain);
        }
    }
}

/// The form, with names for its fonts that no other form has.
fn plain_form(document: &Document, id: ObjectId, form: &Stream) -> Option<Stream> {
    let inner = |outer: &Dictionary, key| outer.get_deref(key, document).ok()?.as_dict().ok().cloned();
    let (mut dictionary, mut prefix) = (Dictionary::new(), Vec::new());
    if let Some(mut resources) = inner(&form.dict, b"Resources") {
        prefix = format!("form{}.", id.0).into_bytes();
        // The old names stay, for the forms inside that have no fonts of their own.
        let mut fonts = inner(&resources, b"Font").unwrap_or_default();
        for (name, font) in fonts.clone() {
            fonts.set([&prefix[..], &name].concat(), font);
        }
        resources.set("Font", fonts);
        dictionary.set("Resources", resources);
    }
    // The parser forgets where a form is drawn. Moving each far from the others keeps their words from joining.
    let place = format!("1 0 0 1 0 {} cm\n", FORM_DISTANCE * i64::from(id.0));
    Some(Stream::new(dictionary, [place.into_bytes(), text_only([form], &prefix)?].concat()))
}

fn text_only<'a>(streams: impl IntoIterator<Item = &'a Stream>, font_prefix: &[u8]) -> Option<Vec<u8>> {
    let (mut content, mut operations) = (Vec::new(), Vec::new());
    for stream in streams {
        match catch_unwind(AssertUnwindSafe(|| stream.decompressed_content())) {
            Ok(Ok(part)) => content.extend(part.into_iter().chain(*b"\n")),
            _ => operations.push(Operation::new(GAP, Vec::new())),
        }
    }
    let is_kept = |operator: &[u8]| KEPT.iter().any(|kept| kept.as_bytes() == operator);
    for cut in pdf_syntax::operations(&content)
        .filter(|cut| cut.as_ref().is_none_or(|(operator, _)| is_kept(operator)))
    {
        let parsed = cut.and_then(|(_, source)| Content::decode(&source).ok()?.operations.pop());
        let mut operation = parsed.unwrap_or_else(|| Operation::new(GAP, Vec::new()));
        match (operation.operator.as_str(), operation.operands.as_mut_slice()) {
            ("'" | "\"", [spacings @ .., text]) => {
                let spaced = ["Tw", "Tc"].into_iter().zip(spacings);
                operations.extend(spaced.map(|(name, value)| Operation::new(name, vec![value.clone()])));
                operations.push(Operation::new("T*", Vec::new()));
                operation = Operation::new("Tj", vec![text.clone()]);
            }
            ("Tf", [Object::Name(font), ..]) => *font = [font_prefix, font].concat(),
            _ => {}
        }
        operations.push(operation);
    }
    Content { operations }.encode().ok()
}
