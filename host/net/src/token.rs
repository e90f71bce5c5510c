//! The secret that the nodes of one job share.

use std::fmt;

use crate::StartError;

/// A shared secret. It never crosses a link; nodes only prove that they know it.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    /// The token that a user typed, without the space around it. `None` if nothing is left.
    pub fn new(text: &str) -> Option<Self> {
        let text = text.trim();
        (!text.is_empty()).then(|| Self(text.to_owned()))
    }

    /// A new token of 128 random bits.
    pub fn generate() -> Result<Self, StartError> {
        Ok(Self(format!("{:032x}", u128::from_le_bytes(random()?))))
    }

    /// The secret itself.
    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// Proves knowledge of the token to whoever saw the same `transcript`.
    pub(crate) fn sign(&self, transcript: &[&[u8]]) -> blake3::Hash {
        let key = blake3::derive_key("wasmpi link authentication", self.0.as_bytes());
        blake3::keyed_hash(&key, &transcript.concat())
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Token(..)")
    }
}

pub(crate) fn random() -> Result<[u8; 16], StartError> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(StartError::Random)?;
    Ok(bytes)
}
