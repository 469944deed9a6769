//! Looking first at every other window, across and down. Scores change slowly from one window to the next, so those
//! between need a look only beside a high one.

use std::f32::consts::FRAC_1_SQRT_2;

/// A window of fewer cells, or with a shorter side, can peak too sharply for its neighbours to show it.
const MIN_CELLS: usize = 64;
const MIN_SIDE: usize = 6;

/// Whether windows of this size may be looked at so.
pub fn suits([cols, rows]: [usize; 2]) -> bool {
    cols * rows >= MIN_CELLS && cols.min(rows) >= MIN_SIDE
}

/// The last place is always on it, so that each one between has a neighbour on both sides.
fn is_on(at: usize, count: usize) -> bool {
    at.is_multiple_of(2) || at + 1 == count
}

/// The windows to look at first, in a block of this size.
pub fn windows([cols, rows]: [usize; 2]) -> Vec<[usize; 2]> {
    let mut windows = Vec::with_capacity((cols / 2 + 1) * (rows / 2 + 1));
    for y in (0..rows).filter(|&y| is_on(y, rows)) {
        windows.extend((0..cols).filter(|&x| is_on(x, cols)).map(|x| [x, y]));
    }
    windows
}

/// Gives each of the other windows the mean of its neighbours' scores, and lists those that may be above `least`. One
/// with four neighbours on its diagonals may be above their mean by `fall`.
pub fn fill_in([cols, rows]: [usize; 2], least: f32, fall: f32, scores: &mut [f32]) -> Vec<[usize; 2]> {
    let least_in_line = least - FRAC_1_SQRT_2 * fall;
    let mut listed = Vec::new();
    for y in (0..rows).filter(|&y| is_on(y, rows)) {
        let row = &mut scores[y * cols..][..cols];
        for x in (1..cols - 1).step_by(2) {
            row[x] = 0.5 * (row[x - 1] + row[x + 1]);
            if row[x] > least_in_line {
                listed.push([x, y]);
            }
        }
    }
    for y in (1..rows - 1).step_by(2) {
        let (above, rest) = scores[(y - 1) * cols..].split_at_mut(cols);
        let (row, below) = rest.split_at_mut(cols);
        for ((score, above), below) in row.iter_mut().zip(above).zip(below) {
            *score = 0.5 * (*above + *below);
        }
        let may_be_above = |&x: &usize| row[x] > if is_on(x, cols) { least_in_line } else { least - fall };
        listed.extend((0..cols).filter(may_be_above).map(|x| [x, y]));
    }
    listed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exactly_the_windows_beside_a_high_one_are_listed() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..200 {
            let size = [rng.usize(1..9), rng.usize(1..9)];
            let first = windows(size);
            let high = first[rng.usize(..first.len())];
            let mut scores = vec![0.0; size[0] * size[1]];
            scores[high[1] * size[0] + high[0]] = 1.0;
            let mut listed = fill_in(size, 0.3, 0.1, &mut scores);
            listed.sort_unstable();
            let all = (0..size[0]).flat_map(|x| (0..size[1]).map(move |y| [x, y]));
            let on_axis = |at: usize, axis: usize| {
                if is_on(at, size[axis]) { at == high[axis] } else { at.abs_diff(high[axis]) == 1 }
            };
            let beside = all.filter(|window| !first.contains(window) && on_axis(window[0], 0) && on_axis(window[1], 1));
            assert_eq!(listed, Vec::from_iter(beside));
        }
    }
}
