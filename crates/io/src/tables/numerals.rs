//! Numbers as spreadsheets write them: with a decimal point or a decimal comma, and perhaps with grouped thousands.

/// The character before a fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Point,
    Comma,
}

/// The cell's value if its decimal mark is `mark`. Other marks must then separate groups of three digits.
#[inline]
pub fn parse(cell: &str, mark: Mark) -> Option<f32> {
    if mark == Mark::Point
        && let Ok(value) = fast_float2::parse(cell)
    {
        return Some(value);
    }
    let (decimal, other) = if mark == Mark::Point { ('.', ',') } else { (',', '.') };
    let cell = cell.replace('\u{2212}', "-");
    let (whole, fraction) =
        cell.split_once(decimal).map_or((&cell[..], None), |(whole, fraction)| (whole, Some(fraction)));
    let groups: Vec<&str> = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'']).collect();
    let lead = groups[0].trim_start_matches(['+', '-']);
    let digits = |group: &str, lengths: std::ops::RangeInclusive<usize>| {
        lengths.contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit())
    };
    if groups.len() > 1
        && !(digits(lead, 1..=3) && !lead.starts_with('0') && groups[1..].iter().all(|group| digits(group, 3..=3)))
    {
        return None;
    }
    fast_float2::parse(groups.concat() + &fraction.map_or(String::new(), |fraction| format!(".{fraction}"))).ok()
}

/// Whether the cell is a number under either mark. `nan` and `inf` are, so that they are refused as values and never taken for
/// a header or a label.
pub fn is_number(cell: &str) -> bool {
    parse(cell, Mark::Point).or_else(|| parse(cell, Mark::Comma)).is_some()
}

/// The first cell, with its offset, that shows each way of writing numbers.
#[derive(Clone, Default)]
pub struct Evidence {
    /// Readable only with a point, and only with a comma.
    pub only: [Option<(usize, String)>; 2],
    /// Like `1.234` and like `1,234`: readable both ways.
    pub either: [Option<(usize, String)>; 2],
}

impl Evidence {
    pub fn add(&mut self, cell: &str, offset: usize) {
        let (point, comma) = (cell.contains('.'), cell.contains(','));
        if point && (comma || self.only[0].is_none())
            || comma && self.only[1].is_none()
            || comma && self.only[0].is_some()
        {
            let slot = match (parse(cell, Mark::Point), parse(cell, Mark::Comma)) {
                (Some(_), Some(_)) => &mut self.either[usize::from(comma)],
                (Some(_), None) => &mut self.only[0],
                (None, Some(_)) => &mut self.only[1],
                (None, None) => return,
            };
            slot.get_or_insert_with(|| (offset, cell.into()));
        }
    }

    /// This evidence, then that from later in the file.
    pub fn and(mut self, later: Evidence) -> Evidence {
        for (slot, found) in
            self.only.iter_mut().chain(&mut self.either).zip(later.only.into_iter().chain(later.either))
        {
            *slot = slot.take().or(found);
        }
        self
    }

    /// The file's mark, or the offset of a cell that leaves it in doubt and why. Semicolons speak for decimal commas.
    pub fn mark(&self, semicolons: bool) -> Result<Mark, (usize, String)> {
        let clash = |a: &(usize, String), b: &(usize, String)| {
            let (first, second) = if a.0 <= b.0 { (a, b) } else { (b, a) };
            Err((
                second.0,
                format!(
                    "{:?} and the earlier {:?} leave the decimal mark in doubt; write all numbers one way",
                    second.1, first.1
                ),
            ))
        };
        match (&self.only, &self.either) {
            ([Some(point), Some(comma)], _) => clash(point, comma),
            ([Some(point), None], [_, Some(comma)]) if semicolons => clash(point, comma),
            ([None, Some(_)], _) => Ok(Mark::Comma),
            ([Some(_), None], _) | (_, [_, None]) => Ok(Mark::Point),
            (_, [Some(point), Some(comma)]) => clash(point, comma),
            (_, [None, Some(_)]) if semicolons => Ok(Mark::Comma),
            (_, [None, Some((offset, cell))]) => Err((
                *offset,
                format!("{cell:?} could be a fraction or thousands; write it with a point or without grouping"),
            )),
        }
    }
}
