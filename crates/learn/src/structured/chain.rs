//! A chain of tags: Viterbi decoding, and the structured problem under the Hamming loss (Altun, Tsochantaridis and
//! Hofmann, 2003).

use super::cut::Psi;
use super::emissions::{Emissions, OwnClass};
use super::solver::Oracle;
use crate::{Result, kernel, stats};
use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use std::ops::Range;

/// The tags that one vector holds.
const LANES: usize = 16;

/// The number of links among `k` tags: `k` rows from each tag to each, a row for starting and a row for ending.
pub fn links(k: usize) -> usize {
    (k + 2) * k
}

/// The link that leads to position `t` of `tags`: from the start at 0, and to the end just past the last.
fn link_into(tags: &[usize], t: usize, k: usize) -> usize {
    if t == 0 {
        k * k + tags[0]
    } else if t == tags.len() {
        (k + 1) * k + tags[t - 1]
    } else {
        tags[t - 1] * k + tags[t]
    }
}

kernel! {
    /// The best tags for `scores`, a row of `k` a position, under these [`links`].
    pub fn viterbi(scores: &[f32], links: &[f32], k: usize) -> Vec<usize> = |simd| {
        let stride = k.next_multiple_of(LANES);
        let n = scores.len() / k;
        let mut padded = vec![0.0; k * stride];
        padded.chunks_mut(stride).zip(links.chunks(k)).for_each(|(row, links)| row[..k].copy_from_slice(links));
        let mut best = vec![0.0; n * stride];
        for t in 0..n {
            let (before, now) = best.split_at_mut(t * stride);
            if t == 0 {
                now[..k].copy_from_slice(&links[k * k..][..k]);
            } else {
                for (block, out) in now[..stride].as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                    let mut most = f32x16::splat(simd, f32::MIN);
                    for (row, &from) in padded.chunks_exact(stride).zip(&before[(t - 1) * stride..]) {
                        most = most.max(f32x16::from_slice(simd, &row[LANES * block..][..LANES]) + from);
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
        let k = self.emissions.classes();
        let rows = self.sequences[i].clone();
        let first_link = self.emissions.prior().len();
        let emissions = self.emissions.scores(rows.clone(), w, OwnClass::TiedToHome);
        let truth: Vec<usize> = rows.clone().map(|row| self.emissions.class_of(row)).collect();

        // Taking 1 from the right tag orders the taggings as adding 1 to every wrong one does.
        let mut with_loss: Vec<f32> = emissions.iter().map(|emission| emission.score).collect();
        for (scores, &tag) in with_loss.chunks_mut(k).zip(&truth) {
            scores[tag] -= 1.0;
        }
        let tags = viterbi(&with_loss, &w[first_link..], k);

        let mut loss = 0.0;
        for (t, row) in rows.enumerate().filter(|&(t, _)| tags[t] != truth[t]) {
            self.emissions.add(row, self.emissions.home(row), 1.0, psi);
            self.emissions.add(row, emissions[t * k + tags[t]].part, -1.0, psi);
            loss += 1.0;
        }
        for t in 0..=tags.len() {
            let right = link_into(&truth, t, k);
            let found = link_into(&tags, t, k);
            if right != found {
                psi.add(first_link + right, 1.0);
                psi.add(first_link + found, -1.0);
            }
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
