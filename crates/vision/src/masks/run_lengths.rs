//! COCO's run lengths: those of the pixels that are outside and inside by turns, down one column after another.

use super::{Mask, Span};
use crate::image::MAX_SIDE;
use serde::ser::{Serialize, SerializeMap, Serializer};

/// In packed runs, each character holds five bits of a number, above this code.
const FIRST_CODE: u8 = 48;
const BITS: u32 = 5;
const MORE_FOLLOWS: i64 = 1 << BITS;
const NEGATIVE: i64 = 1 << (BITS - 1);
/// After so many, each run is packed as its difference from the last but one.
const PLAIN_RUNS: usize = 3;

fn unpack(packed: &str) -> Option<Vec<u64>> {
    let mut runs: Vec<u64> = Vec::new();
    let mut codes = packed.bytes().peekable();
    while codes.peek().is_some() {
        let mut value = 0;
        for shift in (0..).step_by(BITS as usize) {
            let code = i64::from(codes.next()?.checked_sub(FIRST_CODE).filter(|_| shift <= u32::BITS)?);
            value |= (code % MORE_FOLLOWS) << shift;
            if code & MORE_FOLLOWS == 0 {
                value -= i64::from(code & NEGATIVE != 0) << (shift + BITS);
                break;
            }
        }
        let base = if runs.len() >= PLAIN_RUNS { runs[runs.len() - 2] } else { 0 };
        runs.push(base.checked_add_signed(value)?);
    }
    Some(runs)
}

impl Mask {
    /// From COCO's run lengths, for a photo of this width and height. `None` if they hold more pixels than that has.
    pub fn from_runs(size: [usize; 2], runs: &[u64]) -> Option<Self> {
        let [width, height] = size.map(|side| side as u64);
        let total = runs.iter().try_fold(0u64, |sum, &run| sum.checked_add(run))?;
        if size.iter().any(|side| !(1..=MAX_SIDE).contains(side)) || total > width * height {
            return None;
        }
        let mut spans = Vec::new();
        let mut end = 0;
        for [outside, inside] in runs.as_chunks().0 {
            let start = end + outside;
            end = start + inside;
            for x in start / height..end.div_ceil(height) {
                let [top, bottom] = [start, end].map(|at| at.saturating_sub(x * height).min(height) as u32);
                spans.push(Span { x: x as u32, top, bottom });
            }
        }
        Some(Self::of_spans(size, spans))
    }

    /// The same from their compressed form. `None` also if that is damaged.
    pub fn from_counts(size: [usize; 2], counts: &str) -> Option<Self> {
        Self::from_runs(size, &unpack(counts)?)
    }

    /// Its run lengths.
    pub fn runs(&self) -> Vec<u64> {
        let [width, height] = self.size.map(|side| side as u64);
        let mut runs = Vec::new();
        let mut end = 0;
        for span in &self.spans {
            let start = u64::from(span.x) * height + u64::from(span.top);
            let length = u64::from(span.bottom - span.top);
            match runs.last_mut() {
                Some(last) if start == end => *last += length,
                _ => runs.extend([start - end, length]),
            }
            end = start + length;
        }
        runs.extend(Some(width * height - end).filter(|&rest| rest > 0));
        runs
    }

    /// Their compressed form.
    pub fn counts(&self) -> String {
        let runs = self.runs();
        let mut packed = String::new();
        for (position, &run) in runs.iter().enumerate() {
            let mut value = run as i64 - if position >= PLAIN_RUNS { runs[position - 2] as i64 } else { 0 };
            let mut goes_on = true;
            while goes_on {
                let bits = value & (MORE_FOLLOWS - 1);
                value >>= BITS;
                goes_on = value != -i64::from(bits & NEGATIVE != 0);
                packed.push(char::from(FIRST_CODE + (bits + i64::from(goes_on) * MORE_FOLLOWS) as u8));
            }
        }
        packed
    }
}

/// As COCO has it, where a size is a height and a width.
impl Serialize for Mask {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(Some(2))?;
        map.serialize_entry("size", &[self.size[1], self.size[0]])?;
        map.serialize_entry("counts", &self.counts())?;
        map.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::masks::tests::{SIZE, random};

    #[test]
    fn a_mask_comes_back_from_its_counts() {
        let mut rng = fastrand::Rng::with_seed(0);
        for mask in (0..200).map(|_| random(&mut rng)) {
            assert_eq!(Mask::from_counts(SIZE, &mask.counts()), Some(mask));
        }
    }

    #[test]
    fn runs_that_overflow_the_photo_are_refused() {
        assert_eq!(Mask::from_runs([2, 3], &[1, 5]).map(|mask| mask.area()), Some(5));
        assert_eq!(Mask::from_runs([2, 3], &[1, 6]), None);
        assert_eq!(Mask::from_runs([2, 0], &[]), None);
        assert_eq!(Mask::from_runs([2, 3], &[u64::MAX, 2]), None);
    }
}
