//! The keys that sign and check join tokens.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD as BASE64URL};
use ring::hmac;
use ring::rand::SystemRandom;
use ring::signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair, UnparsedPublicKey};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{PrivateKeyDer, SubjectPublicKeyInfoDer, alg_id};
use worldcast::limits::MAX_TOKEN_BYTES;

use super::{Claims, MIN_SECRET_BYTES};
use crate::Error;
use crate::quic::without_bom;

const SEQUENCE: u8 = 0x30;
const BIT_STRING: u8 = 0x03;
const INTEGER: u8 = 0x02;
const MIN_RSA_BYTES: usize = 256;

/// Checks join tokens, and signs them unless it is only a public key.
///
/// Its kind fixes the algorithm, so a token cannot choose a weaker one: HS256 for a secret, EdDSA for Ed25519, ES256
/// for P-256, and RS256 for RSA.
#[derive(Clone)]
pub struct Key(Arc<Kind>);

enum Kind {
    Secret(hmac::Key),
    Pair(Family, Vec<u8>, Option<Box<Private>>),
}

#[derive(Clone, Copy)]
enum Family {
    Ed25519,
    P256,
    Rsa,
}

enum Private {
    Ed25519(Ed25519KeyPair),
    P256(EcdsaKeyPair),
    Rsa(RsaKeyPair),
}

impl Key {
    /// A secret that the backend shares, of at least 32 bytes. They are used as they are, not decoded.
    pub fn secret(secret: impl AsRef<[u8]>) -> Result<Self, Error> {
        let secret = secret.as_ref();
        if is_pem(secret) {
            // Anyone who has a public key could sign with it as a secret.
            return Err(Error::TokenKey("this is a PEM key, not a shared secret".into()));
        } else if STANDARD.decode(secret).is_ok_and(|der| read_public(&der).is_some())
            || str::from_utf8(secret).is_ok_and(is_other_format)
        {
            return Err(Error::TokenKey("this is a public key, not a shared secret: give it as a PEM file".into()));
        } else if secret.len() < MIN_SECRET_BYTES {
            let advice = format!("a secret needs at least {MIN_SECRET_BYTES} bytes: try `openssl rand -hex 32`");
            return Err(Error::TokenKey(advice));
        }
        Ok(Self(Arc::new(Kind::Secret(hmac::Key::new(hmac::HMAC_SHA256, secret)))))
    }

    /// A `PUBLIC KEY` or an unencrypted `PRIVATE KEY` in PEM text: Ed25519, P-256, or RSA of 2,048 bits or more.
    pub fn from_pem(pem: impl AsRef<[u8]>) -> Result<Self, Error> {
        let pem = without_bom(pem.as_ref());
        let kind = match SubjectPublicKeyInfoDer::from_pem_slice(pem) {
            Ok(info) => read_public(&info),
            Err(_) => PrivateKeyDer::from_pem_slice(pem).ok().and_then(|key| read_private(key.secret_der())),
        };
        let advice = "give a PEM PUBLIC KEY, or an unencrypted PKCS #8 PRIVATE KEY, of Ed25519, P-256, or RSA with \
                      2,048 bits or more";
        kind.map(|kind| Self(Arc::new(kind))).ok_or_else(|| Error::TokenKey(advice.into()))
    }

    /// What a key file holds: PEM, or else a secret as text, less the blank space around it.
    pub fn from_file_contents(contents: &[u8]) -> Result<Self, Error> {
        let text = without_bom(contents).trim_ascii();
        if is_pem(text) {
            Self::from_pem(text)
        } else if str::from_utf8(text).is_ok_and(|text| !text.contains(char::is_control) && !is_other_format(text)) {
            Self::secret(text)
        } else {
            // It may well be a public key in DER, JWK or OpenSSH form, which must not become a secret.
            Err(Error::TokenKey("give a PEM key, or a secret as one line of UTF-8 text".into()))
        }
    }

    /// The `alg` of its tokens.
    pub fn algorithm(&self) -> &'static str {
        match *self.0 {
            Kind::Secret(_) => "HS256",
            Kind::Pair(Family::Ed25519, ..) => "EdDSA",
            Kind::Pair(Family::P256, ..) => "ES256",
            Kind::Pair(Family::Rsa, ..) => "RS256",
        }
    }

    /// Whether it is more than a public key.
    pub fn can_sign(&self) -> bool {
        !matches!(*self.0, Kind::Pair(_, _, None))
    }

    /// Mints a token.
    pub fn sign(&self, claims: &Claims) -> Result<String, Error> {
        let header = format!(r#"{{"alg":"{}","typ":"JWT"}}"#, self.algorithm());
        let token = self.seal(&header, &claims.to_json().map_err(|refusal| Error::Token(refusal.to_string()))?)?;
        let too_long = || Error::Token(format!("it would have over {MAX_TOKEN_BYTES} bytes: shorten its claims"));
        Some(token).filter(|token| token.len() <= MAX_TOKEN_BYTES).ok_or_else(too_long)
    }

    pub(super) fn seal(&self, header: &str, claims: &str) -> Result<String, Error> {
        let text = format!("{}.{}", BASE64URL.encode(header), BASE64URL.encode(claims));
        let (bytes, random) = (text.as_bytes(), SystemRandom::new());
        let signature = match &*self.0 {
            Kind::Secret(key) => Ok(hmac::sign(key, bytes).as_ref().to_vec()),
            Kind::Pair(_, _, None) => {
                return Err(Error::Token("a public key cannot sign: give the private one".into()));
            }
            Kind::Pair(_, _, Some(private)) => match &**private {
                Private::Ed25519(pair) => Ok(pair.sign(bytes).as_ref().to_vec()),
                Private::P256(pair) => pair.sign(&random, bytes).map(|signature| signature.as_ref().to_vec()),
                Private::Rsa(pair) => {
                    let mut signature = vec![0; pair.public().modulus_len()];
                    pair.sign(&signature::RSA_PKCS1_SHA256, &random, bytes, &mut signature).map(|()| signature)
                }
            },
        };
        let signature = signature.map_err(|_| Error::Token("the system gave no random numbers".into()))?;
        Ok(format!("{text}.{}", BASE64URL.encode(signature)))
    }

    pub(super) fn has_signed(&self, text: &str, signature: &[u8]) -> bool {
        let (algorithm, public): (&'static dyn signature::VerificationAlgorithm, _) = match &*self.0 {
            Kind::Secret(key) => return hmac::verify(key, text.as_bytes(), signature).is_ok(),
            Kind::Pair(Family::Ed25519, public, _) => (&signature::ED25519, public),
            Kind::Pair(Family::P256, public, _) => (&signature::ECDSA_P256_SHA256_FIXED, public),
            Kind::Pair(Family::Rsa, public, _) => (&signature::RSA_PKCS1_2048_8192_SHA256, public),
        };
        UnparsedPublicKey::new(algorithm, public).verify(text.as_bytes(), signature).is_ok()
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({})", self.algorithm())
    }
}

fn is_pem(text: &[u8]) -> bool {
    text.windows(10).any(|window| window == b"-----BEGIN")
}

fn is_other_format(text: &str) -> bool {
    text.contains("\"kty\"") || text.starts_with("ssh-") || text.starts_with("ecdsa-sha2-")
}

/// Splits DER into the contents of its first element, which must have this tag, and the rest.
fn element(tag: u8, der: &[u8]) -> Option<(&[u8], &[u8])> {
    match der.strip_prefix(&[tag])? {
        [length @ ..=0x7f, rest @ ..] | [0x81, length, rest @ ..] => rest.split_at_checked(usize::from(*length)),
        [0x82, high, low, rest @ ..] => rest.split_at_checked(u16::from_be_bytes([*high, *low]).into()),
        _ => None,
    }
}

fn read_public(info: &[u8]) -> Option<Kind> {
    let (algorithm, rest) = element(SEQUENCE, element(SEQUENCE, info)?.0)?;
    let public = element(BIT_STRING, rest)?.0.strip_prefix(&[0])?;
    let known =
        [(alg_id::ED25519, Family::Ed25519), (alg_id::ECDSA_P256, Family::P256), (alg_id::RSA_ENCRYPTION, Family::Rsa)];
    let family = known.into_iter().find(|known| *known.0 == *algorithm)?.1;
    let is_usable = match family {
        Family::Ed25519 => public.len() == 32,
        Family::P256 => public.len() == 65,
        Family::Rsa => element(INTEGER, element(SEQUENCE, public)?.0)?.0.len() >= MIN_RSA_BYTES,
    };
    is_usable.then(|| Kind::Pair(family, public.into(), None))
}

fn read_private(der: &[u8]) -> Option<Kind> {
    let p256 = &signature::ECDSA_P256_SHA256_FIXED_SIGNING;
    let (family, public, private) = if let Ok(pair) = Ed25519KeyPair::from_pkcs8_maybe_unchecked(der) {
        (Family::Ed25519, pair.public_key().as_ref().to_vec(), Private::Ed25519(pair))
    } else if let Ok(pair) = EcdsaKeyPair::from_pkcs8(p256, der, &SystemRandom::new()) {
        (Family::P256, pair.public_key().as_ref().to_vec(), Private::P256(pair))
    } else {
        let pair = RsaKeyPair::from_pkcs8(der).or_else(|_| RsaKeyPair::from_der(der)).ok()?;
        (Family::Rsa, pair.public_key().as_ref().to_vec(), Private::Rsa(pair))
    };
    Some(Kind::Pair(family, public, Some(Box::new(private))))
}
