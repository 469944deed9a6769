//! The signs, names and codes of currencies.

/// The currency signs outside [`SIGN_BLOCK`].
const SIGNS: [char; 8] = ['$', '£', '¥', '￥', '฿', '元', '円', '원'];
/// Unicode's block of currency symbols, which has `€` and `₹`.
const SIGN_BLOCK: std::ops::RangeInclusive<char> = '\u{20a0}'..='\u{20cf}';
/// A sign may follow its country's letters, as in `US$` and `R$`.
const MAX_COUNTRY_LETTERS: usize = 3;
const NAMES: [&str; 43] = [
    "USD", "EUR", "GBP", "JPY", "INR", "CHF", "CAD", "AUD", "NZD", "CNY", "RMB", "HKD", "SGD", "SEK", "NOK", "DKK",
    "PLN", "CZK", "HUF", "BRL", "MXN", "ZAR", "AED", "KRW", "kr", "kr.", "zł", "Kč", "Ft", "Fr.", "Rs", "Rs.", "Rp",
    "RM", "S/", "S/.", "Bs", "Bs.", "KSh", "Ksh", "lei", "лв.", "руб.",
];
/// Short names, and more of ISO 4217's codes. An identifier may start with the same letters, as `R12` and `PEN001` do.
const AMBIGUOUS_NAMES: [&str; 56] = [
    "R", "TL", "ARS", "BDT", "BGN", "BHD", "BOB", "BYN", "CLP", "COP", "CRC", "DOP", "DZD", "EGP", "ETB", "GEL", "GHS",
    "GTQ", "IDR", "ILS", "IQD", "IRR", "ISK", "JOD", "KES", "KWD", "KZT", "LKR", "MAD", "MMK", "MYR", "NGN", "NPR",
    "OMR", "PEN", "PHP", "PKR", "PYG", "QAR", "RON", "RSD", "RUB", "SAR", "THB", "TND", "TRY", "TWD", "TZS", "UAH",
    "UGX", "UYU", "UZS", "VND", "XAF", "XOF", "ZMW",
];

/// Whether the letters name a currency only where a space or a decimal mark sets them apart from an identifier's.
pub fn is_ambiguous(unit: &str) -> bool {
    AMBIGUOUS_NAMES.contains(&unit)
}

/// Whether the unit is a currency's sign, name or code.
pub fn is_currency(unit: &str) -> bool {
    let is_country = |letters: &str| {
        letters.len() <= MAX_COUNTRY_LETTERS && letters.bytes().all(|letter| letter.is_ascii_uppercase())
    };
    match unit.strip_suffix(|sign| SIGNS.contains(&sign) || SIGN_BLOCK.contains(&sign)) {
        Some(letters) => is_country(letters),
        None => !unit.is_empty() && (NAMES.contains(&unit) || is_ambiguous(unit)),
    }
}
