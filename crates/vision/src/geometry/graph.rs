//! Boxes in a graph. Where its shapes are fixed, a box that is dropped keeps its row, and is marked by its further values.

use polycone_nn::onnx::Tensor;

/// The values of a scored box: its x, y, width and height, its score, and the position of its class.
pub const HIT: usize = 6;
pub const SCORE: i64 = 4;
pub const CLASS: i64 = 5;
/// The score of a hit that has been dropped, where shapes are fixed.
pub const UNUSED: f32 = -1e4;

/// Where shapes are fixed, suppression looks at no more than so many boxes, or twice those that it may keep.
const MAX_COMPARED: f32 = 400.0;
/// It takes so many rounds, each of which settles one more link of a chain of boxes that suppress each other.
const ROUNDS: usize = 6;

/// A tensor whose last axis starts with x, y, width and height. Further values go along with their box.
#[derive(Clone, Copy)]
pub struct Boxes<'g>(pub Tensor<'g>);

/// The product of each pair along the last axis.
pub fn area(sides: Tensor<'_>) -> Tensor<'_> {
    sides.entry(0) * sides.entry(1)
}

impl<'g> Boxes<'g> {
    pub fn new(low: Tensor<'g>, size: Tensor<'g>) -> Self {
        Self(Tensor::concat(-1, &[low, size]))
    }

    /// `size` may be one pair for all.
    pub fn around(centre: Tensor<'g>, size: Tensor<'g>) -> Self {
        Self::new(centre - size / 2.0, size.expand(centre.shape()))
    }

    /// The left and the top.
    pub fn low(self) -> Tensor<'g> {
        self.0.slice(-1, 0..2)
    }

    pub fn size(self) -> Tensor<'g> {
        self.0.slice(-1, 2..4)
    }

    /// The right and the bottom.
    pub fn high(self) -> Tensor<'g> {
        self.low() + self.size()
    }

    /// Without any further values.
    pub fn bare(self) -> Tensor<'g> {
        self.0.slice(-1, 0..4)
    }

    /// Those values alone.
    pub fn further(self) -> Tensor<'g> {
        self.0.slice(-1, 4..i64::MAX)
    }

    pub fn edges(self) -> Tensor<'g> {
        Tensor::concat(-1, &[self.low(), self.high()])
    }

    /// For each edge, the side along which it moves.
    pub fn extents(self) -> Tensor<'g> {
        Tensor::concat(-1, &[self.size(); 2])
    }

    pub fn shorter(self) -> Tensor<'g> {
        self.size().smallest(-1)
    }

    pub fn area(self) -> Tensor<'g> {
        area(self.size())
    }

    /// Those for which the column `is_kept` holds. Where shapes are fixed, the others' further values become 0.
    pub fn keep(self, is_kept: Tensor<'g>) -> Self {
        match self.0.graph.is_fixed() {
            false => Self(self.0.keep(is_kept)),
            true if is_kept.known().is_some_and(|marks| !marks.contains(&0.0)) => self,
            true => Self(Tensor::concat(1, &[self.bare(), self.further() * is_kept.float()])),
        }
    }

    /// The same for hits, whose scores may be negative. Where shapes are fixed, the others score [`UNUSED`].
    pub fn keep_hits(self, is_kept: Tensor<'g>) -> Self {
        if !self.0.graph.is_fixed() {
            return self.keep(is_kept);
        }
        let scores = is_kept.select(self.0.entry(SCORE), self.0.entry(SCORE).filled_with(UNUSED));
        Self(Tensor::concat(1, &[self.bare(), scores, self.0.slice(1, CLASS..i64::MAX)]))
    }

    /// A column that holds for the hits that have not been dropped.
    pub fn is_used(self) -> Tensor<'g> {
        self.0.entry(SCORE).above(UNUSED / 2.0)
    }

    /// Where shapes are fixed, only the first `count` by falling `scores`, if there are so many.
    pub fn limited(self, scores: Tensor<'g>, count: Tensor<'g>) -> Self {
        if self.0.graph.is_fixed() { self.best(scores, count.min(self.0.length(0))) } else { self }
    }

    /// The first `count` by falling `scores`.
    pub fn best(self, scores: Tensor<'g>, count: Tensor<'g>) -> Self {
        Self(self.0.gather(0, scores.highest_first(count)))
    }

    /// Hits by falling score.
    pub fn sorted(self) -> Self {
        self.best(self.0.entry(SCORE), self.0.length(0))
    }

    /// For each of these a row, with the area that it shares with each of the `others`.
    pub fn shared(self, others: Self) -> Tensor<'g> {
        let along = |axis: i64| {
            let end = self.high().entry(axis).min(others.high().entry(axis).flipped());
            (end - self.low().entry(axis).max(others.low().entry(axis).flipped())).relu()
        };
        along(0) * along(1)
    }

    /// Laid out likewise.
    pub fn iou(self, others: Self) -> Tensor<'g> {
        let shared = self.shared(others);
        shared / (self.area() + others.area().flipped() - shared).max(f32::MIN_POSITIVE)
    }

    /// The share of the smaller of each two that lies inside the other.
    pub fn containment(self, others: Self) -> Tensor<'g> {
        self.shared(others) / self.area().min(others.area().flipped()).max(f32::MIN_POSITIVE)
    }

    /// For boxes by falling score, a row with 1 for each that greedy NMS keeps. Each row of `suppresses` has a 1 for the boxes
    /// that its own would suppress. This is Cluster-NMS (Zheng and others, 2021).
    pub fn survivors(self, suppresses: Tensor<'g>) -> Tensor<'g> {
        let rivals = suppresses * self.earlier().flipped();
        let all = self.0.entry(0).flipped().filled_with(1.0);
        (0..ROUNDS).fold(all, |kept, _| (1.0 - kept.matmul(rivals)).relu())
    }

    fn fixed_nms(self, scores: Tensor<'g>, overlap: f64, max_count: Tensor<'g>) -> Self {
        let sorted = self.limited(scores, (max_count * 2.0).max(MAX_COMPARED));
        let (count, areas) = (sorted.0.length(0), sorted.area() * (overlap / (1.0 + overlap)));
        let is_kept = sorted.survivors((sorted.shared(sorted) - areas).above(areas.flipped()).float()).reshape(&[-1]);
        let order = (is_kept * count - count.range()).highest_first(max_count.min(count));
        let is_kept = is_kept.gather(0, order);
        Self(sorted.0.gather(0, (order.float() * is_kept).int())).keep(is_kept.unsqueeze(&[1]).above(0.0))
    }

    /// Greedy NMS by falling `scores`: up to `max_count` boxes whose IoU with no kept one is above `overlap`. Where shapes are
    /// fixed, the spare rows have the first box, with further values of 0.
    pub fn nms(self, scores: Tensor<'g>, overlap: f64, max_count: Tensor<'g>) -> Self {
        if self.0.graph.is_fixed() {
            return self.fixed_nms(scores, overlap, max_count);
        }
        let [overlap, min_score] = [overlap as f32, f32::MIN].map(|limit| self.0.graph.list(&[limit]));
        let inputs = [scores.reshape(&[-1]).unsqueeze(&[0, 1]), max_count.int(), overlap, min_score];
        let kept = self.edges().unsqueeze(&[0]).apply("NonMaxSuppression", &inputs, &[]);
        Self(self.0.gather(0, kept.entry(2).reshape(&[-1])))
    }

    /// For each of these a row, with 1 for each box that comes before it and 0 for the others.
    pub fn earlier(self) -> Tensor<'g> {
        let positions = self.0.length(0).range();
        positions.unsqueeze(&[1]).above(positions).float()
    }
}
