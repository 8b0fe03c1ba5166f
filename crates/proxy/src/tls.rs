//! TLS, towards clients and towards the upstream.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};
use tokio_rustls::{
    TlsAcceptor, TlsConnector,
    rustls::{
        CipherSuite, ClientConfig, ProtocolVersion, RootCertStore, ServerConfig, ServerConnection,
        crypto::{CryptoProvider, aws_lc_rs},
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

/// For ALPN, the preferred first.
pub const PROTOCOLS: [&[u8]; 2] = [b"h2", b"http/1.1"];

/// PEM files.
pub struct Identity {
    pub certificates: PathBuf,
    pub key: PathBuf,
}

impl Identity {
    pub(crate) fn acceptor(&self) -> anyhow::Result<Arc<TlsAcceptor>> {
        let chain = certificates(&self.certificates)?;
        let key = PrivateKeyDer::from_pem_slice(&read(&self.key)?).with_context(|| {
            format!("cannot read a PEM private key from {}", self.key.display())
        })?;
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .with_context(|| {
                format!("cannot use {} with {}", self.key.display(), self.certificates.display())
            })?;
        config.alpn_protocols = PROTOCOLS.map(Vec::from).into();
        Ok(Arc::new(Arc::new(config).into()))
    }
}

/// What was agreed with a client, under OpenSSL's names, as nginx gives them.
pub struct Session {
    pub version: &'static str,
    pub cipher: &'static str,
}

impl Session {
    pub fn of(connection: &ServerConnection) -> Self {
        let is_old = connection.protocol_version() == Some(ProtocolVersion::TLSv1_2);
        let suite = connection.negotiated_cipher_suite();
        Self {
            version: if is_old { "TLSv1.2" } else { "TLSv1.3" },
            cipher: suite.and_then(|it| cipher_name(it.suite())).unwrap_or_default(),
        }
    }
}

fn cipher_name(suite: CipherSuite) -> Option<&'static str> {
    use CipherSuite::*;
    Some(match suite {
        TLS13_AES_128_GCM_SHA256 => "TLS_AES_128_GCM_SHA256",
        TLS13_AES_256_GCM_SHA384 => "TLS_AES_256_GCM_SHA384",
        TLS13_CHACHA20_POLY1305_SHA256 => "TLS_CHACHA20_POLY1305_SHA256",
        TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256 => "ECDHE-ECDSA-AES128-GCM-SHA256",
        TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384 => "ECDHE-ECDSA-AES256-GCM-SHA384",
        TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256 => "ECDHE-ECDSA-CHACHA20-POLY1305",
        TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 => "ECDHE-RSA-AES128-GCM-SHA256",
        TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384 => "ECDHE-RSA-AES256-GCM-SHA384",
        TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256 => "ECDHE-RSA-CHACHA20-POLY1305",
        _ => return None,
    })
}

pub fn connector(authorities: Option<&Path>) -> anyhow::Result<TlsConnector> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match authorities {
        Some(path) => certificates(path)?,
        None => rustls_native_certs::load_native_certs().certs,
    });
    ensure!(!roots.is_empty(), "no certificate authority is known; name one with --upstream-ca");
    let config = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(Arc::new(config).into())
}

fn provider() -> Arc<CryptoProvider> {
    Arc::new(aws_lc_rs::default_provider())
}

/// A byte-order mark would hide the first section of a PEM file.
fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(tamis_diagnostic::to_utf8(bytes))
}

fn certificates(path: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let all = CertificateDer::pem_slice_iter(&read(path)?).collect::<Result<Vec<_>, _>>();
    let all =
        all.with_context(|| format!("cannot read PEM certificates from {}", path.display()))?;
    ensure!(!all.is_empty(), "{} holds no PEM certificate", path.display());
    Ok(all)
}

#[test]
fn every_cipher_suite_has_a_name() {
    assert!(provider().cipher_suites.iter().all(|it| cipher_name(it.suite()).is_some()));
}

#[test]
fn post_quantum_key_exchange_is_preferred() {
    assert_eq!(provider().kx_groups[0].name(), tokio_rustls::rustls::NamedGroup::X25519MLKEM768);
}
