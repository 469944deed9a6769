//! Near copies among embeddings, such as those of a photo that was saved again, mirrored or cropped a little.

use super::groups::{Groups, Link};
use crate::rows::{Subset, map_rows};
use crate::{Rows, SortByFloat, stats};

/// Narrower rows are not taken for embeddings, even at unit length.
const MIN_WIDTH: usize = 32;
/// How far an embedding's squared length may be from 1.
const LENGTH_TOLERANCE: f32 = 1e-3;
/// Comparing all pairs takes quadratic time, so a class with more rows is not searched.
const MAX_CLASS_ROWS: usize = 5000;
/// Near copies lie within this share of the squared distance to the nearest row that is too far down the list to be one.
const MAX_DISTANCE_RATIO: f32 = 0.2;
/// The nearest rows that a row may be linked with. Further copies join its group through those.
const MAX_LINKS: usize = 8;

fn are_unit_embeddings(rows: &dyn Rows) -> bool {
    let mut scratch = Vec::new();
    let has_unit_length = |i: usize| (rows.row(i, &mut scratch).squared_norm() - 1.0).abs() < LENGTH_TOLERANCE;
    rows.width() >= MIN_WIDTH && !rows.is_sparse() && (0..rows.len()).all(has_unit_length)
}

/// Groups the near copies within each of the rows' `classes`. Rows that are not dense and of unit length stay alone.
pub fn near_copies(rows: &dyn Rows, classes: &[usize]) -> Groups {
    let mut groups = Groups::singletons(rows.len());
    if !are_unit_embeddings(rows) {
        return groups;
    }
    let mut order = Vec::from_iter(0..rows.len());
    order.sort_by_key(|&i| classes[i]);
    for members in order.chunk_by(|&a, &b| classes[a] == classes[b]) {
        if members.len() <= MAX_CLASS_ROWS {
            let own = Groups::linked(members.len(), links(&Subset::new(rows, members)));
            for (k, &i) in members.iter().enumerate() {
                groups.first[i] = members[own.first(k)];
            }
        }
    }
    groups
}

fn links(rows: &dyn Rows) -> Vec<Link> {
    let beyond_copies = Groups::max_size(rows.len()) as f64 / rows.len() as f64;
    let by_row = map_rows(rows, |i, x| {
        let mut scratch = Vec::new();
        let link = |j| Link { samples: [i, j], distance: rows.row(j, &mut scratch).squared_distance(x.values(), 1.0) };
        let mut links: Vec<Link> = (0..rows.len()).filter(|&j| j != i).map(link).collect();
        let usual = stats::plain_quantile(links.iter().map(|link| link.distance), beyond_copies);
        links.retain(|link| link.distance <= MAX_DISTANCE_RATIO * usual);
        links.sort_rising(|link| link.distance);
        links.truncate(MAX_LINKS);
        links
    });
    by_row.concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Matrix, kernels};

    const WIDTH: usize = 64;

    /// Rows round one direction, each of which comes three times with a little noise.
    fn thrice(originals: usize, length: f32) -> Matrix<'static> {
        let mut rng = fastrand::Rng::with_seed(0);
        let mut values = Vec::new();
        for _ in 0..originals {
            let original = [(); WIDTH].map(|()| rng.f32());
            for _ in 0..3 {
                let copy = original.map(|value| value + 0.1 * rng.f32());
                values.extend(copy.map(|value| length * value / kernels::norm(&copy)));
            }
        }
        Matrix::dense(values, WIDTH).unwrap()
    }

    #[test]
    fn noisy_copies_share_a_group_and_others_do_not() {
        let classes = Vec::from_iter((0..60).map(|i| i / 3 % 2));
        let groups = near_copies(&thrice(20, 1.0), &classes);
        assert!((0..60).all(|i| groups.first(i) == i / 3 * 3), "{groups:?}");
    }

    #[test]
    fn the_rows_of_an_ordinary_table_stay_alone() {
        assert_eq!(near_copies(&thrice(20, 2.0), &[0; 60]), Groups::singletons(60));
    }
}
