//! Boxes in a graph.

use polycone_nn::onnx::Tensor;

/// The values of a scored box: its x, y, width and height, its score, and the position of its class.
pub const HIT: usize = 6;
pub const SCORE: i64 = 4;
pub const CLASS: i64 = 5;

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

    /// Those for which the column or list `is_kept` holds.
    pub fn keep(self, is_kept: Tensor<'g>) -> Self {
        Self(self.0.keep(is_kept))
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

    /// Greedy NMS by falling `scores`: up to `max_count` boxes whose IoU with no kept one is above `overlap`.
    pub fn nms(self, scores: Tensor<'g>, overlap: f64, max_count: Tensor<'g>) -> Self {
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
