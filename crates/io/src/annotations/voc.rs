//! PASCAL VOC XML. Corners count from 1 and both ends are inside the box.

use super::entry::{Context, Entry};
use super::shapes;
use super::xml::{self, Xml, child_text, children, escaped};
use crate::error::{At, ensure};
use crate::numerals::{LoneComma, Mark};
use crate::{Result, text};
use polycone_vision::{Object, Photo, Rect};
use roxmltree::Node;
use std::fmt::Write;
use std::path::Path;

/// The box with these corners, as VOC counts them.
pub fn rect([xmin, ymin, xmax, ymax]: [f64; 4]) -> Rect {
    Rect { x: xmin - 1.0, y: ymin - 1.0, w: xmax - xmin + 1.0, h: ymax - ymin + 1.0 }
}

/// The reverse of [`rect`].
pub fn corners(Rect { x, y, w, h }: Rect) -> [f64; 4] {
    [x + 1.0, y + 1.0, x + w, y + h].map(|value| (value * 1e9).round() / 1e9)
}

/// An object's upright boxes, and those that roLabelImg has turned.
fn boxes_of<'a, 'b>(object: Node<'a, 'b>) -> impl Iterator<Item = Node<'a, 'b>> {
    let has_turned = children(object, "robndbox").next().is_some();
    children(object, if has_turned { "robndbox" } else { "bndbox" })
}

/// CVAT writes a box as it was before it was turned, and the degrees among its attributes.
fn rotation<'a>(object: Node<'a, '_>) -> Option<&'a str> {
    let mut attributes = children(object, "attributes").flat_map(|all| children(all, "attribute"));
    child_text(attributes.find(|attribute| child_text(*attribute, "name") == Some("rotation"))?, "value")
}

/// Some tools write corners with the decimal comma of their locale; none groups thousands.
fn decimal_mark(xml: &Xml<'_>, path: &Path) -> Result<Mark> {
    let boxes = children(xml.root(), "object").flat_map(boxes_of);
    let corners = boxes.flat_map(|bounds| bounds.children().filter(|child| child.is_element()));
    Mark::of(corners.filter_map(|corner| Some((xml.at(corner).line?, corner.text()?))), LoneComma::IsDecimal, path)
}

pub fn read(path: &Path, context: &Context<'_>) -> Result<Vec<Entry>> {
    let content = xml::read(path, context.monitor)?;
    let xml = Xml::parse(&content, path, "annotation")?;
    let name = child_text(xml.root(), "filename");
    let image = context.finder.beside(path).or_else(|| {
        [name, child_text(xml.root(), "path")].into_iter().find_map(|name| context.finder.named(path, name?))
    });
    let own_stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut entry = Entry::new(At::file(path), name.unwrap_or(&own_stem), image).named_after_file();
    let side = |name| child_text(children(xml.root(), "size").next()?, name)?.parse().ok();
    entry.size = side("width").zip(side("height")).map(Into::into);
    let mark = decimal_mark(&xml, path)?;
    for (number, node) in (1..).zip(children(xml.root(), "object")) {
        let lacks = |what: &str| xml.at(node).error(format!("object {number} has no <{what}>"));
        let label = child_text(node, "name").ok_or_else(|| lacks("name"))?;
        ensure!(boxes_of(node).next().is_some(), xml.at(node), "object {number} has no <bndbox>");
        let is_difficult = text::flag(child_text(node, "difficult"), "difficult", xml.at(node))?;
        let degrees = rotation(node).and_then(|degrees| degrees.parse().ok()).filter(|own: &f64| own.is_finite());
        for bounds in boxes_of(node) {
            let value = |name| {
                let value = child_text(bounds, name).ok_or_else(|| lacks(name))?;
                mark.number(value, name, xml.at(children(bounds, name).next().unwrap_or(bounds)))
            };
            let (rect, degrees) = if bounds.has_tag_name("robndbox") {
                (Rect::around([value("cx")?, value("cy")?], value("w")?, value("h")?), value("angle")?.to_degrees())
            } else {
                (rect([value("xmin")?, value("ymin")?, value("xmax")?, value("ymax")?]), degrees.unwrap_or(0.0))
            };
            let object = Object::new(Some(label.into()), shapes::turned(rect, degrees, rect.centre()));
            entry.add(object.ignored(is_difficult), xml.at(bounds).line, &format!("the box of object {number}"));
        }
    }
    Ok(vec![entry])
}

/// The annotation of a photo whose image is called `file`.
pub fn to_xml(photo: &Photo, file: &str) -> String {
    let [width, height] = photo.size;
    let mut xml = format!("<annotation>\n  <filename>{}</filename>\n", escaped(file));
    let _ = writeln!(xml, "  <size><width>{width}</width><height>{height}</height><depth>3</depth></size>");
    for object in &photo.objects {
        let [xmin, ymin, xmax, ymax] = corners(object.rect);
        let name = escaped(object.class());
        let difficult = u8::from(object.ignore);
        let _ = writeln!(xml, "  <object>\n    <name>{name}</name>\n    <difficult>{difficult}</difficult>");
        let _ = writeln!(
            xml,
            "    <bndbox><xmin>{xmin}</xmin><ymin>{ymin}</ymin><xmax>{xmax}</xmax><ymax>{ymax}</ymax></bndbox>\n  </object>"
        );
    }
    xml + "</annotation>\n"
}
