//! Splitting text into rows of cells that know their line.

use csv::{Reader, ReaderBuilder, StringRecord};

use super::Fault;

/// A cursor over the rows of a text whose lines end in `\n`.
pub struct Cells<'a> {
    text: &'a str,
    first_line: u32,
    reader: Reader<&'a [u8]>,
    record: StringRecord,
    line: u32,
}

impl<'a> Cells<'a> {
    /// `text` starts on `first_line` of the file. The separator is ASCII.
    pub fn new(text: &'a str, first_line: u32, separator: u8) -> Self {
        let reader =
            ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
        Self { text, first_line, reader, record: StringRecord::new(), line: first_line }
    }

    /// Moves to the next row. Returns `false` at the end.
    pub fn advance(&mut self) -> Result<bool, Fault> {
        let start = self.reader.position().clone();
        if !self.reader.read_record(&mut self.record).expect("UTF-8 in memory splits into UTF-8 cells") {
            return Ok(false);
        }
        // The reader's position is from before the empty lines that it skips.
        let consumed = &self.text[start.byte() as usize..self.reader.position().byte() as usize];
        let source = consumed.trim_start_matches('\n');
        self.line = self.first_line + (start.line() - 1) as u32 + (consumed.len() - source.len()) as u32;
        if self.record.as_slice().contains('\n') {
            self.check_quotes(source)?;
        }
        Ok(true)
    }

    /// The reader lets a stray quote swallow the rows after it, so a cell of several lines must be quoted exactly.
    fn check_quotes(&self, mut source: &str) -> Result<(), Fault> {
        for (index, cell) in self.record.iter().enumerate().filter(|(_, cell)| cell.contains('\n')) {
            let quoted = format!("\"{}\"", cell.replace('"', "\"\""));
            (_, source) =
                source.split_once(&quoted).ok_or_else(|| Fault::UnclosedQuote { line: self.line_of(index) })?;
        }
        Ok(())
    }

    /// A cell of this row without its padding. Past the end of the row, cells are empty.
    pub fn get(&self, index: usize) -> &str {
        self.record.get(index).map_or("", unpad)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(unpad)
    }

    /// The line on which a cell of this row starts.
    pub fn line_of(&self, index: usize) -> u32 {
        self.line + self.record.iter().take(index).map(|cell| cell.matches('\n').count() as u32).sum::<u32>()
    }
}

/// The reader leaves the quotes on a cell that has a space before them, as in `1, "a"`.
fn unpad(cell: &str) -> &str {
    let is_padding = |char: char| char.is_whitespace() || matches!(char, '\u{200B}' | '\u{FEFF}');
    let trimmed = cell.trim_matches(is_padding);
    match trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if cell.starts_with(is_padding) => inner.trim(),
        _ => trimmed,
    }
}
