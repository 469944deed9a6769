//! dlib's imglab XML: every image in one file, with boxes that count from 0 and optional parts.

use super::entry::{Context, Entry};
use super::ignored;
use super::xml::{self, Xml, child_text, children};
use crate::Result;
use polycone_vision::Object;
use roxmltree::Node;
use std::path::Path;

pub fn read(path: &Path, context: &Context<'_>) -> Result<Vec<Entry>> {
    let content = xml::read(path, context.monitor)?;
    let xml = Xml::parse(&content, path, "dataset")?;
    let number = |node: Node<'_, '_>, name: &str| xml.number(node, name);
    let object = |node: Node<'_, '_>| {
        let rect = [number(node, "left")?, number(node, "top")?, number(node, "width")?, number(node, "height")?];
        let is_ignored = ignored::is_flagged(node.attributes().map(|own| (own.name(), own.value())), xml.at(node))?;
        let mut object = Object::new(child_text(node, "label").map(String::from), rect).ignored(is_ignored);
        let part = |part| Ok((xml.attribute(part, "name")?.into(), [number(part, "x")?, number(part, "y")?]));
        object.parts = children(node, "part").map(part).collect::<Result<_>>()?;
        Ok(object)
    };
    let image = |node: Node<'_, '_>| {
        let name = xml.attribute(node, "file")?;
        let mut entry = Entry::new(xml.at(node), name, context.finder.named(path, name));
        entry.size = number(node, "width").ok().zip(number(node, "height").ok()).map(Into::into);
        for node in children(node, "box") {
            if let Some(object) = entry.attempt(object(node))? {
                entry.add(object, xml.at(node).line, "the box");
            }
        }
        Ok(entry)
    };
    children(xml.root(), "images").flat_map(|images| children(images, "image")).map(image).collect()
}
