//! CVAT's XML: the shapes of each image or, for a video, tracks with a shape a frame.

use super::entry::{Categories, Context, Entry};
use super::finder::as_path;
use super::ignored;
use super::shapes::{self, Pieces, Shape, Skipped};
use super::xml::{self, Xml, child_text, children};
use crate::{Result, text};
use polycone_vision::{Object, Rect};
use roxmltree::Node;
use std::collections::BTreeMap;
use std::path::Path;

/// The subset of a task that was given none.
const NO_SUBSET: &str = "default";

/// A shape, and the element that has its label: itself, or its track.
#[derive(Clone, Copy)]
struct Element<'a> {
    node: Node<'a, 'a>,
    owner: Node<'a, 'a>,
}

struct Reader<'a> {
    xml: &'a Xml<'a>,
    path: &'a Path,
    context: &'a Context<'a>,
    categories: Categories,
    skipped: Skipped,
}

pub fn read(path: &Path, context: &Context<'_>) -> Result<Vec<Entry>> {
    let content = xml::read(path, context.monitor)?;
    let xml = Xml::parse(&content, path, "annotations")?;
    let labels = in_meta(&xml, "label").filter(|label| child_text(*label, "parent").is_none());
    let categories = (1..).zip(labels.filter_map(|label| child_text(label, "name").map(String::from))).collect();
    let mut reader = Reader { xml: &xml, path, context, categories, skipped: Skipped::default() };
    let mut entries = reader.images()?;
    entries.extend(reader.frames()?);
    reader.skipped.note(xml.at(xml.root()), context.monitor);
    Ok(entries)
}

/// The elements called `name` in the description of the task.
fn in_meta<'a>(xml: &'a Xml<'a>, name: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    children(xml.root(), "meta").flat_map(|meta| meta.descendants()).filter(move |node| node.has_tag_name(name))
}

impl<'a> Reader<'a> {
    fn images(&mut self) -> Result<Vec<Entry>> {
        let xml = self.xml;
        let image = |node: Node<'a, 'a>| {
            let shapes = node.children().filter(Node::is_element).map(|node| Element { node, owner: node });
            let mut entry = self.entry(node, xml.attribute(node, "name")?, shapes)?;
            entry.size = xml.number(node, "width").ok().zip(xml.number(node, "height").ok()).map(Into::into);
            Ok(entry)
        };
        children(xml.root(), "image").map(image).collect()
    }

    /// The frames that some track passes through, under the names that CVAT saves them by.
    fn frames(&mut self) -> Result<Vec<Entry>> {
        let xml = self.xml;
        let mut frames = BTreeMap::<_, Vec<Element<'a>>>::new();
        for owner in children(xml.root(), "track") {
            for node in owner.children().filter(Node::is_element) {
                let frame = xml.number(node, "frame")? as u64;
                frames.entry((owner.attribute("subset"), frame)).or_default().push(Element { node, owner });
            }
        }
        let side = |name| child_text(in_meta(xml, "original_size").next()?, name)?.parse().ok();
        let size = side("width").zip(side("height")).map(Into::into);
        let frame = |((_, frame), shapes): ((_, u64), Vec<Element<'a>>)| {
            let mut entry = self.entry(shapes[0].owner, &format!("frame_{frame:06}.png"), shapes.into_iter())?;
            entry.size = size;
            Ok(entry)
        };
        frames.into_iter().map(frame).collect()
    }

    fn entry(&mut self, node: Node<'a, 'a>, name: &str, shapes: impl Iterator<Item = Element<'a>>) -> Result<Entry> {
        let (xml, finder) = (self.xml, &self.context.finder);
        let subset = node.attribute("subset");
        let in_subset = subset.and_then(|own| finder.under_whole_name(self.path, &Path::new(own).join(as_path(name))));
        let mut entry = Entry::new(xml.at(node), name, in_subset.or_else(|| finder.named(self.path, name)));
        entry.split = subset.filter(|subset| !["", NO_SUBSET].contains(subset)).map(|own| own.replace(' ', "-"));
        entry.categories = Some(self.categories.clone());

        let mut pieces = Pieces::default();
        for Element { node, owner } in shapes {
            let at = xml.at(node);
            if text::flag(node.attribute("outside"), "outside", at)? {
                continue;
            }
            let kind = node.tag_name().name();
            let Some(object) = entry.attempt(self.object(Element { node, owner }))? else { continue };
            let Some(object) = object else {
                self.skipped.add(kind, at.line);
                continue;
            };
            // Boxes are grouped because they belong together, and outlines because they are pieces of one thing.
            let group = owner.attribute("group_id").filter(|&group| group != "0" && kind != "box");
            pieces.add(at.line.unwrap_or_default(), object, group.map(String::from));
        }
        for (line, object) in pieces.objects {
            entry.add(object, Some(line), "the shape");
        }
        Ok(entry)
    }

    /// `None` for a shape without an area.
    fn object(&self, Element { node, owner }: Element<'a>) -> Result<Option<Object>> {
        let Some(shape) = self.shape(node)? else { return Ok(None) };
        let attributes = children(node, "attribute").chain(children(owner, "attribute"));
        let attributes = attributes.filter_map(|attribute| attribute.attribute("name").zip(attribute.text()));
        let is_ignored = ignored::is_flagged(attributes, self.xml.at(node))?;
        Ok(Some(shape.into_object(Some(self.xml.attribute(owner, "label")?.into())).ignored(is_ignored)))
    }

    /// `None` for a shape without an area.
    fn shape(&self, node: Node<'a, 'a>) -> Result<Option<Shape>> {
        let number = |name| self.xml.number(node, name);
        let degrees = if node.has_attribute("rotation") { number("rotation")? } else { 0.0 };
        Ok(Some(match node.tag_name().name() {
            "box" => {
                let rect = shapes::from_corners([number("xtl")?, number("ytl")?, number("xbr")?, number("ybr")?]);
                Shape::turned_box(shapes::rounded(rect), degrees, rect.centre())
            }
            "ellipse" => Shape::ellipse([number("cx")?, number("cy")?], [number("rx")?, number("ry")?], degrees),
            "mask" => {
                let rect = Rect::from([number("left")?, number("top")?, number("width")?, number("height")?]);
                let Some(runs) = node.attribute("rle") else { return Ok(Some(rect.into())) };
                let runs: Option<Vec<u64>> = runs.split(',').map(|run| run.trim().parse().ok()).collect();
                let [corner, size] =
                    [[rect.x, rect.y], [rect.w, rect.h]].map(|pair| pair.map(|pixels| pixels as usize));
                let mask = runs.and_then(|runs| Shape::of_row_runs(corner, size, &runs));
                let mask =
                    mask.ok_or_else(|| self.xml.at(node).error("the mask's rle is damaged, or exceeds its size"))?;
                Shape { rect, ..mask }
            }
            "polygon" => {
                let words = self.xml.attribute(node, "points")?.split([',', ';']);
                let values = words.map(|word| text::number(word, "a point", self.xml.at(node)));
                Shape::polygon(values.collect::<Result<Vec<f64>>>()?.as_chunks().0.iter().copied())
            }
            _ => return Ok(None),
        }))
    }
}
