//! TLS over a non-blocking socket.

mod config;

use std::fmt::Display;
use std::io::{self, Read, Write};
use std::time::{Duration, UNIX_EPOCH};

use rustix::event::{PollFd, PollFlags};
use rustls::pki_types::{ServerName, UnixTime};
use rustls::{AlertDescription, CertificateError, ClientConnection};
use socket2::Socket;

use super::{Fault, interrupt, route};
use crate::target::{Address, Route, Target, Tls};

/// How long a server may be silent before a second connection asks what it speaks.
const PROBE: Duration = Duration::from_millis(500);

pub struct Session(ClientConnection);

impl Session {
    pub fn start(
        socket: &Socket,
        address: &Address,
        tls: &Tls,
        target: &Target,
    ) -> Result<Self, Fault> {
        let mut session = Self::send_client_hello(socket, address, tls)?;
        // A plain server takes the hello for the start of a line, and waits for the rest.
        if !interrupt::has_input(socket, PROBE) && speaks_plain(address, &target.route) {
            return Err(not_tls());
        }
        while session.0.is_handshaking() {
            session.write(socket, &[])?;
            interrupt::wait(&mut [PollFd::new(socket, PollFlags::IN)], target.timeouts.connect)?;
            if session.receive(socket)? == Some(0) {
                return Err(not_tls());
            }
        }
        Ok(session)
    }

    fn send_client_hello(socket: &Socket, address: &Address, tls: &Tls) -> Result<Self, Fault> {
        let host = tls.server_name.as_deref().or(address.host()).unwrap_or("localhost");
        let name = ServerName::try_from(host.to_owned())
            .map_err(|_| problem(format!("`{host}` is not a valid host name"), None))?;
        let mut session = Self(ClientConnection::new(config::client(tls)?, name).map_err(explain)?);
        session.write(socket, &[])?;
        Ok(session)
    }

    pub fn has_input(&self) -> bool {
        !self.0.wants_read()
    }

    pub fn has_output(&self) -> bool {
        self.0.wants_write()
    }

    /// Sends what is already encrypted, then takes as much of `bytes` as fits.
    pub fn write(&mut self, mut socket: &Socket, bytes: &[u8]) -> io::Result<usize> {
        while self.0.wants_write() {
            self.0.write_tls(&mut socket)?;
        }
        self.0.writer().write(bytes)
    }

    /// `None` if nothing can be read without waiting.
    pub fn read(&mut self, socket: &Socket, buffer: &mut [u8]) -> Result<Option<usize>, Fault> {
        loop {
            match self.0.reader().read(buffer) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                read => return Ok(Some(read?)),
            }
            if self.receive(socket)?.is_none() {
                return Ok(None);
            }
        }
    }

    fn receive(&mut self, mut socket: &Socket) -> Result<Option<usize>, Fault> {
        let count = match self.0.read_tls(&mut socket) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(None),
            read => read?,
        };
        self.0.process_new_packets().map_err(explain)?;
        Ok(Some(count))
    }
}

/// Whether the server answers a ClientHello with a TLS record.
pub fn speaks_tls(address: &Address, route: &Route) -> bool {
    let tls = Tls { insecure: true, ..Tls::default() };
    first_byte(address, route, |socket| Session::send_client_hello(socket, address, &tls).map(drop))
        .is_some_and(is_tls_record)
}

fn speaks_plain(address: &Address, route: &Route) -> bool {
    first_byte(address, route, |mut socket| Ok(socket.write_all(b"PING\r\n")?))
        .is_some_and(|byte| !is_tls_record(byte))
}

/// An alert or a handshake.
fn is_tls_record(first_byte: u8) -> bool {
    matches!(first_byte, 0x15 | 0x16)
}

fn first_byte(
    address: &Address,
    route: &Route,
    greet: impl FnOnce(&Socket) -> Result<(), Fault>,
) -> Option<u8> {
    let stream = route::connect(address, route, Some(PROBE)).ok()?;
    let mut socket = &stream.socket;
    greet(socket).ok()?;
    let mut byte = [0];
    interrupt::has_input(socket, PROBE).then(|| socket.read_exact(&mut byte))?.ok()?;
    Some(byte[0])
}

fn problem(cause: impl Into<String>, hint: Option<&'static str>) -> Fault {
    Fault::Tls { cause: cause.into(), hint }
}

fn not_tls() -> Fault {
    problem(
        "it does not speak TLS on this port",
        Some("use redis:// or memcached:// without --tls, or the server's TLS port"),
    )
}

fn date(time: UnixTime) -> impl Display {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(time.as_secs()))
}

/// Names the check that failed.
fn explain(error: rustls::Error) -> Fault {
    use rustls::Error::{AlertReceived, InvalidCertificate, InvalidMessage};
    use webpki::Error::{CaUsedAsEndEntity, UnsupportedCertVersion};
    let trust = Some("give the issuer's certificate with --cacert FILE");
    let reissue = Some("issue one with a subjectAltName, or skip the checks with --insecure");
    let renew = Some("renew it, or check this machine's clock");
    match error {
        InvalidMessage(_) => not_tls(),
        InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature) => {
            problem("its certificate is from an unknown issuer, so it is not trusted", trust)
        }
        InvalidCertificate(why) if config::check(&why) == Some(&CaUsedAsEndEntity) => {
            problem("its certificate is self-signed, so it is not trusted", trust)
        }
        InvalidCertificate(CertificateError::NotValidForNameContext { presented, .. })
            if presented.is_empty() =>
        {
            problem(
                "its certificate lists no host names, and a common name does not count",
                reissue,
            )
        }
        InvalidCertificate(
            why @ (CertificateError::NotValidForName
            | CertificateError::NotValidForNameContext { .. }),
        ) => problem(
            format!("the host name does not match: {why}"),
            Some("connect by a name in the certificate, or give that name with --sni"),
        ),
        InvalidCertificate(CertificateError::ExpiredContext { not_after, .. }) => {
            problem(format!("its certificate has expired, at {}", date(not_after)), renew)
        }
        InvalidCertificate(CertificateError::Expired) => {
            problem("its certificate has expired", renew)
        }
        InvalidCertificate(CertificateError::NotValidYetContext { not_before, .. }) => problem(
            format!("its certificate is not valid before {}", date(not_before)),
            Some("check this machine's clock"),
        ),
        InvalidCertificate(why) if config::check(&why) == Some(&UnsupportedCertVersion) => problem(
            "its certificate is X.509 version 1, which cannot list the host's names",
            reissue,
        ),
        InvalidCertificate(why) => problem(format!("its certificate failed a check: {why}"), None),
        // All that a TLS 1.2 server says of a missing client certificate.
        AlertReceived(AlertDescription::HandshakeFailure) => problem(
            "it refused the TLS handshake",
            Some("if it requires a client certificate, give one with --cert FILE --key FILE"),
        ),
        AlertReceived(AlertDescription::CertificateRequired) => problem(
            "it requires a client certificate",
            Some("give one with --cert FILE --key FILE"),
        ),
        AlertReceived(
            alert @ (AlertDescription::UnknownCA
            | AlertDescription::BadCertificate
            | AlertDescription::CertificateExpired
            | AlertDescription::CertificateUnknown
            | AlertDescription::DecryptError),
        ) => problem(
            format!("it rejected the client certificate ({alert:?})"),
            Some("check --cert and --key"),
        ),
        other => problem(format!("TLS failed: {other}"), None),
    }
}
