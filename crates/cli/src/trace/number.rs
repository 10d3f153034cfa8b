//! Numbers with a decimal point or a decimal comma.

use super::error::Problem;

/// Marks that separate thousands and never decimals.
const GROUP_MARKS: [char; 6] = [' ', '\u{A0}', '\u{2009}', '\u{202F}', '\'', '’'];
const MINUS_SIGNS: [char; 3] = ['-', '−', '–'];

/// A character that separates decimals in some countries and thousands in others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Point,
    Comma,
}

impl Mark {
    pub fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }

    fn char(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }
}

/// What a number's spelling says about the file's decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// `12`.
    None,
    /// `1,5` or `1.234,5`: this is a decimal mark.
    Proves(Mark),
    /// `1,234`: the value is right only if this is the decimal mark.
    Assumes(Mark),
}

/// Reads a finite number.
pub fn parse(cell: &str) -> Result<(f64, Evidence), Problem> {
    if cell.is_empty() {
        return Err(Problem::Empty);
    }
    let (sign, unsigned) = match cell.strip_prefix(MINUS_SIGNS) {
        Some(rest) => (-1.0, rest),
        None => (1.0, cell.strip_prefix('+').unwrap_or(cell)),
    };
    match parse_unsigned(unsigned) {
        Some((value, evidence)) if value.is_finite() => Ok((sign * value, evidence)),
        Some(_) => Err(Problem::NotFinite(cell.into())),
        None => Err(Problem::NotANumber(cell.into())),
    }
}

fn parse_unsigned(text: &str) -> Option<(f64, Evidence)> {
    if text.starts_with(['+', '-']) {
        return None;
    }
    let Some(at) = text.rfind(['.', ',']) else {
        let value = text.parse().ok().or_else(|| ungroup(text, &GROUP_MARKS)?.parse().ok())?;
        return Some((value, Evidence::None));
    };
    let mark = if text[at..].starts_with('.') { Mark::Point } else { Mark::Comma };
    let (whole, fraction) = (&text[..at], &text[at + 1..]);
    if is_digits(whole) {
        let value = if mark == Mark::Point { text.parse() } else { text.replace(',', ".").parse() }.ok()?;
        let could_be_thousands = is_first_group(whole) && is_later_group(fraction);
        return Some((value, if could_be_thousands { Evidence::Assumes(mark) } else { Evidence::Proves(mark) }));
    }
    if let Some(whole) = ungroup(whole, &[mark.other().char()]).or_else(|| ungroup(whole, &GROUP_MARKS)) {
        return Some((format!("{whole}.{fraction}").parse().ok()?, Evidence::Proves(mark)));
    }
    // A mark that comes twice, as in 1,234,567, separates thousands.
    Some((ungroup(text, &[mark.char()])?.parse().ok()?, Evidence::Proves(mark.other())))
}

/// The digits of `text`, if `marks` split them into thousands.
fn ungroup(text: &str, marks: &[char]) -> Option<String> {
    let mut groups = text.split(marks);
    (is_first_group(groups.next()?) && groups.all(is_later_group)).then(|| text.replace(marks, ""))
}

fn is_first_group(text: &str) -> bool {
    (1..=3).contains(&text.len()) && is_digits(text) && !text.starts_with('0')
}

fn is_later_group(text: &str) -> bool {
    text.len() == 3 && is_digits(text)
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
