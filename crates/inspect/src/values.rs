//! Writes a field's value for a person to read.

use std::fmt::Write;

use worldcast::Value;

use crate::limits::MAX_ELEMENTS;

pub(crate) fn describe(value: &Value) -> String {
    let mut text = String::new();
    write(&mut text, value);
    text
}

fn write(text: &mut String, value: &Value) {
    match value {
        Value::Bool(flag) => _ = write!(text, "{flag}"),
        Value::Int(int) => _ = write!(text, "{int}"),
        Value::Float(float) => number(text, float),
        Value::Vec2(parts) => sequence(text, "()", parts, number),
        Value::Vec3(parts) => sequence(text, "()", parts, number),
        Value::Rotation(parts) => sequence(text, "()", parts, number),
        Value::Text(string) => _ = write!(text, "{string:?}"),
        Value::Bytes(bytes) => sequence(text, "[]", bytes, |text, byte| _ = write!(text, "{byte:02x}")),
        Value::Entity(entity) => _ = write!(text, "{entity}"),
        Value::List(items) => sequence(text, "[]", items, write),
        Value::Struct(members) => sequence(text, "{}", members, |text, (name, member)| {
            _ = write!(text, "{name}: ");
            write(text, member);
        }),
        Value::Map(entries) => sequence(text, "{}", entries, |text, (key, entry)| {
            write(text, key);
            text.push_str(": ");
            write(text, entry);
        }),
        _ => text.push_str("none"),
    }
}

/// Seven digits hide the noise of quantising, and adding zero turns -0 into 0.
fn number(text: &mut String, number: &f64) {
    _ = write!(text, "{}", format!("{number:.6e}").parse().unwrap_or(*number) + 0.0);
}

fn sequence<T>(text: &mut String, brackets: &str, items: &[T], write_item: impl Fn(&mut String, &T)) {
    text.push_str(&brackets[..1]);
    for (at, item) in items.iter().take(MAX_ELEMENTS).enumerate() {
        text.push_str(if at > 0 { ", " } else { "" });
        write_item(text, item);
    }
    if items.len() > MAX_ELEMENTS {
        _ = write!(text, ", and {} more", items.len() - MAX_ELEMENTS);
    }
    text.push_str(&brackets[1..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_read_without_noise_and_long_lists_are_cut() {
        let value = Value::record([("at", Value::Vec2([0.1 + 0.2, -0.0])), ("tag", Value::Text("a\n".into()))]);
        assert_eq!(describe(&value), r#"{at: (0.3, 0), tag: "a\n"}"#);
        assert!(describe(&Value::List(vec![Value::None; MAX_ELEMENTS + 2])).ends_with("none, and 2 more]"));
    }
}
