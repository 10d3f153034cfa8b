//! Finds the line of a faulty value inside a call that spans several. Luau knows only where the call begins.

use std::ops::Range;

struct Token<'a> {
    /// A word, a string without its quotes, or one sign.
    text: &'a str,
    line: usize,
    /// The brackets around it, itself aside.
    depth: usize,
}

/// The line that `message` is about, within the statement that begins on `line` of `source`. The message may start
/// with a path, as in `entries[2].weight: …`, and may quote the offending word in backticks.
pub(super) fn line_of(message: &str, source: &str, line: usize) -> usize {
    let tokens = statement(source, line);
    let mut range = 0..tokens.len();
    let path = message.split_once(": ").map(|parts| parts.0).filter(|path| !path.contains(' '));
    for step in path.into_iter().flat_map(|path| path.split(['.', '['])) {
        let narrower = match step.strip_suffix(']').and_then(|index| index.parse().ok()) {
            Some(index) => element(&tokens, range.clone(), index),
            None => entry(&tokens, range.clone(), step),
        };
        range = narrower.unwrap_or(range);
    }
    let (tokens, word) = (&tokens[range], message.split('`').nth(1));
    tokens.iter().find(|token| Some(token.text) == word).or(tokens.first()).map_or(line, |token| token.line)
}

/// The outermost `key = value` in `range`.
fn entry(tokens: &[Token], range: Range<usize>, key: &str) -> Option<Range<usize>> {
    let assigned = |at: usize| tokens.get(at + 1).is_some_and(|next| matches!(next.text, "=" | "]"));
    let at = range.filter(|&at| tokens[at].text == key && assigned(at)).min_by_key(|&at| tokens[at].depth)?;
    Some(item(tokens, at - usize::from(tokens[at + 1].text == "]" && at > 0)))
}

/// The element at `index`, from 1, of the first table in `range`.
fn element(tokens: &[Token], mut range: Range<usize>, index: usize) -> Option<Range<usize>> {
    let mut found = item(tokens, range.find(|&at| tokens[at].text == "{")? + 1);
    for _ in 1..index {
        tokens.get(found.end).filter(|token| token.text != "}")?;
        found = item(tokens, found.end + 1);
    }
    Some(found).filter(|found| !found.is_empty())
}

/// From `start` to the comma or bracket that ends its item.
fn item(tokens: &[Token], start: usize) -> Range<usize> {
    let depth = tokens.get(start).map_or(0, |token| token.depth);
    let inside = |token: &&Token| token.depth > depth || token.depth == depth && !matches!(token.text, "," | ";");
    start..start + tokens[start..].iter().take_while(inside).count()
}

fn statement(source: &str, mut line: usize) -> Vec<Token<'_>> {
    let start: usize = source.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    let (mut rest, mut tokens, mut depth) = (&source[start..], Vec::new(), 0usize);
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    while let Some(first) = rest.chars().next().filter(|&first| first != '\n' || depth > 0) {
        let len = match first {
            '-' if rest.starts_with("--") => rest.find('\n').unwrap_or(rest.len()),
            '"' | '\'' => rest[1..].find([first, '\n']).map_or(rest.len(), |end| end + 2),
            _ if is_word(first) => rest.find(|character| !is_word(character)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let (text, after) = rest.split_at(len);
        depth = depth.saturating_sub(matches!(first, ')' | ']' | '}').into());
        if !first.is_whitespace() && !text.starts_with("--") {
            tokens.push(Token { text: text.trim_matches(['"', '\'']), line, depth });
        }
        depth += usize::from(matches!(first, '(' | '[' | '{'));
        (rest, line) = (after, line + usize::from(text.ends_with('\n')));
    }
    tokens
}
