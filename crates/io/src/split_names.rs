//! The names that splits go by.

pub const STANDARD: [&str; 4] = ["train", "val", "test", "trainval"];

/// Words that say nothing beside a split's name, as in `training_set`, `seg_test` and `test_public`.
const FILLERS: [&str; 11] = ["", "set", "data", "dataset", "images", "imgs", "img", "photos", "split", "seg", "public"];

/// One spelling for each of the usual splits.
pub fn canonical(name: &str) -> String {
    match name.to_lowercase().trim_end_matches(|letter: char| letter.is_ascii_digit()) {
        "train" | "training" | "trainset" | "trainingset" => "train".into(),
        "val" | "valid" | "validation" | "validate" | "valset" => "val".into(),
        "test" | "testing" | "testset" => "test".into(),
        "trainval" => "trainval".into(),
        _ => name.to_lowercase(),
    }
}

/// The usual splits among the words of a name or a path.
pub fn mentioned_in(text: &str) -> Vec<String> {
    let words = text.split(|letter: char| !letter.is_alphanumeric()).map(canonical);
    words.filter(|word| STANDARD.contains(&word.as_str())).collect()
}

/// The split that a folder's whole name stands for. `test_tube` stands for none.
pub fn of_folder(name: &str) -> Option<String> {
    let lower = name.to_lowercase();
    let mut words = lower.split(|letter: char| !letter.is_alphabetic()).filter(|word| !FILLERS.contains(word));
    let split = canonical(words.next()?);
    (words.next().is_none() && STANDARD.contains(&split.as_str())).then_some(split)
}
