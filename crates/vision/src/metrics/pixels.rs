//! AUROC over more pixels than could be kept, from a histogram of their scores.

/// The bins lie evenly in `score / (1 + |score|)`, so they are finest round the threshold and no score is out of range.
const BINS: usize = 1 << 13;

/// How many pixels of each score are sound, and how many are in a defect.
#[derive(Clone)]
pub struct PixelCounts(Vec<[u64; 2]>);

impl Default for PixelCounts {
    fn default() -> Self {
        Self(vec![[0; 2]; BINS])
    }
}

impl PixelCounts {
    /// Counts one pixel.
    pub fn count(&mut self, score: f32, is_defect: bool) {
        let share = (1.0 + score / (1.0 + score.abs())) / 2.0;
        self.0[((share * BINS as f32) as usize).min(BINS - 1)][usize::from(is_defect)] += 1;
    }

    /// Counts all of `other`'s.
    pub fn add(&mut self, other: &Self) {
        self.0.as_flattened_mut().iter_mut().zip(other.0.as_flattened()).for_each(|(own, more)| *own += more);
    }

    /// `None` unless there are pixels of both kinds.
    pub fn auroc(&self) -> Option<f64> {
        let mut sound_below = 0.0;
        let mut defective = 0.0;
        let mut in_order = 0.0;
        for [sound, in_defect] in self.0.iter().map(|counts| counts.map(|count| count as f64)) {
            in_order += in_defect * (sound_below + sound / 2.0);
            sound_below += sound;
            defective += in_defect;
        }
        let pairs = sound_below * defective;
        (pairs > 0.0).then(|| in_order / pairs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_sorting_the_scores() {
        let mut rng = fastrand::Rng::with_seed(0);
        let pixels = Vec::from_iter((0..5000).map(|k| (4.0 * rng.f32() - 2.0 + f32::from(k % 7 == 0), k % 7 == 0)));
        let mut counts = PixelCounts::default();
        assert_eq!(counts.auroc(), None);
        pixels.iter().for_each(|&(score, is_defect)| counts.count(score, is_defect));
        assert!((counts.auroc().unwrap() - polycone_learn::metrics::auroc(pixels).unwrap()).abs() < 1e-4);
    }
}
