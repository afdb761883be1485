//! Certificates. A process's certificate is its identity, and its run's authority signs it.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PublicKeyData, SignatureAlgorithm, SubjectPublicKeyInfo,
};
use rustls::RootCertStore;
use rustls::client::verify_server_cert_signed_by_trust_anchor;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateSigningRequestDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use serde::{Deserialize, Serialize};
use tonic::transport::{Certificate, ClientTlsConfig, Identity, ServerTlsConfig};
use x509_parser::prelude::{FromDer, X509CertificationRequest};

/// For the keys of one run. Handshakes on P-256 cost a fraction of those on P-384.
static FOR_ONE_RUN: &SignatureAlgorithm = &rcgen::PKCS_ECDSA_P256_SHA256;

/// For the keys that separate parties keep from run to run.
static LASTING: &SignatureAlgorithm = &rcgen::PKCS_ECDSA_P384_SHA384;

/// Signs the certificates of one run.
pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    certificate: String,
}

/// What one process needs for mutual TLS, each in PEM.
#[derive(Clone, Serialize, Deserialize)]
pub struct Credentials {
    /// The certificate of the run's authority.
    pub authority: String,
    /// The process's own.
    pub certificate: String,
    /// Its private key.
    pub key: String,
}

/// A public key whose holder asks to be known by a name.
pub struct SigningRequest {
    name: String,
    key: SubjectPublicKeyInfo,
}

/// Why a key, a request or a certificate cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum IdentityError {
    /// It is not the kind of PEM file that is named.
    #[error("expected {0}, in PEM")]
    Unreadable(&'static str),
    /// A request was altered, or its key is of another kind.
    #[error("the request is not signed by its own P-384 or P-256 key")]
    Unproven,
    /// It bears another name than this.
    #[error("it was not made for `{0}`")]
    Misnamed(String),
    /// A certificate is for another key.
    #[error("the certificate does not go with the key")]
    Mismatched,
    /// A certificate has expired, or is from another authority.
    #[error("the authority does not vouch for it: {0}")]
    Untrusted(rustls::Error),
}

impl Authority {
    /// A new authority for one run.
    pub fn new() -> Result<Self, rcgen::Error> {
        Self::generate(FOR_ONE_RUN)
    }

    /// A new authority for separate parties, who keep it.
    pub fn lasting() -> Result<Self, rcgen::Error> {
        Self::generate(LASTING)
    }

    fn generate(algorithm: &'static SignatureAlgorithm) -> Result<Self, rcgen::Error> {
        let key = KeyPair::generate_for(algorithm)?;
        let certificate = Self::params().self_signed(&key)?.pem();
        Ok(Self { issuer: Issuer::new(Self::params(), key), certificate })
    }

    /// The authority whose [certificate](Self::certificate) and [key](Self::key) these were.
    pub fn from_pem(certificate: String, key: &str) -> Result<Self, IdentityError> {
        let key = KeyPair::from_pem(key).map_err(|_| IdentityError::Unreadable("a private key"))?;
        check_pair(&read_certificate(&certificate)?, &key)?;
        Ok(Self { issuer: Issuer::new(Self::params(), key), certificate })
    }

    fn params() -> CertificateParams {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "sepset run");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        params
    }

    /// Its certificate, in PEM.
    pub fn certificate(&self) -> &str {
        &self.certificate
    }

    /// Its private key, in PEM.
    pub fn key(&self) -> String {
        self.issuer.key().serialize_pem()
    }

    /// A new key, and a certificate that says that it is `name`'s.
    pub fn issue(&self, name: &str) -> Result<Credentials, rcgen::Error> {
        let key = KeyPair::generate_for(FOR_ONE_RUN)?;
        Ok(Credentials {
            authority: self.certificate.clone(),
            certificate: holder(name)?.signed_by(&key, &self.issuer)?.pem(),
            key: key.serialize_pem(),
        })
    }

    /// A certificate, in PEM, that holds for this long. It grants nothing else that was requested.
    pub fn sign(&self, request: &SigningRequest, valid: Duration) -> Result<String, rcgen::Error> {
        let mut params = holder(&request.name)?;
        params.not_after = (SystemTime::now() + valid).into();
        Ok(params.signed_by(&request.key, &self.issuer)?.pem())
    }
}

impl SigningRequest {
    /// A new private key, and a PKCS #10 request to certify it as `name`'s, both in PEM.
    pub fn generate(name: &str) -> Result<(String, String), rcgen::Error> {
        let key = KeyPair::generate_for(LASTING)?;
        Ok((key.serialize_pem(), holder(name)?.serialize_request(&key)?.pem()?))
    }

    /// Reads a request, which must be for `name` and signed by the key that it holds.
    pub fn from_pem(pem: &str, name: &str) -> Result<Self, IdentityError> {
        let unreadable = || IdentityError::Unreadable("a certificate request");
        let der = CertificateSigningRequestDer::from_pem_slice(pem.as_bytes())
            .map_err(|_| unreadable())?;
        let (_, request) = X509CertificationRequest::from_der(&der).map_err(|_| unreadable())?;
        let info = &request.certification_request_info;
        let key = SubjectPublicKeyInfo::from_der(info.subject_pki.raw)
            .map_err(|_| IdentityError::Unproven)?;
        if ![LASTING, FOR_ONE_RUN].contains(&key.algorithm()) || request.verify_signature().is_err()
        {
            return Err(IdentityError::Unproven);
        }
        if !info.subject.iter_common_name().any(|common| common.as_slice() == name.as_bytes()) {
            return Err(IdentityError::Misnamed(name.into()));
        }
        Ok(Self { name: name.into(), key })
    }
}

#[allow(deprecated, reason = "the gRPC connections use this provider too, through tonic")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

/// What a process's certificate says.
fn holder(name: &str) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new([host_name(name)])?;
    params.distinguished_name.push(DnType::CommonName, name);
    params.extended_key_usages =
        vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    Ok(params)
}

fn read_certificate(pem: &str) -> Result<CertificateDer<'static>, IdentityError> {
    CertificateDer::from_pem_slice(pem.as_bytes())
        .map_err(|_| IdentityError::Unreadable("a certificate"))
}

fn check_pair(certificate: &CertificateDer, key: &KeyPair) -> Result<(), IdentityError> {
    let parsed = ParsedCertificate::try_from(certificate)
        .map_err(|_| IdentityError::Unreadable("a certificate"))?;
    let matches = *parsed.subject_public_key_info() == *key.subject_public_key_info();
    matches.then_some(()).ok_or(IdentityError::Mismatched)
}

impl Credentials {
    /// Checks that peers will take these as `name`'s. Their refusal would say less.
    pub fn check(&self, name: &str) -> Result<(), IdentityError> {
        let certificate = read_certificate(&self.certificate)?;
        if !bears(&certificate, name) {
            return Err(IdentityError::Misnamed(name.into()));
        }
        let key = KeyPair::from_pem(&self.key)
            .map_err(|_| IdentityError::Unreadable("a private key to go with it"))?;
        check_pair(&certificate, &key)?;
        let authority = read_certificate(&self.authority)
            .map_err(|_| IdentityError::Unreadable("its authority's certificate"))?;
        let algorithms = provider().signature_verification_algorithms.all;
        let mut roots = RootCertStore::empty();
        let vouched = roots.add(authority).and_then(|()| {
            let parsed = ParsedCertificate::try_from(&certificate)?;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &roots,
                &[],
                UnixTime::now(),
                algorithms,
            )
        });
        vouched.map_err(IdentityError::Untrusted)
    }

    /// For a server that admits only certificates of the same authority.
    pub fn as_server(&self) -> ServerTlsConfig {
        ServerTlsConfig::new()
            .identity(self.identity())
            .client_ca_root(Certificate::from_pem(&self.authority))
    }

    /// For a connection that only `peer` can answer.
    pub(crate) fn as_client(&self, peer: &str) -> ClientTlsConfig {
        let authority = Certificate::from_pem(&self.authority);
        ClientTlsConfig::new()
            .identity(self.identity())
            .ca_certificate(authority)
            .domain_name(host_name(peer))
    }

    fn identity(&self) -> Identity {
        Identity::from_pem(&self.certificate, &self.key)
    }
}

/// The key stays out of logs.
impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}

/// Whether a certificate, which TLS has verified already, was issued to `name`.
pub(crate) fn bears(certificate: &CertificateDer, name: &str) -> bool {
    let host = ServerName::try_from(host_name(name)).expect("hex digits make a host name");
    ParsedCertificate::try_from(certificate)
        .and_then(|parsed| rustls::client::verify_server_name(&parsed, &host))
        .is_ok()
}

/// Certificates name hosts, but an agent's name may be any text, so they bear its hash.
pub(crate) fn host_name(name: &str) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, name.as_bytes());
    let (half, _) = digest.as_ref().split_first_chunk().expect("a digest has 32 bytes");
    format!("{:032x}.sepset.invalid", u128::from_be_bytes(*half))
}

#[cfg(test)]
mod tests {
    use x509_parser::prelude::X509Certificate;

    use super::*;

    /// From `sepset cert request motor`, release 0.1.0.
    const RELEASED: &str = "\
-----BEGIN CERTIFICATE REQUEST-----
MIIBNzCB3gIBADAQMQ4wDAYDVQQDDAVtb3RvcjBZMBMGByqGSM49AgEGCCqGSM49
AwEHA0IABOrarRQeso6eNpVSfkGfEslrnuoaJYOhpWqbTOLe18J/tEYg5Ofhtxhi
XkOFhFxfaIL13+vsNW+8ev408DkBIuugbDBqBgkqhkiG9w0BCQ4xXTBbMDoGA1Ud
EQQzMDGCLzAyOTgzODU2MzIwYjE4MGNhMzMzMmNmZjUzMGU0OTQyLnNlcHNldC5p
bnZhbGlkMB0GA1UdJQQWMBQGCCsGAQUFBwMBBggrBgEFBQcDAjAKBggqhkjOPQQD
AgNIADBFAiEAsYyiAOWvlXfXiXi8cberGL9feueFE3xBJ8FTveo4EmACIBZ4PlM0
rY/WLntzA4x7ThF9R4iommNWDpniSNUKylOk
-----END CERTIFICATE REQUEST-----
";

    /// From OpenSSL, for `/O=Motors/CN=motor`. It also asks to be an authority.
    const OPENSSL: &str = "\
-----BEGIN CERTIFICATE REQUEST-----
MIH8MIGiAgEAMCExDzANBgNVBAoMBk1vdG9yczEOMAwGA1UEAwwFbW90b3IwWTAT
BgcqhkjOPQIBBggqhkjOPQMBBwNCAAS9TTv1mhhKttvkJma5JEfgIY1E86CYyVrH
CFt2QA9SUm91/wGWOsry5cNUr8bxV4EiKkBMl231XSbwE8u/2pLloB8wHQYJKoZI
hvcNAQkOMRAwDjAMBgNVHRMEBTADAQH/MAoGCCqGSM49BAMCA0kAMEYCIQCtSXsP
rr0bC4k3IVAAMKp9WKK6xpivnp0rJ7+dAbzfRgIhAJaPuGv91tp+2lnBQ4iiu/T5
6rayOGMrzC+qnBKFXPh7
-----END CERTIFICATE REQUEST-----
";

    #[test]
    fn a_lasting_key_is_on_p384_and_an_authority_on_either_curve_vouches_for_it() {
        let (key, request) = SigningRequest::generate("motor").unwrap();
        let request = SigningRequest::from_pem(&request, "motor").unwrap();
        let lasting = Authority::lasting().unwrap();
        for pem in [&key, &lasting.key()] {
            let algorithm = KeyPair::from_pem(pem).unwrap().algorithm();
            assert_eq!(algorithm, &rcgen::PKCS_ECDSA_P384_SHA384);
        }
        for made in [lasting, Authority::new().unwrap()] {
            let stored = Authority::from_pem(made.certificate().into(), &made.key()).unwrap();
            let certificate = stored.sign(&request, Duration::from_secs(600)).unwrap();
            let authority = made.certificate().into();
            Credentials { authority, certificate, key: key.clone() }.check("motor").unwrap();
            stored.issue("frame").unwrap().check("frame").unwrap();
        }
    }

    #[test]
    fn a_request_is_granted_its_name_and_nothing_else() {
        for pem in [RELEASED, OPENSSL] {
            let request = SigningRequest::from_pem(pem, "motor").unwrap();
            let signed = Authority::new().unwrap().sign(&request, Duration::from_secs(60)).unwrap();
            let certificate = read_certificate(&signed).unwrap();
            assert!(bears(&certificate, "motor"));
            assert!(!X509Certificate::from_der(&certificate).unwrap().1.is_ca());
            let misnamed = SigningRequest::from_pem(pem, "Motors");
            assert!(matches!(misnamed, Err(IdentityError::Misnamed(_))));
        }
    }
}
