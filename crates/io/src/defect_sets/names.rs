//! What a folder's name says of the parts in it.

use std::ffi::OsStr;

/// In lower case, and with their words run together.
const GOOD: &[&str] = &[
    "good",
    "ok",
    "okay",
    "normal",
    "nominal",
    "pass",
    "passed",
    "free",
    "defectfree",
    "faultfree",
    "flawless",
    "intact",
    "healthy",
    "accept",
    "accepted",
    "conforming",
    "gut",
    "io",
    "良品",
    "正常",
    "合格",
];
const BAD: &[&str] = &[
    "bad",
    "ng",
    "nok",
    "ko",
    "nio",
    "fail",
    "failed",
    "def",
    "defect",
    "defects",
    "defective",
    "abnormal",
    "anomaly",
    "anomalies",
    "anomalous",
    "faulty",
    "flawed",
    "damaged",
    "broken",
    "reject",
    "rejects",
    "rejected",
    "scrap",
    "crack",
    "cracked",
    "scratched",
    "scratch",
    "scratches",
    "cracks",
    "dent",
    "dents",
    "dented",
    "dirty",
    "stain",
    "stains",
    "chipped",
    "missing",
    "wrong",
    "schlechte",
    "schlecht",
    "defekt",
    "不良品",
    "不良",
    "不合格",
];
/// Words that mean good only beside something bad, since `regular` may also be a kind of lighting.
const LIKELY_GOOD: &[&str] =
    &["regular", "correct", "perfect", "conform", "conformant", "clean", "reference", "golden", "gute"];
/// Words of which nobody can tell whether they mean good or bad.
const AMBIGUOUS: &[&str] = &["pos", "neg", "positive", "negative", "positives", "negatives"];
/// Names that a folder of masks may have, and a kind of defect too.
const LIKELY_MASKS: &[&str] = &["label", "labels", "annotation", "annotations", "ann", "seg"];
const MASKS: &[&str] = &["groundtruth", "groundtruths", "gt", "mask", "masks", "gtmask", "gtmasks", "segmentation"];
/// What turns good into bad and bad into good, as in `not_ok` and `nondefective`.
const NEGATIONS: &[&str] = &["not", "non", "no", "un", "in", "im", "ir", "without"];
/// Words that say nothing beside those, as in `normal_dir`.
const FILLERS: &[&str] = &[
    "dir", "folder", "image", "images", "img", "imgs", "photo", "photos", "pics", "pictures", "part", "parts", "piece",
    "pieces", "sample", "samples", "product", "products", "set", "data", "class", "ones",
];

/// What the parts in a folder are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Good,
    Bad,
}

/// The words of a name in lower case, without fillers. A capital after a small letter starts a word too.
fn words(name: &OsStr) -> Vec<String> {
    let mut spaced = String::new();
    for letter in name.to_string_lossy().chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let words = spaced.split(|letter: char| !letter.is_alphabetic()).map(str::to_lowercase);
    words.filter(|word| !word.is_empty() && !FILLERS.contains(&word.as_str())).collect()
}

fn condition_of_word(word: &str) -> Option<Condition> {
    let plain = |word: &str| match (GOOD.contains(&word), BAD.contains(&word)) {
        (true, _) => Some(Condition::Good),
        (_, is_bad) => is_bad.then_some(Condition::Bad),
    };
    let opposite = |condition| if condition == Condition::Good { Condition::Bad } else { Condition::Good };
    plain(word)
        .or_else(|| NEGATIONS.iter().find_map(|negation| plain(word.strip_prefix(negation)?)).map(opposite))
        .or_else(|| {
            let is_negated =
                |negation: &&str| word.strip_prefix(negation).is_some_and(|rest| LIKELY_GOOD.contains(&rest));
            NEGATIONS.iter().any(is_negated).then_some(Condition::Bad)
        })
}

/// The grade that the whole name stands for, as `OK`, `normal_dir` and `not good` do.
pub fn condition(name: impl AsRef<OsStr>) -> Option<Condition> {
    condition_of_word(&words(name.as_ref()).concat())
}

/// The grade that the name mentions, as `ok_front` does. `normal_light` does too, so this alone decides nothing.
pub fn mentioned_condition(name: impl AsRef<OsStr>) -> Option<Condition> {
    let words = words(name.as_ref());
    let of_pairs = || words.windows(2).find_map(|pair| condition_of_word(&pair.concat()));
    let of_words =
        || words.iter().filter_map(|word| condition_of_word(word)).max_by_key(|&condition| condition == Condition::Bad);
    let is_likely_good = || words.iter().any(|word| LIKELY_GOOD.contains(&word.as_str())).then_some(Condition::Good);
    condition(name).or_else(of_pairs).or_else(of_words).or_else(is_likely_good)
}

/// Whether the name says that the parts are sorted, and not which are the good ones.
pub fn is_ambiguous(name: impl AsRef<OsStr>) -> bool {
    AMBIGUOUS.contains(&words(name.as_ref()).concat().as_str())
}

/// Whether it says nothing at all, as `images` does.
pub fn is_filler(name: impl AsRef<OsStr>) -> bool {
    name.as_ref().to_string_lossy().chars().all(char::is_alphabetic) && words(name.as_ref()).is_empty()
}

/// Whether a folder of this name holds masks if its images look like masks.
pub fn may_be_for_masks(name: impl AsRef<OsStr>) -> bool {
    LIKELY_MASKS.contains(&words(name.as_ref()).concat().as_str())
}

/// Whether it is the name of a folder of masks.
pub fn is_for_masks(name: impl AsRef<OsStr>) -> bool {
    MASKS.contains(&words(name.as_ref()).concat().as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_graded_by_their_words() {
        for name in
            ["OK", "normal_dir", "GoodParts", "0_good", "no-defects", "Non_Defective", "defect free", "undamaged"]
        {
            assert_eq!(condition(name), Some(Condition::Good), "{name}");
        }
        for name in ["abnormal_dir", "NOT OK", "nogood", "NG images", "rejected", "irregular"] {
            assert_eq!(condition(name), Some(Condition::Bad), "{name}");
        }
        for (name, mentioned) in
            [("ok_front", Condition::Good), ("not_ok_front", Condition::Bad), ("MT_Crack", Condition::Bad)]
        {
            assert_eq!((condition(name), mentioned_condition(name)), (None, Some(mentioned)), "{name}");
        }
        assert_eq!(mentioned_condition("monday"), None);
    }
}
