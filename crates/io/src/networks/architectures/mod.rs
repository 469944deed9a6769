//! ResNets and DINOv2 as graphs, built from their publishers' safetensors files.
//!
//! Each graph takes `pixels`, and gives `cells` with the channels first, and `embedding`.

mod builder;
mod dinov2;
mod positions;
mod resnet;

pub use builder::Blueprint;
pub use positions::Positions;

use builder::{Builder, Built};

pub fn build(bytes: &[u8]) -> Built<Blueprint> {
    let builder = Builder::new(bytes)?;
    if builder.has("layer3.0.conv1.weight") {
        resnet::build(builder)
    } else if builder.has("embeddings.cls_token") {
        dinov2::build(builder)
    } else {
        Err("it holds neither a ResNet as timm and torchvision name it, nor DINOv2 as transformers does".into())
    }
}
