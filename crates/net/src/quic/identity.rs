//! The certificate that a server shows.

use std::{fmt, sync::Arc};

use rustls::{
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::CertifiedKey,
};
use time::{Duration, OffsetDateTime};

use super::Error;

/// Browsers accept a certificate by its hash only if it is valid for less than 14 days.
const DEVELOPMENT_LIFETIME: Duration = Duration::days(13);
const RENEWAL_AGE: Duration = Duration::days(10);
const CLOCK_SKEW: Duration = Duration::hours(1);

/// A server's certificate chain and private key.
#[derive(Clone)]
pub struct Identity {
    pub(super) key: Arc<CertifiedKey>,
    /// When it was made, if it is a development certificate.
    made: Option<OffsetDateTime>,
}

impl Identity {
    /// Makes a new self-signed ECDSA P-256 certificate for `localhost`, valid for 13 days.
    ///
    /// Clients on this machine accept it as it is. Others must pin its [`sha256`](Self::sha256). A listener renews
    /// it for browsers after 10 days, and goes on showing this one to native clients, so that their pins hold.
    pub fn development() -> Result<Self, Error> {
        Self::development_from(OffsetDateTime::now_utc())
    }

    pub(super) fn development_from(now: OffsetDateTime) -> Result<Self, Error> {
        let make = || {
            let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
            let mut params = rcgen::CertificateParams::new(["localhost", "127.0.0.1", "::1"].map(String::from))?;
            params.not_before = now - CLOCK_SKEW;
            params.not_after = params.not_before + CLOCK_SKEW + DEVELOPMENT_LIFETIME;
            Ok::<_, rcgen::Error>((params.self_signed(&key)?, key))
        };
        let (certificate, key) =
            make().map_err(|error| Error::Certificate(format!("cannot make one ({error}); load one from PEM")))?;
        let identity = Self::new(vec![certificate.into()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
        Ok(Self { made: Some(now), ..identity })
    }

    /// Reads a certificate chain, the server's own certificate first, and its private key from PEM text.
    pub fn from_pem(certificates: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Result<Self, Error> {
        let chain = read_certificates(certificates.as_ref())?;
        // The parser's own message may quote the key.
        let key = PrivateKeyDer::from_pem_slice(without_bom(key.as_ref()))
            .map_err(|_| Error::Key("give the PEM text of an unencrypted PRIVATE KEY, not a file's name".into()))?;
        Self::new(chain, key)
    }

    /// The SHA-256 of the server's own certificate in DER form, for [`Trust::pinned`](super::Trust::pinned).
    pub fn sha256(&self) -> [u8; 32] {
        sha256(&self.key.cert[0])
    }

    /// The same as 64 hex digits.
    pub fn sha256_hex(&self) -> String {
        self.sha256().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// Whether browsers must be given its hash, since no authority vouches for it.
    pub(crate) fn is_development(&self) -> bool {
        self.made.is_some()
    }

    /// Whether it is a development certificate that nears its end, or that the clock has been set back past.
    pub(super) fn is_due(&self, now: OffsetDateTime) -> bool {
        self.made.is_some_and(|made| !(made - CLOCK_SKEW..made + RENEWAL_AGE).contains(&now))
    }

    fn new(chain: Vec<CertificateDer<'static>>, key: PrivateKeyDer<'static>) -> Result<Self, Error> {
        let key = CertifiedKey::from_der(chain, key, &provider()).map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => {
                Error::Key("it is not the first certificate's key; put the server's own certificate first".into())
            }
            rustls::Error::InvalidCertificate(error) => Error::Certificate(format!("{error}; give an X.509 v3 one")),
            error => Error::Key(format!("{error}; give an ECDSA, Ed25519 or RSA key")),
        })?;
        Ok(Self { key: Arc::new(key), made: None })
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Identity({})", self.sha256_hex())
    }
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but is light to build and keeps handshakes small")]
pub(super) fn provider() -> CryptoProvider {
    use rustls::crypto::ring::{cipher_suite, default_provider, kx_group};

    // A client offers the first of each list. P-384 would make a handshake several times as dear.
    CryptoProvider {
        kx_groups: vec![kx_group::X25519, kx_group::SECP256R1],
        cipher_suites: vec![
            cipher_suite::TLS13_AES_128_GCM_SHA256,
            cipher_suite::TLS13_CHACHA20_POLY1305_SHA256,
            cipher_suite::TLS13_AES_256_GCM_SHA384,
        ],
        ..default_provider()
    }
}

/// Text without the mark that some editors put first.
pub fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

/// Reads at least one certificate.
pub(super) fn read_certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, Error> {
    match CertificateDer::pem_slice_iter(without_bom(pem)).collect::<Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(Error::Certificate("give PEM text with whole CERTIFICATE blocks, not a file's name".into())),
    }
}

pub(super) fn sha256(certificate: &CertificateDer<'_>) -> [u8; 32] {
    ring::digest::digest(&ring::digest::SHA256, certificate).as_ref().try_into().expect("a SHA-256 has 32 bytes")
}

#[cfg(test)]
impl Identity {
    /// This certificate with another's key, as an impostor would show it.
    pub(super) fn signed_by(&self, other: &Self) -> Self {
        Self { key: Arc::new(CertifiedKey::new(self.key.cert.clone(), other.key.key.clone())), ..*self }
    }
}
