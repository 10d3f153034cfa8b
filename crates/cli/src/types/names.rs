//! Turns a schema's names, which may be any text, into identifiers.

use std::collections::BTreeSet;

/// The identifiers that are taken in one scope.
pub struct Scope(BTreeSet<String>);

/// Runs of ASCII letters and digits, also split where a capital follows a small letter.
fn words(name: &str) -> Vec<String> {
    let (mut words, mut last) = (Vec::<String>::new(), ' ');
    for letter in name.chars() {
        let goes_on = last.is_ascii_alphanumeric() && !(last.is_ascii_lowercase() && letter.is_ascii_uppercase());
        match words.last_mut() {
            _ if !letter.is_ascii_alphanumeric() => {}
            Some(word) if goes_on => word.push(letter),
            _ => words.push(letter.into()),
        }
        last = letter;
    }
    words
}

impl Scope {
    /// `reserved` has words with spaces between them.
    pub fn without(reserved: &str) -> Self {
        Self(reserved.split_whitespace().map(String::from).collect())
    }

    /// A new identifier like `HitPoints`.
    pub fn capitalised(&mut self, name: &str) -> String {
        let capitalise = |word: &String| word[..1].to_uppercase() + &word[1..];
        self.take(words(name).iter().map(capitalise).collect(), "N")
    }

    /// A new identifier like `hit_points`.
    pub fn lower_case(&mut self, name: &str) -> String {
        self.take(words(name).join("_").to_lowercase(), "n")
    }

    fn take(&mut self, mut stem: String, prefix: &str) -> String {
        if !stem.starts_with(char::is_alphabetic) {
            stem.insert_str(0, prefix);
        }
        let mut identifier = if self.0.contains(&stem) { format!("{stem}_") } else { stem.clone() };
        for number in 2.. {
            if self.0.insert(identifier.clone()) {
                break;
            }
            identifier = format!("{stem}{number}");
        }
        identifier
    }
}
