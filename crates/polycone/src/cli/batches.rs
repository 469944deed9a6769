//! Working through many photos in parallel, with the results in order.

use crate::Monitor;
use crate::Stage;
use anyhow::Result;
use rayon::prelude::*;

/// Does `work` for each of `count` images, a few at a time, and hands the results to `take` in order.
pub fn in_order<T: Send>(
    count: usize,
    monitor: Monitor<'_>,
    work: impl Fn(usize) -> T + Sync,
    mut take: impl FnMut(usize, T) -> Result<()>,
) -> Result<()> {
    let task = monitor.begin(Stage::Detecting, count);
    for batch in (0..count).collect::<Vec<_>>().chunks(8 * rayon::current_num_threads()) {
        // One strand a thread, so that a thread that waits inside one large photo never starts many more.
        let next = std::sync::atomic::AtomicUsize::new(0);
        let strand = |_| {
            std::iter::from_fn(|| batch.get(next.fetch_add(1, std::sync::atomic::Ordering::Relaxed)))
                .map(|&k| (k, work(k), task.step()))
                .collect::<Vec<_>>()
        };
        let mut done: Vec<_> = (0..rayon::current_num_threads()).into_par_iter().flat_map_iter(strand).collect();
        done.sort_by_key(|result| result.0);
        monitor.check()?;
        done.into_iter().try_for_each(|(k, result, _)| take(k, result))?;
    }
    Ok(())
}
