//! Hiera (Ryali and others, 2023): a vision transformer in four stages, each at half the resolution of the last, which
//! mostly attends within windows.

use crate::checkpoint::{Checkpoint, check_fit};
use crate::layers::{COLOURS, Conv, LayerNorm, Linear, Mlp, PositionTable, Window};
use crate::value::Value;
use crate::{CellGrid, Result};

const NORM_EPSILON: f32 = 1e-6;
const PATCHES: Window = Window { side: 7, stride: 4, padding: 3 };
const POOLING: Window = Window { side: 2, stride: 2, padding: 0 };
const POSITIONS_SIDE: usize = 7;

/// The blocks of each stage, and the side of its windows, at the size that is called tiny.
const STAGES: [(usize, usize); 4] = [(1, 8), (2, 4), (7, 14), (2, 7)];
/// The blocks that attend over the whole grid.
const GLOBAL_BLOCKS: [usize; 3] = [5, 7, 9];

struct Block {
    norm1: LayerNorm,
    /// The first block of a later stage pools its queries, and doubles the channels of its input by this layer.
    widening: Option<Linear>,
    qkv: Linear,
    output: Linear,
    window: Option<usize>,
    norm2: LayerNorm,
    mlp: Mlp,
}

impl Block {
    fn load(checkpoint: &Checkpoint, name: &str, [inputs, width]: [usize; 2], window: Option<usize>) -> Result<Self> {
        let [norm1, widening, qkv, output, norm2, fc1, fc2] =
            ["layer_norm1", "proj", "attn.qkv", "attn.proj", "layer_norm2", "mlp.proj_in", "mlp.proj_out"]
                .map(|part| format!("{name}.{part}"));
        let linear = |name: &str, inputs, outputs| Linear::load(checkpoint, name, inputs)?.expecting(outputs);
        let block = Self {
            norm1: LayerNorm::load(checkpoint, &norm1, inputs, NORM_EPSILON)?,
            widening: (width != inputs).then(|| linear(&widening, inputs, width)).transpose()?,
            qkv: linear(&qkv, inputs, 3 * width)?,
            output: linear(&output, width, width)?,
            window,
            norm2: LayerNorm::load(checkpoint, &norm2, width, NORM_EPSILON)?,
            mlp: Mlp::load(checkpoint, [fc1.clone(), fc2], width)?,
        };
        checkpoint
            .note_norm_before(&norm1, &Vec::from_iter(block.widening.iter().map(|_| widening.clone()).chain([qkv])));
        checkpoint.note_norm_before(&norm2, &[fc1]);
        Ok(block)
    }

    fn forward<'v>(&self, cells: Value<'v>, head_width: usize) -> Value<'v> {
        let width = self.output.outputs();
        let attend = |window: &Value<'v>| {
            let all = self.qkv.forward(window);
            let [queries, keys, values] = [0, 1, 2].map(|part| all.channels(part * width..(part + 1) * width));
            let queries = if self.widening.is_some() { POOLING.max_pool(&queries) } else { queries };
            queries.attending([&keys, &values], [width / head_width, head_width], self.qkv.is_int8())
        };
        let normed = self.norm1.forward(&cells);
        let stride = if self.widening.is_some() { POOLING.stride } else { 1 };
        let attended = self.window.map_or_else(|| attend(&normed), |side| normed.in_windows(side, stride, attend));
        let shortcut = self.widening.as_ref().map_or(cells, |layer| POOLING.max_pool(&layer.forward(&normed)));
        let cells = self.output.forward(&attended).plus(&shortcut);
        cells.plus_per_token(|tokens| self.mlp.forward(&self.norm2.forward(tokens)))
    }
}

pub struct Hiera {
    patch_embed: Conv,
    positions: PositionTable,
    positions_in_window: CellGrid,
    stages: Vec<Vec<Block>>,
    /// The channels of each stage. The first has one head, and each other twice as many as the last.
    pub widths: [usize; STAGES.len()],
}

impl Hiera {
    pub fn load(checkpoint: &Checkpoint, name: &str) -> Result<Self> {
        let patch_embed =
            Conv::load_in_floats(checkpoint, &format!("{name}.patch_embed.projection"), COLOURS, PATCHES)?;
        let widths = std::array::from_fn(|stage| patch_embed.outputs() << stage);
        let table = |part: &str, side: usize| {
            let planes = checkpoint.shaped(&format!("{name}.{part}"), &[1, widths[0], side, side])?;
            Ok(CellGrid::from_planes(&planes, [side; 2]))
        };
        let positions = PositionTable(table("pos_embed", POSITIONS_SIDE)?);
        let positions_in_window = table("pos_embed_window", STAGES[0].1)?;

        let block_name = |number: usize| format!("{name}.blocks.{number}");
        let mut stages: Vec<Vec<Block>> = Vec::new();
        let mut numbers = 0..;
        for (stage, (blocks, _)) in STAGES.into_iter().enumerate() {
            let load = |(position, number)| {
                let stage_of_input = if position == 0 { stage.saturating_sub(1) } else { stage };
                let window = (!GLOBAL_BLOCKS.contains(&number)).then_some(STAGES[stage_of_input].1);
                Block::load(checkpoint, &block_name(number), [widths[stage_of_input], widths[stage]], window)
            };
            stages.push((0..blocks).zip(&mut numbers).map(load).collect::<Result<_>>()?);
        }
        let further = block_name(numbers.start);
        check_fit(!checkpoint.has(&format!("{further}.layer_norm1.weight")), &further)?;
        Ok(Self { patch_embed, positions, positions_in_window, stages, widths })
    }

    /// Each stage's cells.
    pub fn forward<'v>(&self, pixels: Value<'v>) -> Vec<Value<'v>> {
        let patches = self.patch_embed.forward(&pixels);
        let mut cells = self.positions.added_to(patches).plus_tiled(&self.positions_in_window);
        let mut outputs = Vec::new();
        for blocks in &self.stages {
            cells = blocks.iter().fold(cells, |cells, block| block.forward(cells, self.widths[0]));
            outputs.push(cells.clone());
        }
        outputs
    }
}
