//! ResNets and DINOv2 as graphs, built from their publishers' safetensors files.
//!
//! Each graph takes `pixels`, and gives `cells` with the channels first, and `embedding`.

mod builder;
mod byte_dinov2;
mod dinov2;
mod pixels;
mod positions;
mod resnet;

pub use builder::{Blueprint, OTHER_LAYERS};
pub use byte_dinov2::{ByteDinov2, round_weights};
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
