//! The networks that can be asked for by name.

/// The network that is tried when no features are named.
pub const DEFAULT: &str = "dinov2";
/// What a model's file calls a network of the user's, whose name and path are no business of whoever gets the model.
pub(crate) const CUSTOM: &str = "custom";

/// One file of weights on Hugging Face. Its hash is fixed here, so a name always means the same network.
#[cfg_attr(not(feature = "hub"), allow(dead_code, reason = "the rest says where it is fetched from"))]
pub(crate) struct Published {
    pub name: &'static str,
    pub repository: &'static str,
    pub commit: &'static str,
    pub sha256: &'static str,
    pub megabytes: usize,
}

pub(crate) const PUBLISHED: [Published; 3] = [
    Published {
        name: "resnet18",
        repository: "timm/resnet18.a1_in1k",
        commit: "491b427b45c94c7fb0e78b5474cc919aff584bbf",
        sha256: "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
        megabytes: 47,
    },
    Published {
        name: "resnet50",
        repository: "timm/resnet50.a1_in1k",
        commit: "767268603ca0cb0bfe326fa87277f19c419566ef",
        sha256: "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
        megabytes: 103,
    },
    Published {
        name: DEFAULT,
        repository: "facebook/dinov2-small",
        commit: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        sha256: "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        megabytes: 89,
    },
];

/// The network that outlines. It gives no features, so no user asks for it by name.
#[cfg_attr(not(feature = "networks"), allow(dead_code, reason = "nothing is fetched"))]
pub(crate) const SEGMENTER: Published = Published {
    name: "sam2",
    repository: "facebook/sam2.1-hiera-tiny",
    commit: "de431c4043854a71d8101e17995dfe596bf101a5",
    sha256: "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    megabytes: 156,
};

/// The published network of this name.
pub(crate) fn find(name: &str) -> Option<&'static Published> {
    PUBLISHED.iter().find(|published| published.name == name)
}

/// The name of a published network as it is, and [`CUSTOM`] for any other.
pub(crate) fn portable(name: &str) -> &str {
    find(name).map_or(CUSTOM, |published| published.name)
}
