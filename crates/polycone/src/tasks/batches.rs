//! Working through many photos in parallel, with the results in order.

use super::error::Result;
use crate::{Monitor, Stage};
use rayon::prelude::*;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Enough that threads seldom wait for a batch's last photo, and few enough that results come steadily.
const PHOTOS_PER_THREAD: usize = 8;

/// Does `work` for each of `count` photos, a few at a time, and hands the results to `take` in order.
pub fn in_order<T: Send>(
    count: usize,
    stage: Stage,
    monitor: Monitor<'_>,
    work: impl Fn(usize) -> T + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let progress = monitor.begin(stage, count);
    let threads = rayon::current_num_threads();
    let batch_size = PHOTOS_PER_THREAD * threads;
    for start in (0..count).step_by(batch_size) {
        let end = (start + batch_size).min(count);
        let next = AtomicUsize::new(start);
        // One worker a thread, so that a thread that waits inside one large photo never starts many more.
        let worker = |_| {
            let mut done = Vec::new();
            loop {
                let photo = next.fetch_add(1, Ordering::Relaxed);
                if photo >= end {
                    return done;
                }
                done.push((photo, work(photo)));
                // A request to stop is met below, once the batch is back.
                let _ = progress.step();
            }
        };
        let mut done: Vec<(usize, T)> = (0..threads).into_par_iter().flat_map_iter(worker).collect();
        monitor.check()?;
        done.sort_by_key(|(photo, _)| *photo);
        done.into_iter().try_for_each(|(_, result)| take(result))?;
    }
    Ok(())
}
