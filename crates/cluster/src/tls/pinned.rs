//! Trusts a server whose own certificate is in the file of roots, as OpenSSL's clients do.
//!
//! Such a certificate is usually self-signed, marked as an authority's, and named only by its common name. The web's
//! rules, which rustls follows, refuse each of the last two.

use std::net::IpAddr;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, Error, SignatureScheme};
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::SubjectAltName;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::{Certificate, TbsCertificate};

/// Whether a pinned certificate must have the server's name. One that an authority has signed always must.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PinnedName {
    Checked,
    Unchecked,
}

#[derive(Debug)]
pub(super) struct RootsOrPinned {
    pub roots: Arc<WebPkiServerVerifier>,
    pub pinned: Vec<CertificateDer<'static>>,
    pub pinned_name: PinnedName,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl RootsOrPinned {
    /// The contents of a certificate that is in the file, byte for byte.
    fn read_pinned(&self, certificate: &CertificateDer<'_>) -> Option<TbsCertificate> {
        let pinned = self.pinned.iter().find(|pinned| pinned[..] == certificate[..])?;
        Some(Certificate::from_der(pinned).ok()?.tbs_certificate)
    }
}

impl ServerCertVerifier for RootsOrPinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(pinned) = self.read_pinned(certificate) else {
            return self.roots.verify_server_cert(certificate, intermediates, server, ocsp, now);
        };
        let [not_before, not_after] = [pinned.validity.not_before, pinned.validity.not_after]
            .map(|time| UnixTime::since_unix_epoch(time.to_unix_duration()));
        let names = names_for(&pinned, server);
        let is_named = names.iter().any(|name| matches(name, &server.to_str()));
        if now < not_before {
            Err(CertificateError::NotValidYetContext { time: now, not_before }.into())
        } else if now > not_after {
            Err(CertificateError::ExpiredContext { time: now, not_after }.into())
        } else if self.pinned_name == PinnedName::Checked && !is_named {
            Err(CertificateError::NotValidForNameContext { expected: server.to_owned(), presented: names }.into())
        } else {
            Ok(ServerCertVerified::assertion())
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.roots.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        // rustls would not read the key out of a certificate of X.509 version 1.
        match self.read_pinned(certificate).and_then(|pinned| pinned.subject_public_key_info.to_der().ok()) {
            Some(key) => verify_tls13_signature_with_raw_key(message, &key.into(), signature, &self.algorithms),
            None => self.roots.verify_tls13_signature(message, certificate, signature),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.roots.supported_verify_schemes()
    }
}

/// A certificate's alternative names. As in libpq, its common name counts too unless one of those is of the server's
/// kind: a DNS name, or an IP address.
fn names_for(certificate: &TbsCertificate, server: &ServerName<'_>) -> Vec<String> {
    let alternatives = certificate.get::<SubjectAltName>().ok().flatten().map_or(Vec::new(), |(_, names)| names.0);
    let (mut dns_names, mut addresses) = (Vec::new(), Vec::new());
    for name in alternatives {
        match name {
            GeneralName::DnsName(name) => dns_names.push(name.to_string()),
            GeneralName::IpAddress(bytes) => addresses.extend(ip_address(bytes.as_bytes()).map(|ip| ip.to_string())),
            _ => {}
        }
    }
    let of_its_kind = if matches!(server, ServerName::DnsName(_)) { &mut dns_names } else { &mut addresses };
    if of_its_kind.is_empty() {
        let mut subject = certificate.subject.0.iter().flat_map(|part| part.0.iter());
        let common_name = subject.find(|attribute| attribute.oid == COMMON_NAME);
        of_its_kind.extend(common_name.map(|name| String::from_utf8_lossy(name.value.value()).into_owned()));
    }
    [dns_names, addresses].concat()
}

fn ip_address(bytes: &[u8]) -> Option<IpAddr> {
    <[u8; 4]>::try_from(bytes).map(IpAddr::from).or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
}

/// A leading `*` stands for one label.
fn matches(name: &str, server: &str) -> bool {
    let server = server.trim_end_matches('.');
    match (name.strip_prefix("*."), server.split_once('.')) {
        (Some(domain), Some((_, server_domain))) => domain.eq_ignore_ascii_case(server_domain),
        _ => name.eq_ignore_ascii_case(server),
    }
}
