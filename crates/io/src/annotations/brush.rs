//! The masks that Label Studio's brush paints: an RGBA image, run-length encoded in a stream of bits.
//!
//! The stream gives the number of values, their width, and four widths for lengths. Each block then says whether it
//! repeats one value, which of those widths its length has, that length, and its value or values.

const COUNT_BITS: u32 = 32;
const VALUE_WIDTH_BITS: u32 = 5;
const LENGTH_WIDTH_BITS: u32 = 4;
const CHOICE_BITS: u32 = 2;
const CHANNELS: u64 = 4;

/// The lengths of the runs of pixels that are clear and painted by turns, row by row. `None` if the stream is damaged, or
/// is not for so many `pixels`.
pub fn runs(bytes: &[u8], pixels: u64) -> Option<Vec<u64>> {
    let mut bits = bytes.iter().flat_map(|byte| (0..u8::BITS).rev().map(move |bit| u64::from(byte >> bit & 1)));
    let mut read = |width: u32| (0..width).try_fold(0, |value, _| Some(value << 1 | bits.next()?));
    let count = read(COUNT_BITS).filter(|&count| Some(count) == pixels.checked_mul(CHANNELS))?;
    let value_width = read(VALUE_WIDTH_BITS)? as u32 + 1;
    let length_widths = [(); 1 << CHOICE_BITS].map(|()| read(LENGTH_WIDTH_BITS));

    // Alpha is each pixel's last value.
    let mut alphas = Vec::new();
    let mut done = 0;
    while done < count {
        let is_repeated = read(1)? == 1;
        let length_width = length_widths[read(CHOICE_BITS)? as usize]? as u32 + 1;
        let end = count.min(done + read(length_width)? + 1);
        while done < end {
            let next = if is_repeated { end } else { done + 1 };
            alphas.push((read(value_width)?, next / CHANNELS - done / CHANNELS));
            done = next;
        }
    }
    alphas.retain(|&(_, length)| length > 0);

    let half = alphas.iter().map(|&(alpha, _)| alpha).max()? / 2;
    let mut runs = vec![0];
    for (alpha, length) in alphas {
        if (alpha > half) != runs.len().is_multiple_of(2) {
            runs.push(0);
        }
        *runs.last_mut()? += length;
    }
    Some(runs)
}
