//! ResNets and DINOv2 as graphs, built from their publishers' safetensors files.
//!
//! Each graph takes `pixels`, and gives `cells` with the channels first, and `embedding`.

mod builder;
mod byte_dinov2;
mod byte_parts;
mod dinov2;
mod embeddings;
mod exported;
mod exported_dinov2;
mod exported_linear;
mod pixels;
mod positions;
mod resnet;

pub use builder::{Blueprint, OTHER_LAYERS};
pub use byte_dinov2::{ByteDinov2, Wanted, round_weights};
pub use dinov2::RESIZE as DINOV2_RESIZE;
pub use exported::cells_in_graph;
pub use pixels::normalised_planes;
pub use positions::Positions;

use builder::{Builder, Built};

pub fn build(bytes: &[u8]) -> Built<Blueprint> {
    let builder = Builder::new(bytes)?;
    if builder.has("layer3.0.conv1.weight") {
        resnet::build(builder)
    } else if is_dinov2(bytes) {
        dinov2::build(builder)
    } else {
        Err("it holds neither a ResNet as timm and torchvision name it, nor DINOv2 as transformers does".into())
    }
}

pub fn is_dinov2(bytes: &[u8]) -> bool {
    Builder::new(bytes).is_ok_and(|builder| builder.has("embeddings.cls_token"))
}

/// Refuses a file with tensors that would be left out, and that are more than a head or a leftover of training. Such a
/// network would run, as another one. Whatever else is wrong with a file is said when it is used.
pub fn check_all_read(bytes: &[u8]) -> Built<()> {
    const HEADS: [&str; 5] = ["fc.", "head.", "classifier.", "pooler.", "embeddings.mask_token"];
    let Ok(Blueprint { mut unread, .. }) = build(bytes) else {
        return Ok(());
    };
    unread.retain(|name| !HEADS.iter().any(|head| name.starts_with(head)) && !name.ends_with(".num_batches_tracked"));
    unread.first().map_or(Ok(()), |first| {
        Err(format!(
            "it has {} tensor(s) that neither a plain ResNet nor DINOv2 has, such as {first:?}, so it is another \
             network; export it as ONNX",
            unread.len()
        ))
    })
}
