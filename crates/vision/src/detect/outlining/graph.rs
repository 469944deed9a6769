//! Outlining in a graph.

use super::rule::{GraphRule, Mixture, Rule};
use super::{Outliner, head};
use crate::Result;
use crate::geometry::graph::{Boxes, CLASS, HIT, SCORE};
use crate::masks::patch;
use polycone_nn::onnx::Tensor;

/// The logits along each side of a box, in an exported mask.
pub const EXPORTED_SIDE: usize = 64;
const HEAD_LOGITS: usize = head::SIDE * head::SIDE;

impl Outliner {
    /// [`Outliner::apply`] for each engine's hits and cells, where classes are positions among the `names`. If masks are
    /// wanted, each hit is followed by the logits on its box.
    pub(in crate::detect) fn apply_in_graph<'g>(
        &self,
        image: Tensor<'g>,
        sighted: &[(Boxes<'g>, Option<Tensor<'g>>)],
        names: &[&str],
        wants_masks: bool,
        overlap: f64,
    ) -> Result<Boxes<'g>> {
        let (graph, size) = (image.graph, image.grid_size());
        let one = graph.list(&[1.0]);
        let rules = Vec::from_iter(
            names
                .iter()
                .map(|&name| self.rules.get(name).map_or(Rule::staying(Mixture::default()), |&own| own).to_row()),
        );
        let rules = graph.array(&[names.len(), rules[0].len()], rules.as_flattened());
        let rule_of = |hits: Boxes<'g>| GraphRule(rules.gather(0, hits.0.entry(CLASS).reshape(&[-1]).int()));

        let with_logits = |(&(hits, cells), head): (&(Boxes<'g>, Option<Tensor<'g>>), &Option<head::MaskHead>)| {
            let of_hit = |row| {
                let logits = match head.as_ref().zip(cells) {
                    Some((head, cells)) => head.logits_in_graph(image, cells, Boxes(row)).reshape(&[1, -1]),
                    None => graph.list(&[0.0]).expand(graph.positions([1, HEAD_LOGITS])),
                };
                Tensor::concat(1, &[row, logits])
            };
            graph.in_scope("mask_head", || hits.0.in_chunks(one, HIT + HEAD_LOGITS, of_hit))
        };
        let all = Boxes(Tensor::concat(0, &Vec::from_iter(sighted.iter().zip(&self.heads).map(with_logits))));

        let width = HIT + usize::from(wants_masks) * EXPORTED_SIDE * EXPORTED_SIDE;
        let finish = |hit: Boxes<'g>, of_sam: Option<Tensor<'g>>| {
            let (rule, region) = (rule_of(hit), patch::region_in_graph(hit, size));
            let of_head = hit.0.slice(1, HIT as i64..i64::MAX).to_grid(graph.pair([head::SIDE as f64; 2]));
            let of_head = patch::sampled_in_graph(of_head, Boxes::new(size * 0.0, of_head.grid_size()), patch::SIDE);
            let logits =
                of_sam.map_or(of_head, |of_sam| of_head + (of_sam - of_head) * rule.sam_share()) + rule.shift();
            let edges = rule.followed(hit, patch::bounds_in_graph(logits, region, hit));
            let [low, high] = [0..2, 2..4].map(|pair| edges.slice(1, pair).clamp(0.0, size));
            let rect = Boxes::new(low, high - low);
            let mut row = vec![rect.0, hit.0.slice(1, SCORE..HIT as i64)];
            if wants_masks {
                let in_logits = patch::in_frame_in_graph(rect, region, logits.grid_size());
                row.push(patch::sampled_in_graph(logits, in_logits, EXPORTED_SIDE).reshape(&[1, -1]));
            }
            Tensor::concat(1, &row)
        };
        // Where shapes are fixed, any SAM outlines every box, and a rule may give that no share.
        let shares = rule_of(all).sam_share();
        let is_for_sam =
            if graph.is_fixed() { shares.filled_with(self.sam.is_some().into()) } else { shares }.above(0.0);
        let mut parts = vec![all.0.keep(is_for_sam.negated()).in_chunks(one, width, |row| finish(Boxes(row), None))];
        if let Some(sam) = &self.sam {
            parts.push(sam.with_patches_in_graph(image, Boxes(all.0.keep(is_for_sam)), width, |hit, logits| {
                finish(hit, Some(logits))
            })?);
        }
        let found = Boxes(Tensor::concat(0, &parts));
        let Some(overlap) = self.same_object(overlap) else { return Ok(found) };
        // Each class is moved to a place of its own.
        let apart = Boxes::new(found.low() + found.0.entry(CLASS) * (size.largest(0) + 1.0), found.size());
        let marked = Boxes(Tensor::concat(1, &[apart.0, found.0.entry(0).filled_with(1.0), found.0]));
        let kept = marked.nms(found.0.entry(SCORE), overlap, found.0.length(0)).further();
        Ok(Boxes(kept.slice(1, 1..i64::MAX)).keep_hits(kept.entry(0).above(0.0)))
    }
}
