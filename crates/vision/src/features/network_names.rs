//! What a model file calls its network.

/// timm's ResNet-18.
pub const RESNET18: &str = "resnet18";
/// timm's ResNet-50.
pub const RESNET50: &str = "resnet50";
/// The small DINOv2.
pub const DINOV2: &str = "dinov2";
/// Stands for a file of the user's, whose name and path are no business of whoever gets the model.
pub const CUSTOM: &str = "custom";

/// The name of a published network as it is, and [`CUSTOM`] for any other.
pub fn portable(name: &str) -> &str {
    if [RESNET18, RESNET50, DINOV2].contains(&name) { name } else { CUSTOM }
}
