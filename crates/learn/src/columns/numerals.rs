//! Numbers as people's programs write them: with a decimal point or a decimal comma, and perhaps with grouped
//! thousands. Every reader follows the same rule: a file has one decimal mark, and its own numbers show which.

/// Besides the other mark, these may stand between groups of three digits.
const GROUP_SEPARATORS: [char; 6] = [' ', '\u{a0}', '\u{2009}', '\u{202f}', '\'', '’'];
const MINUS_SIGN: char = '\u{2212}';

/// The character before a fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// As in `1.5`.
    Point,
    /// As in `1,5`.
    Comma,
}

/// What to make of `1,234` when no other number in the file settles it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoneComma {
    /// The format never groups thousands, or its semicolons speak for decimal commas.
    IsDecimal,
    /// It is ambiguous, and so an error.
    IsRefused,
}

impl Mark {
    /// The cell's value. Other marks than this one must separate groups of three digits.
    #[inline]
    pub fn parse<F: fast_float2::FastFloat>(self, cell: &str) -> Option<F> {
        if self == Mark::Point
            && let Ok(value) = fast_float2::parse(cell)
        {
            return Some(value);
        }
        fast_float2::parse(self.normalized(cell)?).ok()
    }

    fn normalized(self, cell: &str) -> Option<String> {
        let [decimal, grouping] = if self == Mark::Point { ['.', ','] } else { [',', '.'] };
        // The letters are those of `inf` and `nan`.
        if !cell.starts_with(|first| {
            matches!(first, '0'..='9' | '+' | '-' | MINUS_SIGN | '.' | ',' | 'i' | 'I' | 'n' | 'N')
        }) {
            return None;
        }
        let cell = cell.replace(MINUS_SIGN, "-");
        let (whole, fraction) = cell.split_at(cell.find(decimal).unwrap_or(cell.len()));
        let groups: Vec<&str> =
            whole.split(|letter| letter == grouping || GROUP_SEPARATORS.contains(&letter)).collect();
        (groups.len() == 1 || are_thousands(&groups)).then(|| groups.concat() + &fraction.replacen(decimal, ".", 1))
    }
}

fn are_thousands(groups: &[&str]) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let lead = groups[0].trim_start_matches(['+', '-']);
    let lead_fits = (1..=3).contains(&lead.len()) && is_digits(lead) && !lead.starts_with('0');
    let [_, middle @ .., last] = groups else { return false };
    // India groups all but the last three digits in twos.
    let have_length = |length: usize| middle.iter().all(|group| group.len() == length);
    let lengths_fit = last.len() == 3 && (have_length(3) || (have_length(2) && lead.len() <= 2));
    lead_fits && lengths_fit && groups[1..].iter().all(|group| is_digits(group))
}

/// Whether the cell is a number under either mark. `nan` and `inf` are, so that they are refused as values and never
/// taken for a header or a label.
pub fn is_number(cell: &str) -> bool {
    [Mark::Point, Mark::Comma].iter().any(|mark| mark.parse::<f32>(cell).is_some())
}

/// A cell, and its line or offset.
#[derive(Clone)]
pub struct Example {
    /// Its line or offset.
    pub place: usize,
    /// Its text.
    pub cell: String,
}

/// Why the mark cannot be told, and where that shows.
pub struct Ambiguity {
    /// The line or the offset of the cell that shows it.
    pub place: usize,
    /// The message.
    pub cause: String,
}

/// The first cell that shows each way of writing numbers.
#[derive(Clone, Default)]
pub struct Evidence {
    /// Like `1.5`.
    needs_point: Option<Example>,
    /// Like `1,5`.
    needs_comma: Option<Example>,
    /// Like `1.234`, which is readable both ways.
    ambiguous_point: Option<Example>,
    /// Like `1,234`.
    ambiguous_comma: Option<Example>,
}

impl Evidence {
    /// Takes account of a cell, which is at this line or offset.
    pub fn add(&mut self, cell: &str, place: usize) {
        let has_point = cell.contains('.');
        let has_comma = cell.contains(',');
        let may_add_evidence = if has_comma {
            has_point || self.needs_comma.is_none() || self.needs_point.is_some()
        } else {
            has_point && self.needs_point.is_none()
        };
        if !may_add_evidence {
            return;
        }
        let example = match [Mark::Point, Mark::Comma].map(|mark| mark.parse::<f32>(cell).is_some()) {
            [true, true] if has_comma => &mut self.ambiguous_comma,
            [true, true] => &mut self.ambiguous_point,
            [true, false] => &mut self.needs_point,
            [false, true] => &mut self.needs_comma,
            [false, false] => return,
        };
        example.get_or_insert_with(|| Example { place, cell: cell.into() });
    }

    /// This evidence, then that from later in the file.
    pub fn and(self, later: Evidence) -> Evidence {
        Evidence {
            needs_point: self.needs_point.or(later.needs_point),
            needs_comma: self.needs_comma.or(later.needs_comma),
            ambiguous_point: self.ambiguous_point.or(later.ambiguous_point),
            ambiguous_comma: self.ambiguous_comma.or(later.ambiguous_comma),
        }
    }

    /// The decimal mark that all the cells agree with.
    pub fn mark(&self, lone: LoneComma) -> Result<Mark, Ambiguity> {
        let commas_are_decimal = lone == LoneComma::IsDecimal;
        match (&self.needs_point, &self.needs_comma, &self.ambiguous_comma) {
            (Some(point), Some(comma), _) => Err(clash(point, comma)),
            (Some(point), None, Some(comma)) if commas_are_decimal => Err(clash(point, comma)),
            (None, Some(_), _) => Ok(Mark::Comma),
            (Some(_), None, _) | (None, None, None) => Ok(Mark::Point),
            (None, None, Some(comma)) => match &self.ambiguous_point {
                Some(point) => Err(clash(point, comma)),
                None if commas_are_decimal => Ok(Mark::Comma),
                None => Err(Ambiguity {
                    place: comma.place,
                    cause: format!(
                        "{:?} could be a fraction or thousands; write it with a point or without grouping",
                        comma.cell
                    ),
                }),
            },
        }
    }

    /// The mark that some number needs, unless another needs the other.
    pub fn proven(&self) -> Option<Mark> {
        match (&self.needs_point, &self.needs_comma) {
            (Some(_), None) => Some(Mark::Point),
            (None, Some(_)) => Some(Mark::Comma),
            _ => None,
        }
    }

    /// A cell that `mark` reads as thousands, and the other mark would read as a fraction.
    pub fn thousands(&self, mark: Mark) -> Option<&Example> {
        if mark == Mark::Point { &self.ambiguous_comma } else { &self.ambiguous_point }.as_ref()
    }
}

fn clash(a: &Example, b: &Example) -> Ambiguity {
    let [earlier, later] = if a.place <= b.place { [a, b] } else { [b, a] };
    let cause = format!(
        "{:?} and the earlier {:?} leave the decimal mark in doubt; write all numbers one way",
        later.cell, earlier.cell
    );
    Ambiguity { place: later.place, cause }
}
