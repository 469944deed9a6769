//! What a folder's name says of the parts in it.

use std::ffi::OsStr;

/// In lower case, and with their words run together.
const GOOD: [&str; 21] = [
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
const BAD: [&str; 31] = [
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
    "schlecht",
    "defekt",
    "不良品",
    "不良",
    "不合格",
];
const MASKS: [&str; 8] = ["groundtruth", "groundtruths", "gt", "mask", "masks", "gtmask", "gtmasks", "segmentation"];
/// What turns good into bad and bad into good, as in `not_ok` and `nondefective`.
const NEGATIONS: [&str; 5] = ["not", "non", "no", "un", "without"];
/// Words that say nothing beside those, as in `normal_dir`.
const FILLERS: [&str; 22] = [
    "dir", "folder", "image", "images", "img", "imgs", "photo", "photos", "pics", "pictures", "part", "parts", "piece",
    "pieces", "sample", "samples", "product", "products", "set", "data", "class", "ones",
];

/// What the parts in a folder are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grade {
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

fn grade_of_word(word: &str) -> Option<Grade> {
    let plain = |word: &str| match (GOOD.contains(&word), BAD.contains(&word)) {
        (true, _) => Some(Grade::Good),
        (_, is_bad) => is_bad.then_some(Grade::Bad),
    };
    let opposite = |grade| if grade == Grade::Good { Grade::Bad } else { Grade::Good };
    plain(word).or_else(|| NEGATIONS.iter().find_map(|negation| plain(word.strip_prefix(negation)?)).map(opposite))
}

/// The grade that the whole name stands for, as `OK`, `normal_dir` and `not good` do.
pub fn grade(name: impl AsRef<OsStr>) -> Option<Grade> {
    grade_of_word(&words(name.as_ref()).concat())
}

/// The grade that the name mentions, as `ok_front` does. `normal_light` does too, so this alone decides nothing.
pub fn mentioned_grade(name: impl AsRef<OsStr>) -> Option<Grade> {
    let words = words(name.as_ref());
    let of_pairs = || words.windows(2).find_map(|pair| grade_of_word(&pair.concat()));
    let of_words = || words.iter().filter_map(|word| grade_of_word(word)).max_by_key(|&grade| grade == Grade::Bad);
    grade(name).or_else(of_pairs).or_else(of_words)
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
            assert_eq!(grade(name), Some(Grade::Good), "{name}");
        }
        for name in ["abnormal_dir", "NOT OK", "nogood", "NG images", "rejected"] {
            assert_eq!(grade(name), Some(Grade::Bad), "{name}");
        }
        for (name, mentioned) in [("ok_front", Grade::Good), ("not_ok_front", Grade::Bad), ("MT_Crack", Grade::Bad)] {
            assert_eq!((grade(name), mentioned_grade(name)), (None, Some(mentioned)), "{name}");
        }
        assert_eq!(mentioned_grade("monday"), None);
    }
}
