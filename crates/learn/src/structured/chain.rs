//! A chain of tags: Viterbi decoding, and the structured problem under the Hamming loss.

use super::cut::Psi;
use super::emissions::Emissions;
use super::solver::Oracle;
use crate::{Result, kernel, stats};
use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use std::ops::Range;

/// The number of links among `k` tags: `k` rows from each tag to each, a row for starting and a row for ending.
pub fn links(k: usize) -> usize {
    (k + 2) * k
}

kernel! {
    /// The best tags for `scores`, a row of `k` a position, under these [`links`].
    pub fn viterbi(scores: &[f32], links: &[f32], k: usize) -> Vec<usize> = |simd| {
        let (stride, n) = (k.next_multiple_of(16), scores.len() / k);
        let mut padded = vec![0.0; k * stride];
        padded.chunks_mut(stride).zip(links.chunks(k)).for_each(|(row, links)| row[..k].copy_from_slice(links));
        let mut best = vec![0.0; n * stride];
        for t in 0..n {
            let (before, now) = best.split_at_mut(t * stride);
            if t == 0 {
                now[..k].copy_from_slice(&links[k * k..][..k]);
            } else {
                for (block, out) in now[..stride].as_chunks_mut::<16>().0.iter_mut().enumerate() {
                    let mut most = f32x16::splat(simd, f32::MIN);
                    for (row, &from) in padded.chunks_exact(stride).zip(&before[(t - 1) * stride..]) {
                        most = most.max(f32x16::from_slice(simd, &row[16 * block..][..16]) + from);
                    }
                    most.store_array(out);
                }
            }
            now.iter_mut().zip(&scores[t * k..][..k]).for_each(|(best, score)| *best += score);
        }
        // Going back, each choice is found again, which is cheaper than recording every one on the way.
        let mut tags = vec![0; n];
        for t in (0..n).rev() {
            let onward = |tag: usize| tags.get(t + 1).map_or(links[(k + 1) * k + tag], |next| links[tag * k + next]);
            let row = &mut best[t * stride..][..k];
            row.iter_mut().enumerate().for_each(|(tag, best)| *best += onward(tag));
            tags[t] = stats::argmax(row);
        }
        tags
    }
}

/// The links follow the emissions in the weights.
pub struct Chain<'a> {
    emissions: &'a Emissions<'a>,
    sequences: &'a [Range<usize>],
    prior: Vec<f32>,
}

impl<'a> Chain<'a> {
    pub fn new(emissions: &'a Emissions<'a>, sequences: &'a [Range<usize>]) -> Self {
        Self { emissions, sequences, prior: [emissions.prior(), &vec![0.0; links(emissions.classes())]].concat() }
    }
}

impl Oracle for Chain<'_> {
    fn samples(&self) -> usize {
        self.sequences.len()
    }

    fn dim(&self) -> usize {
        self.prior.len()
    }

    fn cut(&self, i: usize, w: &[f32], psi: &mut Psi) -> Result<f64> {
        let (k, rows, first_link) = (self.emissions.classes(), self.sequences[i].clone(), self.emissions.prior().len());
        let scores = self.emissions.scores(rows.clone(), w, true);
        let truth: Vec<usize> = rows.clone().map(|row| self.emissions.home(row).1).collect();
        let mut augmented: Vec<f32> = scores.iter().map(|score| score.0).collect();
        augmented.chunks_mut(k).zip(&truth).for_each(|(row, &tag)| row[tag] -= 1.0);
        let (tags, mut loss) = (viterbi(&augmented, &w[first_link..], k), 0.0);
        for (t, row) in rows.enumerate().filter(|(t, _)| tags[*t] != truth[*t]) {
            self.emissions.add(row, self.emissions.home(row).0, 1.0, psi);
            self.emissions.add(row, scores[t * k + tags[t]].1, -1.0, psi);
            loss += 1.0;
        }
        let link = |tags: &[usize], t: usize| match t {
            0 => k * k + tags[0],
            _ => tags.get(t).map_or((k + 1) * k + tags[t - 1], |next| tags[t - 1] * k + next),
        };
        for (right, wrong) in (0..=tags.len()).map(|t| (link(&truth, t), link(&tags, t))).filter(|(a, b)| a != b) {
            psi.add(first_link + right, 1.0);
            psi.add(first_link + wrong, -1.0);
        }
        Ok(loss)
    }

    fn prior(&self) -> Option<&[f32]> {
        Some(&self.prior)
    }

    fn is_constrained(&self) -> bool {
        self.emissions.is_constrained()
    }

    fn project(&self, w: &mut [f32]) {
        self.emissions.project(w);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classifier::ClassifierParams;
    use crate::classifier::data::Data;
    use crate::classifier::scorer::score_rows;
    use crate::{Matrix, Monitor};

    fn value(scores: &[f32], links: &[f32], k: usize, tags: &[usize]) -> f32 {
        let emitted: f32 = tags.iter().enumerate().map(|(t, tag)| scores[t * k + tag]).sum();
        emitted
            + links[k * k + tags[0]]
            + links[(k + 1) * k + tags[tags.len() - 1]]
            + tags.windows(2).map(|pair| links[pair[0] * k + pair[1]]).sum::<f32>()
    }

    fn every_tagging(k: usize, n: usize) -> impl Iterator<Item = Vec<usize>> {
        (0..k.pow(n as u32)).map(move |code| (0..n).map(|t| code / k.pow(t as u32) % k).collect())
    }

    #[test]
    fn viterbi_equals_brute_force() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (k, n) in [(1, 3), (2, 1), (3, 6), (17, 3), (33, 2)] {
            let [scores, links] =
                [n * k, links(k)].map(|count| (0..count).map(|_| rng.f32() - 0.5).collect::<Vec<_>>());
            let best = every_tagging(k, n).map(|tags| value(&scores, &links, k, &tags)).fold(f32::MIN, f32::max);
            assert!((value(&scores, &links, k, &viterbi(&scores, &links, k)) - best).abs() < 1e-5);
        }
    }

    #[test]
    fn the_cut_is_the_most_violated_under_every_lift_dense_or_sparse() {
        let (mut rng, k, n) = (fastrand::Rng::with_seed(2), 3, 5);
        let dense = Matrix::dense((0..n * 4).map(|_| rng.f32()).collect::<Vec<_>>(), 4).unwrap();
        let sparse =
            Matrix::sparse((0..=n).collect(), vec![3, 7, 3, 30, 7], vec![1.0, 2.0, 0.5, 1.0, 0.7], 40).unwrap();
        let (ids, whole) = ([0, 2, 1, 1, 0], 0..n);
        for (rows, method) in
            [&dense, &sparse].into_iter().flat_map(|rows| super::super::emissions::LIFTS.map(|method| (rows, method)))
        {
            let data = Data { rows, ids: &ids, weights: &[1.0; 5], classes: &[0, 1, 2], costs: None };
            let emissions = Emissions::new(
                data,
                &ClassifierParams { method: Some(method), ..Default::default() },
                Monitor::default(),
            )
            .unwrap();
            let chain = Chain::new(&emissions, std::slice::from_ref(&whole));
            let (w, mut psi): (Vec<f32>, _) =
                ((0..chain.dim()).map(|_| rng.f32() - 0.5).collect(), Psi::new(chain.dim()));
            let violation = chain.cut(0, &w, &mut psi).unwrap() - psi.compact().dot(&w);
            let scorers = emissions.scorers(&w);
            let scores = score_rows(&scorers.iter().collect::<Vec<_>>(), rows, &[], Monitor::default()).unwrap();
            let value = |tags: &[usize]| value(&scores, &w[emissions.prior().len()..], k, tags);
            let augmented =
                |tags: Vec<usize>| value(&tags) + tags.iter().zip(ids).filter(|(a, b)| *a != b).count() as f32;
            let best = every_tagging(k, n).map(augmented).fold(f32::MIN, f32::max) - value(&ids);
            assert!((violation - f64::from(best)).abs() < 1e-2, "{method}: {violation} against {best}");
        }
    }
}
