//! Numbers as C's `printf` writes them.

/// `%g` shows this many digits after the first.
const GENERAL_DIGITS: i32 = 5;

/// A number as `%g` prints it.
pub fn general(value: f64) -> String {
    let long = scientific(value, GENERAL_DIGITS as usize);
    let Some((digits, power)) = long.split_once('e') else { return long };
    match power.parse::<i32>() {
        Ok(power @ -4..=GENERAL_DIGITS) => trimmed(&format!("{value:.*}", (GENERAL_DIGITS - power) as usize)).into(),
        _ => format!("{}e{power}", trimmed(digits)),
    }
}

fn trimmed(digits: &str) -> &str {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
}

/// A number as `%.Ne` prints it.
pub fn scientific(value: f64, digits: usize) -> String {
    let text = format!("{value:.digits$e}");
    text.split_once('e')
        .and_then(|(digits, power)| Some(format!("{digits}e{:+03}", power.parse::<i32>().ok()?)))
        .unwrap_or(text)
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_print_as_in_c() {
        let printed = [75.0, 200.0 / 3.0, 0.0, 0.000_123_456_78, 1.5e-7, 1_048_576.0, 99.999_999].map(super::general);
        assert_eq!(printed, ["75", "66.6667", "0", "0.000123457", "1.5e-07", "1.04858e+06", "100"]);
        assert_eq!(super::scientific(270.0, 3), "2.700e+02");
    }
}
