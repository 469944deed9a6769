//! What the XML formats share: decoding, a limit on nesting, and elements with their lines.

use crate::error::{At, ensure};
use crate::{Result, text};
use encoding_rs::Encoding;
use memchr::memmem;
use polycone_learn::Monitor;
use roxmltree::{Document, Node};
use std::path::Path;

const MAX_DEPTH: usize = 100;

/// The file's text. What it declares counts only if it is not UTF-8: dlib declares Latin-1 whatever it writes.
pub fn read(path: &Path, monitor: Monitor<'_>) -> Result<String> {
    let bytes = text::read_bytes(path)?;
    match declared_encoding(&bytes).filter(|_| std::str::from_utf8(&bytes).is_err()) {
        Some(declared) => Ok(text::decode_as(declared, &bytes, At::file(path))?.0),
        None => text::decode(&bytes, At::file(path), monitor),
    }
}

/// The one in `<?xml … encoding="…"?>`, unless that is a form of Unicode.
fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let declaration = &bytes[..memmem::find(bytes, b"?>")?];
    let attribute = &declaration[memmem::find(declaration, b"encoding")?..];
    let label = attribute.split(|byte| b"\"'".contains(byte)).nth(1)?;
    Encoding::for_label(label).filter(|encoding| encoding.output_encoding() != encoding_rs::UTF_8)
}

pub struct Xml<'a> {
    document: Document<'a>,
    path: &'a Path,
    /// The offset of every line's end.
    breaks: Vec<usize>,
}

impl<'a> Xml<'a> {
    /// Parses a document whose top element must be `root`.
    pub fn parse(text: &'a str, path: &'a Path, root: &str) -> Result<Self> {
        let mut depth = 0usize;
        for tag in text.split('<').skip(1).filter(|tag| !tag.starts_with(['?', '!'])) {
            let closed = tag
                .split_once('>')
                .is_some_and(|(inside, _)| inside.ends_with('/') && inside.matches(['"', '\'']).count() % 2 == 0);
            depth = if tag.starts_with('/') { depth.saturating_sub(1) } else { depth + usize::from(!closed) };
            ensure!(depth <= MAX_DEPTH, At::file(path), "its elements are nested more than {MAX_DEPTH} deep");
        }
        // Blank lines before the declaration are not XML, but editors leave them.
        let skipped = text.len() - text.trim_start().len();
        let above = text::line_of(text, skipped) - 1;
        let broken = |error: roxmltree::Error| {
            let line = if matches!(error, roxmltree::Error::UnexpectedEndOfStream | roxmltree::Error::UnclosedRootNode)
            {
                text.lines().count()
            } else {
                above + error.pos().row as usize
            };
            At::line(path, line.max(1)).error(format!("it is not well-formed XML: {error}"))
        };
        let document = Document::parse(&text[skipped..]).map_err(broken)?;
        let found = document.root_element().tag_name().name();
        ensure!(found.eq_ignore_ascii_case(root), At::file(path), "its top element is <{found}>, not <{root}>");
        Ok(Self {
            document,
            path,
            breaks: memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at.saturating_sub(skipped)).collect(),
        })
    }

    pub fn root(&self) -> Node<'_, 'a> {
        self.document.root_element()
    }

    pub fn at(&self, node: Node<'_, '_>) -> At<'a> {
        At::line(self.path, 1 + self.breaks.partition_point(|&end| end <= node.range().start))
    }

    /// An attribute that `node` must have.
    pub fn attribute<'b>(&self, node: Node<'b, '_>, name: &str) -> Result<&'b str> {
        node.attribute(name).ok_or_else(|| self.at(node).error(format!("<{}> has no {name}", node.tag_name().name())))
    }

    /// One that must be a number.
    pub fn number(&self, node: Node<'_, '_>, name: &str) -> Result<f64> {
        text::number(self.attribute(node, name)?, name, self.at(node))
    }
}

/// The elements called `name` directly under `node`.
pub fn children<'a, 'b>(node: Node<'a, 'b>, name: &'static str) -> impl Iterator<Item = Node<'a, 'b>> {
    node.children().filter(move |child| child.tag_name().name().eq_ignore_ascii_case(name))
}

/// The trimmed text of the first element called `name` directly under `node`, unless it is empty.
pub fn child_text<'a>(node: Node<'a, '_>, name: &'static str) -> Option<&'a str> {
    children(node, name)
        .next()?
        .children()
        .filter(Node::is_text)
        .find_map(|part| part.text().map(str::trim).filter(|text| !text.is_empty()))
}

/// `text` as it has to be written inside an element.
pub fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('\r', "&#13;")
        .replace(|letter: char| letter.is_control() && !"\t\n".contains(letter), "\u{fffd}")
}
