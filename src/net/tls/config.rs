//! Whom a TLS connection trusts, and how it identifies itself.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, InconsistentKeys, RootCertStore,
    SignatureScheme,
};

use super::{Fault, explain, problem};
use crate::target::Tls;

/// Loading the system's roots takes milliseconds, so each configuration is built once.
pub fn client(tls: &Tls) -> Result<Arc<ClientConfig>, Fault> {
    static BUILT: Mutex<Vec<(Tls, Arc<ClientConfig>)>> = Mutex::new(Vec::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, config)) = built.iter().find(|(settings, _)| settings == tls) {
        return Ok(config.clone());
    }
    let config = Arc::new(build(tls)?);
    built.push((tls.clone(), config.clone()));
    Ok(config)
}

fn build(tls: &Tls) -> Result<ClientConfig, Fault> {
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but needs no set-up at start"
    )]
    let provider = Arc::new(ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(explain)?;
    let builder = builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier::new(tls, provider.clone())?));
    let Some(cert_file) = &tls.cert_file else {
        return match tls.key_file {
            Some(_) => {
                Err(problem("there is a key but no client certificate", Some("add --cert FILE")))
            }
            None => Ok(builder.with_no_client_auth()),
        };
    };
    let key_file = tls.key_file.as_ref().unwrap_or(cert_file);
    let key = PrivateKeyDer::from_pem_file(key_file).map_err(|error| match error {
        pem::Error::NoItemsFound => problem(
            format!("{} has no unencrypted PEM private key", key_file.display()),
            Some("give one with --key FILE"),
        ),
        error => unreadable("a private key", key_file, error),
    })?;
    let key = provider.key_provider.load_private_key(key).map_err(explain)?;
    // Left for the server to judge: rustls would refuse the X.509 v1 files that OpenSSL 3.0 writes.
    let identity = CertifiedKey::new(certificates(cert_file)?, key);
    if identity.keys_match() == Err(InconsistentKeys::KeyMismatch.into()) {
        let cause = format!("{} is not the key of {}", key_file.display(), cert_file.display());
        return Err(problem(cause, Some("check --cert and --key")));
    }
    Ok(builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))))
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>, Fault> {
    match CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(found) if found.is_empty() => {
            Err(unreadable("a certificate", file, "it has no PEM certificate"))
        }
        read => read.map_err(|error| unreadable("a certificate", file, error)),
    }
}

fn unreadable(what: &str, file: &Path, why: impl std::fmt::Display) -> Fault {
    problem(format!("cannot read {what} from {}: {why}", file.display()), None)
}

/// The failed check, where rustls has no name of its own for it.
pub fn check(error: &CertificateError) -> Option<&webpki::Error> {
    if let CertificateError::Other(other) = error { other.0.downcast_ref() } else { None }
}

#[derive(Debug)]
struct Verifier {
    /// `None` with `--insecure`.
    chain: Option<Arc<WebPkiServerVerifier>>,
    trusted: Vec<CertificateDer<'static>>,
    seed_name: Option<ServerName<'static>>,
    provider: Arc<CryptoProvider>,
}

impl Verifier {
    fn new(tls: &Tls, provider: Arc<CryptoProvider>) -> Result<Self, Fault> {
        if tls.insecure {
            return Ok(Self { chain: None, trusted: Vec::new(), seed_name: None, provider });
        }
        let trusted = match &tls.ca_file {
            Some(file) => certificates(file)?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let chain =
            WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build();
        let chain = chain.map_err(|_| {
            problem(
                "there are no certificates to trust",
                Some("give the issuer's with --cacert FILE"),
            )
        })?;
        let seed_name = tls.seed_name.clone().filter(|_| tls.server_name.is_none());
        let seed_name = seed_name.and_then(|name| name.try_into().ok());
        Ok(Self { chain: Some(chain), trusted, seed_name, provider })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(chain) = &self.chain else { return Ok(ServerCertVerified::assertion()) };
        let verify_chain = |name: &ServerName| {
            chain.verify_server_cert(certificate, intermediates, name, ocsp, now)
        };
        let verify = |name: &ServerName| match verify_chain(name) {
            // `openssl req -x509` makes a server its own authority. The dates were checked before
            // this complaint, which leaves the name.
            Err(Error::InvalidCertificate(why))
                if check(&why) == Some(&webpki::Error::CaUsedAsEndEntity)
                    && self.trusted.contains(certificate) =>
            {
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)
                    .map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        };
        // Clusters and sentinels announce bare addresses, which certificates seldom list.
        verify(name).or_else(|error| match (&self.seed_name, name) {
            (Some(seed), ServerName::IpAddress(_)) => verify(seed).or(Err(error)),
            _ => Err(error),
        })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chain.as_ref().map_or(Ok(HandshakeSignatureValid::assertion()), |chain| {
            chain.verify_tls12_signature(message, certificate, signature)
        })
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chain.as_ref().map_or(Ok(HandshakeSignatureValid::assertion()), |chain| {
            chain.verify_tls13_signature(message, certificate, signature)
        })
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
