//! Bicubic resizing to the last bit, with weights in fixed point as `fast_image_resize` has them.
//!
//! ONNX's own `Resize` leaves a few pixels in a thousand a level off. That is enough to change which weak boxes a
//! one-pass detector finds. Here the sums are exact unless a side shrinks to less than half, and then nearly so.

use crate::onnx::tensor::Tensor;
use std::convert::Infallible;

/// The kernel reaches so many pixels either way, of the old or the new, whichever are larger.
const REACH: f32 = 2.0;
/// Weights are whole multiples of the smallest power of two at which all fit 16 bits, down to one over two to this.
const MAX_BITS: u32 = 21;

/// As [`Image::resized`](polycone_vision::Image::resized) gives it: down and then across, in whole bytes after each.
pub fn resized<'g>(images: Tensor<'g>, size: Tensor<'g>) -> Tensor<'g> {
    let turned = |images: Tensor<'g>| images.transpose(&[0, 1, 3, 2]);
    let between = with_rows(images, size.entry(1));
    turned(with_rows(turned(between), size.entry(0)))
}

fn with_rows<'g>(images: Tensor<'g>, count: Tensor<'g>) -> Tensor<'g> {
    let graph = images.graph;
    let (sources, weights) = taps(images.length(2), count);
    let add_tap = |tap: Tensor<'g>, sums: Tensor<'g>| {
        Ok::<_, Infallible>(sums + images.gather(2, sources.row(tap)) * weights.row(tap).unsqueeze(&[1]))
    };
    let shape = Tensor::concat(0, &[images.sides(0..2), count.int(), images.sides(3..4)]);
    let zeros = graph.array(&[], &[0.0]).expand(shape);
    let Ok(sums) = graph.repeat(sources.length(0), zeros, add_tap);
    sums.round_half_up().clamp(0.0, f32::from(u8::MAX))
}

/// The old pixels that make each new one, and their weights. Both have a row for each tap, and a column for each new
/// pixel. The weights are worked out in doubles, since some would round the other way from floats.
fn taps<'g>(old: Tensor<'g>, new: Tensor<'g>) -> (Tensor<'g>, Tensor<'g>) {
    let [half, one] = [0.5, 1.0].map(|value| old.graph.double(value));
    let ratio = old.double() / new.double();
    let centres = (new.range().double() + half) * ratio - half;
    let reach = ((old / new).max(1.0) * REACH).ceil();
    let sources = centres.float().floor() - reach + (reach * 2.0 + 1.0).range().unsqueeze(&[1]);
    let is_inside = sources.at_least(0.0).and(sources.below(old));

    let distances = (sources.double() - centres).abs() / ratio.max(one);
    let weights = catmull_rom(distances) * is_inside.double();
    (sources.clamp(0.0, old - 1.0).int(), in_fixed_point(weights / weights.sum(0)))
}

/// The kernel's two cubics, each cut off where it ends, so that nothing has to be selected.
fn catmull_rom(distances: Tensor<'_>) -> Tensor<'_> {
    let [zero, one, two] = [0.0, 1.0, 2.0].map(|value| distances.graph.double(value));
    let [near, far] = [one, two].map(|end| (end - distances).max(zero));
    far * far * (far - one) / two + near * near * (one - two * near)
}

fn in_fixed_point(weights: Tensor<'_>) -> Tensor<'_> {
    let factors = weights.graph.list(&Vec::from_iter((0..=MAX_BITS).map(|bits| (1 << bits) as f32)));
    let largest = weights.float().reshape(&[-1]).largest(0);
    let fits = (largest * factors).below(f32::from(i16::MAX) + 0.5);
    let factor = (factors * fits.float()).largest(0);
    (weights * factor.double()).round().float() / factor
}
