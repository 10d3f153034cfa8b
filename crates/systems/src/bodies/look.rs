//! What an entity looks like and what it is called.

use std::sync::Arc;

use worldcast::Component;

/// The paths of an entity's assets, each of at most 256 bytes. An empty path means none.
/// A client is sent each different path once.
#[derive(Component, Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Look {
    /// The model.
    #[field(max_len = 256, interned)]
    pub model: Arc<str>,
    /// Replaces the model's colour texture.
    #[field(max_len = 256, interned)]
    pub colour_texture: Arc<str>,
    /// Replaces its specular texture.
    #[field(max_len = 256, interned)]
    pub specular_texture: Arc<str>,
    /// Replaces its normal map.
    #[field(max_len = 256, interned)]
    pub normal_texture: Arc<str>,
    /// Replaces its emissive texture.
    #[field(max_len = 256, interned)]
    pub emissive_texture: Arc<str>,
    /// The engine trail.
    #[field(max_len = 256, interned)]
    pub trail: Arc<str>,
}

impl Look {
    /// A model with its own textures, and no trail.
    pub fn new(model: &str) -> Self {
        Self { model: model.into(), ..Self::default() }
    }
}

/// What an entity is called.
#[derive(Component, Debug, Clone, Default, PartialEq, Eq)]
pub struct Name {
    /// At most 128 bytes.
    #[field(max_len = worldcast::limits::MAX_NAME_BYTES)]
    pub text: Arc<str>,
}

impl Name {
    /// The component for a name.
    pub fn new(text: &str) -> Self {
        Self { text: text.into() }
    }
}
