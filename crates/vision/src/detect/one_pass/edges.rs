//! Boxes by their four edges, in cells.

use crate::Rect;
use crate::geometry::graph::Boxes;
use polycone_nn::onnx::Tensor;

/// No side of a box is shorter than this many cells.
const MIN_SIDE: f64 = 0.3;

/// Left, top, right and bottom. Edge `k` lies across axis `k % 2`.
pub fn edges(rect: Rect) -> [f64; 4] {
    [rect.x, rect.y, rect.x + rect.w, rect.y + rect.h]
}

/// For each edge, the side along which it moves.
pub fn extents(rect: Rect) -> [f64; 4] {
    [rect.w, rect.h, rect.w, rect.h]
}

/// The box with these edges, cut to a grid of `size`. It is never empty, even if they cross.
pub fn within(edges: [f64; 4], size: [usize; 2]) -> Rect {
    let [[x, w], [y, h]] = [0, 1].map(|axis| {
        let limit = size[axis] as f64;
        let start = edges[axis].clamp(0.0, limit);
        let end = edges[axis + 2].clamp(0.0, limit);
        let side = (end - start).max(MIN_SIDE);
        [((start + end - side) / 2.0).min(limit - side).max(0.0), side]
    });
    Rect { x, y, w, h }
}

/// The box with each edge moved by a share of its extent.
pub fn moved(rect: Rect, shares: [f64; 4], size: [usize; 2]) -> Rect {
    within(std::array::from_fn(|k| edges(rect)[k] + shares[k] * extents(rect)[k]), size)
}

/// The shares that move `from` to `to`.
pub fn move_between(from: Rect, to: Rect) -> [f64; 4] {
    std::array::from_fn(|k| (edges(to)[k] - edges(from)[k]) / extents(from)[k])
}

/// The box with its edges moved at random, by shares with this standard `deviation`.
pub fn jittered(rect: Rect, deviation: f64, size: [usize; 2], rng: &mut fastrand::Rng) -> Rect {
    // Three uniform draws add up to a bell with a deviation of a half.
    let shares = [(); 4].map(|()| 2.0 * deviation * (rng.f64() + rng.f64() + rng.f64() - 1.5));
    moved(rect, shares, size)
}

/// [`within`] for a row of edges for each box.
pub fn within_in_graph<'g>(edges: Tensor<'g>, size: Tensor<'g>) -> Boxes<'g> {
    let [start, end] = [0..2, 2..4].map(|pair| edges.slice(1, pair).relu().min(size));
    let sides = (end - start).max(MIN_SIDE);
    Boxes::new(((start + end - sides) / 2.0).min(size - sides).relu(), sides)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_leads_to_its_box() {
        let from = Rect::from([2.0, 1.0, 4.0, 2.0]);
        let to = Rect::from([1.0, 2.0, 7.0, 4.0]);
        assert_eq!(moved(from, move_between(from, to), [10, 10]), to);
    }

    #[test]
    fn any_edges_give_a_box_inside_the_grid() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..500 {
            let rect = within([(); 4].map(|()| 12.0 * rng.f64() - 4.0), [3, 1]);
            assert!(rect.shorter() >= MIN_SIDE && rect.clipped([3, 1]).area() > 0.999 * rect.area(), "{rect:?}");
        }
    }
}
