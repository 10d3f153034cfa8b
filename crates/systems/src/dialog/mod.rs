//! Asks a player or a party a question, and gets one verdict.
//!
//! An open dialog is replicated state: a [`Dialog`] on an entity that only its player is sent. So it outlasts loss
//! and a resumed connection. The player replies with an [`Answer`].

mod asking;

use std::collections::BTreeMap;

use serde::Deserialize;
use worldcast::{Call, Component, Data, SchemaBuilder, Tick};

pub use self::asking::{Dialogs, QuestionId, Verdict};
use crate::settings::{self, Checked, each, require, within};

/// Players in one question.
pub const MAX_ASKED: usize = 256;
/// Bytes in the names and texts of a question's values together.
pub const MAX_VALUES_BYTES: usize = 4096;

/// Declares [`Dialog`] and [`Answer`].
pub fn declare(schema: SchemaBuilder) -> SchemaBuilder {
    schema.component::<Dialog>().call::<Answer>()
}

/// Where on the screen a dialog goes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Data, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Placement {
    /// In the middle.
    #[default]
    Centre,
    /// At the top edge.
    Top,
    /// At the bottom edge.
    Bottom,
    /// At the left edge.
    Left,
    /// At the right edge.
    Right,
}

/// How a button looks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Data, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Style {
    /// Like any other.
    #[default]
    Plain,
    /// The expected choice.
    Primary,
    /// A choice that loses something.
    Danger,
}

/// A button of a dialog.
#[derive(Debug, Clone, PartialEq, Eq, Data, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Button {
    /// The key of its text.
    pub text: String,
    /// How it looks.
    #[serde(default)]
    pub style: Style,
}

impl Button {
    /// A button with the text of this key.
    pub fn new(text: &str, style: Style) -> Self {
        Self { text: text.into(), style }
    }
}

/// What to ask.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Question {
    /// The key of its text, which clients look up in the player's language.
    pub text: String,
    /// What to put in the text's placeholders, such as a player's name.
    pub values: BTreeMap<String, String>,
    /// Where it goes.
    pub placement: Placement,
    /// Up to two. The first confirms, and the second refuses.
    pub buttons: Vec<Button>,
    /// The seconds that it stays open, up to a day. The default is 60.
    pub timeout: f64,
}

impl Default for Question {
    fn default() -> Self {
        Self::new("", [])
    }
}

impl Question {
    /// A question with the default placement and timeout.
    pub fn new(text: &str, buttons: impl IntoIterator<Item = Button>) -> Self {
        Self {
            text: text.into(),
            values: BTreeMap::new(),
            placement: Placement::default(),
            buttons: Vec::from_iter(buttons),
            timeout: 60.0,
        }
    }

    pub(crate) fn check(&self) -> Checked {
        settings::name("text", &self.text)?;
        let bytes: usize = self.values.iter().map(|(name, value)| name.len() + value.len()).sum();
        require(
            bytes <= MAX_VALUES_BYTES,
            "values",
            format_args!("have at most {MAX_VALUES_BYTES} bytes, not {bytes}"),
        )?;
        each("buttons", &self.buttons, 0..=2, |button| settings::name("text", &button.text))?;
        within("timeout", self.timeout, 0.001..=86_400.0)
    }
}

/// The dialog that a player has open. A client holds at most one.
#[derive(Debug, Clone, PartialEq, Eq, Component)]
#[non_exhaustive]
pub struct Dialog {
    /// What an [`Answer`] names it by.
    pub id: u64,
    /// The key of its text.
    pub text: String,
    /// What to put in the text's placeholders. Show them as text, since players may have chosen them.
    pub values: BTreeMap<String, String>,
    /// Where it goes.
    pub placement: Placement,
    /// Up to two.
    pub buttons: Vec<Button>,
    /// The tick at which it times out.
    pub closes: Tick,
    /// Whether this player has confirmed, and waits for the others.
    pub answered: bool,
    /// How many have confirmed.
    pub confirmed: u16,
    /// How many must.
    pub asked: u16,
}

impl Dialog {
    /// The call that presses a button, counted from 1.
    pub fn answer(&self, button: u8) -> Answer {
        Answer { dialog: self.id, button }
    }
}

/// A player's press of a button.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Call)]
#[call(from_client, rate = 10)]
#[non_exhaustive]
pub struct Answer {
    /// The [id](Dialog::id) of the dialog.
    pub dialog: u64,
    /// The button, counted from 1.
    pub button: u8,
}
