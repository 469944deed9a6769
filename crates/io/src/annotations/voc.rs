//! PASCAL VOC XML. Corners count from 1 and both ends are inside the box.

use super::entry::{Context, Entry};
use super::ignored;
use super::shapes::Shape;
use super::xml::{self, Xml, child_text, children, escaped};
use crate::error::At;
use crate::{Result, numerals};
use polycone_learn::columns::numerals::{LoneComma, Mark};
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

/// An object's turned boxes, as roLabelImg has them, or else its upright ones, or else its outlines.
fn boxes_of<'a, 'b>(object: Node<'a, 'b>) -> impl Iterator<Item = Node<'a, 'b>> {
    let kind = ["robndbox", "bndbox"].into_iter().find(|kind| children(object, kind).next().is_some());
    children(object, kind.unwrap_or("polygon"))
}

/// The names and values of an object's elements, and of the attributes that CVAT adds.
fn fields<'a>(object: Node<'a, '_>) -> impl Iterator<Item = (&'a str, &'a str)> {
    let attributes = children(object, "attributes").flat_map(|all| children(all, "attribute"));
    let attributes = attributes.filter_map(|own| child_text(own, "name").zip(child_text(own, "value")));
    object.children().filter_map(|child| Some((child.tag_name().name(), child.text()?))).chain(attributes)
}

/// Some tools write corners with the decimal comma of their locale; none groups thousands.
fn decimal_mark(xml: &Xml<'_>, path: &Path) -> Result<Mark> {
    let boxes = children(xml.root(), "object").flat_map(boxes_of);
    let corners = boxes.flat_map(|bounds| bounds.children().filter(|child| child.is_element()));
    numerals::decimal_mark(
        corners.filter_map(|corner| Some((xml.at(corner).line?, corner.text()?))),
        LoneComma::IsDecimal,
        path,
    )
}

/// One of the [boxes](boxes_of) of the object at `node`, which has this `number` in its file.
fn object(xml: &Xml<'_>, mark: Mark, number: usize, node: Node<'_, '_>, bounds: Node<'_, '_>) -> Result<Object> {
    let lacks = |what: &str| xml.at(node).error(format!("object {number} has no <{what}>"));
    let label = child_text(node, "name").ok_or_else(|| lacks("name"))?;
    let value = |name| {
        let value = child_text(bounds, name).ok_or_else(|| lacks(name))?;
        numerals::number(mark, value, name, xml.at(children(bounds, name).next().unwrap_or(bounds)))
    };
    let shape = if bounds.has_tag_name("robndbox") {
        let rect = Rect::around([value("cx")?, value("cy")?], value("w")?, value("h")?);
        Shape::turned_box(rect, value("angle")?.to_degrees(), rect.centre())
    } else if bounds.has_tag_name("polygon") {
        // The points are `<x1>`, `<y1>` and so on, or `<x>` and `<y>` in a `<pt>` each.
        let along = |axis: char| -> Result<Vec<f64>> {
            let nodes = bounds.descendants().filter(|own| own.tag_name().name().starts_with(axis));
            nodes.map(|own| numerals::number(mark, own.text().unwrap_or_default(), "a point", xml.at(own))).collect()
        };
        let pixels = Vec::from_iter(along('x')?.into_iter().zip(along('y')?).map(<[f64; 2]>::from));
        let [[left, top], [right, bottom]] = Rect::bounding(pixels.clone()).ok_or_else(|| lacks("bndbox"))?.corners();
        let middles = pixels.into_iter().map(|[x, y]| rect([x, y, x, y]).centre());
        Shape { rect: rect([left, top, right, bottom]), ..Shape::polygon(middles) }
    } else {
        // CVAT writes a box as it was before it was turned, and the degrees among its attributes.
        let degrees = fields(node).find(|(name, _)| *name == "rotation").and_then(|(_, own)| own.parse().ok());
        let rect = rect([value("xmin")?, value("ymin")?, value("xmax")?, value("ymax")?]);
        Shape::turned_box(rect, degrees.filter(|own: &f64| own.is_finite()).unwrap_or(0.0), rect.centre())
    };
    Ok(shape.into_object(Some(label.into())).ignored(ignored::is_flagged(fields(node), xml.at(node))?))
}

pub fn read(path: &Path, context: &Context<'_>) -> Result<Vec<Entry>> {
    let content = xml::read(path, context.monitor)?;
    let xml = Xml::parse(&content, path, "annotation")?;
    let names: Vec<&str> = ["filename", "path"].into_iter().filter_map(|name| child_text(xml.root(), name)).collect();
    let image = context.finder.beside_or_named(path, &names);
    let own_stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut entry = Entry::new(At::file(path), names.first().unwrap_or(&&*own_stem), image).named_after_file();
    let side = |name| child_text(children(xml.root(), "size").next()?, name)?.parse().ok();
    entry.size = side("width").zip(side("height")).map(Into::into);
    let mark = decimal_mark(&xml, path)?;
    for (number, node) in (1..).zip(children(xml.root(), "object")) {
        if boxes_of(node).next().is_none() {
            entry.refuse(xml.at(node).line, format!("object {number} has no <bndbox>"));
        }
        for bounds in boxes_of(node) {
            if let Some(object) = entry.attempt(object(&xml, mark, number, node, bounds))? {
                entry.add(object, xml.at(bounds).line, &format!("the box of object {number}"));
            }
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
