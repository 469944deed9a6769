//! Growing one tree from histograms of gradients (Ke and others, "LightGBM", 2017).

use rayon::prelude::*;

/// The gradients that a split is judged by, and last the weight.
pub(super) type Sums = [f32; SKETCH + 1];
/// The number of those gradients.
pub(super) const SKETCH: usize = 3;
/// A node that does not split sends every row to its first child.
pub(super) const NO_SPLIT: u8 = u8::MAX;
/// The share of the columns that each node tries.
const SHARE_TRIED: f32 = 0.6;
/// Added to each side's weight, so that a split must have more than a few rows behind it.
const RIDGE: f32 = 5.0;
/// The rows whose histogram one thread makes at a time.
const ROWS_TOGETHER: usize = 8192;

/// Some columns of some binned rows, and their gradients.
pub(super) struct Growth<'a> {
    pub bins: &'a [u8],
    /// Where each column's bins start in a histogram, and last its length.
    pub starts: &'a [usize],
    pub gradients: &'a [Sums],
    /// The least weight in a leaf.
    pub min_leaf: f32,
}

/// The nodes of a complete tree.
pub(super) struct Nodes {
    pub columns: Vec<u32>,
    /// The last bin of the first child.
    pub bins: Vec<u8>,
    pub gains: Vec<f32>,
}

struct Cut {
    column: usize,
    bin: u8,
    gain: f32,
}

#[inline(always)]
fn plus(a: Sums, b: Sums) -> Sums {
    std::array::from_fn(|k| a[k] + b[k])
}

#[inline(always)]
fn minus(a: Sums, b: Sums) -> Sums {
    std::array::from_fn(|k| a[k] - b[k])
}

impl Growth<'_> {
    pub fn grow(&self, depth: usize, rng: &mut fastrand::Rng) -> Nodes {
        let count = (1 << depth) - 1;
        let mut nodes = Nodes { columns: vec![0; count], bins: vec![NO_SPLIT; count], gains: vec![0.0; count] };
        let mut rows = Vec::from_iter(0..self.gradients.len() as u32);
        let histogram = self.histogram(&rows);
        self.split(0, &mut rows, histogram, &mut nodes, rng);
        nodes
    }

    fn width(&self) -> usize {
        self.starts.len() - 1
    }

    fn split(
        &self,
        node: usize,
        rows: &mut [u32],
        mut histogram: Vec<Sums>,
        nodes: &mut Nodes,
        rng: &mut fastrand::Rng,
    ) {
        let Some(cut) = self.best_cut(&histogram, rng) else { return };
        nodes.columns[node] = cut.column as u32;
        nodes.bins[node] = cut.bin;
        nodes.gains[node] = cut.gain;
        if 2 * node + 1 >= nodes.bins.len() {
            return;
        }
        let (first, second) = self.partition(rows, &cut);
        let mut children = [(2 * node + 1, first), (2 * node + 2, second)];
        children.sort_by_key(|(_, rows)| rows.len());
        let [(smaller, few), (larger, many)] = children;
        let of_few = self.histogram(few);
        histogram.iter_mut().zip(&of_few).for_each(|(all, few)| *all = minus(*all, *few));
        self.split(smaller, few, of_few, nodes, rng);
        self.split(larger, many, histogram, nodes, rng);
    }

    /// Keeps the order on each side, and has no branch to mispredict.
    fn partition<'r>(&self, rows: &'r mut [u32], cut: &Cut) -> (&'r mut [u32], &'r mut [u32]) {
        let mut above = vec![0; rows.len()];
        let mut below = 0;
        for k in 0..rows.len() {
            let row = rows[k];
            rows[below] = row;
            above[k - below] = row;
            below += usize::from(self.bins[row as usize * self.width() + cut.column] <= cut.bin);
        }
        let (first, second) = rows.split_at_mut(below);
        second.copy_from_slice(&above[..second.len()]);
        (first, second)
    }

    fn histogram(&self, rows: &[u32]) -> Vec<Sums> {
        let width = self.width();
        let of_some = |rows: &[u32]| {
            let mut histogram = vec![Sums::default(); self.starts[width]];
            for &row in rows {
                let gradient = self.gradients[row as usize];
                for (&bin, start) in self.bins[row as usize * width..][..width].iter().zip(self.starts) {
                    let sums = &mut histogram[start + usize::from(bin)];
                    *sums = plus(*sums, gradient);
                }
            }
            histogram
        };
        if rows.len() <= ROWS_TOGETHER {
            return of_some(rows);
        }
        let mut parts: Vec<Vec<Sums>> = rows.par_chunks(ROWS_TOGETHER).map(of_some).collect();
        let mut whole = parts.swap_remove(0);
        for part in parts {
            whole.iter_mut().zip(part).for_each(|(sums, more)| *sums = plus(*sums, more));
        }
        whole
    }

    fn best_cut(&self, histogram: &[Sums], rng: &mut fastrand::Rng) -> Option<Cut> {
        let all = histogram[..self.starts[1]].iter().copied().fold(Sums::default(), plus);
        if all[SKETCH] < 2.0 * self.min_leaf {
            return None;
        }
        let squared = |sums: Sums| sums[..SKETCH].iter().map(|gradient| gradient * gradient).sum::<f32>();
        let unsplit = squared(all) / (all[SKETCH] + RIDGE);
        let mut highest = unsplit;
        let mut best = None;
        let always_tried = rng.usize(..self.width());
        for column in (0..self.width()).filter(|&column| column == always_tried || rng.f32() < SHARE_TRIED) {
            let mut below = Sums::default();
            for (bin, &sums) in histogram[self.starts[column]..self.starts[column + 1] - 1].iter().enumerate() {
                below = plus(below, sums);
                let above = minus(all, below);
                let [first, second] = [below, above].map(|side| side[SKETCH] + RIDGE);
                let merit = squared(below) * second + squared(above) * first;
                if merit > highest * first * second && below[SKETCH].min(above[SKETCH]) >= self.min_leaf {
                    highest = merit / (first * second);
                    best = Some(Cut { column, bin: bin as u8, gain: highest - unsplit });
                }
            }
        }
        best
    }
}
