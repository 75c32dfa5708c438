//! Rewrites what a PDF's pages draw into the part of the language that the parser reads rightly.
//!
//! Left alone, it runs a picture's pixels as commands, skips the text of the operators `'` and `"`, and takes the
//! font `F1` of an embedded form for the page's own `F1`.

use std::panic::{AssertUnwindSafe, catch_unwind};

use pdf_extract::content::{Content, Operation};
use pdf_extract::{Dictionary, Document, Object, ObjectId, Stream};

/// The operators that show or place text. The parser can only fail on the others, such as on a rare colour space.
const KEPT: [&str; 18] = [
    "BT", "ET", "Tj", "TJ", "Tf", "Tc", "Tw", "Tz", "TL", "Ts", "Tm", "Td", "TD", "T*", "cm", "q", "Q", "Do",
];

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
        let read = catch_unwind(AssertUnwindSafe(|| document.get_page_content(page).ok()));
        let Some(plain) = read.ok().flatten().and_then(|content| text_only(&content, b"")) else { continue };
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
    let content = catch_unwind(AssertUnwindSafe(|| form.decompressed_content().ok())).ok()?;
    Some(Stream::new(dictionary, text_only(content.as_ref().unwrap_or(&form.content), &prefix)?))
}

fn text_only(content: &[u8], font_prefix: &[u8]) -> Option<Vec<u8>> {
    let mut operations = Vec::new();
    for mut operation in catch_unwind(|| Content::decode(content).ok()).ok()??.operations {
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
        if KEPT.contains(&operation.operator.as_str()) {
            operations.push(operation);
        }
    }
    Content { operations }.encode().ok()
}
