//! Looks up hosts, in a static binary without loading any module of the system.

use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

pub fn resolve(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    if host.parse::<IpAddr>().is_err() {
        use_built_in_name_services();
    }
    Ok((host, port).to_socket_addrs()?.collect())
}

/// A static glibc would load the modules that the host's nsswitch.conf names, which were built for
/// another glibc. The hosts file and DNS are built in. Call it before any lookup of a host or user.
pub fn use_built_in_name_services() {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    {
        use std::ffi::{c_char, c_int};

        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
        }
        static CONFIGURED: std::sync::Once = std::sync::Once::new();
        CONFIGURED.call_once(|| {
            for (database, services) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
                // SAFETY: both are C strings, and no lookup has begun.
                unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
            }
        });
    }
}
