//! The settings of a TLS connection, which flags, a profile and a URL can each give.

use std::path::PathBuf;

#[derive(Clone, Debug, Default, PartialEq, Eq, clap::Args)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub struct Tls {
    /// Trust these certificates instead of the system's
    #[arg(long = "cacert", value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
    /// Client certificate
    #[arg(long = "cert", value_name = "FILE")]
    pub cert_file: Option<PathBuf>,
    /// Its private key
    #[arg(long = "key", value_name = "FILE")]
    pub key_file: Option<PathBuf>,
    /// Name to ask for and to verify the certificate against
    #[arg(long = "sni", value_name = "HOST")]
    pub server_name: Option<String>,
    /// Do not verify the server's certificate
    #[arg(long)]
    pub insecure: bool,
    /// The host that the user named, whose certificate is also accepted from the nodes that it announces.
    #[arg(skip)]
    pub seed_name: Option<String>,
}

impl Tls {
    /// Takes from `other` what it does not set itself.
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            ca_file: self.ca_file.or(other.ca_file),
            cert_file: self.cert_file.or(other.cert_file),
            key_file: self.key_file.or(other.key_file),
            server_name: self.server_name.or(other.server_name),
            insecure: self.insecure || other.insecure,
            seed_name: self.seed_name.or(other.seed_name),
        }
    }
}
