//! Loops in a graph. What they carry from one round to the next is floats, of any shape. In a graph of fixed shapes they
//! are unrolled.

use super::graph::{Attribute, Graph};
use super::proto::DataType;
use super::tensor::Tensor;

impl Graph {
    /// In a graph of fixed shapes, the number of each of so many rounds.
    fn unrolled(&self, count: Tensor<'_>) -> Option<impl Iterator<Item = Tensor<'_>>> {
        let count = self.is_fixed().then(|| count.known().expect("the number of rounds is fixed")[0])?;
        Some((0..count as usize).map(|number| self.list(&[number as f32])))
    }

    /// Runs `round` while `goes_on` holds, but at most `count` times. `round` gets its number from 0, and all that is
    /// carried; it gives what to carry on, and whether to go on. Where that depends on the input, a graph of fixed shapes
    /// goes on all the same.
    pub fn repeat_while<'g, const N: usize, E>(
        &'g self,
        count: Tensor<'g>,
        goes_on: Tensor<'g>,
        start: [Tensor<'g>; N],
        round: impl Fn(Tensor<'g>, [Tensor<'g>; N]) -> Result<([Tensor<'g>; N], Tensor<'g>), E>,
    ) -> Result<[Tensor<'g>; N], E> {
        if let Some(mut numbers) = self.unrolled(count) {
            let (mut carried, mut goes_on) = (start, goes_on);
            while let Some(number) = numbers.next().filter(|_| goes_on.known() != Some(vec![0.0])) {
                (carried, goes_on) = round(number, carried)?;
            }
            return Ok(carried);
        }
        let limits = [count.int().scalar(), goes_on.scalar()];
        let body = self.subgraph(|| {
            let number = self.tensor(&self.inner_input(DataType::Int64));
            self.inner_input(DataType::Bool);
            let carried = [(); N].map(|()| self.tensor(&self.inner_input(DataType::Float)));
            let (carried, goes_on) = round(number.float().reshape(&[1]), carried)?;
            self.inner_output(&goes_on.scalar().name(), DataType::Bool);
            carried.iter().for_each(|tensor| self.inner_output(&tensor.name(), DataType::Float));
            Ok(())
        })?;
        let inputs = Vec::from_iter(limits[1..].iter().chain(&start).copied());
        Ok(limits[0].apply_for("Loop", &inputs, &[("body", Attribute::Graph(&body))]))
    }

    /// Runs `round` so many times, on its number and on what the last one gave.
    pub fn repeat<'g, E>(
        &'g self,
        count: Tensor<'g>,
        start: Tensor<'g>,
        round: impl Fn(Tensor<'g>, Tensor<'g>) -> Result<Tensor<'g>, E>,
    ) -> Result<Tensor<'g>, E> {
        let always = self.list(&[1.0]).above(0.0);
        let [end] = self.repeat_while(count, always, [start], |k, [carried]| Ok(([round(k, carried)?], always)))?;
        Ok(end)
    }

    /// The rows, of so many values each, that `rows_of` gives for each number below `count`.
    pub fn collect<'g, E>(
        &'g self,
        count: Tensor<'g>,
        width: usize,
        rows_of: impl Fn(Tensor<'g>) -> Result<Tensor<'g>, E>,
    ) -> Result<Tensor<'g>, E> {
        let none = self.array(&[0, width], &[]);
        match self.unrolled(count) {
            Some(numbers) => Ok(Tensor::concat(
                0,
                &[Ok(none)].into_iter().chain(numbers.map(rows_of)).collect::<Result<Vec<_>, E>>()?,
            )),
            None => self.repeat(count, none, |k, rows| Ok(Tensor::concat(0, &[rows, rows_of(k)?]))),
        }
    }
}

impl Tensor<'_> {
    /// What `work` gives for its rows, taken so many at a time to bound the memory. Each result has `width` values.
    pub fn in_chunks(self, size: Self, width: usize, work: impl Fn(Self) -> Self) -> Self {
        let chunk = |k: Self| Ok::<_, std::convert::Infallible>(work(self.between(&[0], k * size, (k + 1.0) * size)));
        let Ok(results) = self.graph.collect((self.length(0) / size).ceil(), width, chunk);
        results
    }
}
