//! Certificates for one test, made with the openssl command.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

/// A folder in which `NAME.crt` and `NAME.key` are made. It starts with the authority `ca`.
pub struct Certificates(TempDir);

const NEW_KEY: &str = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes";

impl Certificates {
    pub fn new() -> Self {
        let certificates = Self(tempfile::tempdir().unwrap());
        certificates.self_sign("ca", "DNS:authority.test");
        certificates
    }

    pub fn self_sign(&self, name: &str, hosts: &str) {
        self.openssl(&format!(
            "req -x509 {NEW_KEY} -subj /CN={name} -addext subjectAltName={hosts} -keyout {name}.key -out {name}.crt"
        ));
    }

    /// Has `ca` sign a certificate for `hosts`. A negative number of days makes an expired one.
    pub fn issue(&self, name: &str, hosts: &str, days: i32) {
        let names =
            if hosts.is_empty() { String::new() } else { format!("subjectAltName={hosts}") };
        fs::write(self.file("extensions"), format!("basicConstraints=CA:FALSE\n{names}")).unwrap();
        self.openssl(&format!("req {NEW_KEY} -subj /CN={name} -keyout {name}.key -out request"));
        self.openssl(&format!(
            "x509 -req -in request -CA ca.crt -CAkey ca.key -CAcreateserial -days {days} -extfile extensions -out {name}.crt"
        ));
    }

    pub fn file(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    fn openssl(&self, arguments: &str) {
        let mut openssl = Command::new("openssl");
        let output = openssl.current_dir(&self.0).args(arguments.split(' ')).output();
        let output = output.expect("cannot start openssl; scripts/test installs it");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
